// Terraform-provider-example is a small provider on terraform-plugin-sdk/v2. Its
// one resource, example_rule, is a rule of an IONOS security group. It takes its
// credentials from the environment, so it works against "steady sim".
// See docs/sdkv2.md.
package main

import (
	"context"
	"log"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/plugin"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadysdkv2"
)

func main() {
	rule, err := ruleResource()
	if err != nil {
		log.Fatal(err)
	}
	provider := &schema.Provider{
		ResourcesMap: map[string]*schema.Resource{"example_rule": rule},
		ConfigureContextFunc: func(context.Context, *schema.ResourceData) (any, diag.Diagnostics) {
			client, err := steady.NewClient(steady.WithIONOSFromEnv())
			return client, diag.FromErr(err)
		},
	}
	plugin.Serve(&plugin.ServeOpts{ProviderFunc: func() *schema.Provider { return provider }})
}

func ruleResource() (*schema.Resource, error) {
	r := &schema.Resource{Schema: map[string]*schema.Schema{
		"datacenter_id": {Type: schema.TypeString, Required: true, ForceNew: true},
		"group_id":      {Type: schema.TypeString, Required: true, ForceNew: true},
		"name":          {Type: schema.TypeString, Optional: true},
		"protocol":      {Type: schema.TypeString, Required: true},
		"source_ip":     {Type: schema.TypeString, Optional: true},
		"icmp_type":     {Type: schema.TypeInt, Optional: true},
		"icmp_code":     {Type: schema.TypeInt, Optional: true},
	}}
	attributes, err := steadysdkv2.Manage(r, steady.FirewallRuleDrift(), steadysdkv2.Fields{
		"name":      {},
		"protocol":  {},
		"source_ip": {API: "sourceIp"},
		"icmp_type": {API: "icmpType"},
		"icmp_code": {API: "icmpCode"},
	})
	if err != nil {
		return nil, err
	}
	// Version 0 kept the ICMP fields as strings, with "" for unset.
	steadysdkv2.SetStateUpgraders(r, drift.Steps(
		drift.Convert("icmp_type", drift.StringToInt),
		drift.Convert("icmp_code", drift.StringToInt),
	))
	requests := steadysdkv2.Requests[*steady.Client, *steady.FirewallRule]{
		Create: createRule, Find: findRule, Read: readRule, Update: updateRule, Delete: deleteRule,
		ID: func(rule *steady.FirewallRule) string { return rule.ID },
	}
	if err := requests.Install(r, attributes); err != nil {
		return nil, err
	}
	r.Importer = nil // A rule's id alone does not say which group has it.
	return r, nil
}

type call = steadysdkv2.Call[*steady.Client]

func groupOf(c call) steady.SecurityGroupRef {
	return steady.SecurityGroupRef{DatacenterID: c.Get("datacenter_id").(string), GroupID: c.Get("group_id").(string)}
}

func createRule(ctx context.Context, c call, want *steady.FirewallRule, key string) (*steady.FirewallRule, error) {
	want.CreateKey = key
	rule, _, err := c.Client.Firewall.Create(ctx, groupOf(c), want.FirewallRuleSpec)
	return rule, err
}

func findRule(ctx context.Context, c call, key string) ([]*steady.FirewallRule, error) {
	return c.Client.Firewall.FindByCreateKey(ctx, groupOf(c), key)
}

func readRule(ctx context.Context, c call, id string) (*steady.FirewallRule, error) {
	rule, _, err := c.Client.Firewall.Get(ctx, groupOf(c), id)
	return rule, err
}

func updateRule(ctx context.Context, c call, id string, want *steady.FirewallRule) error {
	want.IPVersion = "" // It follows the addresses.
	_, _, err := c.Client.Firewall.Update(ctx, groupOf(c), id, want.FirewallRuleSpec)
	return err
}

func deleteRule(ctx context.Context, c call, id string) error {
	_, err := c.Client.Firewall.Delete(ctx, groupOf(c), id)
	return err
}
