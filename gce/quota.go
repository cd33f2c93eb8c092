package gce

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
)

// withQuotaStatus returns a copy of hc that reports an exceeded rate limit as
// 429. Compute Engine may send it as 403, which would otherwise be final.
func withQuotaStatus(hc *http.Client) *http.Client {
	var wrapped http.Client
	if hc != nil {
		wrapped = *hc
	}
	if wrapped.Transport == nil {
		wrapped.Transport = http.DefaultTransport
	}
	wrapped.Transport = quotaTransport{wrapped.Transport}
	return &wrapped
}

type quotaTransport struct{ base http.RoundTripper }

const maxQuotaBody = 64 << 10

var rateLimitReason = regexp.MustCompile(`"reason"\s*:\s*"(rate|userRate)LimitExceeded"`)

func (t quotaTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.base.RoundTrip(req)
	if err != nil || resp.StatusCode != http.StatusForbidden || resp.Body == nil {
		return resp, err
	}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxQuotaBody)) // a cut body leaves it a 403
	_ = resp.Body.Close()
	resp.Body = io.NopCloser(bytes.NewReader(body))
	if rateLimitReason.Match(body) {
		resp.StatusCode = http.StatusTooManyRequests
	}
	return resp, nil
}
