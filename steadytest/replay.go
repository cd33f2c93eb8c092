package steadytest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"gopkg.in/h2non/gock.v1"
)

const recordHint = "To record it, run the test with STEADY_RECORD=1."

// player answers requests from a file. It uses gock only to build replies, since gock's registry is global,
// and its matchers take paths and bodies for unanchored regular expressions.
type player struct {
	t        reporter
	file     string
	config   config
	standIns map[string]standIn
	turns    *turns // It is nil unless the replies go in the order of the file.

	mu        sync.Mutex
	recorded  []*recordedCall // These are the calls that have not been made yet.
	readsMade []*recordedCall
	bound     bindings
	written   bindings // These are the values that a write has had.
	scrubber  *scrubber
	requests  int
	misplayed bool
	ended     bool
}

type recordedCall struct {
	exchange
	index int
	lines []template
}

// sentRequest is a request of the replay, spelled out for the comparison.
type sentRequest struct {
	request
	lines []string
	// unsplitLines has a multipart body in one piece, as files without parts hold it.
	unsplitLines []string
}

func (s sentRequest) linesFor(call *recordedCall) []string {
	if s.unsplitLines != nil && (call.Request.Text != "" || call.Request.Binary != nil) {
		return s.unsplitLines
	}
	return s.lines
}

func replay(t reporter, file string, c config) *http.Client {
	t.Helper()
	content, err := load(file)
	if err != nil {
		t.Fatalf("steadytest: %v. %s", err, recordHint)
	}
	p := &player{t: t, file: file, config: c, standIns: content.StandIns, bound: bindings{}, written: bindings{}, scrubber: newScrubber(c)}
	if c.anyOrder && content.InReplyOrder {
		p.turns = &turns{}
	}
	for i, x := range content.Exchanges {
		call := &recordedCall{exchange: x, index: i}
		for _, line := range p.linesOf(x.Request) {
			call.lines = append(call.lines, newTemplate(line))
		}
		p.recorded = append(p.recorded, call)
	}
	t.Cleanup(p.finish)
	return &http.Client{Transport: p}
}

// linesOf treats a secret that is not text as a recording does: a number is 0, and bytes can match a placeholder.
func (p *player) linesOf(r request) []string {
	keep := func(_ field, text string) string { return text }
	binary := func(at field, raw []byte) payload {
		if p.scrubber.secrecy(at) == secret {
			return payload{Text: string(raw)}
		}
		return payload{Binary: raw}
	}
	return rewriter{text: keep, number: p.scrubber.zeroSecretNumber, binary: binary}.request(r).lines()
}

func (p *player) RoundTrip(req *http.Request) (*http.Response, error) {
	body, err := readBody(req.Body)
	if err != nil {
		return nil, err
	}
	reply, call := p.answer(req, body)
	if call != nil && p.turns != nil {
		p.turns.wait(call.index)
	}
	return gock.Responder(req, reply, nil)
}

// answer returns the reply to a request, and the recorded call if the request has used one up.
func (p *player) answer(req *http.Request, body []byte) (*gock.Response, *recordedCall) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended {
		return gock.NewResponse().SetError(errors.New("steadytest: the fixture's test has ended")), nil
	}
	p.requests++
	p.scrubber.learnCredentials(req)
	sent := sentRequest{request: newRequest(req, body, p.config.ignoredParams)}
	sent.lines = p.linesOf(sent.request)
	if sent.Parts != nil {
		unsplit := sent.request
		unsplit.payload = unparsed(body)
		sent.unsplitLines = unsplit.lines()
	}

	call := p.takeDue(sent)
	if call == nil && p.config.anyOrder && isWrite(sent.Method) {
		call = p.takeBySwapping(sent)
	}
	if call != nil {
		return p.respond(req, call, p.bound), call
	}
	if p.config.anyOrder {
		call, values := p.findRepeatedRead(sent)
		if call != nil {
			return p.respond(req, call, values), nil
		}
	}
	// Only the first difference is reported, because the later ones follow from it.
	if !p.misplayed {
		p.misplayed = true
		p.t.Errorf("%s", p.explain(sent))
	}
	return gock.NewResponse().Status(http.StatusTeapot).JSON(map[string]string{"message": "this request is not in " + p.file}), nil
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

// takeDue uses up the first due call that matches. It returns nil if none does.
func (p *player) takeDue(sent sentRequest) *recordedCall {
	for i, call := range p.due() {
		learned, matches := p.bound.match(call.lines, sent.linesFor(call))
		if matches {
			return p.take(i, learned)
		}
	}
	return nil
}

func (p *player) take(i int, learned bindings) *recordedCall {
	call := p.recorded[i]
	p.recorded = slices.Delete(p.recorded, i, i+1)
	maps.Copy(p.bound, learned)
	if isWrite(call.Request.Method) {
		maps.Copy(p.written, learned)
	} else {
		p.readsMade = append(p.readsMade, call)
	}
	return call
}

// takeBySwapping is for workers whose first reads differ only in a random key. Each may
// have been given the other's recorded read, and only a write shows whose key is whose.
func (p *player) takeBySwapping(sent sentRequest) *recordedCall {
	for i, call := range p.recorded {
		learned, matches := p.written.match(call.lines, sent.linesFor(call))
		if !matches {
			continue
		}
		swapped, canSwap := p.bound.swappedFor(learned, p.written)
		if canSwap {
			p.bound = swapped
			return p.take(i, learned)
		}
	}
	return nil
}

// findRepeatedRead returns the latest read that was the same but for its cache buster, and the values for its reply.
func (p *player) findRepeatedRead(sent sentRequest) (*recordedCall, bindings) {
	for _, call := range slices.Backward(p.readsMade) {
		learned, matches := p.written.match(call.lines, sent.linesFor(call))
		if matches {
			values := maps.Clone(p.bound)
			maps.Copy(values, learned)
			return call, values
		}
	}
	return nil, nil
}

func (p *player) respond(req *http.Request, call *recordedCall, values bindings) *gock.Response {
	fill := func(_ field, text string) string { return values.fill(text, originOf(req.URL), p.standIns) }
	recorded := rewriter{text: fill}.response(call.Response)
	reply := gock.NewResponse()
	if recorded.Error != "" {
		return reply.SetError(fmt.Errorf("%w (recorded as: %s)", io.ErrUnexpectedEOF, recorded.Error))
	}
	maps.Copy(reply.Header, recorded.Header)
	body, err := recorded.encode(reply.Header)
	if err != nil {
		return reply.SetError(err)
	}
	return reply.Status(recorded.Status).Body(bytes.NewReader(body))
}

// explain shows how a request differs from the nearest one that was due.
func (p *player) explain(sent sentRequest) string {
	p.scrubber.learnRequest(sent.request)
	shown := p.scrubber.hider().request(sent.request)
	title := fmt.Sprintf("steadytest: request %d, %s %s,", p.requests, shown.Method, shown.URL)
	if len(p.recorded) == 0 {
		return fmt.Sprintf("%s comes after the end of %s. %s", title, p.file, recordHint)
	}
	for _, call := range p.recorded {
		if _, matches := p.bound.match(call.lines, sent.linesFor(call)); matches {
			next := p.recorded[0].Request
			return fmt.Sprintf("%s comes too early: %s has %s %s first. %s", title, p.file, next.Method, next.URL, recordHint)
		}
	}
	var nearest difference
	for i, call := range p.due() {
		d := p.bound.diff(call.lines, sent.lines, shown.lines())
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
	if p.config.anyOrder {
		// Which reads parallel workers need depends on their timing.
		p.recorded = slices.DeleteFunc(p.recorded, func(call *recordedCall) bool { return !isWrite(call.Request.Method) })
	}
	if len(p.recorded) == 0 || p.t.Failed() || p.t.Skipped() {
		return
	}
	next := p.recorded[0].Request
	p.t.Errorf("steadytest: requests of %s were never made: %d, starting with %s %s. %s", p.file, len(p.recorded), next.Method, next.URL, recordHint)
}
