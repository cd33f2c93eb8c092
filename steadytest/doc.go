// Package steadytest helps to test code that calls an HTTP API, through steady or
// through any SDK that takes an [net/http.Client].
//
//   - [Fixture] records a test's exchanges once, and replays them from then on.
//   - [Explore] runs a scenario again for every fault that can hit each of its requests.
//
// For caches, lag and rate limits in front of a handler, see
// [github.com/steady-sdk/steady/sim.Wrap].
package steadytest
