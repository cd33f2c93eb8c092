package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// nodeNetwork has no drift rules. Only the cloud knows whether two names stand for
// one port or network, so a dry run of the conversion decides what is a change.
func nodeNetwork() steadytf.Resource[*clients] {
	return steadytf.Resource[*clients]{
		Name: "node_network",
		Schema: schema.Schema{
			MarkdownDescription: "The network type and all the VLANs of an active bare-metal node in OpenStack Ironic. An apply succeeds once Neutron's bindings and subports show them. " +
				"One that fails puts the node back and taints nothing, and the next apply finishes one that was stopped. Only the switch changes, and not the server's own network configuration. " +
				"Destroying this resource leaves the node as it is.\n\n" +
				"A network is given by id, name or VLAN number. A port is given by name, `extra.name`, MAC or id. Ports with no name are `eth0`, `eth1`... " +
				"in MAC order, and port groups are `bond0` and `bond1`. Another way to write the same thing plans nothing.\n\n" +
				"Each plan tries the conversion as a dry run, and warns if a link will go down or the apply would be refused. " +
				"The provider logs in as `openstack_cloud` says, and needs the admin role." +
				importedBy("the node's name or id"),
			Attributes: nodeNetworkSchema(),
		},
		Ready:  needs(openStackAPI),
		Poll:   pollPolicy,
		Fields: steadytf.FixedFields(steadytf.Fields{}),
		ErrorFields: steadytf.Fields{
			"node": {}, "type": {}, "management_network": {}, "vlans": {}, "native_vlans": {}, "change_bonds": {}, "bond_mode": {}, "detach_vlans": {},
			"drop_links": {}, "trust_driver": {}, "trunk_nova_port": {},
		},
		Validate: validateNodeNetwork,
		Parents:  []string{"node"},
		Movable:  true,
		Plan:     planNodeNetwork,
		Create:   convertNode,
		Read:     readNodeNetwork,
		Update:   convertNode,
		Delete:   func(context.Context, *steadytf.Call[*clients]) error { return nil },
		Import:   idForms("node"),
	}
}

// nodePermissions are the arguments that allow something, and describe nothing of the node.
func nodePermissions() []string {
	return []string{"change_bonds", "detach_vlans", "drop_links", "trust_driver", "trunk_nova_port"}
}

func nodeNetworkSchema() schemas {
	notEmpty := stringvalidator.LengthAtLeast(1)
	return schemas{
		"id":   text(computed, "The node's id."),
		"node": text(required, "The node's name or id. Another node forces a replacement, which leaves the first one as it is.", notEmpty),
		"type": text(required, "`layer3`, `hybrid`, `hybrid-bonded`, `layer2-bonded` or `layer2-individual`. "+
			"A node that is half converted, or whose bindings differ from Ironic's records, reads as `mixed`.", stringvalidator.OneOf(networkTypeNames()...)),
		"management_network": text(defaulted, "The network that is native on `bond0` under `layer3`, `hybrid` and `hybrid-bonded`. "+
			"Default: that of the node's management port, if it has one.", notEmpty),
		"vlans": schema.MapAttribute{
			Optional: true, Computed: true, ElementType: types.SetType{ElemType: types.StringType},
			MarkdownDescription: "The VLANs of each port or bond, the native one included, such as `{ bond0 = [\"web\", 200] }`. " +
				"The management network need not be listed. A port that is left out has none, so a VLAN added outside Terraform is planned for removal. " +
				"A link's first tagged VLAN may need `drop_links`, and later ones take no link down.",
			Validators: []validator.Map{mapvalidator.NoNullValues(), mapvalidator.ValueSetsAre(setvalidator.NoNullValues())},
		},
		"native_vlans": schema.MapAttribute{
			Optional: true, Computed: true, ElementType: types.StringType,
			MarkdownDescription: "The untagged VLAN of each port or bond, which one with tagged VLANs must have. Changing it takes the link down for a moment. " +
				"Default: the management network on `bond0`, or else the port's only VLAN, or else the one that is native now.",
			Validators: []validator.Map{mapvalidator.NoNullValues(), mapvalidator.ValueStringsAre(notEmpty)},
		},
		"change_bonds": flag(defaulted, "Allows changing a bond's members. That puts the node in maintenance for a moment and takes the bond's link down, "+
			"and not every switch driver follows it. Default `false`. Changing only this plans nothing."),
		"detach_vlans": flag(defaulted, "Allows dropping, for good, what no plan has shown: the VLANs that `vlans` leaves out when the resource is created, "+
			"a management port that another one replaces, and another tool's trunk that is in the way. Default `false`. Changing only this plans nothing."),
		"drop_links": flag(defaulted, "Allows taking a live link down for a moment where the other arguments do not say so. "+
			"networking-generic-switch needs that for a link's first tagged VLAN. `change_bonds` implies it. Default `false`. Changing only this plans nothing."),
		"trust_driver": flag(defaulted, "Says that the switch driver reports no subport's status, so a tagged VLAN whose subport stays DOWN is no error. Default `false`."),
		"trunk_nova_port": flag(defaulted, "Allows tagged VLANs on the port of a Nova server. Nova cannot delete the server until an apply has removed them, "+
			"and destroying this resource does not. Default `false`. Changing only this plans nothing."),
		"bond_mode": text(defaulted, "The mode of a bond that has to be created, such as `802.3ad`. If it is set, a bond that has another mode is refused. "+
			"Default: Ironic's.", notEmpty),
		"management_addresses": readOnlyTextList("The addresses of the management port. Under a layer-2 type they are kept for the node, and cannot be reached."),
		"ports": readOnlyObjects("The node's bonds, and then its physical ports.", schemas{
			"name":         schema.StringAttribute{Computed: true, MarkdownDescription: "Such as `bond0` or `eth1`."},
			"mac":          schema.StringAttribute{Computed: true, MarkdownDescription: "Its MAC address, which a bond may lack."},
			"bond":         schema.StringAttribute{Computed: true, MarkdownDescription: "The bond that a physical port is in, or null."},
			"native_vlan":  number(computed, "The number of its untagged VLAN, which may be the management network. It is null if there is none."),
			"tagged_vlans": schema.ListAttribute{Computed: true, ElementType: types.Int64Type, MarkdownDescription: "Its VLAN tags, in ascending order."},
		}),
	}
}

// texts returns the known strings in a list or set.
func texts(v any) []string {
	list, _ := v.([]any)
	all := []string{}
	for _, item := range list {
		if s, known := item.(string); known {
			all = append(all, s)
		}
	}
	return all
}

// configuredConversion returns the options that the configuration spells out. An unknown value counts as unset.
func configuredConversion(config steadytf.Attributes) *ironic.ConvertOptions {
	opts := &ironic.ConvertOptions{
		ManagementNetwork: config.Text("management_network"), BondMode: config.Text("bond_mode"),
		ChangeBonds: config["change_bonds"] == true, DetachVLANs: config["detach_vlans"] == true, DropLinks: config["drop_links"] == true,
		TrustDriver: config["trust_driver"] == true, TrunkNovaPort: config["trunk_nova_port"] == true,
		VLANs: map[string][]string{}, NativeVLANs: map[string]string{},
	}
	for port, networks := range asObject(config["vlans"]) {
		opts.VLANs[port] = texts(networks)
	}
	natives := asObject(config["native_vlans"])
	for port := range natives {
		opts.NativeVLANs[port] = natives.Text(port)
	}
	return opts
}

func validateNodeNetwork(c *steadytf.Call[*clients]) error {
	// The schema checks the type, and the other checks do not depend on it.
	return inArgumentNames(configuredConversion(c.Config).Validate(steady.NetworkTypeLayer3))
}

// nodeConversion returns the options that give the node the configured VLANs and no others. The SDK leaves
// a port alone unless it is named, so this names the rest. It refuses to remove a VLAN that the plan did not show.
func nodeConversion(c *steadytf.Call[*clients], node *ironic.Node) (*ironic.ConvertOptions, error) {
	if node.ProvisionState != "active" {
		return nil, &steady.ValidationError{Field: "node", Reason: fmt.Sprintf("it is %q, and Ironic binds ports only on an active node", node.ProvisionState)}
	}
	opts := configuredConversion(c.Config)
	for _, port := range linksOf(node) {
		unshown := slices.DeleteFunc(slices.Clone(vlansOn(node, port)), func(vlan ironic.VLAN) bool {
			return listsVLAN(c.Config["vlans"], node, port, vlan) || (c.Prior != nil && listsVLAN(c.Prior["vlans"], node, port, vlan))
		})
		if len(unshown) > 0 && !opts.DetachVLANs {
			reason := fmt.Sprintf("it leaves out %v on %q, and no plan has shown their removal: list them, import the node, or set detach_vlans", unshown, port.Name)
			return nil, &steady.ValidationError{Field: "vlans", Reason: reason}
		}
		if namesPort(c.Config["vlans"], node, port) {
			continue
		}
		if !keepsManagement(c, node, port) {
			opts.VLANs[port.ID] = []string{}
		} else if len(port.Tagged) > 0 {
			reason := fmt.Sprintf("it leaves out %q, which has the management port and %v: list all that the port should have", port.Name, port.Tagged)
			return nil, &steady.ValidationError{Field: "vlans", Reason: reason}
		}
	}
	return opts, nil
}

// keepsManagement reports whether a physical port holds the management port, which layer2-individual leaves where it is.
func keepsManagement(c *steadytf.Call[*clients], node *ironic.Node, port *ironic.Port) bool {
	holdsIt := node.Management != nil && node.Management.Port == port.Name && slices.Contains(node.Ports, port)
	return holdsIt && c.Config.Text("type") == string(steady.NetworkTypeLayer2Individual)
}

// listsVLAN reports whether a map of VLANs by port has this VLAN on this port.
func listsVLAN(byPort any, node *ironic.Node, port *ironic.Port, vlan ironic.VLAN) bool {
	for name, networks := range asObject(byPort) {
		if node.Port(name) == port && slices.ContainsFunc(texts(networks), vlan.Is) {
			return true
		}
	}
	return false
}

// namesPort reports whether a map by port has a key for this one.
func namesPort(byPort any, node *ironic.Node, port *ironic.Port) bool {
	names := slices.Collect(maps.Keys(asObject(byPort)))
	return slices.ContainsFunc(names, func(name string) bool { return node.Port(name) == port })
}

func configuredNode(ctx context.Context, c *steadytf.Call[*clients]) (*ironic.Node, error) {
	return c.Client.ironic.Nodes.Get(ctx, c.Config.Text("node"), &ironic.GetOptions{ManagementNetwork: c.Config.Text("management_network")})
}

// convertNode stores nothing after an error, since running it again finishes the job.
func convertNode(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	// Only the plan has ignore_changes applied. It may also hold an old name of the node, and what the node has where an argument is unset.
	for name, planned := range c.Settle(nil) {
		isLeftToNode := (name == "management_network" || name == "bond_mode") && c.Config[name] == nil
		if name != "node" && !isLeftToNode {
			c.Config[name] = planned
		}
	}
	node, err := configuredNode(ctx, c)
	if err != nil {
		return nil, inArgumentNames(err)
	}
	if c.Prior != nil && node.ID != c.Prior.Text("id") {
		return nil, fmt.Errorf("%q is now the node %s, and the plan was made for %s: plan again", c.Text("node"), node.ID, c.Prior.Text("id"))
	}
	opts, err := nodeConversion(c, node)
	if err != nil {
		return nil, err
	}
	conversion, err := c.Client.ironic.Nodes.ConvertNetworkType(ctx, node.ID, steady.NetworkType(c.Text("type")), opts)
	warnOfRecordedSteps(c, slices.Concat(conversion.Steps, conversion.Rollback))
	if err == nil {
		return &steadytf.Object{Attributes: describeNode(conversion.Node, c.Attributes)}, nil
	}
	if conversion.RolledBack || (len(conversion.Steps) == 0 && conversion.InDoubt == nil) {
		return nil, inArgumentNames(err)
	}
	planned := len(conversion.Steps) + len(conversion.Remaining)
	if conversion.InDoubt != nil {
		planned++
	}
	return nil, fmt.Errorf("%w\n\n%d of %d steps are done, and the next apply resumes from there", inArgumentNames(err), len(conversion.Steps), planned)
}

func warnOfRecordedSteps(c *steadytf.Call[*clients], steps []ironic.Step) {
	var sentences []string
	for _, step := range steps {
		if step.OnlyRecorded {
			sentences = append(sentences, step.String())
		}
	}
	warn(c, "Some steps are only recorded", "No API shows whether the switch took them. \"steady nodes convert --rebind\" repairs a switch that missed one.", sentences)
}

// inArgumentNames words an error of the SDK's with this resource's arguments in place of its options.
func inArgumentNames(err error) error {
	options := []string{
		", or set Verify to check the link yourself", "", ", set Verify to check it yourself, or name the link and set Rebind", ", or run \"steady nodes convert --rebind\"",
		"ManagementNetwork", "management_network", "NativeVLANs", "native_vlans", "ChangeBonds", "change_bonds", "BondMode", "bond_mode",
		"DetachVLANs", "detach_vlans", "DropLinks", "drop_links", "TrustDriver", "trust_driver", "TrunkNovaPort", "trunk_nova_port",
	}
	invalid, isRefusal := err.(*steady.ValidationError) //nolint:errorlint // A wrapped one keeps its wrapper's text.
	switch {
	case err == nil:
		return nil
	case !isRefusal:
		return rewordedError{err, strings.NewReplacer(options...).Replace(err.Error())}
	}
	// In a sentence, these are ordinary words.
	fields := append([]string{"VLANs", "vlans", "native VLAN", "native_vlans", "network type", "type"}, options...)
	return &steady.ValidationError{
		Field: strings.NewReplacer(fields...).Replace(invalid.Field), Reason: strings.NewReplacer(options...).Replace(invalid.Reason),
	}
}

// rewordedError matches what its cause matches.
type rewordedError struct {
	cause error
	text  string
}

func (e rewordedError) Error() string { return e.text }

func (e rewordedError) Unwrap() error { return e.cause }
