package plan

import "slices"

// release plans the removal of all that conversions have left on a node. On a deployed node, the VLANs that they
// have put on the wire go only with DetachVLANs. A bond of ours that has members goes only with ChangeBonds.
func release(s *State, r Request) ([]Step, error) {
	g := unchangedGoal(s, r)
	g.dissolveOurBonds()
	for _, link := range g.links {
		vif := s.NeutronPorts[link.VIF]
		g.frozen[link.VIF] = link.VIF != "" && !vif.isOurs()
		if err := g.checkRelease(link, vif); err != nil {
			return nil, err
		}
	}
	for _, port := range s.Forgotten() {
		g.frozen[port.ID] = !port.isOurs()
	}

	p := newPlanner(g)
	p.phase = Change
	for _, parent := range p.parentsByLink() {
		p.removeFromTrunk(parent, g.releasedSubports(parent))
	}
	p.startMaintenance()
	p.detachEarly()
	p.detachIf(func(Link) bool { return true })
	p.moveMembers()
	p.endMaintenance()

	p.phase = CleanUp
	p.releasePorts()
	p.releaseBonds()
	return p.steps, nil
}

func (g *goal) dissolveOurBonds() {
	for _, port := range g.state.Ports {
		if g.ChangeBonds && port.Group != "" && g.state.isOurBond(port.Group) {
			g.groups[port.ID] = ""
		}
	}
}

func (g *goal) checkRelease(link Link, vif NeutronPort) error {
	isLive := vif.Binding.Active && !g.state.Undeployed
	switch {
	case g.frozen[link.VIF] && g.membersChange(link):
		return refuse("node", "%s has a VIF that another tool attached, so it cannot be taken apart", link.Name)
	case !isLive:
	case vif.isOurs() && (!g.DetachVLANs || !g.mayDropLinks()):
		return refuse("DetachVLANs", "the node is deployed, and %s would go down with %s: set DetachVLANs and set DropLinks to allow it", link.Name, g.describeVLANs(vif))
	case len(g.releasedSubports(vif)) > 0 && !g.DetachVLANs:
		return refuse("DetachVLANs", "the node is deployed, and %s would lose %s: set DetachVLANs to allow it", link.Name, Step{}.DescribeTags(g.releasedSubports(vif)))
	}
	return nil
}

// releasedSubports returns the subports that we made, those that we put into a trunk of ours, and all of a parent that is deleted.
func (g *goal) releasedSubports(parent NeutronPort) []Subport {
	if g.state.isOnAnotherHost(parent) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(parent.subports()), func(sub Subport) bool {
		port := g.state.NeutronPorts[sub.Port]
		return !parent.isOurs() && !port.isOurs() && (!parent.Trunk.Ours || !port.isClaimed())
	})
}

// releasePorts goes by what makes a port findable: trunks go before their parents' marks. A trunk that carries another tool's subports stays.
func (p *planner) releasePorts() {
	lent := p.lentPorts()
	for _, parent := range p.parentsByLink() {
		isEmpty := len(p.trunks[parent.ID]) == 0
		if isEmpty && !lent[parent.ID] && (parent.Trunk.Ours || parent.isOurs()) {
			p.deleteTrunk(parent)
		}
	}
	for _, port := range p.state.sortedNeutronPorts() {
		if !port.isOurs() || lent[port.ID] {
			p.unmarkIf(port, func(Claim) bool { return true })
			continue
		}
		p.deletePort(port)
	}
}

func (p *planner) releaseBonds() {
	for _, port := range p.state.Ports {
		if port.LastGroup != "" {
			p.add(Step{Kind: ForgetBond, Link: p.ref(port.ID)})
		}
	}
	for _, link := range p.links {
		if link.IsBond && link.Exists && len(p.portsAtEnd(link)) == 0 && !p.frozen[link.VIF] && p.state.isOurBond(link.ID) {
			p.add(Step{Kind: DeleteBond, Link: link.ref()})
		}
	}
}
