package steady

import (
	"context"
	"errors"
	"time"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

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
