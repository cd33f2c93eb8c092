package provider

import (
	"context"
	"slices"
	"strings"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func securityGroupAttachment() definition {
	return definition{
		name: "security_group_attachment", api: ionosAPI,
		doc: "One security group on one NIC or server on IONOS Cloud. The other groups there stay, whoever attached them. " +
			"Creating it adopts a group that is attached already, and destroying it detaches only this group.\n\n" +
			"Attachments of one provider block share a lock, so they can be applied in parallel. The API only replaces the whole set of groups, " +
			"so two runs, or two provider blocks, must not change the same NIC or server at once. " +
			"To swap one group for another without a gap, set `create_before_destroy`.",
		schema: schemas{
			"id":                text(computed, "The id that imports it."),
			"datacenter_id":     address(required, "The id of the data center that holds both the group and the server."),
			"server_id":         address(required, "The server's id."),
			"nic_id":            address(optional, "The id of one of the server's NICs. Unset, the group is attached to the server, and all its NICs inherit it."),
			"security_group_id": address(required, "The group's id."),
		},
		fields: always(steadytf.Fields{}),
		plan:   planGroupAttachment,
		create: attachGroup,
		read:   readGroupAttachment,
		// Only the timeouts can change in place.
		update: func(_ context.Context, c *call) (*found, error) { return foundGroupAttachment(c), nil },
		delete: func(ctx context.Context, c *call) error {
			_, err := c.Firewall.DetachSecurityGroups(ctx, groupMember(c), c.Text("security_group_id"))
			return unlessGone(err)
		},
		parseID: ionosID("datacenter_id/server_id/nic_id/security_group_id", "datacenter_id/server_id/security_group_id"),
		idDoc:   "`[LOCATION:]DATACENTER_ID/SERVER_ID/NIC_ID/SECURITY_GROUP_ID` or, on a server, `[LOCATION:]DATACENTER_ID/SERVER_ID/SECURITY_GROUP_ID`",
	}
}

func groupMember(c *call) steady.GroupMember {
	if c.Text("nic_id") != "" {
		return nicOf(c)
	}
	return steady.ServerRef{DatacenterID: c.Text("datacenter_id"), ServerID: c.Text("server_id")}
}

func foundGroupAttachment(c *call) *found {
	member := c.Text("datacenter_id") + "/" + c.Text("server_id")
	if nic := c.Text("nic_id"); nic != "" {
		member += "/" + nic
	}
	return &found{others: attributes{"id": member + "/" + c.Text("security_group_id")}}
}

func planGroupAttachment(ctx context.Context, c *call) error {
	if c.creating && liveFirewall(ctx, c)["firewall_active"] == false {
		c.diags.AddWarning("The firewall is off", "The group may filter nothing while the firewall of NIC "+c.Text("nic_id")+
			" is off. Turn it on, for instance with steady_nic_firewall.")
	}
	return nil
}

// attachGroup stores nothing after an error, since running it again finishes the job.
func attachGroup(ctx context.Context, c *call) (*found, error) {
	if _, err := c.Firewall.AttachSecurityGroups(ctx, groupMember(c), c.Text("security_group_id")); err != nil {
		return nil, err
	}
	return foundGroupAttachment(c), nil
}

func readGroupAttachment(ctx context.Context, c *call) (*found, error) {
	ids, err := c.Firewall.AttachedSecurityGroups(ctx, groupMember(c))
	if err != nil {
		return nil, err
	}
	isThisGroup := func(id string) bool { return strings.EqualFold(id, c.Text("security_group_id")) }
	if !slices.ContainsFunc(ids, isThisGroup) {
		return nil, steady.ErrNotFound
	}
	return foundGroupAttachment(c), nil
}
