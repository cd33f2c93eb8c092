package steady_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
)

func TestADatacenterHasItsContentsOnlyInAnInventory(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		dc, err := e.FindDatacenter(t.Context(), "frankfurt")
		require.NoError(t, err)
		assert.Equal(t, "de/fra", dc.Location)
		assert.Nil(t, dc.LANs)
		assert.Len(t, e.sim.Requests(), 1)

		inventory, err := e.Inventory(t.Context(), dc.ID)
		require.NoError(t, err)
		assert.Equal(t, []*steady.LAN{{ID: 1, Name: "internet", Public: true}, {ID: 2, Name: "backend"}}, inventory.Datacenters[0].LANs)
	})
}
