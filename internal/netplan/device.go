// Package netplan plans the changes to a Metal device's ports. It is pure: it
// makes no request and reads no clock.
//
// A [Device] is what was read, a [Layout] is the part of it that can change, and
// a [Goal] turns a Device into the fewest [Step] values that lose nothing. Start
// with [Conversion.Plan].
package netplan

import "slices"

// Type is how a device's ports are bonded and addressed, in the API's spelling.
type Type string

// The five types, and the two answers for a device that is none of them.
const (
	Layer3           Type = "layer3"
	Hybrid           Type = "hybrid"
	HybridBonded     Type = "hybrid-bonded"
	Layer2Bonded     Type = "layer2-bonded"
	Layer2Individual Type = "layer2-individual"
	Mixed            Type = "mixed"
	Unknown          Type = ""
)

// Layer returns the layer that a device of this type is on.
func (t Type) Layer() Layer {
	if t == Layer2Bonded || t == Layer2Individual {
		return L2
	}
	return L3
}

// Layer says whether a device has management addresses.
type Layer int

// The layers. The zero Layer is not known.
const (
	L2 Layer = 2 // The device has no management addresses.
	L3 Layer = 3
)

// Device is what the planner needs to know of a device.
type Device struct {
	State  string
	Plan   string // It is the plan's slug.
	Frozen bool
	Ports  []Port
	// Addresses is nil if they were left out, which is not the same as none.
	Addresses []Address
	// Layer, if it is set, is known from a better source than Addresses.
	Layer Layer

	Facility         string
	FacilityFeatures []string
}

// Address is an IP address of a device. One that is not Management is elastic.
type Address struct {
	Address    string
	Management bool
	Stub       bool // Only a link to it was read.
}

// LayerOf returns the layer that a list of addresses implies.
func LayerOf(addresses []Address) Layer {
	if slices.ContainsFunc(addresses, func(a Address) bool { return a.Management }) {
		return L3
	}
	return L2
}

// Port is a bond or a physical port.
type Port struct {
	ID, Name string
	IsBond   bool
	// Bond and BondID name the bond of a physical port, even while it is unbonded.
	Bond, BondID string
	Bonded       bool
	VLANs        []string // They are sorted ids, with Native among them, and are never changed in place.
	Native       string

	// Reported is what a bond says of its own type. It can contradict the bond's members.
	Reported      Type
	CannotDisbond bool
}

// ReportedLayer returns the layer that a bond reports. It is zero for a bond
// that is broken up, because the types of such a bond hide the layer.
func (p Port) ReportedLayer() Layer {
	switch p.Reported {
	case Layer3, HybridBonded:
		return L3
	case Layer2Bonded:
		return L2
	}
	return 0
}

// Type derives the device's type from the members of its bonds and from its addresses.
func (d *Device) Type() Type {
	if fixed := d.fixedType(); fixed != Unknown {
		return fixed
	}
	// Until it is provisioned a device has no addresses, and would pass for layer 2.
	if d.State == "queued" || d.State == "provisioning" {
		return Unknown
	}
	layout, err := d.Layout()
	if err != nil {
		return Unknown
	}
	return layout.Type()
}

// fixedType is the only type that the device's plan allows, if it is such a plan. Each has two slugs.
func (d *Device) fixedType() Type {
	switch d.Plan {
	case "t1.small.x86", "baremetal_0", "c1.small.x86", "baremetal_1":
		return Layer3
	case "x1.small.x86", "baremetal_1e":
		return Hybrid
	}
	return Unknown
}

// layer returns the device's layer from the best source that it has.
func (d *Device) layer(primary Port) Layer {
	switch {
	case d.Layer != 0:
		return d.Layer
	case d.Addresses != nil:
		return LayerOf(d.Addresses)
	case primary.ReportedLayer() == L3, primary.Reported == Hybrid:
		return L3
	}
	return L2
}

// SortedSet returns the items in order, each once.
func SortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// without returns the items that are not among the unwanted ones.
func without(items []string, unwanted ...string) []string {
	var kept []string
	for _, item := range items {
		if !slices.Contains(unwanted, item) {
			kept = append(kept, item)
		}
	}
	return kept
}
