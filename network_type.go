package steady

import (
	"context"
	"errors"
	"slices"
	"strings"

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

func (t NetworkType) layer3() bool {
	return t != NetworkTypeLayer2Bonded && t != NetworkTypeLayer2Individual
}

// NetworkType derives the device's type from the members of its bonds and from
// its addresses. It ignores what the bonds say of themselves, which can
// contradict both.
func (d *Device) NetworkType() NetworkType {
	if d == nil {
		return NetworkTypeUnknown
	}
	if fixed := d.Plan.fixedType(); fixed != NetworkTypeUnknown {
		return fixed
	}
	// Until it is provisioned a device has no addresses, and would pass for layer 2.
	l, err := layoutOf(d)
	if err != nil || d.State == DeviceQueued || d.State == DeviceProvisioning {
		return NetworkTypeUnknown
	}
	return l.networkType()
}

// fixedType is the only type that the plan allows, if it is such a plan. Each has two slugs.
func (p Plan) fixedType() NetworkType {
	switch p.Slug {
	case "t1.small.x86", "baremetal_0", "c1.small.x86", "baremetal_1":
		return NetworkTypeLayer3
	case "x1.small.x86", "baremetal_1e":
		return NetworkTypeHybrid
	}
	return NetworkTypeUnknown
}

// ConvertOptions say what a conversion does with VLANs and addresses. Without
// them it destroys nothing, but for the management addresses that a layer-2 target implies.
type ConvertOptions struct {
	// VLANs gives, by port name, exactly the VLAN ids that the port holds at the
	// end. Other ports stay as they are. A VLAN that must come off a port for a
	// moment has to be named here, because an interrupted run would forget it.
	VLANs map[string][]string
	// NativeVLANs gives a port's native VLAN id. "" clears it.
	NativeVLANs map[string]string
	// DetachVLANs allows dropping, for good, the VLANs of unnamed ports that are in the way.
	DetachVLANs bool
	// ReleaseIPs allows a layer-2 target to drop elastic addresses.
	ReleaseIPs bool
	// OnStep is called after each step. The device is locked meanwhile, so it must not write to it.
	OnStep func(Step)
	// Approve is shown each plan before any of it is sent: the first, and each
	// later one, made from a new look. Its error ends the call with no further write.
	Approve func(d *Device, plan []Step) error
	// DryRun observes and checks as usual, and returns the plan as Remaining with no write.
	DryRun bool
}

// Conversion tells how far a conversion got.
type Conversion struct {
	// Device is as last read. After an error it may be stale, or have only its ID.
	Device *Device `json:"device"`
	// Steps were done. Remaining were not, and follow InDoubt if there is one.
	Steps     []Step `json:"steps"`
	Remaining []Step `json:"remaining,omitempty"`
	// InDoubt was sent, and may or may not have taken effect.
	InDoubt *Step `json:"in_doubt,omitempty"`
}

// PlanConversion returns the fewest writes that take d to a network type
// without losing anything, in an order that the API accepts. It makes no
// request. The plan is empty if d is there already, and passes through layer 2
// only if the target is layer 2. Every refusal matches [ErrInvalid].
func PlanConversion(d *Device, to NetworkType, o *ConvertOptions) ([]Step, error) {
	g, err := newConvertGoal(to, o)
	if err != nil {
		return nil, err
	}
	if d == nil {
		return nil, rest.Invalid("device", "it is nil")
	}
	return g.plan(d)
}

// ConvertNetworkType takes a device to a network type: it observes the device,
// plans with [PlanConversion], writes, and returns nil once it has read the
// target back. Already there is a success with no write.
//
// A write whose outcome is unknown, or that is refused, is settled by looking
// and planning again, a bounded number of times. The Conversion is never nil,
// and after an error the same call resumes from wherever the device is.
//
// The API changes only the switch. The server's own network configuration is up to the caller.
func (s *DeviceService) ConvertNetworkType(ctx context.Context, id string, to NetworkType, o *ConvertOptions) (*Conversion, error) {
	g, err := newConvertGoal(to, o)
	if err = errors.Join(s.m.ready("device id", id), err); err != nil {
		return &Conversion{Device: &Device{ID: id}}, err
	}
	return s.m.reconfigure(ctx, id, g, o)
}
