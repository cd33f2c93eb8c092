package steady

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/steady-sdk/steady/resilient"
)

// recentIDs are the objects that this client created and has not read back
// yet. A 404 for one of them is lag for MaxStaleness, or else for half the polling timeout.
type recentIDs struct {
	mu      sync.Mutex
	until   map[string]time.Time
	sweepAt int
}

func (r *recentIDs) add(id string, p resilient.PollPolicy) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if r.until == nil {
		r.until = map[string]time.Time{}
	}
	if len(r.until) >= r.sweepAt {
		maps.DeleteFunc(r.until, func(_ string, t time.Time) bool { return now.After(t) })
		r.sweepAt = 2*len(r.until) + 64
	}
	switch {
	case p.MaxStaleness > 0:
		r.until[id] = now.Add(p.MaxStaleness)
	case p.Timeout > 0:
		r.until[id] = now.Add(p.Timeout / 2)
	default:
		r.until[id] = now.Add(time.Minute)
	}
}

func (r *recentIDs) has(id string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Now().Before(r.until[id])
}

func (r *recentIDs) forget(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.until, id)
}

// readSettled is [resilient.ReadConsistent], with time for a new object to show up.
func readSettled[T any](ctx context.Context, m *metalAPI, p resilient.PollPolicy, id string,
	read func(context.Context) (T, error), same func(a, b T) bool) (T, error) {
	for {
		young := m.created.has(id)
		v, err := resilient.ReadConsistent(ctx, p, read, same)
		if err == nil {
			m.created.forget(id)
		}
		if !young || !errors.Is(err, ErrNotFound) {
			return v, err
		}
	}
}

// readAny reads what does not change, such as a create key: only a 404 needs confirming.
func readAny[T any](ctx context.Context, m *metalAPI, id string, read func(context.Context) (T, error)) (T, error) {
	p := m.poll
	p.Confirmations, p.MaxStaleness = 1, 0
	v, err := readSettled(ctx, m, p, id, read, nil)
	if errors.Is(err, ErrNotFound) && (m.poll.MaxStaleness > 0 || m.given.Confirmations > 1) {
		return readSettled(ctx, m, m.poll, id, read, nil)
	}
	return v, err
}
