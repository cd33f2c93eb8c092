package steady_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

func TestUpdateKeepsTheCreateKeyAndIsConfirmed(t *testing.T) {
	scenarios.Run(t, "", sim.Options{Cache: &sim.Cache{}, Lag: sim.Lag{Reads: 2}}, func(t *testing.T, r *scenarios.Rig) {
		order := scenarios.Order
		order.CreateKey, order.Tags, order.Description = "k", []string{"old"}, "old"
		made, _, err := r.Devices.Create(r.Ctx, sim.MetalProject, order)
		require.NoError(t, err)

		r.Inject(sim.Fault{Kind: sim.NoEffect, Route: "PUT /devices/*", Times: 1})
		d, err := r.Devices.UpdateAndWait(r.Ctx, made.ID, steady.DeviceUpdateRequest{Tags: []string{}, Description: new(""), CustomData: map[string]any{"n": 1}})
		require.NoError(t, err)
		assert.Empty(t, d.Tags)
		assert.Empty(t, d.Description)
		assert.Equal(t, "web", d.Hostname)
		assert.Equal(t, []string{"steady-create-key:k"}, r.Metal.Device(d.ID).Tags)

		r.Inject(sim.Fault{Kind: sim.FalseSuccess, Route: "PUT"})
		_, err = r.Devices.UpdateAndWait(r.Ctx, d.ID, steady.DeviceUpdateRequest{Hostname: new("other")})
		assert.ErrorIs(t, err, steady.ErrNotConverged)
	})
}

func TestLateUpdateCannotUndoTheNextOne(t *testing.T) {
	scenarios.Run(t, "", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		id, c := r.Device(twoPorts, layer3).ID, r.NewClient(steady.WithPolling(resilient.PollPolicy{MaxStaleness: time.Millisecond, MaxWriteDelay: time.Hour}))
		r.Inject(sim.Fault{Kind: sim.LateWrite, Delay: time.Hour, Times: 1})
		for _, name := range []string{"first", "second"} {
			_, err := c.Devices.UpdateAndWait(r.Ctx, id, steady.DeviceUpdateRequest{Hostname: &name})
			require.NoError(t, err)
		}
		time.Sleep(time.Hour)
		assert.Equal(t, "second", r.Metal.Device(id).Hostname)
	})
}
