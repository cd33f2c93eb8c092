package converge

import (
	"context"
	"time"

	"github.com/steady-sdk/steady/resilient"
)

// lagSeen is how far a run's reads have trailed the device.
type lagSeen struct {
	writtenAt time.Time // It is when the device last changed, as far as the run knows.
	any       bool
	longest   time.Duration
	// frozen says that the last view came from the second endpoint, against the main one.
	frozen bool
}

// note takes the view that ended a wait, which began with a change at the given time.
func (l *lagSeen) note(changedAt time.Time, v *view) {
	l.writtenAt, l.frozen = changedAt, v.Disputed
	if !v.changedAfter.IsZero() {
		l.any = true
		l.longest = max(l.longest, v.changedAfter.Sub(changedAt))
	}
}

// noteRound takes the view that followed an attempt.
func (l *lagSeen) noteRound(last attempt, v *view, isFinal bool) {
	switch {
	case last.Refused:
		l.note(l.writtenAt, v) // Any change is an earlier write's.
	case last.inDoubt() && !isFinal:
		l.writtenAt = last.at // The reads may have waited for a late write. The next round tells whether they lag.
	default:
		l.note(last.at, v)
	}
}

// outlastLag ends a run that has read its goal back, once another process would read that too.
func (r *run) outlastLag(ctx context.Context) error {
	if !r.lag.any && len(r.history.attempts) == 0 {
		return nil
	}
	lag := resilient.Lag{WrittenAt: r.lag.writtenAt}
	if r.lag.any {
		lag.StaleAt = lag.WrittenAt.Add(r.lag.longest)
	}
	return r.options.Memory.Outlast(ctx, r.policy, lag, r.showsGoal)
}

func (r *run) showsGoal(ctx context.Context) (bool, error) {
	seen, err := r.source.Read(ctx)
	if err == nil && r.lag.frozen {
		seen, err = r.source.CrossCheck(ctx)
	}
	if err != nil {
		return false, err
	}
	plan, refusal := r.goal.Plan(seen.Device)
	return refusal == nil && len(plan) == 0, nil
}
