package main

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

type pair struct{ plan, from, to string }

// pairs are the 24 conversions that packngo can do: it has no hybrid-bonded.
func pairs() (all []pair) {
	types := []string{"layer3", "hybrid", "layer2-bonded", "layer2-individual"}
	for _, plan := range []string{"c3.small.x86", "n3.xlarge.x86"} {
		for _, from := range types {
			for _, to := range types {
				if from != to {
					all = append(all, pair{plan, from, to})
				}
			}
		}
	}
	return all
}

func (p pair) seed(api *sim.Server) string {
	return api.Metal.AddDevice(sim.MetalDevice{Plan: p.plan}, func(d *sim.MetalDevice) { d.SetNetworkType(p.from) }).ID
}

type converter func(id, to string) error

func steadyConverter(url string, hc *http.Client) converter {
	c := newSteady(url, hc)
	return func(id, to string) error {
		_, err := c.Devices.ConvertNetworkType(ctx, id, steady.NetworkType(to), nil)
		return err
	}
}

//nolint:staticcheck // deprecated, yet packngo's only whole-device conversion
func packngoConverter(url string, hc *http.Client, confirm bool) converter {
	c := newPackngo(url, hc)
	return func(id, to string) error {
		if confirm {
			_, err := c.DevicePorts.DeviceToNetworkType(id, to)
			return err
		}
		d, _, err := c.Devices.Get(id, nil)
		if err != nil {
			return err
		}
		return c.DevicePorts.ConvertDevice(d, to)
	}
}

func healthyConversions(r *report) {
	api := start(sim.Options{Latency: time.Duration(r.size(20)) * time.Millisecond})
	defer api.Close()
	clients := []struct {
		name               string
		convert            converter
		took               time.Duration
		reads, writes, won int
	}{
		{name: "steady", convert: steadyConverter(api.Metal.URL(), nil)},
		{name: "packngo `DeviceToNetworkType`", convert: packngoConverter(api.Metal.URL(), pooled(), true)},
		{name: "packngo `ConvertDevice`, unconfirmed", convert: packngoConverter(api.Metal.URL(), pooled(), false)},
	}
	for _, p := range pairs() {
		ours := 0
		for i := range clients {
			c, id := &clients[i], p.seed(api)
			api.ClearRequests()
			c.took += timed(func() { check(c.convert(id, p.to)) })
			expect(api.Metal.Device(id).NetworkType() == p.to, "%s did not reach %v", c.name, p)
			writes := len(api.Writes())
			c.reads, c.writes = c.reads+len(api.Requests(http.MethodGet)), c.writes+writes
			if i == 0 {
				ours = writes
			} else if writes < ours {
				c.won++
			}
		}
	}
	r.table("Conversion on a healthy API", "24 pairs at 20 ms", "Requests", "Writes", "Pairs with fewer writes than steady", "Time", "Ratio")
	for _, c := range clients {
		r.row(c.name, fmt.Sprint(c.reads+c.writes), fmt.Sprint(c.writes), fmt.Sprint(c.won), seconds(c.took), ratio(c.took, clients[0].took))
	}
}

func conversionsUnderFaults(r *report) {
	tenth := func(kind sim.FaultKind, route string) sim.Fault {
		return sim.Fault{Kind: kind, Route: route, Rate: 0.1, Delay: time.Second}
	}
	conditions := []struct {
		name    string
		options sim.Options
		fault   sim.Fault
	}{
		{name: "None"},
		{name: "GETs cached by URL", options: sim.Options{Cache: &sim.Cache{}}},
		{name: "Device route cached, query ignored", options: sim.Options{Cache: &sim.Cache{IgnoreQuery: true, Routes: []string{"/devices/*"}}}},
		{name: "Reads lag by 1", options: sim.Options{Lag: sim.Lag{Reads: 1}}},
		{name: "Reads lag by 5", options: sim.Options{Lag: sim.Lag{Reads: 5}}},
		{name: "10% get a 503", fault: tenth(sim.HTMLBefore, "")},
		{name: "10% get a 429", fault: tenth(sim.TooMany, "")},
		{name: "10% of write replies lost", fault: tenth(sim.DropAfter, "POST")},
		{name: "10% of replies cut short", fault: tenth(sim.Truncate, "")},
		{name: "10% of writes land 1 s after a 504", fault: tenth(sim.LateWrite, "")},
		{name: "10% of writes find the port busy", fault: tenth(sim.Busy, "")},
		{name: "10% of writes do nothing", fault: tenth(sim.NoEffect, "")},
	}
	clients := []func(url string, hc *http.Client) converter{
		steadyConverter,
		func(url string, hc *http.Client) converter { return packngoConverter(url, hc, true) },
		func(url string, hc *http.Client) converter { return packngoConverter(url, retrying(hc), true) },
	}
	if r.quick {
		conditions = conditions[:2]
	}
	// Every run has a simulator of its own, in memory, so that all can wait at once.
	runs := r.size(240)
	succeeded := make([]atomic.Int32, len(conditions)*len(clients))
	together(len(succeeded), func(cell int) {
		condition := conditions[cell/len(clients)]
		together(runs, func(run int) {
			o, p := condition.options, pairs()[run%24]
			o.Seed = uint64(run)
			api := sim.New(o)
			if condition.fault.Kind != "" {
				api.Inject(condition.fault)
			}
			id := p.seed(api)
			err := clients[cell%len(clients)](api.Metal.URL(), api.Client())(id, p.to)
			api.Advance(time.Minute)
			if err == nil && api.Metal.Device(id).NetworkType() == p.to {
				succeeded[cell].Add(1)
			}
		})
	})
	r.table("Conversions that succeed under faults", fmt.Sprintf("Fault, %d runs each", runs), "steady", "packngo", "packngo behind go-retryablehttp")
	for i, condition := range conditions {
		cells := []string{condition.name}
		for j := range clients {
			cells = append(cells, percent(float64(succeeded[i*len(clients)+j].Load()), float64(runs)))
		}
		r.row(cells...)
	}
}
