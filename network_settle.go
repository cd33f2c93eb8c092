package steady

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/steady-sdk/steady/internal/rest"
)

// await looks until the device shows the goal, or a state that it is safe to plan from.
func (r *run) await(ctx context.Context, a attempt) (*view, error) {
	inDoubt := errors.Is(a.err, ErrOutcomeUnknown)
	if a.err != nil && (ctx.Err() != nil || !inDoubt && !refused(a.err) && !errors.Is(a.err, ErrNotFound)) {
		return nil, a.failure(ctx.Err())
	}
	v, err := r.settle(ctx, r.goal.String(), func(v *view) (bool, error) {
		r.result.Device = v.device
		steps, err := r.goal.plan(v.device)
		if err == nil && len(steps) == 0 {
			if v.layout != nil {
				r.ledger.saw(v.layout)
			}
			return v.confirmed(r.looks())
		}
		if !r.current(v, a) {
			return false, nil
		}
		return v.confirmed(r.looks())
	})
	if err == nil {
		return v, nil
	}
	if v != nil && v.layout != nil && errors.Is(err, ErrNotConverged) {
		if conflict := r.ledger.undone(v.layout); conflict != nil {
			return nil, conflict
		}
		if !inDoubt {
			r.result.Remaining, _ = r.goal.plan(v.device) // the wait's error says more than a refusal here would
		}
	}
	if a.err != nil {
		return nil, a.failure(err)
	}
	return nil, fmt.Errorf("after %q: %w", a.step.String(), err)
}

// current decides whether a view that is short of the goal is the present
// state, or a stale read that must not cause a write.
func (r *run) current(v *view, a attempt) bool {
	p := r.m.poll
	inDoubt := errors.Is(a.err, ErrOutcomeUnknown)
	landed := v.layout != nil && a.shownIn(v.layout)
	if inDoubt && !landed && v.began.Before(a.at.Add(p.MaxWriteDelay+p.MaxStaleness)) || v.began.Before(a.at.Add(p.MaxStaleness)) {
		return false
	}
	switch certain := p.MaxStaleness > 0; {
	case v.layout == nil:
		return v.lasted.spent(briefPatience, p)
	case v.key == a.after.String():
		return true
	case refused(a.err) && (certain || v.key == a.before.String()):
		return v.lasted.spent(2*r.triesOf(a.step).refused, p) // gives a busy port time
	case inDoubt && !landed && p.MaxWriteDelay == 0 && a.undone:
		// If it lands after the step that reverses it, it spoils the result.
		return v.lasted.spent(longPatience, p)
	case inDoubt && !landed && p.MaxWriteDelay == 0 && v.key == a.before.String():
		return v.lasted.spent(briefPatience, p)
	case certain:
		return true
	case v.key == a.before.String() && !a.echoed:
		return v.lasted.spent(briefPatience, p) // its reply, too, showed no effect
	case r.ledger.passed(v.key):
		// It looks stale. That is in doubt only if the API never showed the write
		// as done, or a read has seen us further on.
		return (!a.echoed || a.blind || r.ledger.undone(v.layout) != nil) && v.lasted.spent(longPatience, p)
	}
	return true // no write of ours accounts for it, so it is not an echo of the past
}

// replan books the round's outcome, and plans from the view.
func (r *run) replan(v *view, a attempt) error {
	r.result.Device = v.device
	landed := v.layout != nil && a.shownIn(v.layout)
	if landed {
		r.done(a.step)
	} else if a.step.ReleasesIPs && v.layout != nil && !v.layout.layer3 {
		half := a.step // the addresses are gone, although the VLAN was not attached with them
		half.Assign = nil
		r.done(half)
	}
	steps, err := r.goal.plan(v.device)
	if v.layout != nil && (err != nil || len(steps) > 0) {
		err = cmp.Or(r.ledger.undone(v.layout), err, r.checkScope(steps))
		r.ledger.resume(v.layout)
	}
	if errors.Is(err, ErrInvalid) {
		// Writes have been made, so this is no longer a refusal of the input.
		err = fmt.Errorf("%w: the device changed during the call: %s", ErrConflict, err.Error())
	}
	doubt := r.result.InDoubt
	if r.result.InDoubt, r.result.Remaining = nil, steps; err != nil || len(steps) == 0 {
		return err
	}

	tries := r.triesOf(steps[0])
	retry := a.err != nil && !landed
	switch {
	case retry && (errors.Is(a.err, ErrNotFound) || r.triesOf(a.step).refused >= maxRefusals):
		return a.failure(nil)
	case tries.sent < maxSends:
		return nil
	case retry:
		if doubt != nil && doubt.same(steps[0]) {
			r.result.InDoubt, r.result.Remaining = doubt, steps[1:]
		}
		return a.failure(nil)
	case tries.echoed == tries.sent:
		return fmt.Errorf("%w: %q was done %d times and does not hold: another writer undoes it, or the API ignores it; last seen %s",
			ErrConflict, steps[0].String(), tries.sent, rest.Escape(v.key))
	}
	return fmt.Errorf("%w: %q was sent %d times with no effect; wanted %s; last seen %s",
		ErrNotConverged, steps[0].String(), tries.sent, r.goal, rest.Escape(v.key))
}

// checkScope keeps a later plan from dropping a VLAN that was not there when the goal was fixed.
func (r *run) checkScope(steps []Step) error {
	for _, s := range steps {
		first := r.first.port(s.Port)
		if first == nil {
			return fmt.Errorf("%w: port %q appeared during the call", ErrConflict, s.Port)
		}
		for _, id := range without(s.Unassign, first.vlans) {
			if !r.ledger.wrote(s.Port, id) {
				return fmt.Errorf("%w: another writer put VLAN %q on %q during the call", ErrConflict, id, s.Port)
			}
		}
	}
	return nil
}

// failure is the attempt's error, with whatever went wrong afterwards.
func (a attempt) failure(then error) error {
	err := fmt.Errorf("%s: %w", a.step, rest.Incidental(a.err))
	if then != nil && !errors.Is(err, then) {
		return fmt.Errorf("%w; then: %w", err, then)
	}
	return err
}
