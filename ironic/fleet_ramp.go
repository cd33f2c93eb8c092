package ironic

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/steady-sdk/steady"
)

// ramp lets a fleet change one node first, and one more at a time for each change that
// has succeeded. A node with nothing to do proves nothing, and does not wait for its turn.
type ramp struct {
	maxFailures int // It is 0 if there is no limit.

	mu                          sync.Mutex
	changed                     *sync.Cond
	changing, succeeded, failed int
}

func newRamp(maxFailures int) *ramp {
	r := &ramp{maxFailures: maxFailures}
	r.changed = sync.NewCond(&r.mu)
	return r
}

// run calls convert, which must call admit before its first write.
func (r *ramp) run(ctx context.Context, convert func(admit func() error) error) error {
	admitted := false
	err := errors.New("the conversion panicked")
	defer func() { r.finish(admitted, err) }()
	err = convert(func() error {
		refusal := r.admit(ctx)
		admitted = refusal == nil
		return refusal
	})
	return err
}

// admit waits only while another node is changing, so the end of that one always wakes it.
func (r *ramp) admit(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		switch {
		case ctx.Err() != nil:
			return fmt.Errorf("%w: %w", steady.ErrSkipped, ctx.Err())
		case r.maxFailures > 0 && r.failed >= r.maxFailures:
			return fmt.Errorf("%w: the limit of %d failures was reached", steady.ErrSkipped, r.maxFailures)
		case r.changing <= r.succeeded:
			r.changing++
			return nil
		}
		r.changed.Wait()
	}
}

func (r *ramp) finish(admitted bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if admitted {
		r.changing--
	}
	switch {
	case err == nil && admitted:
		r.succeeded++
	case err != nil && !errors.Is(err, steady.ErrSkipped):
		r.failed++
	}
	r.changed.Broadcast()
}
