package plan

import "slices"

// losesVIF reports whether the link's VIF comes off, for good or for a moment.
func (p *planner) losesVIF(link Link) bool {
	t := p.targetOf(link.ID)
	return link.VIF != "" && !p.frozen[link.VIF] && (t == nil || !t.inPlace)
}

// isUnplugged reports whether the plan takes the port off the switch, for good or for a moment.
func (p *planner) isUnplugged(port NeutronPort) bool {
	holder, attached := holderOf(p.links, port.ID)
	if !port.Binding.isOnSwitch() || port.IsSubport || p.frozen[port.ID] {
		return false
	}
	return !attached || p.losesVIF(holder)
}

// detachEarly takes off all but a management port that comes back.
func (p *planner) detachEarly() {
	// These bindings look right, and an unbinding below clears their switch ports. So they
	// go first, or a plan that is cut short would leave a wrong wire that no read shows.
	p.detachIf(func(link Link) bool {
		t := p.targetOf(link.ID)
		if t == nil || t.native.port != link.VIF {
			return false
		}
		looksRight := p.state.NeutronPorts[link.VIF].Binding.Problem(link.binding(p.state.NodeID, t.ports)) == ""
		_, shares := p.otherBindingOn(t)
		return looksRight && shares
	})
	for _, port := range p.state.Forgotten() {
		if !p.frozen[port.ID] {
			p.add(p.unplugStep(Unbind, port))
		}
	}
	p.detachIf(func(link Link) bool { return !p.canWait(link) })
}

// canWait reports whether the link holds a management port that comes back, and that may stay attached while members change.
func (p *planner) canWait(link Link) bool {
	comesBack := slices.ContainsFunc(p.targets, func(t *target) bool { return t.native.port == link.VIF })
	joinsStrictGroup := slices.ContainsFunc(p.links, func(bond Link) bool { return bond.ID == p.groups[link.ID] && bond.Group.NoStandalone })
	return link.VIF == p.management.ID && comesBack && !joinsStrictGroup
}

// detachIf takes bond0 last.
func (p *planner) detachIf(isDue func(Link) bool) {
	for _, link := range slices.Backward(p.links) {
		if !p.losesVIF(link) || !p.held[link.VIF] || !isDue(link) {
			continue
		}
		vif, exists := p.state.NeutronPorts[link.VIF]
		if !exists {
			vif.ID = link.VIF
		}
		step := p.unplugStep(Detach, vif)
		step.Link = link.ref()
		if p.used[vif.ID].Role == Management {
			step.Claim = p.used[vif.ID]
		}
		p.add(step)
	}
}

// unplugStep is a detach or an unbind. Neutron only logs a driver's failure to unplug, so
// the one sign of it is a later attach, which sets the same switch ports and fails visibly.
func (p *planner) unplugStep(kind Kind, port NeutronPort) Step {
	p.held[port.ID] = false
	step := p.portStep(kind, port)
	step.DropsLink = port.Binding.isOnSwitch()
	step.OnlyRecorded = step.DropsLink && slices.ContainsFunc(port.Binding.SwitchPorts, func(name string) bool { return !p.isPlugged(name) })
	return step
}

// isPlugged reports whether the plan attaches a VIF to the switch port.
func (p *planner) isPlugged(switchPort string) bool {
	return slices.ContainsFunc(p.targets, func(t *target) bool {
		return !t.inPlace && slices.ContainsFunc(t.ports, func(port Port) bool { return port.SwitchPort == switchPort })
	})
}

func (p *planner) attach() {
	for _, t := range p.targets {
		if t.inPlace {
			continue
		}
		step := p.attachStep(t)
		for _, sub := range t.subports() {
			if !p.isAccepted(t, sub.Port) {
				step.Await = append(step.Await, sub)
			}
		}
		p.add(step)
	}
}

func (p *planner) attachStep(t *target) Step {
	return Step{
		Kind: Attach, Link: t.link.ref(), Port: t.native.port, Network: t.native.network, Claim: t.native.claim,
		Binding: t.link.binding(p.state.NodeID, t.ports),
	}
}

// clearIdleLinks repairs a switch that missed a detach. The driver clears a switch port only when it unbinds something from it.
func (p *planner) clearIdleLinks() {
	for _, link := range p.idleLinks() {
		spare := slot{network: p.spareNetwork(link), claim: Claim{link.ID, Native}}
		spare.port = spare.key()
		t := &target{link: link, ports: p.portsAtEnd(link), native: spare}
		p.createPort(link, spare, "")
		p.add(p.attachStep(t))
		p.add(Step{Kind: Detach, Link: link.ref(), Port: spare.port, Network: spare.network, DropsLink: true, OnlyRecorded: true})
		p.unused = append(p.unused, NeutronPort{ID: spare.port, Network: spare.network.ID, MadeFor: spare.claim})
	}
}
