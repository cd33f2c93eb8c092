package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
	"github.com/steady-sdk/steady/resilient"
)

func nicFirewall() steadytf.Resource[*clients] {
	direction := text(defaulted, "The traffic that the firewall filters: `INGRESS`, `EGRESS` or `BIDIRECTIONAL`. Unset, it stays as it is.",
		stringvalidator.OneOf(string(steady.DirectionIngress), string(steady.DirectionEgress), string(steady.DirectionBidirectional)))
	direction.PlanModifiers = []planmodifier.String{stringplanmodifier.UseStateForUnknown()}

	return withRuleBlocks(steadytf.Resource[*clients]{
		Name: "nic_firewall",
		Schema: schema.Schema{
			MarkdownDescription: "The firewall of a NIC on IONOS Cloud, with all its rules. No change cuts traffic that both the old and the new rules allow. " +
				"A rule added outside Terraform is planned for removal, and the plan fails if the NIC also has a `steady_firewall_rule`. " +
				"Creating it adopts the rules that it lists, and fails if the NIC has others: import it instead. " +
				"Destroying it deletes every rule, and leaves the firewall on or off.\n\n" +
				"A `moved` block takes over an `ionoscloud_firewall`, or the inline rules of an `ionoscloud_server`. The server itself then leaves the state, and keeps running." +
				importedBy("`[LOCATION:]DATACENTER_ID/SERVER_ID/NIC_ID`"),
			Attributes: schemas{
				"id":                 text(computed, "`DATACENTER_ID/SERVER_ID/NIC_ID`."),
				"datacenter_id":      parent(required, "The data center's id."),
				"server_id":          parent(required, "The server's id."),
				"nic_id":             parent(required, "The NIC's id."),
				"firewall_active":    flag(defaulted, "Default `true`, so a firewall that is off shows in the plan. It is turned on only once its rules are in place."),
				"firewall_direction": direction,
			},
		},
		Ready:    needs(ionosAPI),
		Poll:     pollPolicy,
		Fields:   steadytf.FixedFields(steadytf.Fields{"firewall_active": {API: "firewallActive", Default: true}}),
		Parents:  []string{"datacenter_id", "server_id", "nic_id"},
		Movable:  true,
		Adopts:   true,
		Plan:     planNICFirewall,
		Create:   syncNIC,
		Read:     readNICFirewall,
		Update:   syncNIC,
		Delete:   deleteNICRules,
		Import:   ionosID("datacenter_id/server_id/nic_id"),
		Upgrades: []drift.Step{listToBlocks},
		Movers: []resource.StateMover{
			steadytf.StateMover("ionoscloud_firewall", fromIONOSRule, ruleToSet, spellOutBlocks),
			steadytf.StateMover("ionoscloud_server", serverToSet, spellOutBlocks),
			steadytf.StateMover("ionoscloud_vcpu_server", serverToSet, spellOutBlocks),
			steadytf.StateMover("ionoscloud_cube_server", serverToSet, spellOutBlocks),
		},
	})
}

func nicOf(c *steadytf.Call[*clients]) steady.NICRef {
	return steady.NICRef{DatacenterID: c.Text("datacenter_id"), ServerID: c.Text("server_id"), NICID: c.Text("nic_id")}
}

func ruleSetID(a steadytf.Attributes) string {
	return a.Text("datacenter_id") + "/" + a.Text("server_id") + "/" + a.Text("nic_id")
}

func planNICFirewall(ctx context.Context, c *steadytf.Call[*clients]) error {
	if err := c.Client.ruleOwners.claimAll(c.Text("nic_id"), c.Config); err != nil {
		return err
	}
	before := c.Prior
	if c.Prior == nil {
		before = liveFirewall(ctx, c)
	}
	if wasActive, isKnown := before["firewall_active"].(bool); isKnown {
		warnOfSettings(c, &steady.NIC{FirewallActive: wasActive, FirewallDirection: steady.Direction(before.Text("firewall_direction"))})
	}
	return nil
}

// warnOfSettings compares the planned settings with the NIC's. An unknown one counts as that which filters least.
func warnOfSettings(c *steadytf.Call[*clients], nic *steady.NIC) {
	active := c.Attributes["firewall_active"]
	planned := steady.NICFirewall{Active: steady.Some(active == true), Direction: steady.Direction(c.Config.Text("firewall_direction"))}
	rules, err := desiredRules(c)
	knowsRules := err == nil && steadytf.Known(c.Attributes["rule"])
	planned.Rules = rules
	if c.Config["firewall_direction"] == drift.Unknown {
		planned.Direction = steady.DirectionIngress
		if nic.FirewallDirection != steady.DirectionEgress {
			planned.Direction = steady.DirectionEgress
		}
	}
	var opened, blocked []string
	for _, warning := range planned.Warnings(nic) {
		if warning.Code == "opens-everything" {
			opened = append(opened, warning.Message)
		} else if knowsRules {
			blocked = append(blocked, warning.Message)
		}
	}

	switch {
	case !nic.FirewallActive && active == true:
		advice := "This plan turns it on, and then only its rules and security groups let traffic through. To leave it off, set firewall_active = false."
		warn(c, "The firewall is off", advice, append([]string{"all traffic passes now"}, blocked...))
	case active == false:
		warn(c, "The firewall will be turned off", "The rules then have no effect.", opened)
	case active == drift.Unknown:
		warn(c, "The firewall may be turned off", "firewall_active is not known until apply.", opened)
	default:
		warn(c, "The firewall may stop filtering a direction", "firewall_direction is "+string(nic.FirewallDirection)+" now.", opened)
	}
}

// liveFirewall returns the NIC's firewall_active and firewall_direction, or nil if it cannot
// be read yet. They serve only warnings, and the apply reports a failure.
func liveFirewall(ctx context.Context, c *steadytf.Call[*clients]) steadytf.Attributes {
	ref := nicOf(c)
	if c.Client.unusable[ionosAPI] != nil || ref.DatacenterID == "" || ref.ServerID == "" || ref.NICID == "" {
		return nil
	}
	nic, _, err := c.Client.Firewall.GetNIC(ctx, ref)
	if err != nil {
		return nil
	}
	return steadytf.Attributes{"firewall_active": nic.FirewallActive, "firewall_direction": orNull(string(nic.FirewallDirection))}
}

// refuseRemovals guards a create, whose plan did not show the rules that the NIC has already.
func refuseRemovals(plan *steady.NICSyncResult) error {
	for _, change := range plan.Rules.Changes {
		if change.Old != nil && change.Old.InEffect() {
			return fmt.Errorf("%w: the NIC has a rule that is not listed: %v", steady.ErrConflict, change.Old)
		}
	}
	return nil
}

// syncNIC stores nothing after an error, since running it again finishes the job. A create
// that was stopped after its first write is stored, so that a destroy can follow.
func syncNIC(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	rules, err := desiredRules(c)
	if err != nil {
		return nil, err
	}
	want := steady.NICFirewall{Rules: rules}
	if c.Config["firewall_direction"] != nil {
		want.Direction = steady.Direction(c.Text("firewall_direction")) // Only the plan has ignore_changes applied.
	}
	if active, known := c.Attributes["firewall_active"].(bool); known {
		want.Active = steady.Some(active)
	}
	opts := &steady.NICSyncOptions{Prune: true}
	hasBegun := false
	if c.Prior == nil {
		opts.Approve = func(plan *steady.NICSyncResult) error {
			err := refuseRemovals(plan)
			hasBegun = err == nil
			return err
		}
	}
	unlock, err := c.Client.ruleOwners.lock(ctx, c.Text("nic_id"))
	if err != nil {
		return nil, err
	}
	defer unlock()
	result, err := c.Client.Firewall.SyncNIC(ctx, nicOf(c), want, opts)
	if hasBegun && errors.Is(err, context.Canceled) {
		return &steadytf.Object{Attributes: steadytf.Attributes{"id": ruleSetID(c.Attributes)}}, err
	}
	if err != nil && c.Prior == nil {
		return nil, orImport(err, ruleSetID(c.Attributes))
	}
	if err != nil {
		return nil, err
	}
	for _, rule := range result.Rules.Rules {
		c.Client.ruleOwners.keep(rule.ID)
	}
	var findings []string
	for _, warning := range result.Warnings {
		if warning.Code != "widens" && warning.Code != "opens-everything" { // The plan has shown those.
			findings = append(findings, warning.Message)
		}
	}
	warn(c, "Check the NIC's firewall", "", findings)

	f := &steadytf.Object{Attributes: steadytf.Attributes{"id": ruleSetID(c.Attributes)}}
	if c.Attributes["firewall_direction"] != drift.Unknown {
		return f, nil
	}
	nic, _, err := c.Client.Firewall.GetNIC(ctx, nicOf(c))
	if err != nil {
		return nil, resilient.HideNotFound(err)
	}
	f.Attributes["firewall_direction"] = orNull(string(nic.FirewallDirection))
	return f, nil
}

func readNICFirewall(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	rules, err := c.Client.Firewall.ListConsistent(ctx, nicOf(c))
	if err != nil {
		return nil, err
	}
	nic, _, err := c.Client.Firewall.GetNIC(ctx, nicOf(c))
	if err != nil {
		return nil, resilient.HideNotFound(err) // One 404 does not show that the NIC is gone.
	}
	f := foundRules(rules)
	asObject(f.Document)["firewallActive"] = nic.FirewallActive
	f.Attributes["id"] = ruleSetID(c.Attributes)
	f.Attributes["firewall_direction"] = orNull(string(nic.FirewallDirection))
	return f, nil
}

// deleteNICRules deletes every rule but those that another resource has made in this run.
func deleteNICRules(ctx context.Context, c *steadytf.Call[*clients]) error {
	unlock, err := c.Client.ruleOwners.lock(ctx, c.Text("nic_id"))
	if err != nil {
		return err
	}
	defer unlock()
	rules, err := c.Client.Firewall.ListConsistent(ctx, nicOf(c))
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(rules), func(rule *steady.FirewallRule) bool { return c.Client.ruleOwners.isKept(rule.ID) })
	if len(others) == len(rules) {
		// A sync sends its deletes together, and also finds a rule whose create is still queued.
		_, err = c.Client.Firewall.Sync(ctx, nicOf(c), nil, &steady.SyncOptions{Prune: true})
		return err
	}
	for _, rule := range others {
		if _, err := c.Client.Firewall.Delete(ctx, nicOf(c), rule.ID); err != nil {
			return resilient.HideNotFound(err)
		}
	}
	return nil
}
