package resilient

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"
)

// maxCreates bounds the sends of one [CreateOnce].
const maxCreates = 5

// Creation describes a create that can be found again by a key.
type Creation[T any] struct {
	// Key identifies the object across calls and processes. If it is set,
	// CreateOnce looks before it creates. If it is empty, a random one is used.
	Key string
	// Create sends the write, with the key stored in the object: in a tag, say.
	// Its error must match [ErrOutcomeUnknown] if the write may have taken
	// effect, as those of [NewTransport] and [CheckResponse] do.
	Create func(ctx context.Context, key string) (T, error)
	// Find returns the objects that carry the key, bypassing caches where it can.
	Find func(ctx context.Context, key string) ([]T, error)
	// ID tells two objects apart.
	ID func(T) string
	// Poll paces the search, and says through MaxWriteDelay whether to resend.
	Poll PollPolicy
}

// CreateOnce creates an object at most once, although replies get lost.
//
// After an unknown outcome it polls for the key and adopts what appears.
// Finding nothing proves nothing, so at the timeout it returns an
// [*OutcomeUnknownError] that holds the key. It sends again only if
// Poll.MaxWriteDelay is stated and has passed, five times at most.
//
// If several objects carry the key, it returns one of them and a
// [*DuplicateError]. Concurrent calls with one key must take turns: see [Locks].
func CreateOnce[T any](ctx context.Context, c Creation[T]) (T, error) {
	var zero T
	if c.Create == nil || c.Find == nil || c.ID == nil {
		return zero, &ValidationError{"Creation", "Create, Find and ID are required"}
	}
	if err := c.Poll.Validate(); err != nil {
		return zero, err
	}
	c.Poll = c.Poll.WithDefaults()

	keyed := c.Key != ""
	if keyed {
		if found, err := c.lookFirst(ctx); err != nil {
			return zero, err
		} else if len(found) > 0 {
			return c.one(found)
		}
	} else {
		c.Key = strings.ToLower(rand.Text())
	}

	var doubt *OutcomeUnknownError
	for range maxCreates {
		sentAt := time.Now()
		v, err := c.Create(ctx, c.Key)
		switch {
		case err == nil && (keyed || doubt != nil):
			// An earlier write may have landed after all. The object is ours even if this look fails.
			others, _ := c.Find(ctx, c.Key)
			return c.one(append([]T{v}, others...))
		case err == nil:
			return v, nil
		case !errors.Is(err, ErrOutcomeUnknown) && doubt == nil:
			return zero, err
		case !errors.Is(err, ErrOutcomeUnknown):
			doubt.Err = err // a refusal may be the first write's doing, so the doubt stays
			if found, _ := c.Find(ctx, c.Key); len(found) > 0 {
				return c.one(found)
			}
			return zero, doubt
		}
		doubt = &OutcomeUnknownError{Key: c.Key, SentAt: sentAt, Err: err}
		if inner, ok := errors.AsType[*OutcomeUnknownError](err); ok {
			doubt.Err = inner.Err
		}
		found, err := c.search(ctx, doubt.Err)
		if len(found) > 0 {
			return c.one(found)
		}
		if err != nil || c.Poll.MaxWriteDelay == 0 {
			doubt.Search = err
			break
		}
	}
	return zero, doubt
}

// lookFirst finds what an earlier call with the same key made, or is still making.
func (c Creation[T]) lookFirst(ctx context.Context) ([]T, error) {
	return c.findUntil(ctx, nil, time.Now().Add(c.Poll.MaxWriteDelay+c.Poll.MaxStaleness))
}

// search looks for the effect of a write that failed with cause. Nil and nil
// mean that it saw nothing, for as long as it was allowed to look.
func (c Creation[T]) search(ctx context.Context, cause error) ([]T, error) {
	if c.Poll.MaxWriteDelay > 0 {
		return c.findUntil(ctx, cause, time.Now().Add(c.Poll.MaxWriteDelay+c.Poll.MaxStaleness))
	}
	found, err := c.findUntil(ctx, cause, time.Time{})
	if gaveUp, ok := errors.AsType[*NotConvergedError](err); ok {
		err = errors.Join(gaveUp.Context, gaveUp.Err)
	}
	return found, err
}

// findUntil polls until something carries the key, or until enough reads begun
// after the horizon have found nothing. A zero horizon never comes.
func (c Creation[T]) findUntil(ctx context.Context, cause error, horizon time.Time) ([]T, error) {
	p := c.Poll
	p.Confirmations = 1
	if !horizon.IsZero() && p.Timeout != NoTimeout {
		p.Timeout += max(time.Until(horizon), 0)
	}
	var (
		empty int
		reads = blindReads[[]T]{cause: cause, read: func(ctx context.Context) ([]T, error) { return c.Find(ctx, c.Key) }}
	)
	return Poll(ctx, p, func(ctx context.Context) ([]T, error) {
		for {
			late := !horizon.IsZero() && !time.Now().Before(horizon)
			if found, err := reads.next(ctx); err != nil || len(found) > 0 || !late {
				return found, err
			}
			if empty++; empty >= c.Poll.Confirmations {
				return nil, nil
			}
		}
	}, func(found []T, err error) (bool, error) {
		switch {
		case err == nil:
			return len(found) > 0 || empty >= c.Poll.Confirmations, nil
		case errors.Is(err, errOutage) && cause != nil, errors.Is(err, ErrNotFound) && cause == nil:
			return false, err
		case cause != nil && !IsPermanent(err):
			return false, nil // the object may exist: keep looking
		}
		return false, reads.hopeless(err)
	})
}

func (c Creation[T]) one(found []T) (T, error) {
	var ids []string
	for _, v := range found {
		if id := c.ID(v); !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	if len(ids) > 1 {
		return found[0], &DuplicateError{Key: c.Key, IDs: ids}
	}
	return found[0], nil
}
