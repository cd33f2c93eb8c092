// Package metal tests the Metal client and simulator against outside witnesses:
// the vendor's OpenAPI document, and packngo.
package metal
