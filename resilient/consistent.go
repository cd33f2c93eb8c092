package resilient

import (
	"context"
	"errors"
	"time"

	"github.com/steady-sdk/steady/internal/sendmode"
)

// maxBlindReads bounds the failed reads of a call that has had no answer yet.
const maxBlindReads = 3

// ReadConsistent reads an object whose state is not known in advance. It waits
// out p.MaxStaleness, then returns a value once p.Confirmations reads in a row
// are the same. If same is nil, any two values are.
//
// [ErrNotFound] is believed only after two reads more than that, with pauses
// between them, because a new object shows up late. A nil pointer from read
// counts as a 404. An API that answers none of the first three reads is not polled further.
// Nor is one that has never answered, and takes no connection.
//
// Agreeing reads are not fresh reads: give each one a cache key of its own.
func ReadConsistent[T any](ctx context.Context, p PollPolicy, read func(context.Context) (T, error), same func(a, b T) bool) (T, error) {
	return readConsistent(ctx, p, History[T]{}, read, same)
}

func readConsistent[T any](ctx context.Context, p PollPolicy, history History[T], read func(context.Context) (T, error), same func(a, b T) bool) (T, error) {
	var zero T
	if err := p.Validate(); err != nil {
		return zero, err
	}
	p = p.WithDefaults()
	sleep(ctx, p.MaxStaleness)

	var (
		previous    T
		hasPrevious bool
		reads       = blindReads[T]{read: objectReader(read)}
		notFound    = notFoundRule{memory: history.Memory, key: history.Key, confirmations: p.Confirmations}
	)
	if history.Memory.hasEarlierStates(history.Key) {
		defer Announce(ctx, Notice{For: ForReads, Until: time.Now().Add(p.Staleness())})()
	}
	needed := p.Confirmations
	v, err := pollFor(ctx, p, &needed, reads.next, func(v T, err error) (bool, error) {
		gone := notFound.count(err)
		switch {
		case gone:
			return false, err
		case errors.Is(err, ErrNotFound) && history.IsStaleNotFound(), err == nil && history.IsStale(v):
			history.Memory.noteLag(history.Key)
			hasPrevious = false
			return false, nil
		case errors.Is(err, ErrNotFound):
			hasPrevious = false
			return false, nil
		case err != nil:
			hasPrevious = false
			return false, reads.hopeless(err)
		}
		changed := hasPrevious && same != nil && !same(previous, v)
		previous, hasPrevious = v, !changed
		if changed && history.Memory != nil && p.MaxStaleness == 0 {
			// Replicas may disagree, and nothing says which of them is newer.
			needed = p.Confirmations + freshReadsAfterLag
		}
		return !changed, nil
	})
	if gaveUp, ok := errors.AsType[*NotConvergedError](err); ok {
		gaveUp.Wanted = "agreeing reads"
		if notFound.lastedUntilTimeout(gaveUp) {
			return zero, gaveUp.Err
		}
		gaveUp.Err = hideNotFound(gaveUp.Err)
	}
	if err != nil {
		return zero, err
	}
	history.NoteRead(v)
	return v, nil
}

// blindReads keeps a wait from adding load to an API that is not answering at all.
type blindReads[T any] struct {
	read     func(context.Context) (T, error)
	answered bool
	failures int
	cause    error // the last failure of a request that was sent
}

func (b *blindReads[T]) next(ctx context.Context) (T, error) {
	if !b.answered && b.cause != nil {
		ctx = sendmode.FollowUp(ctx)
	}
	v, err := b.read(ctx)
	switch {
	case err == nil || errors.Is(err, ErrNotFound):
		b.answered = true
	case !errors.Is(err, errOutage):
		b.failures++
		b.cause = err
	}
	return v, err
}

// hopeless returns the error to end the wait with, or nil to go on.
func (b *blindReads[T]) hopeless(err error) error {
	_, isUnreachable := errors.AsType[unreachableError](err)
	switch {
	case errors.Is(err, errOutage) && b.cause != nil:
		return b.cause
	case IsPermanent(err), isUnreachable, !b.answered && b.failures >= maxBlindReads:
		return err
	}
	return nil
}
