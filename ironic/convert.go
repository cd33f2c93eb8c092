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
	// ChangeBonds allows changing a bond's members. That puts the node in maintenance
	// for a moment and drops the bond's link, and not every switch driver follows it.
	ChangeBonds bool
	// BondMode is the mode of a bond that has to be created, such as "802.3ad". The
	// default is Ironic's. If it is set, a bond that has another mode is refused.
	BondMode string
	// DetachVLANs allows dropping, for good, the VLANs of unnamed ports that are in
	// the way, and a management port that another one replaces.
	DetachVLANs bool
	// DryRun observes and checks as usual, and returns the plan as Remaining. It writes nothing and takes no lock.
	DryRun bool

	// Approve is shown the plan before any of it is sent. The node is then read again,
	// and a plan that has changed is shown again. Its error ends the call with no write.
	Approve func(n *Node, plan []Step) error
	// OnStep is called after each step. Like Approve, it runs while the node is locked, so it must not convert it.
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
}

// ConvertNetworkType takes a node, given by name or id, to a network type. It reads
// the node, plans, and confirms each write by reading it back. It returns nil once
// Neutron's bindings show the goal. Already there is a success with no write.
//
// The same type with other VLANs changes only the subports that differ, and takes no
// link down unless a native VLAN changes. The management port is never deleted for a
// layer-2 type, so it keeps its addresses. No port that another tool made is deleted.
//
// What can be known to fail is refused before any write, with an error that matches
// [steady.ErrInvalid]. The Conversion is never nil, and after any other error the same
// call, from any process, resumes from wherever the node is.
//
// The node must be active. Only the switch changes: the server's own network configuration is up to the caller.
func (s *NodeService) ConvertNetworkType(ctx context.Context, node string, to steady.NetworkType, o *ConvertOptions) (*Conversion, error) {
	node = strings.TrimSpace(node)
	c := &conversion{options: *cmp.Or(o, &ConvertOptions{}), result: notStarted(node)}
	c.request = c.options.request(to)
	if err := cmp.Or(c.options.Validate(to), rest.CheckID("node", node)); err != nil {
		return c.result, err
	}
	var err error
	c.cloud, err = s.session.connect(ctx)
	if err != nil {
		return c.result, err
	}
	return c.result, c.run(ctx, node)
}

func notStarted(node string) *Conversion {
	return &Conversion{Node: &Node{NodeSummary: NodeSummary{Name: node}, Bonds: []*Port{}, Ports: []*Port{}}, Steps: []Step{}}
}

// Validate checks what can be checked of a conversion without a request. A nil o is valid.
func (o *ConvertOptions) Validate(to steady.NetworkType) error {
	if err := to.Validate(); err != nil || o == nil {
		return err
	}
	// These are the modes of Linux's bonding driver, by name and by number. Ironic accepts any text.
	modes := []string{"balance-rr", "active-backup", "balance-xor", "broadcast", "802.3ad", "balance-tlb", "balance-alb"}
	isNumber := len(o.BondMode) == 1 && o.BondMode >= "0" && o.BondMode <= "6"
	if o.BondMode != "" && !isNumber && !slices.Contains(modes, o.BondMode) {
		return rest.Invalid("BondMode", "%q is not one of %s", o.BondMode, strings.Join(modes, ", "))
	}
	for port, vlans := range o.VLANs {
		if len(vlans) > api.MaxVLAN {
			return rest.Invalid("VLANs", "%q has more than %d", port, api.MaxVLAN)
		}
	}
	return checkNetworks(o.request(to))
}

func (o *ConvertOptions) request(to steady.NetworkType) plan.Request {
	return plan.Request{
		Type: to, ManagementNetwork: o.ManagementNetwork, VLANs: o.VLANs, NativeVLANs: o.NativeVLANs,
		BondMode: o.BondMode, ChangeBonds: o.ChangeBonds, DetachVLANs: o.DetachVLANs,
	}
}

// networksOf returns every network that a request names.
func networksOf(r plan.Request) []string {
	optional := append(slices.Collect(maps.Values(r.NativeVLANs)), r.ManagementNetwork)
	refs := slices.DeleteFunc(optional, func(ref string) bool { return ref == "" })
	for _, vlans := range r.VLANs {
		refs = append(refs, vlans...)
	}
	return refs
}

func checkNetworks(r plan.Request) error {
	for _, ref := range networksOf(r) {
		switch {
		case strings.TrimSpace(ref) == "":
			return rest.Invalid("network", "it is empty: want an id, a name or a VLAN number")
		case utf8.RuneCountInString(ref) > maxNameLength:
			return rest.Invalid("network", "it is longer than %d characters", maxNameLength)
		}
	}
	return nil
}
