package metal

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/steady-sdk/steady/resilient"
)

// sharedReadLifetime is how long a fleet goes by one read.
const sharedReadLifetime = 5 * time.Second

// SharedReads lets the devices of a fleet share their reads of a VLAN. Each reply
// lists all the devices that have it, so a read for each would be quadratic.
// The zero value is ready.
type SharedReads[T any] struct {
	locks resilient.Locks
	found sync.Map // It maps a key to a sharedRead.
}

type sharedRead[T any] struct {
	value T
	err   error
	at    time.Time
}

// Get returns a recent result for the key, or calls read. Of errors, only ErrNotFound is shared.
func (s *SharedReads[T]) Get(ctx context.Context, key string, read func(context.Context) (T, error)) (T, error) {
	unlock, err := s.locks.Lock(ctx, key)
	if err != nil {
		var zero T
		return zero, err
	}
	defer unlock()
	stored, _ := s.found.Load(key)
	if last, ok := stored.(sharedRead[T]); ok && time.Since(last.at) < sharedReadLifetime {
		return last.value, last.err
	}
	value, err := read(ctx)
	if err == nil || errors.Is(err, resilient.ErrNotFound) {
		s.found.Store(key, sharedRead[T]{value, err, time.Now()})
	}
	return value, err
}
