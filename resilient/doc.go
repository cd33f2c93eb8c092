// Package resilient makes calls to any HTTP API safe against lost replies,
// stale reads and overload. It knows no vendor.
//
//   - [NewTransport] resends only what is harmless, honours Retry-After, slows
//     every caller after one 429 and stops retrying during an outage.
//   - [ReadUntil], [Poll] and [ReadConsistent] read until the answer can be trusted.
//   - [CreateOnce] finds what a create made when its reply was lost.
//   - [Locks] lets the writers of one object take turns.
//
// Every wait ends as soon as its context does, and the error then holds both
// the context's error and the last real failure.
package resilient
