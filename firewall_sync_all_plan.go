package steady

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/rest"
)

// accountPlan is what it takes to make an account as wanted. Making it takes no request.
type accountPlan struct {
	*SyncAllResult
	options    SyncAllOptions
	superseded map[string]bool

	faults entryErrors
	// listed has, by the id of each object that has an entry, the name or id that the entry gives.
	listed map[string]string
	// nics are all those of the wanted data centers.
	nics []*node
	// pending tells of a wanted object that a write is still changing. The plan is then of no use yet.
	pending string
	// withNamesakes are the owners that would keep an unlisted rule which has the name of a wanted one.
	withNamesakes []*node
	// emptied are the owners that would lose all their rules.
	emptied []*node
}

// newAccountPlan finds the steps, in no order yet. superseded has the ids of rules that an earlier sync has replaced.
func newAccountPlan(datacenters []*Datacenter, wanted []WantedDatacenter, options SyncAllOptions, superseded []string) *accountPlan {
	p := &accountPlan{
		SyncAllResult: &SyncAllResult{Steps: []*FirewallStep{}, Warnings: []FirewallWarning{}},
		options:       options, superseded: setOf(superseded), listed: map[string]string{},
	}
	index := indexDatacenters(datacenters)
	for i, entry := range wanted {
		at := accountEntry.item("datacenters", i)
		if dc := lookUp(p, at, index, entry.Name, entry.ID); dc != nil {
			p.planDatacenter(at, dc, entry)
		}
	}
	return p
}

// isEmpty reports whether the account is as wanted.
func (p *accountPlan) isEmpty() bool { return len(p.Steps) == 0 && len(p.faults) == 0 }

// isSame reports whether two reads have led to the same plan.
func (p *accountPlan) isSame(other *accountPlan) bool {
	sorted := func(p *accountPlan) []string { return slices.Sorted(slices.Values(p.effects())) }
	return len(p.faults) == len(other.faults) && slices.Equal(sorted(p), sorted(other))
}

// finish refuses a plan that cannot be carried out. Otherwise it orders the steps, and adds the warnings.
func (p *accountPlan) finish() error {
	if len(p.faults) > 0 {
		return errors.Join(p.faults...)
	}
	if len(p.emptied) > 0 && !p.options.AllowEmpty {
		return rest.Invalid("AllowEmpty", "%s would lose every rule: set AllowEmpty if that is meant", firstOf(p.emptied[0], len(p.emptied)))
	}
	var err error
	p.Steps, err = p.orderSteps()
	if err != nil {
		return err
	}
	p.addWarnings()
	return nil
}

// lookUp returns the object that an entry names. It returns nil after it has recorded a fault.
func lookUp[T any](p *accountPlan, at entry, index nameIndex[T], name, id string) *T {
	nameOrID := cmp.Or(id, name)
	found, err := index.find(nameOrID)
	if err != nil {
		p.faults.add(at, err)
		return nil
	}
	foundID, _, _ := index.describe(found)
	if first := p.listed[foundID]; first != "" {
		p.faults.add(at, rest.Invalid(index.kind, "%.200q is listed twice: the other entry calls it %.200q", nameOrID, first))
		return nil
	}
	p.listed[foundID] = nameOrID
	return found
}

func (p *accountPlan) planDatacenter(at entry, dc *Datacenter, wanted WantedDatacenter) {
	g := newGraph(dc)
	for i, group := range wanted.Groups {
		p.planGroup(at.item("groups", i), g, group)
	}
	servers := indexServers(dc.Servers)
	for i, entry := range wanted.Servers {
		serverEntry := at.item("servers", i)
		if server := lookUp(p, serverEntry, servers, entry.Name, entry.ID); server != nil {
			p.planServer(serverEntry, g, server, entry)
		}
	}
	g.linkGroups()
	for _, group := range g.deleted {
		p.planDeletion(group)
	}
	p.nics = append(p.nics, g.nics...)
}

func (p *accountPlan) planGroup(at entry, g *graph, wanted WantedGroup) {
	_, err := g.groups.find(cmp.Or(wanted.ID, wanted.Name))
	isMissing := errors.Is(err, ErrNotFound)
	if isMissing && wanted.Delete {
		g.gone = append(g.gone, wanted.Name, wanted.ID)
		return
	}
	if isMissing && wanted.ID == "" && uuid.Validate(wanted.Name) != nil {
		p.planCreation(at, g, wanted)
		return
	}
	existing := lookUp(p, at, g.groups, wanted.Name, wanted.ID)
	if existing == nil {
		return
	}
	group := g.byID[existing.GroupID]
	group.entry = at
	p.notePending(group, existing.State)
	if wanted.Delete {
		g.deleted = append(g.deleted, group)
		return
	}
	description := wanted.Description.Or("")
	if !wanted.Description.IsZero() && description != existing.Description {
		step := p.addStep(FirewallUpdateGroup, group, fmt.Sprintf("set the description to %q", description))
		step.groupSpec.Description = description
	}
	p.planRules(group, wanted.Rules)
}

func (p *accountPlan) planCreation(at entry, g *graph, wanted WantedGroup) {
	spec := SecurityGroupSpec{Name: wanted.Name, Description: wanted.Description.Or(""), Rules: wanted.Rules}
	err := spec.Validate()
	if g.created[wanted.Name] != nil {
		err = rest.Invalid("security group", "%.200q is listed twice", wanted.Name)
	}
	if err != nil {
		p.faults.add(at, err)
		return
	}
	rules := ruleGoal{wanted: wanted.Rules}.plan(nil, nil)
	step := p.addStep(FirewallCreateGroup, g.addGroup(wanted.Name, rules.final), "create it")
	step.Rules, step.groupSpec = rules.SyncResult, spec
}

// planDeletion refuses to delete a group that would still have a member, which would lose its traffic unasked.
func (p *accountPlan) planDeletion(group *node) {
	if members := group.after.members; len(members) > 0 {
		p.faults.add(group.entry, rest.Invalid("delete", "%s would still be attached to %s", group, firstOf(members[0], len(members))))
		return
	}
	step := p.addStep(FirewallDeleteGroup, group, "delete it")
	step.Rules = ruleGoal{prune: true}.plan(group.existing, nil).SyncResult
}

func (p *accountPlan) planServer(at entry, g *graph, server *Server, wanted WantedServer) {
	if wanted.Groups != nil || wanted.Detach != nil {
		p.notePending(g.byID[server.ServerID], server.State)
	}
	p.planAttachments(at, "serverGroups", g, g.byID[server.ServerID], wanted.Groups, wanted.Detach)
	nics := indexNICs(server.NICs)
	for i, entry := range wanted.NICs {
		nicEntry := at.item("nics", i)
		existing := lookUp(p, nicEntry, nics, entry.Name, entry.ID)
		if existing == nil {
			continue
		}
		nic := g.byID[existing.NICID]
		p.notePending(nic, existing.State)
		p.planRules(nic, entry.Rules)
		p.planAttachments(nicEntry, "groups", g, nic, entry.Groups, entry.Detach)
		p.planSettings(nic, existing, entry)
	}
}

// notePending catches a pending write that the request log does not show.
func (p *accountPlan) notePending(n *node, state string) {
	isBusy := func(rule *FirewallRule) bool { return rule.State == ionos.StateBusy }
	if state == ionos.StateBusy || slices.ContainsFunc(n.existing, isBusy) {
		p.pending = "a write to " + n.String() + " is pending"
	}
}

func (p *accountPlan) planRules(owner *node, wanted []FirewallRuleSpec) {
	if wanted == nil {
		return
	}
	owner.goal = ruleGoal{wanted: wanted, prune: p.options.Prune}
	rules := owner.goal.plan(owner.existing, p.superseded)
	owner.rules, owner.after.rules = rules.SyncResult, rules.final
	p.Unlisted += len(rules.Unlisted)
	if hasNamesake(rules.Unlisted, wanted) {
		p.withNamesakes = append(p.withNamesakes, owner)
	}
	if len(rules.Changes) == 0 {
		return
	}
	if len(owner.after.rules) == 0 && len(owner.before.rules) > 0 {
		p.emptied = append(p.emptied, owner)
	}
	step := p.addStep(FirewallSyncRules, owner, "change the rules")
	step.Rules, step.goal = rules.SyncResult, owner.goal
	step.mayOpen = len(WidenedRules(owner.before.rules, owner.after.rules)) > 0
	step.mayCut = len(WidenedRules(owner.after.rules, owner.before.rules)) > 0
}

// hasNamesake reports whether one of the rules has the name of a wanted one.
func hasNamesake(rules []*FirewallRule, wanted []FirewallRuleSpec) bool {
	names := namesOf(wanted)
	return slices.ContainsFunc(rules, func(rule *FirewallRule) bool { return names[rule.Name] })
}

// planAttachments takes the JSON name of the member's list of groups, for faults.
func (p *accountPlan) planAttachments(at entry, list string, g *graph, member *node, attach, detach []string) {
	wanted := p.findGroups(at, list, g, attach)
	isGone := func(nameOrID string) bool { return slices.Contains(g.gone, nameOrID) }
	member.unwanted = p.findGroups(at, "Detach", g, slices.DeleteFunc(slices.Clone(detach), isGone))
	member.after.groups = slices.Clone(wanted)
	for _, group := range wanted {
		if slices.Contains(member.unwanted, group) {
			p.faults.add(at, rest.Invalid("Detach", "%s is to be attached too", group))
		}
		if !slices.Contains(member.before.groups, group) {
			step := p.addStep(FirewallAttachGroup, member, "attach "+group.String())
			step.Group, step.group, step.mayOpen = group.FirewallObject, group, true
		}
	}
	for _, group := range member.before.groups {
		isUnlisted := attach != nil && !slices.Contains(wanted, group)
		switch {
		case slices.Contains(wanted, group):
		case slices.Contains(member.unwanted, group), isUnlisted && p.options.Prune:
			step := p.addStep(FirewallDetachGroup, member, "detach "+group.String())
			step.Group, step.group, step.mayCut = group.FirewallObject, group, true
		default:
			member.after.groups = append(member.after.groups, group)
			if isUnlisted {
				p.Unlisted++
			}
		}
	}
}

// findGroups returns each group that a list names, once.
func (p *accountPlan) findGroups(at entry, list string, g *graph, namesOrIDs []string) []*node {
	var groups []*node
	for i, nameOrID := range namesOrIDs {
		group, err := g.findGroup(nameOrID)
		p.faults.add(at.item(list, i), err)
		if err == nil && !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
	}
	return groups
}

func (p *accountPlan) planSettings(nic *node, existing *NIC, wanted WantedNIC) {
	before := nic.before.filter
	after := before.with(wanted.FirewallActive, wanted.FirewallDirection)
	nic.after.filter = after
	// A setting that stays is not sent, since that could undo another writer's change to it.
	var patch NICPatch
	if after.active != before.active {
		patch.FirewallActive = Some(after.active)
	}
	if after.direction != before.direction {
		patch.FirewallDirection = Some(after.direction)
	}
	if step := p.addPatch(nic, existing, patch); step != nil {
		step.changesFilter = true
		step.mayOpen, step.mayCut = len(before.opens(after)) > 0, len(after.opens(before)) > 0
	}
	p.addPatch(nic, existing, wanted.Patch)
}

// addPatch returns nil if the patch would change nothing.
func (p *accountPlan) addPatch(nic *node, existing *NIC, patch NICPatch) *FirewallStep {
	changes := patch.changes(existing)
	if len(changes) == 0 {
		return nil
	}
	var descriptions []string
	for _, change := range changes {
		descriptions = append(descriptions, change.describe())
	}
	step := p.addStep(FirewallUpdateNIC, nic, strings.Join(descriptions, ", and "))
	step.patch, step.settings = patch, changes
	return step
}

func (p *accountPlan) addStep(kind FirewallStepKind, subject *node, description string) *FirewallStep {
	step := &FirewallStep{Kind: kind, Subject: subject.FirewallObject, Description: description, subject: subject}
	p.Steps = append(p.Steps, step)
	return step
}
