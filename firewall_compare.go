package steady

import (
	"context"
	"strings"

	"github.com/steady-sdk/steady/drift"
)

var ruleDrift = drift.MustCompile(
	drift.Rule{Path: "name", OmitEmpty: true},
	drift.Rule{Path: "protocol", Replace: drift.Always},
	drift.Rule{Path: "type", OmitEmpty: true, Default: drift.Value(DirectionIngress)},
	drift.Rule{Path: "ipVersion", OmitEmpty: true, Default: func(at drift.At) (any, bool) { return ruleDocumentVersion(at.Parent), true }},
	drift.Rule{Path: "sourceMac", Canon: drift.Strings(strings.ToLower)},
	drift.Rule{Path: "sourceIp", Canon: ruleCanonicalBlock},
	drift.Rule{Path: "targetIp", Canon: ruleCanonicalBlock},
)

// FirewallRuleDrift returns the rules by which two [FirewallRuleSpec] values, or
// their JSON forms, are compared.
func FirewallRuleDrift() *drift.Rules { return ruleDrift }

func ruleDocumentVersion(doc any) IPVersion {
	fields, _ := doc.(map[string]any)
	text := func(name string) string { s, _ := fields[name].(string); return s }
	return ruleVersion(text("ipVersion"), text("sourceIp"), text("targetIp"))
}

// ruleCanonicalBlock makes a /0 block the same as no block, between rules of one family.
func ruleCanonicalBlock(_ context.Context, at drift.At, v any) (any, error) {
	text, _ := v.(string)
	block, ok := ruleBlock(text)
	switch {
	case !ok:
		return v, nil
	case block.Bits() == 0 && ruleDocumentVersion(at.Parent) == ruleDocumentVersion(at.Other):
		return nil, nil
	}
	return block.String(), nil
}

// Diff says what it takes to turn the observed rule into s: nothing, an update,
// or a replacement if the protocol differs. Server defaults, null for absent, and
// other spellings of a MAC, an address or a block are no change.
func (s FirewallRuleSpec) Diff(observed FirewallRuleSpec) drift.Plan {
	plan, err := ruleDrift.Diff(context.Background(), s, observed)
	if err != nil {
		return drift.Plan{Action: drift.Update} // no callback fails, and a spec always encodes
	}
	return plan
}

// Equal reports whether [FirewallRuleSpec.Diff] finds no change.
func (s FirewallRuleSpec) Equal(other FirewallRuleSpec) bool {
	return s == other || s.Diff(other).Action == drift.None
}

// Refreshed returns the observed rule in the spelling of s, wherever the two mean
// the same. It is what a Terraform provider stores after a read.
func (s FirewallRuleSpec) Refreshed(observed FirewallRuleSpec) FirewallRuleSpec {
	var refreshed FirewallRuleSpec
	// Field by field, a default or a /0 block can stand for another family than the observed one.
	if (drift.Plan{Merged: s.Diff(observed).State}).DecodeMerged(&refreshed) != nil || !refreshed.Equal(observed) {
		return observed
	}
	return refreshed
}

// ruleDifferences describes each field in which have is not what was wanted.
func ruleDifferences(want, have FirewallRuleSpec) []string {
	var lines []string
	for _, c := range want.Diff(have).Changes {
		lines = append(lines, c.String())
	}
	return lines
}
