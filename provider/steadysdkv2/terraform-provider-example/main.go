// Terraform-provider-example is a small provider on terraform-plugin-sdk/v2. Its
// one resource, example_rule, is a rule of an IONOS security group. It takes its
// credentials from the environment, so it works against "steady sim".
// See docs/sdkv2.md.
package main

import (
	"context"
	"errors"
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
	rules := rules{attributes}
	r.CreateContext = operation(rules.create)
	r.ReadContext = operation(rules.read)
	r.UpdateContext = operation(rules.update)
	r.DeleteContext = operation(rules.delete)
	return r, nil
}

// call is what each operation needs.
type call struct {
	*schema.ResourceData
	firewall *steady.FirewallService
	group    steady.SecurityGroupRef
}

func operation(run func(context.Context, call) error) func(context.Context, *schema.ResourceData, any) diag.Diagnostics {
	return func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
		group := steady.SecurityGroupRef{DatacenterID: d.Get("datacenter_id").(string), GroupID: d.Get("group_id").(string)}
		return diag.FromErr(run(ctx, call{d, meta.(*steady.Client).Firewall, group}))
	}
}

type rules struct{ attributes *steadysdkv2.Drift }

func (r rules) create(ctx context.Context, c call) error {
	var spec steady.FirewallRuleSpec
	if err := r.attributes.Desired(ctx, c.ResourceData, &spec); err != nil {
		return err
	}
	rule, _, err := c.firewall.Create(ctx, c.group, spec)
	if rule != nil {
		c.SetId(rule.ID) // Even beside an error, so that the rule does not leak.
	}
	if err != nil {
		return err
	}
	return r.attributes.Store(ctx, c.ResourceData, rule.FirewallRuleSpec)
}

func (r rules) read(ctx context.Context, c call) error {
	rule, err := c.firewall.GetConsistent(ctx, c.group, c.Id())
	if errors.Is(err, steady.ErrNotFound) {
		c.SetId("")
		return nil
	}
	if err != nil {
		return err
	}
	return r.attributes.Store(ctx, c.ResourceData, rule.FirewallRuleSpec)
}

func (r rules) update(ctx context.Context, c call) error {
	c.Partial(true) // Otherwise SDKv2 stores the plan even if the update fails.
	var spec steady.FirewallRuleSpec
	if err := r.attributes.Desired(ctx, c.ResourceData, &spec); err != nil {
		return err
	}
	rule, _, err := c.firewall.Update(ctx, c.group, c.Id(), spec)
	if err != nil {
		return err
	}
	c.Partial(false)
	return r.attributes.Store(ctx, c.ResourceData, rule.FirewallRuleSpec)
}

func (r rules) delete(ctx context.Context, c call) error {
	_, err := c.firewall.Delete(ctx, c.group, c.Id())
	return err
}
