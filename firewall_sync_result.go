package steady

import (
	"fmt"
	"strings"
)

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
	// Widens says that the new rule lets traffic through that is blocked now.
	Widens bool `json:"widens,omitempty"`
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
	lines := append([]string{line + widensMark(c.Widens)}, c.Differences...)
	if c.Reason != "" {
		lines = append(lines, "("+c.Reason+")")
	}
	return strings.Join(lines, "\n    ")
}

func widensMark(widens bool) string {
	if widens {
		return " (widens)"
	}
	return ""
}

// effects spells out each write of the change, with all that it overwrites or deletes.
func (c RuleChange) effects() []string {
	if c.Action == RuleUpdate {
		return []string{fmt.Sprint("update ", c.Old, " to ", c.New)}
	}
	var effects []string
	if c.New != nil {
		effects = append(effects, fmt.Sprint("create ", c.New))
	}
	if c.Old != nil {
		effects = append(effects, fmt.Sprint("delete ", c.Old))
	}
	return effects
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
	// Warnings are about the changes that widen, and about the rules as the sync leaves them. See [RuleWarnings] and [NICWarnings].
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

// effects has an entry for each write, and one more for each that widens.
func (r *SyncResult) effects() []string {
	var effects []string
	for _, change := range r.Changes {
		effects = append(effects, change.effects()...)
		if change.Widens {
			effects = append(effects, fmt.Sprint("widen by ", change.New))
		}
	}
	return effects
}

// markWidening marks the changes that allow traffic which before blocks, and returns one warning for them all.
func (r *SyncResult) markWidening(before firewall) []FirewallWarning {
	if len(r.Changes) == 0 {
		return nil
	}
	widens := before.blocksSomeOf()
	var widening []*FirewallRuleSpec
	for i, change := range r.Changes {
		if change.New != nil && widens(*change.New) {
			r.Changes[i].Widens = true
			widening = append(widening, change.New)
		}
	}
	if len(widening) == 0 {
		return nil
	}
	warning := widensWarning("rule " + firstOf(widening[0], len(widening)))
	warning.Rule = widening[0]
	return []FirewallWarning{warning}
}

// copyWidening marks the changes that an earlier plan has marked.
func (r *SyncResult) copyWidening(earlier *SyncResult) {
	widens := map[FirewallRuleSpec]bool{}
	for _, change := range earlier.Changes {
		if change.Widens {
			widens[*change.New] = true
		}
	}
	for i, change := range r.Changes {
		r.Changes[i].Widens = change.New != nil && widens[*change.New]
	}
}

func (r *SyncResult) markDone(done bool) {
	for i := range r.Changes {
		r.Changes[i].Done = done
	}
}
