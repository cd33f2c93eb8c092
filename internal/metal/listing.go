package metal

import (
	"context"
	"iter"
	"sync"

	"github.com/steady-sdk/steady/internal/parallel"
	"github.com/steady-sdk/steady/internal/rest"
)

// MaxPageSize is the most items that a listing asks for at once.
const MaxPageSize = 100

// Window is the part of a list that one request asks for. Pages count from 1.
type Window struct{ Page, PerPage int }

func (w Window) end() int { return w.Page * w.PerPage }

// overlapping returns the window that holds the last item of w and reaches furthest. The
// API has no offset, so only a page of another size can start inside the one before.
// It has at most size items, unless no such window reaches past w.
func (w Window) overlapping(size int) Window {
	best := w
	for perPage := 2; perPage <= MaxPageSize; perPage++ {
		if perPage > size && best != w {
			break
		}
		candidate := Window{Page: (w.end()-1)/perPage + 1, PerPage: perPage}
		if candidate.end() > best.end() {
			best = candidate
		}
	}
	return best
}

// Page is the reply for one [Window].
type Page[T any] struct {
	Items []T
	More  bool
	Total int // It is the length of the whole list, or 0 if the API does not say.
}

// fills reports whether the server kept to the window's size.
func (p Page[T]) fills(w Window) bool {
	return len(p.Items) == w.PerPage || (len(p.Items) < w.PerPage && !p.More)
}

// windows lays out the requests for a list. It is safe for concurrent use.
type windows struct {
	mu      sync.Mutex
	planned []Window
	// byNumber is set for a server that chooses the size of its pages, so that they cannot overlap.
	byNumber bool
}

// at returns the window of a request. They count from 1.
func (s *windows) at(request int) Window {
	s.mu.Lock()
	defer s.mu.Unlock()
	first := s.planned[0]
	if s.byNumber {
		return Window{Page: first.Page + request - 1, PerPage: first.PerPage}
	}
	for len(s.planned) < request {
		s.planned = append(s.planned, s.planned[len(s.planned)-1].overlapping(first.PerPage))
	}
	return s.planned[request-1]
}

func (s *windows) overlap() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.byNumber
}

func (s *windows) useNumbers() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byNumber = true
}

// fetched is a page together with the request that got it.
type fetched[T any] struct {
	Page[T]
	request int
	window  Window
}

// lastRequest returns how many requests the list takes at least, or 0 if this page ends it.
func (f fetched[T]) lastRequest() int {
	if !f.More {
		return 0
	}
	size := max(len(f.Items), 1) // The server may have chosen it.
	left := (f.Total - f.window.Page*size + size - 1) / size
	return f.request + min(max(left, 1), MaxPages)
}

// Pages yields the pages of a list from start, for a [rest.Listing]. It fetches up to depth of them at once.
func Pages[T any](ctx context.Context, start Window, depth int, fetch func(context.Context, Window) (Page[T], error)) iter.Seq2[rest.Page[T], error] {
	plan := &windows{planned: []Window{start}}
	fetchNumber := func(ctx context.Context, request int) (fetched[T], error) {
		window := plan.at(request)
		page, err := fetch(ctx, window)
		return fetched[T]{Page: page, request: request, window: window}, err
	}
	return func(yield func(rest.Page[T], error) bool) {
		for got, err := range parallel.Prefetch(ctx, 1, depth, fetchNumber, fetched[T].lastRequest) {
			page := rest.Page[T]{Items: got.Items, More: got.More}
			breaksPlan := err == nil && plan.overlap() && !got.fills(got.window)
			if breaksPlan {
				plan.useNumbers()
			}
			switch {
			case got.request == 1:
			case breaksPlan:
				page = rest.Page[T]{Shifted: true} // The pages that were fetched ahead are of no use.
			case plan.overlap():
				page.Overlaps = true
			default:
				page.MayHaveGap = true
			}
			if !yield(page, err) || !page.More {
				return
			}
		}
	}
}
