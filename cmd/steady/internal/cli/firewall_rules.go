package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/cmd/steady/internal/rollout"
)

// syncRules syncs a file of rules to the one owner that the flags name.
func (a *app) syncRules(ctx context.Context, f syncFlags, wanted []steady.FirewallRuleSpec) error {
	owner, err := whileBusy(a, "Reading", func() (owner, error) { return a.findOwner(ctx) })
	if err != nil {
		return err
	}
	plan, err := whileBusy(a, "Planning", func() (*steady.SyncResult, error) {
		return a.client.Firewall.Sync(ctx, owner.ref, wanted, &steady.SyncOptions{Prune: f.prune, DryRun: true})
	})
	if err != nil {
		return err
	}
	ownerHasRules := len(plan.Changes)+len(plan.Unlisted) > 0
	if len(wanted) == 0 && ownerHasRules && !f.allowEmpty && !a.check {
		return invalidf("%s lists no rules: to delete them all, pass --allow-empty with --prune", fileLabel(f.file))
	}
	warnings := rollout.Warnings("", plan.Warnings)
	plan.Warnings = nil // They are shown as all our warnings are, and not as part of the plan.
	if _, isNIC := owner.ref.(steady.NICRef); isNIC {
		a.doc["firewall_active"] = !hasDrift(warnings)
	}
	a.recordSync(plan)
	if len(plan.Changes) == 0 {
		a.warnAll(warnings)
		unlisted := when(len(plan.Unlisted) > 0, fmt.Sprintf(", and %d not in the file, which --prune would delete", len(plan.Unlisted)))
		return a.concludeCheck(warnings, a.nothingToDo("%s as wanted%s", count(plan.Unchanged, "rule"), unlisted))
	}
	a.planWarnings = warnings
	lines := append([]string{owner.label + ":"}, strings.Split(plan.String(), "\n")...)
	err = a.confirm(ctx, lines, "Apply this plan?", func() error { return a.applyRules(ctx, owner.ref, wanted, f.prune, plan) })
	return a.concludeCheck(warnings, err)
}

func (a *app) applyRules(ctx context.Context, owner steady.RuleOwner, wanted []steady.FirewallRuleSpec, prune bool, shown *steady.SyncResult) error {
	progress := a.report().Progress("Applying", len(shown.Changes))
	result, err := a.client.Firewall.Sync(ctx, owner, wanted, &steady.SyncOptions{
		Prune: prune,
		Approve: func(now *steady.SyncResult) error {
			return checkShown(rollout.RuleEffects(shown), rollout.RuleEffects(now))
		},
		OnChange: func(c steady.RuleChange) {
			progress.Add(false)
			a.report().Linef("done: %s", changeHeading(c))
		},
	})
	progress.Stop()
	if result == nil || isUnshown(err) { // No write was made.
		a.status = planned
		return err
	}
	a.recordSync(result)
	done := 0
	for _, c := range result.Changes {
		if c.Done {
			done++
		} else {
			a.report().Linef("not confirmed: %s", changeHeading(c))
		}
	}
	a.report().Linef("Applied %d of %s.", done, count(len(result.Changes), "change"))
	return err
}

func changeHeading(c steady.RuleChange) string {
	heading, _, _ := strings.Cut(c.String(), "\n")
	return heading
}

type ruleChangeJSON struct {
	Action steady.RuleAction `json:"action"`
	Old    *ruleJSON         `json:"old,omitempty"`
	New    *ruleJSON         `json:"new,omitempty"`
	Done   bool              `json:"done"`
}

func ruleChangeDoc(c steady.RuleChange) ruleChangeJSON {
	doc := ruleChangeJSON{Action: c.Action, Done: c.Done}
	if c.Old != nil {
		doc.Old = existingRuleDoc(c.Old)
	}
	if c.New != nil {
		doc.New = ruleDoc("", *c.New)
	}
	if c.New != nil && c.Rule != nil {
		doc.New.ID = c.Rule.ID
	}
	return doc
}

func (a *app) recordSync(r *steady.SyncResult) {
	a.doc["unchanged"] = r.Unchanged
	a.doc["unlisted"] = mapped(r.Unlisted, existingRuleDoc)
	a.doc["changes"] = mapped(r.Changes, ruleChangeDoc)
}
