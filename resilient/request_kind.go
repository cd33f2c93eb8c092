package resilient

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
)

// RequestKind says what a request does, and so whether it may be sent twice. See [Transport.Kind].
type RequestKind int

// The kinds of request. The zero RequestKind leaves a request to the usual rules.
const (
	// ReadRequest changes nothing that the caller cares about. A login is one too.
	ReadRequest RequestKind = iota + 1
	// RepeatableRequest is a write that has the same effect if it is sent twice.
	RepeatableRequest
	// OnceRequest is a write that is not sent again after an attempt that may have taken effect.
	OnceRequest
	// StreamRequest is a long poll, a watch or a large transfer. Only the context limits its time, and
	// neither of its bodies is held in memory, so one that has a body gets a single attempt.
	// Whether it is a read is left to the usual rules.
	StreamRequest
)

type idempotentKey struct{}

// Idempotent marks the writes made with the returned context as [RepeatableRequest]s,
// whatever their method: a merge patch, or a write that the server deduplicates by an id of the caller's.
func Idempotent(ctx context.Context) context.Context {
	return context.WithValue(ctx, idempotentKey{}, true)
}

// statedKind asks [Transport.Kind]. That may read the body, so it also returns the body from its start.
func (t *Transport) statedKind(req *http.Request) (RequestKind, io.Reader) {
	var body io.Reader = http.NoBody
	if req.Body != nil {
		body = req.Body
	}
	if t.Kind == nil {
		return 0, body
	}
	var seen bytes.Buffer
	shown := req.WithContext(req.Context())
	shown.Body = io.NopCloser(io.TeeReader(body, &seen))
	kind := t.Kind(shown)
	return kind, io.MultiReader(&seen, body)
}

func validateKind(kind RequestKind) error {
	if kind < 0 || kind > StreamRequest {
		return &ValidationError{Field: "Transport.Kind", Reason: "it returned a value that is no RequestKind"}
	}
	return nil
}

// kindOf decides whether req is a read, a repeatable write or a write that goes once.
func kindOf(req *http.Request, stated RequestKind) RequestKind {
	kind := stated
	if stated == 0 || stated == StreamRequest {
		kind = usualKind(req)
	}
	if kind == OnceRequest && req.Context().Value(idempotentKey{}) != nil {
		return RepeatableRequest
	}
	return kind
}

// usualKind goes by what the helper around a request is doing. The method says little, since
// real APIs create with PUT and GET, and read with POST.
func usualKind(req *http.Request) RequestKind {
	trace := traceOf(req.Context())
	switch {
	case req.Method == http.MethodHead, req.Method == http.MethodOptions:
		return ReadRequest
	case req.Method == http.MethodDelete:
		return RepeatableRequest
	case trace.isWrite() && trace.repeatable:
		return RepeatableRequest
	case trace.isWrite():
		return OnceRequest
	case hasReadMethod(req), trace != nil && req.Method == http.MethodPost:
		return ReadRequest
	}
	return OnceRequest
}

func hasReadMethod(req *http.Request) bool {
	return req.Method == "" || req.Method == http.MethodGet || req.Method == http.MethodHead || req.Method == http.MethodOptions
}

func idempotencyKey(req *http.Request) string {
	return cmp.Or(req.Header.Get("Idempotency-Key"), req.Header.Get("X-Idempotency-Key"))
}

// nonceParameter matches a parameter such as SignatureNonce or oauth_nonce, in a query, a form or a header's value.
var nonceParameter = regexp.MustCompile(`(?i)(^|[&;, ])[\w.-]*nonce=`)

// carriesNonce reports whether the request is signed for a single use, so that only the SDK can send it again.
func carriesNonce(req *http.Request, body []byte) bool {
	for name := range req.Header {
		if strings.HasSuffix(strings.ToLower(name), "nonce") || strings.EqualFold(name, "DPoP") {
			return true
		}
	}
	places := []string{req.URL.RawQuery, req.Header.Get("Authorization"), req.Header.Get("Signature-Input")}
	if strings.HasPrefix(req.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		places = append(places, string(body))
	}
	return nonceParameter.MatchString(strings.Join(places, "&"))
}
