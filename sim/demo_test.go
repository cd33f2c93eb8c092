package sim_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady/sim"
)

func TestSeedDemoHasTheDocumentedIDsUnderAnySeed(t *testing.T) {
	for _, seed := range []uint64{0, 7} {
		s := sim.New(sim.Options{Seed: seed})
		s.SeedDemo()
		var got []string
		for _, d := range s.Metal.Devices(sim.MetalProject) {
			got = append(got, fmt.Sprint(d.ID[32:], " ", d.Hostname, " ", d.NetworkType()))
		}
		for _, v := range s.Metal.VLANs(sim.MetalProject) {
			got = append(got, fmt.Sprint(v.ID[32:], " ", v.VXLAN, " ", v.Metro))
		}
		for _, r := range s.IONOS.Rules(sim.DemoNIC) {
			got = append(got, r.ID[32:]+" "+r.Name)
		}
		assert.Equal(t, []string{
			"a001 web-1 layer3", "a002 web-2 layer3", "a003 web-3 layer3", "a004 db-1 hybrid", "a005 edge-1 hybrid-bonded",
			"a006 store-1 layer2-bonded", "a007 lab-1 layer2-individual",
			"b001 1000 da", "b002 1001 da", "b003 1002 da", "b004 1000 sv", "c101 ssh", "c102 old-admin",
		}, got)
		var owners []string
		for _, id := range s.IONOS.Owners() {
			owners = append(owners, id[32:])
		}
		assert.Equal(t, []string{"c003", "c004", "c005", "c013", "c014", "c023", "c033", "d003", "d013"}, owners)
		assert.NotNil(t, s.GCE.Resource("projects/demo/regions/us-east1/routers/edge"))
	}
}
