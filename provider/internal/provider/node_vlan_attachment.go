package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/ironic"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// nodeVLANAttachment has no drift rules. Only the cloud knows whether two names stand for one node, port or network.
func nodeVLANAttachment() steadytf.Resource[*clients] {
	notEmpty := stringvalidator.LengthAtLeast(1)
	return steadytf.Resource[*clients]{
		Name: "node_vlan_attachment",
		Schema: schema.Schema{
			MarkdownDescription: "One VLAN on an active bare-metal node in OpenStack Ironic. It leaves the node's other VLANs alone, so do not use it on a node " +
				"that has a `steady_node_network`. The VLAN is tagged, unless the link has none yet. A node's tenant can use it, on a link that has had a tagged VLAN. " +
				"Another node, port or network forces a replacement, and another way to write the same one does not." +
				importedBy("`NODE/PORT/NETWORK`"),
			Attributes: schemas{
				"id":      text(computed, "`NODE_ID/PORT_ID/NETWORK_ID`."),
				"node":    text(required, "The node's name or id.", notEmpty),
				"network": text(required, "The network's id, name or VLAN number.", notEmpty),
				"port":    text(defaulted, "The bond or physical port. Default: that of the management port, or else the only one in use.", notEmpty),
				"tag": number(defaulted, "The tag on the wire, for a switch driver that translates tags. Default: the network's VLAN number.",
					int64validator.Between(1, 4094)),
				"address":         text(optional, "An IP address for the VLAN, or `auto` for one that Neutron chooses. Giving one up forces a replacement.", notEmpty),
				"neutron_port":    text(defaulted, "The id of a Neutron port to use in place of a new one. It is never deleted. Another forces a replacement.", notEmpty),
				"addresses":       readOnlyTextList("The VLAN's addresses."),
				"drop_links":      flag(optional, "Allows taking the link down for a moment, which networking-generic-switch needs for its first tagged VLAN."),
				"trust_driver":    flag(optional, "Says that the switch driver reports no subport's status, so one that stays DOWN is no error."),
				"trunk_nova_port": flag(optional, "Allows a tagged VLAN on the port of a Nova server. Nova cannot delete the server while that is there."),
			},
		},
		Ready:       needs(openStackAPI),
		Poll:        pollPolicy,
		Fields:      steadytf.FixedFields(steadytf.Fields{}),
		ErrorFields: steadytf.Fields{"node": {}, "network": {}, "port": {}, "tag": {}, "address": {}, "drop_links": {}, "trust_driver": {}, "trunk_nova_port": {}},
		Validate: func(c *steadytf.Call[*clients]) error {
			return ironic.VLANSpec{Network: "any", Addresses: wantedVLAN(c.Config).Addresses}.Validate()
		},
		Parents: []string{"node", "port", "network"},
		Movable: true,
		Adopts:  true,
		Plan:    planNodeVLAN,
		Create:  attachNodeVLAN,
		Read:    readNodeVLAN,
		Update:  attachNodeVLAN,
		Delete:  detachNodeVLAN,
		Import:  idForms("node/port/network"),
	}
}

func wantedVLAN(config steadytf.Attributes) ironic.VLANSpec {
	vlan := ironic.VLANSpec{Network: config.Text("network"), Tag: integer(config["tag"]), NeutronPort: config.Text("neutron_port")}
	if address := config.Text("address"); address != "" {
		vlan.Addresses = []string{address}
	}
	return vlan
}

func vlanPermissions(a steadytf.Attributes) *ironic.ConvertOptions {
	return &ironic.ConvertOptions{DropLinks: a["drop_links"] == true, TrustDriver: a["trust_driver"] == true, TrunkNovaPort: a["trunk_nova_port"] == true}
}

// nodeVLAN is a VLAN on one link of a node.
type nodeVLAN struct {
	node *ironic.Node
	link *ironic.Port
	ironic.VLAN
}

func (v nodeVLAN) id() string { return v.node.ID + "/" + v.link.ID + "/" + v.NetworkID }

// findNodeVLAN looks on every link if port is empty.
func findNodeVLAN(node *ironic.Node, port, network string) (nodeVLAN, bool) {
	for _, link := range node.Links() {
		for _, vlan := range link.VLANs() {
			if vlan.Is(network) && (port == "" || node.Port(port) == link) {
				return nodeVLAN{node, link, vlan}, true
			}
		}
	}
	return nodeVLAN{}, false
}

// storedPlace returns the ids in the state, or the names that an import has given.
func storedPlace(state steadytf.Attributes) (node, port, network string) {
	if ids := strings.Split(state.Text("id"), "/"); len(ids) == 3 {
		return ids[0], ids[1], ids[2]
	}
	return state.Text("node"), state.Text("port"), state.Text("network")
}

// describe keeps the spelling of prior wherever that still fits.
func (v nodeVLAN) describe(prior steadytf.Attributes) *steadytf.Object {
	a := steadytf.Attributes{
		"id": v.id(), "port": cmp.Or(prior.Text("port"), v.link.Name), "tag": numberOrNull(v.Tag), "neutron_port": v.NeutronPort,
		"addresses": append([]string{}, v.Addresses...), "address": nil,
	}
	if strings.EqualFold(prior.Text("neutron_port"), v.NeutronPort) {
		a["neutron_port"] = prior["neutron_port"]
	}
	if hasAddress(v.Addresses, prior.Text("address")) {
		a["address"] = prior["address"]
	}
	return &steadytf.Object{Attributes: a}
}

// hasAddress reports whether one of the addresses is the wanted one, which may be "auto".
func hasAddress(addresses []string, wanted string) bool {
	if strings.EqualFold(wanted, ironic.AnyAddress) {
		return len(addresses) > 0
	}
	ip, err := netip.ParseAddr(wanted)
	return err == nil && slices.Contains(addresses, ip.String())
}

func attachNodeVLAN(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	c.Config["address"] = c.Attributes["address"] // Only the plan has ignore_changes applied.
	vlan := wantedVLAN(c.Config)
	node, port := c.Text("node"), c.Text("port")
	if c.Prior != nil {
		node, port, vlan.Network = storedPlace(c.Prior)
	}
	conversion, err := c.Client.ironic.Nodes.AttachVLAN(ctx, node, port, vlan, vlanPermissions(c.Attributes))
	warnOfRecordedSteps(c, slices.Concat(conversion.Steps, conversion.Rollback))
	mayRemain := !conversion.RolledBack && (len(conversion.Steps) > 0 || conversion.InDoubt != nil)
	if c.Prior == nil && mayRemain && mayHaveAttached(err) {
		return &steadytf.Object{}, inArgumentNames(err)
	}
	if err != nil {
		return nil, inArgumentNames(err)
	}
	attached, exists := findNodeVLAN(conversion.Node, port, vlan.Network)
	if !exists {
		return nil, fmt.Errorf("the node does not show the network %q that was attached", vlan.Network)
	}
	return attached.describe(c.Attributes), nil
}

func readNodeVLAN(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	id, port, network := storedPlace(c.Attributes)
	node, err := c.Client.ironic.Nodes.Get(ctx, id, nil)
	if err != nil {
		return nil, err
	}
	if vlan, exists := findNodeVLAN(node, port, network); exists {
		return vlan.describe(c.Attributes), nil
	}
	// Only a login that sees the link can tell that the VLAN is gone from it.
	if link := node.Port(port); node.LacksRights != "" && (link == nil || link.Native == nil) {
		return nil, errors.New(node.LacksRights)
	}
	return nil, steady.ErrNotFound
}

func detachNodeVLAN(ctx context.Context, c *steadytf.Call[*clients]) error {
	node, port, network := storedPlace(c.Attributes)
	conversion, err := c.Client.ironic.Nodes.DetachVLAN(ctx, node, port, network, vlanPermissions(c.Attributes))
	warnOfRecordedSteps(c, slices.Concat(conversion.Steps, conversion.Rollback))
	return inArgumentNames(err)
}

// planNodeVLAN replaces the attachment if the configuration is about another one, or gives up its address or its Neutron port.
func planNodeVLAN(ctx context.Context, c *steadytf.Call[*clients]) error {
	if c.Prior == nil {
		return nil
	}
	place := slices.DeleteFunc([]string{"node", "port", "network"}, func(name string) bool { return c.Config[name] == nil || c.Config[name] == c.Prior[name] })
	isSame, err := isSameNodeVLAN(ctx, c, place)
	if err != nil {
		return err
	}
	if !isSame {
		c.RequiresReplace = append(c.RequiresReplace, place...)
		return nil
	}
	for _, name := range []string{"port", "tag", "neutron_port"} {
		if c.Config[name] == nil {
			c.Attributes[name] = c.Prior[name]
		}
	}
	if c.Config["neutron_port"] != nil && !strings.EqualFold(c.Config.Text("neutron_port"), c.Prior.Text("neutron_port")) {
		c.RequiresReplace = append(c.RequiresReplace, "neutron_port")
	}

	c.Attributes["addresses"] = c.Prior["addresses"]
	hasWanted := hasAddress(texts(c.Prior["addresses"]), c.Config.Text("address"))
	switch {
	case c.Prior["address"] != nil && !hasWanted:
		c.RequiresReplace = append(c.RequiresReplace, "address")
	case c.Config["address"] != nil && !hasWanted:
		c.Attributes["addresses"] = drift.Unknown
	case c.Prior["address"] != nil:
		place = append(place, "address")
	}
	for _, name := range place {
		c.Attributes[name] = c.Prior[name] // It is only spelt in another way.
	}
	return nil
}

// isSameNodeVLAN reports whether the arguments that have changed only spell the stored attachment in another way.
func isSameNodeVLAN(ctx context.Context, c *steadytf.Call[*clients], changed []string) (bool, error) {
	if len(changed) == 0 || slices.ContainsFunc(changed, func(name string) bool { return c.Config[name] == drift.Unknown }) {
		return len(changed) == 0, nil
	}
	node, err := configuredNode(ctx, c)
	if isRefusal(err) || errors.Is(err, steady.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	_, storedPort, _ := storedPlace(c.Prior)
	vlan, exists := findNodeVLAN(node, cmp.Or(c.Config.Text("port"), storedPort), c.Config.Text("network"))
	return exists && vlan.id() == c.Prior.Text("id"), nil
}
