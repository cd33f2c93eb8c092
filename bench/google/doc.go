// Package google checks package gce and its simulator from outside, beside
// Google's own Go client for Compute Engine.
package google
