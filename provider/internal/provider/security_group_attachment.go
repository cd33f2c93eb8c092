package provider

import (
	"context"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func securityGroupAttachment() steadytf.Resource[*clients] {
	return steadytf.Resource[*clients]{
		Name: "security_group_attachment",
		Schema: schema.Schema{
			MarkdownDescription: "One security group on one NIC or server on IONOS Cloud. The other groups there stay, whoever attached them. " +
				"Creating it adopts a group that is attached already, and destroying it detaches only this group.\n\n" +
				"To swap one group for another without a gap, set `create_before_destroy`." +
				importedBy("`[LOCATION:]DATACENTER_ID/SERVER_ID/NIC_ID/SECURITY_GROUP_ID` or, on a server, `[LOCATION:]DATACENTER_ID/SERVER_ID/SECURITY_GROUP_ID`"),
			Attributes: schemas{
				"id":                text(computed, "The id that imports it."),
				"datacenter_id":     parent(required, "The id of the data center that holds both the group and the server."),
				"server_id":         parent(required, "The server's id."),
				"nic_id":            parent(optional, "The id of one of the server's NICs. Unset, the group is attached to the server, and all its NICs inherit it."),
				"security_group_id": parent(required, "The group's id."),
			},
		},
		Ready:   needs(ionosAPI),
		Poll:    pollPolicy,
		Fields:  steadytf.FixedFields(steadytf.Fields{}),
		Parents: []string{"datacenter_id", "server_id", "nic_id", "security_group_id"},
		Movable: true,
		Adopts:  true,
		Plan:    planGroupAttachment,
		Create:  attachGroup,
		Read:    readGroupAttachment,
		// Only the timeouts can change in place.
		Update: func(_ context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
			return foundGroupAttachment(c), nil
		},
		Delete: func(ctx context.Context, c *steadytf.Call[*clients]) error {
			_, err := c.Client.Firewall.DetachSecurityGroups(ctx, groupMember(c), c.Text("security_group_id"))
			return err
		},
		Import: ionosID("datacenter_id/server_id/nic_id/security_group_id", "datacenter_id/server_id/security_group_id"),
	}
}

func groupMember(c *steadytf.Call[*clients]) steady.GroupMember {
	if c.Text("nic_id") != "" {
		return nicOf(c)
	}
	return steady.ServerRef{DatacenterID: c.Text("datacenter_id"), ServerID: c.Text("server_id")}
}

func foundGroupAttachment(c *steadytf.Call[*clients]) *steadytf.Object {
	member := c.Text("datacenter_id") + "/" + c.Text("server_id")
	if nic := c.Text("nic_id"); nic != "" {
		member += "/" + nic
	}
	return &steadytf.Object{Attributes: steadytf.Attributes{"id": member + "/" + c.Text("security_group_id")}}
}

func planGroupAttachment(ctx context.Context, c *steadytf.Call[*clients]) error {
	if c.Prior == nil && liveFirewall(ctx, c)["firewall_active"] == false {
		c.Diagnostics.AddWarning("The firewall is off", "The group may filter nothing while the firewall of NIC "+c.Text("nic_id")+
			" is off. Turn it on, for instance with steady_nic_firewall.")
	}
	return nil
}

func attachGroup(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	_, err := c.Client.Firewall.AttachSecurityGroups(ctx, groupMember(c), c.Text("security_group_id"))
	if err != nil && !mayHaveAttached(err) {
		return nil, err
	}
	return foundGroupAttachment(c), err
}

func readGroupAttachment(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	ids, err := c.Client.Firewall.AttachedSecurityGroups(ctx, groupMember(c))
	if err != nil {
		return nil, err
	}
	isThisGroup := func(id string) bool { return strings.EqualFold(id, c.Text("security_group_id")) }
	if !slices.ContainsFunc(ids, isThisGroup) {
		return nil, steady.ErrNotFound
	}
	return foundGroupAttachment(c), nil
}
