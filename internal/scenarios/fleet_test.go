package scenarios

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func TestConvertFleet(t *testing.T) {
	slow := sim.Options{Cache: &sim.Cache{}, Latency: time.Second}
	Run(t, "bounded, ordered and safe to repeat", slow, func(t *testing.T, r *Rig) {
		ids := seedFleet(r, 20)
		running, most, kinds := 0, 0, map[steady.FleetEventKind]int{}
		results, err := r.Devices.ConvertFleet(r.Ctx, append(ids, ids[0]), hybrid, &steady.FleetOptions{Concurrency: 4, OnEvent: func(e steady.FleetEvent) {
			kinds[e.Kind]++
			running = kinds[steady.FleetStarted] - kinds[steady.FleetFinished]
			most = max(most, running)
			assert.Equal(t, [2]int{kinds[steady.FleetFinished], 20}, [2]int{e.Finished, e.Total})
		}})
		require.NoError(t, err)
		assert.Equal(t, 4, most)
		assert.Equal(t, map[steady.FleetEventKind]int{steady.FleetStarted: 20, steady.FleetStep: 20, steady.FleetFinished: 20}, kinds)
		require.Len(t, results, 20)
		for i, result := range results {
			assert.Equal(t, ids[i], result.DeviceID)
			assert.Equal(t, hybrid, r.TrueType(ids[i]))
		}
		_, err = r.Devices.ConvertFleet(r.Ctx, ids, hybrid, nil)
		require.NoError(t, err)
		assert.Len(t, r.Writes(), 20)
	})
	Run(t, "a VLAN is read once", sim.Options{}, func(t *testing.T, r *Rig) {
		_, err := r.Devices.ConvertFleet(r.Ctx, seedFleet(r, 30), hybrid, &steady.FleetOptions{
			ConvertOptions: steady.ConvertOptions{VLANs: map[string][]string{"eth1": {r.A}}},
		})
		require.NoError(t, err)
		assert.Len(t, r.Requests("/virtual-networks/*"), 1)
	})
	Run(t, "stops after failures", slow, func(t *testing.T, r *Rig) {
		ids := seedFleet(r, 3)
		results, err := r.Devices.ConvertFleet(r.Ctx, []string{"gone", ids[0], "gone-too", ids[1], ids[2]}, hybrid, &steady.FleetOptions{Concurrency: 1, MaxFailures: 2})
		assert.ErrorContains(t, err, "2 of 5 devices failed and 2 were skipped")
		assert.NotErrorIs(t, err, steady.ErrNotFound)
		for i, want := range []error{steady.ErrNotFound, nil, steady.ErrNotFound, steady.ErrSkipped, steady.ErrSkipped} {
			assert.ErrorIs(t, results[i].Err, want)
		}
		assert.Len(t, r.Writes(), 1)
	})
	Run(t, "cancelled", slow, func(t *testing.T, r *Rig) {
		ctx, cancel := context.WithTimeout(r.Ctx, 5*time.Second)
		defer cancel()
		results, err := r.Devices.ConvertFleet(ctx, seedFleet(r, 3), hybrid, &steady.FleetOptions{Concurrency: 1})
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.NoError(t, results[0].Err)
		assert.ErrorIs(t, results[2].Err, steady.ErrSkipped)
	})
	Run(t, "one bad id means no request", slow, func(t *testing.T, r *Rig) {
		_, err := r.Devices.ConvertFleet(r.Ctx, append(seedFleet(r, 1), "a/b"), hybrid, nil)
		assert.ErrorIs(t, err, steady.ErrInvalid)
		assert.Empty(t, r.Requests())
	})
}
