package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// A resource that owns a whole set of rules takes them as "rule" blocks, in which
// Terraform refuses a mistyped key. In a nested attribute it drops one in silence,
// and an omitted key allows more. steady_nic_firewall also has such an attribute,
// "rules", which was released first.

// withRuleBlocks adds the blocks to a resource, with their rules, checks and warnings.
func withRuleBlocks(own steadytf.Resource[*clients]) steadytf.Resource[*clients] {
	r := own
	r.Schema.Blocks = map[string]schema.Block{"rule": schema.SetNestedBlock{
		MarkdownDescription: "One rule. Their order does not matter, and with none, no traffic is allowed.",
		NestedObject:        schema.NestedBlockObject{Attributes: ruleSchema(optional)},
	}}
	r.Rules = steadytf.FixedRules[*clients](steady.FirewallRuleSetDrift())
	r.Fields = func(a steadytf.Attributes) steadytf.Fields {
		fields := steadytf.Fields{"rule": {API: "rules", Fields: ruleFields}}
		maps.Copy(fields, own.Fields(a))
		return fields
	}
	r.Validate = func(c *steadytf.Call[*clients]) error {
		err := validateRuleSet(c)
		if own.Validate != nil {
			err = errors.Join(err, own.Validate(c))
		}
		return err
	}
	r.Plan = func(ctx context.Context, c *steadytf.Call[*clients]) error {
		if c.Prior != nil {
			warnOfWiderRules(c, rulesIn(c.Prior), rulesIn(c.Config))
		}
		if own.Plan == nil {
			return nil
		}
		return own.Plan(ctx, c)
	}
	return r
}

// rulesIn returns the list of rules, in whichever form a has them. It may be unknown.
func rulesIn(a steadytf.Attributes) any {
	if a["rules"] != nil {
		return a["rules"]
	}
	return a["rule"]
}

// ruleSpec converts one rule. An unknown value counts as unset.
func ruleSpec(rule steadytf.Attributes) (steady.FirewallRuleSpec, error) {
	var spec steady.FirewallRuleSpec
	err := ruleFields.Decode(rule, &spec)
	return spec, err
}

// desiredRules returns the rules of a plan.
func desiredRules(c *steadytf.Call[*clients]) ([]steady.FirewallRuleSpec, error) {
	var specs []steady.FirewallRuleSpec
	for _, rule := range objects(rulesIn(c.Attributes)) {
		spec, err := ruleSpec(rule)
		if err != nil {
			return nil, err
		}
		specs = append(specs, spec)
	}
	return specs, nil
}

// foundRules returns an object with these rules. Its document is a map[string]any, to which the caller may add.
func foundRules(rules []*steady.FirewallRule) *steadytf.Object {
	var specs []steady.FirewallRuleSpec
	for _, rule := range rules {
		specs = append(specs, rule.FirewallRuleSpec)
	}
	return &steadytf.Object{Document: map[string]any{"rules": specs}, Attributes: steadytf.Attributes{}}
}

func validateRuleSet(c *steadytf.Call[*clients]) error {
	inBlocks := c.Attributes["rules"] == nil
	list, _ := rulesIn(c.Attributes).([]any)
	var faults []error
	var known []steady.FirewallRuleSpec
	for i, item := range list {
		rule := asObject(item)
		if rule == nil {
			continue
		}
		spec, err := ruleSpec(rule)
		if err != nil {
			return err
		}
		problems := faultsIn[*steady.ValidationError](spec.Validate())
		if inBlocks {
			problems = append(problems, hostBits(rule)...)
		}
		for _, problem := range problems {
			// A block has no position that a reader could count to, so the rule is quoted.
			located := &steady.ValidationError{Field: fmt.Sprintf("rules[%d].%s", i, problem.Field), Reason: problem.Reason}
			faults = append(faults, fmt.Errorf("%w\n\nThe rule is: %v", located, spec))
		}
		if len(problems) == 0 && steadytf.Known(item) {
			known = append(known, spec)
		}
	}
	plan, err := steady.PlanRules(nil, known, nil)
	if err == nil && len(plan.Changes) < len(known) {
		err = &steady.ValidationError{Field: "rules", Reason: "two of them are the same rule"}
	}
	return errors.Join(append(faults, err)...)
}
