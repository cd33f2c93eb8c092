package steady_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
)

func TestConvertFleet(t *testing.T) {
	slow := sim.Options{Cache: &sim.Cache{}, Latency: time.Second}
	scenarios.Run(t, "bounded, ordered and safe to repeat", slow, func(t *testing.T, r *scenarios.Rig) {
		ids := r.Fleet(20)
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
	scenarios.Run(t, "a VLAN is read once", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		_, err := r.Devices.ConvertFleet(r.Ctx, r.Fleet(30), hybrid, &steady.FleetOptions{
			ConvertOptions: steady.ConvertOptions{VLANs: map[string][]string{"eth1": {r.A}}},
		})
		require.NoError(t, err)
		assert.Len(t, r.Requests("/virtual-networks/*"), 1)
	})
	scenarios.Run(t, "stops after failures", slow, func(t *testing.T, r *scenarios.Rig) {
		ids := r.Fleet(3)
		results, err := r.Devices.ConvertFleet(r.Ctx, []string{"gone", ids[0], "gone-too", ids[1], ids[2]}, hybrid, &steady.FleetOptions{Concurrency: 1, MaxFailures: 2})
		assert.ErrorContains(t, err, "2 of 5 devices failed and 2 were skipped")
		assert.NotErrorIs(t, err, steady.ErrNotFound)
		for i, want := range []error{steady.ErrNotFound, nil, steady.ErrNotFound, steady.ErrSkipped, steady.ErrSkipped} {
			assert.ErrorIs(t, results[i].Err, want)
		}
		assert.Len(t, r.Writes(), 1)
	})
	scenarios.Run(t, "cancelled", slow, func(t *testing.T, r *scenarios.Rig) {
		ctx, cancel := context.WithTimeout(r.Ctx, 5*time.Second)
		defer cancel()
		results, err := r.Devices.ConvertFleet(ctx, r.Fleet(3), hybrid, &steady.FleetOptions{Concurrency: 1})
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.NoError(t, results[0].Err)
		assert.ErrorIs(t, results[2].Err, steady.ErrSkipped)
	})
	scenarios.Run(t, "one bad id means no request", slow, func(t *testing.T, r *scenarios.Rig) {
		_, err := r.Devices.ConvertFleet(r.Ctx, append(r.Fleet(1), "a/b"), hybrid, nil)
		assert.ErrorIs(t, err, steady.ErrInvalid)
		assert.Empty(t, r.Requests())
	})
}

func TestFleetCallsOnStep(t *testing.T) {
	scenarios.Run(t, "", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		var told []steady.Step
		options := &steady.FleetOptions{Concurrency: 1}
		options.OnStep = func(s steady.Step) { told = append(told, s) }
		_, err := r.Devices.ConvertFleet(r.Ctx, r.Fleet(2), hybrid, options)
		require.NoError(t, err)
		assert.Equal(t, []string{"disbond eth1", "disbond eth1"}, scenarios.StepLines(told))
	})
}

func TestFleetDoesNoMoreThanWasApproved(t *testing.T) {
	scenarios.Run(t, "", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		add := func() string { return r.Device(twoPorts, hybrid, scenarios.WithVLANs("eth1", r.A)).ID }
		same, shrunk, grown, unplanned := add(), add(), add(), add()
		options := &steady.FleetOptions{Concurrency: 1, ConvertOptions: steady.ConvertOptions{DetachVLANs: true, DryRun: true}}
		planned, err := r.Devices.ConvertFleet(r.Ctx, []string{same, shrunk, grown}, layer3, options)
		require.NoError(t, err)
		r.Metal.EditDevice(shrunk, scenarios.WithVLANs("eth1"))
		r.Metal.EditDevice(grown, scenarios.WithVLANs("eth1", r.A, r.B))

		var asked []string
		options.DryRun, options.Approved = false, planned
		options.Approve = func(d *steady.Device, _ []steady.Step) error {
			asked = append(asked, d.ID)
			return nil
		}
		results, err := r.Devices.ConvertFleet(r.Ctx, []string{same, shrunk, grown, unplanned}, layer3, options)
		assert.ErrorContains(t, err, "would now also need this: unassign VLAN "+r.B+" from eth1")
		for i, want := range []error{nil, nil, steady.ErrConflict, steady.ErrConflict} {
			assert.ErrorIs(t, results[i].Err, want)
		}
		assert.Equal(t, []string{same, shrunk}, asked)
		assert.Len(t, r.Writes(), 3, "two for the first device, and one for the second")
	})
}
