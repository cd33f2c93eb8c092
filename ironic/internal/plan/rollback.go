package plan

import (
	"reflect"
	"slices"
)

// IsWorthRollingBack reports whether going back would leave the node at least as well connected. It is
// false if the conversion found the node cut off, as an interrupted one leaves it, and has brought a link up.
func IsWorthRollingBack(now, before *State) bool {
	primaryNow, anyNow := now.liveLinks()
	primaryBefore, anyBefore := before.liveLinks()
	return (primaryBefore || !primaryNow) && (anyBefore || !anyNow)
}

// liveLinks reports whether bond0 or eth0 is up, and whether any link is.
func (s *State) liveLinks() (primary, some bool) {
	links := s.Links()
	for _, link := range links {
		isLive := len(link.Ports) > 0 && s.NeutronPorts[link.VIF].Binding.Active
		primary = primary || (isLive && s.isPrimary(links, link))
		some = some || isLive
	}
	return primary, some
}

// Rollback returns the writes that put a node back as it was before the steps of a plan that has not
// reached its [CleanUp] phase. now must hold every Neutron port of before that still exists.
//
// A bond that was created stays, with no members. Marks stay on the ports that are in use.
func Rollback(now, before *State, steps []Step, trustSubports bool) []Step {
	if AreInPlace(steps) {
		return rollbackInPlace(now, before, steps, trustSubports)
	}
	g := unchangedGoal(now, Request{TrustSubports: trustSubports, DropLinks: true})
	for _, group := range before.Groups {
		g.setMode(group.ID, group.Mode)
	}
	for _, port := range before.Ports {
		g.groups[port.ID] = port.Group
	}
	for _, port := range before.Forgotten() {
		_, attached := holderOf(g.links, port.ID)
		g.frozen[port.ID] = !attached && reflect.DeepEqual(port.Binding, now.NeutronPorts[port.ID].Binding)
	}
	for _, old := range before.Links() {
		g.restoreLink(before, old)
	}
	g.dropOverlappingTargets()

	p := newPlanner(g)
	p.phase = Prepare
	p.changeLinks()
	p.restoreAddresses(before, touchedBy(steps, now, before))
	p.phase = CleanUp
	p.cleanUpRollback(before)
	return p.steps
}

// rollbackInPlace is [Rollback] for a plan that moves no link. It touches only the
// ports that the plan names, since another tool may have been at work after before was read.
func rollbackInPlace(now, before *State, steps []Step, trustSubports bool) []Step {
	isTouched := touchedBy(steps, now, before)
	p := newPlanner(unchangedGoal(now, Request{TrustSubports: trustSubports}))
	p.phase = Change
	for _, parent := range p.parentsByLink() {
		was := setOf(before.NeutronPorts[parent.ID].subports())
		added := slices.DeleteFunc(slices.Clone(parent.subports()), func(sub Subport) bool { return was[sub] || !isTouched(sub.Port) })
		p.removeFromTrunk(parent, added)
	}
	for _, parent := range p.parentsByLink() {
		p.restoreSubports(parent, before, isTouched)
	}
	p.restoreAddresses(before, isTouched)

	p.phase = CleanUp
	for _, port := range now.sortedNeutronPorts() {
		was, existed := before.NeutronPorts[port.ID]
		switch {
		case !isTouched(port.ID):
		case !existed:
			p.giveUp(port)
		default:
			p.unmarkIf(port, func(mark Claim) bool { return !was.isMarked(mark) && mark.Role != Trusted })
		}
	}
	return p.steps
}

// touchedBy returns a function that reports whether the steps name a Neutron port, or have made it.
func touchedBy(steps []Step, now, before *State) func(id string) bool {
	named := map[string]bool{}
	for _, step := range steps {
		named[step.Port] = true
		for _, sub := range step.Subports {
			named[sub.Port] = true
		}
	}
	return func(id string) bool {
		_, existed := before.NeutronPorts[id]
		port := now.NeutronPorts[id]
		return named[id] || (!existed && named[port.MadeFor.Key(port.Network)])
	}
}

// restoreSubports adds again those that a plan has taken out of the parent's trunk.
func (p *planner) restoreSubports(parent NeutronPort, before *State, isTouched func(id string) bool) {
	missing := slices.DeleteFunc(slices.Clone(before.NeutronPorts[parent.ID].subports()), func(sub Subport) bool {
		_, exists := p.state.NeutronPorts[sub.Port]
		return !exists || !isTouched(sub.Port) || p.parents[sub.Port] != ""
	})
	link, attached := holderOf(p.links, parent.ID)
	if len(missing) == 0 || !attached {
		return
	}
	p.addSubports(&target{link: link, inPlace: true, native: slot{network: p.state.Network(parent.Network), port: parent.ID}}, missing)
	for _, sub := range missing {
		if p.TrustSubports && before.isConfirmed(link.ID, sub) {
			p.mark(p.state.NeutronPorts[sub.Port], Claim{link.ID, Trusted})
		}
	}
}

// restoreLink adds the target that gives a link its former VIF and subports. A link that
// was down is not attached again, and one that the conversion has not touched stays as it is.
func (g *goal) restoreLink(before *State, old Link) {
	i := slices.IndexFunc(g.links, func(link Link) bool { return link.ID == old.ID })
	if i < 0 || old.VIF == "" {
		return
	}
	link, was := g.links[i], before.NeutronPorts[old.VIF]
	vif, exists := g.state.NeutronPorts[old.VIF]
	isUnchanged := link.VIF == old.VIF && reflect.DeepEqual(vif.Binding, was.Binding)
	if !exists || len(old.Ports) == 0 || !was.Binding.Active {
		g.frozen[old.VIF] = isUnchanged
		return
	}

	t := &target{link: link, ports: g.portsAtEnd(link), inPlace: isUnchanged}
	t.native = slot{network: g.state.Network(vif.Network), claim: Claim{link.ID, Native}, port: vif.ID}
	if management, _ := before.ManagementPort(before.GuessManagementNetwork()); management.ID == vif.ID {
		t.native.claim, g.management = g.state.managementClaim(), vif
	}
	stillExisting := slices.DeleteFunc(slices.Clone(was.subports()), func(sub Subport) bool { return g.state.NeutronPorts[sub.Port].ID == "" })
	t.tagged = g.slotsOf(link, stillExisting)
	g.targets = append(g.targets, t)
}

// dropOverlappingTargets gives up a link whose switch ports are in a binding that stays. Another tool has left the node so.
func (g *goal) dropOverlappingTargets() {
	var taken []string
	for _, port := range g.state.NeutronPorts {
		isInPlace := slices.ContainsFunc(g.targets, func(t *target) bool { return t.inPlace && t.native.port == port.ID })
		if isInPlace || g.frozen[port.ID] {
			taken = append(taken, port.Binding.SwitchPorts...)
		}
	}
	g.targets = slices.DeleteFunc(g.targets, func(t *target) bool {
		return !t.inPlace && slices.ContainsFunc(t.ports, func(p Port) bool { return slices.Contains(taken, p.SwitchPort) })
	})
}

// cleanUpRollback deletes what the conversion has made, and takes back the jobs that it has given.
func (p *planner) cleanUpRollback(before *State) {
	for _, t := range p.targets {
		for _, s := range t.tagged {
			wasConfirmed := before.isConfirmed(t.link.ID, Subport{s.port, s.tag})
			if p.added[s.port] && wasConfirmed && p.TrustSubports {
				p.mark(p.state.NeutronPorts[s.port], Claim{t.link.ID, Trusted})
			}
		}
	}
	ports := p.state.sortedNeutronPorts()
	for _, port := range ports {
		isNew := port.Trunk != nil && port.Trunk.Ours && before.NeutronPorts[port.ID].Trunk == nil
		if isNew && !p.state.isOnAnotherHost(port) {
			p.deleteTrunk(port)
		}
	}
	for _, port := range ports {
		was, existed := before.NeutronPorts[port.ID]
		if !existed && port.isOurs() && !p.state.isOnAnotherHost(port) {
			p.giveUp(port)
			continue
		}
		p.unmarkIf(port, func(mark Claim) bool {
			switch mark.Role {
			case Trunked:
				return p.trunks[port.ID] == nil
			case Trusted:
				return p.used[port.ID] != Claim{mark.Owner, Tagged}
			}
			return !was.isMarked(mark)
		})
	}
}
