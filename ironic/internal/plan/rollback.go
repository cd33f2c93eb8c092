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

// Rollback returns the writes that put a node back as it was before a conversion that has not
// reached its [CleanUp] phase. now must hold every Neutron port of before that still exists.
//
// A bond that was created stays, with no members. Marks stay on the ports that are in use.
func Rollback(now, before *State, trustSubports bool) []Step {
	g := &goal{
		Request: Request{TrustSubports: trustSubports, DropLinks: true},
		state:   now, links: now.Links(), groups: map[string]string{}, frozen: map[string]bool{},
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
	p.phase = CleanUp
	p.cleanUpRollback(before)
	return p.steps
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
