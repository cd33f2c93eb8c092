package plan

import (
	"net/netip"
	"slices"
)

// Chosen leaves out the IPv6 addresses that are made from a MAC. Neutron adds those by itself, and takes no request for one.
func Chosen(addresses []string) []string {
	return slices.DeleteFunc(slices.Clone(addresses), func(text string) bool {
		address, err := netip.ParseAddr(text)
		bytes := address.As16()
		return err == nil && address.Is6() && bytes[11] == 0xff && bytes[12] == 0xfe
	})
}

// HasAddresses reports whether a port's sorted addresses are exactly the wanted ones, or any for [AnyAddress].
func HasAddresses(addresses, wanted []string) bool {
	if slices.Contains(wanted, AnyAddress) {
		return len(addresses) > 0
	}
	return slices.Equal(Chosen(addresses), Chosen(wanted))
}

// needsAddresses reports whether the slot asks for other addresses than the port has.
func (s *slot) needsAddresses(port NeutronPort) bool {
	return len(Chosen(s.addresses)) > 0 && !HasAddresses(port.Addresses, s.addresses)
}

// checkAddresses guards the address by which the node is reached.
func (g *goal) checkAddresses(t *target) error {
	for _, s := range t.slots() {
		port := g.state.NeutronPorts[s.port]
		lost := slices.DeleteFunc(Chosen(port.Addresses), func(address string) bool { return slices.Contains(s.addresses, address) })
		switch {
		case !s.needsAddresses(port):
		case !s.network.HasSubnet:
			return refuse("address", "%s has no subnet to take one from", s.network)
		case s.claim.Role == Management && len(lost) > 0 && !g.DetachVLANs:
			return refuse("DetachVLANs", "the management port would lose %s: list that too, or set DetachVLANs", describeAddresses(lost))
		}
	}
	return nil
}

func (p *planner) setAddresses() {
	for _, t := range p.targets {
		for _, s := range t.slots() {
			port, exists := p.state.NeutronPorts[s.port]
			if exists && s.needsAddresses(port) {
				p.add(Step{Kind: SetAddresses, Port: port.ID, Network: s.network, Addresses: s.addresses})
			}
		}
	}
}

func (p *planner) restoreAddresses(before *State, isTouched func(id string) bool) {
	for _, port := range p.state.sortedNeutronPorts() {
		was, existed := before.NeutronPorts[port.ID]
		if existed && isTouched(port.ID) && !HasAddresses(port.Addresses, was.Addresses) {
			p.add(Step{Kind: SetAddresses, Port: port.ID, Network: p.state.Network(port.Network), Addresses: was.Addresses})
		}
	}
}
