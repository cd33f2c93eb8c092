package plan

import (
	"cmp"
	"slices"
)

// slots returns the native slot and the tagged ones.
func (t *target) slots() []*slot {
	slots := []*slot{&t.native}
	for i := range t.tagged {
		slots = append(slots, &t.tagged[i])
	}
	return slots
}

// fillSlots gives each slot a port: the one that is in place, or else one that is claimed for it, or else a new one.
func (g *goal) fillSlots() {
	taken := map[string]bool{g.management.ID: true}
	fill := func(candidates map[string][]string) {
		for _, t := range g.targets {
			for _, s := range t.slots() {
				free := slices.DeleteFunc(slices.Clone(candidates[s.claim.Key(s.network.ID)]), func(id string) bool { return taken[id] })
				if s.port == "" && len(free) > 0 {
					s.port = free[0]
				}
				taken[s.port] = true
			}
		}
	}
	fill(nil) // This only notes the ports that slots have already.
	fill(g.portsInPlace())
	fill(g.claimedPorts())
	for _, t := range g.targets {
		for _, s := range t.slots() {
			s.port = cmp.Or(s.port, s.claim.Key(s.network.ID))
		}
	}
}

// portsInPlace lists, by the key of a slot, the Neutron ports that do that slot's job now.
func (g *goal) portsInPlace() map[string][]string {
	ports := map[string][]string{}
	addSubports := func(link Link, vif NeutronPort) {
		for _, sub := range vif.subports() {
			key := Claim{link.ID, Tagged}.Key(g.state.NeutronPorts[sub.Port].Network)
			ports[key] = append(ports[key], sub.Port)
		}
	}
	addSubports(g.links[0], g.management)
	for _, link := range g.links {
		vif, exists := g.state.NeutronPorts[link.VIF]
		if exists && !vif.has(g.state.managementClaim()) {
			ports[Claim{link.ID, Native}.Key(vif.Network)] = []string{vif.ID}
		}
		addSubports(link, vif)
	}
	// A VIF that is off its link for a moment still has its subports.
	for _, vif := range g.state.sortedNeutronPorts() {
		for _, link := range g.links {
			if link.VIF == "" && vif.has(Claim{link.ID, Native}) && !g.state.isOnAnotherHost(vif) {
				addSubports(link, vif)
			}
		}
	}
	return ports
}

// claimedPorts lists, by the key of a slot, the Neutron ports that were made or marked for it.
func (g *goal) claimedPorts() map[string][]string {
	ports := map[string][]string{}
	lent := g.lentPorts()
	for _, p := range g.state.sortedNeutronPorts() {
		for _, claim := range append([]Claim{p.MadeFor}, p.Marks...) {
			if claim.Role != Management && !lent[p.ID] {
				key := claim.Key(p.Network)
				ports[key] = append(ports[key], p.ID)
			}
		}
	}
	return ports
}

// lentPorts returns the ids of the ports that someone has put to use on another host. They are left alone.
func (g *goal) lentPorts() map[string]bool {
	lent := map[string]bool{}
	for _, p := range g.state.NeutronPorts {
		if !g.state.isOnAnotherHost(p) {
			continue
		}
		lent[p.ID] = true
		for _, sub := range p.subports() {
			lent[sub.Port] = true
		}
	}
	return lent
}
