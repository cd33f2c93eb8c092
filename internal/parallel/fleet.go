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

// The kinds of [Event].
const (
	Started  = "started"
	Stepped  = "step"
	Finished = "finished"
)

// Event is one piece of a fleet's progress. A member that is never started gets only Finished.
type Event[Step, Result any] struct {
	Kind   string
	Member int
	Step   Step   // It is set for Stepped.
	Result Result // It is set for Finished.
	// Finished counts the members that have a result so far, and Failed those of them that failed.
	Finished, Failed, Total int
}

// Fleet runs one job on many members, which it knows by their index. It is used once.
type Fleet[Step, Result any] struct {
	// Noun names the members in the error, such as "devices".
	Noun string
	// Concurrency is how many jobs run at once.
	Concurrency int
	// MaxFailures, if it is not 0, stops new jobs from being started once so many have failed.
	MaxFailures int
	// Result returns the result of a member whose job has ended with err, or was skipped.
	Result func(member int, err error) Result
	// OnStep, if it is set, is called concurrently.
	OnStep func(Step)
	// OnEvent is called for one event at a time.
	OnEvent func(Event[Step, Result])

	mu                                 sync.Mutex
	jobEnded                           sync.Cond
	results                            []Result
	started, finished, failed, skipped int
	// changing counts the admitted jobs that are under way, and proven those that have succeeded.
	changing, proven int
	firstFailure     error
	panicked         bool
}

// Job is what a fleet gives to the work on one member.
type Job[Step any] struct {
	Member int
	// OnStep reports a step that is done.
	OnStep func(Step)
	// Admit waits for the job's turn to make its first write. Of the jobs that call it, one goes first, and one more
	// at a time for each that has succeeded. Its error matches [ErrSkipped], and the job must return it.
	Admit func() error
}

// Validate checks the two limits, which come from the user.
func (f *Fleet[Step, Result]) Validate() error {
	switch {
	case f.Concurrency < 1 || f.Concurrency > maxConcurrency:
		return rest.Invalid("Concurrency", "want 1 to %d", maxConcurrency)
	case f.MaxFailures < 0:
		return rest.Invalid("MaxFailures", "it is negative")
	}
	return nil
}

// Run calls work for the members 0 to n-1. It returns their results, and an error unless all
// succeeded. That error wraps the first failure, but never matches [resilient.ErrNotFound].
func (f *Fleet[Step, Result]) Run(ctx context.Context, n int, work func(Job[Step]) error) ([]Result, error) {
	if n == 0 {
		return nil, nil
	}
	f.results, f.jobEnded.L = make([]Result, n), &f.mu
	var workers group
	for range min(f.Concurrency, n) {
		workers.Go(func() {
			for !workers.Aborted() {
				member, ok := f.next(ctx)
				if !ok {
					return
				}
				f.runJob(ctx, member, work)
			}
		})
	}
	workers.Wait()

	if f.failed+f.skipped == 0 {
		return f.results, nil
	}
	cause := f.firstFailure
	if ctx.Err() != nil && !errors.Is(cause, ctx.Err()) {
		cause = errors.Join(cause, ctx.Err())
	}
	cause = resilient.HideNotFound(cmp.Or(cause, ErrSkipped))
	return f.results, fmt.Errorf("%d of %d %s failed and %d were skipped: %w", f.failed, n, f.Noun, f.skipped, cause)
}

// next hands out the next member, or skips all that are left.
func (f *Fleet[Step, Result]) next(ctx context.Context) (member int, ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.started < len(f.results) {
		member = f.started
		f.started++
		reason := f.reasonToSkip(ctx)
		if reason == nil {
			f.emit(Event[Step, Result]{Kind: Started, Member: member})
			return member, true
		}
		f.record(member, reason)
	}
	return 0, false
}

func (f *Fleet[Step, Result]) runJob(ctx context.Context, member int, work func(Job[Step]) error) {
	admitted, returned := false, false
	defer func() { f.endJob(admitted, returned) }()
	err := work(Job[Step]{
		Member: member,
		OnStep: func(step Step) { f.reportStep(member, step) },
		Admit: func() error {
			refusal := f.admit(ctx)
			admitted = refusal == nil
			return refusal
		},
	})

	f.mu.Lock()
	defer f.mu.Unlock()
	f.record(member, err)
	if admitted && err == nil {
		f.proven++
	}
	returned = true
}

// endJob wakes the jobs that wait for their turn. It runs after a panic too.
func (f *Fleet[Step, Result]) endJob(admitted, returned bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if admitted {
		f.changing--
	}
	f.panicked = f.panicked || !returned
	f.jobEnded.Broadcast()
}

// admit waits only while another job is changing its member, so the end of that one always wakes it.
func (f *Fleet[Step, Result]) admit(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for {
		if reason := f.reasonToSkip(ctx); reason != nil {
			return reason
		}
		if f.changing <= f.proven {
			f.changing++
			return nil
		}
		f.jobEnded.Wait()
	}
}

func (f *Fleet[Step, Result]) reportStep(member int, step Step) {
	if f.OnStep != nil {
		f.OnStep(step)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.emit(Event[Step, Result]{Kind: Stepped, Member: member, Step: step})
}

// The callers of the methods below hold the lock.

func (f *Fleet[Step, Result]) reasonToSkip(ctx context.Context) error {
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("%w: %w", ErrSkipped, ctx.Err())
	case f.MaxFailures > 0 && f.failed >= f.MaxFailures:
		return fmt.Errorf("%w: the limit of %d failures was reached", ErrSkipped, f.MaxFailures)
	case f.panicked:
		return fmt.Errorf("%w: a callback has panicked", ErrSkipped)
	}
	return nil
}

func (f *Fleet[Step, Result]) record(member int, err error) {
	f.finished++
	switch {
	case errors.Is(err, ErrSkipped):
		f.skipped++
	case err != nil:
		f.failed++
		f.firstFailure = cmp.Or(f.firstFailure, err)
	}
	f.results[member] = f.Result(member, err)
	f.emit(Event[Step, Result]{Kind: Finished, Member: member, Result: f.results[member]})
}

func (f *Fleet[Step, Result]) emit(event Event[Step, Result]) {
	event.Finished, event.Failed, event.Total = f.finished, f.failed, len(f.results)
	f.OnEvent(event)
}
