package f5xc_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/internal/driftcases"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

// simulate runs test on a fake clock, so that the default policies cost no time.
func simulate(t *testing.T, opts sim.Options, test func(*testing.T, *sim.Server, *f5xc.Client)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := sim.New(opts)
		c, err := f5xc.NewClient(s.F5XC.URL(), s.Client(), f5xc.WithAPIToken(s.Token()))
		require.NoError(t, err)
		test(t, s, c)
	})
}

func object(t *testing.T, spec string) f5xc.Object {
	return f5xc.Object{Metadata: f5xc.Metadata{Name: "web", Namespace: "shop"}, Spec: driftcases.Decode[map[string]any](t, []byte(spec))}
}

func pool(t *testing.T, port int) f5xc.Object {
	return object(t, fmt.Sprintf(`{"port":%d,"origin_servers":[{"private_ip":{"ip":"10.0.0.1","site_locator":{"virtual_site":{"name":"edge"}}}}]}`, port))
}

func balancer(t *testing.T, more string) f5xc.Object {
	return object(t, `{"domains":["shop.example"],"https":{"tls_cert_params":{"certificates":[{"name":"c1"}]}},
		"routes":[{"simple_route":{"path":{"prefix":"/"},"origin_pools":[{"pool":{"name":"web"},"weight":1}]}}]`+more+`}`)
}

func apply(t *testing.T, service *f5xc.Service, o f5xc.Object) *f5xc.Object {
	t.Helper()
	got, err := service.Apply(t.Context(), o)
	require.NoError(t, err)
	return got
}

func TestReportServerFilledKindIsNoChange(t *testing.T) {
	simulate(t, sim.Options{}, func(t *testing.T, s *sim.Server, c *f5xc.Client) {
		want := balancer(t, "")
		have := apply(t, c.LoadBalancers, want)
		assert.False(t, reflect.DeepEqual(want.Spec["routes"], have.Spec["routes"]), "a naive comparison always differs")
		plan, err := c.LoadBalancers.Diff(t.Context(), want, have)
		require.NoError(t, err)
		assert.Equal(t, drift.None, plan.Action)
		assert.Contains(t, plan.Explain(), `pool.kind: observed "origin_pool", desired (unset) (computed by the server)`)

		apply(t, c.LoadBalancers, want)
		assert.Len(t, s.Writes(), 1)

		want.Metadata.Namespace = "other"
		plan, err = c.LoadBalancers.Diff(t.Context(), want, have)
		require.NoError(t, err)
		assert.Equal(t, drift.Replace, plan.Action)
	})
}

func TestUnmodelledFieldsSurvive(t *testing.T) {
	simulate(t, sim.Options{}, func(t *testing.T, _ *sim.Server, c *f5xc.Client) {
		first := balancer(t, `,"future":{"big":9007199254740993,"choice":{}}`)
		first.Metadata.Extra = map[string]any{"owner": "ops"}
		apply(t, c.LoadBalancers, first)

		got := apply(t, c.LoadBalancers, balancer(t, `,"app_firewall":{"name":"waf"}`))
		assert.NotContains(t, got.Spec, "disable_waf")
		got.Metadata.Description = "edited"
		got, err := c.LoadBalancers.Replace(t.Context(), *got)
		require.NoError(t, err)
		assert.Equal(t, first.Spec["future"], got.Spec["future"])
		assert.Equal(t, first.Metadata.Extra, got.Metadata.Extra)

		got = apply(t, c.LoadBalancers, balancer(t, `,"future":null`))
		assert.Nil(t, got.Spec["future"])
		assert.Contains(t, got.Spec, "disable_waf")
		assert.Empty(t, got.Metadata.Description)
	})
}

func TestRivalWriter(t *testing.T) {
	simulate(t, sim.Options{}, func(t *testing.T, s *sim.Server, c *f5xc.Client) {
		old := apply(t, c.OriginPools, pool(t, 80))
		s.Inject(sim.Fault{Kind: sim.Rival, Route: "PUT", Times: 1, Do: func() {
			s.F5XC.Edit(sim.F5XCOriginPools, "shop", "web", func(spec map[string]any) { spec["future"] = "theirs" })
		}})
		assert.Equal(t, "theirs", apply(t, c.OriginPools, pool(t, 81)).Spec["future"])

		for _, faults := range [][]sim.Fault{nil, {{Kind: sim.DropBefore, Route: "PUT", Times: 1}, {Kind: sim.DropBefore, Route: "POST", Times: 1}}} {
			s.Inject(faults...)
			_, err := c.OriginPools.Replace(t.Context(), *old)
			require.ErrorIs(t, err, resilient.ErrConflict)
			_, err = c.OriginPools.Create(t.Context(), pool(t, 82))
			require.ErrorIs(t, err, f5xc.ErrExists)
		}
	})
}

func TestRemovingAnUnmodelledFieldWaitsOutStaleReads(t *testing.T) {
	simulate(t, sim.Options{Lag: sim.Lag{Reads: 5}}, func(t *testing.T, _ *sim.Server, c *f5xc.Client) {
		got := apply(t, c.LoadBalancers, balancer(t, `,"future":1`))
		delete(got.Spec, "future")
		got, err := c.LoadBalancers.Replace(t.Context(), *got)
		require.NoError(t, err)
		assert.NotContains(t, got.Spec, "future")
	})
}

func TestLifeUnderFaults(t *testing.T) {
	for seed := range uint64(15) {
		opts := sim.Options{Seed: seed, Cache: &sim.Cache{}, Lag: sim.Lag{Reads: int(seed % 2 * 3)}}
		simulate(t, opts, func(t *testing.T, s *sim.Server, c *f5xc.Client) {
			s.Inject(sim.Fault{Kind: sim.Random, Rate: 0.1, Delay: 3 * time.Second})
			made, err := c.OriginPools.Create(t.Context(), pool(t, 80))
			require.NoError(t, err, seed)
			apply(t, c.LoadBalancers, balancer(t, ""))
			for _, port := range []int{81, 80} {
				assert.Equal(t, made.SystemMetadata, apply(t, c.OriginPools, pool(t, port)).SystemMetadata)
				spec, _ := s.F5XC.Object(sim.F5XCOriginPools, "shop", "web")["spec"].(map[string]any)
				require.Equal(t, json.Number(fmt.Sprint(port)), spec["port"], seed)
			}
			require.ErrorIs(t, c.OriginPools.Delete(t.Context(), "shop", "web"), resilient.ErrConflict, "it is in use")

			time.Sleep(time.Minute) // the API cannot stop a late write from undoing a delete
			for _, service := range []*f5xc.Service{c.LoadBalancers, c.OriginPools, c.OriginPools} {
				require.NoError(t, service.Delete(t.Context(), "shop", "web"), seed)
				_, err := service.Get(t.Context(), "shop", "web")
				require.ErrorIs(t, err, resilient.ErrNotFound, seed)
			}
		})
	}
}

func TestFailuresKeepTheirMeaning(t *testing.T) {
	simulate(t, sim.Options{}, func(t *testing.T, s *sim.Server, c *f5xc.Client) {
		_, err := c.OriginPools.Get(t.Context(), "shop", "../x")
		require.ErrorIs(t, err, resilient.ErrInvalid)
		bad := pool(t, 80)
		bad.Spec["port"] = drift.Unknown
		_, err = c.OriginPools.Apply(t.Context(), bad)
		require.ErrorIs(t, err, resilient.ErrInvalid)
		assert.Empty(t, s.Requests())

		_, err = c.OriginPools.Create(t.Context(), object(t, `{}`))
		require.ErrorContains(t, err, "origin_servers needs at least one item")
		_, err = c.OriginPools.Replace(t.Context(), pool(t, 80))
		require.ErrorIs(t, err, resilient.ErrNotFound)

		s.Inject(sim.Fault{Kind: sim.DropBefore, Route: "POST"})
		_, err = c.OriginPools.Create(t.Context(), pool(t, 80))
		require.ErrorIs(t, err, resilient.ErrOutcomeUnknown)
		require.NotErrorIs(t, err, resilient.ErrNotFound)

		s.ClearFaults()
		s.SetCache(&sim.Cache{IgnoreQuery: true})
		apply(t, c.OriginPools, pool(t, 80))
		_, err = c.OriginPools.Apply(t.Context(), pool(t, 81))
		require.ErrorIs(t, err, resilient.ErrNotConverged)
		require.ErrorContains(t, err, "spec.port")

		s.Inject(sim.Fault{Kind: sim.HTMLBefore, Status: http.StatusOK})
		_, err = c.OriginPools.Get(t.Context(), "shop", "web")
		require.ErrorIs(t, err, resilient.ErrBadReply)
	})
}
