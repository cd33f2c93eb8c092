package steadytest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"strings"
	"sync"

	"gopkg.in/h2non/gock.v1"
)

const recordHint = "To record it, run the test with STEADY_RECORD=1."

// player answers requests from a file. Its gock mocks are never registered, since
// gock's registry is global and would tie parallel tests together.
type player struct {
	t      reporter
	file   string
	config config

	mu        sync.Mutex
	recorded  []*recordedCall // These are the calls that have not been made yet.
	bound     bindings
	sent      []string // These are the lines of the request being matched.
	scrubber  *scrubber
	requests  int
	misplayed bool
	ended     bool
}

type recordedCall struct {
	exchange
	lines []template
	mock  gock.Mock
}

func replay(t reporter, file string, c config) *http.Client {
	t.Helper()
	p := &player{t: t, file: file, config: c, bound: bindings{}, scrubber: newScrubber(c)}
	exchanges, err := load(file)
	if err != nil {
		t.Fatalf("steadytest: %v. %s", err, recordHint)
	}
	for _, x := range exchanges {
		p.recorded = append(p.recorded, p.newCall(x))
	}
	t.Cleanup(p.finish)
	return &http.Client{Transport: p}
}

func load(file string) ([]exchange, error) {
	raw, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var f fixtureFile
	// Some editors save a byte order mark.
	if err := decodeJSON(bytes.TrimPrefix(raw, []byte("\uFEFF")), &f); err != nil {
		return nil, fmt.Errorf("%s is not a fixture in UTF-8: %w", file, err)
	}
	if f.Exchanges == nil {
		return nil, fmt.Errorf("%s has no list of exchanges", file)
	}
	for i, x := range f.Exchanges {
		answered := x.Response.Status != 0 || x.Response.Error != ""
		if x.Request.Method == "" || x.Request.URL == "" || !answered {
			return nil, fmt.Errorf("exchange %d of %s lacks a method, a url or a status", i+1, file)
		}
	}
	return f.Exchanges, nil
}

// newCall replaces gock's matchers, which take paths and bodies for unanchored regular expressions.
func (p *player) newCall(x exchange) *recordedCall {
	call := &recordedCall{exchange: x, mock: gock.NewMock(gock.NewRequest(), gock.NewResponse())}
	for _, line := range x.Request.lines() {
		call.lines = append(call.lines, newTemplate(line))
	}
	call.mock.SetMatcher(gock.NewEmptyMatcher())
	call.mock.AddMatcher(func(*http.Request, *gock.Request) (bool, error) {
		learned, matches := p.bound.match(call.lines, p.sent)
		maps.Copy(p.bound, learned)
		return matches, nil
	})
	return call
}

func (p *player) RoundTrip(req *http.Request) (*http.Response, error) {
	body, err := readBody(req.Body)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended {
		return nil, errors.New("steadytest: the fixture's test has ended")
	}
	p.requests++
	sent := newRequest(req, body, p.config.ignoredParams)
	p.sent = sent.lines()
	p.scrubber.learnCredentials(req)
	for i, call := range p.due() {
		matches, _ := call.mock.Match(req) // The matcher returns no error.
		if matches {
			p.recorded = append(p.recorded[:i:i], p.recorded[i+1:]...)
			return p.respond(req, call)
		}
	}
	// Only the first difference is reported, because the later ones follow from it.
	if !p.misplayed {
		p.misplayed = true
		p.t.Errorf("%s", p.explain(sent))
	}
	refusal := gock.NewResponse().Status(http.StatusTeapot).JSON(map[string]string{"message": "this request is not in " + p.file})
	return gock.Responder(req, refusal, nil)
}

// due returns the calls that may come next: one write, or the reads before it.
func (p *player) due() []*recordedCall {
	if p.config.anyOrder {
		return p.recorded
	}
	for i, call := range p.recorded {
		if isWrite(call.Request.Method) {
			return p.recorded[:max(i, 1)]
		}
	}
	return p.recorded
}

func (p *player) respond(req *http.Request, call *recordedCall) (*http.Response, error) {
	recorded := call.Response.rewrite(func(_ []string, text string) string { return p.bound.fill(text, originOf(req.URL)) })
	reply := call.mock.Response()
	if recorded.Error != "" {
		return gock.Responder(req, reply.SetError(fmt.Errorf("%w (recorded as: %s)", io.ErrUnexpectedEOF, recorded.Error)), nil)
	}
	body, err := recorded.bytes()
	if err != nil {
		return nil, err
	}
	maps.Copy(reply.Header, recorded.Header)
	return gock.Responder(req, reply.Status(recorded.Status).Body(bytes.NewReader(body)), nil)
}

// explain shows how a request differs from the nearest one that was due.
func (p *player) explain(sent request) string {
	p.scrubber.learnRequest(sent)
	shown := p.scrubber.hide(sent)
	title := fmt.Sprintf("steadytest: request %d, %s %s,", p.requests, shown.Method, shown.URL)
	if len(p.recorded) == 0 {
		return fmt.Sprintf("%s comes after the end of %s. %s", title, p.file, recordHint)
	}
	for _, call := range p.recorded {
		if _, matches := p.bound.match(call.lines, p.sent); matches {
			next := p.recorded[0].Request
			return fmt.Sprintf("%s comes too early: %s has %s %s first. %s", title, p.file, next.Method, next.URL, recordHint)
		}
	}
	var nearest difference
	for i, call := range p.due() {
		d := p.bound.diff(call.lines, p.sent, shown.lines())
		if i == 0 || d.distance < nearest.distance {
			nearest = d
		}
	}
	return fmt.Sprintf("%s differs from %s (- recorded, + sent):\n%s\n%s", title, p.file, strings.Join(nearest.lines, "\n"), recordHint)
}

func (p *player) finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ended = true
	if len(p.recorded) == 0 || p.t.Failed() || p.t.Skipped() {
		return
	}
	next := p.recorded[0].Request
	p.t.Errorf("steadytest: requests of %s were never made: %d, starting with %s %s. %s", p.file, len(p.recorded), next.Method, next.URL, recordHint)
}
