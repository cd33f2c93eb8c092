package steady_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func TestFirewallFindsALateRuleByItsKey(t *testing.T) {
	firewallTest(t, func(t *testing.T, e *firewallEnv) {
		spec := ruleSpec{Protocol: steady.ProtocolTCP}
		twin := e.seed(t, spec)[0]
		e.sim.IONOS.Configure(sim.IONOSSettings{RequestTime: time.Hour})
		e.sim.Inject(sim.Fault{Kind: sim.LateWrite, Delay: time.Hour, Times: 1})
		_, _, err := e.Create(t.Context(), e.nic, spec)
		doubt, ok := errors.AsType[*steady.OutcomeUnknownError](err)
		require.True(t, ok, err)
		find := func() []*steady.FirewallRule {
			found, err := e.FindByCreateKey(t.Context(), e.nic, doubt.Key)
			require.NoError(t, err)
			return found
		}
		assert.Empty(t, find())

		time.Sleep(time.Hour)
		found := find()
		require.Len(t, found, 1)
		assert.NotEqual(t, twin.ID, found[0].ID)
		e.sim.IONOS.RemoveRule(e.nic.NICID, found[0].ID)
		assert.Empty(t, find())
	})
}
