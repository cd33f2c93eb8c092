package main

import (
	"fmt"
	"net/http"
	"time"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

const (
	fleetConcurrency = 64
	// fleetRoundTrips is what layer3 to hybrid waits for in turn: the device, its ports, the write, and the confirming look.
	fleetRoundTrips = 4
)

// convertFleet times n conversions from layer3 to hybrid.
func convertFleet(api *sim.Server, n int, opts ...steady.Option) time.Duration {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = api.Metal.AddDevice(sim.MetalDevice{}).ID
	}
	c := newSteady(api.Metal.URL(), nil, opts...)
	defer c.Close()
	took := timed(func() {
		must(c.Devices.ConvertFleet(ctx, ids, steady.NetworkTypeHybrid, &steady.FleetOptions{Concurrency: fleetConcurrency}))
	})
	for _, id := range ids {
		expect(api.Metal.Device(id).NetworkType() == "hybrid", "device %s was not converted", id)
	}
	return took
}

func fleets(r *report) {
	r.table("Fleets", "layer3 to hybrid, 64 at a time", "Time", "Latency alone", "Ratio")
	for _, latency := range []time.Duration{50 * time.Millisecond, 20 * time.Millisecond} {
		for _, n := range []int{r.size(1000), r.size(10_000)} {
			api := start(sim.Options{Latency: latency})
			took := convertFleet(api, n)
			api.Close()
			floor := time.Duration((n+fleetConcurrency-1)/fleetConcurrency) * fleetRoundTrips * latency
			r.row(fmt.Sprintf("%d devices at %d ms", n, latency.Milliseconds()), seconds(took), seconds(floor), ratio(took, floor))
		}
	}
}

func rateLimits(r *report) {
	const perSecond = 500
	n := r.size(1000)
	r.table("Under a rate limit", fmt.Sprintf("%d devices, 64 at a time, %d requests a second", n, perSecond), "Allowance used", "Refused")
	for _, c := range []struct {
		name  string
		limit sim.RateLimit
		opts  []steady.Option
	}{
		{"The server sends X-RateLimit headers", sim.RateLimit{}, nil},
		{"No headers, `WithRateLimit` given", sim.RateLimit{NoHeaders: true}, []steady.Option{steady.WithRateLimit(0.98 * perSecond)}},
		{"No headers, learnt from 429s", sim.RateLimit{NoHeaders: true}, nil},
		{"The same, but a bucket of 500", sim.RateLimit{NoHeaders: true, Burst: perSecond}, nil},
		{"The same, but a bucket of 100", sim.RateLimit{NoHeaders: true, Burst: perSecond / 5}, nil},
	} {
		c.limit.Requests = perSecond
		api := start(sim.Options{Latency: 20 * time.Millisecond, RateLimit: c.limit, MaxLog: 100 * n})
		convertFleet(api, n, c.opts...)
		api.Close()

		// The limit counts by the second, so the run's first and last seconds, which it only partly spans, are left out.
		log := api.Requests()
		from, to := log[0].At.Truncate(time.Second).Add(time.Second), log[len(log)-1].At.Truncate(time.Second)
		var served, refused float64
		for _, req := range log {
			if req.Status == http.StatusTooManyRequests {
				refused++
			} else if !req.At.Before(from) && req.At.Before(to) {
				served++
			}
		}
		r.row(c.name, percent(served, perSecond*max(to.Sub(from).Seconds(), 1)), percent(refused, float64(len(log))))
	}
}
