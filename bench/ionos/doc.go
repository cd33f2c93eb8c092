// Package ionos checks steady's firewall client and simulator from outside:
// beside the official IONOS Go SDK, and against the vendor's OpenAPI document.
package ionos
