package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/steady-sdk/steady"
)

// syncAccount shows the plan for some data centers, and applies it. asWanted says why there may be nothing to do.
func (a *app) syncAccount(ctx context.Context, wanted []steady.WantedDatacenter, options steady.SyncAllOptions, asWanted string) (*steady.SyncAllResult, error) {
	progress := a.report().Progress("Planning", 0)
	total, done := 0, 0
	options.DryRun = a.dryRun || a.check
	options.Approve = func(plan *steady.SyncAllResult) error {
		progress.Stop()
		total = len(plan.Steps)
		err := a.approve(ctx, a.showAccountPlan(plan), applyQuestion)
		progress = a.report().Progress("Applying", total)
		return err
	}
	options.OnStep = func(step *steady.FirewallStep) {
		done++
		progress.Add(false)
		switch {
		case total <= 2*maxNamed:
			a.report().Linef("done: %s", stepHeading(step))
		case !a.report().Terminal && done%progressEvery == 0:
			a.report().Linef("%d of %d steps are done.", done, total)
		}
	}
	result, err := a.client.Firewall.SyncAll(ctx, wanted, &options)
	progress.Stop()
	if result == nil {
		return nil, err
	}

	a.recordSteps(ctx, result, err)
	switch {
	case err == nil && len(result.Steps) == 0:
		a.warnAll(result.Warnings)
		return result, a.nothingToDo("%s", asWanted)
	case options.DryRun:
		a.showAccountPlan(result)
		a.endDryRun()
	case result.Failed != nil || done > 0:
		if result.Failed != nil {
			a.report().Linef("not confirmed: %s", stepHeading(result.Failed))
		}
		a.report().Linef("Applied %d of %s.", done, count(len(result.Steps), "step"))
		a.endApply(err)
	}
	return result, err
}

// showAccountPlan returns the lines that it has shown.
func (a *app) showAccountPlan(plan *steady.SyncAllResult) []string {
	lines := append(stepLines(plan.Steps), "Plan: "+count(len(plan.Steps), "step")+".")
	a.show(lines)
	a.warnAll(plan.Warnings)
	return lines
}

func stepHeading(s *steady.FirewallStep) string { return fmt.Sprint(s.Subject, ": ", s.Description) }

// stepLines describes steps in their order. Those in a row that do the same to many objects share a heading.
func stepLines(steps []*steady.FirewallStep) []string {
	// action is what a step does, without its subject and any id.
	action := func(s *steady.FirewallStep) string {
		text := strings.TrimPrefix(s.String(), s.Subject.String())
		return strings.ReplaceAll(anyID.ReplaceAllString(text, ""), " []", "")
	}
	var texts []string
	for len(steps) > 0 {
		first, shared := steps[0], action(steps[0])
		run := 1
		for run < len(steps) && steps[run].Subject.Kind == first.Subject.Kind && action(steps[run]) == shared {
			run++
		}
		if run < minGroup {
			texts = append(texts, first.String())
			steps = steps[1:]
			continue
		}
		noun, _, _ := strings.Cut(first.Subject.String(), " ")
		paths := mapped(steps[:run], func(s *steady.FirewallStep) string { return s.Subject.Path })
		texts = append(texts, count(run, noun)+shared)
		texts = append(texts, "  on "+strings.ReplaceAll(someOf(paths), "\n", `\n`))
		steps = steps[run:]
	}
	return strings.Split(strings.Join(texts, "\n"), "\n")
}

type firewallStepJSON struct {
	actionJSON
	Kind    steady.FirewallStepKind `json:"kind"`
	Subject *steady.FirewallObject  `json:"subject"`
	Group   *steady.FirewallObject  `json:"group,omitempty"`
	Widens  bool                    `json:"widens"`
	Changes []ruleChangeJSON        `json:"changes,omitempty"`
}

// recordSteps takes the error with which the sync has ended.
func (a *app) recordSteps(ctx context.Context, result *steady.SyncAllResult, err error) {
	a.doc["steps"] = mapped(result.Steps, func(s *steady.FirewallStep) firewallStepJSON {
		doc := firewallStepJSON{actionJSON{stepHeading(s), stepToDo}, s.Kind, s.Subject, s.Group, s.Widens, nil}
		if s.Done {
			doc.State = stepDone
		} else if s == result.Failed {
			doc.State = stateAfterFailure(ctx, err)
		}
		if s.Rules != nil {
			doc.Changes = mapped(s.Rules.Changes, ruleChangeDoc)
		}
		return doc
	})
}

// oneServer manages nothing else.
func oneServer(datacenterID string, server steady.WantedServer) []steady.WantedDatacenter {
	return []steady.WantedDatacenter{{ID: datacenterID, Servers: []steady.WantedServer{server}}}
}

// changeAccount is [app.syncAccount] for a change that the command line spells out, and no file.
func (a *app) changeAccount(ctx context.Context, wanted []steady.WantedDatacenter, asWanted string) error {
	_, err := a.syncAccount(ctx, wanted, steady.SyncAllOptions{}, asWanted)
	if fault, ok := errors.AsType[*steady.EntryError](err); ok {
		return fault.Err // Its place in the request means nothing to the user.
	}
	return err
}
