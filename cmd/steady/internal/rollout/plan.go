package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/cmd/steady/internal/input"
)

// Plan is what it takes to make an account match a file.
type Plan struct {
	Steps    []*Step
	Warnings []Warning
	// Unlisted counts the rules and attachments that the file lacks, and that stay without prune.
	Unlisted int
	// Emptied has the owners that would lose all their rules.
	Emptied []*Object
}

// LookupError lists the names in a file that do not pick out one object.
type LookupError struct {
	Faults input.Faults
	// NotFound is true if all of them are missing, and none is ambiguous or repeated.
	NotFound bool
}

func (e *LookupError) Error() string { return e.Faults.Error() }

// Effects is [Step.Effects] for all the steps.
func (p *Plan) Effects() []string {
	var effects []string
	for _, s := range p.Steps {
		effects = append(effects, s.Effects()...)
	}
	return effects
}

// New plans a file against an inventory, which must hold the data centers that it
// names. With prune, rules and attachments that a list in the file lacks are removed.
func New(inventory *steady.Inventory, file []input.Datacenter, prune bool) (*Plan, error) {
	p := &planner{inventory: inventory, prune: prune, lookup: LookupError{NotFound: true}, firstLines: map[string]int{}}
	for _, wanted := range file {
		p.datacenter(wanted)
	}
	if len(p.lookup.Faults) > 0 {
		return nil, &p.lookup
	}
	if p.err != nil {
		return nil, p.err
	}
	// Without a reason to wait, steps go in this order: a firewall's settings come last.
	kinds := []Kind{CreateGroup, UpdateGroup, SyncRules, Attach, Detach, UpdateNIC}
	slices.SortStableFunc(p.Steps, func(a, b *Step) int { return slices.Index(kinds, a.Kind) - slices.Index(kinds, b.Kind) })
	var err error
	p.Steps, err = order(p.Steps)
	if err != nil {
		return nil, err
	}
	return &p.Plan, nil
}

func key(ref input.Ref) string { return cmp.Or(ref.ID, ref.Name) }

type planner struct {
	Plan
	inventory *steady.Inventory
	prune     bool
	lookup    LookupError
	err       error
	// firstLines has, by id, the line on which the file lists an object.
	firstLines map[string]int
}

// addFault records that a line of the file cannot be used.
func (p *planner) addFault(line int, err error) {
	p.lookup.Faults = append(p.lookup.Faults, input.Fault{Line: line, Message: err.Error()})
	p.lookup.NotFound = p.lookup.NotFound && errors.Is(err, steady.ErrNotFound)
}

// markListed notes where the file lists an object. It refuses one that is listed twice, as by name and by id.
func (p *planner) markListed(ref input.Ref, id string) error {
	if first, repeated := p.firstLines[id]; repeated {
		return fmt.Errorf("%q is on line %d too", key(ref), first)
	}
	p.firstLines[id] = ref.Line
	return nil
}

func (p *planner) datacenter(wanted input.Datacenter) {
	dc, err := p.inventory.FindDatacenter(key(wanted.Ref))
	if err == nil {
		err = p.markListed(wanted.Ref, dc.ID)
	}
	if err != nil {
		p.addFault(wanted.Line, err)
		return
	}
	m := newModel(dc)
	for _, group := range wanted.Groups {
		p.group(m, group)
	}
	for _, server := range wanted.Servers {
		p.server(m, server)
	}
	m.fillNICs(p.Steps)
	p.Warnings = append(p.Warnings, m.warnings()...)
}

func (p *planner) group(m *model, wanted input.Group) {
	existing, err := p.inventory.FindSecurityGroup(m.dc.ID, key(wanted.Ref))
	if errors.Is(err, steady.ErrNotFound) && wanted.ID == "" && !input.IsUUID(wanted.Name) {
		p.createGroup(m, wanted)
		return
	}
	if err == nil {
		err = p.markListed(wanted.Ref, existing.GroupID)
	}
	if err != nil {
		p.addFault(wanted.Line, err)
		return
	}
	group := m.byID[existing.GroupID]
	if description, isSet := wanted.Description.Get(); isSet && description != existing.Description {
		p.Steps = append(p.Steps, &Step{
			Kind: UpdateGroup, Subject: group.Object, Description: fmt.Sprintf("set the description to %q", description),
			groupSpec: steady.SecurityGroupSpec{Description: description},
		})
	}
	p.rules(group, existing.Rules, wanted.Rules)
	p.Warnings = append(p.Warnings, Warnings(group.String(), steady.RuleWarnings(group.after.rules))...)
}

func (p *planner) createGroup(m *model, wanted input.Group) {
	spec := steady.SecurityGroupSpec{Name: wanted.Name, Description: wanted.Description.Or(""), Rules: wanted.Rules}
	if err := spec.Validate(); err != nil {
		p.addFault(wanted.Line, err)
		return
	}
	rules, err := steady.PlanRules(nil, wanted.Rules, nil)
	p.err = cmp.Or(p.err, err)
	group := m.addGroup(wanted.Name, wanted.Rules)
	p.Steps = append(p.Steps, &Step{Kind: CreateGroup, Subject: group.Object, Description: "create it", Rules: rules, groupSpec: spec})
}

func (p *planner) server(m *model, wanted input.Server) {
	existing, err := p.inventory.FindServer(m.dc.ID, key(wanted.Ref))
	if err == nil {
		err = p.markListed(wanted.Ref, existing.ServerID)
	}
	if err != nil {
		p.addFault(wanted.Line, err)
		return
	}
	p.attachments(m, m.byID[existing.ServerID], wanted.Groups)
	for _, wantedNIC := range wanted.NICs {
		nic, err := p.inventory.FindNIC(m.dc.ID, existing.ServerID, key(wantedNIC.Ref))
		if err == nil {
			err = p.markListed(wantedNIC.Ref, nic.NICID)
		}
		if err != nil {
			p.addFault(wantedNIC.Line, err)
			continue
		}
		node := m.byID[nic.NICID]
		node.listed, node.offAsWanted = true, wantedNIC.FirewallActive == steady.Some(false)
		p.rules(node, nic.Rules, wantedNIC.Rules)
		p.attachments(m, node, wantedNIC.Groups)
		p.settings(node, wantedNIC)
	}
}

func (p *planner) rules(owner *node, existing []*steady.FirewallRule, wanted []steady.FirewallRuleSpec) {
	if wanted == nil {
		return
	}
	plan, err := steady.PlanRules(existing, wanted, &steady.SyncOptions{Prune: p.prune})
	if err != nil {
		p.err = cmp.Or(p.err, fmt.Errorf("%s: %w", owner, err))
		return
	}
	p.Unlisted += len(plan.Unlisted)
	owner.after.rules = slices.Concat(wanted, SpecsOf(plan.Unlisted))
	if len(plan.Changes) == 0 {
		return
	}
	if len(owner.after.rules) == 0 {
		p.Emptied = append(p.Emptied, owner.Object)
	}
	step := &Step{
		Kind: SyncRules, Subject: owner.Object, Description: "change the rules", Rules: plan,
		wanted: wanted, prune: p.prune, existing: existing,
	}
	step.widens = len(steady.WidenedRules(owner.before.rules, owner.after.rules)) > 0
	step.narrows = len(steady.WidenedRules(owner.after.rules, owner.before.rules)) > 0
	p.Steps = append(p.Steps, step)
}

func (p *planner) attachments(m *model, member *node, wanted []input.GroupRef) {
	if wanted == nil {
		return
	}
	var groups []*node
	for _, ref := range wanted {
		group := m.created[ref.NameOrID]
		if group == nil {
			existing, err := p.inventory.FindSecurityGroup(m.dc.ID, ref.NameOrID)
			if err != nil {
				p.addFault(ref.Line, err)
				continue
			}
			group = m.byID[existing.GroupID]
		}
		if slices.Contains(groups, group) {
			continue
		}
		groups = append(groups, group)
		if !slices.Contains(member.before.groups, group) {
			p.Steps = append(p.Steps, &Step{
				Kind: Attach, Subject: member.Object, Group: group.Object, Description: "attach " + group.String(), widens: true,
			})
		}
	}
	for _, group := range member.before.groups {
		switch {
		case slices.Contains(groups, group):
		case p.prune:
			p.Steps = append(p.Steps, &Step{
				Kind: Detach, Subject: member.Object, Group: group.Object, Description: "detach " + group.String(), narrows: true,
			})
		default:
			p.Unlisted++
			groups = append(groups, group)
		}
	}
	member.after.groups = groups
}

func (p *planner) settings(nic *node, wanted input.NIC) {
	before := nic.before.Settings
	after := Settings{wanted.FirewallActive.Or(before.Active), cmp.Or(wanted.FirewallDirection, before.Direction)}
	nic.after.Settings = after
	if after == before {
		return
	}
	step := &Step{Kind: UpdateNIC, Subject: nic.Object, Description: strings.Join(before.Changes(after), ", and ")}
	if after.Active != before.Active {
		step.nicPatch.FirewallActive = steady.Some(after.Active)
	}
	if after.Direction != before.Direction {
		step.nicPatch.FirewallDirection = steady.Some(after.Direction)
	}
	for _, direction := range ruleDirections {
		step.widens = step.widens || (before.filters(direction) && !after.filters(direction))
		step.narrows = step.narrows || (!before.filters(direction) && after.filters(direction))
	}
	p.Steps = append(p.Steps, step)
}
