package steady

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/internal/ruleset"
	"github.com/steady-sdk/steady/resilient"
)

// NICFirewall is all that decides which traffic a NIC lets through, other than its server's groups.
type NICFirewall struct {
	Active    Optional[bool] // Absent keeps the setting.
	Direction Direction      // Empty keeps the setting.
	Rules     []FirewallRuleSpec
	KeepRules bool // It leaves the NIC's rules as they are. Rules must then be empty.
	// SecurityGroupIDs are attached. If it is set, Prune detaches all others.
	SecurityGroupIDs Optional[[]string]
}

// NICSyncOptions are [SyncOptions] for [FirewallService.SyncNIC].
type NICSyncOptions struct {
	Prune    bool
	DryRun   bool
	Approve  func(plan *NICSyncResult) error
	OnChange func(RuleChange)
}

// NICSyncResult is the plan of [FirewallService.SyncNIC], and how much of it was carried out.
type NICSyncResult struct {
	Rules    *SyncResult `json:"rules"`
	Settings []NICChange `json:"settings"`
	// Warnings are those of [NICWarnings] for the NIC as the sync leaves it, with its groups taken into account.
	Warnings []FirewallWarning `json:"warnings"`
	DryRun   bool              `json:"dryRun"`
}

// Changed reports whether the NIC was other than wanted.
func (r *NICSyncResult) Changed() bool { return len(r.Rules.Changes) > 0 || len(r.Settings) > 0 }

// String returns the changes and the warnings. It is safe for a terminal.
func (r *NICSyncResult) String() string {
	var lines []string
	if len(r.Rules.Changes) > 0 || len(r.Settings) == 0 {
		lines = append(lines, r.Rules.String())
	}
	for _, change := range r.Settings {
		lines = append(lines, change.String())
	}
	for _, warning := range r.Warnings {
		lines = append(lines, "Warning: "+warning.Message)
	}
	return strings.Join(lines, "\n")
}

// SyncNIC is [FirewallService.Sync] for a NIC's rules, groups and firewall settings
// together, and keeps the same promise about traffic. First it stops filtering what is
// no longer to be filtered, and attaches groups. Then it syncs the rules. Last it
// detaches groups and turns filters on. Calling again finishes a call that failed.
//
// Routes: those of Sync, [FirewallService.UpdateNIC] and [FirewallService.AttachSecurityGroups].
func (s *FirewallService) SyncNIC(ctx context.Context, ref NICRef, wanted NICFirewall, opts *NICSyncOptions) (*NICSyncResult, error) {
	run := &nicSync{NICSyncOptions: *cmp.Or(opts, &NICSyncOptions{}), service: s, wanted: wanted, patch: NICPatch{FirewallActive: wanted.Active}}
	if wanted.Direction != "" {
		run.patch.FirewallDirection = Some(wanted.Direction)
	}
	path, err := s.locateMember(ref, wanted.SecurityGroupIDs.Or(nil))
	if wanted.KeepRules && len(wanted.Rules) > 0 {
		err = errors.Join(err, rest.Invalid("Rules", "KeepRules is set, so they would not be applied"))
	}
	if err := errors.Join(err, run.patch.Validate(), ValidateRules(wanted.Rules)); err != nil {
		return nil, err
	}
	run.path = path
	run.rules = &ruleSync{
		SyncOptions: SyncOptions{Prune: run.Prune && !wanted.KeepRules, DryRun: run.DryRun, OnChange: run.OnChange},
		service:     s, owner: ref, rules: path.Child(nicRules), wanted: wanted.Rules,
	}
	if !run.DryRun {
		unlock, err := s.api.Lock(ctx, path.Child(nicRules))
		if err != nil {
			return nil, err
		}
		defer unlock()
	}

	ctx, lag := s.api.REST().WatchLag(ctx)
	plan, err := run.readAndPlan(ctx)
	if err != nil {
		return nil, err
	}
	if run.DryRun {
		return plan.NICSyncResult, nil
	}
	if !plan.Changed() {
		return plan.NICSyncResult, lag.Outlast(ctx, run.shows)
	}
	if run.Approve != nil {
		plan, err = run.approve(ctx, plan)
		if err != nil {
			return plan.NICSyncResult, err
		}
	}
	if err := run.apply(ctx, plan); err != nil {
		return plan.NICSyncResult, fmt.Errorf("syncing the firewall of %s: %w", ref, err)
	}
	return plan.NICSyncResult, nil
}

// nicSync is one call of SyncNIC.
type nicSync struct {
	NICSyncOptions
	service *FirewallService
	path    ionos.Path
	wanted  NICFirewall
	patch   NICPatch
	rules   *ruleSync
}

// nicPlan is a result together with what it takes to carry it out.
type nicPlan struct {
	*NICSyncResult
	rules          *rulePlan
	before, after  ruleset.Filter
	attach, detach []string
}

func (s *nicSync) readAndPlan(ctx context.Context) (*nicPlan, error) {
	nic, err := s.service.nicKind().ReadAtRest(ctx, s.path)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", s.rules.owner, err)
	}
	rules, err := s.rules.readAndPlan(ctx)
	if err != nil {
		return nil, err
	}
	rules.Warnings = nil // They are about the settings that the NIC has now.
	plan := &nicPlan{NICSyncResult: &NICSyncResult{Rules: rules.SyncResult, Settings: []NICChange{}, DryRun: s.DryRun}, rules: rules}
	plan.before = ruleset.Filter{Active: nic.FirewallActive, Type: string(cmp.Or(nic.FirewallDirection, DirectionIngress))}
	plan.after = ruleset.Filter{Active: s.wanted.Active.Or(plan.before.Active), Type: cmp.Or(string(s.wanted.Direction), plan.before.Type)}

	groups, err := s.planGroups(ctx, plan)
	if err != nil {
		return nil, err
	}
	plan.Settings = append(plan.Settings, s.patch.changes(nic)...)
	plan.Warnings, err = s.warnings(ctx, plan, groups)
	return plan, err
}

// shows reads the NIC once, and reports whether its rules, settings and groups are as wanted.
func (s *nicSync) shows(ctx context.Context) (bool, error) {
	nic, _, err := s.service.getNIC(ctx, s.path)
	if err != nil {
		return false, err
	}
	wanted, isSet := s.wanted.SecurityGroupIDs.Get()
	isMissing := func(id string) bool { return !ionos.HasID(nic.SecurityGroupIDs, id) }
	isExtra := func(id string) bool { return s.Prune && !ionos.HasID(wanted, id) }
	groupsDiffer := isSet && nic.SecurityGroupIDs != nil &&
		(slices.ContainsFunc(wanted, isMissing) || slices.ContainsFunc(nic.SecurityGroupIDs, isExtra))
	return !groupsDiffer && len(s.patch.changes(nic)) == 0 && s.rules.isMetBy(nic.Rules), nil
}

// planGroups returns the ids of the groups that the NIC will have.
func (s *nicSync) planGroups(ctx context.Context, plan *nicPlan) ([]string, error) {
	current, _, err := s.service.api.GroupsAtRest(ctx, s.path)
	wanted, isSet := s.wanted.SecurityGroupIDs.Get()
	if err != nil || !isSet {
		return current, err
	}
	var final []string
	for _, id := range current {
		if s.Prune && !ionos.HasID(wanted, id) {
			plan.detach = append(plan.detach, id)
		} else {
			final = append(final, id)
		}
	}
	for _, id := range wanted {
		if !ionos.HasID(final, id) {
			plan.attach = append(plan.attach, id)
			final = append(final, id)
		}
	}
	if len(plan.attach) > 0 || len(plan.detach) > 0 {
		plan.Settings = append(plan.Settings, NICChange{Field: "securityGroups", Old: joinSorted(current), New: joinSorted(final)})
	}
	return final, nil
}

// warnings reads the groups that matter: those to attach, which must exist, and all if only they can keep the NIC from being shut.
func (s *nicSync) warnings(ctx context.Context, plan *nicPlan, groupIDs []string) ([]FirewallWarning, error) {
	active, direction := plan.after.Active, Direction(plan.after.Type)
	isShut := func(w FirewallWarning) bool { return w.Code == "blocks-everything" }
	warnings := append([]FirewallWarning{}, NICWarnings(active, direction, plan.rules.final)...)
	toRead := plan.attach
	if slices.ContainsFunc(warnings, isShut) {
		inherited, err := s.service.api.AttachedGroups(ctx, s.path.Parent().Parent())
		if err != nil {
			return nil, resilient.HideNotFound(err)
		}
		toRead = slices.Concat(groupIDs, inherited)
	}
	all := slices.Clone(plan.rules.final)
	for _, id := range toRead {
		group, err := s.service.GetSecurityGroupConsistent(ctx, SecurityGroupRef{DatacenterID: s.path[1], GroupID: id})
		if err != nil {
			return nil, fmt.Errorf("reading security group %s: %w", id, resilient.HideNotFound(err))
		}
		for _, rule := range group.Rules {
			if rule.InEffect() {
				all = append(all, rule.FirewallRuleSpec)
			}
		}
	}
	withGroups := NICWarnings(active, direction, all)
	return slices.DeleteFunc(warnings, func(w FirewallWarning) bool { return isShut(w) && !slices.Contains(withGroups, w) }), nil
}

// approve asks the caller, who may take long to answer, and then checks that the plan still holds.
func (s *nicSync) approve(ctx context.Context, plan *nicPlan) (*nicPlan, error) {
	rules, settings, warnings := plan.rules.effects(), slices.Clone(plan.Settings), len(plan.Warnings)
	if err := s.Approve(plan.NICSyncResult); err != nil {
		return plan, err
	}
	current, err := s.readAndPlan(ctx)
	if err != nil {
		return plan, err
	}
	if !slices.Equal(current.rules.effects(), rules) || !slices.Equal(current.Settings, settings) || len(current.Warnings) > warnings {
		return current, fmt.Errorf("%w: %s changed while the plan was waiting for approval, so nothing was written", ErrConflict, s.rules.owner)
	}
	return current, nil
}

func (s *nicSync) apply(ctx context.Context, plan *nicPlan) error {
	changesRules := len(plan.Rules.Changes) > 0
	changesGroups := len(plan.attach) > 0 || len(plan.detach) > 0
	filter := plan.before
	if changesRules || changesGroups {
		filter = plan.before.Towards(plan.after)
		if err := s.setFilter(ctx, plan, plan.before, filter); err != nil {
			return err
		}
	}
	if changesRules && len(plan.attach) > 0 {
		if _, err := s.service.api.ChangeGroups(ctx, s.path, plan.attach, nil); err != nil {
			return err
		}
	}
	if changesRules {
		if err := s.rules.apply(ctx, plan.rules); err != nil {
			return err
		}
		if err := s.rules.verify(ctx, plan.rules); err != nil {
			return err
		}
	}
	if changesGroups {
		if _, err := s.service.api.ChangeGroups(ctx, s.path, plan.attach, plan.detach); err != nil {
			return err
		}
		plan.markDone("securityGroups", true)
	}
	return s.setFilter(ctx, plan, filter, plan.after)
}

func (s *nicSync) setFilter(ctx context.Context, plan *nicPlan, from, to ruleset.Filter) error {
	if from == to {
		return nil
	}
	// A setting that stays is not sent, since that could undo another writer's change to it.
	var patch NICPatch
	if to.Active != from.Active {
		patch.FirewallActive = Some(to.Active)
	}
	if to.Type != from.Type {
		patch.FirewallDirection = Some(Direction(to.Type))
	}
	_, _, err := s.service.patchNIC(ctx, s.path, patch)
	if err == nil {
		plan.markDone("firewallActive", to.Active == plan.after.Active)
		plan.markDone("firewallType", to.Type == plan.after.Type)
	}
	return err
}

func (p *nicPlan) markDone(field string, done bool) {
	for i := range p.Settings {
		if p.Settings[i].Field == field {
			p.Settings[i].Done = done
		}
	}
}
