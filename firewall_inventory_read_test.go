package steady_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func TestInventoryFailsRatherThanLeaveOutADatacenter(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		for _, fault := range []sim.Fault{{Kind: sim.HTMLBefore, Status: 404}, {Kind: sim.ErrorBefore, Status: 403}} {
			fault.Route = "GET /datacenters/{dc}/servers"
			e.sim.ClearFaults()
			e.sim.Inject(fault)
			_, err := e.Inventory(t.Context(), "")
			require.Error(t, err)
			assert.NotErrorIs(t, err, steady.ErrNotFound)
		}
	})
}
