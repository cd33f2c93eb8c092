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
// and an omitted key allows more.

// withRuleBlocks adds the blocks to a resource, with their rules, checks and warnings.
func withRuleBlocks(own steadytf.Resource[*clients]) steadytf.Resource[*clients] {
	r := own
	r.Schema.Attributes[dropsLimit] = dropsLimitSchema()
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
	r.Validate = validateRuleSet
	r.Plan = func(ctx context.Context, c *steadytf.Call[*clients]) error {
		c.Attributes[dropsLimit] = nil
		if c.Prior != nil {
			if err := checkEditedRules(c, c.Prior["rule"], c.Config["rule"]); err != nil {
				return err
			}
		}
		return own.Plan(ctx, c)
	}
	return r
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
	for _, rule := range objects(c.Attributes["rule"]) {
		spec, err := ruleSpec(rule)
		if err != nil {
			return nil, err
		}
		specs = append(specs, spec)
	}
	return specs, nil
}

// foundRules returns an object with the rules that are in effect. Its document is a map[string]any, to which the caller may add.
func foundRules(rules []*steady.FirewallRule) *steadytf.Object {
	var specs []map[string]any
	for _, rule := range rules {
		if rule.InEffect() {
			specs = append(specs, ruleFields.ToAPI(spelledOut(rule)))
		}
	}
	return &steadytf.Object{Document: map[string]any{"rules": specs}, Attributes: steadytf.Attributes{}}
}

func validateRuleSet(c *steadytf.Call[*clients]) error {
	list, _ := c.Attributes["rule"].([]any)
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
		problems := ruleProblems(rule, spec)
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
