package conformance

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

// Each device needs one write, and the cache freezes when half of them have been sent.
func TestCacheFreezesHalfwayThroughAFleet(t *testing.T) {
	const devices = 40
	for name, c := range map[string]struct {
		cache    sim.Cache
		finishes bool
	}{
		"keyed by URL":                 {sim.Cache{}, true},
		"by path, on the device route": {sim.Cache{IgnoreQuery: true, Routes: []string{"/devices/*"}}, true},
		"by path, on every route":      {sim.Cache{IgnoreQuery: true}, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSimulator(sim.Options{Latency: 10 * time.Millisecond}, time.Second)
				w := &world{t: t, sim: s, origin: s.URL(), http: s.Client()}
				w.connect()
				for range devices {
					s.Metal.AddDevice(sim.MetalDevice{})
				}
				s.Inject(sim.Fault{Kind: sim.Rival, Route: "POST", Skip: devices / 2, Times: 1, Do: func() { s.SetCache(&c.cache) }})
				convert := func() (converted int, err error) {
					results, err := w.steady.Devices.ConvertFleet(t.Context(), w.deviceIDs(), steady.NetworkTypeHybrid, &steady.FleetOptions{Concurrency: 4})
					require.Len(t, results, devices)
					for _, result := range results {
						if result.Err != nil {
							assert.ErrorIs(t, result.Err, steady.ErrNotConverged)
							continue
						}
						converted++
						assert.Equal(t, "hybrid", s.Metal.Device(result.DeviceID).NetworkType())
					}
					return converted, err
				}

				converted, err := convert()
				t.Logf("%d of %d devices confirmed, in %d requests", converted, devices, len(s.Requests()))
				assert.Equal(t, c.finishes, err == nil, "the error is %v", err)
				assert.GreaterOrEqual(t, converted, devices/2-4)

				s.SetCache(nil)
				converted, err = convert()
				require.NoError(t, err)
				assert.Equal(t, devices, converted)
				assert.Len(t, s.Writes(), devices, "no write is sent twice")
			})
		})
	}
}
