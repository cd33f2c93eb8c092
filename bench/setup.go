package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"github.com/packethost/packngo"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

var ctx = context.Background()

// must ends the run: a figure from a client that failed would be a false one.
func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func expect(ok bool, format string, args ...any) {
	if !ok {
		check(fmt.Errorf(format, args...))
	}
}

// start keeps a short log, so that the simulator's memory does not count against a client.
func start(o sim.Options) *sim.Server {
	if o.MaxLog == 0 {
		o.MaxLog = 100
	}
	return must(sim.Start(o))
}

// newSteady has default settings. A nil hc leaves it its own transport.
func newSteady(url string, hc *http.Client, opts ...steady.Option) *steady.Client {
	return must(steady.NewClient(append(opts, steady.WithMetal(url, sim.DefaultToken), steady.WithHTTPClient(hc))...))
}

func newPackngo(url string, hc *http.Client) *packngo.Client {
	return must(packngo.NewClientWithBaseURL("", sim.DefaultToken, hc, url+"/"))
}

// retrying puts go-retryablehttp, with its defaults, in front of hc.
func retrying(hc *http.Client) *http.Client {
	c := retryablehttp.NewClient()
	c.HTTPClient, c.Logger = hc, nil
	return c.StandardClient()
}

// pooled is net/http at its best for these loads.
func pooled() *http.Client { return &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}} }

const (
	deviceQuery = "include=facility,metro,virtual_networks,native_virtual_network"
	portQuery   = "include=virtual_networks,native_virtual_network"
)

func bareBody(hc *http.Client, url string) []byte { return bareSend(hc, http.MethodGet, url, "") }

func bareSend(hc *http.Client, method, url, body string) []byte {
	var payload io.Reader
	if body != "" {
		payload = strings.NewReader(body)
	}
	req := must(http.NewRequestWithContext(ctx, method, url, payload))
	if payload != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	req.Header.Set("X-Auth-Token", sim.DefaultToken)
	resp, err := hc.Do(req)
	check(err)
	defer func() { _ = resp.Body.Close() }()
	expect(resp.StatusCode == http.StatusOK, "%s %s: %s", method, url, resp.Status)
	return must(io.ReadAll(resp.Body))
}

func bareGet[T any](hc *http.Client, url string) (v T) {
	check(json.Unmarshal(bareBody(hc, url), &v))
	return v
}

// bigDevice is a device whose JSON is 8 KB: provisioning events bring it near, and its description does the rest.
func bigDevice() sim.MetalDevice {
	api, d := sim.New(sim.Options{}), sim.MetalDevice{Events: 24, Description: "."}
	size := len(bareBody(api.Client(), api.Metal.URL()+"/devices/"+api.Metal.AddDevice(d).ID+"?"+deviceQuery))
	d.Description = strings.Repeat(".", 1+8192-size)
	return d
}

func timed(f func()) time.Duration {
	begin := time.Now()
	f()
	return time.Since(begin)
}

// medians times each function in turn, so many rounds over, so that noise hits all alike.
func medians(rounds int, fs ...func()) []time.Duration {
	samples := make([][]time.Duration, len(fs))
	for range rounds {
		for i, f := range fs {
			samples[i] = append(samples[i], timed(f))
		}
	}
	out := make([]time.Duration, len(fs))
	for i, s := range samples {
		slices.Sort(s)
		out[i] = s[len(s)/2]
	}
	return out
}

func together(n int, f func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { f(i) })
	}
	all.Wait()
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }

func ratio(a, b time.Duration) string { return fmt.Sprintf("%.2f", float64(a)/float64(b)) }

func percent(part, whole float64) string { return fmt.Sprintf("%.1f%%", 100*part/whole) }
