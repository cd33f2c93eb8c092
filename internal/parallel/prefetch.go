package parallel

import (
	"context"
	"iter"
)

// Prefetch yields pages in order from the first, and fetches up to depth of them at
// once. lastPage returns the highest page number that a page tells of, or 0 if it
// ends the list. Prefetch leaves no goroutine behind.
func Prefetch[T any](ctx context.Context, first, depth int, fetch func(ctx context.Context, page int) (T, error), lastPage func(T) int) iter.Seq2[T, error] {
	type result struct {
		page T
		err  error
	}
	return func(yield func(T, error) bool) {
		var fetches group
		defer fetches.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		var ahead []chan result
		next, last := first, first
		for {
			for ; next <= last && len(ahead) < depth; next++ {
				done, number := make(chan result, 1), next
				ahead = append(ahead, done)
				fetches.Go(func() {
					defer close(done)
					page, err := fetch(ctx, number)
					done <- result{page, err}
				})
			}
			r, returned := <-ahead[0]
			ahead[0] = nil
			ahead = ahead[1:]
			if !returned || !yield(r.page, r.err) || r.err != nil || lastPage(r.page) == 0 {
				return
			}
			last = max(last, lastPage(r.page))
		}
	}
}
