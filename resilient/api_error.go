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
	"unicode"
)

const (
	maxErrorBody     = 64 << 10
	maxMessages      = 20
	maxMessageLength = 1000
)

// APIError is a reply whose status is not 2xx. It matches [ErrNotFound] (404),
// [ErrRateLimited] (429) and [ErrConflict] (409, 412). Its text is safe to
// print: control characters and the request's credentials are removed.
type APIError struct {
	StatusCode int
	Messages   []string // at most 20, of at most 1,000 bytes each
	Codes      []string // the vendor's error codes or reasons, where it has any
	RequestID  string
	Method     string
	URL        string        // without its query
	RetryAfter time.Duration // zero if the server named no pause

	page bool // an HTML page: a proxy answered, not the API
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

// Is reports whether the status belongs to the class target. A 404 in HTML is
// not [ErrNotFound]: it tells of a proxy or a wrong base URL, not of the object.
func (e *APIError) Is(target error) bool {
	switch e.StatusCode {
	case http.StatusNotFound:
		return target == ErrNotFound && !e.page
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
// on this attempt, or on an earlier one by [NewTransport].
func CheckResponse(resp *http.Response) error {
	if resp.StatusCode/100 == 2 {
		return nil
	}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // the status matters more than a cut body
	_ = resp.Body.Close()
	err := newAPIError(resp, body)
	if resp.Request == nil || isRead(resp.Request.Method) {
		return err
	}
	if call := exchangeOf(resp); call != nil {
		return &OutcomeUnknownError{SentAt: call.sentAt, Err: err}
	}
	if leavesDoubt(resp.StatusCode) {
		return &OutcomeUnknownError{SentAt: time.Now(), Err: err}
	}
	return err
}

// InDoubt reports whether resp, a reply from [NewTransport], answers a write of
// which some attempt failed and may yet take effect. Even after a success, that
// attempt can land late and undo the caller's next write.
func InDoubt(resp *http.Response) bool {
	return resp != nil && resp.Request != nil && exchangeOf(resp) != nil
}

func newAPIError(resp *http.Response, body []byte) *APIError {
	e := &APIError{StatusCode: resp.StatusCode, RetryAfter: retryAfter(resp.Header)}
	var secrets []string
	if req := resp.Request; req != nil {
		secrets = credentialsOf(req.Header)
		e.Method = req.Method
		e.URL = printable(req.URL.Scheme+"://"+req.URL.Host+req.URL.EscapedPath(), secrets)
	}
	e.RequestID = printable(resp.Header.Get("X-Request-Id"), secrets)

	body = bytes.TrimSpace(body[:min(len(body), maxErrorBody)])
	var doc any
	switch {
	case json.Unmarshal(body, &doc) == nil:
		e.collect(doc, secrets, 0)
	case bytes.HasPrefix(body, []byte("<")):
		e.page = true
		text := "an HTML page"
		if m := htmlTitle.FindSubmatch(body); m != nil {
			text += ": " + string(m[1])
		}
		e.collect(text, secrets, 0)
	default:
		e.collect(string(body), secrets, 0)
	}
	return e
}

var htmlTitle = regexp.MustCompile(`(?is)<title>(.*?)</title>`)

// collect finds the messages and codes in the error shapes that APIs commonly use.
func (e *APIError) collect(doc any, secrets []string, depth int) {
	add := func(list *[]string, s string) {
		if s = printable(s, secrets); s != "" && len(*list) < maxMessages && !slices.Contains(*list, s) {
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
		for _, key := range []string{"message", "detail", "error", "errors", "messages"} {
			e.collect(v[key], secrets, depth+1)
		}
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

func scalar(v any) string {
	switch v.(type) {
	case string, float64:
		return fmt.Sprint(v)
	}
	return ""
}

// credentialsOf returns the header values that a server's echo must not carry into an error.
func credentialsOf(h http.Header) []string {
	var secrets []string
	for name, values := range h {
		name = strings.ToLower(name)
		if !slices.ContainsFunc([]string{"auth", "token", "api-key", "apikey", "secret", "cookie"},
			func(word string) bool { return strings.Contains(name, word) }) {
			continue
		}
		for _, v := range values {
			// Drop a scheme such as "Bearer". Masking a very short value would only garble the text.
			if v = v[strings.LastIndexByte(v, ' ')+1:]; len(v) >= 6 {
				secrets = append(secrets, v)
			}
		}
	}
	return secrets
}

// printable makes a server's text fit for a log line or a terminal.
func printable(s string, secrets []string) string {
	for _, secret := range secrets {
		s = strings.ReplaceAll(s, secret, "[redacted]")
	}
	if len(s) > maxMessageLength {
		s = s[:maxMessageLength-len("...")] + "..."
	}
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(s, "?")))
}
