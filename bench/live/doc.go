// Package live runs vendors' own SDKs against real servers under every fault: alone, on go-retryablehttp and on steady.
package live
