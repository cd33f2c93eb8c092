package plan

import "slices"

// preparePorts creates the Neutron ports that are missing, and marks those of other tools that the plan moves.
func (p *planner) preparePorts() {
	for _, t := range p.targets {
		parent := p.state.NeutronPorts[t.native.port]
		inTrunk := setOf(parent.subports())
		for _, s := range t.slots() {
			port, exists := p.state.NeutronPorts[s.port]
			switch {
			case !exists:
				p.add(Step{Kind: CreatePort, Link: t.link.ref(), Port: s.port, Network: s.network, Claim: s.claim})
			case s.claim.Role == Tagged && !inTrunk[Subport{s.port, s.tag}]:
				p.mark(port, s.claim)
			}
		}
		// Our subports would be out of reach if Ironic dropped their parent, as undeploying does.
		gainsSubports := slices.ContainsFunc(t.tagged, func(s slot) bool { return !inTrunk[Subport{s.port, s.tag}] })
		passesForManagement := p.managementNetwork.ID == "" && !t.untouched && len(parent.Addresses) > 0 && p.state.isPrimary(p.links, t.link)
		if parent.ID != "" && (gainsSubports || passesForManagement) {
			p.mark(parent, t.native.claim)
		}
	}
	for _, link := range p.links {
		vif, exists := p.state.NeutronPorts[link.VIF]
		claim, isUsed := p.used[vif.ID]
		switch {
		case !exists || !p.losesVIF(link):
		case isUsed:
			p.mark(vif, claim)
		case !vif.isClaimed() && vif.Trunk != nil:
			p.mark(vif, Claim{link.ID, Native}) // Its trunk may hold ports that are still to be moved or deleted.
		}
	}
	for _, port := range p.state.Forgotten() {
		if claim, isUsed := p.used[port.ID]; isUsed {
			p.mark(port, claim)
		}
	}
}

func (p *planner) mark(port NeutronPort, claim Claim) {
	if port.has(claim) || p.marked[claim.Key(port.ID)] {
		return
	}
	p.marked[claim.Key(port.ID)] = true
	step := p.portStep(Mark, port)
	step.Claim = claim
	p.add(step)
}

func setOf(subports []Subport) map[Subport]bool {
	set := make(map[Subport]bool, len(subports))
	for _, sub := range subports {
		set[sub] = true
	}
	return set
}

func (t *target) subports() []Subport {
	var subports []Subport
	for _, s := range t.tagged {
		subports = append(subports, Subport{Port: s.port, Tag: s.tag})
	}
	return subports
}

// removeSubports takes out of the target's own trunk what does not belong there.
func (p *planner) removeSubports(t *target) {
	wanted := setOf(t.subports())
	p.removeFromTrunk(p.state.NeutronPorts[t.native.port], t.link.ref(), func(sub Subport) bool { return !wanted[sub] })
}

func (p *planner) removeFromTrunk(parent NeutronPort, link Ref, unwanted func(Subport) bool) {
	step := p.portStep(RemoveSubports, parent)
	step.Link = link
	for _, sub := range parent.subports() {
		if unwanted(sub) {
			step.Subports = append(step.Subports, sub)
			delete(p.parents, sub.Port)
		}
	}
	if len(step.Subports) > 0 {
		p.add(step)
	}
}

// addSubports adds those of the target's subports that are in no trunk by now. A trunk is
// created empty, because a driver may act only on the subports that are added to it.
func (p *planner) addSubports(t *target) {
	parent := p.state.NeutronPorts[t.native.port]
	step := Step{Kind: AddSubports, Link: t.link.ref(), Port: t.native.port, Network: t.native.network}
	for _, sub := range t.subports() {
		if p.parents[sub.Port] == "" {
			step.Subports = append(step.Subports, sub)
			p.parents[sub.Port] = t.native.port
		}
	}
	if parent.Trunk != nil {
		step.Trunk = parent.Trunk.ID
	}
	if parent.Trunk == nil && len(t.tagged) > 0 && !p.trunkMade[t.native.port] {
		p.trunkMade[t.native.port] = true
		p.add(Step{Kind: CreateTrunk, Link: t.link.ref(), Port: t.native.port, Network: t.native.network})
	}
	if len(step.Subports) > 0 {
		p.add(step)
	}
}

// emptyUnusedTrunks frees the subports of the VIFs that have come off for good.
func (p *planner) emptyUnusedTrunks() {
	for _, port := range p.unused {
		p.emptyTrunk(port)
	}
	if hasManagement(p.Type) || p.management.Trunk == nil || p.state.isOnAnotherHost(p.management) {
		return
	}
	if p.management.Trunk.Ours {
		p.deleteTrunk(p.management)
		return
	}
	p.removeFromTrunk(p.management, Ref{}, func(Subport) bool { return true })
}

// emptyTrunk leaves another tool's trunk in place, with that tool's subports, unless its parent is to be deleted.
func (p *planner) emptyTrunk(parent NeutronPort) {
	if parent.Trunk == nil {
		return
	}
	if parent.Trunk.Ours || parent.isOurs() {
		p.deleteTrunk(parent)
		return
	}
	p.removeFromTrunk(parent, Ref{}, func(sub Subport) bool {
		_, isUsed := p.used[sub.Port]
		return isUsed || p.state.NeutronPorts[sub.Port].isOurs()
	})
}

func (p *planner) deleteTrunk(parent NeutronPort) {
	for _, sub := range parent.subports() {
		delete(p.parents, sub.Port)
	}
	p.add(p.portStep(DeleteTrunk, parent))
}

// giveUpDetachedManagement comes early, so that an interrupted plan never leaves two detached ports that claim to be the management port.
func (p *planner) giveUpDetachedManagement() {
	p.unused = slices.DeleteFunc(p.unused, func(port NeutronPort) bool {
		_, attached := holderOf(p.links, port.ID)
		if !p.isFormerManagement(port) || attached || port.Binding.Host != "" {
			return false
		}
		p.emptyTrunk(port)
		p.giveUp(port)
		return true
	})
}

func (p *planner) cleanUp() {
	for _, t := range p.targets {
		parent := p.state.NeutronPorts[t.native.port]
		if parent.Trunk != nil && parent.Trunk.Ours && len(t.tagged) == 0 {
			p.deleteTrunk(parent)
		}
	}
	for _, port := range p.unused {
		p.giveUp(port)
	}
	for _, port := range p.state.sortedNeutronPorts() {
		if claim, isUsed := p.used[port.ID]; isUsed {
			p.unmark(port, claim)
		}
	}
}

// giveUp deletes a port that we made. From another tool's it only removes our marks.
func (p *planner) giveUp(port NeutronPort) {
	if port.isOurs() {
		step := p.portStep(DeletePort, port)
		step.Claim = port.MadeFor
		p.add(step)
		return
	}
	p.unmark(port, Claim{})
}

// unmark removes a port's marks, those of this plan included, but for one.
func (p *planner) unmark(port NeutronPort, keep Claim) {
	marks := slices.Clone(port.Marks)
	if holder, attached := holderOf(p.links, port.ID); attached && p.marked[Claim{holder.ID, Native}.Key(port.ID)] {
		marks = append(marks, Claim{holder.ID, Native})
	}
	for _, claim := range marks {
		if claim != keep {
			step := p.portStep(Unmark, port)
			step.Claim = claim
			p.add(step)
		}
	}
}
