// Package firewall holds the tests that run the IONOS client against the
// simulator, with faults, caches and lag. Pass -long for all of their seeds.
package firewall
