package sim

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const maxRequestBody = 4 << 20

// api is one vendor's dialect.
type api struct {
	server *layer
	owner  *Server // It is nil for the API behind a [Proxy].
	prefix string  // such as "/metal/v1"
	// fail builds the vendor's error body. An empty message means its usual one for that status.
	fail func(status int, message string) reply
	// authorize returns a refusal, or nil. It runs under the lock.
	authorize func(c *call) *reply
	// limitHeaders says which rate-limit headers the vendor sends.
	limitHeaders limitStyle
	// later schedules a late write, which then runs under the lock.
	later func(time.Duration, func())
}

// call is one request as a handler sees it.
type call struct {
	*http.Request
	query url.Values
	body  []byte
	// variant keeps the cached replies of different credentials and encodings apart.
	variant string
	// asOf is the moment that a read sees: see [history.seen].
	asOf time.Time
	// lagged says that the read has missed a change.
	lagged bool
	// fault is the fault that this handler must act out, or "". It is always one that its route was mounted with.
	fault FaultKind
	// faultStatus is that fault's Status.
	faultStatus int
}

// decode reads the JSON body into v. An empty body leaves v alone.
func (c *call) decode(v any) error {
	if len(c.body) == 0 {
		return nil
	}
	return json.Unmarshal(c.body, v)
}

// origin is the scheme and host by which the client reached the simulator.
func (c *call) origin() string {
	if c.TLS != nil {
		return "https://" + c.Host
	}
	return "http://" + c.Host
}

// reply is a handler's answer. Its body is encoded after the lock is released,
// so it must share nothing that may change.
type reply struct {
	status int
	body   any // nil for none; []byte goes out as it is
	header http.Header
	hold   time.Duration // how long the work takes before the reply leaves
	cut    bool          // the connection closes half way through the body
}

// handler runs under the server's lock, and so must not block.
type handler func(c *call) reply

type route struct {
	api     *api
	name    string
	handle  handler
	actsOut []FaultKind
}

// mount registers an API, and answers unknown paths below it with its own 404.
func (s *Server) mount(a *api) *api {
	a.server, a.owner, a.later = &s.layer, s, s.after
	s.mux.Handle(a.prefix+"/", &route{api: a, handle: func(*call) reply { return a.fail(http.StatusNotFound, "") }})
	return a
}

// route registers a handler for a pattern such as "GET /devices/{id}". Faults
// that only a handler can act out, such as NoEffect, reach it only if listed.
func (a *api) route(pattern string, h handler, actsOut ...FaultKind) {
	method, path, _ := strings.Cut(pattern, " ")
	a.owner.routes = append(a.owner.routes, pattern)
	a.owner.mux.Handle(method+" "+a.prefix+path, &route{a, pattern, h, actsOut})
}

func (rt *route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rt.serve(w, &call{Request: r, query: r.URL.Query()})
}

// serve takes a call through the log, the faults, the rate limit and the cache to its handler.
func (rt *route) serve(w http.ResponseWriter, c *call) {
	s, ctx := rt.api.server, c.Context()
	if c.Body != nil && c.Body != http.NoBody {
		var err error
		c.body, err = io.ReadAll(http.MaxBytesReader(w, c.Body, maxRequestBody))
		if err != nil {
			rt.api.fail(http.StatusRequestEntityTooLarge, "The request body is cut short, or above 4 MiB").write(w, false)
			return
		}
	}

	unlock := s.lock()
	latency := s.opts.Latency
	entry := s.record(rt, c)
	fault := s.pickFault(rt, c)
	entry.Fault = fault.Kind
	unlock()

	if fault.Kind == Rival && fault.Do != nil {
		fault.Do()
	}
	pause(ctx, latency/2)
	out := rt.answer(c, fault, entry)
	pause(ctx, out.hold+latency-latency/2)
	s.report(entry)

	if out.status == 0 {
		panic(http.ErrAbortHandler)
	}
	out.write(w, out.cut || fault.Kind == Truncate)
}

// answer returns a status of 0 to drop the connection.
func (rt *route) answer(c *call, fault Fault, entry *Request) reply {
	s := rt.api.server
	defer s.lock()()
	limits, out := s.limit(rt.api)
	if out.status == 0 {
		out = rt.withFault(c, fault, func() reply { return rt.run(c, entry) })
	}
	entry.Status = out.status
	out.header = mergeHeaders(http.Header{"X-Request-Id": {entry.id()}}, out.header, limits)
	return out
}

// run authorizes the call, then serves it from the cache or the handler.
func (rt *route) run(c *call, entry *Request) (out reply) {
	s := rt.api.server
	if refusal := rt.api.authorize(c); refusal != nil {
		return *refusal
	}
	c.asOf = s.readTime()
	if c.Method == http.MethodGet {
		out, entry.Cached = s.throughCache(rt, c)
		entry.Lagged = c.lagged
		return out
	}
	out = rt.handle(c)
	entry.Applied = isWrite(c.Method) && out.status/100 == 2 && c.fault != NoEffect && c.fault != FalseSuccess
	return out
}

// write sends the reply, or only its first half if truncate is set.
func (r reply) write(w http.ResponseWriter, truncate bool) {
	body, raw := r.body.([]byte)
	if !raw && r.body != nil {
		var err error
		body, err = json.Marshal(r.body)
		if err != nil {
			r.status, body = http.StatusInternalServerError, []byte(`{"error":"the simulator cannot encode its reply"}`)
		}
	}
	if len(body) > 0 {
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	}
	maps.Copy(w.Header(), r.header)
	if truncate && len(body) == 0 {
		panic(http.ErrAbortHandler)
	}
	w.WriteHeader(r.status)
	if !truncate {
		_, _ = w.Write(body) // fails only if the client has gone
		return
	}
	_, _ = w.Write(body[:len(body)/2])
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

func isWrite(method string) bool {
	return method != http.MethodGet && method != http.MethodHead && method != http.MethodOptions
}

func mergeHeaders(all ...http.Header) http.Header {
	merged := http.Header{}
	for _, h := range all {
		for name, values := range h {
			merged[http.CanonicalHeaderKey(name)] = values
		}
	}
	return merged
}
