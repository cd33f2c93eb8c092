package resilient

import (
	"context"
	"errors"
	"time"
)

// keySearch polls for the objects that carry one create key.
type keySearch[T any] struct {
	policy PollPolicy // It has its defaults.
	find   func(context.Context) ([]T, error)
	// emptyAt is when the last search began that found nothing.
	emptyAt time.Time
}

// afterFailure looks for the effect of a write that failed with cause. Nil and nil
// mean that it saw nothing, for as long as it was allowed to search.
func (s *keySearch[T]) afterFailure(ctx context.Context, cause error) ([]T, error) {
	if s.policy.statesBothBounds() {
		return s.until(ctx, cause, s.policy.DoubtEnds(time.Now()))
	}
	found, err := s.until(ctx, cause, time.Time{})
	if gaveUp, ok := errors.AsType[*NotConvergedError](err); ok {
		err = errors.Join(gaveUp.Context, gaveUp.Err)
	}
	return found, err
}

// until polls until something carries the key, or until enough reads begun
// after the horizon have found nothing. A zero horizon never comes.
func (s *keySearch[T]) until(ctx context.Context, cause error, horizon time.Time) ([]T, error) {
	p := s.policy.extendedTo(horizon)
	p.Confirmations = 1
	if horizon.IsZero() {
		p = p.extendedTo(time.Now().Add(p.MaxWriteDelay + p.MaxStaleness))
		defer Announce(ctx, Notice{For: ForWriteInDoubt, Until: p.deadline()})()
	} else if time.Now().Before(horizon) {
		defer Announce(ctx, Notice{For: ForWriteInDoubt, Until: horizon})()
	}

	empty := 0
	reads := blindReads[[]T]{cause: cause, read: s.find}
	read := func(ctx context.Context) ([]T, error) {
		for {
			began := time.Now()
			found, err := reads.next(ctx)
			if err != nil || len(found) > 0 {
				return found, err
			}
			s.emptyAt = began
			if horizon.IsZero() || began.Before(horizon) {
				return nil, nil
			}
			empty++
			if empty >= s.policy.Confirmations {
				return nil, nil
			}
		}
	}
	return poll(ctx, p, read, func(found []T, err error) (bool, error) {
		switch {
		case err == nil:
			return len(found) > 0 || empty >= s.policy.Confirmations, nil
		case errors.Is(err, errOutage) && cause != nil, errors.Is(err, ErrNotFound) && cause == nil:
			return false, err
		case cause != nil && !IsPermanent(err):
			return false, nil // The object may exist, so the search goes on.
		}
		return false, reads.hopeless(err)
	})
}
