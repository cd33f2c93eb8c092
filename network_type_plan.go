package steady

import (
	"cmp"
	"slices"

	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/internal/rest"
)

// StepKind is the API call that a [Step] makes.
type StepKind string

// The kinds of step.
const (
	StepBond        StepKind = "bond"
	StepDisbond     StepKind = "disbond"
	StepToLayer2    StepKind = "to-layer-2"
	StepToLayer3    StepKind = "to-layer-3"
	StepAssign      StepKind = "assign"
	StepUnassign    StepKind = "unassign"
	StepSetNative   StepKind = "set-native"
	StepClearNative StepKind = "clear-native"
	StepBatch       StepKind = "batch" // several VLAN changes to one port
)

// Step is one write of a conversion. It prints as a line for people.
type Step struct {
	Kind   StepKind `json:"kind"`
	Port   string   `json:"port"` // the name of the port that the call goes to
	PortID string   `json:"port_id"`
	// Members are the physical ports that a bond or disbond changes. Bulk is set if that takes the bulk flag.
	Members []string `json:"members,omitempty"`
	Bulk    bool     `json:"bulk,omitempty"`
	// Assign and Unassign are VLAN ids. A StepToLayer2 can assign one too.
	Assign   []string `json:"assign,omitempty"`
	Unassign []string `json:"unassign,omitempty"`
	// SetNative becomes the port's native VLAN. ClearNative stops being it, and stays attached.
	SetNative   string `json:"set_native,omitempty"`
	ClearNative string `json:"clear_native,omitempty"`
	// ReleasesIPs is set if the device loses its addresses for good. Addresses lists those known.
	ReleasesIPs bool     `json:"releases_ips,omitempty"`
	Addresses   []string `json:"addresses,omitempty"`
}

func (s Step) String() string { return s.forPlanner().String() }

// PlanConversion returns the fewest writes that take d to a network type
// without losing anything, in an order that the API accepts. It makes no
// request. The plan is empty if d is there already, and passes through layer 2
// only if the target is layer 2. Every refusal matches [ErrInvalid].
//
// A VLAN's number is turned into its id only if the VLAN is on one of d's ports.
func PlanConversion(d *Device, to NetworkType, o *ConvertOptions) ([]Step, error) {
	goal, err := cmp.Or(o, &ConvertOptions{}).goal(to, false)
	if err != nil {
		return nil, err
	}
	if d == nil {
		return nil, rest.Invalid("device", "it is nil")
	}
	plan, err := goal.MapVLANs(d.attachedVLANID).Plan(d.forPlanner())
	return newSteps(plan), err
}

// newStep returns a step that shares nothing with the planner's, so a callback may change it.
func newStep(s netplan.Step) Step {
	return Step{
		Kind: StepKind(s.Kind), Port: s.Port, PortID: s.PortID, Members: slices.Clone(s.Members), Bulk: s.Bulk,
		Assign: slices.Clone(s.Assign), Unassign: slices.Clone(s.Unassign), SetNative: s.SetNative, ClearNative: s.ClearNative,
		ReleasesIPs: s.ReleasesIPs, Addresses: slices.Clone(s.Addresses),
	}
}

func newSteps(plan []netplan.Step) (steps []Step) {
	for _, s := range plan {
		steps = append(steps, newStep(s))
	}
	return steps
}

func (s Step) forPlanner() netplan.Step {
	return netplan.Step{
		Kind: netplan.Kind(s.Kind), Port: s.Port, PortID: s.PortID, Members: s.Members, Bulk: s.Bulk,
		Assign: s.Assign, Unassign: s.Unassign, SetNative: s.SetNative, ClearNative: s.ClearNative,
		ReleasesIPs: s.ReleasesIPs, Addresses: s.Addresses,
	}
}

func stepsForPlanner(steps []Step) (plan []netplan.Step) {
	for _, s := range steps {
		plan = append(plan, s.forPlanner())
	}
	return plan
}

// forPlanner returns what the planner needs to know of the device.
func (d *Device) forPlanner() *netplan.Device {
	ports := make([]netplan.Port, len(d.NetworkPorts))
	for i := range d.NetworkPorts {
		ports[i] = d.NetworkPorts[i].forPlanner()
	}
	return &netplan.Device{
		State: string(d.State), Plan: d.Plan.Slug, Frozen: d.NetworkFrozen,
		Ports: ports, Addresses: addressesForPlanner(d.IPAddresses),
		Facility: d.Facility.Code, FacilityFeatures: d.Facility.Features,
	}
}

func (p *Port) forPlanner() netplan.Port {
	canDisbond, stated := p.DisbondSupported.Get()
	port := netplan.Port{
		ID: p.ID, Name: p.Name, IsBond: p.IsBond(), Bond: p.Bond.Name, BondID: p.Bond.ID, Bonded: p.Data.Bonded,
		Reported: netplan.Type(p.NetworkType), CannotDisbond: stated && !canDisbond,
	}
	for _, v := range p.VLANs {
		port.VLANs = append(port.VLANs, v.ID)
	}
	if p.NativeVLAN != nil && p.NativeVLAN.ID != "" {
		port.Native = p.NativeVLAN.ID
		port.VLANs = append(port.VLANs, port.Native)
	}
	port.VLANs = netplan.SortedSet(port.VLANs)
	return port
}

// addressesForPlanner keeps nil, which means that the addresses were left out.
func addressesForPlanner(addresses []IPAddress) []netplan.Address {
	if addresses == nil {
		return nil
	}
	converted := make([]netplan.Address, len(addresses))
	for i, a := range addresses {
		converted[i] = netplan.Address{Address: a.Address, Management: a.Management, Stub: a == IPAddress{}}
	}
	return converted
}
