package rest

import (
	"fmt"
	"iter"
	"slices"

	"github.com/steady-sdk/steady/resilient"
)

const (
	// maxIdlePages is how many pages in a row may repeat earlier ones before the listing counts as a loop.
	maxIdlePages = 3
	// maxPasses bounds the passes over a list that keeps changing.
	maxPasses = 20
	// maxListItems bounds the ids that one listing holds in memory.
	maxListItems = 10_000_000
)

// Page is one page of a [Listing].
type Page[T any] struct {
	Items []T
	More  bool // Another page follows.
	// Shifted says that items may have moved onto pages that were already read,
	// as they do when one is deleted. The list is then read again.
	Shifted bool
	// Overlaps says that the page was asked for so that it repeats an item of the one
	// before. If it does, no item can lie between the two. If not, the list has shifted.
	Overlaps bool
	// MayHaveGap says that nothing shows whether an item lies between this page and the
	// one before. The list is then read until a pass finds nothing new.
	MayHaveGap bool
}

// Listing describes a list that comes in pages.
type Listing[T any] struct {
	Name string // It names the list in errors, as in "the device list".
	// Pages yields the pages in order, from the start each time it is ranged over.
	// It must stop after an error.
	Pages iter.Seq2[Page[T], error]
	ID    func(T) string
	// Matches, if it is set, applies the caller's filter again, because a cache
	// that ignores the query can answer with the reply to another filter.
	Matches func(T) bool
}

// All yields each item once. If the list shifts meanwhile, All goes over it again
// for the items that it missed. An error is the last thing yielded.
func (l Listing[T]) All() iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var zero T
		lastPass := map[string]int{}
		for pass := 1; pass <= maxPasses; pass++ {
			again, err := l.readPass(pass, lastPass, yield)
			if err != nil {
				yield(zero, err)
				return
			}
			if !again {
				return
			}
		}
		yield(zero, fmt.Errorf("%w: %s was still changing after %d passes", resilient.ErrNotConverged, l.Name, maxPasses))
	}
}

// readPass reads every page once, and reports whether another pass is needed.
// lastPass holds, for each id, the last pass that met it.
func (l Listing[T]) readPass(pass int, lastPass map[string]int, yield func(T, error) bool) (again bool, err error) {
	knownBefore, idlePages := len(lastPass), 0
	mayHaveGap := false
	for page, err := range l.Pages {
		if err != nil {
			return false, err
		}
		idlePages++
		repeatsAnItem := slices.ContainsFunc(page.Items, func(item T) bool { return lastPass[l.ID(item)] == pass })
		again = again || page.Shifted || (page.Overlaps && !repeatsAnItem)
		mayHaveGap = mayHaveGap || page.MayHaveGap
		for _, item := range page.Items {
			id := l.ID(item)
			metIn := lastPass[id]
			lastPass[id] = pass
			if metIn != pass {
				idlePages = 0
			}
			wanted := metIn == 0 && (l.Matches == nil || l.Matches(item))
			if wanted && !yield(item, nil) {
				return false, nil
			}
		}
		if !page.More {
			break
		}
		if idlePages >= maxIdlePages {
			return false, l.badReply("%d pages in a row held nothing new, yet promised more", idlePages)
		}
		if len(lastPass) > maxListItems {
			return false, l.badReply("it has more than %d items", maxListItems)
		}
	}
	return again || (mayHaveGap && len(lastPass) > knownBefore), nil
}

func (l Listing[T]) badReply(format string, args ...any) error {
	return resilient.Permanent(fmt.Errorf("%s: %w: %s", l.Name, resilient.ErrBadReply, fmt.Sprintf(format, args...)))
}

// Collect returns all the items of a sequence, or its error.
func Collect[T any](all iter.Seq2[T, error]) ([]T, error) {
	items := []T{}
	for item, err := range all {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}
