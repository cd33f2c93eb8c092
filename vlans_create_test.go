package steady_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
)

func TestBadVLANRequestMakesNoRequest(t *testing.T) {
	scenarios.Run(t, "", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		for says, req := range map[string]steady.VLANCreateRequest{
			"outside 2 to 3999": {Metro: "da", VXLAN: 4000},
			"exactly one":       {Metro: "da", Facility: "da11"},
			"a VLAN in a metro": {Facility: "da11", VXLAN: 7},
			"reserved":          {Metro: "da", Tags: []string{"steady-create-key:x"}},
		} {
			_, _, err := r.VLANs.Create(r.Ctx, "p", req)
			assert.ErrorContains(t, err, says)
		}
		assert.Empty(t, r.Requests())
	})
}
