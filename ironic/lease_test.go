package ironic_test

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic"
	"github.com/steady-sdk/steady/sim"
)

var long = flag.Bool("long", false, "try 300 seeds of faults in place of 15")

// cutOffClient reaches the model only while isCutOff is false.
func (m *model) cutOffClient(isCutOff *atomic.Bool) *ironic.Client {
	return m.newClient(through(func(req *http.Request) (*http.Response, error) {
		if isCutOff.Load() {
			return nil, context.Canceled
		}
		return m.Client().Transport.RoundTrip(req)
	}))
}

// convertUntilKilled lets no request of a conversion through after the first step for which isLast holds. It returns the time of that step.
func (m *model) convertUntilKilled(to layout, isLast func(ironic.Step) bool) (killedAt time.Time) {
	var killed atomic.Bool
	options := to.options()
	options.OnStep = func(step ironic.Step) {
		if isLast(step) && !killed.Swap(true) {
			killedAt = time.Now()
		}
	}
	_, _ = m.cutOffClient(&killed).Nodes.ConvertNetworkType(m.t.Context(), "n1", to.Type, options)
	return killedAt
}

func TestProcessesTakeTurns(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			m := newModel(t, sim.Options{Seed: seed, Latency: 20 * time.Millisecond})
			m.addNode("n1")
			var converting atomic.Int32
			var processes sync.WaitGroup
			for i, to := range []layout{hybrid, hybridBonded, layer2Bonded, individual} {
				options := to.options()
				options.OnStep = func(ironic.Step) {
					assert.EqualValues(t, 1, converting.Add(1))
					time.Sleep(time.Second)
					converting.Add(-1)
				}
				options.Verify = func(context.Context, *ironic.Node) error {
					assert.Equal(t, modelWires[to.Type], m.onSwitch("n1"))
					return nil
				}
				processes.Go(func() {
					time.Sleep(time.Duration(uint64(i)*seed*7) * time.Millisecond)
					_, err := m.convert(to.Type, *options)
					assert.NoError(t, err)
				})
			}
			processes.Wait()
			assert.Empty(t, m.get().Problems)
		})
	}
}

// modelWires are what the model's switch has under the five layouts.
var modelWires = map[steady.NetworkType]string{
	layer3.Type: "10, 10", hybrid.Type: "10, 200", hybridBonded.Type: "10 +100, 10 +100", layer2Bonded.Type: "200 +100, 200 +100", individual.Type: "100, 300",
}

func TestSlowHolderKeepsItsLease(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, _ doc) {
		options := hybrid.options()
		options.Verify = func(context.Context, *ironic.Node) error {
			for range 3 { // Each wait is longer than a lease that is not renewed.
				_, err := m.newClient().Nodes.ConvertNetworkType(t.Context(), "n1", layer3.Type, layer3.options())
				assert.ErrorIs(t, err, steady.ErrConflict)
			}
			return nil
		}
		m.mustConvert(hybrid.Type, *options, "10, 200")
	})
}

func TestRenewalWhoseReplyIsLostCounts(t *testing.T) {
	onModel(t, func(_ *testing.T, m *model, _ doc) {
		m.Inject(sim.Fault{Kind: sim.DropAfter, Route: "PUT /ports/*"})
		options := hybrid.options()
		options.OnStep = func(ironic.Step) { time.Sleep(20 * time.Second) }
		m.mustConvert(hybrid.Type, *options, "10, 200")
	})
}

func TestDeadHoldersLeaseEnds(t *testing.T) {
	for steps, finished := 1, false; !finished; steps++ {
		onModel(t, func(t *testing.T, m *model, _ doc) {
			m.trunked("10 +100", "web")
			done := 0
			killedAt := m.convertUntilKilled(layer2Bonded, func(ironic.Step) bool {
				done++
				return done == steps
			})
			finished = killedAt.IsZero()
			if finished {
				return
			}
			options := layer2Bonded.options()
			options.OnStep = func(ironic.Step) { assert.Greater(t, time.Since(killedAt), time.Minute, "a late write can still land") }
			m.mustConvert(layer2Bonded.Type, *options, modelWires[layer2Bonded.Type])
			assert.Len(t, m.ourPorts(), 2)
		})
	}
}

func TestHolderThatLostItsLeaseWritesNoMore(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, _ doc) {
		var isCutOff atomic.Bool
		var pause sync.Once
		options := hybrid.options()
		options.OnStep = func(ironic.Step) {
			pause.Do(func() {
				isCutOff.Store(true)
				_, err := m.newClient().Nodes.ConvertNetworkType(t.Context(), "n1", hybridBonded.Type, hybridBonded.options())
				assert.NoError(t, err)
				isCutOff.Store(false)
			})
		}
		result, err := m.cutOffClient(&isCutOff).Nodes.ConvertNetworkType(t.Context(), "n1", hybrid.Type, options)
		assert.ErrorIs(t, err, steady.ErrConflict)
		assert.Len(t, result.Steps, 1)
		assert.Equal(t, modelWires[hybridBonded.Type], m.onSwitch("n1"))
	})
}

// Each call is a new process with default settings. After a nil the wire must be as asked, and stay so.
func TestFaultsNeverLeaveAWrongWire(t *testing.T) {
	seeds := uint64(15)
	if *long {
		seeds = 300
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { tryFaults(t, seed) })
		})
	}
}

func tryFaults(t *testing.T, seed uint64) {
	m := newModel(t, sim.Options{Seed: seed})
	management := m.addNode("n1")
	layouts := []layout{hybrid, hybridBonded, layer2Bonded, individual, layer3}
	for i := range uint64(3) {
		to := layouts[(seed+i*(1+seed%4))%5]
		m.Inject(sim.Fault{Kind: sim.Random, Kinds: sim.ProxyFaults(), Rate: 0.05, Delay: 50 * time.Second})
		_, err := m.convert(to.Type, *to.options())
		m.ClearFaults()
		require.NotErrorIs(t, err, steady.ErrNotFound)
		if err != nil {
			t.Log(err)
			_, err = m.convert(to.Type, *to.options())
		}
		require.NoError(t, err)
		time.Sleep(2 * time.Minute)
		m.Advance(0)
		require.Empty(t, m.get().Problems)
		require.Equal(t, modelWires[to.Type], m.onSwitch("n1"))
		require.Equal(t, management["id"], m.get().Management.NeutronPort)
		require.Empty(t, m.mustConvert(to.Type, *to.options(), modelWires[to.Type]).Steps)
	}
}

// These tests have a small heap and much garbage, so collecting less often saves a third of their time.
func init() { debug.SetGCPercent(400) }
