package resilient_test

import (
	"cmp"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

// load sends requests from 64 goroutines, and returns how long they took.
func load(t *testing.T, hc *http.Client, url string, requests int) time.Duration {
	start := time.Now()
	var all sync.WaitGroup
	var started atomic.Int64
	for range 64 {
		all.Go(func() {
			for started.Add(1) <= int64(requests) {
				assert.NotErrorIs(t, send(t.Context(), hc, "GET", url), resilient.ErrRateLimited)
			}
		})
	}
	all.Wait()
	return time.Since(start)
}

func TestRateLimitIsUsedAndNotExceeded(t *testing.T) {
	const perSecond, requests = 200, 4000
	for name, c := range map[string]struct {
		limit          sim.RateLimit
		policy         resilient.RetryPolicy
		path           string
		late           time.Duration // how far into the server's second the run begins
		used, refusals float64
	}{
		"window with headers": {used: 0.95},
		"bucket with headers": {limit: sim.RateLimit{Burst: 64}, path: "/cloudapi/v6/x", used: 0.95, refusals: 0.02},
		"limit stated":        {limit: sim.RateLimit{Burst: 10, NoHeaders: true}, policy: resilient.RetryPolicy{RequestsPerSecond: perSecond}, used: 0.95},
		"window learnt":       {limit: sim.RateLimit{NoHeaders: true}, used: 0.9, refusals: 0.025},
		"window learnt late":  {limit: sim.RateLimit{NoHeaders: true}, late: 600 * time.Millisecond, used: 0.9, refusals: 0.025},
		"first burst doubled": {limit: sim.RateLimit{NoHeaders: true}, late: 950 * time.Millisecond, used: 0.8, refusals: 0.04},
		"large bucket learnt": {limit: sim.RateLimit{NoHeaders: true, Burst: perSecond}, used: 0.95, refusals: 0.02},
		"small bucket learnt": {limit: sim.RateLimit{NoHeaders: true, Burst: perSecond / 5}, used: 0.8, refusals: 0.02},
	} {
		bubble(t, name, func(t *testing.T) {
			time.Sleep(c.late)
			c.limit.Requests = perSecond
			api := sim.New(sim.Options{Latency: 20 * time.Millisecond, RateLimit: c.limit})
			hc := &http.Client{Transport: &resilient.Transport{Base: api.Client().Transport, Retry: c.policy}}
			took := load(t, hc, api.URL()+cmp.Or(c.path, "/metal/v1/x"), requests)
			used, refused := requests/(perSecond*took.Seconds()), 1-requests/float64(len(api.Requests()))
			t.Logf("used %.2f of the limit, %.3f refused", used, refused)
			assert.GreaterOrEqual(t, used, c.used)
			assert.LessOrEqual(t, refused, c.refusals)
		})
	}
}

func TestALimitThatIsLiftedStopsSlowingTheClient(t *testing.T) {
	for name, c := range map[string]struct {
		limited int           // requests sent under the limit
		after   time.Duration // by when it is forgotten
	}{
		"after one 429":       {limited: 30, after: 5 * time.Second},
		"after a learnt pace": {limited: 300, after: time.Minute},
	} {
		bubble(t, name, func(t *testing.T) {
			api := sim.New(sim.Options{Latency: 20 * time.Millisecond, RateLimit: sim.RateLimit{Requests: 20, NoHeaders: true}})
			hc := &http.Client{Transport: &resilient.Transport{Base: api.Client().Transport}}
			url := api.URL() + "/metal/v1/x"
			load(t, hc, url, c.limited)
			api.SetRateLimit(sim.RateLimit{})
			assert.Greater(t, load(t, hc, url, 20), 200*time.Millisecond, "it is pacing itself")
			time.Sleep(c.after)
			assert.Less(t, load(t, hc, url, 1000), time.Second)
		})
	}
}

func TestRandom429sDoNotRatchetThePaceDown(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		api := sim.New(sim.Options{Latency: 10 * time.Millisecond})
		api.Inject(sim.Fault{Kind: sim.TooMany, Rate: 0.05})
		hc := &http.Client{Transport: &resilient.Transport{Base: api.Client().Transport}}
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
