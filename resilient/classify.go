package resilient

import (
	"net/http"
	"slices"
)

// Outcome is what a reply means for its request. See [Transport.Classify].
type Outcome int

// The outcomes that [Transport.Classify] can give. The zero Outcome leaves a reply to the usual rules.
const (
	// Refused means that the request had no effect, so it is sent again whatever its method.
	Refused Outcome = iota + 1
	// Throttled is Refused for a rate limit. It also pauses the host's other callers, as a 429 does.
	Throttled
	// Unknown means that the request may have taken effect. Only a read or a repeatable write is sent again.
	Unknown
	// Final means that the reply is the API's last word, so the request is neither sent again nor in doubt.
	Final
)

// usualOutcome classifies a reply by its status and headers.
func usualOutcome(resp *http.Response) Outcome {
	switch status := resp.StatusCode; {
	case status == http.StatusTooManyRequests:
		return Throttled
	case status == http.StatusForbidden && hasThrottlingHeaders(resp.Header):
		return Throttled
	case isInconclusive(status):
		return Unknown
	}
	return Final
}

// isInconclusive reports whether a status leaves it open whether the request took effect.
func isInconclusive(status int) bool {
	return status == http.StatusRequestTimeout || (status >= http.StatusInternalServerError && status != http.StatusNotImplemented)
}

func hasThrottlingHeaders(h http.Header) bool {
	isUsedUp := slices.ContainsFunc(statedQuotas(h), func(q quotaHeaders) bool { return q.remaining == 0 })
	return isUsedUp || h.Get("Retry-After") != ""
}
