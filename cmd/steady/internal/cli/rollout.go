package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/cmd/steady/internal/input"
	"github.com/steady-sdk/steady/cmd/steady/internal/rollout"
	"github.com/steady-sdk/steady/resilient"
)

// datacentersAtOnce is how many data centers are read at the same time.
const datacentersAtOnce = 4

// rollOut plans a change to the data centers of a file, shows the plan, and applies it.
// asWanted says why there may be nothing to do.
func (a *app) rollOut(ctx context.Context, file []input.Datacenter, asWanted string, newPlan func(*steady.Inventory) (*rollout.Plan, error)) error {
	makePlan := func() (*rollout.Plan, error) { return a.consistentPlan(ctx, file, newPlan) }
	plan, err := whileBusy(a, "Planning", makePlan)
	if err != nil {
		return err
	}
	states := slices.Repeat([]string{stepToDo}, len(plan.Steps))
	defer a.recordSteps(plan, states)
	unlisted := when(plan.Unlisted > 0, fmt.Sprintf(". The file lacks %d of the rules and attachments, which --prune would remove", plan.Unlisted))
	if len(plan.Steps) == 0 {
		a.warnAll(plan.Warnings)
		return a.concludeCheck(plan.Warnings, a.nothingToDo("%s%s", asWanted, unlisted))
	}
	a.planWarnings = plan.Warnings
	lines := append(stepLines(plan.Steps), "Plan: "+count(len(plan.Steps), "step")+unlisted+".")
	err = a.confirm(ctx, lines, "Apply this plan?", func() error {
		if !a.yes { // The account may have changed while the plan was being read.
			a.status = planned
			now, err := whileBusy(a, "Checking", makePlan)
			if err != nil {
				return err
			}
			if err := checkShown(planEffects(plan), planEffects(now)); err != nil {
				return err
			}
			a.status = incomplete
		}
		return a.applyRollout(ctx, plan.Steps, states)
	})
	return a.concludeCheck(plan.Warnings, err)
}

// planEffects counts a warning as an effect, since it tells of one.
func planEffects(plan *rollout.Plan) []string {
	return append(plan.Effects(), mapped(plan.Warnings, warningText)...)
}

// consistentPlan plans until reads in a row agree, because one read can be stale.
func (a *app) consistentPlan(ctx context.Context, file []input.Datacenter, newPlan func(*steady.Inventory) (*rollout.Plan, error)) (*rollout.Plan, error) {
	all, err := a.client.Firewall.ListDatacenters(ctx)
	if err != nil {
		return nil, err
	}
	// A name that picks out no single data center is left for the plan to report.
	account := &steady.Inventory{Datacenters: all}
	named := map[string]bool{}
	for _, wanted := range file {
		if dc, err := account.FindDatacenter(cmp.Or(wanted.ID, wanted.Name)); err == nil {
			named[dc.ID] = true
		}
	}
	type outcome struct {
		plan *rollout.Plan
		err  error
	}
	read := func(ctx context.Context) (outcome, error) {
		inventory, err := a.readDatacenters(ctx, all, named)
		if err != nil {
			return outcome{}, err
		}
		plan, err := newPlan(inventory)
		return outcome{plan, err}, nil
	}
	same := func(x, y outcome) bool {
		if x.err != nil || y.err != nil {
			return x.err != nil && y.err != nil
		}
		return slices.Equal(slices.Sorted(slices.Values(planEffects(x.plan))), slices.Sorted(slices.Values(planEffects(y.plan))))
	}
	result, err := resilient.ReadConsistent(ctx, a.poll, read, same)
	return result.plan, cmp.Or(err, result.err)
}

// readDatacenters returns all the data centers, with the contents of those whose ids are named.
func (a *app) readDatacenters(ctx context.Context, all []*steady.Datacenter, named map[string]bool) (*steady.Inventory, error) {
	inventory := &steady.Inventory{Datacenters: slices.Clone(all)}
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(datacentersAtOnce)
	for i, dc := range all {
		if !named[dc.ID] {
			continue
		}
		reads.Go(func() error {
			one, err := a.client.Firewall.Inventory(ctx, dc.ID)
			if err != nil {
				return err
			}
			inventory.Datacenters[i], err = one.FindDatacenter(dc.ID)
			return err
		})
	}
	return inventory, reads.Wait()
}

// stepLines describes steps in their order. Those in a row that do the same to many objects share a heading.
func stepLines(steps []*rollout.Step) []string {
	withoutIDs := func(s *rollout.Step) []string {
		return mapped(s.Lines(), func(line string) string { return strings.ReplaceAll(anyID.ReplaceAllString(line, ""), " []", "") })
	}
	var lines []string
	for len(steps) > 0 {
		first, shared := steps[0], withoutIDs(steps[0])
		run := 1
		for run < len(steps) && steps[run].Subject.Kind == first.Subject.Kind && slices.Equal(withoutIDs(steps[run]), shared) {
			run++
		}
		if run < minGroup {
			lines = append(append(lines, first.String()), first.Lines()[1:]...)
			steps = steps[1:]
			continue
		}
		noun, _, _ := strings.Cut(first.Subject.String(), " ")
		lines = append(append(lines, count(run, noun)+": "+shared[0]), shared[1:]...)
		lines = append(lines, "  on "+someOf(mapped(steps[:run], func(s *rollout.Step) string { return s.Subject.Path })))
		steps = steps[run:]
	}
	return lines
}

// applyRollout stops at the first step that fails, since later ones may rely on it.
func (a *app) applyRollout(ctx context.Context, steps []*rollout.Step, states []string) error {
	progress := a.report().Progress("Applying", len(steps))
	done := 0
	defer func() {
		progress.Stop()
		a.report().Linef("Applied %d of %s.", done, count(len(steps), "step"))
	}()
	for i, step := range steps {
		shown := step.Rules
		err := step.Apply(ctx, a.client.Firewall, func(now *steady.SyncResult) error {
			return checkShown(rollout.RuleEffects(shown), rollout.RuleEffects(now))
		})
		if err != nil {
			if exitOf(err) == exitUnfinished || ctx.Err() != nil {
				states[i] = stepInDoubt
			}
			a.report().Linef("not confirmed: %s", step)
			return fmt.Errorf("%s: %w", step.Subject, err)
		}
		states[i] = stepDone
		done++
		progress.Add(false)
		switch {
		case len(steps) <= 2*maxNamed:
			a.report().Linef("done: %s", step)
		case !a.report().Terminal && done%100 == 0:
			a.report().Linef("%d of %d steps are done.", done, len(steps))
		}
	}
	return nil
}

type rolloutStepJSON struct {
	Description string           `json:"description"`
	State       string           `json:"state"`
	Kind        rollout.Kind     `json:"kind"`
	Subject     *rollout.Object  `json:"subject"`
	Group       *rollout.Object  `json:"group,omitempty"`
	Changes     []ruleChangeJSON `json:"changes,omitempty"`
}

func (a *app) recordSteps(plan *rollout.Plan, states []string) {
	docs := make([]rolloutStepJSON, len(plan.Steps))
	for i, s := range plan.Steps {
		docs[i] = rolloutStepJSON{Description: s.String(), State: states[i], Kind: s.Kind, Subject: s.Subject, Group: s.Group}
		if s.Rules != nil {
			docs[i].Changes = mapped(s.Rules.Changes, ruleChangeDoc)
		}
	}
	a.doc["steps"] = docs
}
