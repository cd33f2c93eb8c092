package resilient

import (
	"context"
	"fmt"
	"sync"
)

// Locks is a set of locks by key, which a context can stop waiting for. It
// holds memory only for keys in use. The zero value is ready.
type Locks struct {
	mu   sync.Mutex
	held map[string]*keyLock
}

type keyLock struct {
	slot  chan struct{}
	users int
}

// Lock waits until it holds the lock for key. It is not reentrant. Calling unlock twice is harmless.
func (l *Locks) Lock(ctx context.Context, key string) (unlock func(), err error) {
	if ctx.Err() != nil {
		return nil, contextError(ctx)
	}
	l.mu.Lock()
	k := l.held[key]
	if k == nil {
		if l.held == nil {
			l.held = map[string]*keyLock{}
		}
		k = &keyLock{slot: make(chan struct{}, 1)}
		l.held[key] = k
	}
	k.users++
	l.mu.Unlock()

	leave := func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		k.users--
		if k.users == 0 {
			delete(l.held, key)
		}
	}
	select {
	case k.slot <- struct{}{}:
		return sync.OnceFunc(func() { <-k.slot; leave() }), nil
	case <-ctx.Done():
		leave()
		return nil, fmt.Errorf("waiting for another writer in this process: %w", contextError(ctx))
	}
}
