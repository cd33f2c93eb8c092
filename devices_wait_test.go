package steady_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
)

func TestWaitingEndsOnceTheStateCannotCome(t *testing.T) {
	scenarios.Run(t, "", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		id, start := r.Metal.AddDevice(sim.MetalDevice{State: "failed"}).ID, time.Now()
		d, err := r.Devices.WaitUntilActive(r.Ctx, id, nil)
		assert.ErrorIs(t, err, steady.ErrProvisionFailed)
		assert.Equal(t, id, d.ID)

		_, err = r.Devices.WaitForState(r.Ctx, id, steady.DeviceInactive, nil)
		assert.ErrorContains(t, err, "will not become inactive")
		assert.NotErrorIs(t, err, steady.ErrProvisionFailed)
		assert.Less(t, time.Since(start), time.Minute)
	})
}
