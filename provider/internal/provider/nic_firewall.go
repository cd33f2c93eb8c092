package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// ruleSet is the document that [steady.FirewallRuleSetDrift] compares.
type ruleSet struct {
	Rules []steady.FirewallRuleSpec `json:"rules"`
}

func nicFirewall() definition {
	return definition{
		name: "nic_firewall", api: ionosAPI,
		doc: "All the rules of a NIC on IONOS Cloud. New rules are made before old ones go. A rule added outside Terraform is planned for removal, " +
			"so do not mix it with `steady_firewall_rule` on one NIC. Creating it adopts the rules that it lists, and fails if the NIC has others: import it instead. " +
			"Destroying it deletes every rule.\n\n" +
			"A `moved` block takes over an `ionoscloud_firewall`, or the inline rules of an `ionoscloud_server`. The server itself then leaves the state, and keeps running.",
		schema: schemas{
			"id":            text(computed, "`DATACENTER_ID/SERVER_ID/NIC_ID`."),
			"datacenter_id": address(required, "The data center's id."),
			"server_id":     address(required, "The server's id."),
			"nic_id":        address(required, "The NIC's id."),
			"rules":         objectList(required, "The rules, in any order. It may be empty.", ruleSchema(optional)),
		},
		fields:   always(steadytf.Fields{"rules": {Fields: ruleFields}}),
		rules:    fixedRules(steady.FirewallRuleSetDrift()),
		validate: validateRuleSet,
		create:   func(ctx context.Context, c *call) (*found, error) { return syncRules(ctx, c, refuseRemovals) },
		read:     readRuleSet,
		update:   func(ctx context.Context, c *call) (*found, error) { return syncRules(ctx, c, nil) },
		delete: func(ctx context.Context, c *call) error {
			_, err := c.Firewall.Sync(ctx, ruleOwner(c), nil, &steady.SyncOptions{Prune: true})
			return unlessGone(err)
		},
		parseID: ionosID("datacenter_id/server_id/nic_id"),
		idDoc:   "`[LOCATION:]DATACENTER_ID/SERVER_ID/NIC_ID`",
		movers: []resource.StateMover{
			steadytf.StateMover("ionoscloud_firewall", fromIONOSRule, ruleToSet),
			steadytf.StateMover("ionoscloud_server", serverToSet),
			steadytf.StateMover("ionoscloud_vcpu_server", serverToSet),
			steadytf.StateMover("ionoscloud_cube_server", serverToSet),
		},
	}
}

func ruleSetID(a attributes) string {
	return a.Text("datacenter_id") + "/" + a.Text("server_id") + "/" + a.Text("nic_id")
}

func validateRuleSet(c *call) error {
	set, err := request[ruleSet](c)
	if err != nil {
		return err
	}
	plan, err := steady.PlanRules(nil, set.Rules, nil)
	if err == nil && len(plan.Changes) < len(set.Rules) {
		return &steady.ValidationError{Field: "rules", Reason: "two of them are the same rule"}
	}
	return err
}

// refuseRemovals guards a create, whose plan did not show the rules that the NIC has already.
func refuseRemovals(plan *steady.SyncResult) error {
	for _, change := range plan.Changes {
		if change.Old != nil {
			return fmt.Errorf("%w: the NIC has a rule that is not listed: %v", steady.ErrConflict, change.Old)
		}
	}
	return nil
}

// syncRules stores nothing after an error, since running it again finishes the job.
func syncRules(ctx context.Context, c *call, approve func(*steady.SyncResult) error) (*found, error) {
	return send(c, func(set ruleSet) (*found, error) {
		result, err := c.Firewall.Sync(ctx, ruleOwner(c), set.Rules, &steady.SyncOptions{Prune: true, Approve: approve})
		if err != nil && approve != nil {
			return nil, orImport(err, ruleSetID(c.attributes))
		} else if err != nil {
			return nil, err
		}
		return foundRuleSet(c, result.Rules), nil
	})
}

func readRuleSet(ctx context.Context, c *call) (*found, error) {
	rules, err := c.Firewall.ListConsistent(ctx, ruleOwner(c))
	return foundRuleSet(c, rules), err
}

func foundRuleSet(c *call, rules []*steady.FirewallRule) *found {
	var set ruleSet
	for _, rule := range rules {
		set.Rules = append(set.Rules, rule.FirewallRuleSpec)
	}
	f := &found{document: set, others: attributes{"id": ruleSetID(c.attributes)}}
	if len(rules) == 0 {
		f.others["rules"] = []any{} // not null, as the argument is required
	}
	return f
}
