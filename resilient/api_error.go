package resilient

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	maxErrorBody     = 64 << 10
	maxMessages      = 20
	maxMessageLength = 1000
)

// APIError is a reply whose status is not 2xx. It matches [ErrNotFound] (404, or [Transport.Missing]),
// [ErrRateLimited] (429, or [Throttled]) and [ErrConflict] (409, 412). Its text is safe to
// print: control characters and the request's credentials are removed.
type APIError struct {
	StatusCode int
	Messages   []string // at most 20, of at most 1,000 bytes each
	Codes      []string // the vendor's error codes or reasons, where it has any
	RequestID  string
	Method     string
	URL        string        // without its query
	RetryAfter time.Duration // zero if the server named no pause
	// FromGateway says that the body is not in the API's own error shape, so its
	// words are a proxy's. See [Transport.NotFound].
	FromGateway bool

	outcome Outcome // It is zero in an APIError that the caller has built.
	missing bool
}

func (e *APIError) Error() string {
	s := strings.TrimSpace(fmt.Sprintf("%s %s: %d %s", e.Method, e.URL, e.StatusCode, http.StatusText(e.StatusCode)))
	if len(e.Messages) > 0 {
		s += ": " + strings.Join(e.Messages, "; ")
	}
	if e.RetryAfter > 0 {
		s += fmt.Sprintf(" (retry after %s)", e.RetryAfter)
	}
	if e.RequestID != "" {
		s += " (request " + e.RequestID + ")"
	}
	return s
}

// Is reports whether the status belongs to the class target. A 404 is
// [ErrNotFound] only in the API's own error shape: see [Transport.NotFound]. Any
// other tells of a gateway or a wrong base URL, and not of the object.
func (e *APIError) Is(target error) bool {
	if e.outcome == Throttled {
		return target == ErrRateLimited
	}
	if e.missing {
		return target == ErrNotFound
	}
	switch e.StatusCode {
	case http.StatusNotFound:
		return target == ErrNotFound && !e.FromGateway
	case http.StatusTooManyRequests:
		return target == ErrRateLimited
	case http.StatusConflict, http.StatusPreconditionFailed:
		return target == ErrConflict
	}
	return false
}

// CheckResponse returns nil for a 2xx reply. Otherwise it reads and closes the
// body and returns an error that holds an [*APIError]. The error also matches
// [ErrOutcomeUnknown] if the request was a write that may have taken effect:
// on this attempt, or on an earlier one by a [Transport].
func CheckResponse(resp *http.Response) error {
	call := exchangeOf(resp)
	if call != nil {
		call.checked.Store(true)
	}
	if resp.StatusCode/100 == 2 && outcomeOf(resp) == Final && !isMissing(resp) {
		return nil
	}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // the status matters more than a cut body
	_ = resp.Body.Close()
	err := newAPIError(resp, body)
	if answersRead(resp) {
		return err
	}
	if InDoubt(resp) {
		return &OutcomeUnknownError{SentAt: call.sentAt, FailedAt: time.Now(), Err: err, repeated: call.doubts > 1}
	}
	if err.outcome == Unknown {
		return &OutcomeUnknownError{SentAt: time.Now(), Err: err}
	}
	return err
}

// InDoubt reports whether resp, a reply from a [Transport], answers a write of
// which some attempt failed and may yet take effect. Even after a success, that
// attempt can land late and undo the caller's next write.
func InDoubt(resp *http.Response) bool {
	call := exchangeOf(resp)
	return call != nil && call.inDoubt()
}

func newAPIError(resp *http.Response, body []byte) *APIError {
	e := &APIError{StatusCode: resp.StatusCode, RetryAfter: retryAfter(resp.Header), outcome: outcomeOf(resp), missing: isMissing(resp)}
	var secrets []string
	if req := resp.Request; req != nil {
		secrets = credentialsOf(req.Header)
		e.Method = req.Method
		e.URL = printableURL(req)
	}
	e.RequestID = requestIDOf(resp, secrets)

	body = bytes.TrimSpace(body[:min(len(body), maxErrorBody)])
	var doc any
	switch {
	case json.Unmarshal(body, &doc) == nil:
		e.collect(doc, secrets, 0)
	case bytes.HasPrefix(body, []byte("<")):
		text := "an HTML page"
		if m := htmlTitle.FindSubmatch(body); m != nil {
			text += ": " + string(m[1])
		}
		e.collect(text, secrets, 0)
	default:
		e.collect(string(body), secrets, 0)
	}
	e.FromGateway = !e.missing && !isOwnError(resp, body)
	return e
}

func outcomeOf(resp *http.Response) Outcome {
	if call := exchangeOf(resp); call != nil {
		return call.outcome
	}
	return usualOutcome(resp)
}

func answersRead(resp *http.Response) bool {
	if call := exchangeOf(resp); call != nil {
		return call.isRead()
	}
	return resp.Request == nil || hasReadMethod(resp.Request)
}

func isMissing(resp *http.Response) bool {
	call := exchangeOf(resp)
	return call != nil && call.missing
}

// isOwnError reports whether an error reply comes from the API itself.
func isOwnError(resp *http.Response, body []byte) bool {
	if call := exchangeOf(resp); call != nil && call.transport.NotFound != nil {
		return call.ownError
	}
	return len(body) == 0 || json.Valid(body)
}

var htmlTitle = regexp.MustCompile(`(?is)<title>(.*?)</title>`)

// collect finds the messages and codes in the error shapes that APIs commonly use.
func (e *APIError) collect(doc any, secrets []string, depth int) {
	add := func(list *[]string, s string) {
		s = printable(s, secrets)
		if s != "" && len(*list) < maxMessages && !slices.Contains(*list, s) {
			*list = append(*list, s)
		}
	}
	if depth > 4 {
		return
	}
	switch v := doc.(type) {
	case string:
		add(&e.Messages, v)
	case []any:
		for _, item := range v {
			e.collect(item, secrets, depth+1)
		}
	case map[string]any:
		for _, key := range []string{"message", "detail", "error", "errors", "messages", "faultstring", "NeutronError"} {
			e.collect(v[key], secrets, depth+1)
		}
		e.collect(decodeNested(v["error_message"]), secrets, depth+1)
		switch code := cmp.Or(scalar(v["errorCode"]), scalar(v["reason"]), scalar(v["code"])); code {
		case "", fmt.Sprint(e.StatusCode):
			if s, ok := v["errorCode"].(string); ok {
				add(&e.Codes, s)
			}
		default:
			add(&e.Codes, code)
		}
	}
}

// decodeNested returns the JSON object that a string holds, as OpenStack's errors do. Anything else is returned as it is.
func decodeNested(v any) any {
	var object map[string]any
	if text, ok := v.(string); ok && json.Unmarshal([]byte(text), &object) == nil {
		return object
	}
	return v
}

func scalar(v any) string {
	switch v.(type) {
	case string, float64:
		return fmt.Sprint(v)
	}
	return ""
}

// requestIDOf returns the server's id for the request, with the secrets masked.
func requestIDOf(resp *http.Response, secrets []string) string {
	return printable(cmp.Or(resp.Header.Get("X-Request-Id"), resp.Header.Get("X-Openstack-Request-Id")), secrets)
}
