package provider

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func readNodeNetwork(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	node, err := storedNode(ctx, c)
	if err != nil {
		return nil, err
	}
	if node.NetworkType == steady.NetworkTypeUnknown {
		// The node is not active, for instance, so its bindings say nothing. The plan warns of that.
		return &steadytf.Object{Attributes: steadytf.Attributes{"id": node.ID}}, nil
	}
	return &steadytf.Object{Attributes: describeNode(node, c.Attributes)}, nil
}

// storedNode reads the node of the state. If the stored management network no
// longer fits, because it was renamed or replaced, the SDK works out which it is.
func storedNode(ctx context.Context, c *steadytf.Call[*clients]) (*ironic.Node, error) {
	id, network := cmp.Or(c.Text("id"), c.Text("node")), c.Text("management_network")
	node, err := c.Client.ironic.Nodes.Get(ctx, id, &ironic.GetOptions{ManagementNetwork: network})
	lacksItsPort := err == nil && node.Management == nil && !isLayer2(c.Text("type"))
	if network != "" && (isRefusal(err) || lacksItsPort) {
		return c.Client.ironic.Nodes.Get(ctx, id, nil)
	}
	return node, err
}

// describeNode returns the node's attributes, in the spelling of prior wherever that still fits.
func describeNode(node *ironic.Node, prior steadytf.Attributes) steadytf.Attributes {
	a := steadytf.Attributes{
		"id": node.ID, "node": prior["node"], "type": string(node.NetworkType),
		"vlans": describeVLANs(node, asObject(prior["vlans"])), "native_vlans": describeNativeVLANs(node, asObject(prior["native_vlans"])),
		"management_network": orNull(prior.Text("management_network")), "management_addresses": []string{},
		"bond_mode": orNull(prior.Text("bond_mode")), "ports": describePorts(node),
	}
	for _, name := range nodePermissions() {
		a[name] = prior[name] == true
	}
	given := strings.TrimSpace(prior.Text("node"))
	if !strings.EqualFold(given, node.ID) && !strings.EqualFold(given, node.Name) {
		a["node"] = cmp.Or(node.Name, node.ID)
	}
	if node.Management != nil {
		a["management_network"] = spellNetwork(node.Management.VLAN, prior.Text("management_network"))
		a["management_addresses"] = append([]string{}, node.Management.Addresses...)
	}
	for _, bond := range node.Bonds {
		if len(bond.Members) > 0 {
			a["bond_mode"] = orNull(bond.Mode)
			break
		}
	}
	return a
}

func linksOf(node *ironic.Node) []*ironic.Port { return slices.Concat(node.Bonds, node.Ports) }

// vlansOn returns the networks on a port or bond, other than that of the management port.
func vlansOn(node *ironic.Node, port *ironic.Port) []ironic.VLAN {
	if port.Native == nil || (node.Management != nil && node.Management.NeutronPort == port.Native.NeutronPort) {
		return port.Tagged
	}
	return append([]ironic.VLAN{*port.Native}, port.Tagged...)
}

// spellNetwork returns prior if that stands for the network, or else its VLAN number, or else its id.
func spellNetwork(network ironic.VLAN, prior string) string {
	switch {
	case network.Is(prior):
		return prior
	case network.Number != 0:
		return strconv.Itoa(network.Number)
	}
	return network.NetworkID
}

// describeVLANs has a key for each port that has VLANs, and for each that prior names.
func describeVLANs(node *ironic.Node, prior steadytf.Attributes) steadytf.Attributes {
	described := steadytf.Attributes{}
	for name, networks := range prior {
		described[name] = spellVLANs(node, node.Port(name), texts(networks))
	}
	for _, port := range linksOf(node) {
		if len(vlansOn(node, port)) > 0 && !namesPort(map[string]any(prior), node, port) {
			described[port.Name] = spellVLANs(node, port, nil)
		}
	}
	return described
}

// spellVLANs returns those of prior that are on the port, and the port's other VLANs.
func spellVLANs(node *ironic.Node, port *ironic.Port, prior []string) []string {
	if port == nil {
		return []string{}
	}
	var spelled []string
	for _, ref := range prior {
		isNative := port.Native != nil && port.Native.Is(ref)
		if isNative || slices.ContainsFunc(port.Tagged, func(v ironic.VLAN) bool { return v.Is(ref) }) {
			spelled = append(spelled, ref)
		}
	}
	for _, vlan := range vlansOn(node, port) {
		if !slices.ContainsFunc(prior, vlan.Is) {
			spelled = append(spelled, spellNetwork(vlan, ""))
		}
	}
	return distinct(spelled)
}

// describeNativeVLANs covers the ports that prior names. After an import
// there is no prior, and it covers those that have several VLANs to choose from.
func describeNativeVLANs(node *ironic.Node, prior steadytf.Attributes) steadytf.Attributes {
	described := steadytf.Attributes{}
	for name := range prior {
		if port := node.Port(name); port != nil && port.Native != nil {
			described[name] = spellNetwork(*port.Native, prior.Text(name))
		}
	}
	if prior != nil {
		return described
	}
	for _, port := range linksOf(node) {
		if len(port.Tagged) > 0 && len(vlansOn(node, port)) > len(port.Tagged) {
			described[port.Name] = spellNetwork(*port.Native, "")
		}
	}
	return described
}

func describePorts(node *ironic.Node) []steadytf.Attributes {
	described := []steadytf.Attributes{}
	for _, port := range linksOf(node) {
		tags := []int{}
		for _, vlan := range port.Tagged {
			tags = append(tags, vlan.Tag)
		}
		slices.Sort(tags)
		a := steadytf.Attributes{"name": port.Name, "mac": orNull(port.MAC), "bond": orNull(port.Bond), "tagged_vlans": tags}
		if port.Native != nil && port.Native.Number != 0 {
			a["native_vlan"] = port.Native.Number
		}
		described = append(described, a)
	}
	return described
}
