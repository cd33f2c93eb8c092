package steadytest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// maxBody is the largest request or reply that a fixture holds.
	maxBody = 32 << 20
	// maxDepth is how deep the fields of a recorded body may be nested.
	maxDepth = 100
	// maxLayers is how many times one encoding may be wrapped in another, as in JSON in base64 in JSON.
	maxLayers = 8
)

// fixtureFile is the format on disk.
type fixtureFile struct {
	RecordedFrom string `json:"recorded_from"`
	// InReplyOrder says that the exchanges are in the order in which the client got its replies.
	InReplyOrder bool       `json:"in_reply_order,omitempty"`
	Exchanges    []exchange `json:"exchanges"`
	// StandIns is keyed by placeholder.
	StandIns map[string]standIn `json:"stand_ins,omitempty"`
}

type exchange struct {
	Request  request  `json:"request"`
	Response response `json:"response"`
}

// request has no headers, so no credential can get into a file that way.
type request struct {
	Method string     `json:"method"`
	URL    string     `json:"url"` // It has no query.
	Query  url.Values `json:"query,omitempty"`
	payload
}

type response struct {
	Status int         `json:"status,omitempty"`
	Header http.Header `json:"header,omitempty"`
	// Error says why no whole reply came.
	Error string `json:"error,omitempty"`
	payload
}

// payload is a body. At most one of its fields is set.
type payload struct {
	JSON   any        `json:"json,omitempty"`
	Form   url.Values `json:"form,omitempty"`
	Text   string     `json:"text,omitempty"`
	Binary []byte     `json:"base64,omitempty"`
	Parts  []part     `json:"parts,omitempty"`
}

func isWrite(method string) bool {
	return method != http.MethodGet && method != http.MethodHead && method != http.MethodOptions
}

// readBody reads and closes a body, which may be nil.
func readBody(body io.ReadCloser) ([]byte, error) {
	if body == nil {
		return nil, nil
	}
	defer func() { _ = body.Close() }()
	raw, err := io.ReadAll(io.LimitReader(body, maxBody+1))
	if len(raw) > maxBody {
		return nil, fmt.Errorf("steadytest: a body is above %d MiB", maxBody>>20)
	}
	return raw, err
}

func newRequest(req *http.Request, body []byte, ignoredParams []string) request {
	query, err := url.ParseQuery(req.URL.RawQuery)
	if err != nil {
		query = url.Values{"": {req.URL.RawQuery}}
	}
	for _, name := range ignoredParams {
		query.Del(name)
	}
	method := req.Method
	if method == "" {
		method = http.MethodGet
	}
	return request{Method: method, URL: originOf(req.URL) + req.URL.EscapedPath(), Query: query, payload: newPayload(body, req.Header)}
}

func originOf(u *url.URL) string { return u.Scheme + "://" + u.Host }

func newPayload(raw []byte, header http.Header) payload {
	parts := readParts(raw, header, 0)
	if parts != nil {
		return payload{Parts: parts}
	}
	if !utf8.Valid(raw) {
		return unparsed(raw)
	}
	var value any
	if json.Valid(raw) && decodeJSON(raw, &value) == nil && value != nil {
		return payload{JSON: value}
	}
	if strings.HasPrefix(header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		if form, err := url.ParseQuery(string(raw)); err == nil {
			return payload{Form: form}
		}
	}
	return unparsed(raw)
}

func unparsed(raw []byte) payload {
	if !utf8.Valid(raw) {
		return payload{Binary: raw}
	}
	return payload{Text: string(raw)}
}

// decodeJSON keeps numbers as they are written, since ids can exceed a float's precision.
func decodeJSON(raw []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// encode returns the body as it is sent. For a multipart one, it puts the boundary into header.
func (p payload) encode(header http.Header) ([]byte, error) {
	switch {
	case p.Parts != nil:
		return writeParts(p.Parts, header)
	case p.JSON != nil:
		return json.Marshal(p.JSON)
	case p.Form != nil:
		return []byte(p.Form.Encode()), nil
	case p.Binary != nil:
		return p.Binary, nil
	}
	return []byte(p.Text), nil
}

// isTooDeep reports whether decoded JSON has more than this many levels.
func isTooDeep(value any, levels int) bool {
	var children []any
	switch value := value.(type) {
	case []any:
		children = value
	case map[string]any:
		children = slices.Collect(maps.Values(value))
	default:
		return false
	}
	return levels == 0 || slices.ContainsFunc(children, func(child any) bool { return isTooDeep(child, levels-1) })
}
