package steady_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func TestSyncAllWaitsForAWriteThatMayYetFail(t *testing.T) {
	for name, logIsHidden := range map[string]bool{"by the request log": false, "by the rule's state": true} {
		t.Run(name, func(t *testing.T) {
			onDemo(t, func(t *testing.T, e *env) {
				e.sim.IONOS.Configure(sim.IONOSSettings{RequestTime: time.Minute, HideUntilDone: !logIsHidden})
				rdp := ruleTCP("rdp", 3389)
				if logIsHidden {
					e.sim.Inject(sim.Fault{Kind: sim.FailAsync, Route: "POST"})
					e.sim.Inject(sim.Fault{Kind: sim.ErrorBefore, Route: "GET /requests", Status: http.StatusForbidden})
				}
				_, _, err := e.StartCreate(t.Context(), e.nic, rdp)
				require.NoError(t, err)

				wanted := frankfurt(t, `"servers": [{"name": "web-1", "nics": [{"name": "public"}]}]`)
				wanted[0].Servers[0].NICs[0].Rules = []ruleSpec{rdp}
				result, err := e.client(t).SyncAll(t.Context(), wanted, &steady.SyncAllOptions{DryRun: true})
				require.NoError(t, err)
				assert.Equal(t, logIsHidden, len(result.Steps) == 1, "only a create that has failed is still to do")
			})
		})
	}
}

func TestTheNextSyncAllReadsThisOnesWrites(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		e.sim.SetCache(&sim.Cache{IgnoreQuery: true, TTL: 40 * time.Second, Routes: []string{"GET /datacenters/{dc}/servers"}})
		for _, active := range []bool{true, false, true} {
			wanted := frankfurt(t, fmt.Sprintf(`"servers": [{"name": "web-2", "nics": [{"name": "backend", "firewallActive": %t}]}]`, active))
			_, err := e.client(t).SyncAll(t.Context(), wanted, nil)
			require.NoError(t, err)
			state, _ := e.sim.IONOS.NIC(demoWeb2Backend)
			require.Equal(t, active, state.FirewallActive)
		}
	})
}

func TestAListingThatNeverCatchesUpIsNamed(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		e.sim.SetCache(&sim.Cache{IgnoreQuery: true, Routes: []string{"GET /securitygroups"}})
		result, err := e.SyncAll(t.Context(), frankfurt(t, `"groups": [{"name": "db"}]`), nil)
		assert.ErrorIs(t, err, steady.ErrNotConverged)
		assert.ErrorContains(t, err, "stale reads")
		assert.True(t, result.Steps[0].Done)
	})
}
