package steady

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// SyncOptions adjust [FirewallService.Sync].
type SyncOptions struct {
	// Prune removes the rules that the set does not list. It may reuse one of
	// them for a new rule of the same protocol, which saves a write.
	Prune bool
	// DryRun returns the plan and writes nothing.
	DryRun bool
	// Approve, if set, sees a plan that has changes before its first write. An
	// error ends the sync, and is returned. It must not write to the same owner.
	Approve func(plan *SyncResult) error
	// OnChange, if set, is called after each change is confirmed.
	OnChange func(RuleChange)
}

// Sync makes an owner's rules equal the wanted set, with the fewest writes. One
// invalid rule means no write at all, and a rule listed twice counts once.
//
// A wanted rule that no existing one equals takes over the rule of the same name,
// or else is created. Sync creates first, then updates, then deletes, and
// confirms each write before the next, so traffic that both the old and the new
// set allow by one rule is never cut. Beside an error comes the plan, with the
// changes that are done. Calling again finishes it: Sync first waits for the
// owner's pending requests. [ErrNotFound] means that the owner is gone.
func (s *FirewallService) Sync(ctx context.Context, owner RuleOwner, wanted []FirewallRuleSpec, opts *SyncOptions) (*SyncResult, error) {
	rules, err := s.locate(owner, ValidateRules(wanted))
	if err != nil {
		return nil, err
	}
	run := &ruleSync{FirewallService: s, SyncOptions: *cmp.Or(opts, &SyncOptions{}), rules: rules}
	if !run.DryRun {
		unlock, err := s.api.lock(ctx, rules)
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	existing, err := run.observe(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the rules of %s: %w", owner, err)
	}
	run.plan = newRulePlan(existing, wanted, run.Prune)
	result := run.plan.result
	if result.DryRun = run.DryRun; run.DryRun || len(result.Changes) == 0 {
		return result, nil
	}
	if run.Approve != nil {
		if err := run.Approve(result); err != nil {
			return result, err
		}
	}
	if err = run.apply(ctx); err == nil {
		err = run.verify(ctx, wanted)
	}
	if err != nil {
		return result, fmt.Errorf("syncing the rules of %s: %w", owner, err)
	}
	return result, nil
}

// ruleSync is one call of Sync.
type ruleSync struct {
	*FirewallService
	SyncOptions
	rules []string
	plan  *rulePlan
}

func rulesAtRest(rules []*FirewallRule) bool {
	return !slices.ContainsFunc(rules, func(r *FirewallRule) bool { return r.State == ionosBusy })
}

// observe reads the rules once no write to them is pending.
func (s *ruleSync) observe(ctx context.Context) ([]*FirewallRule, error) {
	if err := s.api.settle(ctx, s.rules); err != nil {
		return nil, err
	}
	existing, err := s.listConsistent(ctx, s.rules)
	if err != nil || rulesAtRest(existing) {
		return existing, err
	}
	existing, err = resilient.ReadUntil(ctx, s.api.poll, s.lister(s.rules), rulesAtRest)
	return existing, rest.Wanted(err, "no rule that is BUSY", "")
}

func (s *ruleSync) apply(ctx context.Context) error {
	changes := s.plan.result.Changes
	for _, phase := range []func(context.Context, *RuleChange) error{s.write, s.remove} {
		for i := range changes {
			c := &changes[i]
			if c.Done {
				continue
			}
			if err := phase(ctx, c); err != nil {
				return fmt.Errorf("%s %s: %w", c.Action, cmp.Or(c.New, &cmp.Or(c.Old, &FirewallRule{}).FirewallRuleSpec), s.blame(ctx, err))
			}
			if c.Done && s.OnChange != nil {
				s.OnChange(*c)
			}
		}
	}
	return nil
}

// write makes the change's new rule, if it has one.
func (s *ruleSync) write(ctx context.Context, c *RuleChange) (err error) {
	if c.New == nil {
		return nil
	}
	if c.Action == RuleUpdate {
		e := ruleUpdate(*c.New)
		c.Rule, _, err = s.ruleGoal(s.rules, e.want).change(ctx, s.api, e.method, c.Old.ID, e.body)
		// The API does not say whether these two can be changed, so a refusal is its answer.
		if diff := c.New.Diff(c.Old.FirewallRuleSpec); rest.Status(err) == http.StatusUnprocessableEntity && (diff.Changed("type") || diff.Changed("ipVersion")) {
			c.Action = RuleReplace
		}
	}
	if c.Action != RuleUpdate {
		c.Rule, _, err = s.ruleCreation(s.rules, *c.New).run(ctx, s.api)
		if doubt, ok := errors.AsType[*OutcomeUnknownError](err); ok {
			doubt.Key = "" // the next sync finds the rule without one
		}
	}
	if err == nil {
		s.plan.satisfy(c.New, c.Rule)
		c.Done = c.Action != RuleReplace
	}
	return err
}

func (s *ruleSync) remove(ctx context.Context, c *RuleChange) error {
	_, _, err := s.ruleGoal(s.rules, nil).change(ctx, s.api, http.MethodDelete, c.Old.ID, nil)
	c.Done = err == nil
	return err
}

// blame keeps a 404 from matching ErrNotFound unless the owner is what is gone.
func (s *ruleSync) blame(ctx context.Context, err error) error {
	if !errors.Is(err, ErrNotFound) {
		return err
	}
	_, listErr := resilient.ReadConsistent(ctx, s.api.poll, s.lister(s.rules), nil)
	switch {
	case errors.Is(listErr, ErrNotFound):
		return err
	case listErr != nil:
		return rest.Incidental(err)
	}
	return fmt.Errorf("%w: another writer deleted the rule: %w", ErrConflict, rest.Incidental(err))
}

// verify lists the rules until nothing is left to do. Every write has been
// confirmed, so a listing that stays short of the set shows another writer.
func (s *ruleSync) verify(ctx context.Context, wanted []FirewallRuleSpec) error {
	var (
		left            *SyncResult
		misses, missing int
	)
	_, err := resilient.Poll(ctx, s.api.poll, s.lister(s.rules), func(existing []*FirewallRule, err error) (bool, error) {
		if errors.Is(err, ErrNotFound) {
			missing++
		} else if err == nil {
			missing = 0
		}
		if resilient.IsPermanent(err) || missing >= s.api.poll.Confirmations+2 {
			return false, err
		} else if err != nil {
			return false, nil
		}
		if left = newRulePlan(existing, wanted, s.Prune).result; len(left.Changes) == 0 {
			misses = 0
		} else if misses++; s.api.certain() && misses > s.api.poll.Confirmations {
			return false, ErrConflict
		}
		return misses == 0, nil
	})
	switch {
	case err == nil:
		s.plan.result.Rules, s.plan.result.Unlisted = left.Rules, left.Unlisted
		return nil
	case misses == 0 || missing > 0 || ctx.Err() != nil || resilient.IsPermanent(err):
		return rest.Wanted(err, "a listing of the wanted rules", "")
	case !errors.Is(err, ErrConflict):
		err = fmt.Errorf("%w: %w", ErrConflict, rest.Wanted(err, "a listing of the wanted rules", ""))
	}
	return fmt.Errorf("%w: every write was confirmed, so another writer is at work; still to do: %s", err, left.Changes[0])
}
