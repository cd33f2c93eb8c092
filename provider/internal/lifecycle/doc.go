// Package lifecycle holds the safety that steadytf and steadysdkv2 share: the create
// key in the state, the confirmation of a write, and the helpers of package resilient
// around an SDK's plain requests. It imports neither of Terraform's plugin libraries.
package lifecycle
