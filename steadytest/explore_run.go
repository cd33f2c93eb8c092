package steadytest

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

// seenRequest is one request of a run.
type seenRequest struct {
	// name finds the same request in another run, although ids and the order of parallel requests change.
	name   string
	method string
	path   string
	query  string
	isRead bool
	// body and contentType are kept for a read, which may have to be made again.
	body, contentType string
	afterWrite        string // This names the latest earlier write to the same handler.
}

// injection is a fault on one request.
type injection struct {
	target seenRequest
	kind   sim.FaultKind
}

// run is one run of a scenario.
type run struct {
	config config
	plan   []injection
	// parentPaths holds the path of each request in the run that the plan was made from.
	parentPaths map[string]string
	// parentParameters holds each "name=value" in the queries of that run.
	parentParameters map[string]bool

	mu          sync.Mutex
	requests    []seenRequest
	counts      map[string]int
	hits        int
	afterFaults int // This is the index of the first request after the last fault.
	// ids maps the path segments of the parent run to those of this one, for a fake whose ids are random.
	ids map[string]string
	// oldReplies holds, by the name of a read, the reply that makes it stale.
	oldReplies map[string]*oldReply
}

// oldReply is what a read got before a write.
type oldReply struct {
	path  string
	query string
	body  string
	reply *httptest.ResponseRecorder
}

func newRun(c config, parent *run, plan []injection) *run {
	r := &run{
		config: c, plan: plan, parentPaths: map[string]string{}, parentParameters: map[string]bool{},
		counts: map[string]int{}, ids: map[string]string{}, oldReplies: map[string]*oldReply{},
	}
	if parent != nil {
		for _, req := range parent.requests {
			r.parentPaths[req.name] = req.path
			for _, parameter := range parameters(req.query) {
				r.parentParameters[parameter] = true
			}
		}
	}
	return r
}

func (r *run) wrap(api http.Handler) *http.Client {
	var latestWrite string
	inject := func(w http.ResponseWriter, req *http.Request) {
		seen := r.note(req, &latestWrite)
		for _, planned := range r.plan {
			if planned.kind == StaleRead && planned.target.afterWrite == seen.name {
				r.readAhead(api, req, planned.target)
			}
		}
		r.handlerFor(api, seen).ServeHTTP(w, req)
	}
	return sim.Wrap(http.HandlerFunc(inject), sim.Options{MaxLog: 1}).Client()
}

// note names a request and adds it to the run.
func (r *run) note(req *http.Request, latestWrite *string) seenRequest {
	route := req.Method + "_" + shortPath(req.URL.Path)
	body := takeBody(req)
	isRead := r.config.isRead(req, body)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counts[route]++
	seen := seenRequest{
		name:   fmt.Sprintf("%s#%d", route, r.counts[route]),
		method: req.Method, path: req.URL.Path, query: req.URL.RawQuery, isRead: isRead, afterWrite: *latestWrite,
	}
	if isRead {
		seen.body, seen.contentType = string(body), req.Header.Get("Content-Type")
	} else {
		*latestWrite = seen.name
	}
	r.requests = append(r.requests, seen)
	before, now := strings.Split(r.parentPaths[seen.name], "/"), strings.Split(seen.path, "/")
	if len(before) == len(now) {
		for i, segment := range before {
			r.ids[segment] = now[i]
		}
	}
	return seen
}

// readAhead makes a later read now, before the write, and keeps the reply for it.
func (r *run) readAhead(api http.Handler, write *http.Request, read seenRequest) {
	segments := strings.Split(read.path, "/")
	r.mu.Lock()
	for i, segment := range segments {
		if id, known := r.ids[segment]; known {
			segments[i] = id
		}
	}
	r.mu.Unlock()

	path := strings.Join(segments, "/")
	req := write.Clone(write.Context())
	req.Method, req.Body, req.ContentLength = read.method, io.NopCloser(strings.NewReader(read.body)), int64(len(read.body))
	req.Header.Del("Content-Type")
	if read.contentType != "" {
		req.Header.Set("Content-Type", read.contentType)
	}
	req.URL.Path, req.URL.RawPath, req.URL.RawQuery = path, "", read.query
	req.RequestURI = req.URL.RequestURI()
	reply := httptest.NewRecorder()
	api.ServeHTTP(reply, req)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.oldReplies[read.name] = &oldReply{path: path, query: read.query, body: read.body, reply: reply}
}

// answers reports whether an old reply, which may be nil, is one to this read. Parallel
// requests can swap names between runs, so the name alone does not show that.
func (r *run) answers(old *oldReply, read seenRequest) bool {
	if old == nil || old.path != read.path || old.body != read.body {
		return false
	}
	// A value that is new in this run, such as a cache buster, may differ. One that the
	// parent run sent with another request, such as a page number, may not.
	oldParameters := parameters(old.query)
	return !slices.ContainsFunc(parameters(read.query), func(parameter string) bool {
		return r.parentParameters[parameter] && !slices.Contains(oldParameters, parameter)
	})
}

// takeBody returns the body of a request, and leaves it to be read again.
func takeBody(req *http.Request) []byte {
	body, _ := io.ReadAll(req.Body) // It is read from memory.
	req.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

// isRead asks the function of [WithRequestKind], and otherwise goes by the method.
func (c config) isRead(req *http.Request, body []byte) bool {
	if c.kind == nil {
		return !isWrite(req.Method)
	}
	shown := req.Clone(req.Context())
	shown.Body = io.NopCloser(bytes.NewReader(body))
	kind := c.kind(shown)
	if kind == 0 || kind == resilient.StreamRequest {
		return !isWrite(req.Method)
	}
	return kind == resilient.ReadRequest
}

func parameters(query string) []string {
	return strings.FieldsFunc(query, func(r rune) bool { return r == '&' })
}

// handlerFor returns the API, behind the fault that is planned for the request if there is one.
func (r *run) handlerFor(api http.Handler, seen seenRequest) http.Handler {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, planned := range r.plan {
		old := r.oldReplies[seen.name]
		if planned.target.name != seen.name || (planned.kind == StaleRead && !r.answers(old, seen)) {
			continue
		}
		r.hits++
		r.afterFaults = len(r.requests)
		fault := sim.Fault{Kind: planned.kind, Delay: r.config.delay}
		switch planned.kind {
		case StaleRead:
			return replayOf(old.reply)
		case Gateway404:
			fault = sim.Fault{Kind: sim.HTMLBefore, Status: http.StatusNotFound}
		case sim.Slow:
			fault.Delay = slowReply
		}
		faulty := sim.Wrap(api, sim.Options{})
		faulty.Inject(fault)
		return faulty
	}
	return api
}

func replayOf(reply *httptest.ResponseRecorder) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reply.Body.Bytes()) // It is written to memory.
	})
}

// story lists the run's first requests, for a failed test's log. It leaves out queries, which may hold secrets.
func (r *run) story() string {
	const limit = 40
	r.mu.Lock()
	defer r.mu.Unlock()
	lines := []string{fmt.Sprintf("This run made %d requests:", len(r.requests))}
	for i, req := range r.requests {
		line := fmt.Sprintf("%3d %s %s", i+1, req.method, printable(req.path))
		wasHit := false
		for _, planned := range r.plan {
			if planned.target.name == req.name {
				line += "  <- " + string(planned.kind)
				wasHit = true
			}
		}
		if wasHit || i < limit {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

var (
	// plainSegment matches words such as "servers", "layer-2" and "v1", and hardly any id.
	plainSegment = regexp.MustCompile(`^[A-Za-z][A-Za-z_-]{0,23}$|^[A-Za-z]+[_-]?\d$`)
	hexSegment   = regexp.MustCompile(`^[a-f]{5,}\d?$`)
)

// shortPath spells the last three segments of a path for a subtest's name, with "ID" for what may differ between runs.
func shortPath(path string) string {
	segments := strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
	segments = segments[max(len(segments)-3, 0):]
	for i, segment := range segments {
		if !plainSegment.MatchString(segment) || hexSegment.MatchString(segment) {
			segments[i] = "ID"
		}
	}
	return strings.Join(segments, ".")
}
