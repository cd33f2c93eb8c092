package ironic

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/api"
	"github.com/steady-sdk/steady/ironic/internal/plan"
)

// AnyAddress leaves the choice to Neutron, if it is a VLAN's only address.
const AnyAddress = plan.AnyAddress

// maxAddresses is the most addresses that one VLAN may be given.
const maxAddresses = 64

// VLANSpec is a network as a link should carry it. What is left out stays as it is.
type VLANSpec struct {
	// Network is an id, a name or a VLAN number.
	Network string `json:"network"`
	// Tag is the tag on the wire. A new VLAN gets its network's number. Another needs a switch driver that translates tags.
	Tag int `json:"tag,omitempty"`
	// Addresses are IP addresses from the network's subnets, or [AnyAddress]. A new VLAN gets none.
	Addresses []string `json:"addresses,omitempty"`
	// NeutronPort is the id or name of a port on the network, to use in place of a new one. It is never deleted.
	NeutronPort string `json:"neutron_port,omitempty"`
}

// Validate checks what can be checked without a request.
func (v VLANSpec) Validate() error {
	switch {
	case v.Tag < 0 || v.Tag > api.MaxVLAN:
		return rest.Invalid("tag", "%d is not from 1 to %d", v.Tag, api.MaxVLAN)
	case len(v.Addresses) > maxAddresses:
		return rest.Invalid("address", "there are more than %d", maxAddresses)
	case v.NeutronPort != "" && (strings.TrimSpace(v.NeutronPort) == "" || utf8.RuneCountInString(v.NeutronPort) > maxNameLength):
		return rest.Invalid("Neutron port", "want an id, or a name of up to %d characters", maxNameLength)
	}
	for _, text := range v.Addresses {
		address := canonicalAddress(text)
		if address == "" {
			return rest.Invalid("address", "%.64q is neither an IP address with no prefix length, nor %q", text, AnyAddress)
		}
		if address == AnyAddress && len(v.Addresses) > 1 {
			return rest.Invalid("address", "%q cannot stand beside others", AnyAddress)
		}
	}
	return checkNetwork(v.Network)
}

// canonicalAddress spells an address as Neutron does. It returns "" for text that is none.
func canonicalAddress(text string) string {
	text = strings.TrimSpace(text)
	if strings.EqualFold(text, AnyAddress) {
		return AnyAddress
	}
	address, err := netip.ParseAddr(text)
	if err != nil || address.Zone() != "" {
		return ""
	}
	return address.Unmap().String()
}

func (v VLANSpec) planned() plan.VLAN {
	vlan := plan.VLAN{Network: v.Network, Tag: v.Tag, Port: v.NeutronPort}
	for _, text := range v.Addresses {
		vlan.Addresses = append(vlan.Addresses, canonicalAddress(text))
	}
	slices.Sort(vlan.Addresses)
	vlan.Addresses = slices.Compact(vlan.Addresses)
	return vlan
}

// AttachVLAN adds one VLAN to a node, and leaves the rest as it is. It has the guarantees of
// [NodeService.ConvertNetworkType], and takes those options that do not state a goal.
//
// port names a bond, or a physical port that is in none. If it is empty, it is the link that has the VLAN already, or else
// that of the management port, or else the only one in use. The VLAN is tagged, unless the link has no native one yet.
// A link's first tagged VLAN may need DropLinks. A VLAN that is there already gains the tag and the addresses, and loses no address.
//
// A tenant may call it, for a link that has had a tagged VLAN.
func (s *NodeService) AttachVLAN(ctx context.Context, node, port string, vlan VLANSpec, o *ConvertOptions) (*Conversion, error) {
	request, invalid := o.vlanRequest(plan.AttachVLAN, port, vlan)
	return s.change(ctx, node, request, o, invalid)
}

// DetachVLAN takes one network, given by id, name or VLAN number, off a node, and leaves the rest as it is.
// If port is empty, it comes off every link. A Neutron port that was made for it is deleted, with its addresses.
// It refuses the management network, and a native VLAN beside tagged ones. See also [NodeService.AttachVLAN].
func (s *NodeService) DetachVLAN(ctx context.Context, node, port, network string, o *ConvertOptions) (*Conversion, error) {
	request, invalid := o.vlanRequest(plan.DetachVLAN, port, VLANSpec{Network: network})
	return s.change(ctx, node, request, o, invalid)
}

// AttachVLANFleet is [NodeService.AttachVLAN] for many nodes, which it treats as [NodeService.ConvertFleet] does.
func (s *NodeService) AttachVLANFleet(ctx context.Context, nodes []string, port string, vlan VLANSpec, o *FleetOptions) ([]FleetResult, error) {
	options := *cmp.Or(o, &FleetOptions{})
	request, invalid := options.vlanRequest(plan.AttachVLAN, port, vlan)
	isForOneNode := vlan.NeutronPort != "" || (len(vlan.Addresses) > 0 && canonicalAddress(vlan.Addresses[0]) != AnyAddress)
	if invalid == nil && isForOneNode && len(nodes) > 1 {
		invalid = rest.Invalid("nodes", "an address or a Neutron port can serve only one, and %d are given", len(nodes))
	}
	return s.changeFleet(ctx, nodes, request, options, invalid)
}

// DetachVLANFleet is [NodeService.DetachVLAN] for many nodes, which it treats as [NodeService.ConvertFleet] does.
func (s *NodeService) DetachVLANFleet(ctx context.Context, nodes []string, port, network string, o *FleetOptions) ([]FleetResult, error) {
	options := *cmp.Or(o, &FleetOptions{})
	request, invalid := options.vlanRequest(plan.DetachVLAN, port, VLANSpec{Network: network})
	return s.changeFleet(ctx, nodes, request, options, invalid)
}

func (o *ConvertOptions) vlanRequest(action plan.Action, port string, vlan VLANSpec) (plan.Request, error) {
	request, err := o.requestWithoutGoal(action)
	request.Link, request.VLAN = strings.TrimSpace(port), vlan.planned()
	return request, cmp.Or(err, vlan.Validate())
}
