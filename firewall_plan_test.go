package steady_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
)

func existingRules(specs ...ruleSpec) []*steady.FirewallRule {
	var rules []*steady.FirewallRule
	for i, spec := range specs {
		rules = append(rules, &steady.FirewallRule{ID: fmt.Sprint("r", i), FirewallRuleSpec: spec})
	}
	return rules
}

func TestFirewallPlanKeepsTrafficAllowed(t *testing.T) {
	type set = []ruleSpec
	from := func(name string, port int, block string) ruleSpec {
		rule := ruleTCP(name, port)
		rule.SourceIP = steady.Some(block)
		return rule
	}
	for name, c := range map[string]struct {
		old, wanted set
		changes     string
	}{
		"unnamed rules are widened in place": {
			set{from("", 22, "10.1.0.0/16"), from("", 443, "10.1.0.0/16")}, set{from("", 443, "10.0.0.0/8"), from("", 22, "10.0.0.0/8")},
			"update r1, update r0",
		},
		"an update waits for the one that takes over its traffic": {
			set{from("a", 22, "10.1.0.0/16"), ruleTCP("b", 80)}, set{ruleTCP("a", 443), ruleTCP("b", 22)},
			"update r1, update r0",
		},
		"one write more breaks a circle": {
			set{from("a", 22, "10.1.0.0/16"), from("b", 80, "10.1.0.0/16")}, set{ruleTCP("a", 80), ruleTCP("b", 22)},
			"replace r1, update r0",
		},
		"there is no circle where other rules together keep the traffic": {
			set{from("a", 22, "10.0.0.0/8"), from("b", 80, "10.1.0.0/16"), from("c", 22, "10.0.0.0/9"), from("d", 22, "10.128.0.0/9")},
			set{ruleTCP("a", 80), ruleTCP("b", 22)},
			"update r0, update r1",
		},
	} {
		plan, err := steady.PlanRules(existingRules(c.old...), c.wanted, &steady.SyncOptions{Prune: c.old[0].Name == ""})
		require.NoError(t, err)
		var changes []string
		for _, change := range plan.Changes {
			changes = append(changes, fmt.Sprint(change.Action, " ", change.Old.ID))
			assert.Equal(t, change.Action == steady.RuleReplace, strings.Contains(change.String(), "could cut traffic"), name)
		}
		assert.Equal(t, c.changes, strings.Join(changes, ", "), name)
	}
}

func BenchmarkFirewallPlanRules(b *testing.B) {
	for _, n := range []int{100, 10_000} {
		var existing []*steady.FirewallRule
		var wanted []ruleSpec
		for i := range n {
			have := ruleTCP(fmt.Sprint("r", i), 1+i)
			have.Direction = steady.DirectionIngress
			existing = append(existing, &steady.FirewallRule{FirewallRuleSpec: have})
			wanted = append(wanted, ruleTCP(have.Name, 1+i+i%2*20_000))
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				_, err := steady.PlanRules(existing, wanted, &steady.SyncOptions{Prune: true})
				require.NoError(b, err)
			}
		})
	}
}
