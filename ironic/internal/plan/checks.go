package plan

import (
	"slices"
	"strings"
)

// check refuses a goal that the servers would refuse half way, or that destroys
// what the request does not give up. named holds the links that it lists VLANs for.
func (g *goal) check(named map[string][]string) error {
	for _, link := range g.links {
		_, isNamed := named[link.ID]
		if err := g.checkBond(link); err != nil {
			return err
		}
		if err := g.checkVIF(link, isNamed); err != nil {
			return err
		}
	}
	for _, t := range g.targets {
		if err := g.checkTarget(t); err != nil {
			return err
		}
	}
	_, bond0IsNamed := named[g.links[0].ID]
	if err := g.checkManagement(bond0IsNamed); err != nil {
		return err
	}
	for _, p := range g.state.Forgotten() {
		if !p.isClaimed() && p.ID != g.management.ID && !g.DetachVLANs {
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
				g.Type, members[0].Name, members[0].PhysicalNetwork, p.Name, p.PhysicalNetwork)
		}
		if p.Group != bond.ID && p.PXE && bond.Group.NoStandalone {
			return refuse("node", "%s cannot join %s: it has pxe_enabled, and the group does not have standalone_ports_supported", p.Name, bond.Name)
		}
	}
	if g.ChangeBonds {
		return nil
	}
	if g.membersChange(bond) {
		return refuse("ChangeBonds", "%s changes the members of %s, which a switch driver may not follow: set ChangeBonds to allow it", g.Type, bond.Name)
	}
	bound := g.state.NeutronPorts[bond.VIF].Binding
	if bound.Active && len(members) > 0 && len(bound.SwitchPorts) != len(members) {
		return refuse("ChangeBonds", "the switch has other members in %s than Ironic has: set ChangeBonds to tell it", bond.Name)
	}
	return nil
}

// checkVIF guards what a link holds now.
func (g *goal) checkVIF(link Link, isNamed bool) error {
	vif, exists := g.state.NeutronPorts[link.VIF]
	if !exists {
		return nil
	}
	if g.state.isOnAnotherHost(vif) {
		return refuse("node", "Ironic lists the Neutron port %s on %s, but it is bound to %s, and detaching it here would take that host's link down",
			vif.ID, link.Name, vif.Binding.Host)
	}
	if isNamed || vif.ID == g.management.ID {
		return nil
	}
	stays := slices.ContainsFunc(g.targets, func(t *target) bool { return t.link.ID == link.ID && t.untouched })
	problem := g.state.Problem(link)
	switch {
	case stays && problem != "":
		return refuse("VLANs", "%s has to be attached again, because %s: list its VLANs", link.Name, problem)
	case !stays && !g.DetachVLANs:
		return refuse("DetachVLANs", "%s takes %s off %s: list the VLANs that %s should have, or set DetachVLANs",
			g.Type, g.describeVLANs(vif, true), link.Name, link.Name)
	}
	return nil
}

func (g *goal) checkTarget(t *target) error {
	if t.untouched {
		return nil
	}
	for _, p := range t.ports {
		if p.SwitchPort == "" {
			return refuse("node", "%s has no local_link_connection, so Neutron cannot tell which switch port to set", p.Name)
		}
	}
	if network := t.native.network; !isReachable(network, t.ports[0].PhysicalNetwork) {
		return refuse("ManagementNetwork", "%s is on the physical network %q, and %s is on %q", network, network.PhysicalNetwork, t.link.Name, t.ports[0].PhysicalNetwork)
	}
	return nil
}

func (g *goal) checkManagement(bond0IsNamed bool) error {
	if hasManagement(g.Type) && g.state.isOnAnotherHost(g.management) {
		return refuse("node", "its management port %s is in use on %s", g.management.ID, g.management.Binding.Host)
	}
	if g.DetachVLANs {
		return nil
	}
	keepsTagged := hasManagement(g.Type) && len(g.targets[0].tagged) > 0
	if len(g.management.subports()) > 0 && !keepsTagged && !bond0IsNamed {
		return refuse("DetachVLANs", "%s takes %s off bond0: list the VLANs that bond0 should have, or set DetachVLANs",
			g.Type, g.describeVLANs(g.management, false))
	}
	for _, p := range g.state.sortedNeutronPorts() {
		if g.isFormerManagement(p) {
			return refuse("DetachVLANs", "the node has another management port, %s on %s: set DetachVLANs to give it up", p.ID, g.state.Network(p.Network))
		}
	}
	return nil
}

// isFormerManagement reports whether p was the management port, and another one takes its place.
func (g *goal) isFormerManagement(p NeutronPort) bool {
	return p.has(g.state.managementClaim()) && p.ID != g.management.ID && !g.state.isOnAnotherHost(p)
}

func (g *goal) describeVLANs(vif NeutronPort, withNative bool) string {
	var list []string
	if withNative {
		list = append(list, g.state.Network(vif.Network).String())
	}
	for _, sub := range vif.subports() {
		list = append(list, g.state.Network(g.state.NeutronPorts[sub.Port].Network).String())
	}
	return strings.Join(list, ", ")
}
