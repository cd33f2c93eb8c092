package resilient

import (
	"context"
	"errors"
)

// maxBlindReads bounds the failed reads of a call that has had no answer yet.
const maxBlindReads = 3

// ReadConsistent reads an object whose state is not known in advance. It waits
// out p.MaxStaleness, then returns a value once p.Confirmations reads in a row
// are the same. If same is nil, any two values are.
//
// [ErrNotFound] is believed only after two reads more than that, with pauses
// between them, because a new object shows up late. An API that answers none
// of the first three reads is not polled further.
//
// Agreeing reads are not fresh reads: give each one a cache key of its own.
func ReadConsistent[T any](ctx context.Context, p PollPolicy, read func(context.Context) (T, error), same func(a, b T) bool) (T, error) {
	var zero T
	if err := p.Validate(); err != nil {
		return zero, err
	}
	p = p.WithDefaults()
	sleep(ctx, p.MaxStaleness)

	var (
		previous T
		agreeing bool
		missing  int
		reads    = blindReads[T]{read: read}
	)
	v, err := Poll(ctx, p, reads.next, func(v T, err error) (bool, error) {
		if err == nil {
			changed := agreeing && same != nil && !same(previous, v)
			previous, agreeing, missing = v, !changed, 0
			return !changed, nil
		}
		agreeing = false
		if !errors.Is(err, ErrNotFound) {
			return false, reads.hopeless(err)
		}
		if missing++; missing >= p.Confirmations+2 {
			return false, err
		}
		return false, nil
	})
	if gaveUp, ok := errors.AsType[*NotConvergedError](err); ok {
		gaveUp.Wanted = "agreeing reads"
		if errors.Is(gaveUp.Err, ErrNotFound) {
			if gaveUp.Context == nil && missing >= p.Confirmations {
				return zero, gaveUp.Err // missing for as long as the caller would wait
			}
			gaveUp.Err = errors.New(gaveUp.Err.Error()) // unconfirmed, so it must not match ErrNotFound
		}
	}
	if err != nil {
		return zero, err
	}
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
		ctx = FollowUp(ctx)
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
	switch {
	case errors.Is(err, errOutage) && b.cause != nil:
		return b.cause
	case IsPermanent(err), !b.answered && b.failures >= maxBlindReads:
		return err
	}
	return nil
}
