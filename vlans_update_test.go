package steady_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
)

func TestVLANUpdateKeepsTheCreateKeyAndIsConfirmed(t *testing.T) {
	scenarios.Run(t, "", sim.Options{Cache: &sim.Cache{}, Lag: sim.Lag{Reads: 2}}, func(t *testing.T, r *scenarios.Rig) {
		vlan, _, err := r.VLANs.Create(r.Ctx, sim.MetalProject, steady.VLANCreateRequest{Metro: "da", CreateKey: "k"})
		require.NoError(t, err)
		r.Inject(sim.Fault{Kind: sim.NoEffect, Route: "PUT", Times: 1})
		vlan, err = r.VLANs.UpdateAndWait(r.Ctx, vlan.ID, steady.VLANUpdateRequest{Tags: []string{"new"}})
		require.NoError(t, err)
		assert.Equal(t, []string{"new"}, vlan.Tags)
		assert.Equal(t, "k", vlan.CreateKey)
	})
}
