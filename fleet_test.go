package steady_test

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
	seed := func(r *metalRig, n int) (ids []string) {
		for range n {
			ids = append(ids, r.device(twoPorts, layer3).ID)
		}
		return ids
	}
	slow := sim.Options{Cache: &sim.Cache{}, Latency: time.Second}
	onMetal(t, "bounded, ordered and safe to repeat", slow, func(t *testing.T, r *metalRig) {
		ids := seed(r, 20)
		running, most, kinds := 0, 0, map[steady.FleetEventKind]int{}
		results, err := r.Devices.ConvertFleet(r.ctx, append(ids, ids[0]), hybrid, &steady.FleetOptions{Concurrency: 4, OnEvent: func(e steady.FleetEvent) {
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
			assert.Equal(t, hybrid, r.trueType(ids[i]))
		}
		_, err = r.Devices.ConvertFleet(r.ctx, ids, hybrid, nil)
		require.NoError(t, err)
		assert.Len(t, r.Writes(), 20)
	})
	onMetal(t, "a VLAN is read once", sim.Options{}, func(t *testing.T, r *metalRig) {
		_, err := r.Devices.ConvertFleet(r.ctx, seed(r, 30), hybrid, &steady.FleetOptions{
			ConvertOptions: steady.ConvertOptions{VLANs: map[string][]string{"eth1": {r.a}}},
		})
		require.NoError(t, err)
		assert.Len(t, r.Requests("/virtual-networks/*"), 1)
	})
	onMetal(t, "stops after failures", slow, func(t *testing.T, r *metalRig) {
		ids := seed(r, 3)
		results, err := r.Devices.ConvertFleet(r.ctx, []string{"gone", ids[0], "gone-too", ids[1], ids[2]}, hybrid, &steady.FleetOptions{Concurrency: 1, MaxFailures: 2})
		assert.ErrorContains(t, err, "2 of 5 devices failed and 2 were skipped")
		assert.NotErrorIs(t, err, steady.ErrNotFound)
		for i, want := range []error{steady.ErrNotFound, nil, steady.ErrNotFound, steady.ErrSkipped, steady.ErrSkipped} {
			assert.ErrorIs(t, results[i].Err, want)
		}
		assert.Len(t, r.Writes(), 1)
	})
	onMetal(t, "cancelled", slow, func(t *testing.T, r *metalRig) {
		ctx, cancel := context.WithTimeout(r.ctx, 5*time.Second)
		defer cancel()
		results, err := r.Devices.ConvertFleet(ctx, seed(r, 3), hybrid, &steady.FleetOptions{Concurrency: 1})
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.NoError(t, results[0].Err)
		assert.ErrorIs(t, results[2].Err, steady.ErrSkipped)
	})
	onMetal(t, "one bad id means no request", slow, func(t *testing.T, r *metalRig) {
		_, err := r.Devices.ConvertFleet(r.ctx, append(seed(r, 1), "a/b"), hybrid, nil)
		assert.ErrorIs(t, err, steady.ErrInvalid)
		assert.Empty(t, r.Requests())
	})
}
