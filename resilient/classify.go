package resilient

import (
	"cmp"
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
	// Unknown means that the request may have taken effect. Only an idempotent one is sent again.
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
	case status == http.StatusRequestTimeout:
		return Unknown
	case status >= http.StatusInternalServerError && status != http.StatusNotImplemented:
		return Unknown
	}
	return Final
}

func hasThrottlingHeaders(h http.Header) bool {
	isUsedUp := slices.ContainsFunc(statedQuotas(h), func(q quotaHeaders) bool { return q.remaining == 0 })
	return isUsedUp || h.Get("Retry-After") != ""
}

func isRead(method string) bool {
	return method == "" || method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions
}

// isIdempotent reports whether sending req twice has the effect of sending it once.
func isIdempotent(req *http.Request) bool {
	return isAlwaysIdempotent(req) || idempotencyKey(req) != ""
}

// isAlwaysIdempotent leaves out the requests that are idempotent only while they keep their key.
func isAlwaysIdempotent(req *http.Request) bool {
	if isRead(req.Method) || req.Method == http.MethodPut || req.Method == http.MethodDelete {
		return true
	}
	return req.Context().Value(idempotentKey{}) != nil
}

func idempotencyKey(req *http.Request) string {
	return cmp.Or(req.Header.Get("Idempotency-Key"), req.Header.Get("X-Idempotency-Key"))
}
