package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

// canned answers with one body, so that nearly all of a call's cost is the client's.
type canned []byte

func (c canned) RoundTrip(req *http.Request) (*http.Response, error) {
	return &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(bytes.NewReader(c)), ContentLength: int64(len(c)), Request: req,
	}, nil
}

func (c canned) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", fmt.Sprint(len(c)))
	_, _ = w.Write(c)
}

func costPerGet(r *report) {
	api := sim.New(sim.Options{})
	id := api.Metal.AddDevice(bigDevice()).ID
	path := "/devices/" + id + "?" + deviceQuery
	body := canned(bareBody(api.Client(), api.Metal.URL()+path))
	plain, secure := httptest.NewServer(body), httptest.NewTLSServer(body)
	defer plain.Close()
	defer secure.Close()

	r.table("One Get", "8 KB device", "steady", "bare", "packngo", "steady / bare", "steady / packngo")
	for _, via := range []struct {
		name, url string
		hc        *http.Client
	}{
		{"In memory", api.URL(), &http.Client{Transport: body}},
		{"Loopback", plain.URL, plain.Client()},
		{"Loopback, TLS", secure.URL, secure.Client()},
	} {
		// packngo closes its connection after each call, so it must not share a pool.
		alone := *via.hc
		if pool, ok := alone.Transport.(*http.Transport); ok {
			alone.Transport = pool.Clone()
		}
		ours, theirs := newSteady(via.url, via.hc), newPackngo(via.url, &alone)
		const calls = 100
		repeat := func(get func() string) func() {
			return func() {
				for range calls {
					expect(get() == id, "wrong device")
				}
			}
		}
		took := medians(r.size(31),
			repeat(func() string { d, _, err := ours.Devices.Get(ctx, id, nil); return must(d, err).ID }),
			repeat(func() string { return bareGet[steady.Device](via.hc, via.url+path).ID }),
			repeat(func() string { d, _, err := theirs.Devices.Get(id, nil); return must(d, err).ID }))
		each := func(d time.Duration) string { return fmt.Sprintf("%d µs", d.Microseconds()/calls) }
		r.row(via.name, each(took[0]), each(took[1]), each(took[2]), ratio(took[0], took[1]), ratio(took[0], took[2]))
	}
}

func connections(r *report) {
	api := sim.New(sim.Options{Latency: 2 * time.Millisecond, MaxLog: 100})
	id, nic := api.Metal.AddDevice(sim.MetalDevice{}).ID, api.IONOS.AddNIC(sim.IONOSNIC{})
	var opened atomic.Int64
	server := httptest.NewUnstartedServer(api)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			opened.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	url, each := server.URL+"/metal/v1", r.size(50)

	ours, peers, bare, unpooled := newSteady(url, nil), pooled(), pooled(), &http.Client{Transport: &http.Transport{}}
	r.table("Connections", fmt.Sprintf("64 callers, %d Gets each", each), "Connections opened")
	for _, c := range []struct {
		name string
		get  func()
	}{
		{"steady", func() { _, _, err := ours.Devices.Get(ctx, id, nil); check(err) }},
		{"bare, default pool", func() { bareBody(unpooled, url+"/devices/"+id) }},
		{"bare, pool of 64", func() { bareBody(bare, url+"/devices/"+id) }},
		// A packngo client is not safe to share, so each call has its own, on one pool.
		{"packngo, pool of 64", func() { _, _, err := newPackngo(url, peers).Devices.Get(id, nil); check(err) }},
		{"IONOS SDK, pool of 64", func() {
			_, _, err := newIONOS(server.URL+"/cloudapi/v6", peers).FirewallRulesApi.
				DatacentersServersNicsFirewallrulesGet(ctx, nic.DatacenterID, nic.ServerID, nic.NICID).Execute()
			check(err)
		}},
	} {
		opened.Store(0)
		together(64, func(int) {
			for range each {
				c.get()
			}
		})
		r.row(c.name, fmt.Sprint(opened.Load()))
	}
}
