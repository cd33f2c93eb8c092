package sim

import (
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// Request is an entry of the request log. Credentials are not kept.
type Request struct {
	Seq       int // counts from 1
	At        time.Time
	Method    string
	Path      string
	Route     string // the pattern that served it, such as "POST /ports/{id}/bond"; "" if none did
	Query     url.Values
	Body      string
	UserAgent string
	Status    int       // 0 if the connection was dropped, or the request is still under way
	Fault     FaultKind // "" if none
	Cached    bool      // a read that the cache answered
	Lagged    bool      // a read that missed a change, because of [Lag]
	Applied   bool      // a write that the API accepted, whatever the client was told
}

func (r *Request) id() string { return fmt.Sprintf("00000000-0000-4000-8000-%012x", r.Seq) }

func (s *layer) record(rt *route, c *call) *Request {
	s.served++
	entry := &Request{
		Seq: s.served, At: s.now, Method: c.Method, Path: c.URL.Path, Route: rt.name,
		Query: c.query, Body: string(c.body), UserAgent: c.UserAgent(),
	}
	s.log = append(s.log[max(len(s.log)+1-s.opts.MaxLog, 0):], entry)
	return entry
}

// report passes a finished request to [Options.OnRequest].
func (s *layer) report(entry *Request) {
	if s.opts.OnRequest == nil {
		return
	}
	unlock := s.lock()
	finished := *entry
	unlock()
	s.opts.OnRequest(finished)
}

// Requests returns the log, oldest first. Given filters in the form of
// [Fault.Route], it returns the requests that match any of them.
func (s *layer) Requests(filters ...string) []Request {
	defer s.lock()()
	var out []Request
	for _, r := range s.log {
		if matchAny(filters, r.Method, r.Path) {
			out = append(out, *r)
		}
	}
	return out
}

// Writes returns the logged requests that are not GETs.
func (s *layer) Writes() []Request {
	return s.Requests(http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete)
}

// ClearRequests empties the log.
func (s *layer) ClearRequests() {
	defer s.lock()()
	s.log = nil
}
