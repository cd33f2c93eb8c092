package steady

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// Where the caller has stated no bounds, patience is counted in paced reads, so
// that it scales with the polling interval.
const (
	briefPatience = 5
	longPatience  = 12
	// maxSends bounds how often a workflow sends one write that does not hold.
	maxSends = 6
	// maxRefusals bounds how often a workflow sends one write that the API refuses.
	maxRefusals = 4
)

// patience measures how long something has gone on unchanged.
type patience struct {
	reads int
	since time.Time
}

func (p *patience) count() {
	if p.reads++; p.reads == 1 {
		p.since = time.Now()
	}
}

// spent reports whether it has lasted so many reads, or a quarter of the timeout.
func (p *patience) spent(reads int, policy resilient.PollPolicy) bool {
	return p.reads >= reads || p.reads > 1 && policy.Timeout > 0 && time.Since(p.since) >= policy.Timeout/4
}

// once is the client's policy for a wait whose check does its own confirming.
// Time that the stated bounds make it wait does not count against the timeout.
func (m *metalAPI) once() resilient.PollPolicy {
	p := m.poll
	if p.Confirmations = 1; p.Timeout > 0 {
		p.Timeout += p.MaxStaleness + p.MaxWriteDelay
	}
	return p
}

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

// verdict is what a read says about a write.
type verdict int

const (
	notYet verdict = iota
	underWay
	holds
)

// ensure sends an idempotent write and reads until it holds. It sends again
// when reads go on showing no sign of it, since the API can answer 200 and do nothing.
func (m *metalAPI) ensure(ctx context.Context, p resilient.PollPolicy, write func(context.Context) error,
	read func(context.Context) (verdict, error)) error {
	var (
		sends   int
		missing int
		waited  patience
		doubt   error
	)
	send := func(ctx context.Context) error {
		sends, waited = sends+1, patience{}
		err := write(ctx)
		if errors.Is(err, ErrOutcomeUnknown) && !errors.Is(err, ErrNotFound) {
			doubt = err
			return nil
		}
		return err
	}
	trusted := time.Now().Add(m.poll.MaxStaleness)
	if err := send(ctx); err != nil {
		return err
	}
	answered := false
	if p.Timeout > 0 {
		p.Timeout += m.poll.MaxStaleness + m.poll.MaxWriteDelay
	}
	_, err := resilient.Poll(ctx, p, func(ctx context.Context) (verdict, error) {
		if doubt != nil && !answered {
			ctx = resilient.FollowUp(ctx)
		}
		early := time.Now().Before(trusted)
		v, err := read(ctx)
		if early && (err == nil || errors.Is(err, ErrNotFound)) {
			return underWay, nil
		}
		if err == nil && v == notYet {
			if waited.count(); waited.spent(briefPatience, p) && sends < maxSends {
				return notYet, resilient.Permanent(send(ctx))
			}
		}
		return v, err
	}, func(v verdict, err error) (bool, error) {
		if missing++; !errors.Is(err, ErrNotFound) {
			missing = 0
		}
		answered = answered || err == nil || missing > 0
		if resilient.IsPermanent(err) || missing >= longPatience || doubt != nil && !answered {
			return false, err
		}
		return err == nil && v == holds, nil
	})
	if err != nil && doubt != nil {
		return errors.Join(err, doubt)
	}
	return err
}

func updateAndWait[T any](ctx context.Context, m *metalAPI, update func(context.Context) (*T, *Response, error),
	read func(context.Context) (*T, error), shown func(*T) bool) (*T, error) {
	var last *T
	err := m.ensure(ctx, m.poll, func(ctx context.Context) error {
		_, resp, err := update(ctx)
		if errors.Is(err, ErrOutcomeUnknown) || resp != nil && resp.InDoubt {
			waitOut(ctx, m.poll.MaxWriteDelay) // or it could land after the caller's next update
		}
		return err
	}, func(ctx context.Context) (verdict, error) {
		v, err := read(ctx)
		if err != nil {
			return notYet, err
		}
		if last = v; shown(v) {
			return holds, nil
		}
		return notYet, nil
	})
	return last, rest.Wanted(err, "the update to show", "other values")
}

// longWait is the policy for provisioning and the like: the caller's, with the
// client's for what that leaves open. It ends with the context, or after an
// hour if that has no deadline.
func (m *metalAPI) longWait(ctx context.Context, given *resilient.PollPolicy) resilient.PollPolicy {
	var p resilient.PollPolicy
	if given != nil {
		p = *given
	}
	if p.Interval == 0 && p.MaxInterval == 0 {
		p.Interval, p.MaxInterval = m.poll.Interval, m.given.MaxInterval
	}
	if p.MaxInterval == 0 {
		p.MaxInterval = max(15*time.Second, p.Interval)
	}
	if p.Confirmations == 0 {
		p.Confirmations = m.poll.Confirmations
	}
	if p.MaxStaleness == 0 {
		p.MaxStaleness = m.poll.MaxStaleness
	}
	if _, bounded := ctx.Deadline(); p.Timeout == 0 && bounded {
		p.Timeout = resilient.NoTimeout
	} else if p.Timeout == 0 {
		p.Timeout = time.Hour
	}
	return p
}

// refused reports whether the API turned a write down because of the state that it found.
func refused(err error) bool {
	status := rest.Status(err)
	return (status == 422 || status == 409) && !errors.Is(err, ErrOutcomeUnknown) || errors.Is(err, ErrBatchFailed)
}
