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
