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

// maxBody is the largest request or reply that a fixture holds.
const maxBody = 32 << 20

// fixtureFile is the format on disk.
type fixtureFile struct {
	RecordedFrom string     `json:"recorded_from"`
	Exchanges    []exchange `json:"exchanges"`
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
	if !utf8.Valid(raw) {
		return payload{Binary: raw}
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
	return payload{Text: string(raw)}
}

// decodeJSON keeps numbers as they are written, since ids can exceed a float's precision.
func decodeJSON(raw []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func (p payload) bytes() ([]byte, error) {
	switch {
	case p.JSON != nil:
		return json.Marshal(p.JSON)
	case p.Form != nil:
		return []byte(p.Form.Encode()), nil
	case p.Binary != nil:
		return p.Binary, nil
	}
	return []byte(p.Text), nil
}

// rewriter returns the replacement for one piece of text. names holds the fields that
// lead to it, outermost first. It is empty for text that is no field's value.
type rewriter func(names []string, text string) string

// rewrite returns a copy in which f has replaced each piece of text, in a fixed order.
func (r request) rewrite(f rewriter) request {
	return request{Method: r.Method, URL: f(nil, r.URL), Query: rewriteValues(r.Query, f), payload: r.payload.rewrite(f)}
}

func (r response) rewrite(f rewriter) response {
	return response{Status: r.Status, Header: rewriteValues(r.Header, f), Error: f(nil, r.Error), payload: r.payload.rewrite(f)}
}

func (p payload) rewrite(f rewriter) payload {
	return payload{JSON: rewriteJSON(nil, p.JSON, f), Form: rewriteValues(p.Form, f), Text: f(nil, p.Text), Binary: p.Binary}
}

func rewriteValues(values map[string][]string, f rewriter) map[string][]string {
	if len(values) == 0 {
		return nil
	}
	out := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		newName := f(nil, name)
		for _, value := range values[name] {
			out[newName] = append(out[newName], f([]string{name}, value))
		}
	}
	return out
}

func rewriteJSON(names []string, value any, f rewriter) any {
	switch value := value.(type) {
	case string:
		return f(names, value)
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = rewriteJSON(names, item, f)
		}
		return out
	case map[string]any:
		out := make(map[string]any, len(value))
		for _, name := range slices.Sorted(maps.Keys(value)) {
			out[f(nil, name)] = rewriteJSON(append(names, name), value[name], f)
		}
		return out
	}
	return value
}

// lines spells out a request with one value to a line, which is how requests are compared and shown.
func (r request) lines() []string {
	lines := []string{r.Method + " " + r.URL}
	lines = appendValueLines(lines, "query", r.Query)
	lines = appendValueLines(lines, "form", r.Form)
	switch {
	case r.JSON != nil:
		lines = appendJSONLines(lines, "body", r.JSON)
	case r.Binary != nil:
		lines = append(lines, fmt.Sprintf("body: 0x%x", r.Binary))
	}
	for line := range strings.Lines(r.Text) {
		lines = append(lines, "text: "+line)
	}
	return lines
}

func appendValueLines(lines []string, prefix string, values url.Values) []string {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		for _, value := range values[name] {
			lines = append(lines, prefix+"."+name+": "+value)
		}
	}
	return lines
}

func appendJSONLines(lines []string, path string, value any) []string {
	switch value := value.(type) {
	case nil:
		return append(lines, path+": null")
	case string:
		return append(lines, path+`: "`+value+`"`)
	case []any:
		if len(value) == 0 {
			return append(lines, path+": []")
		}
		for i, item := range value {
			lines = appendJSONLines(lines, fmt.Sprintf("%s[%d]", path, i), item)
		}
		return lines
	case map[string]any:
		if len(value) == 0 {
			return append(lines, path+": {}")
		}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			// A dot in a name must not pass for nesting.
			lines = appendJSONLines(lines, path+"."+strings.ReplaceAll(name, ".", `\.`), value[name])
		}
		return lines
	}
	return append(lines, fmt.Sprint(path, ": ", value))
}
