package steady_test

import (
	"testing"
	"time"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestVLANDrift(t *testing.T) {
	requireVerdicts(t, steady.VLANDrift(), (&steady.VLAN{Metro: "da", VXLAN: 1000}).Request(), map[string]drift.Action{
		`{"metro":"DA", "tags":[]}`:         drift.None,
		`{"metro":"da", "description":"d"}`: drift.Update,
		`{"metro":"da", "vxlan":1001}`:      drift.Replace,
	})
}

func TestFindByNumber(t *testing.T) {
	scenarios.Run(t, "", sim.Options{Lag: sim.Lag{Time: 20 * time.Second}}, func(t *testing.T, r *scenarios.Rig) {
		twin := r.Metal.AddVLAN(sim.MetalVLAN{Metro: "am", VXLAN: 1000})
		v, err := r.VLANs.FindByNumber(r.Ctx, sim.MetalProject, "DA", 1000)
		require.NoError(t, err)
		assert.Equal(t, r.A, v.ID)
		v, err = r.VLANs.FindByNumber(r.Ctx, sim.MetalProject, "", 1001)
		require.NoError(t, err)
		assert.Equal(t, r.B, v.ID)

		_, err = r.VLANs.FindByNumber(r.Ctx, sim.MetalProject, "", 1000)
		assert.ErrorIs(t, err, steady.ErrInvalid)
		assert.ErrorContains(t, err, r.A+" (in da); "+twin.ID+" (in am)")
		_, err = r.VLANs.FindByNumber(r.Ctx, sim.MetalProject, "am", 1001)
		assert.ErrorIs(t, err, steady.ErrNotFound)

		made, _, err := r.VLANs.Create(r.Ctx, sim.MetalProject, steady.VLANCreateRequest{Metro: "da", VXLAN: 7})
		require.NoError(t, err)
		v, err = r.VLANs.FindByNumber(r.Ctx, sim.MetalProject, "da", 7)
		require.NoError(t, err, "the client's own VLAN gets time to show")
		assert.Equal(t, made.ID, v.ID)
	})
}

func TestWorkflowsTakeAVLANsNumber(t *testing.T) {
	for name, stubs := range map[string]bool{"whole VLANs": false, "VLANs as links": true} {
		scenarios.Run(t, name, sim.Options{Metal: sim.MetalOptions{StubsOnly: stubs}}, func(t *testing.T, r *scenarios.Rig) {
			r.Metal.AddVLAN(sim.MetalVLAN{Metro: "am", VXLAN: 1000})
			id := r.Device(twoPorts, layer3).ID
			eth1 := func() *sim.MetalPort { return r.Metal.Device(id).Port("eth1") }
			o := &steady.ConvertOptions{VLANs: map[string][]string{"eth1": {"1000", r.A, "1001"}}, NativeVLANs: map[string]string{"eth1": "1001"}}
			for range 2 {
				_, err := r.Devices.ConvertNetworkType(r.Ctx, id, hybrid, o)
				require.NoError(t, err)
			}
			assert.Len(t, r.Writes(), 2)
			assert.ElementsMatch(t, []string{r.A, r.B}, eth1().VLANs)
			assert.Equal(t, r.B, eth1().Native)

			for _, number := range []string{"1000", "77"} {
				_, err := r.Devices.DetachVLAN(r.Ctx, id, steady.Attachment{Port: "eth1", VLANID: number})
				require.NoError(t, err)
			}
			assert.Equal(t, []string{r.B}, eth1().VLANs)

			_, err := r.Devices.AttachVLAN(r.Ctx, id, steady.Attachment{Port: "eth1", VLANID: "77"})
			assert.ErrorIs(t, err, steady.ErrInvalid)
			assert.ErrorContains(t, err, `no VLAN 77 in metro "da"`)
		})
	}
}

func TestVLANListHoldsOnlyWhatItsFilterAllows(t *testing.T) {
	scenarios.Run(t, "", sim.Options{Cache: &sim.Cache{IgnoreQuery: true}}, func(t *testing.T, r *scenarios.Rig) {
		r.Metal.AddVLAN(sim.MetalVLAN{Metro: "am"})
		for _, c := range []struct {
			metro string
			want  int
		}{{"", 3}, {"AM", 1}, {"sv", 0}} {
			vlans, _, err := r.VLANs.List(r.Ctx, sim.MetalProject, &steady.VLANListOptions{Metro: c.metro})
			require.NoError(t, err)
			assert.Len(t, vlans, c.want, c.metro)
		}
	})
}

func TestDeleteIsNotBlamedWhenReadsAreFrozen(t *testing.T) {
	scenarios.Run(t, "", sim.Options{Cache: &sim.Cache{IgnoreQuery: true}}, func(t *testing.T, r *scenarios.Rig) {
		_, _, err := r.VLANs.Get(r.Ctx, r.A, nil)
		require.NoError(t, err)
		assert.ErrorIs(t, r.VLANs.DeleteAndWait(r.Ctx, r.A, nil), steady.ErrNotConverged)
	})
}

func TestAttachmentsLeaveTheRestAlone(t *testing.T) {
	scenarios.Run(t, "", sim.Options{Cache: &sim.Cache{}}, func(t *testing.T, r *scenarios.Rig) {
		d := r.Device(twoPorts, layer2Individual, scenarios.WithVLANs("eth0", r.B), scenarios.WithVLANs("eth1", r.A))
		b := steady.Attachment{Port: "eth1", VLANID: r.B, Native: steady.Some(true)}
		for range 2 {
			got, err := r.Devices.AttachVLAN(r.Ctx, d.ID, b)
			require.NoError(t, err)
			assert.True(t, got.Port("eth1").HasVLAN(r.A) && got.Port("eth1").IsNative(r.B))
		}
		for range 2 {
			_, err := r.Devices.DetachVLAN(r.Ctx, d.ID, b)
			require.NoError(t, err)
		}
		assert.Equal(t, d.Ports, r.Metal.Device(d.ID).Ports)
		_, err := r.Devices.AttachVLAN(r.Ctx, d.ID, steady.Attachment{Port: "bond0", VLANID: r.A})
		assert.ErrorContains(t, err, "convert it first")
		assert.Len(t, r.Writes(), 2)
	})
}

// https://github.com/equinix/terraform-provider-metal/issues/90
func TestAttachingUndoesANativeVLANThatTheSwitchAdds(t *testing.T) {
	scenarios.Run(t, "", sim.Options{Metal: sim.MetalOptions{AutoNative: true}}, func(t *testing.T, r *scenarios.Rig) {
		for networkType, port := range map[steady.NetworkType]string{layer2Individual: "eth1", layer2Bonded: "bond0"} {
			d := r.Device(twoPorts, networkType)
			_, err := r.Devices.AttachVLAN(r.Ctx, d.ID, steady.Attachment{Port: port, VLANID: r.A, Native: steady.Some(false)})
			require.NoError(t, err)
			assert.Equal(t, []string{r.A}, r.Metal.Device(d.ID).Port(port).VLANs)
			assert.Empty(t, r.Metal.Device(d.ID).Port(port).Native)
		}
	})
}
