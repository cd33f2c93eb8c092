package steadytest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// recorder notes every exchange that passes through it.
type recorder struct {
	live   http.RoundTripper
	config config

	// turn is held by the request whose reply the client gets next.
	turn sync.Mutex

	mu        sync.Mutex
	scrubber  *scrubber
	hosts     []string
	exchanges []exchange
	failure   error // It says why the recording cannot be saved.
}

func record(t reporter, file string, live http.RoundTripper, c config) *http.Client {
	if live == nil {
		live = http.DefaultTransport
	}
	r := &recorder{live: live, config: c, scrubber: newScrubber(c)}
	t.Cleanup(func() {
		if t.Failed() || t.Skipped() {
			return
		}
		err := r.save(file)
		if err != nil {
			t.Errorf("steadytest: recording %s: %v", file, err)
		}
	})
	return &http.Client{Transport: r}
}

func (r *recorder) RoundTrip(req *http.Request) (*http.Response, error) {
	body, err := readBody(req.Body)
	if err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	if len(body) > 0 {
		req.Body = io.NopCloser(bytes.NewReader(body))
	} else {
		req.Body = http.NoBody
	}
	// A compressed reply could not be scrubbed. Without this header, net/http unpacks it.
	req.Header.Del("Accept-Encoding")
	x := exchange{Request: newRequest(req, body, r.config.ignoredParams)}

	resp, err := r.live.RoundTrip(req)
	if err == nil {
		body, err = readBody(resp.Body)
	}
	if err != nil {
		// A request that its caller gave up is recorded too, since the replay will make it.
		x.Response.Error = cmp.Or(err.Error(), "no reply")
		r.add(x, req, nil)
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	x.Response = response{Status: resp.StatusCode, Header: r.keptHeaders(resp.Header), payload: newPayload(body, resp.Header)}
	if x.Response.Parts != nil {
		dropBoundary(x.Response.Header)
	}
	r.add(x, req, resp)
	return resp, nil
}

func (r *recorder) keptHeaders(all http.Header) http.Header {
	kept := http.Header{}
	for _, name := range append([]string{"Content-Type", "ETag", "Link", "Location", "Retry-After"}, r.config.headers...) {
		if values := all.Values(name); len(values) > 0 {
			kept[http.CanonicalHeaderKey(name)] = slices.Clone(values)
		}
	}
	return kept
}

// add notes an exchange just before the client gets its reply. resp is nil if none came.
func (r *recorder) add(x exchange, req *http.Request, resp *http.Response) {
	if r.config.anyOrder {
		r.turn.Lock()
		defer r.turn.Unlock()
		letClientSettle()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if isTooDeep(x.Request.JSON, maxDepth) || isTooDeep(x.Response.JSON, maxDepth) {
		r.failure = fmt.Errorf("a body is nested more than %d levels deep", maxDepth)
		return
	}
	r.scrubber.learnCredentials(req)
	if resp != nil {
		// The live transport may have added credentials of its own, which resp.Request shows.
		r.scrubber.learnCredentials(cmp.Or(resp.Request, req))
		r.scrubber.learnIssuedCredentials(resp)
	}
	r.scrubber.learnRequest(x.Request)
	r.scrubber.learnResponse(x.Response)
	if host := req.URL.Hostname(); !slices.Contains(r.hosts, host) {
		r.hosts = append(r.hosts, host)
	}
	r.exchanges = append(r.exchanges, x)
}

func (r *recorder) save(file string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure != nil {
		return r.failure
	}
	exchanges := r.exchanges
	if !r.config.anyOrder {
		exchanges = sortReads(exchanges)
	}
	content, err := r.scrubber.scrub(exchanges)
	if err != nil {
		return err
	}
	content.RecordedFrom = cmp.Or(r.scrubber.hideSecrets(r.config.source), strings.Join(r.hosts, ", "))
	content.InReplyOrder = r.config.anyOrder

	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err = encoder.Encode(content)
	if err != nil {
		return err
	}
	err = os.MkdirAll(filepath.Dir(file), 0o755)
	if err != nil {
		return err
	}
	return os.WriteFile(file, text.Bytes(), 0o644)
}

// sortReads orders the reads between two writes by URL, then by time. A client may
// send them side by side, and a new recording should not differ by chance.
func sortReads(exchanges []exchange) []exchange {
	sorted := slices.Clone(exchanges)
	for start := 0; start < len(sorted); start++ {
		end := start
		for end < len(sorted) && !isWrite(sorted[end].Request.Method) {
			end++
		}
		slices.SortStableFunc(sorted[start:end], func(a, b exchange) int { return cmp.Compare(a.Request.URL, b.Request.URL) })
		start = end
	}
	return sorted
}
