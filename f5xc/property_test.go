package f5xc_test

import (
	"encoding/json"
	"flag"
	"math/rand/v2"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/sim"
)

var long = flag.Bool("long", false, "run the property test over many more specs, and try every edit of each")

// One object goes through a series of random specs, so each write also has the
// server's defaults and the choices of the spec before it to get rid of.
func TestRandomSpecs(t *testing.T) {
	specs, editsPerSpec := 40, 25
	if *long {
		specs, editsPerSpec = 300, 1<<30
	}
	for _, collection := range []string{sim.F5XCLoadBalancers, sim.F5XCOriginPools} {
		t.Run(collection, func(t *testing.T) {
			vendor := readOpenAPI(t, collection)
			simulate(t, sim.Options{}, func(t *testing.T, s *sim.Server, c *f5xc.Client) {
				service, schema := c.LoadBalancers, f5xc.LoadBalancerSchema()
				if collection == sim.F5XCOriginPools {
					service, schema = c.OriginPools, f5xc.OriginPoolSchema()
				}
				maker := specMaker{used: map[*f5xc.Schema]bool{schema: true}}
				tried := 0
				for seed := range uint64(specs) {
					maker.Rand = rand.New(rand.NewPCG(seed, 0))
					want := f5xc.Object{Metadata: f5xc.Metadata{Name: "web", Namespace: "shop"}, Spec: maker.object(schema)}
					require.NoError(t, schema.Validate(want.Spec), "seed %d", seed)

					s.ClearRequests()
					have, err := service.Apply(t.Context(), want)
					require.NoError(t, err, "seed %d", seed)
					plan, err := service.Diff(t.Context(), want, have)
					require.NoError(t, err)
					require.Equal(t, "none", plan.String(), "seed %d", seed)

					for _, write := range s.Writes() {
						var body f5xc.Object
						require.NoError(t, json.Unmarshal([]byte(write.Body), &body))
						require.NoError(t, schema.Validate(body.Spec), "seed %d", seed)
						require.Empty(t, vendor.requestFaults(t, write), "seed %d", seed)
					}
					require.Empty(t, vendor.replyFaults(s.F5XC.Object(collection, "shop", "web")), "seed %d", seed)

					all := edits(schema, want.Spec, drift.Path{"spec"}, func(spec any) any { return spec })
					maker.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
					rules := service.Rules("shop")
					for _, e := range all[:min(len(all), editsPerSpec)] {
						plan, err := rules.Diff(t.Context(), map[string]any{"spec": e.changed}, map[string]any{"spec": have.Spec})
						require.NoError(t, err)
						require.True(t, plan.Changed(e.path...), "seed %d: a change at %s is not reported", seed, e.path)
						tried++
					}
				}
				assert.False(t, maker.hasUnused(schema), "some field of the schema was never set")
				t.Logf("%d specs set %d different fields, and %d edits were reported", specs, len(maker.used)-1, tried)
			})
		})
	}
}

// These tests have a small heap and much garbage, so collecting less often saves a third of their time.
func init() { debug.SetGCPercent(400) }
