package plan

import "slices"

// tryLiveTrunks comes first, because a driver that does not take such a trunk ends the conversion.
func (p *planner) tryLiveTrunks() {
	for _, t := range p.targets {
		if t.triesLiveTrunk {
			p.claim(p.state.NeutronPorts[t.native.port], t.native.claim)
			p.createTrunk(t)
		}
	}
}

// createTrunk makes it empty, because a driver may act only on the subports that are added to it.
func (p *planner) createTrunk(t *target) {
	p.trunks[t.native.port] = map[int]bool{}
	p.add(Step{Kind: CreateTrunk, Link: t.link.ref(), Port: t.native.port, Network: t.native.network, Project: p.state.Tenant(), Live: t.triesLiveTrunk})
}

// fillTrunks adds each subport that can be added by now. So new VLANs come before old
// ones go, and a switch that cannot be reached shows before a removal is lost on it.
func (p *planner) fillTrunks() {
	for _, t := range p.targets {
		parent := t.native.port
		if len(t.tagged) == 0 || p.parents[parent] != "" {
			continue
		}
		if p.trunks[parent] == nil {
			p.createTrunk(t)
		}
		if p.held[parent] && !t.inPlace {
			continue // The attach will tell the switch of them, and confirm them.
		}
		var ready []Subport
		for _, sub := range t.subports() {
			isFree := p.parents[sub.Port] == "" && !p.held[sub.Port] && p.trunks[sub.Port] == nil
			if isFree && !p.trunks[parent][sub.Tag] {
				ready = append(ready, sub)
			}
		}
		if len(ready) > 0 {
			p.addSubports(t, ready)
		}
	}
}

func (p *planner) addSubports(t *target, subports []Subport) {
	for _, sub := range subports {
		// What has confirmed the port in another place says nothing of this one.
		port := p.state.NeutronPorts[sub.Port]
		p.unmarkIf(port, func(mark Claim) bool { return mark.Role == Trusted })
		if t.inPlace && port.Active && !p.TrustSubports {
			p.add(p.portStep(ResetStatus, port))
		}
		p.parents[sub.Port], p.added[sub.Port] = t.native.port, true
		p.trunks[t.native.port][sub.Tag] = sub.Tag != 0
	}
	step := Step{Kind: AddSubports, Link: t.link.ref(), Port: t.native.port, Network: t.native.network, Subports: subports, Live: t.inPlace}
	if trunk := p.state.NeutronPorts[t.native.port].Trunk; trunk != nil {
		step.Trunk = trunk.ID
	}
	for _, s := range t.tagged {
		if s.tag == 0 && slices.Contains(subports, Subport{Port: s.port}) {
			step.Unnumbered = append(step.Unnumbered, s.network)
		}
	}
	if t.inPlace && p.TrustSubports {
		step.OnlyRecorded = true
	} else if t.inPlace {
		step.Await = subports
	}
	p.add(step)
}

// isAccepted reports whether one of the target's subports may be DOWN at the end.
func (p *planner) isAccepted(t *target, subport string) bool {
	return p.TrustSubports || slices.Contains(p.marks[subport], Claim{t.link.ID, Trusted})
}

// leavingSubports returns those that come out of the parent's trunk, for good or for a moment.
//
// A driver is not told of the trunk when it unplugs a port, and some switches then keep
// the tags. So all of them come off before their parent does.
func (p *planner) leavingSubports(parent NeutronPort) []Subport {
	i := slices.IndexFunc(p.targets, func(t *target) bool { return t.native.port == parent.ID })
	if i < 0 {
		return p.subportsToFree(parent)
	}
	t := p.targets[i]
	stays := map[Subport]bool{}
	if !p.isUnplugged(parent) {
		for _, s := range t.tagged {
			stays[Subport{s.port, s.tag}] = !s.repair
		}
	}
	return slices.DeleteFunc(slices.Clone(parent.subports()), func(sub Subport) bool { return stays[sub] })
}

// subportsToFree is [planner.leavingSubports] for a parent that ends on no link. If another
// tool's parent is off the switch already, the subports that no conversion has touched stay with it.
func (p *planner) subportsToFree(parent NeutronPort) []Subport {
	_, isUsed := p.used[parent.ID]
	if p.frozen[parent.ID] || p.state.isOnAnotherHost(parent) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(parent.subports()), func(sub Subport) bool {
		_, isNeeded := p.used[sub.Port]
		return !isUsed && !isNeeded && !p.isUnplugged(parent) && !p.state.NeutronPorts[sub.Port].isClaimed()
	})
}

func (p *planner) removeSubports() {
	for _, parent := range p.parentsByLink() {
		p.removeFromTrunk(parent, p.leavingSubports(parent))
	}
}

// parentsByLink returns the ports that have a trunk. Those of the links come last, and bond0's last of all.
func (p *planner) parentsByLink() []NeutronPort {
	parents := slices.DeleteFunc(p.state.sortedNeutronPorts(), func(port NeutronPort) bool { return port.Trunk == nil || p.trunks[port.ID] == nil })
	position := func(port NeutronPort) int {
		return slices.IndexFunc(p.links, func(link Link) bool { return link.VIF == port.ID })
	}
	slices.SortStableFunc(parents, func(a, b NeutronPort) int {
		if position(a) < 0 || position(b) < 0 {
			return position(a) - position(b)
		}
		return position(b) - position(a)
	})
	return parents
}

func (p *planner) removeFromTrunk(parent NeutronPort, subports []Subport) {
	if len(subports) == 0 {
		return
	}
	step := p.portStep(RemoveSubports, parent)
	step.Subports, step.OnlyRecorded = subports, parent.Binding.isOnSwitch()
	if holder, attached := holderOf(p.links, parent.ID); attached {
		step.Link = holder.ref()
	}
	for _, sub := range subports {
		delete(p.parents, sub.Port)
		delete(p.trunks[parent.ID], sub.Tag)
	}
	p.add(step)
}

// markTrunkMode records that a link is in trunk mode, before the last subport that shows it leaves.
func (p *planner) markTrunkMode() {
	for _, t := range p.targets {
		parent := p.state.NeutronPorts[t.native.port]
		if parent.ID != t.link.VIF || !p.state.isInTrunkMode(t.link.ID, parent) || p.dropsTrunk(t) {
			continue
		}
		leaving := setOf(p.leavingSubports(parent))
		oneStays := slices.ContainsFunc(parent.subports(), func(sub Subport) bool { return !leaving[sub] && p.state.isConfirmed(t.link.ID, sub) })
		attachShowsIt := !t.inPlace && len(t.tagged) > 0
		if len(leaving) > 0 && !oneStays && !attachShowsIt {
			p.claim(parent, t.native.claim)
			p.mark(parent, Claim{parent.Trunk.ID, Trunked})
		}
	}
}

// dropsTrunk reports whether the target's trunk is deleted. An empty one stays if it saves the next
// tagged VLAN from taking the link down, but not on a port that Nova has to be able to delete.
func (p *planner) dropsTrunk(t *target) bool {
	parent := p.state.NeutronPorts[t.native.port]
	if parent.Trunk == nil || !parent.Trunk.Ours || len(t.tagged) > 0 {
		return false
	}
	return parent.IsNovas || parent.ID != t.link.VIF || !p.state.isInTrunkMode(t.link.ID, parent)
}

// deleteTrunksOfNewSubports frees the former VIFs that are to be tagged. A trunk's parent cannot be a subport.
func (p *planner) deleteTrunksOfNewSubports() {
	for _, port := range p.state.sortedNeutronPorts() {
		if p.used[port.ID].Role == Tagged {
			p.deleteTrunk(port)
		}
	}
}

// deleteTrunk deletes the trunk that the port had before the plan, if that is still there.
func (p *planner) deleteTrunk(parent NeutronPort) {
	if parent.Trunk == nil || p.trunks[parent.ID] == nil {
		return
	}
	for _, sub := range parent.subports() {
		if p.parents[sub.Port] == parent.ID {
			delete(p.parents, sub.Port)
		}
	}
	delete(p.trunks, parent.ID)
	p.add(p.portStep(DeleteTrunk, parent))
}

// deleteUnusedTrunks leaves another tool's trunk in place, unless its parent is to be deleted.
func (p *planner) deleteUnusedTrunks() {
	for _, t := range p.targets {
		if p.dropsTrunk(t) {
			p.deleteTrunk(p.state.NeutronPorts[t.native.port])
		}
	}
	for _, port := range p.unused {
		if port.Trunk != nil && (port.Trunk.Ours || p.isDeleted(port)) {
			p.deleteTrunk(port)
		}
	}
	isParked := !p.frozen[p.management.ID] && !slices.ContainsFunc(p.targets, func(t *target) bool { return t.native.port == p.management.ID })
	if isParked && p.management.Trunk != nil && p.management.Trunk.Ours && !p.state.isOnAnotherHost(p.management) {
		p.deleteTrunk(p.management)
	}
}
