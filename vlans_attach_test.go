package steady_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
)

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
