package ironic

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/api"
	"github.com/steady-sdk/steady/ironic/internal/plan"
)

// maxNameLength is the longest name that Neutron gives a network.
const maxNameLength = 255

// ConvertOptions say what a node's ports hold after a conversion, and what it may do to get there.
// The other calls that change a node take them too, but for VLANs, NativeVLANs and BondMode.
//
// A network is given by id, name or VLAN number. A port is given by name, extra.name,
// MAC or id, and those with no name are eth0, eth1... in MAC order. Port groups are
// bond0 and bond1, and bond0 is eth0's.
type ConvertOptions struct {
	// ManagementNetwork is native on bond0 in layer3, hybrid and hybrid-bonded. The
	// default is the network of the node's management port: the one that an earlier
	// conversion made or kept, or else a VIF with an address on bond0 or eth0.
	ManagementNetwork string
	// VLANs gives, by port, exactly the VLANs that it holds at the end, the native one
	// included. Other ports stay as they are. A VLAN that must come off a port for a
	// moment has to be named here, because an interrupted run would forget it.
	VLANs map[string][]string
	// NativeVLANs gives a port's untagged VLAN, which a port with tagged ones must have.
	// The default is the management network on bond0, or else the port's only VLAN, or
	// else the one that is native now.
	NativeVLANs map[string]string
	// DropLinks allows taking a live link down for a moment where the request does not
	// itself say so. networking-generic-switch needs that for a link's first tagged VLAN.
	DropLinks bool
	// ChangeBonds allows changing a bond's members or mode. That puts the node in maintenance for a
	// moment and drops the bond's link, and not every switch driver follows it. It implies DropLinks.
	ChangeBonds bool
	// Rebind attaches the links again although the records agree, to repair a switch that missed
	// a change. It covers the management link, and those that VLANs names. It implies DropLinks.
	Rebind bool
	// TrustDriver says that the switch driver reports no subport's status, so a subport that stays DOWN is no error.
	TrustDriver bool
	// TrunkNovaPort allows putting a trunk on the port of a Nova server. Nova then
	// fails to delete the server until a conversion has removed the tagged VLANs.
	TrunkNovaPort bool
	// BondMode is the mode of a bond that has to be created, such as "802.3ad". The
	// default is Ironic's. If it is set, a bond that has another mode is refused.
	BondMode string
	// DetachVLANs allows dropping, for good, the VLANs of unnamed ports that are in
	// the way, a management port that another one replaces, and another tool's trunk that is in the way.
	DetachVLANs bool
	// DryRun observes and checks as usual, and returns the plan as Remaining. It writes nothing and takes no lease.
	DryRun bool

	// Approve is shown the plan before any of it is sent. If another call has changed
	// the node meanwhile, a plan that has grown is shown again. Its error ends the call with no write.
	Approve func(n *Node, plan []Step) error
	// Verify is the caller's own check, such as a ping. It is called once the switch should have the goal, even
	// if there was nothing to do, and its error rolls the conversion back. It stands in for the subports' status.
	Verify func(context.Context, *Node) error
	// OnStep is called after each step. Like Approve and Verify, it runs while the node is locked, so it must not convert it.
	OnStep func(Step)
}

// Conversion tells how far a conversion got.
type Conversion struct {
	// Node is as last read. After an error it may be stale, or have only the name that it was asked for by.
	Node *Node `json:"node"`
	// Steps were done. Remaining were not, and follow InDoubt if there is one.
	Steps     []Step `json:"steps"`
	Remaining []Step `json:"remaining,omitempty"`
	// InDoubt was sent, and may or may not have taken effect.
	InDoubt *Step `json:"in_doubt,omitempty"`
	// Rollback are the steps that were done to undo Steps after a failure.
	// RolledBack is set if they have put the node back as the call found it.
	Rollback   []Step `json:"rollback,omitempty"`
	RolledBack bool   `json:"rolled_back,omitempty"`
	// Planned is the node as a dry run expects it to end, for [NodeService.HostConfig]. A VLAN whose
	// Neutron port is yet to be made has no NeutronPort, and [AnyAddress] if Neutron is to choose its address.
	Planned *Node `json:"planned,omitempty"`

	// A dry run keeps what it has read and planned, for [FleetOptions.Approved].
	view     *api.View
	snapshot *api.Snapshot
	steps    []plan.Step
}

// ChangesLinks reports whether a step that remains would change what the node's links are or carry.
// Otherwise the node is as wanted, and only marks and unused objects are left to tidy up.
func (c *Conversion) ChangesLinks() bool {
	tidying := []StepKind{StepMarkPort, StepUnmarkPort, StepDeletePort, StepDeleteTrunk, StepDeleteBond, StepRememberBond, StepForgetBond, StepEndLease}
	return slices.ContainsFunc(c.Remaining, func(s Step) bool { return !slices.Contains(tidying, s.Kind) })
}

// ConvertNetworkType takes a node, given by name or id, to a network type. It reads
// the node, plans, and confirms each write by reading it back. It returns nil once
// Neutron's bindings and subports show the goal. Already there is a success with no write.
// Neither API shows whether the switch took a removal: see [Step.OnlyRecorded].
//
// A VLAN that stays on the node keeps its Neutron port. The management port is never deleted
// for a layer-2 type, so it keeps its addresses. No port that another tool made is deleted.
//
// What can be known to fail is refused before any write, with an error that matches
// [steady.ErrInvalid]. After a failure the node is put back as it was. If ctx ends while a
// link is down, the call first brings that link up. The Conversion is never nil, and
// the same call, from any process, resumes from wherever the node is.
//
// The call waits for any other that is converting the node, and gives up with [steady.ErrConflict].
//
// Only the switch changes: the server's own network configuration is up to the caller. On a node that is
// available or manageable, the call sets only the bonds, and removes what earlier conversions have left.
func (s *NodeService) ConvertNetworkType(ctx context.Context, node string, to steady.NetworkType, o *ConvertOptions) (*Conversion, error) {
	return s.change(ctx, node, o.request(to), o, o.Validate(to))
}

func notStarted(node string) *Conversion {
	return &Conversion{Node: &Node{NodeSummary: NodeSummary{Name: node}, Bonds: []*Port{}, Ports: []*Port{}}, Steps: []Step{}}
}

// Validate checks what can be checked of a conversion without a request. A nil o is valid.
func (o *ConvertOptions) Validate(to steady.NetworkType) error {
	if err := to.Validate(); err != nil || o == nil {
		return err
	}
	if o.BondMode != "" && (plan.BondMode(o.BondMode) == "" || o.BondMode != strings.ToLower(o.BondMode)) {
		return rest.Invalid("BondMode", "%q is not one of %s", o.BondMode, strings.Join(plan.BondModes, ", "))
	}
	for port, vlans := range o.VLANs {
		if len(vlans) > api.MaxVLAN {
			return rest.Invalid("VLANs", "%q has more than %d", port, api.MaxVLAN)
		}
	}
	return checkNetworks(o.request(to))
}

func (o *ConvertOptions) request(to steady.NetworkType) plan.Request {
	o = cmp.Or(o, &ConvertOptions{})
	return plan.Request{
		Type: to, ManagementNetwork: o.ManagementNetwork, VLANs: o.VLANs, NativeVLANs: o.NativeVLANs,
		BondMode: o.BondMode, ChangeBonds: o.ChangeBonds, DetachVLANs: o.DetachVLANs,
		DropLinks: o.DropLinks, Rebind: o.Rebind, TrunkNovaPort: o.TrunkNovaPort, TrustSubports: o.TrustDriver || o.Verify != nil,
	}
}

// requestWithoutGoal is for a call whose arguments state its goal. It refuses the options that state a conversion's.
func (o *ConvertOptions) requestWithoutGoal(action plan.Action) (plan.Request, error) {
	request := o.request("")
	if len(request.VLANs) > 0 || len(request.NativeVLANs) > 0 || request.BondMode != "" {
		return request, rest.Invalid("options", "VLANs, NativeVLANs and BondMode are only for a conversion to a type")
	}
	err := checkNetworks(request)
	request.Action = action
	return request, err
}

// networksOf returns every network that a request names.
func networksOf(r plan.Request) []string {
	optional := append(slices.Collect(maps.Values(r.NativeVLANs)), r.ManagementNetwork)
	refs := slices.DeleteFunc(optional, func(ref string) bool { return ref == "" })
	for _, vlans := range r.VLANs {
		refs = append(refs, vlans...)
	}
	for _, vlan := range r.LaidOutVLANs() {
		refs = append(refs, vlan.Network)
	}
	return refs
}

func checkNetworks(r plan.Request) error {
	for _, ref := range networksOf(r) {
		if err := checkNetwork(ref); err != nil {
			return err
		}
	}
	return nil
}

func checkNetwork(ref string) error {
	switch {
	case strings.TrimSpace(ref) == "":
		return rest.Invalid("network", "it is empty: want an id, a name or a VLAN number")
	case utf8.RuneCountInString(ref) > maxNameLength:
		return rest.Invalid("network", "it is longer than %d characters", maxNameLength)
	}
	return nil
}
