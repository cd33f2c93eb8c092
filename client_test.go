package steady_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

func TestNewClientRefusesBadOptions(t *testing.T) {
	for says, option := range map[string]steady.Option{
		"absolute http":  steady.WithMetal("api.invalid", "secret"),
		"user name":      steady.WithMetal("https://me:secret@api.invalid", "secret"),
		"query":          steady.WithMetal("https://api.invalid?token=secret", "secret"),
		"it is empty":    steady.WithMetal("https://api.invalid", " "),
		"line break":     steady.WithMetal("https://api.invalid", "secret\nX: y"),
		"one field name": steady.WithGetExcludes("a,b"),
		"RetryPolicy":    steady.WithRetry(resilient.RetryPolicy{MaxAttempts: -1}),
		"PollPolicy":     steady.WithPolling(resilient.PollPolicy{Interval: -time.Second}),
		"above zero":     steady.WithRateLimit(0),
	} {
		_, err := steady.NewClient(option)
		require.ErrorIs(t, err, steady.ErrInvalid, says)
		assert.ErrorContains(t, err, says)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestUserAgentAndRateLimit(t *testing.T) {
	onMetal(t, "", sim.Options{}, func(t *testing.T, r *metalRig) {
		hc := r.Server.Client()
		given := *hc
		c := r.newClient(steady.WithHTTPClient(hc), steady.WithUserAgent("provider/1"), steady.WithUserAgent("terraform/2"), steady.WithRateLimit(10))
		ctx, start := steady.ContextWithUserAgent(steady.ContextWithUserAgent(r.ctx, "module/3"), "module/3"), time.Now()
		for range 11 {
			_, _, err := c.VLANs.Get(ctx, r.a, nil)
			require.NoError(t, err)
		}
		assert.InDelta(t, time.Second, time.Since(start), float64(time.Millisecond))
		assert.Equal(t, "steady/"+steady.Version+" provider/1 terraform/2 module/3", r.Requests()[0].UserAgent)
		assert.Equal(t, given, *hc)
	})
}

// This one uses real sockets, so it must not run beside other tests.
func TestManyGoroutinesLeakNothing(t *testing.T) {
	api := sim.New(sim.Options{Cache: &sim.Cache{}, Metal: sim.MetalOptions{ProvisionTime: time.Millisecond}})
	var open, opened atomic.Int32
	server := httptest.NewUnstartedServer(api)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			open.Add(1)
			opened.Add(1)
		case http.StateClosed:
			open.Add(-1)
		}
	}
	server.Start()
	defer server.Close()
	c, err := steady.NewClient(steady.WithMetal(server.URL+"/metal/v1", api.Token()),
		steady.WithRetry(resilient.RetryPolicy{MaxAttempts: 10, MinWait: time.Millisecond, MaxWait: 2 * time.Millisecond}),
		steady.WithPolling(resilient.PollPolicy{Interval: time.Millisecond, MaxInterval: 5 * time.Millisecond, MaxStaleness: 1, MaxWriteDelay: 1}))
	require.NoError(t, err)
	together := func(work func(i int)) {
		var all sync.WaitGroup
		for i := range 64 {
			all.Go(func() { work(i) })
		}
		all.Wait()
	}

	id := api.Metal.AddDevice(sim.MetalDevice{}).ID
	together(func(int) {
		for range 5 {
			_, _, err := c.Devices.Get(t.Context(), id, nil)
			assert.NoError(t, err)
		}
	})
	assert.LessOrEqual(t, int(opened.Load()), 64)

	api.Inject(sim.Fault{Kind: sim.Random, Rate: 0.05, Kinds: []sim.FaultKind{sim.DropBefore, sim.DropAfter, sim.Truncate, sim.HTMLAfter, sim.ErrorBefore}})
	together(func(i int) {
		project := fmt.Sprint("project-", i)
		d, _, err := c.Devices.Create(t.Context(), project, metalOrder)
		if !assert.NoError(t, err) {
			return
		}
		_, err = c.Devices.WaitUntilActive(t.Context(), d.ID, nil)
		assert.NoError(t, err)
		_, err = c.Devices.ConvertNetworkType(t.Context(), d.ID, hybrid, nil)
		assert.NoError(t, err)
		assert.Len(t, api.Metal.Devices(project), 1)
	})

	c.Close()
	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.Zero(t, open.Load(), "open connections")
		stacks := make([]byte, 1<<20)
		for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
			for _, ours := range []string{"steady/resilient.", "steady-sdk/steady.", "net/http.(*persistConn)"} {
				assert.NotContains(t, stack, ours)
			}
		}
	}, 10*time.Second, 10*time.Millisecond)
}
