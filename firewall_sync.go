package steady

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// SyncOptions adjust [FirewallService.Sync].
type SyncOptions struct {
	// Prune removes the rules that the set does not list. It may reuse one of
	// them for a new rule of the same protocol, which saves a write.
	Prune bool
	// DryRun returns the plan. It writes nothing and takes no lock.
	DryRun bool
	// Approve, if set, sees a plan that has changes before its first write. An
	// error ends the sync, and is returned. It must not write to the same owner.
	// The rules are read again afterwards, and a plan that has changed is [ErrConflict].
	Approve func(plan *SyncResult) error
	// OnChange, if set, is called after each change is confirmed, on the caller's goroutine.
	OnChange func(RuleChange)
}

// Sync makes an owner's rules equal the wanted set. One invalid rule means no write
// at all, and a rule listed twice counts once. A wanted rule that no existing one
// equals takes over the rule of the same name, or else is created.
//
// Traffic that both the old and the new rules allow is allowed at every moment, and
// after any failure. Traffic that neither allows never is. Writes that do not depend
// on each other are sent without waiting, and confirmed together. Deletes come last.
//
// Beside an error comes the plan, with the changes that are done. Calling again
// finishes it: Sync first waits for the owner's pending requests. [ErrNotFound]
// means that the owner is gone.
//
// If two processes make the same rule at once, the later one deletes its own again. If
// an update overwrites another writer's change to a rule, the error matches [ErrConflict].
//
// Routes: GET /requests, GET of the owner, GET and POST {rules}, PUT and DELETE {rules}/{id}.
func (s *FirewallService) Sync(ctx context.Context, owner RuleOwner, wanted []FirewallRuleSpec, opts *SyncOptions) (*SyncResult, error) {
	rules, err := s.locate(owner, ValidateRules(wanted))
	if err != nil {
		return nil, err
	}
	if opts == nil || !opts.DryRun {
		unlock, err := s.api.Lock(ctx, rules)
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	run := &ruleSync{SyncOptions: *cmp.Or(opts, &SyncOptions{}), service: s, owner: owner, rules: rules, wanted: wanted}
	ctx, lag := s.api.REST().WatchLag(ctx)
	plan, err := run.readAndPlan(ctx)
	if err != nil {
		return nil, err
	}
	if run.DryRun {
		return plan.SyncResult, nil
	}
	if len(plan.Changes) == 0 {
		return plan.SyncResult, lag.Outlast(ctx, run.shows)
	}
	if run.Approve != nil {
		plan, err = run.approve(ctx, plan)
		if err != nil {
			return plan.SyncResult, err
		}
	}
	err = run.apply(ctx, plan)
	if err == nil {
		err = run.verify(ctx, plan)
	}
	if err != nil {
		return plan.SyncResult, fmt.Errorf("syncing the rules of %s: %w", owner, err)
	}
	return plan.SyncResult, nil
}

// ruleSync is one call of Sync.
type ruleSync struct {
	SyncOptions
	service *FirewallService
	owner   RuleOwner
	rules   ionos.Path
	wanted  []FirewallRuleSpec
	nic     *NIC // It is the owner as last read, if that is a NIC.
	updates []ruleUpdate
}

// readAndPlan plans from the rules as they are once no write to them is pending.
func (s *ruleSync) readAndPlan(ctx context.Context) (*rulePlan, error) {
	var existing []*FirewallRule
	var superseded map[string]bool
	err := s.service.api.AwaitDoubtIn(ctx, s.rules)
	if err == nil {
		err = s.service.api.WaitPending(ctx, s.rules)
	}
	if err == nil {
		existing, err = s.service.ruleKind().ListConsistent(ctx, s.rules, findBusyRule, s.compareWithOwner)
	}
	if err == nil && !s.Prune {
		superseded, err = s.findSuperseded(ctx, existing)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the rules of %s: %w", s.owner, err)
	}

	plan := newRulePlan(oldestFirst(existing), superseded, s.wanted, s.Prune)
	plan.DryRun = s.DryRun
	if s.nic != nil {
		plan.Warnings = NICWarnings(s.nic.FirewallActive, s.nic.FirewallDirection, plan.final)
	} else {
		plan.Warnings = RuleWarnings(plan.final)
	}
	return plan, nil
}

// shows lists the rules once, and reports whether they are as wanted.
func (s *ruleSync) shows(ctx context.Context) (bool, error) {
	existing, err := s.service.listRules(ctx, s.rules)
	return err == nil && s.isMetBy(existing), err
}

func (s *ruleSync) isMetBy(existing []*FirewallRule) bool {
	return len(newRulePlan(existing, nil, s.wanted, s.Prune).Changes) == 0
}

// findBusyRule catches a pending write that the request log does not show.
func findBusyRule(_ context.Context, listing []*FirewallRule) (string, error) {
	for _, rule := range listing {
		if rule.State == ionos.StateBusy {
			return "a write to rule " + rule.String() + " is pending", nil
		}
	}
	return "", nil
}

// compareWithOwner reads the rules from a second endpoint, since a cache that ignores the query can hold the listing.
func (s *ruleSync) compareWithOwner(ctx context.Context, listing []*FirewallRule) (string, error) {
	var inline []*FirewallRule
	if s.rules.ID() == nicRules {
		nic, _, err := s.service.getNIC(ctx, s.rules.Parent())
		if err != nil {
			return "", err
		}
		s.nic, inline = nic, nic.Rules
	} else {
		group, _, err := s.service.getGroup(ctx, s.rules.Parent())
		if err != nil {
			return "", err
		}
		inline = group.Rules
	}
	if !s.service.ruleKind().SameListing(listing, inline) {
		rest.NoteStale(ctx)
		return "stale reads: the listing differs from the rules that " + s.owner.String() + " shows", nil
	}
	return "", nil
}

// findSuperseded finds what a sync that was stopped has left of its replacements. Such
// a rule looks like any other that shares a wanted name, so the request log must tell.
func (s *ruleSync) findSuperseded(ctx context.Context, existing []*FirewallRule) (map[string]bool, error) {
	isWanted, existingCount := map[string]bool{}, map[string]int{}
	for _, spec := range s.wanted {
		isWanted[spec.Name] = true
	}
	byID := map[string]*FirewallRule{}
	hasNamesakes := false
	for _, rule := range existing {
		if rule.Name == "" || !isWanted[rule.Name] || !rule.InEffect() {
			continue
		}
		byID[rule.ID] = rule
		existingCount[rule.Name]++
		hasNamesakes = hasNamesakes || existingCount[rule.Name] > 1
	}
	if !hasNamesakes {
		return nil, nil
	}
	replacements, err := s.service.ruleKind().Replacements(ctx, s.rules)
	superseded := map[string]bool{}
	for newID, oldID := range replacements {
		if byID[newID] != nil && byID[oldID] != nil {
			superseded[oldID] = true
		}
	}
	return superseded, err
}

// approve asks the caller, who may take long to answer, and then checks that the plan still holds.
func (s *ruleSync) approve(ctx context.Context, plan *rulePlan) (*rulePlan, error) {
	approved := plan.effects()
	if err := s.Approve(plan.SyncResult); err != nil {
		return plan, err
	}
	current, err := s.readAndPlan(ctx)
	if err != nil {
		return plan, err
	}
	if !slices.Equal(current.effects(), approved) {
		return current, fmt.Errorf("%w: the rules of %s changed while the plan was waiting for approval, so nothing was written", ErrConflict, s.owner)
	}
	return current, nil
}

// effects returns a key for each change, in an order that does not depend on the listing's.
func (p *rulePlan) effects() []string {
	keys := make([]string, len(p.Changes))
	for i, c := range p.Changes {
		keys[i] = string(c.Action)
		if c.Old != nil {
			keys[i] += " old " + c.Old.ID + " " + c.Old.fields().Key()
		}
		if c.New != nil {
			keys[i] += " new " + c.New.fields().Key()
		}
	}
	slices.Sort(keys)
	return keys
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
	left := newRulePlan(oldestFirst(existing), nil, s.wanted, s.Prune)
	if len(left.Changes) > 0 {
		return fmt.Errorf("%w: every write was confirmed, so another writer is at work; still to do: %s", ErrConflict, left.Changes[0])
	}
	plan.Rules, plan.Unlisted = left.Rules, left.Unlisted
	return nil
}
