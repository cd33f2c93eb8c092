package steady

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/steady-sdk/steady/internal/approval"
	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/rest"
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
	// The rules are read again afterwards, and a plan that has grown is [ErrConflict].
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
	opts = cmp.Or(opts, &SyncOptions{})
	run := &ruleSync{SyncOptions: *opts, service: s, owner: owner, rules: rules, goal: ruleGoal{wanted: wanted, prune: opts.Prune}}
	ctx, lag := s.api.REST().WatchLag(ctx)
	plan, err := run.planAndWarn(ctx)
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
	if err := run.write(ctx, plan); err != nil {
		return plan.SyncResult, fmt.Errorf("syncing the rules of %s: %w", owner, err)
	}
	return plan.SyncResult, nil
}

// ruleSync is one call of Sync, or one step of SyncAll.
type ruleSync struct {
	SyncOptions
	service *FirewallService
	owner   fmt.Stringer
	rules   ionos.Path
	goal    ruleGoal
	// replaced has the ids of rules that are known to be superseded, without the request log.
	replaced []string
	nic      *NIC // It is the owner as last read, if that is a NIC.
	updates  []ruleUpdate
}

// read returns the rules as they are once no write to them is pending.
func (s *ruleSync) read(ctx context.Context) ([]*FirewallRule, error) {
	var existing []*FirewallRule
	err := s.service.api.AwaitDoubtIn(ctx, s.rules)
	if err == nil {
		err = s.service.api.WaitPending(ctx, s.rules)
	}
	if err == nil {
		existing, err = s.service.ruleKind().ListConsistent(ctx, s.rules, findBusyRule, s.compareWithOwner)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the rules of %s: %w", s.owner, err)
	}
	return oldestFirst(existing), nil
}

// readAndPlan also returns the rules that the plan starts from.
func (s *ruleSync) readAndPlan(ctx context.Context) (*rulePlan, []*FirewallRule, error) {
	existing, err := s.read(ctx)
	if err != nil {
		return nil, nil, err
	}
	var superseded []string
	if !s.goal.prune {
		superseded, err = s.service.findSuperseded(ctx, s.rules, existing, s.goal.wanted)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("reading the rules of %s: %w", s.owner, err)
	}
	return s.goal.plan(existing, setOf(slices.Concat(superseded, s.replaced))), existing, nil
}

// planAndWarn returns the plan as Sync reports it.
func (s *ruleSync) planAndWarn(ctx context.Context) (*rulePlan, error) {
	plan, existing, err := s.readAndPlan(ctx)
	if err != nil {
		return nil, err
	}
	plan.DryRun = s.DryRun
	plan.addWarnings(existing, s.nic)
	return plan, nil
}

// shows lists the rules once, and reports whether they are as wanted.
func (s *ruleSync) shows(ctx context.Context) (bool, error) {
	existing, err := s.service.listRules(ctx, s.rules)
	return err == nil && len(s.goal.plan(existing, nil).Changes) == 0, err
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

// findSuperseded returns the ids of what a sync that was stopped has left of its replacements.
// Such a rule looks like any other that shares a wanted name, so the request log must tell.
func (s *FirewallService) findSuperseded(ctx context.Context, rules ionos.Path, existing []*FirewallRule, wanted []FirewallRuleSpec) ([]string, error) {
	isWanted := namesOf(wanted)
	isCandidate, seenNames := map[string]bool{}, map[string]bool{}
	hasNamesakes := false
	for _, rule := range existing {
		if isWanted[rule.Name] && rule.InEffect() {
			hasNamesakes = hasNamesakes || seenNames[rule.Name]
			isCandidate[rule.ID], seenNames[rule.Name] = true, true
		}
	}
	if !hasNamesakes {
		return nil, nil
	}
	replacements, err := s.ruleKind().Replacements(ctx, rules)
	var superseded []string
	for newID, oldID := range replacements {
		if isCandidate[newID] && isCandidate[oldID] {
			superseded = append(superseded, oldID)
		}
	}
	return superseded, err
}

// namesOf returns the names that the rules have, but for the empty one.
func namesOf(rules []FirewallRuleSpec) map[string]bool {
	names := map[string]bool{}
	for _, rule := range rules {
		names[rule.Name] = rule.Name != ""
	}
	return names
}

// approve asks the caller, who may take long to answer, and then plans again.
func (s *ruleSync) approve(ctx context.Context, plan *rulePlan) (*rulePlan, error) {
	approved := plan.effects()
	if err := s.Approve(plan.SyncResult); err != nil {
		return plan, err
	}
	current, err := s.planAndWarn(ctx)
	if err != nil {
		return plan, err
	}
	return current, approval.Check(approved, current.effects())
}
