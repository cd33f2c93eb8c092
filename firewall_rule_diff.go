package steady

import (
	"context"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/internal/ruleset"
	"github.com/steady-sdk/steady/internal/traffic"
)

// FirewallRuleDrift returns the rules by which two [FirewallRuleSpec] values, or
// their JSON forms, are compared.
func FirewallRuleDrift() *drift.Rules { return ruleset.RuleDrift }

// FirewallRuleSetDrift is [FirewallRuleDrift] for documents that list an owner's
// rules under "rules", in any order. Every change is an update, which
// [FirewallService.Sync] carries out.
func FirewallRuleSetDrift() *drift.Rules { return ruleset.SetDrift }

// Diff says what it takes to turn the observed rule into s: nothing, an update,
// or a replacement if the protocol differs. Server defaults, null for absent, and
// other spellings of a MAC, an address or a block are no change.
func (s FirewallRuleSpec) Diff(observed FirewallRuleSpec) drift.Plan {
	plan, err := ruleset.RuleDrift.Diff(context.Background(), s, observed)
	if err != nil {
		return drift.Plan{Action: drift.Update} // Only a name that is not UTF-8 can fail, and no rule has one.
	}
	return plan
}

// Equal reports whether [FirewallRuleSpec.Diff] finds no change.
func (s FirewallRuleSpec) Equal(other FirewallRuleSpec) bool {
	return s.fields().Key() == other.fields().Key()
}

// Refreshed returns the observed rule in the spelling of s, wherever the two mean
// the same. It is what a Terraform provider stores after a read.
func (s FirewallRuleSpec) Refreshed(observed FirewallRuleSpec) FirewallRuleSpec {
	var refreshed FirewallRuleSpec
	err := drift.Plan{Merged: s.Diff(observed).State}.DecodeMerged(&refreshed)
	// Field by field, a default or a /0 block can stand for another family than the observed one.
	if err != nil || !refreshed.Equal(observed) {
		return observed
	}
	return refreshed
}

// differences describes each field in which the observed rule is not s.
func (s FirewallRuleSpec) differences(observed FirewallRuleSpec) []string {
	var lines []string
	for _, change := range s.Diff(observed).Changes {
		lines = append(lines, change.String())
	}
	return lines
}

// Widens reports whether s allows any traffic that old does not. Names do not count.
func (s FirewallRuleSpec) Widens(old FirewallRuleSpec) bool {
	return len(WidenedRules([]FirewallRuleSpec{old}, []FirewallRuleSpec{s})) > 0
}

// WidenedRules returns the indexes of the rules in after that allow traffic which
// the rules in before, taken together, do not.
func WidenedRules(before, after []FirewallRuleSpec) []int {
	return traffic.Widened(trafficOf(before), trafficOf(after))
}
