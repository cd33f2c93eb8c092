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

func TestFailedBatch(t *testing.T) {
	scenarios.Run(t, "", sim.Options{Cache: &sim.Cache{}, Metal: sim.MetalOptions{BatchTime: 5 * time.Second}}, func(t *testing.T, r *scenarios.Rig) {
		port := r.Device(twoPorts, layer3).Port("eth1").ID
		b, err := r.Ports.ApplyBatch(r.Ctx, port, []steady.VLANAssignment{{VLAN: r.A}})
		assert.ErrorIs(t, err, steady.ErrBatchFailed)
		assert.ErrorContains(t, err, "eth1 is still bonded")
		b, _, err = r.Ports.GetBatch(r.Ctx, port, b.ID)
		require.NoError(t, err)
		assert.Equal(t, []steady.BatchEntry{{VLANID: r.A, VXLAN: 1000, State: "assigned"}}, b.Entries)
	})
}

func TestBadBatchMakesNoRequest(t *testing.T) {
	scenarios.Run(t, "", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		native := steady.Some(true)
		for says, batch := range map[string][]steady.VLANAssignment{
			"empty":            nil,
			"twice":            {{VLAN: "a"}, {VLAN: "a", Unassign: true}},
			"only one":         {{VLAN: "a", Native: native}, {VLAN: "b", Native: native}},
			"must be assigned": {{VLAN: "a", Native: native, Unassign: true}},
		} {
			_, err := r.Ports.ApplyBatch(r.Ctx, "port", batch)
			assert.ErrorContains(t, err, says)
		}
		assert.Empty(t, r.Requests())
	})
}
