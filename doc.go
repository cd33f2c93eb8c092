// Package steady is a client for infrastructure APIs that answer from stale
// caches, lose replies and fill in fields on their own.
//
// [Client.Devices], [Client.Ports] and [Client.VLANs] speak the Packet / Equinix
// Metal v1 API, and [Client.Firewall] speaks IONOS Cloud API v6. Equinix Metal
// closed on 2026-06-30, and nothing here has run against a live cloud: package
// sim simulates both. Package ironic converts network types on OpenStack, and is
// tested against real servers. Package rulefile reads and writes firewall files.
//
// # The promise
//
// A workflow, such as [DeviceService.ConvertNetworkType], returns nil only after
// it has read the wanted state back. A write that may have taken effect is never
// blindly repeated, and running a failed call again finishes it. Beside an error
// comes whatever is known: the created object, or the steps done. This assumes
// that, within a minute, a failed write has landed or never will, and reads have
// caught up or can be bypassed. docs/guarantees.md says what happens otherwise.
//
// Every write is a workflow, except the plain calls, which return once the API has
// accepted the write. They are the Metal methods that return a [*Response], the
// Start methods of [FirewallService], [Client.DoMetal] and [Client.DoIONOS].
//
// Options may always be nil. Match errors with [errors.Is], as in [ErrNotFound],
// and reach their details with [errors.As], as in [APIError].
//
// # Retries
//
// A read is retried after network errors and 5xx replies. A write is sent again only
// if that is harmless, or if it provably took no effect: after a 429, or if no
// connection was made. See [resilient.Transport] and docs/requests.md.
package steady
