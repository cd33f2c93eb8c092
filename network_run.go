package steady

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/steady-sdk/steady/internal/rest"
)

const (
	// extraScrutiny is how many more looks it takes to end a call with no write:
	// there and straight back looks finished on a stale read.
	extraScrutiny = 2
	// maxRounds bounds the plans of one call, whatever else goes on.
	maxRounds = 30
)

// run takes one device to a goal: observe, plan, act, and observe again until the plan is empty.
type run struct {
	observer
	goal    goal
	options ConvertOptions
	result  Conversion
	ledger  ledger
	vlans   *vlanLookups
	tries   map[string]*stepTries
	// first is the first observation, which fixes what may be dropped.
	first *layout
}

type stepTries struct{ sent, refused, echoed int }

// attempt is the last write of a round.
type attempt struct {
	step          Step
	before, after *layout
	at            time.Time
	err           error
	echoed        bool // the API said that it was done
	blind         bool // it changes the layer of a broken-up bond, whose reply cannot show that
	undone        bool // a later step of the plan reverses it
}

func (m *metalAPI) reconfigure(ctx context.Context, id string, g goal, o *ConvertOptions) (*Conversion, error) {
	r := &run{observer: observer{m: m, id: id}, goal: g, options: *cmp.Or(o, &ConvertOptions{}), tries: map[string]*stepTries{}, vlans: &vlanLookups{}}
	r.result.Device = &Device{ID: id}
	if c, ok := g.(*convertGoal); ok {
		r.checkAddresses, r.vlans = !c.to.layer3() && !c.releaseIPs, &c.lookups
	}
	if err := r.locked(ctx); err != nil {
		r.result.Steps = slices.DeleteFunc(r.result.Steps, func(s Step) bool { return slices.ContainsFunc(r.result.Remaining, s.same) })
		return &r.result, fmt.Errorf("device %s: %w", rest.Printable(id), err)
	}
	return &r.result, nil
}

func (r *run) locked(ctx context.Context) error {
	unlock, err := r.m.lock(ctx, "device", r.id)
	if err != nil {
		return err
	}
	defer unlock()
	if err := r.start(ctx); err != nil {
		return err
	}
	r.result.Device = r.last
	unlockPorts, err := r.m.lockPortsOf(ctx, r.last)
	if err != nil {
		return err
	}
	defer unlockPorts()
	return r.converge(ctx)
}

// looks is how many looks in a row make a view believable. Each reads two
// routes, so unless the caller asks for more, one is enough.
func (r *run) looks() int { return max(r.m.given.Confirmations, 1) }

func (r *run) converge(ctx context.Context) error {
	v, err := r.settle(ctx, "the device and its ports to agree", func(v *view) (bool, error) {
		if steps, err := r.goal.plan(v.device); err == nil && len(steps) > 0 {
			return v.confirmed(r.looks())
		}
		if v.overruled && !v.lasted.spent(longPatience, r.m.poll) {
			return false, nil
		}
		return v.confirmed(r.looks() + extraScrutiny)
	})
	if err != nil {
		return err
	}
	r.result.Device, r.first = v.device, v.layout
	if r.result.Remaining, err = r.goal.plan(v.device); err != nil {
		return err
	}
	if err := r.checkVLANs(ctx, v); err != nil || r.options.DryRun {
		return err
	}
	for round := 0; len(r.result.Remaining) > 0; round++ {
		if round == maxRounds {
			return fmt.Errorf("%w: the ports are still changing after %d plans; last seen %s", ErrConflict, round, rest.Escape(v.key))
		}
		if r.options.Approve != nil {
			if err := r.options.Approve(v.device, slices.Clone(r.result.Remaining)); err != nil {
				return err
			}
		}
		last := r.act(ctx, v.layout)
		if v, err = r.await(ctx, last); err != nil {
			return err
		}
		if err := r.replan(v, last); err != nil {
			return err
		}
	}
	return nil
}

// act sends steps for as long as each reply is as planned.
func (r *run) act(ctx context.Context, now *layout) attempt {
	for {
		step, later := r.result.Remaining[0], r.result.Remaining[1:]
		a := attempt{step: step, before: now, after: step.applyTo(now)}
		end := a.after
		for _, s := range later {
			end = s.applyTo(end)
		}
		a.undone = !a.shownIn(end)

		r.m.log.DebugContext(ctx, "sending step", "device", r.id, "step", step.String())
		reply, err := step.send(ctx, r.m)
		a.at, a.err, a.echoed = time.Now(), err, err == nil && (reply == nil || step.shownBy(reply, a.after))
		r.ledger.sent(a)
		tries := r.triesOf(step)
		tries.sent++
		changesLayer := step.Kind == StepToLayer2 || step.Kind == StepToLayer3
		if changesLayer {
			_, unbonded := now.members(now.primary().name)
			a.blind = len(unbonded) > 0
			r.layer3, r.leftLayer3, r.checkAddresses = Optional[bool]{}, Some(now.layer3), false
		}
		switch {
		case errors.Is(err, ErrOutcomeUnknown):
			r.result.InDoubt, r.result.Remaining = &step, later
			return a
		case refused(err):
			tries.refused++
		}
		if !a.echoed {
			return a
		}
		tries.echoed++
		r.done(step)
		now, r.result.Remaining = a.after, later
		// A bond stops showing its layer once it is broken up, so the layer is read back first.
		if len(later) == 0 || changesLayer && !a.blind && later[0].Kind == StepDisbond {
			return a
		}
	}
}

func (r *run) triesOf(s Step) *stepTries {
	if r.tries[s.identity()] == nil {
		r.tries[s.identity()] = &stepTries{}
	}
	return r.tries[s.identity()]
}

func (r *run) done(s Step) {
	if slices.ContainsFunc(r.result.Steps, s.same) {
		return
	}
	if r.result.Steps = append(r.result.Steps, s); r.options.OnStep != nil {
		r.options.OnStep(s)
	}
}
