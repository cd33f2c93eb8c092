package steady_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

var onlySeed = flag.Uint64("seed", 0, "run only this seed of the Metal fault runs")

// faultWorkflow creates a device and a VLAN, converts twice, attaches the VLAN
// and deletes both. After each call that returns nil it checks the true state.
// Each call that fails is made again, and counts against the first-call rate.
type faultWorkflow struct {
	*metalRig
	dice     *rand.Rand
	failures []error
}

func (w *faultWorkflow) try(call func() error) {
	w.t.Helper()
	for range 20 {
		err := call()
		if err == nil {
			return
		}
		w.failures = append(w.failures, err)
	}
	require.FailNow(w.t, "running again does not finish it", "%v", w.failures[len(w.failures)-1])
}

// create keeps the key of an unknown outcome, and gives the write time to land before it calls again.
func (w *faultWorkflow) create(call func(key string) error) {
	key := ""
	w.try(func() error {
		err := call(key)
		if doubt, ok := errors.AsType[*steady.OutcomeUnknownError](err); ok {
			require.NotEmpty(w.t, doubt.Key, "lost id")
			key = doubt.Key
		}
		return err
	})
}

func (w *faultWorkflow) run(convert bool) {
	const project = sim.MetalProject
	var (
		d     *steady.Device
		vlan  *steady.VLAN
		order = metalOrder
	)
	order.Plan = []string{twoPorts, fourPorts}[w.dice.IntN(2)]
	w.create(func(key string) (err error) {
		order.CreateKey = key
		d, _, err = w.Devices.Create(w.ctx, project, order)
		return err
	})
	w.create(func(key string) (err error) {
		vlan, _, err = w.VLANs.Create(w.ctx, project, steady.VLANCreateRequest{Metro: "da", CreateKey: key})
		return err
	})
	w.try(func() error { _, err := w.Devices.WaitUntilActive(w.ctx, d.ID, nil); return err })
	time.Sleep(time.Hour) // for any write that is still on its way
	require.Len(w.t, w.Metal.Devices(project), 1, "duplicate device")
	require.Len(w.t, w.Metal.VLANs(project), 3, "duplicate VLAN")
	require.Equal(w.t, "active", w.Metal.Device(d.ID).State)
	if !convert {
		return
	}

	var (
		to   steady.NetworkType
		goal *steady.ConvertOptions
	)
	holds := func() {
		w.t.Helper()
		require.True(w.t, meets(w.Metal.Device(d.ID), to, goal), "want %s with %v, have %+v", to, goal.VLANs, w.Metal.Device(d.ID).Ports)
	}
	for _, first := range []int{0, 1} { // the second target is never layer3, so it can take the new VLAN
		to = steady.NetworkTypes()[first+w.dice.IntN(5-first)]
		goal = exactly(w.Metal.Device(d.ID), to, []string{w.a, w.b}[:1+w.dice.IntN(2)]...)
		before := w.Metal.Device(d.ID).Addresses
		w.try(func() error { _, err := w.Devices.ConvertNetworkType(w.ctx, d.ID, to, goal); return err })
		holds()
		if after := w.Metal.Device(d.ID).Addresses; len(before) > 0 && len(after) > 0 {
			require.Equal(w.t, before, after)
		}
	}
	w.try(func() error {
		_, err := w.Devices.AttachVLAN(w.ctx, d.ID, steady.Attachment{Port: dataPort(to), VLANID: vlan.ID})
		return err
	})
	goal.VLANs[dataPort(to)] = append(slices.Clone(goal.VLANs[dataPort(to)]), vlan.ID)
	holds()
	time.Sleep(time.Hour)
	holds()

	w.try(func() error { return w.Devices.DeleteAndWait(w.ctx, d.ID, nil, nil) })
	require.Empty(w.t, w.Metal.Devices(project))
	w.try(func() error { return w.VLANs.DeleteAndWait(w.ctx, vlan.ID, nil) })
	require.Len(w.t, w.Metal.VLANs(project), 2)
}

// faultRun runs seeded workflows with a fifth of all requests faulted, and
// returns the share of them in which every call succeeded at once.
func faultRun(t *testing.T, seeds uint64, delay time.Duration, poll resilient.PollPolicy, convert bool) float64 {
	if !*long {
		seeds /= 100
	}
	if raceDetector {
		seeds = max(seeds/5, 1)
	}
	var clean, total, requests, faulted int
	for seed := uint64(1); seed <= seeds && !t.Failed(); seed++ {
		if *onlySeed != 0 && seed > 1 {
			break
		}
		seed := max(seed, *onlySeed)
		synctest.Test(t, func(t *testing.T) {
			defer func() {
				if t.Failed() {
					t.Logf("failed with -seed %d", seed)
				}
			}()
			w := faultWorkflow{dice: rand.New(rand.NewPCG(seed, 0)), metalRig: newMetalRig(t, sim.Options{
				Seed: seed, Cache: &sim.Cache{}, Lag: sim.Lag{Time: 2 * time.Second, Jitter: seed%2 == 0},
				Metal: sim.MetalOptions{ProvisionTime: 3 * time.Second, BatchTime: time.Second, DeprovisionTime: time.Second},
			}, steady.WithPolling(poll))}
			w.Inject(sim.Fault{Kind: sim.Random, Rate: 0.2, Delay: delay})
			w.run(convert)
			if total++; len(w.failures) == 0 {
				clean++
			} else if convert {
				t.Logf("-seed %d needed another call: %v", seed, w.failures[0])
			}
			for _, req := range w.Requests() {
				if requests++; req.Fault != "" {
					faulted++
				}
			}
		})
	}
	t.Logf("%d of %d workflows succeeded on the first call; %d of %d requests were faulted", clean, total, faulted, requests)
	return float64(clean) / float64(total)
}

func TestMetalFaultRunWithinStatedBounds(t *testing.T) {
	t.Parallel()
	poll := resilient.PollPolicy{Interval: time.Second, MaxStaleness: 2 * time.Second, MaxWriteDelay: 5 * time.Second}
	if rate := faultRun(t, 10_000, 5*time.Second, poll, true); *long {
		assert.GreaterOrEqual(t, rate, 0.999)
	} else {
		assert.GreaterOrEqual(t, rate, 0.95) // so few runs cannot tell more
	}
}

// Here a create can fail with an unknown outcome, since nothing says when to resend. It must never double.
func TestMetalFaultRunWithDefaultsAndLateWrites(t *testing.T) {
	t.Parallel()
	assert.Greater(t, faultRun(t, 10_000, 100*time.Second, resilient.PollPolicy{}, false), 0.5)
}

func TestOutageDoesNotMultiplyTheLoad(t *testing.T) {
	t.Parallel()
	names := []string{"Devices.Get", "Devices.Create", "Devices.Convert", "Devices.UpdateAndWait", "Devices.DeleteAndWait", "Ports.Assign", "Ports.ApplyBatch", "VLANs.Create"}
	if raceDetector {
		names = names[:2]
	}
	for _, name := range names {
		for _, callers := range []int{1, 1000} {
			onMetal(t, fmt.Sprint(name, " from ", callers), sim.Options{}, func(t *testing.T, r *metalRig) {
				var (
					sent atomic.Int32
					all  sync.WaitGroup
				)
				c := r.through(func(*http.Request, metalTransport) (*http.Response, error) {
					sent.Add(1)
					time.Sleep(10 * time.Millisecond)
					return metalReply(503, ""), nil
				})
				for caller := range callers {
					all.Go(func() {
						call := metalCalls(r.ctx, c, fmt.Sprint("id-", caller))[name]
						for range 1000 / callers {
							assert.ErrorContains(t, call(), "503")
						}
					})
				}
				all.Wait()
				assert.LessOrEqual(t, int(sent.Load()), 1500)
				t.Log(sent.Load(), "requests")
			})
		}
	}
}

func TestCancellingStopsEveryWaitAndKeepsTheCause(t *testing.T) {
	for name := range metalCalls(t.Context(), nil, "") {
		onMetal(t, name, sim.Options{}, func(t *testing.T, r *metalRig) {
			ctx, cancel := context.WithCancel(r.ctx)
			time.AfterFunc(50*time.Millisecond, cancel)
			start := time.Now()
			err := metalCalls(ctx, r.answering(502, `{"error":"the real cause"}`), "id")[name]()
			assert.ErrorContains(t, err, "the real cause")
			if name != "Devices.Reboot" { // it has no wait
				assert.ErrorIs(t, err, context.Canceled)
				assert.Equal(t, 50*time.Millisecond, time.Since(start))
			}
			cancel()
		})
	}
}
