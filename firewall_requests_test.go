package steady_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

func TestStartNowWaitLater(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		e.sim.IONOS.Configure(sim.IONOSSettings{RequestTime: time.Minute})
		e.sim.SetCache(&sim.Cache{})
		ctx := t.Context()
		finish := func(pending *steady.PendingRuleWrite, _ *steady.Response, err error) *steady.FirewallRule {
			require.NoError(t, err)
			_, err = pending.Wait(ctx, &resilient.PollPolicy{Timeout: time.Second})
			require.ErrorIs(t, err, steady.ErrNotConverged)
			require.ErrorContains(t, err, pending.RequestID)
			rule, err := pending.Wait(ctx, nil)
			require.NoError(t, err)
			return rule
		}
		rule := finish(e.StartCreate(ctx, e.nic, ruleTCP("ssh", 22)))
		assert.Equal(t, "AVAILABLE", rule.State)
		assert.Equal(t, "a", finish(e.StartUpdate(ctx, e.nic, rule.ID, ruleTCP("a", 22))).Name)
		assert.Equal(t, "b", finish(e.StartPatch(ctx, e.nic, rule.ID, steady.FirewallRulePatch{Name: steady.Some("b")})).Name)
		assert.Nil(t, finish(e.StartDelete(ctx, e.nic, rule.ID)))
		assert.Equal(t, []string{"POST", "PUT", "PATCH", "DELETE"}, e.methods())
		_, err := new(steady.PendingRuleWrite).Wait(ctx, nil)
		assert.ErrorIs(t, err, steady.ErrInvalid)
	})
}
