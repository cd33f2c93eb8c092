package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func securityGroup() definition {
	return withRuleBlocks(definition{
		name: "security_group", api: ionosAPI,
		doc: "A security group on IONOS Cloud, with all its rules. No change cuts traffic that both the old and the new rules allow, " +
			"and the plan warns of a rule that widens. A rule added outside Terraform is planned for removal, " +
			"so do not mix it with `steady_firewall_rule` on one group. `steady_security_group_attachment` puts it on a NIC or a server.",
		schema: schemas{
			"id":            text(computed, "The group's id."),
			"datacenter_id": address(required, "The data center's id."),
			"name":          text(required, "1 to 60 characters. It need not be unique, and changes in place.", stringvalidator.UTF8LengthBetween(1, 60)),
			"description":   text(optional, "Free text of at most 300 characters.", stringvalidator.UTF8LengthAtMost(300)),
			"create_key":    text(computed, "Set only after a create whose outcome is unknown: the key by which the next run finds the group."),
		},
		fields:  always(steadytf.Fields{"name": {}, "description": {}}),
		create:  createSecurityGroup,
		read:    readSecurityGroup,
		update:  updateSecurityGroup,
		delete:  deleteSecurityGroup,
		parseID: ionosID("datacenter_id/id"),
		idDoc:   "`[LOCATION:]DATACENTER_ID/SECURITY_GROUP_ID`",
	})
}

// securityGroupOf looks the group up by its create key if the state has no id.
func securityGroupOf(ctx context.Context, c *call) (steady.SecurityGroupRef, error) {
	datacenterID := c.Text("datacenter_id")
	id, err := resolveID(ctx, c, datacenterID, c.Firewall.FindSecurityGroupsByCreateKey, func(g *steady.SecurityGroup) string { return g.GroupID })
	return steady.SecurityGroupRef{DatacenterID: datacenterID, GroupID: id}, err
}

func createSecurityGroup(ctx context.Context, c *call) (*found, error) {
	rules, err := desiredRules(c)
	if err != nil {
		return nil, err
	}
	spec := steady.SecurityGroupSpec{Name: c.Text("name"), Description: c.Text("description"), Rules: rules}
	group, _, err := c.Firewall.CreateSecurityGroup(ctx, c.Text("datacenter_id"), spec)
	if group == nil {
		return inDoubt(err)
	}
	// A group that has an id is stored even beside an error, or it would leak.
	return &found{others: attributes{"id": group.GroupID}}, err
}

func readSecurityGroup(ctx context.Context, c *call) (*found, error) {
	ref, err := securityGroupOf(ctx, c)
	if err != nil {
		return nil, err
	}
	group, err := c.Firewall.GetSecurityGroupConsistent(ctx, ref)
	if err != nil {
		return nil, err
	}
	f := foundRules(group.Rules)
	document := asObject(f.document)
	document["name"], document["description"] = group.Name, orNull(group.Description)
	f.others["id"] = group.GroupID
	return f, nil
}

func updateSecurityGroup(ctx context.Context, c *call) (*found, error) {
	rules, err := desiredRules(c)
	if err != nil {
		return nil, err
	}
	ref, err := securityGroupOf(ctx, c)
	if err != nil {
		return nil, err
	}
	if _, err := c.Firewall.Sync(ctx, ref, rules, &steady.SyncOptions{Prune: true}); err != nil {
		return nil, err
	}
	patch := steady.SecurityGroupPatch{Name: steady.Some(c.Text("name")), Description: steady.Some(c.Text("description"))}
	if _, _, err := c.Firewall.UpdateSecurityGroup(ctx, ref, patch); err != nil {
		return nil, err
	}
	return &found{others: attributes{"id": ref.GroupID}}, nil
}

func deleteSecurityGroup(ctx context.Context, c *call) error {
	ref, err := securityGroupOf(ctx, c)
	if err != nil {
		return unlessGone(err)
	}
	_, err = c.Firewall.DeleteSecurityGroup(ctx, ref)
	return unlessGone(err)
}
