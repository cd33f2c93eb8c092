// Package conformance holds one suite for all the simulated APIs. It runs every write
// under every kind of fault, cache and lag, from one process and from several, and
// compares the result with the true state.
//
//	go test ./internal/conformance                        # a sample
//	go test ./internal/conformance -long -v -timeout 1h   # 1,000 seeds, and every write under steadytest.Explore
//	go test ./internal/conformance -nginx -run Nginx      # through nginx as a real cache
//
// To add a write, add a row to its vendor's table. A test fails for any service method
// or simulated write route that no row covers.
package conformance
