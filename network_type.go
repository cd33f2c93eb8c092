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
