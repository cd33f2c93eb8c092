package provider

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func securityGroup() steadytf.Resource[*clients] {
	return withRuleBlocks(steadytf.Resource[*clients]{
		Name: "security_group",
		Schema: schema.Schema{
			MarkdownDescription: "A security group on IONOS Cloud, with all its rules. No change cuts traffic that both the old and the new rules allow, " +
				"and the plan warns of a rule that widens. A rule added outside Terraform is planned for removal, " +
				"and the plan fails if the group also has a `steady_firewall_rule`. `steady_security_group_attachment` puts it on a NIC or a server." +
				importedBy("`[LOCATION:]DATACENTER_ID/SECURITY_GROUP_ID`"),
			Attributes: schemas{
				"id":            text(computed, "The group's id."),
				"datacenter_id": parent(required, "The data center's id."),
				"name":          text(required, "1 to 60 characters. It need not be unique, and changes in place.", stringvalidator.UTF8LengthBetween(1, 60)),
				"description":   text(optional, "Free text of at most 300 characters.", stringvalidator.UTF8LengthAtMost(300)),
				"create_key":    text(computed, "Set only after a create whose outcome is unknown: the key by which the next run finds the group."),
			},
		},
		Ready:   needs(ionosAPI),
		Poll:    pollPolicy,
		Fields:  steadytf.FixedFields(steadytf.Fields{"name": {}, "description": {}}),
		Parents: []string{"datacenter_id"},
		Movable: true,
		Plan: func(_ context.Context, c *steadytf.Call[*clients]) error {
			return c.Client.ruleOwners.claimAll(c.Text("id"), c.Config)
		},
		Create:   createSecurityGroup,
		Find:     findSecurityGroupsByKey,
		Read:     readSecurityGroup,
		Update:   updateSecurityGroup,
		Delete:   deleteSecurityGroup,
		Import:   ionosID("datacenter_id/id"),
		Upgrades: []drift.Step{spellOutBlocks},
	})
}

func securityGroupOf(c *steadytf.Call[*clients]) steady.SecurityGroupRef {
	return steady.SecurityGroupRef{DatacenterID: c.Text("datacenter_id"), GroupID: c.Text("id")}
}

func createSecurityGroup(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	rules, err := desiredRules(c)
	if err != nil {
		return nil, err
	}
	spec := steady.SecurityGroupSpec{Name: c.Text("name"), Description: c.Text("description"), Rules: rules}
	group, _, err := c.Client.Firewall.CreateSecurityGroup(ctx, c.Text("datacenter_id"), spec)
	if group == nil {
		return nil, err
	}
	err = errors.Join(err, c.Client.ruleOwners.claimAll(group.GroupID, c.Config))
	// A group that has an id is stored even beside an error, or it would leak.
	return &steadytf.Object{Attributes: steadytf.Attributes{"id": group.GroupID}}, err
}

func findSecurityGroupsByKey(ctx context.Context, c *steadytf.Call[*clients], key string) ([]string, error) {
	matches, err := c.Client.Firewall.FindSecurityGroupsByCreateKey(ctx, c.Text("datacenter_id"), key)
	return idsOf(matches, func(match *steady.SecurityGroup) string { return match.GroupID }), err
}

func readSecurityGroup(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	ref := securityGroupOf(c)
	group, err := c.Client.Firewall.GetSecurityGroupConsistent(ctx, ref)
	if err != nil {
		return nil, err
	}
	f := foundRules(group.Rules)
	document := asObject(f.Document)
	document["name"], document["description"] = group.Name, orNull(group.Description)
	f.Attributes["id"] = group.GroupID
	return f, nil
}

func updateSecurityGroup(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	rules, err := desiredRules(c)
	if err != nil {
		return nil, err
	}
	ref := securityGroupOf(c)
	if _, err := c.Client.Firewall.Sync(ctx, ref, rules, &steady.SyncOptions{Prune: true}); err != nil {
		return nil, err
	}
	patch := steady.SecurityGroupPatch{Name: steady.Some(c.Text("name")), Description: steady.Some(c.Text("description"))}
	if _, _, err := c.Client.Firewall.UpdateSecurityGroup(ctx, ref, patch); err != nil {
		return nil, err
	}
	return &steadytf.Object{Attributes: steadytf.Attributes{"id": ref.GroupID}}, nil
}

func deleteSecurityGroup(ctx context.Context, c *steadytf.Call[*clients]) error {
	_, err := c.Client.Firewall.DeleteSecurityGroup(ctx, securityGroupOf(c))
	return err
}
