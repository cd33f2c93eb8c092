package scenarios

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
	*Rig
	dice     *rand.Rand
	failures []error
}

func (w *faultWorkflow) try(call func() error) {
	w.T.Helper()
	for range 20 {
		err := call()
		if err == nil {
			return
		}
		w.failures = append(w.failures, err)
	}
	require.FailNow(w.T, "running again does not finish it", "%v", w.failures[len(w.failures)-1])
}

// create keeps the key of an unknown outcome, and gives the write time to land before it calls again.
func (w *faultWorkflow) create(call func(key string) error) {
	key := ""
	w.try(func() error {
		err := call(key)
		if doubt, ok := errors.AsType[*steady.OutcomeUnknownError](err); ok {
			require.NotEmpty(w.T, doubt.Key, "lost id")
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
		order = Order
	)
	order.Plan = []string{twoPorts, fourPorts}[w.dice.IntN(2)]
	w.create(func(key string) (err error) {
		order.CreateKey = key
		d, _, err = w.Devices.Create(w.Ctx, project, order)
		return err
	})
	w.create(func(key string) (err error) {
		vlan, _, err = w.VLANs.Create(w.Ctx, project, steady.VLANCreateRequest{Metro: "da", CreateKey: key})
		return err
	})
	w.try(func() error { _, err := w.Devices.WaitUntilActive(w.Ctx, d.ID, nil); return err })
	time.Sleep(time.Hour) // for any write that is still on its way
	require.Len(w.T, w.Metal.Devices(project), 1, "duplicate device")
	require.Len(w.T, w.Metal.VLANs(project), 3, "duplicate VLAN")
	require.Equal(w.T, "active", w.Metal.Device(d.ID).State)
	if !convert {
		return
	}

	var (
		to   steady.NetworkType
		goal *steady.ConvertOptions
	)
	holds := func() {
		w.T.Helper()
		require.True(w.T, Meets(w.Metal.Device(d.ID), to, goal), "want %s with %v, have %+v", to, goal.VLANs, w.Metal.Device(d.ID).Ports)
	}
	for _, first := range []int{0, 1} { // the second target is never layer3, so it can take the new VLAN
		to = steady.NetworkTypes()[first+w.dice.IntN(5-first)]
		goal = Exactly(w.Metal.Device(d.ID), to, []string{w.A, w.B}[:1+w.dice.IntN(2)]...)
		before := w.Metal.Device(d.ID).Addresses
		w.try(func() error { _, err := w.Devices.ConvertNetworkType(w.Ctx, d.ID, to, goal); return err })
		holds()
		if after := w.Metal.Device(d.ID).Addresses; len(before) > 0 && len(after) > 0 {
			require.Equal(w.T, before, after)
		}
	}
	w.try(func() error {
		_, err := w.Devices.AttachVLAN(w.Ctx, d.ID, steady.Attachment{Port: DataPort(to), VLANID: vlan.ID})
		return err
	})
	goal.VLANs[DataPort(to)] = append(slices.Clone(goal.VLANs[DataPort(to)]), vlan.ID)
	holds()
	time.Sleep(time.Hour)
	holds()

	w.try(func() error { return w.Devices.DeleteAndWait(w.Ctx, d.ID, nil, nil) })
	require.Empty(w.T, w.Metal.Devices(project))
	w.try(func() error { return w.VLANs.DeleteAndWait(w.Ctx, vlan.ID, nil) })
	require.Len(w.T, w.Metal.VLANs(project), 2)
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
			w := faultWorkflow{dice: rand.New(rand.NewPCG(seed, 0)), Rig: NewRig(t, sim.Options{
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
			Run(t, fmt.Sprint(name, " from ", callers), sim.Options{}, func(t *testing.T, r *Rig) {
				var (
					sent atomic.Int32
					all  sync.WaitGroup
				)
				c := r.Through(func(*http.Request, Transport) (*http.Response, error) {
					sent.Add(1)
					time.Sleep(10 * time.Millisecond)
					return Reply(503, ""), nil
				})
				for caller := range callers {
					all.Go(func() {
						call := Calls(r.Ctx, c, fmt.Sprint("id-", caller))[name]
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
	for name := range Calls(t.Context(), nil, "") {
		Run(t, name, sim.Options{}, func(t *testing.T, r *Rig) {
			ctx, cancel := context.WithCancel(r.Ctx)
			time.AfterFunc(50*time.Millisecond, cancel)
			start := time.Now()
			err := Calls(ctx, r.Answering(502, `{"error":"the real cause"}`), "id")[name]()
			assert.ErrorContains(t, err, "the real cause")
			if name != "Devices.Reboot" { // it has no wait
				assert.ErrorIs(t, err, context.Canceled)
				assert.Equal(t, 50*time.Millisecond, time.Since(start))
			}
			cancel()
		})
	}
}

// The client is stopped at each of its requests in turn, before and after the API handles it.
func TestAnyInterruptedConversionResumes(t *testing.T) {
	t.Parallel()
	eachPair(t, sim.Options{Cache: &sim.Cache{}, Metal: sim.MetalOptions{BatchTime: 300 * time.Millisecond}}, func(t *testing.T, r *Rig, plan string, from, to steady.NetworkType) {
		for stopAt, finished := 0, false; !finished; stopAt++ {
			if !sampled(stopAt+len(from)+len(to), 5) {
				continue
			}
			d := r.Device(plan, from, func(d *sim.MetalDevice) {
				if from != layer3 {
					d.Port(DataPort(from)).VLANs = []string{r.A}
				}
			})
			o := Exactly(d, to, r.A, r.B)
			if plan == twoPorts && to != layer3 && to != hybridBonded {
				o.NativeVLANs[DataPort(to)] = r.B
			}
			ctx, stop := context.WithCancel(r.Ctx)
			var requests atomic.Int32
			dying := r.Through(func(req *http.Request, send Transport) (*http.Response, error) {
				if int(requests.Add(1))-1 != stopAt/2 {
					return send(req)
				}
				if stopAt%2 == 1 {
					if resp, err := send(req); err == nil {
						_ = resp.Body.Close()
					}
				}
				stop()
				return nil, ctx.Err()
			})
			c, err := dying.Devices.ConvertNetworkType(ctx, d.ID, to, o)
			stop()
			finished = err == nil
			if !finished {
				require.ErrorIs(t, err, context.Canceled)
				require.Equal(t, c.InDoubt != nil, errors.Is(err, steady.ErrOutcomeUnknown))
				_, err = r.NewClient().Devices.ConvertNetworkType(r.Ctx, d.ID, to, o)
				require.NoError(t, err, "stopped at %d", stopAt)
			}
			time.Sleep(time.Second) // lets a batch of the first client land
			end := r.Metal.Device(d.ID)
			require.True(t, Meets(end, to, o), "stopped at %d: %+v", stopAt, end.Ports)
			if d.Layer3() && end.Layer3() {
				require.Equal(t, d.Addresses, end.Addresses)
			}
		}
	})
}

func TestEachSingleFaultIsSurvived(t *testing.T) {
	t.Parallel()
	bounds := resilient.PollPolicy{MaxStaleness: time.Second, MaxWriteDelay: 5 * time.Second}
	for _, kind := range sim.AllFaults() {
		for skip := range 5 {
			for name, policy := range map[string]resilient.PollPolicy{"defaults": {}, "stated bounds": bounds} {
				Run(t, fmt.Sprint(kind, " at write ", skip, " with ", name), sim.Options{Cache: &sim.Cache{}}, func(t *testing.T, r *Rig) {
					d := r.Device(twoPorts, layer2Individual, WithVLANs("eth1", r.A))
					o := Exactly(d, hybrid, r.A, r.B)
					r.Inject(sim.Fault{Kind: kind, Route: "POST", Skip: skip, Times: 1, Delay: 5 * time.Second})
					c := r.NewClient(steady.WithPolling(policy))
					_, err := c.Devices.ConvertNetworkType(r.Ctx, d.ID, hybrid, o)
					if errors.Is(err, steady.ErrNotConverged) && policy != bounds && (kind == sim.FalseSuccess || kind == sim.NoEffect) {
						// With no bound on staleness, a write that claims success looks like a stale read.
						_, err = c.Devices.ConvertNetworkType(r.Ctx, d.ID, hybrid, o)
					}
					require.NoError(t, err)
					time.Sleep(time.Minute)
					assert.True(t, Meets(r.Metal.Device(d.ID), hybrid, o), "%+v", r.Metal.Device(d.ID).Ports)
				})
			}
		}
	}
}
