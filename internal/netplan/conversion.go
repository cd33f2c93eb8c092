package netplan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
)

// Goal is a wanted state of a device's ports.
type Goal interface {
	// Plan returns the steps that take d to the goal, which are none if it is
	// there. Its error is a [resilient.ValidationError].
	Plan(d *Device) ([]Step, error)
	// MapVLANs returns the goal with each VLAN that it names replaced.
	MapVLANs(replace func(string) string) Goal
	fmt.Stringer
}

// Conversion is the [Goal] of a network type. The root package's ConvertOptions documents its fields.
type Conversion struct {
	To          Type
	VLANs       map[string][]string
	NativeVLANs map[string]string
	DetachVLANs bool
	ReleaseIPs  bool
	// BaseType takes layer3 and hybrid-bonded for one target. The VLANs on the bond decide between them.
	BaseType bool
}

// Plan first works out the steps that change the bonding and the layer, then the
// VLANs that each port ends with, and last puts all the writes in order.
func (g Conversion) Plan(d *Device) ([]Step, error) {
	if g.BaseType {
		g.To = g.typeForBondVLANs(d)
	}
	fixed := d.fixedType()
	if fixed != Unknown && fixed != g.To {
		return nil, rest.Invalid("network type", "plan %s is fixed to %s", d.Plan, fixed)
	}
	if fixed != Unknown && len(g.VLANs)+len(g.NativeVLANs) == 0 {
		return nil, nil
	}
	from, err := plannableLayout(d)
	if err != nil {
		return nil, err
	}

	structure := &builder{now: from}
	if fixed == Unknown {
		structure.restructure(g.To, d.Addresses)
	}
	emptied := portsToEmpty(from, structure.steps)
	end, err := g.endLayout(from, structure.now, emptied)
	if err != nil {
		return nil, err
	}
	steps := orderSteps(from, end, structure.steps, emptied)
	if err := checkSteps(d, from, steps, g.ReleaseIPs); err != nil {
		return nil, err
	}
	return steps, nil
}

// typeForBondVLANs chooses between layer3 and hybrid-bonded. Other targets stay as they are.
func (g Conversion) typeForBondVLANs(d *Device) Type {
	if g.To != Layer3 && g.To != HybridBonded {
		return g.To
	}
	l, err := d.Layout()
	if err != nil {
		return Layer3
	}
	vlans, named := g.VLANs[l.Primary().Name]
	if !named && l.Layer == L3 {
		vlans = l.Primary().VLANs
	}
	if len(vlans) > 0 {
		return HybridBonded
	}
	return Layer3
}

// orderSteps puts the VLAN changes around the structural steps. Removals come
// first, so that a VLAN leaves one port before it joins another.
func orderSteps(from, end *Layout, structure []Step, emptied map[string]bool) []Step {
	b := &builder{now: from}
	for _, port := range from.Ports {
		want := end.Port(port.Name)
		onlyLoses := len(without(want.VLANs, port.VLANs...)) == 0 && want.Native == ""
		if emptied[port.Name] {
			b.setVLANs(port.Name, nil, "")
		} else if onlyLoses {
			b.setVLANs(port.Name, want.VLANs, "")
		}
	}

	bond := end.Primary()
	for i, s := range structure {
		isLast := i == len(structure)-1
		if s.Kind == ToLayer2 && isLast && len(bond.VLANs) == 1 && bond.Native == "" {
			s.Assign = bond.VLANs // This call can attach one VLAN, which saves a write.
		}
		b.add(s)
	}

	for _, want := range end.Ports {
		losesVLANs := len(without(b.now.Port(want.Name).VLANs, want.VLANs...)) > 0
		if losesVLANs {
			b.setVLANs(want.Name, want.VLANs, want.Native)
		}
	}
	for _, want := range end.Ports {
		b.setVLANs(want.Name, want.VLANs, want.Native)
	}
	return b.steps
}

// endLayout adds the wanted VLANs to the layout that the structural steps lead to.
func (g Conversion) endLayout(from, restructured *Layout, emptied map[string]bool) (*Layout, error) {
	if err := checkPortNames("VLANs", from, slices.Sorted(maps.Keys(g.VLANs))...); err != nil {
		return nil, err
	}
	if err := checkPortNames("NativeVLANs", from, slices.Sorted(maps.Keys(g.NativeVLANs))...); err != nil {
		return nil, err
	}
	end := restructured.clone()
	for i := range end.Ports {
		p := &end.Ports[i]
		if err := g.chooseVLANs(from, end, p, emptied[p.Name]); err != nil {
			return nil, err
		}
		if err := g.chooseNative(end, p, emptied[p.Name]); err != nil {
			return nil, err
		}
	}
	if bond := end.Primary(); g.To == HybridBonded && len(bond.VLANs) == 0 {
		return nil, rest.Invalid("VLANs", "%s needs a VLAN on %s: name one in ConvertOptions.VLANs", g.To, rest.Escape(bond.Name))
	}
	return end, nil
}

// chooseVLANs sets the VLANs that p, a port of end, finishes with.
func (g Conversion) chooseVLANs(from, end *Layout, p *Port, emptied bool) error {
	barredByType := p == end.Primary() && g.To == Layer3
	barred := barredByType || !end.canHoldVLANs(*p)
	inTheWay := emptied || (barred && from.canHoldVLANs(*from.Port(p.Name)))
	vlans, named := g.VLANs[p.Name]
	name := rest.Escape(p.Name)
	switch {
	case named && len(vlans) > 0 && !end.canHoldVLANs(*p):
		return rest.Invalid("VLANs", "%s cannot hold VLANs in %s", name, g.To)
	case named && len(vlans) > 0 && barredByType:
		return rest.Invalid("VLANs", "%s cannot hold VLANs in %s: that is %s", name, g.To, HybridBonded)
	case named:
		p.VLANs = SortedSet(vlans)
	case len(p.VLANs) == 0 || !inTheWay:
	case g.DetachVLANs:
		p.VLANs = nil
	case barred:
		return rest.Invalid("VLANs", "%s on %s cannot stay there in %s: name the port in ConvertOptions.VLANs with no VLANs, or set DetachVLANs to drop them",
			rest.Escape(vlanList(p.VLANs)), name, g.To)
	default:
		return rest.Invalid("VLANs", "%s on %s must come off for a moment: name them in ConvertOptions.VLANs to have them put back, or set DetachVLANs to drop them",
			rest.Escape(vlanList(p.VLANs)), name)
	}
	return nil
}

// chooseNative sets the native VLAN that p finishes with, once its VLANs are final.
func (g Conversion) chooseNative(end *Layout, p *Port, emptied bool) error {
	native, named := g.NativeVLANs[p.Name]
	switch {
	case named && native == "", !named && !slices.Contains(p.VLANs, p.Native):
		p.Native = ""
	case named && !slices.Contains(p.VLANs, native):
		return rest.Invalid("NativeVLANs", "VLAN %q will not be on %s: add it to ConvertOptions.VLANs", native, rest.Escape(p.Name))
	case named && (native != p.Native || emptied):
		p.Native = native
		return checkNative("NativeVLANs", end, *p)
	case named, !emptied: // The port keeps the native VLAN that it has.
	case g.DetachVLANs:
		p.Native = ""
	default:
		return rest.Invalid("NativeVLANs", "native VLAN %s must come off %s for a moment: name the port in ConvertOptions.NativeVLANs, or set DetachVLANs to leave it with none",
			rest.Escape(p.Native), rest.Escape(p.Name))
	}
	return nil
}

// MapVLANs returns a copy that shares no map with g.
func (g Conversion) MapVLANs(replace func(string) string) Goal {
	vlans, natives := map[string][]string{}, map[string]string{}
	for port, ids := range g.VLANs {
		var replaced []string
		for _, id := range ids {
			replaced = append(replaced, replace(id))
		}
		vlans[port] = SortedSet(replaced)
	}
	for port, id := range g.NativeVLANs {
		if id != "" {
			id = replace(id)
		}
		natives[port] = id
	}
	g.VLANs, g.NativeVLANs = vlans, natives
	return g
}

func (g Conversion) String() string {
	parts := []string{string(g.To)}
	for _, port := range slices.Sorted(maps.Keys(g.VLANs)) {
		parts = append(parts, fmt.Sprintf("VLANs %v on %s", g.VLANs[port], port))
	}
	for _, port := range slices.Sorted(maps.Keys(g.NativeVLANs)) {
		parts = append(parts, fmt.Sprintf("native VLAN %q on %s", g.NativeVLANs[port], port))
	}
	return rest.Escape(strings.Join(parts, ", "))
}
