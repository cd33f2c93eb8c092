package ironic

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/api"
	"github.com/steady-sdk/steady/ironic/internal/hostconfig"
	"github.com/steady-sdk/steady/ironic/internal/plan"
)

// ConfigFormat is a kind of file that sets up a server's own network.
type ConfigFormat string

// The formats of [NodeService.HostConfig].
const (
	FormatNetplan     ConfigFormat = "netplan"      // It is a YAML file for /etc/netplan.
	FormatNetworkData ConfigFormat = "network-data" // It is OpenStack's network_data.json, which cloud-init reads.
)

// Validate refuses an unknown format.
func (f ConfigFormat) Validate() error {
	if f != FormatNetplan && f != FormatNetworkData {
		return rest.Invalid("format", "%q is neither %s nor %s", string(f), FormatNetplan, FormatNetworkData)
	}
	return nil
}

// HostConfig returns the server's side of a node's links: its bonds by MAC, its VLANs, and their addresses, prefixes,
// routes, name servers and MTUs. The node may be one that was read, or the Planned one of a dry run. It reads the subnets: GET /v2.0/subnets.
//
// The default route is by the management network, or else by the first VLAN whose subnet has a gateway.
// A planned node is refused if its addresses, tags or bond modes are yet to be chosen by a server.
func (s *NodeService) HostConfig(ctx context.Context, node *Node, format ConfigFormat) ([]byte, error) {
	if err := format.Validate(); err != nil {
		return nil, err
	}
	switch {
	case node == nil || len(node.Ports) == 0:
		return nil, rest.Invalid("node", "it has no ports")
	case node.hidesPorts:
		return nil, rest.Invalid("credentials", "some of the node's Neutron ports belong to another project, so the configuration would lack their VLANs")
	}
	cloud, err := s.session.connect(ctx)
	if err != nil {
		return nil, err
	}
	subnets, err := cloud.NewView().Subnets(ctx, node.addressedNetworks())
	if err != nil {
		return nil, err
	}
	host, err := hostBuilder{node, subnets}.build()
	if err != nil {
		return nil, err
	}
	if format == FormatNetplan {
		return host.Netplan()
	}
	return host.NetworkData()
}

func (n *Node) addressedNetworks() []string {
	var ids []string
	for _, link := range n.Links() {
		for _, vlan := range link.VLANs() {
			if len(vlan.Addresses) > 0 {
				ids = append(ids, vlan.NetworkID)
			}
		}
	}
	return ids
}

// hostBuilder turns a node into the terms of its server.
type hostBuilder struct {
	node    *Node
	subnets map[string][]api.Subnet
}

func (b hostBuilder) build() (hostconfig.Host, error) {
	var host hostconfig.Host
	for _, port := range b.node.Links() {
		if len(port.Members) == 0 && port.Native == nil {
			continue
		}
		link, err := b.link(port)
		if err != nil {
			return host, err
		}
		host.Links = append(host.Links, link)
	}
	return host, nil
}

func (b hostBuilder) link(port *Port) (hostconfig.Link, error) {
	link := hostconfig.Link{NICs: []hostconfig.NIC{b.nic(port.ID)}}
	if len(port.Members) > 0 {
		link.NICs = nil
		for _, member := range b.node.Ports {
			if member.Bond == port.Name {
				link.NICs = append(link.NICs, b.nic(member.ID))
			}
		}
		if len(link.NICs) == 0 {
			return link, rest.Invalid("node", "none of its ports is in %q", port.Name)
		}
		link.Bond = &hostconfig.Bond{Name: port.Name, Mode: plan.BondMode(port.Mode), Options: port.Properties}
		link.Bond.MAC = cmp.Or(port.MAC, cmp.Or(port.Native, &VLAN{}).MAC, link.NICs[0].MAC)
		if link.Bond.Mode == "" {
			return link, rest.Invalid("mode", "%s needs one that Linux knows, and has %q: name the mode of a bond that is yet to be created", port.Name, port.Mode)
		}
	}
	for i, vlan := range port.VLANs() {
		network, err := b.network(vlan)
		if err != nil {
			return link, err
		}
		switch isNative := i == 0; {
		case isNative:
			link.Native = network
		case vlan.Tag == 0:
			return link, rest.Invalid("tag", "that of %s is not known until it is attached", vlan)
		default:
			link.Tagged = append(link.Tagged, network)
		}
	}
	return link, nil
}

func (b hostBuilder) nic(id string) hostconfig.NIC {
	i := slices.IndexFunc(b.node.Ports, func(p *Port) bool { return p.ID == id })
	if i < 0 {
		return hostconfig.NIC{}
	}
	return hostconfig.NIC{Number: i, MAC: b.node.Ports[i].MAC}
}

func (b hostBuilder) network(vlan VLAN) (hostconfig.Network, error) {
	network := hostconfig.Network{ID: vlan.NetworkID, Tag: vlan.Tag, MTU: vlan.MTU}
	management := b.node.Management
	network.IsManagement = management != nil && management.NetworkID == vlan.NetworkID && vlan.Tag == 0
	for _, text := range vlan.Addresses {
		ip, err := netip.ParseAddr(text)
		if err != nil {
			return network, rest.Invalid("address", "that on %s is not known until its Neutron port exists: name one, or bring a port", vlan)
		}
		subnet, exists := api.SubnetOf(b.subnets[vlan.NetworkID], ip)
		if !exists {
			return network, rest.Invalid("address", "%s is in no subnet of %s that the login sees", ip, vlan)
		}
		address := hostconfig.Address{Prefix: netip.PrefixFrom(ip, subnet.Prefix.Bits()), Gateway: subnet.Gateway, Nameservers: subnet.Nameservers}
		for _, route := range subnet.Routes {
			address.Routes = append(address.Routes, hostconfig.Route{To: route.Destination, Via: route.NextHop})
		}
		// Neutron's routers may send an address's traffic to the MAC of its port, without asking by ARP.
		network.Addresses, network.MAC = append(network.Addresses, address), vlan.MAC
	}
	return network, nil
}
