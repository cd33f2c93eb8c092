package plan

import (
	"cmp"
	"strings"
)

// check refuses a goal that the servers would refuse half way, or that destroys
// what the request does not give up.
func (g *goal) check() error {
	for _, link := range g.links {
		if err := g.checkBond(link); err != nil {
			return err
		}
		if err := g.checkVIF(link); err != nil {
			return err
		}
	}
	for _, t := range g.targets {
		if err := g.checkTarget(t); err != nil {
			return err
		}
	}
	if err := g.checkManagement(); err != nil {
		return err
	}
	used := g.usedPorts()
	for _, p := range g.state.Forgotten() {
		if _, stays := used[p.ID]; !stays && !p.isClaimed() && !g.DetachVLANs {
			return refuse("DetachVLANs", "the Neutron port %s on %s is bound to the node although Ironic does not list it: set DetachVLANs to unbind it",
				p.ID, g.state.Network(p.Network))
		}
	}
	return nil
}

func (g *goal) checkBond(bond Link) error {
	if !bond.IsBond {
		return nil
	}
	members := g.portsAtEnd(bond)
	switch {
	case bond.Group.Dynamic:
		return refuse("node", "Ironic manages its port group %s (%s) by itself", bond.Name, bond.ID)
	case bond.Exists && len(members) > 0 && g.BondMode != "" && g.BondMode != bond.Group.Mode:
		return refuse("BondMode", "%s has the mode %q, and only a new bond is given one", bond.Name, bond.Group.Mode)
	}
	for _, p := range members {
		if p.PhysicalNetwork != members[0].PhysicalNetwork {
			return refuse("network type", "%s would bond %s on the physical network %q with %s on %q",
				g.cause(), members[0].Name, members[0].PhysicalNetwork, p.Name, p.PhysicalNetwork)
		}
		if p.Group != bond.ID && p.PXE && bond.Group.NoStandalone {
			return refuse("node", "%s cannot join %s: it has pxe_enabled, and the group does not have standalone_ports_supported", p.Name, bond.Name)
		}
	}
	if g.ChangeBonds {
		return nil
	}
	if g.membersChange(bond) {
		return refuse("ChangeBonds", "%s changes the members of %s, which a switch driver may not follow: set ChangeBonds to allow it", g.cause(), bond.Name)
	}
	if bond.Exists && g.modes[bond.ID] != "" {
		return refuse("ChangeBonds", "%s changes the mode of %s, which a switch driver may not follow: set ChangeBonds to allow it", g.cause(), bond.Name)
	}
	bound := g.state.NeutronPorts[bond.VIF].Binding
	if bound.Active && len(members) > 0 && len(bound.SwitchPorts) != len(members) {
		return refuse("ChangeBonds", "the switch has other members in %s than Ironic has: set ChangeBonds to tell it", bond.Name)
	}
	return nil
}

// checkVIF guards what a link holds now.
func (g *goal) checkVIF(link Link) error {
	vif, exists := g.state.NeutronPorts[link.VIF]
	if !exists || g.frozen[vif.ID] {
		return nil
	}
	if g.state.isOnAnotherHost(vif) {
		return refuse("node", "Ironic lists the Neutron port %s on %s, but it is bound to %s, and detaching it here would take that host's link down",
			vif.ID, link.Name, vif.Binding.Host)
	}
	isWanted := g.named[link.ID] || vif.ID == g.management.ID
	t := g.targetOf(link.ID)
	stays := t != nil && t.native.port == vif.ID
	if !isWanted && !stays && !g.DetachVLANs {
		return refuse("DetachVLANs", "%s takes %s off %s: list the VLANs that %s should have, or set DetachVLANs",
			g.cause(), g.describeVLANs(vif), link.Name, link.Name)
	}
	return nil
}

func (g *goal) checkTarget(t *target) error {
	if t.untouched {
		return nil
	}
	if network := t.native.network; !isReachable(network, t.ports[0].PhysicalNetwork) {
		return refuse("ManagementNetwork", "%s is on the physical network %q, and %s is on %q", network, network.PhysicalNetwork, t.link.Name, t.ports[0].PhysicalNetwork)
	}
	return cmp.Or(g.checkSwitchPorts(t), g.checkTags(t), g.checkTrunk(t), g.checkAddresses(t))
}

// checkSwitchPorts refuses a link that has no switch ports of its own. The members of an LACP
// bond all name the switch's bond, and no driver splits that: it would set the VLANs of all of them.
func (g *goal) checkSwitchPorts(t *target) error {
	for _, p := range t.ports {
		if p.SwitchPort == "" {
			return refuse("node", "%s has no local_link_connection, so Neutron cannot tell which switch port to set", p.Name)
		}
		for _, other := range g.state.Ports {
			isSame := other.SwitchPort == p.SwitchPort && other.SwitchName == p.SwitchName
			if isSame && !hasPort(t.ports, other.ID) {
				return refuse("network type", "%s would part %s from %s, but both name the switch port %s: split the bond on the switch, and give each port its own local_link_connection",
					g.cause(), p.Name, other.Name, p.SwitchPort)
			}
		}
	}
	return nil
}

func (g *goal) checkTags(t *target) error {
	native := t.native.network
	inTrunk := setOf(g.state.NeutronPorts[t.native.port].subports())
	used := map[int]Network{native.VLAN: native}
	for _, s := range t.tagged {
		if inTrunk[Subport{s.port, s.tag}] {
			used[s.tag] = s.network
		}
	}
	for _, s := range t.tagged {
		other, taken := used[s.tag]
		port := g.state.NeutronPorts[s.port]
		switch {
		case inTrunk[Subport{s.port, s.tag}]:
			continue
		case taken && s.tag != 0:
			return refuse(g.vlansField(), "%s and %s would have the same tag on %s", other, s.network, t.link.Name)
		case native.MTU != 0 && s.network.MTU > native.MTU:
			return refuse(g.vlansField(), "%s has the MTU %d, and Neutron tags nothing on %s that is above the %d of its native %s",
				s.network, s.network.MTU, t.link.Name, native.MTU, native)
		case port.Device != "" && !port.IsSubport:
			return refuse(g.vlansField(), "%s cannot be tagged on %s: its port %s belongs to the device %s, and Neutron takes no such port as a subport",
				s.network, t.link.Name, port.ID, port.Device)
		case port.Trunk != nil && !port.Trunk.Ours && !g.DetachVLANs:
			return refuse("DetachVLANs", "to be tagged on %s, the port on %s must lose the trunk %s, which another tool made: set DetachVLANs to delete it",
				t.link.Name, s.network, port.Trunk.ID)
		}
		used[s.tag] = s.network
	}
	return nil
}

// checkTrunk guards Nova's delete of a server, which fails on a port that has a trunk.
func (g *goal) checkTrunk(t *target) error {
	parent := g.state.NeutronPorts[t.native.port]
	if len(t.tagged) == 0 || parent.Trunk != nil || !parent.IsNovas || g.TrunkNovaPort {
		return nil
	}
	return refuse("TrunkNovaPort", "tagged VLANs on %s need a trunk on the port of Nova's server %s, and Nova cannot delete a port that has one: "+
		"set TrunkNovaPort, and remove the tagged VLANs before you delete the server", t.link.Name, parent.Device)
}

func (g *goal) checkManagement() error {
	if hasManagement(g.Type) && g.state.isOnAnotherHost(g.management) {
		return refuse("node", "its management port %s is in use on %s", g.management.ID, g.management.Binding.Host)
	}
	if g.DetachVLANs {
		return nil
	}
	frozen := g.frozenPorts()
	used := g.usedPorts()
	holder, attached := holderOf(g.links, g.management.ID)
	isNamed := g.named[g.links[0].ID] || (attached && g.named[holder.ID])
	var dropped []string
	for _, s := range g.managementSubports() {
		if _, stays := used[s.port]; !stays && !isNamed && !frozen[s.port] && !g.dropped[s.port] {
			dropped = append(dropped, s.network.String())
		}
	}
	if len(dropped) > 0 {
		return refuse("DetachVLANs", "%s takes %s off %[3]s: list the VLANs that %[3]s should have, or set DetachVLANs",
			g.cause(), strings.Join(dropped, ", "), cmp.Or(holder.Name, "bond0"))
	}
	for _, p := range g.state.sortedNeutronPorts() {
		if _, stays := used[p.ID]; !stays && !frozen[p.ID] && g.isFormerManagement(p) {
			return refuse("DetachVLANs", "the node has another management port, %s on %s: set DetachVLANs to give it up", p.ID, g.state.Network(p.Network))
		}
	}
	return nil
}

// isFormerManagement reports whether p was the management port, and another one takes its place.
func (g *goal) isFormerManagement(p NeutronPort) bool {
	return p.has(g.state.managementClaim()) && p.ID != g.management.ID && !g.state.isOnAnotherHost(p)
}

func (g *goal) describeVLANs(vif NeutronPort) string {
	list := []string{g.state.Network(vif.Network).String()}
	for _, sub := range vif.subports() {
		list = append(list, g.state.Network(g.state.NeutronPorts[sub.Port].Network).String())
	}
	return strings.Join(list, ", ")
}
