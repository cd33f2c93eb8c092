package steady_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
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
	scenarios.Run(t, "", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		hc := r.Server.Client()
		given := *hc
		c := r.NewClient(steady.WithHTTPClient(hc), steady.WithUserAgent("provider/1"), steady.WithUserAgent("terraform/2"), steady.WithRateLimit(10))
		ctx, start := steady.ContextWithUserAgent(steady.ContextWithUserAgent(r.Ctx, "module/3"), "module/3"), time.Now()
		for range 11 {
			_, _, err := c.VLANs.Get(ctx, r.A, nil)
			require.NoError(t, err)
		}
		assert.InDelta(t, time.Second, time.Since(start), float64(time.Millisecond))
		assert.Equal(t, "steady/"+steady.Version+" provider/1 terraform/2 module/3", r.Requests()[0].UserAgent)
		assert.Equal(t, given, *hc)
	})
}
