package steady_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
)

func TestDeletingAVLANThatIsInUse(t *testing.T) {
	scenarios.Run(t, "", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		id := r.Device(twoPorts, hybrid, scenarios.WithVLANs("eth1", r.A, r.B)).ID
		require.Error(t, r.VLANs.DeleteAndWait(r.Ctx, r.A, nil))
		assert.Len(t, r.Metal.Device(id).Port("eth1").VLANs, 2)

		require.NoError(t, r.VLANs.DeleteAndWait(r.Ctx, r.A, &steady.VLANDeleteOptions{Detach: true}))
		assert.Equal(t, []string{r.B}, r.Metal.Device(id).Port("eth1").VLANs)
		assert.Len(t, r.Metal.VLANs(sim.MetalProject), 1)
	})
}

func TestDeleteIsNotBlamedWhenReadsAreFrozen(t *testing.T) {
	scenarios.Run(t, "", sim.Options{Cache: &sim.Cache{IgnoreQuery: true}}, func(t *testing.T, r *scenarios.Rig) {
		_, _, err := r.VLANs.Get(r.Ctx, r.A, nil)
		require.NoError(t, err)
		assert.ErrorIs(t, r.VLANs.DeleteAndWait(r.Ctx, r.A, nil), steady.ErrNotConverged)
	})
}
