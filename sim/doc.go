// Package sim is a stateful simulator of the four APIs that steady speaks:
// Packet / Equinix Metal, IONOS Cloud, Google Compute Engine and F5 Distributed
// Cloud. It is for steady's tests and for yours.
//
// A [Server] is an [http.Handler]. Reach it in memory through [Server.Client],
// which also works inside a testing/synctest bubble, or on loopback through
// [Start]. It can serve reads from a [Cache] or a lagging replica ([Lag]), limit
// the rate, and inject seeded faults ([Fault]). Tests assert on
// [Server.Requests] and on the true state, such as [Metal.Device].
//
// [Wrap] puts the same caches, lag, rate limits and faults in front of any other
// handler, such as a fake of your own API.
//
// It shares no code with the SDK, so a bug in one cannot cancel out in the
// other. It is built from the vendors' specs and public reports, and has never
// been compared with a live service. docs/simulator.md lists what it chooses
// where those are silent.
package sim
