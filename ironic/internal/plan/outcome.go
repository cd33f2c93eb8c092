package plan

import (
	"maps"
	"slices"
)

// After returns the state that the steps lead to, if all go well. A port that they create has
// its [Claim.Key] for an id. It has no MAC yet, and [AnyAddress] for an address that Neutron will choose.
func (s *State) After(steps []Step) *State {
	after := *s
	after.Ports, after.Groups = slices.Clone(s.Ports), slices.Clone(s.Groups)
	after.NeutronPorts, after.Networks = maps.Clone(s.NeutronPorts), maps.Clone(s.Networks)
	for _, step := range steps {
		after.applyToLinks(step)
		after.applyToPort(step)
	}
	return &after
}

func (s *State) applyToLinks(step Step) {
	port, group := &Port{}, &Group{} // A step changes one of the two at most.
	if i := slices.IndexFunc(s.Ports, func(p Port) bool { return p.ID == step.Link.ID }); i >= 0 {
		port = &s.Ports[i]
	}
	if i := slices.IndexFunc(s.Groups, func(g Group) bool { return g.ID == step.Link.ID }); i >= 0 {
		group = &s.Groups[i]
	}
	switch step.Kind {
	case CreateBond:
		s.Groups = append(s.Groups, Group{ID: step.Link.ID, MAC: step.MAC, Mode: step.Binding.BondMode})
	case DeleteBond:
		s.Groups = slices.DeleteFunc(s.Groups, func(g Group) bool { return g.ID == step.Link.ID })
	case SetBondMode:
		group.Mode = step.Binding.BondMode
	case RememberBond, ForgetBond:
		port.LastGroup = step.Bond.ID
	case Join:
		port.Group = step.Bond.ID
	case Leave:
		port.Group = ""
	case Attach:
		port.VIF, group.VIF = step.Port, step.Port
	case Detach:
		port.VIF, group.VIF = "", ""
	case EndMaintenance:
		if s.InOurMaintenance() {
			s.Maintenance, s.MaintenanceReason = false, ""
		}
	}
}

func (s *State) applyToPort(step Step) {
	port, exists := s.NeutronPorts[step.Port]
	if !exists && step.Kind != CreatePort {
		return
	}
	switch step.Kind {
	case CreatePort:
		port = s.newPort(step)
	case DeletePort:
		delete(s.NeutronPorts, step.Port)
		return
	case SetAddresses:
		port.Addresses = step.Addresses
	case Mark:
		port.Marks = append(slices.Clone(port.Marks), step.Claim)
	case Unmark:
		port.Marks = slices.DeleteFunc(slices.Clone(port.Marks), func(mark Claim) bool { return mark == step.Claim })
	case Attach:
		links := s.Links()
		holder, _ := holderOf(links, port.ID)
		port.Binding, port.leftover = holder.binding(s.NodeID, holder.Ports), false
	case Detach, Unbind:
		port.Binding, port.MAC = Binding{}, "" // Ironic gives it a new one.
	case CreateTrunk:
		port.Trunk = &Trunk{Ours: true}
	case DeleteTrunk:
		port.Trunk = nil
	case AddSubports, RemoveSubports:
		port.Trunk = s.changedTrunk(port, step)
	}
	s.NeutronPorts[port.ID] = port
}

func (s *State) newPort(step Step) NeutronPort {
	port := NeutronPort{ID: step.Port, Network: step.Network.ID, Addresses: step.Addresses, MadeFor: step.Claim, MadeIn: step.Deployment}
	if step.Claim.Role == Management && len(port.Addresses) == 0 && step.Network.HasSubnet {
		port.Addresses = []string{AnyAddress}
	}
	if s.Networks[port.Network] == nil {
		s.Networks[port.Network] = []Network{step.Network}
	}
	return port
}

func (s *State) changedTrunk(parent NeutronPort, step Step) *Trunk {
	changed, adding := setOf(step.Subports), step.Kind == AddSubports
	trunk := *parent.Trunk
	trunk.Subports = slices.DeleteFunc(slices.Clone(trunk.Subports), func(sub Subport) bool { return changed[sub] })
	if adding {
		trunk.Subports = append(trunk.Subports, step.Subports...)
	}
	slices.SortStableFunc(trunk.Subports, func(a, b Subport) int { return a.Tag - b.Tag })
	for _, sub := range step.Subports {
		port := s.NeutronPorts[sub.Port]
		port.IsSubport, port.Active = adding, adding
		s.NeutronPorts[sub.Port] = port
	}
	return &trunk
}

// IsPlanned reports whether the port exists only in what [State.After] returns.
func (p NeutronPort) IsPlanned() bool { return p.ID == p.MadeFor.Key(p.Network) }
