package steady

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// RuleAction is what a sync does about one rule.
type RuleAction string

// The actions, in the order in which a sync starts them.
const (
	RuleCreate  RuleAction = "create"
	RuleReplace RuleAction = "replace" // the new rule is made first, and the old one deleted after all updates
	RuleUpdate  RuleAction = "update"
	RuleDelete  RuleAction = "delete"
)

// RuleChange is one entry of a sync's plan.
type RuleChange struct {
	Action RuleAction        `json:"action"`
	Old    *FirewallRule     `json:"old,omitempty"` // nil for a create
	New    *FirewallRuleSpec `json:"new,omitempty"` // nil for a delete
	// Differences has a line for each field that an update or a replacement changes.
	Differences []string `json:"differences,omitempty"`
	// Rule is what the write made, once it has an id.
	Rule *FirewallRule `json:"rule,omitempty"`
	Done bool          `json:"done"`
}

// String returns a line for the rule, and one for each difference. It is safe for a terminal.
func (c RuleChange) String() string {
	line := fmt.Sprint("+ create ", c.New)
	switch c.Action {
	case RuleReplace:
		line = fmt.Sprint("-/+ replace ", c.Old)
	case RuleUpdate:
		line = fmt.Sprint("~ update ", c.Old)
	case RuleDelete:
		line = fmt.Sprint("- delete ", c.Old)
	}
	return strings.Join(append([]string{line}, c.Differences...), "\n    ")
}

// SyncResult is a sync's plan, and how much of it was carried out.
type SyncResult struct {
	Changes []RuleChange `json:"changes"`
	// Rules has, for each wanted rule in order, the existing rule that equals it, or nil while there is none.
	Rules []*FirewallRule `json:"rules"`
	// Unlisted are the rules that were not asked for and, without Prune, stay.
	Unlisted []*FirewallRule `json:"unlisted"`
	// Unchanged counts the rules that were as wanted from the start.
	Unchanged int  `json:"unchanged"`
	DryRun    bool `json:"dryRun"`
}

// String returns the changes, the unlisted rules, and a line of totals. It is safe for a terminal.
func (r *SyncResult) String() string {
	var b strings.Builder
	count, done := map[RuleAction]int{}, 0
	for _, c := range r.Changes {
		fmt.Fprintln(&b, c)
		if count[c.Action]++; c.Done {
			done++
		}
	}
	for _, rule := range r.Unlisted {
		fmt.Fprintln(&b, "= keep unlisted", rule)
	}
	if len(r.Changes) == 0 {
		fmt.Fprintf(&b, "No changes: %d unchanged.", r.Unchanged)
		return b.String()
	}
	heading := "Plan"
	if done > 0 {
		heading = fmt.Sprintf("Done %d of %d", done, len(r.Changes))
	}
	fmt.Fprintf(&b, "%s: %d to create, %d to update, %d to replace, %d to delete, %d unchanged.",
		heading, count[RuleCreate], count[RuleUpdate], count[RuleReplace], count[RuleDelete], r.Unchanged)
	return b.String()
}

// PlanRules returns the plan by which [FirewallService.Sync] would turn the
// existing rules into the wanted ones. It makes no request.
func PlanRules(existing []*FirewallRule, wanted []FirewallRuleSpec, opts *SyncOptions) (*SyncResult, error) {
	if err := ValidateRules(wanted); err != nil {
		return nil, err
	}
	plan := newRulePlan(existing, wanted, opts != nil && opts.Prune)
	plan.result.DryRun = true
	return plan.result, nil
}

// rulePlan is a result together with the wanted rules that each change serves.
type rulePlan struct {
	result *SyncResult
	serves map[*FirewallRuleSpec][]int // indexes into result.Rules
}

// ruleKinship says when a wanted rule may take over an existing one. Only rules
// with the same non-empty key are tried, which keeps planning linear.
type ruleKinship struct {
	key  func(FirewallRuleSpec) string
	fits func(want, have FirewallRuleSpec) bool // nil if the key is enough
}

// ruleTrafficKey is the same for any two rules that allow the same traffic.
func ruleTrafficKey(s FirewallRuleSpec) string {
	key := fmt.Sprint(s.Protocol, s.ICMPType.OrNull(), s.ICMPCode.OrNull(), s.PortRangeStart.OrNull(), s.PortRangeEnd.OrNull(),
		strings.ToLower(s.SourceMAC.Or("")))
	for _, address := range []Optional[string]{s.SourceIP, s.TargetIP} {
		if key += " "; address.IsSet() {
			if block, ok := ruleBlock(address.Or("")); ok && block.Bits() > 0 {
				key += block.String()
			}
		}
	}
	return key
}

var (
	ruleSame    = ruleKinship{func(s FirewallRuleSpec) string { return ruleTrafficKey(s) + " " + s.Name }, FirewallRuleSpec.Equal}
	ruleRenamed = ruleKinship{ruleTrafficKey, func(want, have FirewallRuleSpec) bool {
		have.Name = want.Name
		return want.Equal(have)
	}}
	ruleEdited = ruleKinship{key: func(s FirewallRuleSpec) string {
		if s.Name == "" {
			return ""
		}
		return string(s.Protocol) + " " + s.Name
	}}
	ruleReusable = ruleKinship{key: func(s FirewallRuleSpec) string { return string(s.Protocol) }}
	ruleNamesake = ruleKinship{key: func(s FirewallRuleSpec) string { return s.Name }}
	ruleAny      = ruleKinship{key: func(FirewallRuleSpec) string { return "any" }}
)

// rulePairs gives wanted rules an existing one each.
type rulePairs map[*FirewallRuleSpec]*FirewallRule

// pair adds the pairs that each kinship in turn allows, and returns the rules that stay free.
func (pairs rulePairs) pair(wanted []*FirewallRuleSpec, free []*FirewallRule, kinships ...ruleKinship) []*FirewallRule {
	taken := map[*FirewallRule]bool{}
	for _, k := range kinships {
		candidates := map[string][]*FirewallRule{}
		for _, have := range free {
			if key := k.key(have.FirewallRuleSpec); key != "" && !taken[have] && have.State != ionosFailed {
				candidates[key] = append(candidates[key], have)
			}
		}
		for _, want := range wanted {
			if pairs[want] != nil {
				continue
			}
			key := k.key(*want)
			if i := slices.IndexFunc(candidates[key], func(have *FirewallRule) bool {
				return k.fits == nil || k.fits(*want, have.FirewallRuleSpec)
			}); i >= 0 {
				pairs[want], taken[candidates[key][i]] = candidates[key][i], true
				candidates[key] = slices.Delete(candidates[key], i, i+1)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(free), func(have *FirewallRule) bool { return taken[have] })
}

// distinct returns the wanted rules without repeats, and notes where each was asked for.
func (p *rulePlan) distinct(wanted []FirewallRuleSpec) (specs []*FirewallRuleSpec) {
	alike := map[string][]*FirewallRuleSpec{}
	for i, spec := range wanted {
		spec.CreateKey = ""
		key := ruleSame.key(spec)
		at := slices.IndexFunc(alike[key], func(other *FirewallRuleSpec) bool { return spec.Equal(*other) })
		if at < 0 {
			at, alike[key], specs = len(alike[key]), append(alike[key], &spec), append(specs, &spec)
		}
		p.serves[alike[key][at]] = append(p.serves[alike[key][at]], i)
	}
	return specs
}

func (p *rulePlan) satisfy(spec *FirewallRuleSpec, rule *FirewallRule) {
	for _, i := range p.serves[spec] {
		p.result.Rules[i] = rule
	}
}

func newRulePlan(existing []*FirewallRule, wanted []FirewallRuleSpec, prune bool) *rulePlan {
	result := &SyncResult{Changes: []RuleChange{}, Rules: make([]*FirewallRule, len(wanted)), Unlisted: []*FirewallRule{}}
	p := &rulePlan{result, map[*FirewallRuleSpec][]int{}}
	specs, kept := p.distinct(wanted), rulePairs{}
	free := kept.pair(specs, slices.DeleteFunc(slices.Clone(existing), func(r *FirewallRule) bool { return r == nil }), ruleSame)
	for spec, rule := range kept {
		p.satisfy(spec, rule)
	}
	result.Unchanged = len(kept)
	specs = slices.DeleteFunc(specs, func(spec *FirewallRuleSpec) bool { return kept[spec] != nil })

	// A rule whose traffic is still wanted is only ever renamed, so that it is never missing.
	kinships := []ruleKinship{ruleRenamed, ruleEdited, ruleReusable, ruleNamesake}
	if !prune {
		// Only the rules that the set names may be touched, and each of those must be.
		named := rulePairs{}
		result.Unlisted = append(result.Unlisted, named.pair(specs, free, ruleEdited, ruleNamesake)...)
		free = nil
		for _, spec := range specs {
			if named[spec] != nil {
				free = append(free, named[spec])
			}
		}
		kinships = append(kinships, ruleAny)
	}
	pairs := rulePairs{}
	for _, rule := range pairs.pair(specs, free, kinships...) {
		result.Changes = append(result.Changes, RuleChange{Action: RuleDelete, Old: rule})
	}
	for _, spec := range specs {
		c := RuleChange{Action: RuleCreate, Old: pairs[spec], New: spec}
		if c.Old != nil {
			c.Action, c.Differences = RuleUpdate, ruleDifferences(*spec, c.Old.FirewallRuleSpec)
			if c.Old.Protocol != spec.Protocol {
				c.Action = RuleReplace
			}
		}
		result.Changes = append(result.Changes, c)
	}
	order := []RuleAction{RuleCreate, RuleReplace, RuleUpdate, RuleDelete}
	slices.SortStableFunc(result.Changes, func(a, b RuleChange) int {
		return cmp.Compare(slices.Index(order, a.Action), slices.Index(order, b.Action))
	})
	return p
}
