package plan

import (
	"cmp"
	"slices"
)

// Plan returns the writes that take the node to the request, in order. It is empty
// if the node is there already. Every refusal matches [steady.ErrInvalid].
//
// A plan that is cut short after any step leaves a state from which the same
// request plans the rest. To that end a port is marked before it comes off its
// link, and a bond is recorded on a port before the port leaves it.
func Plan(s *State, r Request) ([]Step, error) {
	g, err := newGoal(s, r)
	if err != nil {
		return nil, err
	}
	p := newPlanner(g)

	// The switch hears nothing of these.
	p.createBonds()
	p.giveUpDetachedManagement()
	p.preparePorts()
	p.rememberBonds()

	for _, t := range g.targets {
		p.removeSubports(t)
	}
	for _, t := range g.targets {
		if p.isDetached(t) {
			p.addSubports(t)
		}
	}

	p.startMaintenance()
	p.detach()
	p.moveMembers()
	p.attach()

	p.emptyUnusedTrunks()
	for _, t := range g.targets {
		p.addSubports(t)
	}
	p.endMaintenance()
	p.cleanUp()
	return p.steps, nil
}

// planner collects the steps, and tracks what those so far have changed.
type planner struct {
	*goal
	steps []Step

	used            map[string]Claim  // It gives the job of each Neutron port that the goal needs.
	parents         map[string]string // It gives, for each subport, the parent of its trunk.
	marked          map[string]bool   // It holds the keys of the marks that this plan adds.
	unused          []NeutronPort     // These ports have no place in the goal, and are yet to be given up.
	ownsMaintenance bool              // Maintenance is on, and a conversion turned it on.
	trunkMade       map[string]bool   // It holds the parents of the trunks that this plan creates.
}

func newPlanner(g *goal) *planner {
	p := &planner{
		goal: g, used: map[string]Claim{}, parents: map[string]string{},
		marked: map[string]bool{}, trunkMade: map[string]bool{},
		ownsMaintenance: g.state.InOurMaintenance(),
	}
	p.used[g.management.ID] = g.state.managementClaim()
	for _, t := range g.targets {
		for _, s := range t.slots() {
			p.used[s.port] = s.claim
		}
	}
	lent := g.lentPorts()
	for _, port := range g.state.sortedNeutronPorts() {
		for _, sub := range port.subports() {
			p.parents[sub.Port] = port.ID
		}
		if _, isUsed := p.used[port.ID]; !isUsed && !lent[port.ID] {
			p.unused = append(p.unused, port)
		}
	}
	return p
}

func (p *planner) add(step Step) { p.steps = append(p.steps, step) }

// portStep starts a step about a Neutron port that exists.
func (p *planner) portStep(kind Kind, port NeutronPort) Step {
	step := Step{Kind: kind, Port: port.ID, Network: p.state.Network(port.Network), Addresses: port.Addresses}
	if port.Trunk != nil {
		step.Trunk = port.Trunk.ID
	}
	return step
}

func (p *planner) createBonds() {
	for _, link := range p.links {
		members := p.portsAtEnd(link)
		if !link.Exists && len(members) > 0 {
			p.add(Step{Kind: CreateBond, Link: link.ref(), MAC: members[0].MAC, Binding: Binding{BondMode: p.BondMode}})
		}
	}
}

// rememberBonds records a port's bond before the port leaves it, unless the node can only have one.
func (p *planner) rememberBonds() {
	if len(p.state.Ports) < portsForTwoBonds && len(p.state.Groups) < 2 {
		return
	}
	for _, port := range p.state.Ports {
		if port.Group != "" && p.groups[port.ID] == "" && port.LastGroup != port.Group {
			p.add(Step{Kind: RememberBond, Link: p.ref(port.ID), Bond: p.ref(port.Group)})
		}
	}
}

func (p *planner) ref(id string) Ref {
	for _, link := range p.links {
		if link.ID == id {
			return link.ref()
		}
	}
	return Ref{ID: id, Name: id}
}

func (p *planner) movingPorts() []Port {
	return slices.DeleteFunc(slices.Clone(p.state.Ports), func(port Port) bool { return port.Group == p.groups[port.ID] })
}

func (p *planner) startMaintenance() {
	if len(p.movingPorts()) > 0 && !p.state.Maintenance {
		p.add(Step{Kind: StartMaintenance})
		p.ownsMaintenance = true
	}
}

func (p *planner) endMaintenance() {
	if p.ownsMaintenance {
		p.add(Step{Kind: EndMaintenance})
	}
}

func (p *planner) moveMembers() {
	for _, port := range p.movingPorts() {
		kind := Join
		if p.groups[port.ID] == "" {
			kind = Leave
		}
		p.add(Step{Kind: kind, Link: p.ref(port.ID), Bond: p.ref(cmp.Or(p.groups[port.ID], port.Group))})
	}
}

// isInPlace reports whether the target's VIF can stay attached throughout. Neutron
// learns a bond's members only from an attach, so any change of them needs a new one.
func (p *planner) isInPlace(t *target) bool {
	return t.link.VIF == t.native.port && !p.membersChange(t.link) && p.state.Problem(t.link) == ""
}

// isDetached reports whether the target's VIF is off the switch before the plan starts.
func (p *planner) isDetached(t *target) bool {
	return p.state.NeutronPorts[t.native.port].Binding.Host == ""
}

// losesVIF reports whether the link's VIF comes off, for good or for a moment.
func (p *planner) losesVIF(link Link) bool {
	stays := slices.ContainsFunc(p.targets, func(t *target) bool { return t.link.ID == link.ID && p.isInPlace(t) })
	return link.VIF != "" && !stays
}

// detach takes bond0 last, so that management is down for as short a time as it can be.
func (p *planner) detach() {
	for _, port := range p.state.Forgotten() {
		step := p.portStep(Unbind, port)
		step.DropsLink = !port.Binding.Failed
		p.add(step)
	}
	for _, link := range slices.Backward(p.links) {
		if !p.losesVIF(link) {
			continue
		}
		step := Step{Kind: Detach, Port: link.VIF}
		if vif, exists := p.state.NeutronPorts[link.VIF]; exists {
			step = p.portStep(Detach, vif)
			step.Claim = p.used[vif.ID]
			step.DropsLink = vif.Binding.Host != "" && !vif.Binding.Failed
		}
		step.Link = link.ref()
		p.add(step)
	}
}

func (p *planner) attach() {
	for _, t := range p.targets {
		if !p.isInPlace(t) {
			p.add(Step{
				Kind: Attach, Link: t.link.ref(), Port: t.native.port, Network: t.native.network, Claim: t.native.claim,
				Binding: t.link.binding(p.state.NodeID, t.ports),
			})
		}
	}
}
