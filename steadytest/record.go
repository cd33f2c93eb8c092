package steadytest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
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

	mu        sync.Mutex
	scrubber  *scrubber
	hosts     []string
	exchanges []exchange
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
		if err := r.save(file); err != nil {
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
		r.add(x, req)
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	x.Response = response{Status: resp.StatusCode, Header: r.keptHeaders(resp.Header), payload: newPayload(body, resp.Header)}
	// The live transport may have added credentials of its own, which resp.Request shows.
	r.add(x, req, cmp.Or(resp.Request, req))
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

func (r *recorder) add(x exchange, sent ...*http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, req := range sent {
		r.scrubber.learnCredentials(req)
	}
	r.scrubber.learnRequest(x.Request)
	r.scrubber.learnResponse(x.Response)
	if host := sent[0].URL.Hostname(); !slices.Contains(r.hosts, host) {
		r.hosts = append(r.hosts, host)
	}
	r.exchanges = append(r.exchanges, x)
}

func (r *recorder) save(file string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.binaryHoldsSecret() {
		return errors.New("a binary body holds a secret, and cannot be scrubbed")
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(fixtureFile{
		RecordedFrom: cmp.Or(r.config.source, strings.Join(r.hosts, ", ")),
		Exchanges:    r.scrubber.scrub(sortReads(r.exchanges)),
	})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, text.Bytes(), 0o644)
}

func (r *recorder) binaryHoldsSecret() bool {
	for _, x := range r.exchanges {
		for value, kind := range r.scrubber.kinds {
			inBinary := bytes.Contains(x.Request.Binary, []byte(value)) || bytes.Contains(x.Response.Binary, []byte(value))
			if kind == kindSecret && inBinary {
				return true
			}
		}
	}
	return false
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
