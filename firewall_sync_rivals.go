package steady

import (
	"context"
	"fmt"
	"slices"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/rest"
)

// A sync plans from a listing that another process can outdate at any moment. These checks follow its writes.

// ruleUpdate is a confirmed update of a sync.
type ruleUpdate struct {
	change *RuleChange
	write  *ruleWrite
}

// checkUpdates fails if an update has overwritten a change that the plan did not know.
func (s *ruleSync) checkUpdates(ctx context.Context) error {
	if len(s.updates) == 0 {
		return nil
	}
	writes := make([]*ruleWrite, len(s.updates))
	for i, update := range s.updates {
		writes[i] = update.write
	}
	overwritten, err := s.service.ruleKind().Overwritten(ctx, s.rules, nil, writes...)
	if err != nil {
		return err
	}
	for i, edits := range overwritten {
		if len(edits) == 0 {
			continue
		}
		change, last := s.updates[i].change, edits[len(edits)-1]
		wasRead := last.AcceptedAt.Before(change.Old.ModifiedAt) || showsEdit(change.Old.FirewallRuleSpec, last)
		if !wasRead && !showsEdit(*change.New, last) {
			return fmt.Errorf("%w: request %s changed rule %s between this call's read and its update, and has been undone", ErrConflict, last.RequestID, change.Old)
		}
	}
	return nil
}

// showsEdit reports whether a rule has all the values that a logged edit sets.
func showsEdit(rule FirewallRuleSpec, edit ionos.Edit) bool {
	var patch FirewallRulePatch
	return edit.Properties(&patch) == nil && patch.apply(rule).Equal(rule)
}

// oldestFirst orders rules in the way that all processes agree on. Of equal rules, the first stays.
func oldestFirst(rules []*FirewallRule) []*FirewallRule {
	rules = slices.Clone(rules)
	slices.SortStableFunc(rules, func(a, b *FirewallRule) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return rules
}

// twins are equal rules, oldest first, of which this call has made one.
type twins struct {
	change *RuleChange
	rules  []*FirewallRule
}

// findTwins returns the rules that this call has made, and that another writer has made too.
func (p *rulePlan) findTwins(existing []*FirewallRule) []twins {
	equal := map[string][]*FirewallRule{}
	for _, rule := range oldestFirst(existing) {
		if rule.InEffect() {
			key := rule.fields().Key()
			equal[key] = append(equal[key], rule)
		}
	}
	var found []twins
	for i := range p.Changes {
		c := &p.Changes[i]
		if c.Action != RuleCreate && c.Action != RuleReplace {
			continue
		}
		rules := equal[c.New.fields().Key()]
		isOwn := func(rule *FirewallRule) bool { return rule.ID == c.Rule.ID }
		if len(rules) > 1 && slices.ContainsFunc(rules, isOwn) {
			found = append(found, twins{change: c, rules: rules})
		}
	}
	return found
}

// settleTwins leaves one of each rule that two syncs have both made, and returns the rules as they are then. Each sync
// deletes its own rule unless that is the oldest. So nobody deletes another's rule, and traffic is never cut.
func (s *ruleSync) settleTwins(ctx context.Context, plan *rulePlan, existing []*FirewallRule) ([]*FirewallRule, error) {
	kind := s.service.ruleKind()
	list := func(ctx context.Context) ([]*FirewallRule, error) {
		return kind.ListConsistent(ctx, s.rules, findBusyRule)
	}
	if len(plan.findTwins(existing)) == 0 {
		return existing, nil
	}
	existing, err := list(ctx) // A twin whose request is pending may yet fail.
	if err != nil {
		return nil, err
	}
	var deletes []*ruleWrite
	for _, found := range plan.findTwins(existing) {
		if own := found.change.Rule; own.ID != found.rules[0].ID {
			deletes = append(deletes, kind.Delete(s.rules.Child(own.ID)))
			found.change.Rule = found.rules[0]
		}
	}
	for batch := range slices.Chunk(deletes, maxQueuedWrites) {
		for _, result := range kind.RunAll(ctx, batch) {
			if result.Err != nil {
				return nil, fmt.Errorf("%w: another sync has made the same rule, and deleting this call's copy failed: %w", ErrConflict, result.Err)
			}
		}
	}

	// The other sync first has to see its own rule, and then this call has to see that one go.
	isSingle := func(rules []*FirewallRule) bool { return len(plan.findTwins(rules)) == 0 }
	for range twinWaits {
		var settled bool
		existing, settled, err = rest.AwaitFresh(ctx, s.service.api.REST(), "another sync to delete its copy of a rule", list, isSingle)
		if err != nil || settled {
			return existing, err
		}
	}
	double := plan.findTwins(existing)[0].rules[1]
	return nil, fmt.Errorf("%w: another writer has made rule %s too, and has not removed it; a sync with Prune does", ErrConflict, double)
}

// twinWaits is for how many times the bound on stale reads a sync waits for another to delete its twin.
const twinWaits = 3
