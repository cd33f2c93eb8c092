package steady_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
)

func TestPortCalls(t *testing.T) {
	for name, fault := range map[string]sim.FaultKind{"healthy": sim.Slow, "every reply lost": sim.DropAfter} {
		scenarios.Run(t, name, sim.Options{Cache: &sim.Cache{}}, func(t *testing.T, r *scenarios.Rig) {
			r.Inject(sim.Fault{Kind: fault, Route: "POST"}, sim.Fault{Kind: fault, Route: "DELETE"})
			d := r.Device(twoPorts, layer3)
			bond, eth1 := d.Port("bond0").ID, d.Port("eth1").ID
			must := func(p *steady.Port, _ *steady.Response, err error) *steady.Port {
				t.Helper()
				require.NoError(t, err)
				return p
			}
			assert.Equal(t, layer2Bonded, must(r.Ports.ConvertToLayer2(r.Ctx, bond)).NetworkType)
			assert.False(t, must(r.Ports.Disbond(r.Ctx, eth1, &steady.BondOptions{Bulk: true})).Data.Bonded)
			assert.Equal(t, layer2Individual, r.TrueType(d.ID))
			assert.Equal(t, 1000, must(r.Ports.Assign(r.Ctx, eth1, r.A)).VLANs[0].VXLAN)
			assert.Equal(t, r.A, must(r.Ports.SetNativeVLAN(r.Ctx, eth1, r.A)).NativeVLAN.ID)
			assert.Nil(t, must(r.Ports.ClearNativeVLAN(r.Ctx, eth1)).NativeVLAN)

			_, err := r.Ports.ApplyBatch(r.Ctx, eth1, []steady.VLANAssignment{{VLAN: r.A, Unassign: true}, {VLAN: "1001", Native: steady.Some(true)}})
			require.NoError(t, err)
			assert.Equal(t, r.B, r.Metal.Device(d.ID).Port("eth1").Native)
			_, err = r.Devices.AttachVLAN(r.Ctx, d.ID, steady.Attachment{Port: "eth1", VLANID: r.B, Native: steady.Some(false)})
			require.NoError(t, err)

			assert.Empty(t, must(r.Ports.Unassign(r.Ctx, eth1, r.B)).VLANs)
			must(r.Ports.Bond(r.Ctx, bond, nil))
			must(r.Ports.ConvertToLayer3(r.Ctx, bond, []steady.IPRequest{{AddressFamily: 4}}))
			assert.Len(t, r.Metal.Device(d.ID).Addresses, 1)
			assert.Equal(t, layer3, must(r.Ports.Get(r.Ctx, bond, nil)).NetworkType)
		})
	}
}

func TestABulkWriteIsJudgedByTheWholeBond(t *testing.T) {
	bulk := &steady.BondOptions{Bulk: true}
	for _, status := range []int{422, 503} {
		scenarios.Run(t, fmt.Sprint(status), sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
			d := r.Device(twoPorts, hybrid)
			r.Inject(sim.Fault{Kind: sim.ErrorBefore, Status: status, Route: "POST"})
			_, _, err := r.Ports.Disbond(r.Ctx, d.Port("eth1").ID, bulk)
			assert.Error(t, err, "eth0 is still bonded")
			_, _, err = r.Ports.Bond(r.Ctx, d.Port("eth0").ID, bulk)
			assert.Error(t, err, "eth1 is still unbonded")
		})
	}
}

func TestAMissingVLANIsNotAMissingPort(t *testing.T) {
	scenarios.Run(t, "", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		port := r.Device(twoPorts, hybrid).Port("eth1").ID
		_, _, err := r.Ports.Assign(r.Ctx, port, "gone")
		assert.ErrorContains(t, err, "404")
		assert.NotErrorIs(t, err, steady.ErrNotFound)
		_, _, err = r.Ports.Assign(r.Ctx, "gone", r.A)
		assert.ErrorIs(t, err, steady.ErrNotFound)
		_, err = r.Ports.ApplyBatch(r.Ctx, "gone", []steady.VLANAssignment{{VLAN: r.A}})
		assert.ErrorIs(t, err, steady.ErrNotFound)
	})
}
