package steady_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
)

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
