package steady_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

func TestAnExportPlansNothing(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		for range 2 {
			e.sim.IONOS.AddRule(e.nic.NICID, sim.IONOSRule{Name: "twin", Protocol: "GRE"})
		}
		e.sim.IONOS.AddRule(e.nic.NICID, sim.IONOSRule{Name: "no host", Protocol: "UDP", SourceIP: new("0.0.0.0")})
		namesake := e.sim.IONOS.AddNamedGroup(sim.IONOSGroup{DatacenterID: sim.DemoDatacenter}, "Admin")
		exported, err := e.Export(t.Context(), "")
		require.NoError(t, err)
		assert.Equal(t, "No changes.", e.plan(t, exported).String())

		require.Equal(t, "frankfurt", exported[1].Name)
		var groups []string
		for _, group := range exported[1].Groups {
			groups = append(groups, group.Name+" "+group.ID)
		}
		assert.Equal(t, []string{"Admin " + namesake.GroupID, "admin " + demoAdminGroup, "web "}, groups, "only a shared name needs an id")
	})
}
