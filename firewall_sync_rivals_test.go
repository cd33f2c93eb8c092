package steady_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func TestASyncDeletesItsOwnCopyOfARivalsRule(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		e.sim.SetLatency(time.Second)
		rival := func() { e.sim.IONOS.AddRule(e.nic.NICID, sim.IONOSRule{ID: "theirs", Protocol: "GRE"}) }
		e.sim.Inject(sim.Fault{Kind: sim.Rival, Route: "POST", Times: 1, Do: rival})
		result, err := e.Sync(t.Context(), e.nic, []ruleSpec{{Protocol: steady.ProtocolGRE}}, nil)
		require.NoError(t, err)
		assert.Equal(t, []string{"POST", "DELETE"}, e.methods())
		require.Len(t, e.truth(), 1)
		assert.Equal(t, "theirs", result.Rules[0].ID)
	})
}
