package netplan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
)

// Kind is the API call that a [Step] makes.
type Kind string

// The kinds of step.
const (
	Bond        Kind = "bond"
	Disbond     Kind = "disbond"
	ToLayer2    Kind = "to-layer-2"
	ToLayer3    Kind = "to-layer-3"
	Assign      Kind = "assign"
	Unassign    Kind = "unassign"
	SetNative   Kind = "set-native"
	ClearNative Kind = "clear-native"
	Batch       Kind = "batch"
)

// Step is one write. The root package's Step has the same fields, and documents them.
type Step struct {
	Kind                   Kind
	Port, PortID           string
	Members                []string
	Bulk                   bool
	Assign, Unassign       []string
	SetNative, ClearNative string
	ReleasesIPs            bool
	Addresses              []string
}

// ChangesLayer reports whether the step converts a bond to the other layer.
func (s Step) ChangesLayer() bool { return s.Kind == ToLayer2 || s.Kind == ToLayer3 }

// ChangesBonding reports whether the step bonds or disbonds ports.
func (s Step) ChangesBonding() bool { return s.Kind == Bond || s.Kind == Disbond }

// IsDestructive reports whether a plan takes away addresses, a VLAN or a native VLAN.
func IsDestructive(plan []Step) bool {
	return slices.ContainsFunc(plan, func(s Step) bool { return s.ReleasesIPs || len(s.Unassign) > 0 || s.ClearNative != "" })
}

// SameWrite reports whether two steps send the same request. The addresses that they release may differ.
func (s Step) SameWrite(other Step) bool {
	return s.Kind == other.Kind && s.PortID == other.PortID && s.Bulk == other.Bulk &&
		s.SetNative == other.SetNative && s.ClearNative == other.ClearNative &&
		slices.Equal(s.Members, other.Members) && slices.Equal(s.Assign, other.Assign) && slices.Equal(s.Unassign, other.Unassign)
}

// After returns the layout that the steps should lead to.
func (l *Layout) After(steps ...Step) *Layout {
	after := l.clone()
	for _, s := range steps {
		after.apply(s)
	}
	return after
}

func (l *Layout) apply(s Step) {
	p := l.Port(s.Port)
	switch s.Kind {
	case Bond, Disbond:
		for _, name := range s.Members {
			l.Port(name).Bonded = s.Kind == Bond
		}
		if s.Bulk || s.Kind == Bond {
			l.Port(cmp.Or(p.Bond, p.Name)).Bonded = s.Kind == Bond
		}
	case ToLayer2:
		l.Layer = L2
	case ToLayer3:
		l.Layer = L3
	}
	p.VLANs = SortedSet(append(without(p.VLANs, s.Unassign...), s.Assign...))
	if s.ClearNative != "" || slices.Contains(s.Unassign, p.Native) {
		p.Native = ""
	}
	p.Native = cmp.Or(s.SetNative, p.Native)
}

// vlanStep returns the one write that gives a port these VLANs. needed is false if it has them.
func vlanStep(p Port, vlans []string, native string) (s Step, needed bool) {
	s = Step{Kind: Batch, Port: p.Name, PortID: p.ID, Assign: without(vlans, p.VLANs...), Unassign: without(p.VLANs, vlans...)}
	dropsNative := slices.Contains(s.Unassign, p.Native)
	changes := len(s.Assign) + len(s.Unassign)
	switch {
	case native == p.Native:
	case native != "":
		s.SetNative = native
		changes++
	case !dropsNative:
		s.ClearNative = p.Native
		changes++
	}
	switch {
	case changes != 1 || dropsNative: // Only a batch is known to take the native VLAN off.
	case len(s.Assign) == 1:
		s.Kind = Assign
	case len(s.Unassign) == 1:
		s.Kind = Unassign
	case native != "":
		s.Kind = SetNative
	default:
		s.Kind = ClearNative
	}
	return s, changes > 0
}

// String words the step for people.
func (s Step) String() string {
	var parts []string
	switch s.Kind {
	case Bond, Disbond:
		text := string(s.Kind) + " " + strings.Join(s.Members, " and ")
		if !slices.Contains(s.Members, s.Port) {
			text = string(s.Kind) + " " + s.Port + " (" + strings.Join(s.Members, ", ") + ")"
		}
		parts = append(parts, text)
	case ToLayer2:
		parts = append(parts, "convert "+s.Port+" to layer 2")
	case ToLayer3:
		parts = append(parts, "convert "+s.Port+" to layer 3, with new management addresses")
	}
	if len(s.Unassign) > 0 {
		parts = append(parts, "unassign "+vlanList(s.Unassign)+" from "+s.Port)
	}
	if len(s.Assign) > 0 {
		parts = append(parts, "assign "+vlanList(s.Assign)+" to "+s.Port)
	}
	if s.SetNative != "" {
		parts = append(parts, "make VLAN "+s.SetNative+" native on "+s.Port)
	}
	if s.ClearNative != "" {
		parts = append(parts, "clear the native VLAN of "+s.Port)
	}
	text := strings.Join(parts, "; ")
	if s.ReleasesIPs {
		text += " (" + strings.TrimSpace("releases IP addresses "+strings.Join(s.Addresses, ", ")) + ")"
	}
	return rest.Escape(text)
}

func vlanList(ids []string) string {
	if len(ids) == 1 {
		return "VLAN " + ids[0]
	}
	return "VLANs " + strings.Join(ids, ", ")
}
