package resilient

import "net/http"

// InDoubt reports whether resp, a reply from [NewTransport], answers a write of
// which some attempt failed and may yet take effect. Even after a success, that
// attempt can land late and undo the caller's next write.
func InDoubt(resp *http.Response) bool {
	return resp != nil && resp.Request != nil && exchangeOf(resp) != nil
}
