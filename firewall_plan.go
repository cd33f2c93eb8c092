package steady

import (
	"slices"

	"github.com/steady-sdk/steady/internal/ruleset"
)

// PlanRules returns the plan by which [FirewallService.Sync] would turn the
// existing rules into the wanted ones. It makes no request.
func PlanRules(existing []*FirewallRule, wanted []FirewallRuleSpec, opts *SyncOptions) (*SyncResult, error) {
	if err := ValidateRules(wanted); err != nil {
		return nil, err
	}
	existing = slices.DeleteFunc(slices.Clone(existing), func(rule *FirewallRule) bool { return rule == nil })
	plan := ruleGoal{wanted: wanted, prune: opts != nil && opts.Prune}.plan(existing, nil)
	plan.DryRun = true
	plan.addWarnings(existing, nil)
	return plan.SyncResult, nil
}

// ruleGoal is what is wanted of one owner's rules.
type ruleGoal struct {
	wanted []FirewallRuleSpec
	prune  bool
	// addOnly takes no traffic away: it replaces a rule rather than narrow it, and postpones every delete.
	addOnly bool
}

// rulePlan is a result together with what it takes to carry it out.
type rulePlan struct {
	*SyncResult
	// stages holds indexes of Changes. The creates and updates of one stage do not depend on each other.
	stages [][]int
	// serves says which entries of Rules each new rule fills.
	serves map[*FirewallRuleSpec][]int
	// final are the rules in effect once the goal is reached.
	final []FirewallRuleSpec
	// postponed are the deletes that a plan which only adds has left out.
	// replaces has the ids of those that a new rule takes the place of.
	postponed []RuleChange
	replaces  map[*FirewallRuleSpec]string
}

// plan plans a sync. superseded holds the ids of rules that an earlier sync has replaced and not deleted.
func (g ruleGoal) plan(existing []*FirewallRule, superseded map[string]bool) *rulePlan {
	have := make([]ruleset.Existing, len(existing))
	for i, rule := range existing {
		have[i] = ruleset.Existing{Spec: rule.fields(), Failed: !rule.InEffect(), Superseded: superseded[rule.ID]}
	}
	newPlan := ruleset.NewPlan
	if g.addOnly {
		newPlan = ruleset.NewWideningPlan
	}
	planned := newPlan(have, fieldsOf(g.wanted), g.prune)

	result := &SyncResult{Changes: []RuleChange{}, Rules: make([]*FirewallRule, len(g.wanted)), Unlisted: []*FirewallRule{}, Unchanged: len(planned.Kept)}
	plan := &rulePlan{SyncResult: result, serves: map[*FirewallRuleSpec][]int{}, replaces: map[*FirewallRuleSpec]string{}}
	specs := slices.Clone(g.wanted)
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
	}
	plan.final = append(plan.final, RulesInEffect(plan.Unlisted)...)
	for _, c := range planned.Changes {
		change := describeRuleChange(c, existing, specs, g.prune)
		if g.addOnly && change.Action != RuleCreate && change.Action != RuleUpdate {
			plan.postpone(change)
		} else {
			plan.add(change, c.Stage)
		}
	}
	return plan
}

func (p *rulePlan) add(change RuleChange, stage int) {
	p.Changes = append(p.Changes, change)
	if change.New == nil {
		return
	}
	for len(p.stages) <= stage {
		p.stages = append(p.stages, nil)
	}
	p.stages[stage] = append(p.stages[stage], len(p.Changes)-1)
}

// postpone takes a delete or a replacement, and leaves the old rule for later.
func (p *rulePlan) postpone(change RuleChange) {
	if change.Action == RuleReplace {
		p.replaces[change.New] = change.Old.ID
		p.add(RuleChange{Action: RuleCreate, New: change.New}, 0)
		change = RuleChange{Action: RuleDelete, Old: change.Old}
	}
	p.postponed = append(p.postponed, change)
}

// addWarnings takes the rules before the plan, and their owner if that is a NIC.
func (p *rulePlan) addWarnings(existing []*FirewallRule, nic *NIC) {
	before := firewall{filter: everyDirection, own: RulesInEffect(existing)}
	if nic == nil {
		p.Warnings = append(p.markWidening(before), RuleWarnings(p.final)...)
		return
	}
	before.filter = nic.filter()
	after := firewall{filter: before.filter, own: p.final}
	p.Warnings = append(p.markWidening(before), after.warnings()...)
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
