package steady_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
)

func TestWaitingForADeletion(t *testing.T) {
	scenarios.Run(t, "", sim.Options{Metal: sim.MetalOptions{DeprovisionTime: 10 * time.Second}}, func(t *testing.T, r *scenarios.Rig) {
		id, start := r.Device(twoPorts, layer3).ID, time.Now()
		_, err := r.Devices.Delete(r.Ctx, id, nil)
		require.NoError(t, err)
		d, err := r.Devices.GetConsistent(r.Ctx, id, nil)
		require.NoError(t, err)
		assert.Equal(t, steady.DeviceDeprovisioning, d.State)
		assert.Zero(t, time.Since(start))

		d, err = r.Devices.WaitForState(r.Ctx, id, steady.DeviceDeleted, nil)
		require.NoError(t, err)
		assert.Equal(t, steady.DeviceDeleted, d.State)
		assert.Nil(t, r.Metal.Device(id))
	})
}
