package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/steady-sdk/steady"
)

// syncRules syncs a file of rules to the one owner that the flags name.
func (a *app) syncRules(ctx context.Context, f syncFlags, wanted []steady.FirewallRuleSpec) error {
	owner, err := whileBusy(a, "Reading", func() (owner, error) { return a.findOwner(ctx) })
	if err != nil {
		return err
	}
	// show refuses a plan that would empty the firewall unasked.
	show := func(plan *steady.SyncResult) ([]string, error) {
		if len(wanted) == 0 && !f.allowEmpty && !a.check {
			return nil, invalidf("%s lists no rules: to delete them all, pass --allow-empty with --prune", fileLabel(f.file))
		}
		return a.showRulePlan(owner, *plan), nil
	}
	progress := a.report().Progress("Planning", 0)
	isApproved := false
	options := &steady.SyncOptions{Prune: f.prune, DryRun: a.dryRun || a.check}
	options.Approve = func(plan *steady.SyncResult) error {
		progress.Stop()
		lines, err := show(plan)
		if err == nil {
			err = a.approve(ctx, lines, applyQuestion)
		}
		isApproved = err == nil
		progress = a.report().Progress("Applying", len(plan.Changes))
		return err
	}
	options.OnChange = func(c steady.RuleChange) {
		progress.Add(false)
		a.report().Linef("done: %s", changeHeading(c))
	}
	result, err := a.client.Firewall.Sync(ctx, owner.ref, wanted, options)
	progress.Stop()
	if result == nil {
		return err
	}

	a.recordSync(owner, result)
	switch {
	case err == nil && len(result.Changes) == 0:
		a.warnAll(result.Warnings)
		unlisted := when(len(result.Unlisted) > 0, fmt.Sprintf(", and %d not in the file, which --prune would delete", len(result.Unlisted)))
		err = a.nothingToDo("%s as wanted%s", count(result.Unchanged, "rule"), unlisted)
	case options.DryRun:
		if _, err := show(result); err != nil {
			return err
		}
		a.endDryRun()
	case isApproved && !stoppedBeforeWriting(result, err):
		a.reportRuleChanges(result.Changes)
		a.endApply(err)
	}
	return a.concludeCheck(err)
}

// showRulePlan returns the lines that it has shown.
func (a *app) showRulePlan(owner owner, plan steady.SyncResult) []string {
	warnings := plan.Warnings
	plan.Warnings = nil // They are shown as all our warnings are, and not as part of the plan.
	lines := append([]string{owner.label + ":"}, strings.Split(plan.String(), "\n")...)
	a.show(lines)
	a.warnAll(warnings)
	return lines
}

// stoppedBeforeWriting is true of a sync that has met another writer, and has made no change itself.
func stoppedBeforeWriting(result *steady.SyncResult, err error) bool {
	isBegun := func(c steady.RuleChange) bool { return c.Done || c.Rule != nil }
	return errors.Is(err, steady.ErrConflict) && !errors.Is(err, steady.ErrOutcomeUnknown) && !slices.ContainsFunc(result.Changes, isBegun)
}

func (a *app) reportRuleChanges(changes []steady.RuleChange) {
	done := 0
	for _, c := range changes {
		if c.Done {
			done++
		} else {
			a.report().Linef("not confirmed: %s", changeHeading(c))
		}
	}
	a.report().Linef("Applied %d of %s.", done, count(len(changes), "change"))
}

func changeHeading(c steady.RuleChange) string {
	heading, _, _ := strings.Cut(c.String(), "\n")
	return heading
}

type ruleChangeJSON struct {
	Action steady.RuleAction `json:"action"`
	Old    *ruleJSON         `json:"old,omitempty"`
	New    *ruleJSON         `json:"new,omitempty"`
	Widens bool              `json:"widens,omitempty"`
	Done   bool              `json:"done"`
}

func ruleChangeDoc(c steady.RuleChange) ruleChangeJSON {
	doc := ruleChangeJSON{Action: c.Action, Widens: c.Widens, Done: c.Done}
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

func (a *app) recordSync(owner owner, r *steady.SyncResult) {
	if _, isNIC := owner.ref.(steady.NICRef); isNIC {
		a.doc["firewall_active"] = !slices.ContainsFunc(r.Warnings, func(w steady.FirewallWarning) bool { return w.Code == "firewall-off" })
	}
	a.doc["unchanged"] = r.Unchanged
	a.doc["unlisted"] = mapped(r.Unlisted, existingRuleDoc)
	a.doc["changes"] = mapped(r.Changes, ruleChangeDoc)
}
