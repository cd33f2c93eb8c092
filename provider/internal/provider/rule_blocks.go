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

// withRuleBlocks adds the blocks to a definition, with their checks and warnings.
func withRuleBlocks(d definition) definition {
	d.blocks = map[string]schema.Block{"rule": schema.SetNestedBlock{
		MarkdownDescription: "One rule. Their order does not matter, and with none, no traffic is allowed.",
		NestedObject:        schema.NestedBlockObject{Attributes: ruleSchema(optional)},
	}}
	if d.rules == nil {
		d.rules = fixedRules(steady.FirewallRuleSetDrift())
	}
	own := d
	d.fields = func(a attributes) steadytf.Fields {
		fields := steadytf.Fields{"rule": {API: "rules", Fields: ruleFields}}
		if own.fields != nil {
			maps.Copy(fields, own.fields(a))
		}
		return fields
	}
	d.validate = func(c *call) error {
		err := validateRuleSet(c)
		if own.validate != nil {
			err = errors.Join(err, own.validate(c))
		}
		return err
	}
	d.plan = func(ctx context.Context, c *call) error {
		if !c.creating {
			warnOfWiderRules(c, rulesIn(c.prior), rulesIn(c.config))
		}
		if own.plan == nil {
			return nil
		}
		return own.plan(ctx, c)
	}
	return d
}

// rulesIn returns the list of rules, in whichever form a has them. It may be unknown.
func rulesIn(a attributes) any {
	if a["rules"] != nil {
		return a["rules"]
	}
	return a["rule"]
}

// ruleSpec converts one rule. An unknown value counts as unset.
func ruleSpec(rule attributes) (steady.FirewallRuleSpec, error) {
	var spec steady.FirewallRuleSpec
	err := ruleFields.Decode(rule, &spec)
	return spec, err
}

// desiredRules returns the rules of a plan.
func desiredRules(c *call) ([]steady.FirewallRuleSpec, error) {
	var specs []steady.FirewallRuleSpec
	for _, rule := range objects(rulesIn(c.attributes)) {
		spec, err := ruleSpec(rule)
		if err != nil {
			return nil, err
		}
		specs = append(specs, spec)
	}
	return specs, nil
}

// foundRules returns an object with these rules. Its document is a map[string]any, to which the caller may add.
func foundRules(rules []*steady.FirewallRule) *found {
	var specs []steady.FirewallRuleSpec
	for _, rule := range rules {
		specs = append(specs, rule.FirewallRuleSpec)
	}
	return &found{document: map[string]any{"rules": specs}, others: attributes{}}
}

func validateRuleSet(c *call) error {
	inBlocks := c.attributes["rules"] == nil
	list, _ := rulesIn(c.attributes).([]any)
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
