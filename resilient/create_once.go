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
	// CreateOnce searches before it creates. If it is empty, a random one is used.
	Key string
	// Create sends the write, with the key stored in the object: in a tag, say.
	// Unless it sends through a [Transport] with the context that it is given, its
	// error must match [ErrOutcomeUnknown] if the write may have taken effect.
	Create func(ctx context.Context, key string) (T, error)
	// Find returns the objects that carry the key, bypassing caches where it can.
	Find func(ctx context.Context, key string) ([]T, error)
	// ID tells two objects apart.
	ID func(T) string
	// Poll paces the search. Its two bounds say whether the create may be sent again.
	Poll PollPolicy

	// Memory, if it is set, remembers the key and the new object. A second call
	// with the key then adopts the object even if Find does not show it yet.
	Memory *Memory
	// Scope says where the key is unique, such as "devices of project P". It keeps
	// equal keys apart in one Memory.
	Scope string
	// Get reads an object by its id. It is optional, and lets a remembered object
	// be adopted however stale Find is.
	Get func(ctx context.Context, id string) (T, error)
}

// CreateOnce creates an object at most once, although replies get lost.
//
// After an unknown outcome it polls for the key and adopts what appears.
// Finding nothing proves nothing, so at the timeout it returns an
// [*OutcomeUnknownError] that holds the key. It sends again only if both
// Poll.MaxWriteDelay and Poll.MaxStaleness are stated and have passed, five times at most.
//
// If several objects carry the key, it returns one of them and a
// [*DuplicateError]. Concurrent calls with one key must hold a lock: see [Locks].
func CreateOnce[T any](ctx context.Context, c Creation[T]) (T, error) {
	var zero T
	if c.Create == nil || c.Find == nil || c.ID == nil {
		return zero, &ValidationError{"Creation", "Create, Find and ID are required"}
	}
	if err := c.Poll.Validate(); err != nil {
		return zero, err
	}
	c.Poll = c.Poll.WithDefaults()

	keyGiven := c.Key != ""
	if keyGiven {
		found, err := c.findEarlier(ctx)
		if err != nil {
			return zero, err
		}
		if len(found) > 0 {
			return c.adopt(found)
		}
	} else {
		c.Key = strings.ToLower(rand.Text())
	}

	found, err := c.create(ctx, keyGiven)
	if len(found) > 0 {
		c.Memory.noteCreate(c.ID(found[0]))
		return c.adopt(found)
	}
	if errors.Is(err, ErrOutcomeUnknown) {
		c.Memory.noteCreateKey(c.memoryKey(), "")
		err = HideNotFound(err) // The object may well exist.
	}
	return zero, err
}

// create sends the write, and returns the objects that carry the key.
func (c Creation[T]) create(ctx context.Context, keyGiven bool) ([]T, error) {
	send := func(ctx context.Context) (T, error) { return c.Create(ctx, c.Key) }
	var doubt *OutcomeUnknownError
	for range maxCreates {
		sentAt := time.Now()
		v, _, err := traceWrite(ctx, send)
		switch {
		case err == nil && (keyGiven || doubt != nil):
			// An earlier write may have landed after all. The object is ours even if this search fails.
			others, findErr := c.find(ctx)
			if findErr == nil {
				c.noteLagIfMissing(c.ID(v), others)
			}
			return append([]T{v}, others...), nil
		case err == nil:
			return []T{v}, nil
		case !errors.Is(err, ErrOutcomeUnknown) && doubt == nil:
			return nil, err
		case !errors.Is(err, ErrOutcomeUnknown):
			doubt.Err = err // The first write may have caused the refusal, so the doubt stays.
			found, _ := c.find(ctx)
			return found, doubt
		}

		doubt = &OutcomeUnknownError{Key: c.Key, SentAt: sentAt, Err: err}
		if inner, ok := errors.AsType[*OutcomeUnknownError](err); ok {
			doubt.Err = inner.Err
		}
		found, err := c.search(ctx, doubt.Err)
		if len(found) > 0 {
			return found, nil
		}
		if err != nil || !c.Poll.statesBothBounds() {
			doubt.Search = err
			break
		}
	}
	return nil, doubt
}

func (c Creation[T]) memoryKey() string { return c.Scope + "\x00" + c.Key }

// find calls Find, and leaves out the objects that this client has deleted.
func (c Creation[T]) find(ctx context.Context) ([]T, error) {
	found, _, err := traceRead(ctx, func(ctx context.Context) ([]T, error) { return c.Find(ctx, c.Key) })
	isDeleted := func(v T) bool { return c.Memory.wasDeleted(c.ID(v)) }
	earlier, remembered := c.Memory.lastCreate(c.memoryKey())
	if err == nil && remembered && earlier.id != "" && !c.Memory.wasDeleted(earlier.id) {
		c.noteLagIfMissing(earlier.id, found)
	}
	return slices.DeleteFunc(slices.Clone(found), isDeleted), err
}

// noteLagIfMissing remembers that reads lag if a search did not find an object that this client made.
func (c Creation[T]) noteLagIfMissing(id string, found []T) {
	if !slices.ContainsFunc(found, func(v T) bool { return c.ID(v) == id }) {
		c.Memory.noteLag(id)
	}
}

// findEarlier finds what an earlier call with the same key made, or is still making.
func (c Creation[T]) findEarlier(ctx context.Context) ([]T, error) {
	horizon := time.Now().Add(c.Poll.MaxWriteDelay + c.Poll.MaxStaleness)
	earlier, remembered := c.Memory.lastCreate(c.memoryKey())
	if !remembered || c.Memory.wasDeleted(earlier.id) {
		return c.findUntil(ctx, nil, horizon)
	}
	if earlier.id == "" || c.Get == nil {
		return c.findUntil(ctx, nil, latest(horizon, earlier.at.Add(c.Memory.window)))
	}

	found, err := c.findUntil(ctx, nil, horizon)
	if err != nil || len(found) > 0 {
		return found, err
	}
	return c.getRemembered(ctx, earlier.id)
}

// getRemembered reads an object that this client made and Find does not show. It returns nothing if the object is gone.
func (c Creation[T]) getRemembered(ctx context.Context, id string) ([]T, error) {
	notFound := notFoundRule{memory: c.Memory, key: id, confirmations: c.Poll.Confirmations}
	reads := blindReads[T]{read: func(ctx context.Context) (T, error) {
		return traceObjectRead(ctx, func(ctx context.Context) (T, error) { return c.Get(ctx, id) })
	}}
	p := c.Poll
	p.Confirmations = 1
	gone := false
	v, err := poll(ctx, p, reads.next, func(_ T, err error) (bool, error) {
		gone = notFound.count(err)
		if err == nil || gone {
			return true, nil
		}
		return false, reads.hopeless(err)
	})
	if err != nil || gone {
		return nil, HideNotFound(err)
	}
	return []T{v}, nil
}

// search looks for the effect of a write that failed with cause. Nil and nil
// mean that it saw nothing, for as long as it was allowed to search.
func (c Creation[T]) search(ctx context.Context, cause error) ([]T, error) {
	if c.Poll.statesBothBounds() {
		return c.findUntil(ctx, cause, time.Now().Add(c.Poll.MaxWriteDelay+c.Poll.MaxStaleness))
	}
	if c.Poll.Timeout != NoTimeout {
		c.Poll.Timeout += c.Poll.MaxWriteDelay + c.Poll.MaxStaleness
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
		reads = blindReads[[]T]{cause: cause, read: c.find}
	)
	return poll(ctx, p, func(ctx context.Context) ([]T, error) {
		for {
			late := !horizon.IsZero() && !time.Now().Before(horizon)
			found, err := reads.next(ctx)
			if err != nil || len(found) > 0 || !late {
				return found, err
			}
			empty++
			if empty >= c.Poll.Confirmations {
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

// adopt returns the object that carries the key, and reports if there are several.
func (c Creation[T]) adopt(found []T) (T, error) {
	c.Memory.noteCreateKey(c.memoryKey(), c.ID(found[0]))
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
