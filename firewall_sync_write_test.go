package steady_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func TestSyncReportsHowFarItGot(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		e.seed(t, ruleTCP("old", 1))
		e.sim.Inject(sim.Fault{Kind: sim.FailAsync, Route: "POST", Skip: 1})
		var reported []string
		result, err := e.Sync(t.Context(), e.nic, []ruleSpec{ruleUDP("a", 1), ruleUDP("old", 1)},
			&steady.SyncOptions{OnChange: func(c steady.RuleChange) { reported = append(reported, c.Rule.Name) }})
		require.ErrorIs(t, err, steady.ErrRequestFailed)
		assert.Equal(t, []string{"a"}, reported)
		assert.Contains(t, result.String(), "Done 1 of 2")
		assert.Equal(t, "TCP", e.truth()[0].Protocol, "a rule whose replacement failed stays")
	})
}

func TestSyncReplacesWhereTheAPIRefusesANewDirection(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		e.sim.IONOS.Configure(sim.IONOSSettings{FixedDirection: true})
		spec := e.seed(t, ruleTCP("a", 22))[0].FirewallRuleSpec
		spec.Direction = steady.DirectionEgress
		result, err := e.Sync(t.Context(), e.nic, []ruleSpec{spec}, nil)
		require.NoError(t, err)
		assert.Equal(t, steady.RuleReplace, result.Changes[0].Action)
		assert.Equal(t, []string{"PUT", "POST", "DELETE"}, e.methods())
	})
}
