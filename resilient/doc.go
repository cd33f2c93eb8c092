// Package resilient makes calls to any HTTP API safe against lost replies,
// stale reads and overload. It knows no vendor, and works under any SDK that
// takes an [net/http.Client]. If its calls take no context, see [Transport.Bind].
//
//   - [Transport] resends only what is harmless, obeys rate limits, takes reads
//     past caches, and waits out a short outage.
//   - [Ensure] sends a write, and returns once it reads back.
//   - [CreateOnce] finds what a create made when its reply was lost.
//   - [ReadUntil], [Poll] and [ReadConsistent] read until the answer can be trusted.
//   - [WaitForJob] waits for a job on the server.
//   - [Memory] keeps a client from believing a read that is older than its own writes.
//   - [WithNotices] tells of the waits that a write in doubt or a stale read causes.
//   - [Locks] gives each object one writer at a time.
//
// The helpers and the Transport talk through the context. So an SDK's own errors
// come back matching [ErrNotFound], [ErrOutcomeUnknown] and [*APIError] too, and
// the SDK's own retries cannot repeat a write that is in doubt.
//
// Every wait ends as soon as its context does, and the error then holds both
// the context's error and the last real failure.
package resilient
