package main

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

const (
	fleetConcurrency = 64
	// fleetRoundTrips is the least that layer3 to hybrid waits for in turn: a read, the write, and a read that confirms it.
	fleetRoundTrips = 3
)

// timeFleet times how convert takes n devices from layer3 to hybrid.
func timeFleet(api *sim.Server, n int, convert func(ids []string)) time.Duration {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = api.Metal.AddDevice(sim.MetalDevice{}).ID
	}
	took := timed(func() { convert(ids) })
	for _, id := range ids {
		expect(api.Metal.Device(id).NetworkType() == "hybrid", "device %s was not converted", id)
	}
	return took
}

func steadyFleet(api *sim.Server, n int, opts ...steady.Option) time.Duration {
	c := newSteady(api.Metal.URL(), nil, opts...)
	defer c.Close()
	return timeFleet(api, n, func(ids []string) {
		must(c.Devices.ConvertFleet(ctx, ids, steady.NetworkTypeHybrid, &steady.FleetOptions{Concurrency: fleetConcurrency}))
	})
}

// convertEach times a fleet that is converted one call a device.
func convertEach(api *sim.Server, n int, convert func(id string)) time.Duration {
	return timeFleet(api, n, func(ids []string) {
		var next atomic.Int64
		together(fleetConcurrency, func(int) {
			for i := next.Add(1); i <= int64(n); i = next.Add(1) {
				convert(ids[i-1])
			}
		})
	})
}

// bareFleet sends the three requests that a device needs, decodes the reads and decides
// nothing. It shows what the machine, net/http and the simulator cost.
func bareFleet(api *sim.Server, n int) time.Duration {
	url, hc := api.Metal.URL(), pooled()
	defer hc.CloseIdleConnections()
	return convertEach(api, n, func(id string) {
		deviceURL := url + "/devices/" + id + "?" + deviceQuery
		ports := bareGet[steady.Device](hc, deviceURL).NetworkPorts
		eth1 := ports[slices.IndexFunc(ports, func(p steady.Port) bool { return p.Name == "eth1" })]
		bareSend(hc, http.MethodPost, url+"/ports/"+eth1.ID+"/disbond?"+portQuery, `{"bulk_disable":false}`)
		bareGet[steady.Device](hc, deviceURL)
	})
}

// paced makes each request wait for a limiter.
type paced struct {
	limiter *rate.Limiter
	next    http.RoundTripper
}

func (p paced) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := p.limiter.Wait(req.Context()); err != nil {
		return nil, err
	}
	return p.next.RoundTrip(req)
}

// fleetsUnderOneLimit tells both clients the limit. packngo has no setting for it, so its transport is paced.
func fleetsUnderOneLimit(r *report) {
	const perSecond, told = 500, 0.98 * 500
	n := r.size(1000)
	r.table("A fleet under one rate limit", fmt.Sprintf("%d devices, 64 at a time, %d requests a second", n, perSecond), "Requests a device", "Time", "Ratio")
	options := sim.Options{Latency: 20 * time.Millisecond, RateLimit: sim.RateLimit{Requests: perSecond, NoHeaders: true}, MaxLog: 100 * n}
	ourAPI, theirAPI := start(options), start(options)
	defer ourAPI.Close()
	defer theirAPI.Close()

	ours := steadyFleet(ourAPI, n, steady.WithRateLimit(told))
	hc := &http.Client{Transport: paced{rate.NewLimiter(told, 1), pooled().Transport}}
	convert := packngoConverter(theirAPI.Metal.URL(), retrying(hc), true)
	theirs := convertEach(theirAPI, n, func(id string) { check(convert(id, "hybrid")) })

	perDevice := func(api *sim.Server) string { return fmt.Sprintf("%.2f", float64(len(api.Requests()))/float64(n)) }
	r.row("steady", perDevice(ourAPI), seconds(ours), ratio(ours, theirs))
	r.row("packngo", perDevice(theirAPI), seconds(theirs), ratio(theirs, theirs))
}

func fleets(r *report) {
	r.table("Fleets", "layer3 to hybrid, 64 at a time", "Latency alone", "steady", "Ratio", "bare, three requests a device", "Ratio")
	for _, latency := range []time.Duration{50 * time.Millisecond, 20 * time.Millisecond} {
		for _, n := range []int{r.size(1000), r.size(10_000)} {
			api, other := start(sim.Options{Latency: latency}), start(sim.Options{Latency: latency})
			ours := steadyFleet(api, n)
			api.Close()
			bare := bareFleet(other, n)
			other.Close()
			floor := time.Duration((n+fleetConcurrency-1)/fleetConcurrency) * fleetRoundTrips * latency
			r.row(fmt.Sprintf("%d devices at %d ms", n, latency.Milliseconds()),
				seconds(floor), seconds(ours), ratio(ours, floor), seconds(bare), ratio(bare, floor))
		}
	}
}

func rateLimits(r *report) {
	const perSecond = 500
	n := r.size(3000)
	r.table("Under a rate limit", fmt.Sprintf("%d devices, 64 at a time, %d requests a second", n, perSecond), "Share of the limit used", "Refused")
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
		steadyFleet(api, n, c.opts...)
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
