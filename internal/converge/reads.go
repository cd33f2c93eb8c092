package converge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/resilient"
)

// This file says how much reading each decision of a run takes.

// confirmations is how many agreeing reads make a view believable. Each asks two
// endpoints, so one is enough unless the client's user asks for more.
func (r *run) confirmations() int { return max(r.options.Poll.Confirmations, 1) }

// mayUseMainAlone reports whether this run may skip any cross-check at all.
func (r *run) mayUseMainAlone() bool {
	return !r.surprised && !r.options.DryRun && r.confirmations() == 1
}

// readFirst returns the view that the first plan is made from.
//
// A plan that destroys nothing can come from a trusted endpoint alone: if the read
// was stale after all, the reads after the write will tell. Nothing follows up an
// empty plan or a refusal, so those need the most checking.
func (r *run) readFirst(ctx context.Context) (*view, error) {
	return r.observe(ctx, wait{
		want:    "the device and its ports to agree",
		isFirst: true,
		mainIsEnough: func(seen Observation) bool {
			if seen.Outdated || !r.mayUseMainAlone() || !r.trust.holds() {
				return false
			}
			plan, err := r.goal.Plan(seen.Device)
			return err == nil && len(plan) > 0 && !netplan.IsDestructive(plan)
		},
		readsNeeded: func(v *view) int {
			if v.Outdated {
				return 0
			}
			return r.readsToPlanFrom(v)
		},
	})
}

// readAgain returns a view that is newer than the caller's approval.
func (r *run) readAgain(ctx context.Context) (*view, error) {
	return r.observe(ctx, wait{want: "the device and its ports to agree", readsNeeded: func(v *view) int {
		looksStale := v.Outdated || r.history.hasPassed(v.Layout)
		if looksStale && !v.Layout.Equal(r.present()) {
			return 0
		}
		return r.readsToPlanFrom(v)
	}})
}

func (r *run) readsToPlanFrom(v *view) int {
	plan, err := r.goal.Plan(v.Device)
	switch {
	case err == nil && len(plan) > 0:
		return r.confirmations()
	case v.Disputed && !v.lasted(longWait, r.policy):
		return 0 // It may be the second endpoint that is stale.
	}
	return r.confirmations() + extraReads
}

// readAfter polls until the device shows the goal, or a state that is safe to plan from.
func (r *run) readAfter(ctx context.Context, last attempt) (*view, error) {
	readsCanHelp := last.inDoubt() || last.Refused || errors.Is(last.Err, resilient.ErrNotFound)
	if last.Err != nil && (ctx.Err() != nil || !readsCanHelp) {
		r.noteMayLand(last)
		return nil, last.failure(ctx.Err())
	}
	notice := resilient.Notice{For: resilient.ForReads, Until: time.Now().Add(r.policy.Staleness())}
	var bound time.Duration
	if last.inDoubt() {
		notice = resilient.Notice{For: resilient.ForWriteInDoubt, Until: last.landsBy(r.policy)}
		bound = time.Until(notice.Until)
	}
	defer resilient.Announce(ctx, notice)()
	v, err := r.observe(ctx, wait{
		want:         r.goal.String(),
		bound:        bound,
		mainIsEnough: func(seen Observation) bool { return r.provesItself(seen, last) },
		readsNeeded:  func(v *view) int { return r.readsAfterWrite(v, last) },
	})
	if err != nil {
		return nil, r.explainUnconfirmed(v, last, err)
	}
	return v, nil
}

// provesItself reports whether a read of the main endpoint shows exactly what the
// writes were to bring about. It has then changed since them, so it is not frozen.
func (r *run) provesItself(seen Observation, last attempt) bool {
	if !r.mayUseMainAlone() {
		return false
	}
	if !seen.Layout.Equal(last.after) {
		r.surprised = true
		r.trust.noteStale()
		return false
	}
	if seen.Outdated {
		return false // The device has been like this before, so the read may be an old one.
	}
	r.trust.noteFresh()
	plan, err := r.goal.Plan(seen.Device)
	return err == nil && !netplan.IsDestructive(plan)
}

func (r *run) readsAfterWrite(v *view, last attempt) int {
	s := situation{view: v, last: last, history: &r.history, policy: r.policy}
	plan, err := r.goal.Plan(v.Device)
	if err != nil || len(plan) > 0 {
		if s.isSafeToActOn() {
			return r.confirmations()
		}
		return 0
	}
	if !s.confirmsGoal(r.trust.sawStaleReads()) {
		return 0
	}
	if v.Layout != nil {
		r.history.noteSeen(v.Layout)
	}
	return r.confirmations()
}

// noteMayLand is for a run that ends before it has seen what became of its last attempt.
func (r *run) noteMayLand(last attempt) {
	if last.inDoubt() && time.Now().Before(r.policy.DoubtEnds(last.at)) {
		r.result.MayLandOn = last.before.Port(last.step.Port)
	}
}

// explainUnconfirmed brings the result up to date after the reads have failed with err. v is the last view, or nil.
func (r *run) explainUnconfirmed(v *view, last attempt, err error) error {
	timedOut := v != nil && v.Layout != nil && errors.Is(err, resilient.ErrNotConverged)
	if timedOut {
		if conflict := r.history.checkNotUndone(v.Layout); conflict != nil {
			return conflict
		}
	}
	shown := last.Done
	if v != nil {
		shown = last.shownIn(v.Layout)
	}
	r.noteMayLand(last)
	switch {
	case last.Err == nil && !shown:
		// The API accepted the step, so it may well be the reads that are wrong.
		r.result.InDoubt = &last.step
		r.result.Done = slices.DeleteFunc(r.result.Done, last.step.SameWrite)
		r.result.Remaining = slices.DeleteFunc(r.result.Remaining, last.step.SameWrite)
	case timedOut && !last.inDoubt():
		r.result.Remaining, _ = r.goal.Plan(v.Device) // The wait's error says more than a refusal here would.
	}
	if last.Err != nil {
		return last.failure(err)
	}
	return fmt.Errorf("after %q: %w", last.step.String(), err)
}
