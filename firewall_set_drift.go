package steady

import (
	"context"

	"github.com/steady-sdk/steady/drift"
)

var ruleSetDrift = drift.MustCompile(
	drift.Rule{Path: "rules", OmitEmpty: true, Unordered: true},
	drift.Rule{Path: "rules.*", Equal: func(ctx context.Context, _ drift.At, desired, observed any) (bool, error) {
		plan, err := FirewallRuleDrift().Diff(ctx, desired, observed)
		return plan.Action == drift.None, err
	}},
)

// FirewallRuleSetDrift is [FirewallRuleDrift] for documents that list an owner's
// rules under "rules", in any order. Every change is an update, which
// [FirewallService.Sync] carries out.
func FirewallRuleSetDrift() *drift.Rules { return ruleSetDrift }
