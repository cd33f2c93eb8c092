// Package sdks runs hcloud-go and godo, unchanged and with their own retries on,
// against small fakes behind sim.Wrap: each alone, and each on resilient.
// To print the table of docs/sdks.md:
//
//	go test -C bench ./sdks -v -run TestTable
package sdks
