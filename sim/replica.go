package sim

import (
	"net/http"
	"slices"
	"time"
)

// Lag serves GETs from a replica that trails the truth, whatever their URL.
// See [Wrap] for how a [Proxy] imitates one.
type Lag struct {
	// Reads hides each change to an object from the next so many reads of it.
	Reads int
	// Time hides each change for so long.
	Time time.Duration
	// Jitter gives each read its own lag, up to Time, so that reads go back in time.
	Jitter bool
}

// SetLag replaces [Options.Lag].
func (s *layer) SetLag(l Lag) {
	defer s.lock()()
	s.opts.Lag = l
}

func (s *layer) readTime() time.Time {
	lag := s.opts.Lag.Time
	if s.opts.Lag.Jitter {
		lag = time.Duration(s.dice.Float64() * float64(lag))
	}
	return s.now.Add(-lag)
}

// history holds the versions of one object that a read may still see. Stored
// values are never changed: a write stores a copy. The zero value does not exist.
type history[T any] struct{ versions []version[T] }

type version[T any] struct {
	value  T
	exists bool
	at     time.Time
	hide   int // reads that are still to miss it
}

// seed stores a value that every read sees at once.
func (h *history[T]) seed(v T) { h.versions = []version[T]{{value: v, exists: true}} }

func (h *history[T]) set(s *Server, v T) {
	h.add(&s.layer, version[T]{value: v, exists: true, at: s.now})
}

func (h *history[T]) remove(s *Server) { h.add(&s.layer, version[T]{at: s.now}) }

// add appends a version, and drops those that no read can see any more.
func (h *history[T]) add(s *layer, v version[T]) {
	v.hide = s.opts.Lag.Reads
	h.versions = append(h.versions, v)
	horizon := s.now.Add(-s.opts.Lag.Time)
	for i, v := range slices.Backward(h.versions) {
		if v.hide == 0 && !v.at.After(horizon) {
			h.versions = slices.Delete(h.versions, 0, i)
			return
		}
	}
}

// latest is the truth. A nil history does not exist.
func (h *history[T]) latest() (v T, exists bool) {
	if h == nil || len(h.versions) == 0 {
		return v, false
	}
	last := h.versions[len(h.versions)-1]
	return last.value, last.exists
}

// seen is what the call sees: the truth for a write, the replica for a GET.
// Each use counts as a read of the object.
func (h *history[T]) seen(c *call) (v T, exists bool) {
	if h == nil || c.Method != http.MethodGet {
		return h.latest()
	}
	shown := -1
	for i := range h.versions {
		version := &h.versions[i]
		if version.hide > 0 {
			version.hide--
		} else if !version.at.After(c.asOf) {
			v, exists = version.value, version.exists
			shown = i
		}
	}
	if shown < len(h.versions)-1 {
		c.lagged = true
	}
	return v, exists
}
