package steady

import (
	"fmt"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/ruleset"
)

// PlanRules returns the plan by which [FirewallService.Sync] would turn the
// existing rules into the wanted ones. It makes no request.
func PlanRules(existing []*FirewallRule, wanted []FirewallRuleSpec, opts *SyncOptions) (*SyncResult, error) {
	if err := ValidateRules(wanted); err != nil {
		return nil, err
	}
	existing = slices.DeleteFunc(slices.Clone(existing), func(rule *FirewallRule) bool { return rule == nil })
	plan := newRulePlan(existing, nil, wanted, opts != nil && opts.Prune)
	plan.DryRun = true
	plan.Warnings = RuleWarnings(plan.final)
	return plan.SyncResult, nil
}

// RuleAction is what a sync does about one rule.
type RuleAction string

// The actions, in the order in which a plan lists them.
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
	// Reason says why a rule is replaced although its protocol stays, or deleted without Prune.
	Reason string `json:"reason,omitempty"`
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
	lines := append([]string{line}, c.Differences...)
	if c.Reason != "" {
		lines = append(lines, "("+c.Reason+")")
	}
	return strings.Join(lines, "\n    ")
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
	// Warnings are about the rules as the sync leaves them. See [RuleWarnings] and [NICWarnings].
	Warnings []FirewallWarning `json:"warnings,omitempty"`
}

// String returns the changes, the unlisted rules, the warnings and a line of totals. It is safe for a terminal.
func (r *SyncResult) String() string {
	var b strings.Builder
	count, done := map[RuleAction]int{}, 0
	for _, c := range r.Changes {
		fmt.Fprintln(&b, c)
		count[c.Action]++
		if c.Done {
			done++
		}
	}
	for _, rule := range r.Unlisted {
		fmt.Fprintln(&b, "= keep unlisted", rule)
	}
	for _, warning := range r.Warnings {
		fmt.Fprintln(&b, "Warning:", warning)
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

// rulePlan is a result together with what it takes to carry it out.
type rulePlan struct {
	*SyncResult
	// stages holds indexes of Changes. The creates and updates of one stage do not depend on each other.
	stages [][]int
	// serves says which entries of Rules each new rule fills.
	serves map[*FirewallRuleSpec][]int
	// final are the rules in effect once the plan is done.
	final []FirewallRuleSpec
}

// newRulePlan plans a sync. superseded holds the ids of rules that an earlier sync has replaced and not deleted.
func newRulePlan(existing []*FirewallRule, superseded map[string]bool, wanted []FirewallRuleSpec, prune bool) *rulePlan {
	have := make([]ruleset.Existing, len(existing))
	for i, rule := range existing {
		have[i] = ruleset.Existing{Spec: rule.fields(), Failed: !rule.InEffect(), Superseded: superseded[rule.ID]}
	}
	planned := ruleset.NewPlan(have, fieldsOf(wanted), prune)

	result := &SyncResult{Changes: []RuleChange{}, Rules: make([]*FirewallRule, len(wanted)), Unlisted: []*FirewallRule{}, Unchanged: len(planned.Kept)}
	plan := &rulePlan{SyncResult: result, serves: map[*FirewallRuleSpec][]int{}}
	specs := slices.Clone(wanted)
	for i, first := range planned.First {
		specs[i].CreateKey = ""
		plan.serves[&specs[first]] = append(plan.serves[&specs[first]], i)
		if kept, ok := planned.Kept[first]; ok {
			plan.Rules[i] = existing[kept]
		}
		if i == first {
			plan.final = append(plan.final, specs[i])
		}
	}
	for _, i := range planned.Unlisted {
		plan.Unlisted = append(plan.Unlisted, existing[i])
		if !have[i].Failed {
			plan.final = append(plan.final, existing[i].FirewallRuleSpec)
		}
	}
	for i, c := range planned.Changes {
		plan.Changes = append(plan.Changes, describeRuleChange(c, existing, specs, prune))
		if c.New == ruleset.None {
			continue
		}
		for len(plan.stages) <= c.Stage {
			plan.stages = append(plan.stages, nil)
		}
		plan.stages[c.Stage] = append(plan.stages[c.Stage], i)
	}
	return plan
}

func describeRuleChange(c ruleset.Change, existing []*FirewallRule, wanted []FirewallRuleSpec, prune bool) RuleChange {
	switch {
	case c.Old == ruleset.None:
		return RuleChange{Action: RuleCreate, New: &wanted[c.New]}
	case c.New == ruleset.None && prune:
		return RuleChange{Action: RuleDelete, Old: existing[c.Old]}
	case c.New == ruleset.None:
		return RuleChange{Action: RuleDelete, Old: existing[c.Old], Reason: "an earlier sync has made its replacement"}
	}
	change := RuleChange{Action: RuleUpdate, Old: existing[c.Old], New: &wanted[c.New]}
	change.Differences = change.New.differences(change.Old.FirewallRuleSpec)
	if c.Replace {
		change.Action = RuleReplace
	}
	if c.AvoidsCut {
		change.Reason = "an update in place could cut traffic that both sets allow"
	}
	return change
}
