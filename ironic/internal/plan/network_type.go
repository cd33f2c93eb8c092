package plan

import (
	"slices"

	"github.com/steady-sdk/steady"
)

func hasManagement(t steady.NetworkType) bool {
	return t == steady.NetworkTypeLayer3 || t == steady.NetworkTypeHybrid || t == steady.NetworkTypeHybridBonded
}

// groupsUnder returns, by port id, the group that each bonded port is in under a network type.
func groupsUnder(t steady.NetworkType, links []Link) map[string]string {
	groups := map[string]string{}
	hasSecondBond := len(links) > 1 && len(links[1].Home) > 0
	for i, bond := range links {
		members := bond.Home
		switch {
		case t == steady.NetworkTypeLayer2Individual, t == steady.NetworkTypeHybrid && i > 0:
			members = nil
		case t == steady.NetworkTypeHybrid && !hasSecondBond:
			members = members[:1]
		}
		for _, p := range members {
			groups[p.ID] = bond.ID
		}
	}
	return groups
}

// GuessManagementNetwork returns the management network of a node for which the
// caller names none: that of a port which was made or marked for management, or
// else that of a VIF with an address on bond0 or eth0. It returns "" if there is neither.
func (s *State) GuessManagementNetwork() string {
	links := s.Links()
	network := ""
	for _, p := range s.sortedNeutronPorts() {
		_, attached := holderOf(links, p.ID)
		if p.has(s.managementClaim()) && (attached || network == "") {
			network = p.Network
		}
	}
	if network != "" {
		return network
	}
	for _, link := range links {
		vif := s.NeutronPorts[link.VIF]
		if s.isPrimary(links, link) && len(vif.Addresses) > 0 && !vif.isClaimed() {
			return vif.Network
		}
	}
	return ""
}

// isPrimary reports whether the link is bond0 or eth0.
func (s *State) isPrimary(links []Link, link Link) bool {
	cabled := s.cabledPorts()
	return len(cabled) > 0 && (link.ID == links[0].ID || link.ID == cabled[0].ID)
}

// ManagementPort returns the node's port on the management network, whether it is attached or not.
func (s *State) ManagementPort(network string) (NeutronPort, bool) {
	links := s.Links()
	var best NeutronPort
	bestRank := 0
	for _, p := range s.sortedNeutronPorts() {
		carriesAVLAN := p.isOurs() && !p.has(s.managementClaim())
		if p.Network != network || p.IsSubport || p.leftover || carriesAVLAN {
			continue
		}
		holder, attached := holderOf(links, p.ID)
		rank := 0
		switch {
		case attached && s.isPrimary(links, holder):
			rank = 3
		case p.has(s.managementClaim()):
			rank = 2
		case attached || p.Binding.Host == s.NodeID:
			rank = 1
		}
		if rank > bestRank {
			best, bestRank = p, rank
		}
	}
	return best, bestRank > 0
}

// Problem says why the switch does not carry what Ironic records for a link. It is empty if all is well.
func (s *State) Problem(link Link) string {
	vif, exists := s.NeutronPorts[link.VIF]
	switch {
	case link.VIF == "":
		return ""
	case !exists:
		return "its Neutron port " + link.VIF + " no longer exists"
	case len(link.Ports) == 0 && link.IsBond:
		return "it has a Neutron port but no members"
	case len(link.Ports) == 0:
		return "it has a Neutron port of its own although it is in a bond"
	}
	return vif.Binding.Problem(link.binding(s.NodeID, link.Ports))
}

// Forgotten returns the Neutron ports that are bound to the node although Ironic records no VIF for them.
func (s *State) Forgotten() []NeutronPort {
	links := s.Links()
	return slices.DeleteFunc(s.sortedNeutronPorts(), func(p NeutronPort) bool {
		_, attached := holderOf(links, p.ID)
		return attached || p.IsSubport || p.Binding.Host != s.NodeID
	})
}

// IsSound reports whether Neutron's bindings are as Ironic's records have them.
func (s *State) IsSound() bool {
	return s.Undeployed || (len(s.Forgotten()) == 0 && !slices.ContainsFunc(s.Links(), func(link Link) bool { return s.Problem(link) != "" }))
}

// Carries reports whether a port that is attached or bound to the node, or a subport of one, is on one of the networks or has the tag.
func (s *State) Carries(networks []Network, tag int) bool {
	isOnOne := func(p NeutronPort) bool {
		return slices.ContainsFunc(networks, func(n Network) bool {
			return n.ID == p.Network && (tag == 0 || n.VLAN != tag || s.Network(n.ID).VLAN == tag)
		})
	}
	return slices.ContainsFunc(slices.Concat(s.attachedPorts(), s.Forgotten()), func(vif NeutronPort) bool {
		return isOnOne(vif) || slices.ContainsFunc(vif.subports(), func(sub Subport) bool { return (tag != 0 && sub.Tag == tag) || isOnOne(s.NeutronPorts[sub.Port]) })
	})
}

// Type returns the network type that Ironic's records add up to. It does not look at the bindings.
func (s *State) Type(managementNetwork string) steady.NetworkType {
	if len(s.cabledPorts()) == 0 {
		return steady.NetworkTypeUnknown
	}
	links := s.Links()
	management, _ := s.ManagementPort(managementNetwork)
	holder, managed := holderOf(links, management.ID)
	hasBond := slices.ContainsFunc(s.Ports, func(p Port) bool { return p.Group != "" })
	switch {
	case managed && !holder.IsBond && !hasBond: // This is the usual deployed node.
		return steady.NetworkTypeLayer2Individual
	case managed && holder.ID != links[0].ID:
		return steady.NetworkTypeMixed
	}
	for _, t := range []steady.NetworkType{
		steady.NetworkTypeLayer3, steady.NetworkTypeHybrid, steady.NetworkTypeLayer2Bonded, steady.NetworkTypeLayer2Individual,
	} {
		if !s.hasGroups(groupsUnder(t, links)) || managed != hasManagement(t) {
			continue
		}
		if t == steady.NetworkTypeLayer3 && len(management.subports()) > 0 {
			return steady.NetworkTypeHybridBonded
		}
		return t
	}
	return steady.NetworkTypeMixed
}
