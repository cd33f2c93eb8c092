package resilient_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

func TestRateLimitIsUsedAndNotExceeded(t *testing.T) {
	const perSecond, callers, each = 200, 64, 40
	for name, c := range map[string]struct {
		limit           sim.RateLimit
		policy          resilient.RetryPolicy
		path            string
		refusals, waste float64 // what it may cost beyond the ideal
	}{
		"window with headers":  {limit: sim.RateLimit{}, path: "/metal/v1/x"},
		"bucket with headers":  {limit: sim.RateLimit{Burst: 64}, path: "/cloudapi/v6/x", refusals: 0.02},
		"limit stated":         {limit: sim.RateLimit{Burst: 10, NoHeaders: true}, policy: resilient.RetryPolicy{RequestsPerSecond: perSecond}, path: "/metal/v1/x"},
		"window learnt by 429": {limit: sim.RateLimit{NoHeaders: true}, path: "/metal/v1/x", refusals: 0.04, waste: 0.05},
	} {
		bubble(t, name, func(t *testing.T) {
			c.limit.Requests = perSecond
			api, start := sim.New(sim.Options{Latency: 20 * time.Millisecond, RateLimit: c.limit}), time.Now()
			hc := &http.Client{Transport: resilient.NewTransport(api.Client().Transport, c.policy)}
			var all sync.WaitGroup
			for range callers {
				all.Go(func() {
					for range each {
						assert.NotErrorIs(t, send(t.Context(), hc, "GET", api.URL()+c.path), resilient.ErrRateLimited)
					}
				})
			}
			all.Wait()
			sent := float64(len(api.Requests()))
			used, refused := callers*each/(perSecond*time.Since(start).Seconds()), 1-callers*each/sent
			t.Logf("used %.2f of the allowance, %.3f refused", used, refused)
			assert.GreaterOrEqual(t, used, 0.95-c.waste)
			assert.LessOrEqual(t, refused, c.refusals)
		})
	}
}

func TestRandom429sDoNotRatchetThePaceDown(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		api := sim.New(sim.Options{Latency: 10 * time.Millisecond})
		api.Inject(sim.Fault{Kind: sim.TooMany, Rate: 0.05})
		hc := &http.Client{Transport: resilient.NewTransport(api.Client().Transport, resilient.RetryPolicy{})}
		var took []time.Duration
		for range 4 {
			start := time.Now()
			for range 500 {
				assert.NotErrorIs(t, send(t.Context(), hc, "GET", api.URL()+"/metal/v1/x"), resilient.ErrRateLimited)
			}
			took = append(took, time.Since(start))
		}
		assert.Less(t, took[3], 2*took[0])
	})
}
