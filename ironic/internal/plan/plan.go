package plan

import (
	"cmp"
	"maps"
	"slices"
)

// Plan returns the writes that take the node to the request, in order. It is empty
// if the node is there already. Every refusal matches [steady.ErrInvalid].
//
// A plan that is cut short after any step leaves a state from which the same
// request plans the rest. To that end a port is marked before it comes off its
// link, and a bond is recorded on a port before the port leaves it.
func Plan(s *State, r Request) ([]Step, error) {
	if r.Action == Release {
		return release(s, r)
	}
	g, err := newGoal(s, r)
	if err != nil {
		return nil, err
	}
	p := newPlanner(g)

	p.phase = Prepare
	p.tryLiveTrunks()
	p.createBonds()
	p.giveUpDetachedManagement()
	p.preparePorts()
	p.fillTrunks()

	p.changeLinks()
	p.clearIdleLinks()
	p.keepDetachedManagement()

	p.phase = CleanUp
	p.cleanUp()
	return p.steps, nil
}

// changeLinks does all that it can before the management port comes off, so that management
// is down only for the driver's own unplug and plug. Ironic lets members change under a VIF.
func (p *planner) changeLinks() {
	p.rememberBonds()
	p.markTrunkMode()

	p.phase = Change
	p.setAddresses()
	p.removeSubports()
	p.fillTrunks()
	p.startMaintenance()
	p.detachEarly()
	p.deleteTrunksOfNewSubports()
	p.fillTrunks()
	p.moveMembers()
	p.setModes()
	p.endMaintenance()
	p.detachIf(func(Link) bool { return true })
	p.fillTrunks()
	p.attach()
}

// planner collects the steps, and tracks what those so far have changed.
type planner struct {
	*goal
	steps []Step
	phase Phase

	used            map[string]Claim // It gives the job of each Neutron port that the goal needs.
	unused          []NeutronPort    // These ports have no place in the goal, and are yet to be given up.
	ownsMaintenance bool             // Maintenance is on, and a conversion turned it on.

	// These are by the id of a Neutron port.
	held    map[string]bool         // It is attached or bound to the node.
	trunks  map[string]map[int]bool // It has a trunk, with these tags.
	parents map[string]string       // It is a subport of this port's trunk.
	marks   map[string][]Claim
	added   map[string]bool // It is a subport that this plan adds.
}

func newPlanner(g *goal) *planner {
	p := &planner{
		goal: g, used: g.usedPorts(), ownsMaintenance: g.state.InOurMaintenance(),
		held: map[string]bool{}, trunks: map[string]map[int]bool{}, parents: map[string]string{}, marks: map[string][]Claim{},
		added: map[string]bool{},
	}
	for _, link := range g.links {
		p.held[link.VIF] = link.VIF != ""
	}
	for _, port := range g.state.Forgotten() {
		p.held[port.ID] = true
	}
	keep := g.lentPorts()
	maps.Copy(keep, g.frozenPorts())
	for _, port := range g.state.sortedNeutronPorts() {
		p.marks[port.ID] = slices.Clone(port.Marks)
		if port.Trunk != nil {
			p.trunks[port.ID] = map[int]bool{}
		}
		for _, sub := range port.subports() {
			p.parents[sub.Port] = port.ID
			p.trunks[port.ID][sub.Tag] = true
		}
		if _, isUsed := p.used[port.ID]; !isUsed && !keep[port.ID] {
			p.unused = append(p.unused, port)
		}
	}
	return p
}

func (p *planner) add(step Step) {
	step.Phase = p.phase
	p.steps = append(p.steps, step)
}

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
			p.add(Step{Kind: CreateBond, Link: link.ref(), MAC: p.freeMAC(members), Binding: Binding{BondMode: cmp.Or(p.modes[link.ID], p.BondMode)}})
		}
	}
}

// freeMAC returns the address of the first member that no group has, or "". Ironic gives no two groups the same one.
func (p *planner) freeMAC(members []Port) string {
	for _, member := range members {
		if !slices.ContainsFunc(p.state.Groups, func(g Group) bool { return g.MAC == member.MAC }) {
			return member.MAC
		}
	}
	return ""
}

func (p *planner) setModes() {
	for _, link := range p.links {
		if link.Exists && p.modes[link.ID] != "" {
			p.add(Step{Kind: SetBondMode, Link: link.ref(), Binding: Binding{BondMode: p.modes[link.ID]}})
		}
	}
}

// rememberBonds records a port's bond before the port leaves it, unless the node can only have one.
func (p *planner) rememberBonds() {
	if len(p.state.cabledPorts()) < portsForTwoBonds && len(p.state.Groups) < 2 {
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

// moveMembers lets ports leave before others join, because Ironic checks a new member against those that are there.
func (p *planner) moveMembers() {
	for _, port := range p.movingPorts() {
		if port.Group != "" {
			p.add(Step{Kind: Leave, Link: p.ref(port.ID), Bond: p.ref(port.Group)})
		}
	}
	for _, port := range p.movingPorts() {
		if group := p.groups[port.ID]; group != "" {
			p.add(Step{Kind: Join, Link: p.ref(port.ID), Bond: p.ref(group)})
		}
	}
}
