package converge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

const (
	// maxPlans bounds the plans of one run, whatever else goes on.
	maxPlans = 30
	// maxSends bounds how often a run sends one step that does not take effect.
	maxSends = 6
	// maxRefusals bounds how often a run sends one step that the API refuses.
	maxRefusals = 4
)

type run struct {
	observer
	target  Target
	goal    netplan.Goal
	options Options

	result  Result
	history writeHistory
	// path is the layouts that the device has been through. The first fixes what may be dropped, and the last is the present one.
	path []*netplan.Layout
	// surprised is set once anything has not gone as planned. From then on each read is cross-checked.
	surprised bool
	lag       lagSeen
}

// Run takes the target to the goal. It returns nil only after reading the goal
// back. The caller must hold the device's lock, and have waited out MaxStaleness.
func Run(ctx context.Context, target Target, goal netplan.Goal, o Options) (Result, error) {
	r := &run{observer: observer{source: target, policy: o.Poll.WithDefaults(), trust: o.Trust}, target: target, goal: goal, options: o}
	defer r.remember()
	err := r.converge(ctx)
	r.result.Done = slices.DeleteFunc(r.result.Done, func(s netplan.Step) bool { return slices.ContainsFunc(r.result.Remaining, s.SameWrite) })
	return r.result, err
}

func (r *run) converge(ctx context.Context) error {
	start := time.Now()
	v, err := r.readFirst(ctx)
	if err != nil {
		return err
	}
	r.lag.note(start, v)
	if err := r.planFrom(ctx, v); err != nil || r.options.DryRun {
		return err
	}
	for plans := 0; len(r.result.Remaining) > 0; plans++ {
		if plans == maxPlans {
			return fmt.Errorf("%w: the ports are still changing after %d plans; last seen %s", resilient.ErrConflict, plans, r.lastSeen())
		}
		approved, err := r.approve(ctx)
		if err != nil {
			return err
		}
		if !approved || len(r.result.Remaining) == 0 {
			continue
		}
		last := r.sendSteps(ctx)
		v, err := r.readAfter(ctx, last)
		if err != nil {
			return err
		}
		if err := r.finishRound(ctx, v, last); err != nil {
			return err
		}
		r.lag.noteRound(last, v, len(r.result.Remaining) == 0)
	}
	return r.outlastLag(ctx)
}

func (r *run) present() *netplan.Layout { return r.path[len(r.path)-1] }

func (r *run) lastSeen() string { return rest.Escape(r.present().String()) }

// planFrom makes a believed view the present state, and its plan the remaining steps.
func (r *run) planFrom(ctx context.Context, v *view) error {
	r.surprised = r.surprised || v.Disputed
	plan, err := r.goal.Plan(v.Device)
	r.result.Remaining = plan
	if len(r.history.attempts) == 0 {
		r.path = []*netplan.Layout{v.Layout}
		if err != nil {
			return err
		}
		return r.target.CheckPlan(ctx, plan)
	}

	if v.Layout != nil {
		r.path = append(r.path, v.Layout)
	}
	if err == nil && len(plan) == 0 {
		return nil
	}
	if v.Layout != nil {
		if conflict := r.history.checkNotUndone(v.Layout); conflict != nil {
			return conflict
		}
		r.history.restartFrom(v.Layout)
	}
	if err != nil {
		// Writes have been made, so this is no longer a refusal of the input.
		return fmt.Errorf("%w: the device changed during the call: %s", resilient.ErrConflict, err.Error())
	}
	return r.checkScope(plan)
}

// checkScope keeps a later plan from dropping a VLAN that was not there when the first one was made.
func (r *run) checkScope(plan []netplan.Step) error {
	for _, s := range plan {
		first := r.path[0].Port(s.Port)
		if first == nil {
			return fmt.Errorf("%w: port %q appeared during the call", resilient.ErrConflict, s.Port)
		}
		for _, id := range s.Unassign {
			if !slices.Contains(first.VLANs, id) && !r.history.hasAssigned(s.Port, id) {
				return fmt.Errorf("%w: another writer put VLAN %q on %q during the call", resilient.ErrConflict, id, s.Port)
			}
		}
	}
	return nil
}

// approve shows the plan to the caller. That can take long, so a destructive plan
// is then made again from a new read. If it has grown, it is not approved.
func (r *run) approve(ctx context.Context) (approved bool, err error) {
	if r.options.Approve == nil {
		return true, nil
	}
	shown := r.result.Remaining
	if err := r.options.Approve(shown); err != nil {
		return false, err
	}
	if !netplan.IsDestructive(shown) {
		return true, nil
	}
	v, err := r.readAgain(ctx)
	if err != nil {
		return false, err
	}
	if err := r.planFrom(ctx, v); err != nil {
		return false, err
	}
	hasGrown := netplan.CheckApproved(shown, r.result.Remaining) != nil
	return !hasGrown, nil
}

// sendSteps sends the remaining steps for as long as each reply is as planned, and returns the last attempt.
func (r *run) sendSteps(ctx context.Context) attempt {
	for {
		plan := r.result.Remaining
		a := attempt{step: plan[0], before: r.present(), after: r.present().After(plan[0])}
		a.Reply = r.target.Send(ctx, a.before, plan)
		a.at = time.Now()
		r.history.noteSent(a)

		if a.inDoubt() {
			r.result.InDoubt, r.result.Remaining = &a.step, plan[1:]
		}
		if !a.Done {
			r.surprised = true
			r.trust.noteFailedWrite()
			return a
		}
		r.path = append(r.path, a.after)
		r.result.Remaining = plan[1:]
		r.markDone(a.step)
		if len(plan) == 1 || a.ReadBackFirst {
			return a
		}
	}
}

func (r *run) markDone(s netplan.Step) {
	if slices.ContainsFunc(r.result.Done, s.SameWrite) {
		return
	}
	r.result.Done = append(r.result.Done, s)
	if r.options.OnStep != nil {
		r.options.OnStep(s)
	}
}

// finishRound records what became of the last attempt, and makes the next plan.
func (r *run) finishRound(ctx context.Context, v *view, last attempt) error {
	landed := last.shownIn(v.Layout)
	if landed {
		r.markDone(last.step)
	} else if last.step.ReleasesIPs && v.Layout != nil && v.Layout.Layer == netplan.L2 {
		half := last.step // The addresses are gone, although the VLAN was not attached with them.
		half.Assign = nil
		r.markDone(half)
	}
	r.result.InDoubt = nil
	if err := r.planFrom(ctx, v); err != nil || len(r.result.Remaining) == 0 {
		return err
	}
	return r.checkSendLimits(last, last.Err != nil && !landed)
}

// checkSendLimits ends a run whose next step has been tried often enough.
func (r *run) checkSendLimits(last attempt, failed bool) error {
	next := r.result.Remaining[0]
	count := r.history.sendsOf(next)
	hopeless := errors.Is(last.Err, resilient.ErrNotFound) || r.history.sendsOf(last.step).refused >= maxRefusals
	switch {
	case failed && hopeless:
		return last.failure(nil)
	case count.sent < maxSends:
		return nil
	case failed:
		if last.inDoubt() && last.step.SameWrite(next) {
			r.result.InDoubt, r.result.Remaining = &last.step, r.result.Remaining[1:]
		}
		return last.failure(nil)
	case count.done == count.sent:
		return fmt.Errorf("%w: %q was done %d times and does not hold: another writer undoes it, or the API ignores it; last seen %s",
			resilient.ErrConflict, next.String(), count.sent, r.lastSeen())
	}
	return fmt.Errorf("%w: %q was sent %d times with no effect; wanted %s; last seen %s",
		resilient.ErrNotConverged, next.String(), count.sent, r.goal, r.lastSeen())
}

// remember hands the run's writes to the client's memory.
func (r *run) remember() {
	attempts := r.history.attempts
	if len(attempts) == 0 {
		return
	}
	var next *netplan.Layout
	if last := attempts[len(attempts)-1]; r.result.InDoubt != nil && !last.Done {
		next = last.after
	}
	r.target.Remember(r.path, next)
}
