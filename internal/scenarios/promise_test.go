package scenarios

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

func TestAGatewaysNotFoundIsNoDeletion(t *testing.T) {
	for _, body := range []string{"404 page not found\n", "", `{"message":"no Route matched"}`, `{"error":"Not Found","path":"/x"}`} {
		Run(t, body, sim.Options{}, func(t *testing.T, r *Rig) {
			for name, call := range Calls(r.Ctx, r.Answering(http.StatusNotFound, body), "id") {
				err := call()
				assert.ErrorContains(t, err, "404", name)
				assert.NotErrorIs(t, err, steady.ErrNotFound, name)
			}
		})
	}
}

func TestANewObjectsNotFoundIsNoDeletion(t *testing.T) {
	for _, status := range []int{503, 404} {
		Run(t, fmt.Sprint("each DELETE gets a ", status), sim.Options{Lag: sim.Lag{Time: 30 * time.Second}}, func(t *testing.T, r *Rig) {
			r.Inject(sim.Fault{Kind: sim.ErrorBefore, Status: status, Route: "DELETE"})
			// The creates stop while reads still miss their objects.
			briefly := func() context.Context {
				ctx, cancel := context.WithTimeout(r.Ctx, time.Second)
				t.Cleanup(cancel)
				return ctx
			}
			d, _, err := r.Devices.Create(briefly(), sim.MetalProject, Order)
			require.ErrorIs(t, err, steady.ErrOutcomeUnknown)
			assert.Error(t, r.Devices.DeleteAndWait(r.Ctx, d.ID, nil, nil))

			v, _, err := r.VLANs.Create(briefly(), sim.MetalProject, steady.VLANCreateRequest{Metro: "da"})
			require.ErrorIs(t, err, steady.ErrOutcomeUnknown)
			_, err = r.VLANs.Delete(r.Ctx, v.ID)
			assert.Error(t, err)
		})
	}
	Run(t, "another client made it, within MaxStaleness", sim.Options{Lag: sim.Lag{Time: time.Minute}}, func(t *testing.T, r *Rig) {
		v, _, err := r.VLANs.Create(r.Ctx, sim.MetalProject, steady.VLANCreateRequest{Metro: "da"})
		require.NoError(t, err)
		r.Inject(sim.Fault{Kind: sim.ErrorBefore, Status: 503, Route: "DELETE"})
		assert.Error(t, r.NewClient(steady.WithPolling(resilient.PollPolicy{MaxStaleness: time.Minute})).VLANs.DeleteAndWait(r.Ctx, v.ID, nil))
	})
}

func TestOneKeyInOneClientMakesOneObjectAtATime(t *testing.T) {
	for name, o := range map[string]sim.Options{
		"lag":           {Lag: sim.Lag{Time: 500 * time.Millisecond}},
		"cache by path": {Cache: &sim.Cache{IgnoreQuery: true, TTL: 30 * time.Second}},
	} {
		Run(t, name, o, func(t *testing.T, r *Rig) {
			order := Order
			order.CreateKey = "k"
			create := func() (deviceID, vlanID string) {
				d, _, err := r.Devices.Create(r.Ctx, "p", order)
				require.NoError(t, err)
				v, _, err := r.VLANs.Create(r.Ctx, "p", steady.VLANCreateRequest{Metro: "da", CreateKey: "k"})
				require.NoError(t, err)
				return d.ID, v.ID
			}
			create()
			device, vlan := create()
			assert.Len(t, r.Writes(), 2)

			time.Sleep(time.Second)
			require.NoError(t, r.Devices.DeleteAndWait(r.Ctx, device, nil, nil))
			_, err := r.VLANs.Delete(r.Ctx, vlan)
			require.NoError(t, err)
			create()
			assert.Len(t, r.Metal.Devices("p"), 1, "a deleted device was adopted")
			assert.Len(t, r.Metal.VLANs("p"), 1, "a deleted VLAN was adopted")
		})
	}
}

// Each replica trails by its own amount, so reads go back in time. No bound is stated.
func TestAClientNeverGoesBackInTime(t *testing.T) {
	t.Parallel()
	for seed := range 200 {
		if !sampled(seed, 5) {
			continue
		}
		o := sim.Options{Seed: uint64(seed), Latency: 30 * time.Millisecond, Lag: sim.Lag{Time: 2 * time.Second, Jitter: true}}
		Run(t, fmt.Sprint(seed), o, func(t *testing.T, r *Rig) {
			d := r.Device(twoPorts, layer3)
			for _, to := range []steady.NetworkType{hybrid, layer3, layer2Bonded, layer3, hybrid} {
				r.MustConvert(r.Client, d, to)
				read, err := r.Devices.GetConsistent(r.Ctx, d.ID, nil)
				require.NoError(t, err)
				require.Equal(t, to, read.NetworkType())
			}

			eth1 := d.Port("eth1").ID
			_, _, err := r.Ports.Assign(r.Ctx, eth1, r.B)
			require.NoError(t, err)
			_, err = r.Devices.DetachVLAN(r.Ctx, d.ID, steady.Attachment{Port: "eth1", VLANID: r.B})
			require.NoError(t, err)
			require.Equal(t, []string{r.A}, r.Metal.Device(d.ID).Port("eth1").VLANs)

			for _, name := range []string{"blue", "green", "blue"} {
				_, err := r.Devices.UpdateAndWait(r.Ctx, d.ID, steady.DeviceUpdateRequest{Hostname: &name})
				require.NoError(t, err)
				read, err := r.Devices.GetConsistent(r.Ctx, d.ID, nil)
				require.NoError(t, err)
				require.Equal(t, name, read.Hostname)
			}
		})
	}
}

func TestHowLongAChangeBackIsTakenForAStaleRead(t *testing.T) {
	Run(t, "by another writer", sim.Options{}, func(t *testing.T, r *Rig) {
		d, start := r.Device(twoPorts, layer2Bonded), time.Now()
		r.MustConvert(r.Client, d, layer3)
		r.MustConvert(r.NewClient(), d, layer2Bonded)
		r.MustConvert(r.Client, d, layer3)
		assert.InDelta(t, time.Minute+2500*time.Millisecond, time.Since(start), float64(2500*time.Millisecond))
	})
	Run(t, "by the client's own plain calls", sim.Options{}, func(t *testing.T, r *Rig) {
		d, start := r.Device(twoPorts, layer3), time.Now()
		_, err := r.Devices.ConvertNetworkType(r.Ctx, d.ID, layer2Individual, nil)
		require.NoError(t, err)
		_, _, err = r.Ports.Bond(r.Ctx, d.Port("bond0").ID, nil)
		require.NoError(t, err)
		_, _, err = r.Ports.ConvertToLayer3(r.Ctx, d.Port("bond0").ID, nil)
		require.NoError(t, err)
		_, err = r.Devices.UpdateAndWait(r.Ctx, d.ID, steady.DeviceUpdateRequest{Locked: new(true)})
		require.NoError(t, err)
		_, _, err = r.Devices.Unlock(r.Ctx, d.ID)
		require.NoError(t, err)
		r.MustConvert(r.Client, d, hybrid)
		assert.Zero(t, time.Since(start))
	})
}

func TestADryRunTakesNoLock(t *testing.T) {
	Run(t, "", sim.Options{}, func(t *testing.T, r *Rig) {
		ctx, cancel := context.WithTimeout(r.Ctx, time.Hour)
		defer cancel()
		id := r.Device(twoPorts, layer3).ID
		_, err := r.Devices.ConvertNetworkType(ctx, id, hybrid, &steady.ConvertOptions{Approve: func(*steady.Device, []steady.Step) error {
			_, err := r.Devices.ConvertNetworkType(ctx, id, hybrid, &steady.ConvertOptions{DryRun: true})
			return err
		}})
		assert.NoError(t, err)
	})
}

func TestAPanicInACallbackReachesTheCallerAndReleasesTheLocks(t *testing.T) {
	approve := steady.ConvertOptions{Approve: func(*steady.Device, []steady.Step) error { panic("boom") }}
	// busterFailingAt panics on one read, which for the second is in another goroutine.
	busterFailingAt := func(read int32) steady.Option {
		var reads atomic.Int32
		return steady.WithCacheBuster(func(url.Values) {
			if reads.Add(1) == read {
				panic("boom")
			}
		})
	}
	for name, call := range map[string]func(r *Rig, ids []string){
		"Approve": func(r *Rig, ids []string) { _, _ = r.Devices.ConvertNetworkType(r.Ctx, ids[0], hybrid, &approve) },
		"OnStep": func(r *Rig, ids []string) {
			_, _ = r.Devices.ConvertNetworkType(r.Ctx, ids[0], hybrid, &steady.ConvertOptions{OnStep: func(steady.Step) { panic("boom") }})
		},
		"a fleet's Approve": func(r *Rig, ids []string) {
			_, _ = r.Devices.ConvertFleet(r.Ctx, ids, hybrid, &steady.FleetOptions{ConvertOptions: approve})
		},
		"a fleet's OnEvent": func(r *Rig, ids []string) {
			_, _ = r.Devices.ConvertFleet(r.Ctx, ids, hybrid, &steady.FleetOptions{Concurrency: 1, OnEvent: func(e steady.FleetEvent) {
				if e.Kind == steady.FleetStep {
					panic("boom")
				}
			}})
		},
		"the cache buster of a port's read": func(r *Rig, ids []string) {
			_, _ = r.NewClient(busterFailingAt(2)).Devices.ConvertNetworkType(r.Ctx, ids[0], hybrid, nil)
		},
		"the cache buster of a page": func(r *Rig, _ []string) { _, _ = ListIDs(r, r.NewClient(busterFailingAt(1)), nil) },
	} {
		Run(t, name, sim.Options{}, func(t *testing.T, r *Rig) {
			ids := r.Fleet(3)
			assert.PanicsWithValue(t, "boom", func() { call(r, ids) })
			assert.LessOrEqual(t, len(r.Writes()), 1, "more devices were started")
			ctx, cancel := context.WithTimeout(r.Ctx, time.Hour)
			defer cancel()
			_, err := r.Devices.ConvertFleet(ctx, ids, layer2Bonded, nil)
			assert.NoError(t, err)
		})
	}
	Run(t, "a Goexit, as from t.Fatal", sim.Options{}, func(t *testing.T, r *Rig) {
		ids, returned := r.Fleet(3), make(chan bool)
		go func() {
			defer close(returned)
			_, _ = r.Devices.ConvertFleet(r.Ctx, ids, hybrid, &steady.FleetOptions{OnEvent: func(steady.FleetEvent) { runtime.Goexit() }})
			returned <- true
		}()
		assert.False(t, <-returned)
	})
}
