package plan

import (
	"cmp"
	"maps"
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

func (t *target) subports() []Subport {
	var subports []Subport
	for _, s := range t.tagged {
		subports = append(subports, Subport{Port: s.port, Tag: s.tag})
	}
	return subports
}

// fillSlots gives each slot a port: the one that is in place, or else one that is claimed
// for it, or else one that the node has on that network in another place, or else a new one.
func (g *goal) fillSlots() {
	var slots []*slot
	taken := map[string]bool{g.management.ID: true}
	maps.Copy(taken, g.frozenPorts())
	for _, t := range g.targets {
		for _, s := range t.slots() {
			slots = append(slots, s)
			taken[s.port] = true
		}
	}
	for _, candidates := range []map[string][]string{g.portsInPlace(), g.claimedPorts(), g.movablePorts(slots)} {
		for _, s := range slots {
			free := slices.DeleteFunc(slices.Clone(candidates[s.key()]), func(id string) bool { return taken[id] })
			if s.port == "" && len(free) > 0 {
				s.port = free[0]
				taken[s.port] = true
			}
		}
	}

	tags := g.currentTags()
	for _, s := range slots {
		port, exists := g.state.NeutronPorts[s.port]
		if !exists {
			s.port = s.key()
		}
		if s.claim.Role == Tagged {
			s.tag = cmp.Or(s.tag, tags[s.port], port.transitTag(), s.network.VLAN)
		}
		if s.claim.Role == Management {
			g.management = port
		}
	}
}

func (s *slot) key() string { return s.claim.Key(s.network.ID) }

// currentTags returns the tag of each subport. Another tool may have chosen one that is not the network's VLAN number.
func (g *goal) currentTags() map[string]int {
	tags := map[string]int{}
	for _, p := range g.state.NeutronPorts {
		for _, sub := range p.subports() {
			tags[sub.Port] = sub.Tag
		}
	}
	return tags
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
	if hasManagement(g.Type) {
		addSubports(g.links[0], g.management)
	}
	for _, link := range g.links {
		vif, exists := g.state.NeutronPorts[link.VIF]
		if exists {
			ports[Claim{link.ID, Native}.Key(vif.Network)] = []string{vif.ID}
		}
		addSubports(link, vif)
	}
	return ports
}

// claimedPorts lists, by the key of a slot, the Neutron ports that were made or marked for it.
func (g *goal) claimedPorts() map[string][]string {
	ports := map[string][]string{}
	for _, p := range g.availablePorts() {
		for _, job := range p.jobs() {
			key := job.Key(p.Network)
			ports[key] = append(ports[key], p.ID)
		}
	}
	return ports
}

// movablePorts lists, by the key of a slot, all the node's Neutron ports on the slot's network. Those with an address come first.
func (g *goal) movablePorts(slots []*slot) map[string][]string {
	withAddress, without := map[string][]string{}, map[string][]string{}
	for _, p := range g.availablePorts() {
		if len(p.Addresses) > 0 {
			withAddress[p.Network] = append(withAddress[p.Network], p.ID)
		} else {
			without[p.Network] = append(without[p.Network], p.ID)
		}
	}
	ports := map[string][]string{}
	for _, s := range slots {
		ports[s.key()] = withAddress[s.network.ID]
		if s.claim.Role != Management { // A management port with no address would be of no use.
			ports[s.key()] = slices.Concat(withAddress[s.network.ID], without[s.network.ID])
		}
	}
	return ports
}

// availablePorts returns the Neutron ports that belong to this deployment of this node.
func (g *goal) availablePorts() []NeutronPort {
	lent, tags := g.lentPorts(), g.currentTags()
	return slices.DeleteFunc(g.state.sortedNeutronPorts(), func(p NeutronPort) bool {
		isInUnknownTrunk := p.IsSubport && tags[p.ID] == 0
		return p.leftover || lent[p.ID] || isInUnknownTrunk
	})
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

// frozenPorts returns the ids of the frozen ports and of their subports.
func (g *goal) frozenPorts() map[string]bool {
	ports := map[string]bool{}
	for id, isFrozen := range g.frozen {
		if !isFrozen {
			continue
		}
		ports[id] = true
		for _, sub := range g.state.NeutronPorts[id].subports() {
			ports[sub.Port] = true
		}
	}
	return ports
}

// usedPorts returns the job of each Neutron port that the goal needs.
func (g *goal) usedPorts() map[string]Claim {
	used := map[string]Claim{}
	if g.management.ID != "" {
		used[g.management.ID] = g.state.managementClaim()
	}
	for _, t := range g.targets {
		for _, s := range t.slots() {
			used[s.port] = s.claim
		}
	}
	return used
}
