package main

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/packethost/packngo"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func liveHeap() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties sync.Pools
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

func listing(r *report) {
	api, device, n := start(sim.Options{Latency: 50 * time.Millisecond}), bigDevice(), r.size(10_000)
	defer api.Close()
	for range n {
		api.Metal.AddDevice(device)
	}
	ours, theirs, hc := newSteady(api.Metal.URL(), nil), newPackngo(api.Metal.URL(), pooled()), pooled()

	// Each lister calls atEnd while it holds all that it holds after the last device.
	bare := func(workers int) func(atEnd func()) {
		return func(atEnd func()) {
			var page, seen atomic.Int64
			together(workers, func(int) {
				for p := page.Add(1); p <= int64(n/100); p = page.Add(1) {
					url := fmt.Sprintf("%s/projects/%s/devices?%s&per_page=100&page=%d", api.Metal.URL(), sim.MetalProject, deviceQuery, p)
					seen.Add(int64(len(bareGet[struct{ Devices []steady.Device }](hc, url).Devices)))
				}
			})
			expect(seen.Load() == int64(n), "bare listed %d devices", seen.Load())
			atEnd()
		}
	}
	listers := []struct {
		name string
		list func(atEnd func())
	}{
		{"steady `All`", func(atEnd func()) {
			seen := 0
			for _, err := range ours.Devices.All(ctx, sim.MetalProject, nil) {
				check(err)
				if seen++; seen == n {
					atEnd()
				}
			}
			expect(seen == n, "steady listed %d devices", seen)
		}},
		{"packngo `List`", func(atEnd func()) {
			devices, _, err := theirs.Devices.List(sim.MetalProject, &packngo.ListOptions{PerPage: 100})
			expect(err == nil && len(devices) == n, "packngo listed %d devices: %v", len(devices), err)
			atEnd()
			runtime.KeepAlive(devices)
		}},
		{"bare, a page at a time", bare(1)},
		{"bare, 8 pages at a time, in any order", bare(8)},
	}
	var runs []func()
	for _, l := range listers {
		runs = append(runs, func() { l.list(func() {}) })
	}
	took := medians(r.size(3), runs...)
	r.table("Listing", fmt.Sprintf("%d devices of 8 KB, 100 a page, at 50 ms", n), "Time", "Ratio", "Heap held at the last device")
	for i, l := range listers {
		before, held := liveHeap(), 0.0
		l.list(func() { held = max(liveHeap()-before, 0) })
		r.row(l.name, seconds(took[i]), ratio(took[i], took[0]), fmt.Sprintf("%.1f MB", held/1e6))
	}
}
