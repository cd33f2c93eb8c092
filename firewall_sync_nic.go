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
	// Warnings are about what the plan does, and about the NIC as it leaves it, with its groups taken into account.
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

// SyncNIC is [FirewallService.SyncAll] for the rules, groups and firewall settings of one NIC, and keeps
// the same promise about traffic. It reads only that NIC and the groups, and holds the NIC's lock throughout.
// Calling again finishes a call that failed. [ErrNotFound] means that the NIC is gone.
//
// Routes: those of [FirewallService.Sync], [FirewallService.UpdateNIC] and [FirewallService.AttachSecurityGroups].
func (s *FirewallService) SyncNIC(ctx context.Context, ref NICRef, wanted NICFirewall, opts *NICSyncOptions) (*NICSyncResult, error) {
	opts = cmp.Or(opts, &NICSyncOptions{})
	path, pathErr := s.locateMember(ref, wanted.SecurityGroupIDs.Or(nil))
	entry, entryErr := wanted.entry(ref)
	if err := errors.Join(pathErr, entryErr); err != nil {
		return nil, err
	}
	if !opts.DryRun {
		unlock, err := s.api.Lock(ctx, path.Child(nicRules))
		if err != nil {
			return nil, err
		}
		defer unlock()
	}

	server := WantedServer{ID: ref.ServerID, NICs: []WantedNIC{entry}}
	run := &accountSync{
		SyncAllOptions: SyncAllOptions{Prune: opts.Prune, AllowEmpty: true, DryRun: opts.DryRun},
		service:        s, wanted: []WantedDatacenter{{ID: ref.DatacenterID, Servers: []WantedServer{server}}},
		holdsLock: true, onChange: opts.OnChange,
	}
	run.read = func(ctx context.Context) (*accountPlan, error) { return run.readNIC(ctx, ref, path) }
	if opts.Approve != nil {
		run.onApprove = func(plan *accountPlan) error { return opts.Approve(plan.ofOneNIC()) }
	}
	plan, err := run.run(ctx)
	if plan == nil {
		return nil, err
	}
	return plan.ofOneNIC(), err
}

// entry returns the firewall as SyncAll takes it, and all that is wrong with it.
func (wanted NICFirewall) entry(ref NICRef) (WantedNIC, error) {
	entry := WantedNIC{ID: ref.NICID, FirewallActive: wanted.Active, FirewallDirection: wanted.Direction}
	if ids, isSet := wanted.SecurityGroupIDs.Get(); isSet {
		entry.Groups = append([]string{}, ids...)
	}
	if !wanted.KeepRules {
		entry.Rules = append([]FirewallRuleSpec{}, wanted.Rules...)
	} else if len(wanted.Rules) > 0 {
		return entry, rest.Invalid("Rules", "KeepRules is set, so they would not be applied")
	}
	return entry, entry.validate()
}

// readNIC plans from a data center that has only this NIC. It reads each part on two routes, since a cache can hold one.
func (s *accountSync) readNIC(ctx context.Context, ref NICRef, path ionos.Path) (*accountPlan, error) {
	service := s.service
	nic, err := service.nicKind().ReadAtRest(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", ref, err)
	}
	rules := &ruleSync{service: service, owner: ref, rules: path.Child(nicRules)}
	nic.Rules, err = rules.read(ctx)
	if err != nil {
		return nil, err
	}
	nic.SecurityGroupIDs, _, err = service.api.GroupsAtRest(ctx, path)
	if err != nil {
		return nil, err
	}
	server := &Server{ServerRef: ServerRef{DatacenterID: ref.DatacenterID, ServerID: ref.ServerID}, NICs: []*NIC{nic}}
	groups, err := service.groupKind().ListConsistent(ctx, ionos.Path{"datacenters", ref.DatacenterID, "securitygroups"})
	if err == nil && len(groups) > 0 {
		server.SecurityGroupIDs, err = service.api.AttachedGroups(ctx, path.Parent().Parent())
	}
	if err != nil {
		return nil, fmt.Errorf("reading the security groups: %w", resilient.HideNotFound(err))
	}

	plan, err := s.plan(ctx, []*Datacenter{{ID: ref.DatacenterID, Servers: []*Server{server}, SecurityGroups: groups}})
	if err == nil && len(plan.faults) > 0 { // Only a group can be missing.
		return nil, resilient.HideNotFound(errors.Unwrap(plan.faults[0]))
	}
	return plan, err
}

// ofOneNIC returns the plan as SyncNIC reports it.
func (p *accountPlan) ofOneNIC() *NICSyncResult {
	nic := p.nics[0]
	rules := *cmp.Or(nic.rules, ruleGoal{}.plan(nic.existing, nil).SyncResult)
	result := &NICSyncResult{Rules: &rules, Settings: []NICChange{}, Warnings: []FirewallWarning{}, DryRun: p.DryRun}
	changes := []RuleChange{}
	groups := NICChange{Field: "securityGroups", Old: joinIDs(nic.before.groups), New: joinIDs(nic.after.groups), Done: true}
	for _, step := range p.Steps {
		if step.Group != nil {
			groups.Done = groups.Done && step.Done
		}
		if step.Rules != nil {
			changes = append(changes, step.Rules.Changes...)
		}
		if step.Rules != nil && (step.Done || step == p.Failed) {
			rules.Rules, rules.Unlisted = step.Rules.Rules, step.Rules.Unlisted
		}
		for _, change := range step.settings {
			change.Done = step.Done
			result.Settings = append(result.Settings, change)
		}
	}
	if groups.Old != groups.New {
		result.Settings = slices.Insert(result.Settings, 0, groups)
	}
	rules.Changes, rules.DryRun = changes, p.DryRun

	warnings := p.Warnings
	if len(p.Steps) == 0 {
		warnings = nic.firewallAt(afterPlan).warnings()
	}
	for _, warning := range warnings {
		warning.Subject = ""
		result.Warnings = append(result.Warnings, warning)
	}
	return result
}

func joinIDs(objects []*node) string {
	ids := make([]string, len(objects))
	for i, object := range objects {
		ids[i] = object.ID
	}
	return joinSorted(ids)
}
