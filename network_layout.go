package steady

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxPorts bounds the reads that one look at a device can cause.
const maxPorts = 64

// layout is the part of a device that a conversion reads and changes.
type layout struct {
	ports  []portState // bonds, then physical ports, each in order of name
	layer3 bool        // it has management addresses
}

type portState struct {
	id, name string
	isBond   bool
	bond     string // the name of a physical port's bond
	bonded   bool
	vlans    []string // sorted, and never changed in place
	native   string
}

func (p *Port) state() portState {
	s := portState{id: p.ID, name: p.Name, isBond: p.IsBond(), bond: p.Bond.Name, bonded: p.Data.Bonded}
	for _, v := range p.VLANs {
		s.vlans = append(s.vlans, v.ID)
	}
	if p.NativeVLAN != nil && p.NativeVLAN.ID != "" {
		s.native = p.NativeVLAN.ID
		s.vlans = append(s.vlans, s.native)
	}
	s.vlans = sortedSet(s.vlans)
	return s
}

// String leaves out a bond's own flag, which can contradict its members.
func (p portState) String() string {
	s := p.name
	if !p.isBond && p.bonded {
		s += " bonded"
	} else if !p.isBond {
		s += " unbonded"
	}
	if len(p.vlans) > 0 {
		s += " with VLANs " + strings.Join(p.vlans, " ")
	}
	if p.native != "" {
		s += " (native " + p.native + ")"
	}
	return s
}

func layoutOf(d *Device) (*layout, error) {
	switch {
	case d.partial:
		return nil, errors.New("it was read with its ports, addresses or plan excluded")
	case len(d.NetworkPorts) > maxPorts:
		return nil, fmt.Errorf("it has more than %d ports", maxPorts)
	}
	l := &layout{}
	for i := range d.NetworkPorts {
		p := d.NetworkPorts[i].state()
		switch {
		case p.id == "" || p.name == "" || l.port(p.name) != nil:
			return nil, errors.New("a port has no id, or no name of its own")
		case slices.Contains(p.vlans, ""):
			return nil, fmt.Errorf("a VLAN on %q has no id", p.name)
		}
		l.ports = append(l.ports, p)
	}
	slices.SortFunc(l.ports, func(a, b portState) int {
		if a.isBond != b.isBond {
			return map[bool]int{true: -1, false: 1}[a.isBond]
		}
		return cmp.Or(len(a.name)-len(b.name), strings.Compare(a.name, b.name))
	})
	bonds := l.bonds()
	if len(bonds) == 0 {
		return nil, errors.New("it shows no bond port")
	}
	for i := range l.ports[len(bonds):] {
		p := &l.ports[len(bonds)+i]
		if j := slices.IndexFunc(bonds, func(b portState) bool { return b.name == p.bond || b.id == d.Port(p.name).Bond.ID }); j >= 0 {
			p.bond = bonds[j].name
		} else {
			p.bond = bonds[i%len(bonds)].name // ports alternate between the bonds
		}
	}

	var known bool
	if l.layer3, known = d.layer3.Get(); !known {
		l.layer3 = hasManagementIP(d.IPAddresses)
		if d.IPAddresses == nil { // left out, which is not the same as none
			l.layer3, _ = d.Port(bonds[0].name).layer3()
		}
	}
	return l, nil
}

func hasManagementIP(addresses []IPAddress) bool {
	return slices.ContainsFunc(addresses, func(a IPAddress) bool { return a.Management })
}

func (l *layout) clone() *layout { return &layout{slices.Clone(l.ports), l.layer3} }

func (l *layout) port(name string) *portState {
	if i := slices.IndexFunc(l.ports, func(p portState) bool { return p.name == name }); i >= 0 {
		return &l.ports[i]
	}
	return nil
}

func (l *layout) bonds() []portState {
	if i := slices.IndexFunc(l.ports, func(p portState) bool { return !p.isBond }); i >= 0 {
		return l.ports[:i]
	}
	return l.ports
}

// primary is the bond that carries the addresses: bond0.
func (l *layout) primary() *portState { return &l.ports[0] }

// members returns the names of a bond's physical ports: those in it, and those out of it.
func (l *layout) members(bond string) (in, out []string) {
	for _, p := range l.ports {
		if !p.isBond && p.bond == bond && p.bonded {
			in = append(in, p.name)
		} else if !p.isBond && p.bond == bond {
			out = append(out, p.name)
		}
	}
	return in, out
}

// bondedIn reports whether a physical port is in its bond under a network type.
func (l *layout) bondedIn(t NetworkType, p portState) bool {
	switch {
	case t == NetworkTypeLayer2Individual:
		return false
	case t != NetworkTypeHybrid:
		return true
	case len(l.bonds()) > 1:
		return p.bond == l.primary().name
	}
	return p.name == l.ports[1].name
}

// holdsVLANs reports whether the API lets the port have VLANs as it is bonded now.
func (l *layout) holdsVLANs(p portState) bool {
	in, _ := l.members(p.name)
	return !p.isBond && !p.bonded || len(in) > 0
}

func (l *layout) networkType() NetworkType {
	hasMembers := len(l.bonds()) < len(l.ports)
	for _, t := range []NetworkType{NetworkTypeLayer3, NetworkTypeHybrid, NetworkTypeLayer2Bonded, NetworkTypeLayer2Individual} {
		misfit := slices.ContainsFunc(l.ports, func(p portState) bool {
			if !hasMembers { // only the bonds' own flags are left to go by
				return t == NetworkTypeHybrid || p.bonded == (t == NetworkTypeLayer2Individual)
			}
			return !p.isBond && p.bonded != l.bondedIn(t, p)
		})
		switch {
		case misfit || l.layer3 != t.layer3():
		case t == NetworkTypeLayer3 && len(l.primary().vlans) > 0:
			return NetworkTypeHybridBonded
		default:
			return t
		}
	}
	return NetworkTypeMixed
}

// String is equal for two layouts exactly if a conversion takes them for the same.
func (l *layout) String() string {
	parts := []string{"no management addresses"}
	if l.layer3 {
		parts[0] = "management addresses"
	}
	for _, p := range l.ports {
		if s := p.String(); s != p.name {
			parts = append(parts, s)
		}
	}
	return fmt.Sprintf("%s (%s)", l.networkType(), strings.Join(parts, ", "))
}

// facts breaks the layout into the things that one step can change. One that is false is left out.
func (l *layout) facts() map[string]bool {
	facts := map[string]bool{}
	if l.layer3 {
		facts[l.primary().name+" is on layer 3"] = true
	}
	for _, p := range l.ports {
		if !p.isBond && p.bonded {
			facts[p.name+" is bonded"] = true
		}
		for _, id := range p.vlans {
			facts[p.name+" has VLAN "+id] = true
		}
		if p.native != "" {
			facts[p.name+" has native VLAN "+p.native] = true
		}
	}
	return facts
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// without returns the items of a that are not in b.
func without(a, b []string) []string {
	var rest []string
	for _, s := range a {
		if !slices.Contains(b, s) {
			rest = append(rest, s)
		}
	}
	return rest
}
