package netplan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxPorts bounds the requests that one read of a device can cause.
const maxPorts = 64

// Layout is the part of a device that a conversion reads and changes.
type Layout struct {
	Ports []Port // The bonds come first, then the physical ports, each in order of name.
	Layer Layer
}

// Layout returns the device's layout, or says what the device lacks for one.
func (d *Device) Layout() (*Layout, error) {
	if err := d.checkComplete(); err != nil {
		return nil, err
	}
	l := &Layout{Ports: slices.Clone(d.Ports)}
	slices.SortFunc(l.Ports, comparePorts)
	bonds := l.bonds()
	if len(bonds) == 0 {
		return nil, errors.New("it shows no bond port")
	}
	for i := range bonds {
		bonds[i].Bond = "" // A bond is in no bond, whatever the reply says.
	}
	physical := l.Ports[len(bonds):]
	for i := range physical {
		p := &physical[i]
		bond := slices.IndexFunc(bonds, func(b Port) bool { return b.Name == p.Bond || b.ID == p.BondID })
		if bond < 0 {
			bond = i % len(bonds) // Ports alternate between the bonds.
		}
		p.Bond = bonds[bond].Name
	}
	l.Layer = d.layer(bonds[0])
	return l, nil
}

func (d *Device) checkComplete() error {
	if len(d.Ports) > maxPorts {
		return fmt.Errorf("it has more than %d ports", maxPorts)
	}
	if slices.ContainsFunc(d.Addresses, func(a Address) bool { return a.Stub }) {
		return errors.New("it was read with its addresses excluded")
	}
	for i, p := range d.Ports {
		nameIsTaken := slices.ContainsFunc(d.Ports[:i], func(other Port) bool { return other.Name == p.Name })
		switch {
		case p.ID == "" && p.Name == "":
			return errors.New("it was read with its ports excluded")
		case p.ID == "" || p.Name == "" || nameIsTaken:
			return errors.New("a port has no id, or no name of its own")
		case slices.Contains(p.VLANs, ""):
			return fmt.Errorf("a VLAN on %q has no id", p.Name)
		}
	}
	return nil
}

// comparePorts puts bonds first, and eth2 before eth10.
func comparePorts(a, b Port) int {
	switch {
	case a.IsBond && !b.IsBond:
		return -1
	case b.IsBond && !a.IsBond:
		return 1
	}
	return cmp.Or(len(a.Name)-len(b.Name), strings.Compare(a.Name, b.Name))
}

func (l *Layout) clone() *Layout { return &Layout{Ports: slices.Clone(l.Ports), Layer: l.Layer} }

// Port returns the port of that name, or nil.
func (l *Layout) Port(name string) *Port {
	if i := slices.IndexFunc(l.Ports, func(p Port) bool { return p.Name == name }); i >= 0 {
		return &l.Ports[i]
	}
	return nil
}

// Primary returns the bond that carries the addresses, which is bond0.
func (l *Layout) Primary() *Port { return &l.Ports[0] }

// HidesLayer reports whether the primary bond is broken up, so that it does not report its layer.
func (l *Layout) HidesLayer() bool {
	_, unbonded := l.members(l.Primary().Name)
	return len(unbonded) > 0
}

// HasVLAN reports whether any port has the VLAN.
func (l *Layout) HasVLAN(id string) bool {
	return slices.ContainsFunc(l.Ports, func(p Port) bool { return slices.Contains(p.VLANs, id) })
}

func (l *Layout) bonds() []Port {
	if i := slices.IndexFunc(l.Ports, func(p Port) bool { return !p.IsBond }); i >= 0 {
		return l.Ports[:i]
	}
	return l.Ports
}

// members returns the names of a bond's physical ports.
func (l *Layout) members(bond string) (bonded, unbonded []string) {
	for _, p := range l.Ports {
		switch {
		case p.IsBond || p.Bond != bond:
		case p.Bonded:
			bonded = append(bonded, p.Name)
		default:
			unbonded = append(unbonded, p.Name)
		}
	}
	return bonded, unbonded
}

// bondedIn reports whether a physical port is in its bond under a network type.
func (l *Layout) bondedIn(t Type, p Port) bool {
	switch {
	case t == Layer2Individual:
		return false
	case t != Hybrid:
		return true
	case len(l.bonds()) > 1:
		return p.Bond == l.Primary().Name
	}
	return p.Name == l.Ports[1].Name
}

// canHoldVLANs reports whether the API lets the port have VLANs as it is bonded now.
func (l *Layout) canHoldVLANs(p Port) bool {
	if !p.IsBond {
		return !p.Bonded
	}
	bonded, _ := l.members(p.Name)
	return len(bonded) > 0
}

// Type returns the network type that the layout amounts to, or [Mixed].
func (l *Layout) Type() Type {
	for _, t := range []Type{Layer3, Hybrid, Layer2Bonded, Layer2Individual} {
		if l.Layer != t.Layer() || !l.isBondedAs(t) {
			continue
		}
		if t == Layer3 && len(l.Primary().VLANs) > 0 {
			return HybridBonded
		}
		return t
	}
	return Mixed
}

func (l *Layout) isBondedAs(t Type) bool {
	physical := l.Ports[len(l.bonds()):]
	if len(physical) > 0 {
		return !slices.ContainsFunc(physical, func(p Port) bool { return p.Bonded != l.bondedIn(t, p) })
	}
	// Only the bonds' own flags are left to go by, and they cannot show hybrid.
	wantBonded := t != Layer2Individual
	return t != Hybrid && !slices.ContainsFunc(l.Ports, func(p Port) bool { return p.Bonded != wantBonded })
}

// Equal reports whether a conversion takes two layouts for the same. Either may be nil.
func (l *Layout) Equal(other *Layout) bool {
	if l == nil || other == nil {
		return l == other
	}
	return l.Layer == other.Layer && slices.EqualFunc(l.Ports, other.Ports, Port.Equal) && l.Type() == other.Type()
}

// Equal compares what a step can change. It leaves out a bond's own flag, which can contradict its members.
func (p Port) Equal(other Port) bool {
	sameBonding := p.IsBond || p.Bonded == other.Bonded
	return p.Name == other.Name && sameBonding && p.Native == other.Native && slices.Equal(p.VLANs, other.VLANs)
}

// String words the port for people.
func (p Port) String() string {
	s := p.Name
	switch {
	case p.IsBond:
	case p.Bonded:
		s += " bonded"
	default:
		s += " unbonded"
	}
	if len(p.VLANs) > 0 {
		s += " with VLANs " + strings.Join(p.VLANs, " ")
	}
	if p.Native != "" {
		s += " (native " + p.Native + ")"
	}
	return s
}

// String words the layout for people. The layout may be nil.
func (l *Layout) String() string {
	if l == nil {
		return "a device with no usable ports"
	}
	parts := []string{"no management addresses"}
	if l.Layer == L3 {
		parts[0] = "management addresses"
	}
	for _, p := range l.Ports {
		if !p.IsBond || len(p.VLANs) > 0 {
			parts = append(parts, p.String())
		}
	}
	return fmt.Sprintf("%s (%s)", l.Type(), strings.Join(parts, ", "))
}
