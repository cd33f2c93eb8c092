package steady

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/internal/rest"
)

// NetworkType is how a device's ports are bonded and addressed.
type NetworkType string

// The five types, in the API's spelling.
const (
	// NetworkTypeLayer3 has every port bonded, and management addresses.
	NetworkTypeLayer3 NetworkType = "layer3"
	// NetworkTypeHybrid has management addresses on bond0, and eth1 (with four ports, eth3 too) unbonded.
	NetworkTypeHybrid NetworkType = "hybrid"
	// NetworkTypeHybridBonded is layer3 with at least one VLAN on bond0.
	NetworkTypeHybridBonded NetworkType = "hybrid-bonded"
	// NetworkTypeLayer2Bonded has every port bonded, and no addresses.
	NetworkTypeLayer2Bonded NetworkType = "layer2-bonded"
	// NetworkTypeLayer2Individual has no port bonded, and no addresses.
	NetworkTypeLayer2Individual NetworkType = "layer2-individual"
)

// What [Device.NetworkType] gives for a device that is none of the five. Neither is a valid target.
const (
	// NetworkTypeMixed is a half-converted device. Any conversion can start from it.
	NetworkTypeMixed NetworkType = "mixed"
	// NetworkTypeUnknown is a device that is still provisioning, or was read without its ports.
	NetworkTypeUnknown NetworkType = ""
)

// NetworkTypes lists the five valid targets.
func NetworkTypes() []NetworkType {
	return []NetworkType{NetworkTypeLayer3, NetworkTypeHybrid, NetworkTypeHybridBonded, NetworkTypeLayer2Bonded, NetworkTypeLayer2Individual}
}

// Validate returns an error that lists the valid targets, unless t is one.
func (t NetworkType) Validate() error {
	if slices.Contains(NetworkTypes(), t) {
		return nil
	}
	var names []string
	for _, valid := range NetworkTypes() {
		names = append(names, string(valid))
	}
	return rest.Invalid("network type", "%q is not one of %s", t, strings.Join(names, ", "))
}

// Base is the type without regard to VLANs: layer3 for hybrid-bonded, and otherwise t.
func (t NetworkType) Base() NetworkType {
	if t == NetworkTypeHybridBonded {
		return NetworkTypeLayer3
	}
	return t
}

// NetworkType derives the device's type from the members of its bonds and from
// its addresses. It ignores what the bonds say of themselves, which can
// contradict both.
func (d *Device) NetworkType() NetworkType {
	if d == nil {
		return NetworkTypeUnknown
	}
	return NetworkType(d.forPlanner().Type())
}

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

// ConvertOptions say what a conversion does with VLANs and addresses. Without
// them it destroys nothing, but for the management addresses that a layer-2 target implies.
type ConvertOptions struct {
	// VLANs gives, by port name, exactly the VLANs that the port holds at the
	// end, each by its id or its number. Other ports stay as they are. A VLAN that
	// must come off a port for a moment has to be named here, because an
	// interrupted run would forget it.
	VLANs map[string][]string
	// NativeVLANs gives a port's native VLAN, by its id or its number. "" clears it.
	NativeVLANs map[string]string
	// DetachVLANs allows dropping, for good, the VLANs of unnamed ports that are in the way.
	DetachVLANs bool
	// ReleaseIPs allows a layer-2 target to drop elastic addresses.
	ReleaseIPs bool
	// OnStep is called after each step. The device is locked meanwhile, so it must not write to it.
	OnStep func(Step)
	// Approve is shown each plan before any of it is sent: the first, and each
	// later one, made from a new read. Its error ends the call with no further
	// write. A plan that takes away addresses or VLANs is checked against the device
	// again afterwards, and is shown again if it has grown. The device is locked meanwhile.
	Approve func(d *Device, plan []Step) error
	// DryRun reads and checks as usual, and returns the plan as Remaining. It takes no lock and makes no write.
	DryRun bool
}

// Conversion tells how far a conversion got.
type Conversion struct {
	// Device is as last read. After an error it may be stale, or have only its ID.
	Device *Device `json:"device"`
	// Steps were done. Remaining were not, and follow InDoubt if there is one.
	Steps     []Step `json:"steps"`
	Remaining []Step `json:"remaining,omitempty"`
	// InDoubt was sent, and may or may not have taken effect: its reply was lost,
	// or the API accepted it and no read has shown it.
	InDoubt *Step `json:"in_doubt,omitempty"`
}

// goal checks what it can without the device, and copies the options.
func (o ConvertOptions) goal(to NetworkType, baseType bool) (netplan.Goal, error) {
	if err := to.Validate(); err != nil {
		return nil, err
	}
	for _, ids := range o.VLANs {
		for _, id := range ids {
			if err := rest.CheckID("VLANs", id); err != nil {
				return nil, err
			}
		}
	}
	return netplan.Conversion{
		To: netplan.Type(to), BaseType: baseType,
		VLANs: o.VLANs, NativeVLANs: o.NativeVLANs, DetachVLANs: o.DetachVLANs, ReleaseIPs: o.ReleaseIPs,
	}.MapVLANs(metal.CanonicalID), nil
}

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

// ConvertNetworkType takes a device to a network type: it reads the device,
// plans with [PlanConversion], writes, and returns nil once it has read the
// target back. Already there is a success with no write.
//
// After a write that is refused or whose outcome is unknown, it reads and plans
// again, a bounded number of times. The Conversion is never nil, and after an
// error the same call resumes from wherever the device is.
//
// The API changes only the switch. The server's own network configuration is up to the caller.
//
// Routes: GET /devices/{id}, GET /ports/{id}, and the writes of [PortService]
func (s *DeviceService) ConvertNetworkType(ctx context.Context, id string, to NetworkType, o *ConvertOptions) (*Conversion, error) {
	return s.convert(ctx, id, to, false, *cmp.Or(o, &ConvertOptions{}))
}

// ConvertBaseType is [DeviceService.ConvertNetworkType] for callers who attach
// VLANs separately. It takes layer3 and hybrid-bonded for one target, which
// neither needs a VLAN on a layer-3 bond nor takes one off it.
//
// Routes: GET /devices/{id}, GET /ports/{id}, and the writes of [PortService]
func (s *DeviceService) ConvertBaseType(ctx context.Context, id string, to NetworkType, o *ConvertOptions) (*Conversion, error) {
	return s.convert(ctx, id, to.Base(), true, *cmp.Or(o, &ConvertOptions{}))
}

func (s *DeviceService) convert(ctx context.Context, id string, to NetworkType, baseType bool, o ConvertOptions) (*Conversion, error) {
	goal, err := o.goal(to, baseType)
	if err := errors.Join(s.api.Ready("device id", id), err); err != nil {
		return &Conversion{Device: &Device{ID: id}}, err
	}
	return s.reconfigure(ctx, id, goal, o, &vlanReads{})
}
