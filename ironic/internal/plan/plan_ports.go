package plan

import "slices"

// preparePorts creates the Neutron ports that are missing, and marks those that the plan moves.
func (p *planner) preparePorts() {
	leaving := map[string]bool{}
	for _, parent := range p.parentsByLink() {
		for _, sub := range p.leavingSubports(parent) {
			leaving[sub.Port] = true
		}
	}
	for _, t := range p.targets {
		p.prepareTarget(t, leaving)
	}
	for _, port := range p.state.sortedNeutronPorts() {
		holder, attached := holderOf(p.links, port.ID)
		comesOff := p.held[port.ID] && !p.frozen[port.ID] && (!attached || p.losesVIF(holder))
		job, isUsed := p.used[port.ID]
		switch {
		case comesOff && isUsed:
			p.claim(port, job)
			p.markReturning(port)
		case comesOff && attached && port.Trunk != nil && port.Trunk.Ours && !port.isClaimed():
			p.claim(port, Claim{holder.ID, Native}) // Its trunk is still to be deleted.
		}
	}
}

func (p *planner) markReturning(vif NeutronPort) {
	for _, t := range p.targets {
		if t.keepsVIF && t.native.port == vif.ID {
			p.mark(vif, Claim{t.link.ID, Returning})
		}
	}
}

func (p *planner) prepareTarget(t *target, leaving map[string]bool) {
	parent := p.state.NeutronPorts[t.native.port]
	inTrunk := setOf(parent.subports())
	needsMark := false
	for _, s := range t.slots() {
		port, exists := p.state.NeutronPorts[s.port]
		isAdded := s.claim.Role == Tagged && (leaving[s.port] || !inTrunk[Subport{s.port, s.tag}])
		needsMark = needsMark || (isAdded && exists && port.MadeUnder != parent.ID)
		if !exists {
			p.createPort(t.link, *s, parent.ID)
		}
		if !exists || !isAdded {
			continue
		}
		p.claim(port, s.claim)
		// A later call must know a tag of another tool's choice, and the VLANs that stay on bond0 without being named.
		if leaving[s.port] && (s.tag != s.network.VLAN || !p.named[t.link.ID]) {
			p.unmarkIf(port, func(mark Claim) bool { return mark.Role == InTransit && mark != inTransit(s.tag) })
			p.mark(port, inTransit(s.tag))
		}
	}

	// Our subports would be out of reach if Ironic dropped their parent, as undeploying
	// does. So the parent is marked, unless they name it themselves.
	mustBeFound := parent.ID != "" && (needsMark || !t.inPlace)
	passesForManagement := p.managementNetwork.ID == "" && !t.untouched && len(parent.Addresses) > 0 && p.state.isPrimary(p.links, t.link)
	if mustBeFound || (passesForManagement && !parent.has(t.native.claim)) {
		p.claim(parent, t.native.claim)
	}
}

// createPort takes the id of the port's future parent, if that exists.
func (p *planner) createPort(link Link, s slot, parent string) {
	p.add(Step{
		Kind: CreatePort, Link: link.ref(), Port: s.port, Network: s.network, Addresses: s.addresses, Claim: s.claim,
		Parent: parent, Project: p.state.Tenant(), Deployment: p.state.Deployment(),
	})
}

// keepDetachedManagement puts a step in front of a plan that changes anything. After a rebuild, a detached
// management port counts only because of the VIFs that are attached, and the plan may take those away.
func (p *planner) keepDetachedManagement() {
	changes := p.steps
	if len(changes) == 0 || !p.management.isClaimed() || p.management.Binding.Host != "" {
		return
	}
	p.steps, p.phase = nil, Prepare
	p.claim(p.management, p.state.managementClaim())
	p.steps = append(p.steps, changes...)
}

// claim records the port's job. The deployment comes first, so that no job is ever stored without one.
func (p *planner) claim(port NeutronPort, job Claim) {
	if port.MadeIn != p.state.Deployment() {
		p.mark(port, p.state.deploymentClaim())
	}
	port.Marks = p.marks[port.ID]
	if !port.has(job) {
		p.mark(port, job)
	}
}

func (p *planner) mark(port NeutronPort, mark Claim) {
	if slices.Contains(p.marks[port.ID], mark) {
		return
	}
	p.marks[port.ID] = append(p.marks[port.ID], mark)
	step := p.portStep(Mark, port)
	step.Claim = mark
	p.add(step)
}

// unmarkIf removes the port's unwanted marks, those of this plan included. A job makes the port
// findable and needs its deployment, so the other marks go first, and the deployment goes last.
func (p *planner) unmarkIf(port NeutronPort, isUnwanted func(Claim) bool) {
	rank := func(mark Claim) int {
		switch {
		case mark.Role == Deployment:
			return 2
		case mark.IsJob():
			return 1
		}
		return 0
	}
	marks := slices.SortedStableFunc(slices.Values(p.marks[port.ID]), func(a, b Claim) int { return rank(a) - rank(b) })
	for _, mark := range marks {
		if isUnwanted(mark) {
			step := p.portStep(Unmark, port)
			step.Claim = mark
			p.add(step)
		}
	}
	p.marks[port.ID] = slices.DeleteFunc(marks, isUnwanted)
}

// giveUpDetachedManagement comes early, so that an interrupted plan never leaves two detached ports that claim to be the management port.
func (p *planner) giveUpDetachedManagement() {
	p.unused = slices.DeleteFunc(p.unused, func(port NeutronPort) bool {
		if !p.isFormerManagement(port) || p.held[port.ID] || port.IsSubport || len(port.subports()) > 0 {
			return false
		}
		if port.Trunk != nil && (port.Trunk.Ours || p.isDeleted(port)) {
			p.deleteTrunk(port)
		}
		p.giveUp(port)
		return true
	})
}

func (p *planner) cleanUp() {
	p.acceptSubports()
	p.deleteUnusedTrunks()
	for _, port := range p.unused {
		p.giveUp(port)
	}
	for _, port := range p.state.sortedNeutronPorts() {
		if job, isUsed := p.used[port.ID]; isUsed && !p.frozen[port.ID] {
			p.tidyMarks(port, job)
		}
	}
}

// acceptSubports marks those that the caller accepts although they are DOWN, so that they are no problem to later calls.
func (p *planner) acceptSubports() {
	for _, t := range p.targets {
		for _, s := range t.tagged {
			port, exists := p.state.NeutronPorts[s.port]
			if !exists {
				port = NeutronPort{ID: s.port, Network: s.network.ID}
			}
			mayBeDown := !port.Active || p.added[s.port]
			if p.TrustSubports && mayBeDown && !slices.Contains(p.marks[s.port], Claim{t.link.ID, Trusted}) {
				p.marks[s.port] = append(p.marks[s.port], Claim{t.link.ID, Trusted})
				p.add(Step{Kind: Mark, Port: s.port, Network: s.network, Claim: Claim{t.link.ID, Trusted}})
			}
		}
	}
}

// isDeleted reports whether a port that has no place in the goal is deleted. A rescue or a rebuild can pass
// for a new deployment, so a leftover that holds an address is kept for as long as the node is deployed.
func (p *planner) isDeleted(port NeutronPort) bool {
	return port.isOurs() && (!port.leftover || len(port.Addresses) == 0 || p.state.Undeployed)
}

// giveUp deletes a port that we made. From another tool's it only removes our marks.
func (p *planner) giveUp(port NeutronPort) {
	switch {
	case p.isDeleted(port):
		p.deletePort(port)
	case !port.isOurs():
		p.unmarkIf(port, func(Claim) bool { return true })
	}
}

func (p *planner) deletePort(port NeutronPort) {
	step := p.portStep(DeletePort, port)
	step.Claim = port.MadeFor
	if port.IsSubport {
		step.Claim.Role = Tagged
	}
	p.add(step)
}

// tidyMarks removes the marks that say nothing true of a port that stays.
func (p *planner) tidyMarks(port NeutronPort, job Claim) {
	isStamped := port.MadeIn == p.state.Deployment() || slices.Contains(p.marks[port.ID], p.state.deploymentClaim())
	p.unmarkIf(port, func(mark Claim) bool {
		switch mark.Role {
		case Deployment:
			return isStamped && mark != p.state.deploymentClaim()
		case Trunked:
			return p.trunks[port.ID] == nil || port.Trunk == nil || port.Trunk.ID != mark.Owner
		case Trusted:
			return job != Claim{mark.Owner, Tagged}
		}
		return mark != job
	})
}
