package f5xc_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/sim"
)

type poolCall func(context.Context, *f5xc.Service) error

func putting(call func(*f5xc.Service, context.Context, f5xc.Object) (*f5xc.Object, error), o f5xc.Object) poolCall {
	return func(ctx context.Context, pools *f5xc.Service) error {
		_, err := call(pools, ctx, o)
		return err
	}
}

func deleting(ctx context.Context, pools *f5xc.Service) error {
	return pools.Delete(ctx, "shop", "web")
}

func storedPort(s *sim.Server) any {
	spec, _ := s.F5XC.Object(sim.F5XCOriginPools, "shop", "web")["spec"].(map[string]any)
	return spec["port"]
}

func TestLateWriteUndoesNoLaterCall(t *testing.T) {
	applying := func(port int) poolCall { return putting((*f5xc.Service).Apply, pool(t, port)) }
	for name, c := range map[string]struct {
		before, late, next poolCall
		method             string
		port               any
	}{
		"create":                       {deleting, applying(80), deleting, "POST", nil},
		"create of what exists":        {applying(80), putting((*f5xc.Service).Create, pool(t, 80)), deleting, "POST", nil},
		"update":                       {applying(80), applying(81), applying(80), "PUT", json.Number("80")},
		"replace that changes nothing": {applying(80), putting((*f5xc.Service).Replace, pool(t, 80)), applying(81), "PUT", json.Number("81")},
		"delete":                       {applying(80), deleting, applying(80), "DELETE", json.Number("80")},
		"delete of what is missing":    {deleting, deleting, applying(80), "DELETE", json.Number("80")},
	} {
		for _, patience := range []time.Duration{100 * time.Millisecond, time.Hour} {
			simulate(t, sim.Options{}, func(t *testing.T, s *sim.Server, client *f5xc.Client) {
				require.NoError(t, c.before(t.Context(), client.OriginPools))
				s.Inject(sim.Fault{Kind: sim.LateWrite, Route: c.method, Times: 1, Delay: 50 * time.Second})
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				_ = c.late(ctx, client.OriginPools)
				require.NoError(t, c.next(t.Context(), client.OriginPools), name)
				s.Advance(time.Hour)
				assert.Equal(t, c.port, storedPort(s), "%s, waiting for %s", name, patience)
			})
		}
	}
}

func TestLostReplyWhoseEffectShowsCostsNoWait(t *testing.T) {
	simulate(t, sim.Options{}, func(t *testing.T, s *sim.Server, _ *f5xc.Client) {
		for i, call := range []poolCall{
			putting((*f5xc.Service).Create, pool(t, 80)), putting((*f5xc.Service).Replace, pool(t, 81)), putting((*f5xc.Service).Apply, pool(t, 82)), deleting,
		} {
			s.Inject(sim.Fault{Kind: sim.DropAfter, Route: []string{"POST", "PUT", "PUT", "DELETE"}[i], Times: 1})
			start := time.Now()
			require.NoError(t, call(t.Context(), gateway(s.Client().Transport.RoundTrip).client(t, s).OriginPools))
			assert.Less(t, time.Since(start), 3*time.Second, "call %d", i)
		}
	})
}

func TestApplyThatFindsNothingToDoOutlastsTheLagThatItSaw(t *testing.T) {
	for seed := range uint64(30) {
		simulate(t, sim.Options{Seed: seed + 1}, func(t *testing.T, s *sim.Server, c *f5xc.Client) {
			apply(t, c.OriginPools, pool(t, 80))
			time.Sleep(time.Hour)
			s.SetLag(sim.Lag{Time: 10 * time.Second, Jitter: true})
			s.F5XC.Edit(sim.F5XCOriginPools, "shop", "web", func(spec map[string]any) { spec["port"] = 81 })
			process := func() *f5xc.Service { return gateway(s.Client().Transport.RoundTrip).client(t, s).OriginPools }
			s.ClearRequests()
			apply(t, process(), pool(t, 81))
			require.NotEmpty(t, s.Writes(), "a stale read has led to a PUT, and a 409")
			apply(t, process(), pool(t, 80))
			assert.Equal(t, json.Number("80"), storedPort(s), "seed %d", seed)
		})
	}
}
