package steady

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// maxQueuedWrites bounds the writes that a sync has pending at once, since none can be taken back.
const maxQueuedWrites = 100

// apply carries out each stage in turn, and then the deletes.
func (s *ruleSync) apply(ctx context.Context, plan *rulePlan) error {
	for _, stage := range plan.stages {
		if err := s.runStage(ctx, plan, stage); err != nil {
			return err
		}
	}
	var deletes []int
	for i, c := range plan.Changes {
		if !c.Done {
			deletes = append(deletes, i)
		}
	}
	return s.runStage(ctx, plan, deletes)
}

// runStage makes the next write of each of these changes. After a failure it sends
// no more, but sees those through that it has sent.
func (s *ruleSync) runStage(ctx context.Context, plan *rulePlan, todo []int) error {
	for len(todo) > 0 {
		writes := make([]*ruleWrite, min(len(todo), maxQueuedWrites))
		for i := range writes {
			var err error
			writes[i], err = s.nextWrite(&plan.Changes[todo[i]])
			if err != nil {
				return err
			}
		}
		results := s.service.ruleKind().RunAll(ctx, writes)
		var again []int
		var firstErr, doubtErr error
		for i, result := range results {
			c := &plan.Changes[todo[i]]
			switch {
			case result.Err == nil:
				if c.Action == RuleUpdate {
					s.updates = append(s.updates, ruleUpdate{change: c, write: writes[i]})
				}
				s.record(plan, c, result.Object)
			case refusesUpdateInPlace(c, result.Err):
				c.Action, c.Reason = RuleReplace, "the API does not change a rule's direction or IP version"
				again = append(again, todo[i])
			default:
				if writes[i].IsCreate() {
					c.Rule = c.New.placeholder(writes[i].ObjectID)
				}
				switch {
				case isLaterDoubt(result.Err, doubtErr):
					doubtErr = s.explain(ctx, c, result.Err)
				case firstErr == nil:
					firstErr = s.explain(ctx, c, result.Err)
				}
			}
		}
		// The doubt comes first, since the next run must wait it out whatever else has failed.
		if err := errors.Join(doubtErr, firstErr); err != nil {
			return err
		}
		todo = append(again, todo[len(results):]...)
	}
	return nil
}

// isLaterDoubt reports whether err tells of a write that may land later than any that other tells of.
func isLaterDoubt(err, other error) bool {
	doubt, isDoubt := errors.AsType[*OutcomeUnknownError](err)
	earlier, hasEarlier := errors.AsType[*OutcomeUnknownError](other)
	return isDoubt && (!hasEarlier || doubt.FailedAt.After(earlier.FailedAt))
}

// deletesNext reports whether all that is left of the change is to delete the old rule.
func (c *RuleChange) deletesNext() bool {
	return c.Action == RuleDelete || (c.Action == RuleReplace && c.Rule != nil)
}

func (s *ruleSync) nextWrite(c *RuleChange) (*ruleWrite, error) {
	kind := s.service.ruleKind()
	switch {
	case c.deletesNext():
		return kind.Delete(s.rules.Child(c.Old.ID)), nil
	case c.Action == RuleUpdate:
		return c.New.write(kind, s.rules.Child(c.Old.ID), c.Old.FirewallRuleSpec)
	}
	w := s.service.createRule(s.rules, *c.New)
	if c.Action == RuleReplace {
		w.Replaces = c.Old.ID
	}
	return w, nil
}

// record notes a write that was confirmed. The rule is nil after a delete.
func (s *ruleSync) record(plan *rulePlan, c *RuleChange, rule *FirewallRule) {
	c.Done = c.Action != RuleReplace || rule == nil
	if rule != nil {
		c.Rule = rule
		for _, i := range plan.serves[c.New] {
			plan.Rules[i] = rule
		}
	}
	if c.Done && s.OnChange != nil {
		s.OnChange(*c)
	}
}

// refusesUpdateInPlace reports whether the API has refused a new direction or IP version. Its documents do not say if it will.
func refusesUpdateInPlace(c *RuleChange, err error) bool {
	if c.Action != RuleUpdate || rest.Status(err) != http.StatusUnprocessableEntity {
		return false
	}
	diff := c.New.Diff(c.Old.FirewallRuleSpec)
	return diff.Changed("type") || diff.Changed("ipVersion")
}

// explain names the change that failed. A 404 matches ErrNotFound only if the owner is what is gone.
func (s *ruleSync) explain(ctx context.Context, c *RuleChange, err error) error {
	if doubt, ok := errors.AsType[*OutcomeUnknownError](err); ok {
		doubt.Key = "" // The next sync finds the rule without one.
	}
	if errors.Is(err, ErrNotFound) && c.Action == RuleUpdate {
		ownerErr := s.service.api.CheckOwner(ctx, s.rules)
		if ownerErr == nil {
			err = fmt.Errorf("%w: another writer deleted the rule: %w", ErrConflict, err)
		}
		if !errors.Is(ownerErr, ErrNotFound) {
			err = resilient.HideNotFound(err)
		}
	}
	subject := c.New
	if subject == nil {
		subject = &c.Old.FirewallRuleSpec
	}
	return fmt.Errorf("%s %s: %w", c.Action, subject, err)
}
