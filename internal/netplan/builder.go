package netplan

import (
	"cmp"
	"slices"
)

// builder collects steps, and follows the layout that they lead to.
type builder struct {
	now   *Layout
	steps []Step
}

func (b *builder) add(s Step) {
	b.steps = append(b.steps, s)
	b.now = b.now.After(s)
}

func (b *builder) setVLANs(port string, vlans []string, native string) {
	if s, needed := vlanStep(*b.now.Port(port), vlans, native); needed {
		b.add(s)
	}
}

// restructure bonds first, then changes the layer, then disbonds. So addresses
// are released as late as can be, while the bond still shows its layer, and a
// device that keeps its addresses always keeps a link.
func (b *builder) restructure(to Type, addresses []Address) {
	for _, bond := range b.now.bonds() {
		b.bondMembers(bond, to)
	}
	b.changeLayer(to.Layer(), addresses)
	for _, bond := range b.now.bonds() {
		b.disbondMembers(bond, to)
	}
}

func (b *builder) bondMembers(bond Port, to Type) {
	// Only a whole bond is known to convert to layer 3.
	mustBeWhole := bond.Name == b.now.Primary().Name && b.now.Layer == L2 && to.Layer() == L3
	bonded, unbonded := b.now.members(bond.Name)
	var joining []string
	for _, name := range unbonded {
		if mustBeWhole || b.now.bondedIn(to, *b.now.Port(name)) {
			joining = append(joining, name)
		}
	}
	if len(bonded) == 0 && len(joining) == len(unbonded) {
		b.changeAll(Bond, bond, joining)
	} else {
		b.changeEach(Bond, joining)
	}
}

func (b *builder) changeLayer(to Layer, addresses []Address) {
	if b.now.Layer == to {
		return
	}
	bond := b.now.Primary()
	s := Step{Kind: ToLayer3, Port: bond.Name, PortID: bond.ID}
	if to == L2 {
		s.Kind, s.ReleasesIPs = ToLayer2, true
		for _, a := range addresses {
			s.Addresses = append(s.Addresses, a.Address)
		}
	}
	b.add(s)
}

func (b *builder) disbondMembers(bond Port, to Type) {
	bonded, _ := b.now.members(bond.Name)
	var leaving []string
	for _, name := range bonded {
		if !b.now.bondedIn(to, *b.now.Port(name)) {
			leaving = append(leaving, name)
		}
	}
	if len(leaving) == len(bonded) {
		b.changeAll(Disbond, bond, leaving)
	} else {
		b.changeEach(Disbond, leaving)
	}
}

// changeAll changes all the members in one write. That goes to the bond, unless its
// own flag says that it is there already, which the API may refuse or ignore.
func (b *builder) changeAll(kind Kind, bond Port, members []string) {
	if len(members) == 0 {
		return
	}
	target := bond
	if bond.Bonded == (kind == Bond) {
		target = *b.now.Port(members[0])
	}
	b.add(Step{Kind: kind, Port: target.Name, PortID: target.ID, Members: members, Bulk: true})
}

func (b *builder) changeEach(kind Kind, members []string) {
	for _, name := range members {
		b.add(Step{Kind: kind, Port: name, PortID: b.now.Port(name).ID, Members: []string{name}})
	}
}

// portsToEmpty returns the ports on which the API is not known to tolerate VLANs during the structural steps.
func portsToEmpty(l *Layout, structure []Step) map[string]bool {
	ports := map[string]bool{}
	for _, s := range structure {
		bond := cmp.Or(l.Port(s.Port).Bond, s.Port)
		if s.Kind != Bond {
			ports[bond] = true
			continue
		}
		for _, member := range slices.Concat(l.members(bond)) {
			ports[member] = true
		}
	}
	return ports
}
