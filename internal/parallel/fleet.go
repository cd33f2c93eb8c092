package parallel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

const maxConcurrency = 1024

// ErrSkipped is the result of a member that a fleet did not start on.
var ErrSkipped = errors.New("skipped")

// Progress counts the members that have a result so far, and those of them that failed.
type Progress struct{ Finished, Failed, Total int }

// Fleet runs one job on many members, which it knows by their index. It is used once.
type Fleet struct {
	// Noun names the members in the error, such as "devices".
	Noun string
	// Concurrency is how many jobs run at once.
	Concurrency int
	// MaxFailures, if it is not 0, stops new jobs from being started once so many have failed.
	MaxFailures int
	// OnStart and OnFinish are called one at a time. A member that is skipped gets only OnFinish.
	OnStart  func(i int, p Progress)
	OnFinish func(i int, err error, p Progress)

	mu               sync.Mutex
	progress         Progress
	started, skipped int
	firstFailure     error
}

// Validate checks the two limits, which come from the user.
func (f *Fleet) Validate() error {
	switch {
	case f.Concurrency < 1 || f.Concurrency > maxConcurrency:
		return rest.Invalid("Concurrency", "want 1 to %d", maxConcurrency)
	case f.MaxFailures < 0:
		return rest.Invalid("MaxFailures", "it is negative")
	}
	return nil
}

// Run calls job for 0 to n-1, and returns an error unless all succeeded. That error
// wraps the first failure, but never matches [resilient.ErrNotFound]. A job may return [ErrSkipped] itself.
func (f *Fleet) Run(ctx context.Context, n int, job func(i int) error) error {
	f.progress.Total = n
	var workers group
	for range min(f.Concurrency, n) {
		workers.Go(func() {
			for !workers.Aborted() {
				i, ok := f.next(ctx)
				if !ok {
					return
				}
				f.record(i, job(i))
			}
		})
	}
	workers.Wait()

	if f.progress.Failed+f.skipped == 0 {
		return nil
	}
	cause := f.firstFailure
	if ctx.Err() != nil && !errors.Is(cause, ctx.Err()) {
		cause = errors.Join(cause, ctx.Err())
	}
	return fmt.Errorf("%d of %d %s failed and %d were skipped: %w", f.progress.Failed, n, f.Noun, f.skipped, resilient.HideNotFound(cmp.Or(cause, ErrSkipped)))
}

// Report lets a job tell of its own progress, never at the same time as another callback.
func (f *Fleet) Report(tell func(Progress)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	tell(f.progress)
}

// next hands out the next member, or skips all that are left.
func (f *Fleet) next(ctx context.Context) (i int, ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.started < f.progress.Total {
		i = f.started
		f.started++
		reason := f.reasonToSkip(ctx)
		if reason == nil {
			f.OnStart(i, f.progress)
			return i, true
		}
		f.skipped++
		f.progress.Finished++
		f.OnFinish(i, reason, f.progress)
	}
	return 0, false
}

func (f *Fleet) reasonToSkip(ctx context.Context) error {
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("%w: %w", ErrSkipped, ctx.Err())
	case f.MaxFailures > 0 && f.progress.Failed >= f.MaxFailures:
		return fmt.Errorf("%w: the limit of %d failures was reached", ErrSkipped, f.MaxFailures)
	}
	return nil
}

func (f *Fleet) record(i int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.progress.Finished++
	switch {
	case errors.Is(err, ErrSkipped):
		f.skipped++
	case err != nil:
		f.progress.Failed++
		f.firstFailure = cmp.Or(f.firstFailure, err)
	}
	f.OnFinish(i, err, f.progress)
}
