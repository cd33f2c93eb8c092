package plan

import (
	"fmt"
	"slices"
)

// decideAttachments works out which VIFs stay attached, and which subports are added
// again. It refuses to interrupt traffic that the request does not itself give up.
func (g *goal) decideAttachments() error {
	for _, t := range g.targets {
		if err := g.decideAttachment(t); err != nil {
			return err
		}
		if err := g.decideRepairs(t); err != nil {
			return err
		}
	}
	if !g.Rebind {
		return nil
	}
	rebindsTarget := slices.ContainsFunc(g.targets, func(t *target) bool { return !t.untouched })
	namesLink := slices.ContainsFunc(g.links, func(link Link) bool { return g.named[link.ID] })
	if !rebindsTarget && !namesLink {
		return refuse(g.vlansField(), "only the links that are named are attached again, and none is")
	}
	for _, link := range g.idleLinks() {
		if g.spareNetwork(link).ID == "" {
			return refuse("ManagementNetwork", "%s is cleared by attaching a network for a moment, and the node has none that reaches it: name one", link.Name)
		}
	}
	return nil
}

func (g *goal) decideAttachment(t *target) error {
	vif := g.state.NeutronPorts[t.native.port]
	reason := g.reasonToAttach(t)
	if reason == "" && g.lacksTrunkMode(t) {
		t.triesLiveTrunk = (g.state.Limited || !g.mayDropLinks()) && vif.Trunk == nil && !vif.HasGenericSwitch()
		if !t.triesLiveTrunk {
			reason = "the switch driver sets up tagged VLANs only on a link that it has bound with its trunk"
		}
	}
	t.inPlace = reason == ""

	// Another native VLAN is a change that the request itself asks for.
	keepsNative := vif.ID != "" && (vif.ID == t.link.VIF || vif.ID == g.management.ID)
	switch {
	case t.inPlace:
		return nil
	case g.state.Limited:
		return refuse("credentials", "%s has to be attached, because %s. Only an operator can do that: a tenant can change "+
			"the tagged VLANs of a link that has had one", t.link.Name, reason)
	case t.untouched:
		return refuse(g.vlansField(), "%s has to be attached again, because %s: list its VLANs", t.link.Name, reason)
	case keepsNative && vif.Binding.Active && !g.mayDropLinks():
		return refuse("DropLinks", "%s has to go down for a moment, because %s: set DropLinks to allow it", t.link.Name, reason)
	}
	return nil
}

// reasonToAttach says why the target's binding cannot stay as it is. Neutron learns a
// bond's members and mode only from an attach, so any change of them needs a new one.
func (g *goal) reasonToAttach(t *target) string {
	if t.link.VIF != t.native.port {
		return "its Neutron port is not attached to it"
	}
	binding := g.state.NeutronPorts[t.native.port].Binding
	if problem := binding.Problem(t.link.binding(g.state.NodeID, t.ports)); problem != "" {
		return problem
	}
	if other, shares := g.otherBindingOn(t); shares {
		return fmt.Sprintf("unbinding the Neutron port %s clears its switch port too", other.ID)
	}
	if g.Rebind && !t.untouched {
		return "Rebind is set"
	}
	return ""
}

// otherBindingOn returns a port that is bound to one of the target's switch ports, and will be unbound.
func (g *goal) otherBindingOn(t *target) (NeutronPort, bool) {
	for _, other := range g.state.sortedNeutronPorts() {
		if other.ID == t.native.port || other.IsSubport || other.Binding.Host != g.state.NodeID || other.Binding.Failed || g.frozen[other.ID] {
			continue
		}
		shares := slices.ContainsFunc(t.ports, func(p Port) bool { return slices.Contains(other.Binding.SwitchPorts, p.SwitchPort) })
		holder, attached := holderOf(g.links, other.ID)
		// Two switches can have the same id and the same names of ports. Both bindings are then in order.
		isInOrder := attached && g.state.Problem(holder) == "" && !slices.ContainsFunc(holder.Ports, func(p Port) bool { return hasPort(t.ports, p.ID) })
		if shares && !isInOrder {
			return other, true
		}
	}
	return NeutronPort{}, false
}

// lacksTrunkMode reports whether the target has tagged VLANs, and nothing shows that its switch ports can carry any.
func (g *goal) lacksTrunkMode(t *target) bool {
	vif := g.state.NeutronPorts[t.native.port]
	if t.untouched || len(t.tagged) == 0 || g.state.isInTrunkMode(t.link.ID, vif) {
		return false
	}
	// Whether another tool's DOWN subports work is for decideRepairs to ask.
	return len(vif.subports()) == 0 || vif.Trunk.Ours
}

// decideRepairs looks at the subports that stay on a live link although nothing has confirmed them. Some drivers
// leave a working subport DOWN, and adding that one again would interrupt it. So only our own unfinished work is repaired.
func (g *goal) decideRepairs(t *target) error {
	if !t.inPlace {
		return nil
	}
	vif := g.state.NeutronPorts[t.native.port]
	inTrunk := setOf(vif.subports())
	for i, s := range t.tagged {
		sub := Subport{s.port, s.tag}
		port := g.state.NeutronPorts[s.port]
		isOurWork := port.has(s.claim) && len(port.deployments()) > 0
		switch {
		case !inTrunk[sub] || g.state.isConfirmed(t.link.ID, sub):
		case g.TrustSubports && !vif.Trunk.Failed:
		case isOurWork && !t.untouched:
			t.tagged[i].repair = true
		default:
			return refuse("TrustDriver", "the subport of %s on %s is DOWN, so the switch may lack it: set TrustDriver if the switch driver "+
				"reports no subport's status, set Verify to check it yourself, or name the link and set Rebind", s.network, t.link.Name)
		}
	}
	return nil
}

// idleLinks returns the links that Rebind clears: those that are named, have nothing on their switch ports, and end so.
func (g *goal) idleLinks() []Link {
	return slices.DeleteFunc(slices.Clone(g.links), func(link Link) bool {
		t := &target{link: link, ports: g.portsAtEnd(link)}
		isIdle := g.named[link.ID] && len(t.ports) > 0 && g.targetOf(link.ID) == nil && link.VIF == ""
		return !g.Rebind || !isIdle || g.checkSwitchPorts(t) != nil
	})
}

// spareNetwork returns a network that the node may be on, and that reaches the link. It is zero if there is none.
func (g *goal) spareNetwork(link Link) Network {
	networks := []Network{g.managementNetwork}
	for _, t := range g.targets {
		networks = append(networks, t.native.network)
	}
	for _, network := range networks {
		if network.ID != "" && isReachable(network, g.portsAtEnd(link)[0].PhysicalNetwork) {
			return network
		}
	}
	return Network{}
}
