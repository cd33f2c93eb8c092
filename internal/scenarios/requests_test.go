package scenarios

import (
	"fmt"
	"net"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

// packngo takes 145 requests for the conversions that it can do, and 5 for each device of this fleet.
func TestFewerRequestsThanPackngo(t *testing.T) {
	t.Parallel()
	healthy := sim.Options{Latency: 20 * time.Millisecond}
	Run(t, "24 conversions", healthy, func(t *testing.T, r *Rig) {
		types := []steady.NetworkType{layer3, hybrid, layer2Bonded, layer2Individual}
		for _, plan := range []string{twoPorts, fourPorts} {
			for _, from := range types {
				for _, to := range types {
					if from != to {
						_, err := r.Devices.ConvertNetworkType(r.Ctx, r.Device(plan, from).ID, to, nil)
						require.NoError(t, err)
					}
				}
			}
		}
		t.Log(len(r.Requests()), "requests")
		assert.LessOrEqual(t, len(r.Requests()), 145)
	})
	Run(t, "1,000 devices", healthy, func(t *testing.T, r *Rig) {
		_, err := r.Devices.ConvertFleet(r.Ctx, r.Fleet(1000), hybrid, &steady.FleetOptions{Concurrency: 64})
		require.NoError(t, err)
		t.Log(len(r.Requests()), "requests")
		assert.LessOrEqual(t, len(r.Requests()), 3600)
	})
}

func TestWhenThePortsAreAsked(t *testing.T) {
	convert := func(r *Rig, from, to steady.NetworkType, o *steady.ConvertOptions) {
		_, _ = r.Devices.ConvertNetworkType(r.Ctx, r.Device(twoPorts, from).ID, to, o)
	}
	for name, c := range map[string]struct {
		options  []steady.Option
		before   func(r *Rig)
		from, to steady.NetworkType
		dryRun   bool
		asked    bool
	}{
		"the route has just shown a write": {from: layer3, to: hybrid},
		"that was long ago":                {from: layer3, to: hybrid, asked: true, before: func(*Rig) { time.Sleep(5 * time.Second) }},
		"an empty plan":                    {from: hybrid, to: hybrid, asked: true},
		"a destructive plan":               {from: layer3, to: layer2Bonded, asked: true},
		"a refused plan":                   {from: layer3, to: hybridBonded, asked: true},
		"a dry run":                        {from: layer3, to: hybrid, dryRun: true, asked: true},
		"more confirmations are wanted": {from: layer3, to: hybrid, asked: true,
			options: []steady.Option{steady.WithPolling(resilient.PollPolicy{Confirmations: 2})}},
		"a write has just failed": {from: layer3, to: hybrid, asked: true, before: func(r *Rig) {
			r.Inject(sim.Fault{Kind: sim.ErrorBefore, Status: 403, Route: "POST", Times: 1})
			convert(r, layer3, hybrid, nil)
		}},
		"a read was stale lately": {from: layer3, to: hybrid, asked: true, before: func(r *Rig) {
			r.SetLag(sim.Lag{Reads: 1})
			convert(r, layer3, hybrid, nil)
			r.SetLag(sim.Lag{})
			convert(r, layer3, hybrid, nil)
		}},
	} {
		Run(t, name, sim.Options{}, func(t *testing.T, r *Rig) {
			r.Client = r.NewClient(c.options...)
			convert(r, layer3, hybrid, nil)
			require.NotEmpty(t, r.Requests("GET /ports/*"), "a new client trusts nothing")
			if c.before != nil {
				c.before(r)
			}
			r.ClearRequests()
			convert(r, c.from, c.to, &steady.ConvertOptions{DryRun: c.dryRun})
			assert.Equal(t, c.asked, len(r.Requests("GET /ports/*")) > 0)
		})
	}
}

func TestACacheFreezesHalfwayThroughAFleet(t *testing.T) {
	t.Parallel()
	for name, cache := range map[string]*sim.Cache{
		"by URL":                 {},
		"device routes, by path": {IgnoreQuery: true, Routes: DeviceRoutes},
		"all routes, for 20s":    {IgnoreQuery: true, TTL: 20 * time.Second},
	} {
		for _, to := range steady.NetworkTypes() {
			Run(t, fmt.Sprint(name, " to ", to), sim.Options{Latency: 20 * time.Millisecond}, func(t *testing.T, r *Rig) {
				var ids []string
				for i := range 40 {
					ids = append(ids, r.Device([]string{twoPorts, fourPorts}[i%2], steady.NetworkTypes()[i%5]).ID)
				}
				o := &steady.FleetOptions{Concurrency: 4, ConvertOptions: *Exactly(r.Metal.Device(ids[0]), to, r.A)}
				o.OnEvent = func(e steady.FleetEvent) {
					if e.Kind == steady.FleetFinished && e.Finished == len(ids)/2 {
						r.SetCache(cache)
					}
				}
				results, err := r.Devices.ConvertFleet(r.Ctx, ids, to, o)
				require.NoError(t, err)
				steps := 0
				for _, result := range results {
					assert.True(t, Meets(r.Metal.Device(result.DeviceID), to, &o.ConvertOptions))
					steps += len(result.Conversion.Steps)
				}
				assert.Len(t, r.Writes(), steps, "a stale read caused a write")
			})
		}
	}
}

// The device route freezes just after it has earned trust, and another writer then changes the device.
func TestAPlanFromATrustedStaleReadIsPutRight(t *testing.T) {
	t.Parallel()
	types := []steady.NetworkType{layer3, hybrid, layer2Bonded, layer2Individual}
	for _, cached := range types {
		for _, truth := range types {
			for _, to := range types {
				Run(t, fmt.Sprint("reads ", cached, ", is ", truth, ", to ", to), sim.Options{}, func(t *testing.T, r *Rig) {
					r.MustConvert(r.Client, r.Device(twoPorts, layer3), hybrid)
					r.SetCache(&sim.Cache{IgnoreQuery: true, Routes: DeviceRoutes})
					id := r.Device(twoPorts, cached).ID
					_, _, err := r.Devices.Get(r.Ctx, id, nil)
					require.NoError(t, err)
					r.Metal.EditDevice(id, func(d *sim.MetalDevice) { d.SetNetworkType(string(truth)) })
					addresses := r.Metal.Device(id).Addresses

					_, err = r.Devices.ConvertNetworkType(r.Ctx, id, to, nil)
					require.NoError(t, err)
					assert.Equal(t, to, r.TrueType(id))
					if after := r.Metal.Device(id); len(addresses) > 0 && after.Layer3() {
						assert.Equal(t, addresses, after.Addresses)
					}
				})
			}
		}
	}
}

func TestAFleetRidesOutAShortOutage(t *testing.T) {
	Run(t, "", sim.Options{Latency: 20 * time.Millisecond}, func(t *testing.T, r *Rig) {
		start := time.Now()
		c := r.Through(func(req *http.Request, send Transport) (*http.Response, error) {
			if at := time.Since(start); at > 100*time.Millisecond && at < 1100*time.Millisecond {
				time.Sleep(time.Millisecond)
				return nil, &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
			}
			return send(req)
		})
		_, err := c.Devices.ConvertFleet(r.Ctx, r.Fleet(200), hybrid, &steady.FleetOptions{Concurrency: 64})
		assert.NoError(t, err)
	})
}
