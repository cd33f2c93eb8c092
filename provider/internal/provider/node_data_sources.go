package provider

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"

	"github.com/steady-sdk/steady/ironic"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func nodesDataSource() dataSource {
	notEmpty := stringvalidator.LengthAtLeast(1)
	vlan := schemas{
		"network_id":   text(computed, "The network's id."),
		"name":         text(computed, "The network's name."),
		"number":       number(computed, "The network's VLAN number. It is null if the network is no VLAN, or the login is a tenant's."),
		"tag":          number(computed, "The tag on the wire. It is null for the native VLAN."),
		"neutron_port": text(computed, "The id of its Neutron port."),
		"addresses":    readOnlyTextList("Its addresses."),
	}
	link := schemas{
		"name":    text(computed, "Such as `bond0` or `eth1`."),
		"mac":     text(computed, "Its MAC address, which a bond may lack."),
		"members": readOnlyTextList("A bond's ports."),
		"mode":    text(computed, "A bond's mode."),
		"vlans":   readOnlyObjects("Its native VLAN, and then its tagged ones.", vlan),
	}
	return dataSource{
		name: "nodes", api: openStackAPI, read: listNodes,
		doc: "Lists the bare-metal nodes of OpenStack Ironic, with their network types, bonds and VLANs. Its requests grow only with the pages of five lists.",
		schema: schemas{
			"vlan":               text(optional, "Only the nodes on this network, given by id, name or VLAN number.", notEmpty),
			"resource_class":     text(optional, "Only the nodes of this class.", notEmpty),
			"provision_state":    text(optional, "Only the nodes in this state, such as `active`.", notEmpty),
			"management_network": text(optional, "The management network, which decides the types. Default: that of each node's management port.", notEmpty),
			"nodes": readOnlyObjects("The nodes.", schemas{
				"id":                   text(computed, "The node's id."),
				"name":                 text(computed, "Its name."),
				"resource_class":       text(computed, "Its class."),
				"provision_state":      text(computed, "Such as `active`."),
				"type":                 text(computed, "Its network type, or `mixed`. It is null if the node is not active, or the login cannot tell."),
				"management_addresses": readOnlyTextList("The addresses of its management port."),
				"problems":             readOnlyTextList("Where Neutron's bindings differ from Ironic's records."),
				"links":                readOnlyObjects("Its bonds that have members, and then its ports that are in none.", link),
			}),
		},
	}
}

func listNodes(ctx context.Context, c *steadytf.Call[*clients]) (steadytf.Attributes, error) {
	nodes, err := c.Client.ironic.Nodes.Inventory(ctx, &ironic.InventoryOptions{
		ListOptions: ironic.ListOptions{ProvisionState: c.Text("provision_state"), ResourceClass: c.Text("resource_class")},
		VLAN:        c.Text("vlan"), ManagementNetwork: c.Text("management_network"),
	})
	described, lacks := []steadytf.Attributes{}, map[string]bool{}
	for _, node := range nodes {
		described = append(described, describeListedNode(node))
		lacks[node.LacksRights] = true
	}
	delete(lacks, "")
	warn(c, "Not everything is shown", "", slices.Sorted(maps.Keys(lacks)))
	return steadytf.Attributes{"nodes": described}, inArgumentNames(err)
}

func describeListedNode(node *ironic.Node) steadytf.Attributes {
	links := []steadytf.Attributes{}
	for _, link := range node.Links() {
		vlans := []steadytf.Attributes{}
		for _, vlan := range link.VLANs() {
			vlans = append(vlans, steadytf.Attributes{
				"network_id": orNull(vlan.NetworkID), "name": orNull(vlan.Name), "number": numberOrNull(vlan.Number), "tag": numberOrNull(vlan.Tag),
				"neutron_port": vlan.NeutronPort, "addresses": append([]string{}, vlan.Addresses...),
			})
		}
		links = append(links, steadytf.Attributes{
			"name": link.Name, "mac": orNull(link.MAC), "members": append([]string{}, link.Members...), "mode": orNull(link.Mode), "vlans": vlans,
		})
	}
	a := steadytf.Attributes{
		"id": node.ID, "name": orNull(node.Name), "resource_class": orNull(node.ResourceClass), "provision_state": node.ProvisionState,
		"type": orNull(string(node.NetworkType)), "management_addresses": []string{}, "problems": append([]string{}, node.Problems...), "links": links,
	}
	if node.Management != nil {
		a["management_addresses"] = append([]string{}, node.Management.Addresses...)
	}
	return a
}

func numberOrNull(n int) any {
	if n == 0 {
		return nil
	}
	return n
}

func nodeConfigDataSource() dataSource {
	notEmpty := stringvalidator.LengthAtLeast(1)
	return dataSource{
		name: "node_config", api: openStackAPI, read: readNodeConfig,
		doc: "The server's side of what an Ironic node's switch ports now carry: its bonds by MAC, VLANs, addresses, routes and MTUs. " +
			"Give it `depends_on` for the resources that change the node.",
		schema: schemas{
			"node":               text(required, "The node's name or id.", notEmpty),
			"management_network": text(optional, "The network that has the default route. Default: that of the node's management port.", notEmpty),
			"netplan":            text(computed, "A YAML file for `/etc/netplan`."),
			"network_data":       text(computed, "OpenStack's `network_data.json`."),
		},
	}
}

func readNodeConfig(ctx context.Context, c *steadytf.Call[*clients]) (steadytf.Attributes, error) {
	node, err := configuredNode(ctx, c)
	if err != nil {
		return nil, inArgumentNames(err)
	}
	warn(c, "The switch may not carry all of this", "", node.Problems)
	files := steadytf.Attributes{}
	for name, format := range map[string]ironic.ConfigFormat{"netplan": ironic.FormatNetplan, "network_data": ironic.FormatNetworkData} {
		file, err := c.Client.ironic.Nodes.HostConfig(ctx, node, format)
		if err != nil {
			return nil, err
		}
		files[name] = string(file)
	}
	return files, nil
}
