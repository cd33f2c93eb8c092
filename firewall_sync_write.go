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

// write carries out each stage in turn, then the deletes, and then checks the whole set.
func (s *ruleSync) write(ctx context.Context, plan *rulePlan) error {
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
	if err := s.runStage(ctx, plan, deletes); err != nil {
		return err
	}
	return s.verify(ctx, plan)
}

// runStage makes the next write of each of these changes. After a failure it sends
// no more, but sees those through that it has sent.
func (s *ruleSync) runStage(ctx context.Context, plan *rulePlan, todo []int) error {
	for len(todo) > 0 {
		writes := make([]*ruleWrite, min(len(todo), maxQueuedWrites))
		for i := range writes {
			var err error
			writes[i], err = s.nextWrite(plan, &plan.Changes[todo[i]])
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

func (s *ruleSync) nextWrite(plan *rulePlan, c *RuleChange) (*ruleWrite, error) {
	kind := s.service.ruleKind()
	switch {
	case c.deletesNext():
		return kind.Delete(s.rules.Child(c.Old.ID)), nil
	case c.Action == RuleUpdate:
		return c.New.write(kind, s.rules.Child(c.Old.ID), c.Old.FirewallRuleSpec)
	}
	w := s.service.createRule(s.rules, *c.New)
	w.Replaces = plan.replaces[c.New]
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

// verify lists the rules once more. Every write has been confirmed and the listing
// is no older than they are, so anything that is left to do is another writer's work.
func (s *ruleSync) verify(ctx context.Context, plan *rulePlan) error {
	existing, err := s.service.ruleKind().ListConsistent(ctx, s.rules)
	if err != nil {
		return fmt.Errorf("every write was confirmed, but not the whole set: %w", err)
	}
	existing, err = s.settleTwins(ctx, plan, existing)
	if err != nil {
		return resilient.HideNotFound(err)
	}
	if err := s.checkUpdates(ctx); err != nil {
		return err
	}
	left := s.goal.plan(oldestFirst(existing), nil)
	if len(left.Changes) > 0 {
		return fmt.Errorf("%w: every write was confirmed, so another writer is at work; still to do: %s", ErrConflict, left.Changes[0])
	}
	plan.Rules, plan.Unlisted = left.Rules, left.Unlisted
	return nil
}
