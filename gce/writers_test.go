package gce_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

var processes atomic.Int64

// process returns a client that shares neither memory nor locks with any other.
func (w world) process(t *testing.T) *gce.Client {
	host := fmt.Sprintf("http://process-%d.test", processes.Add(1))
	c, err := gce.NewClient(strings.Replace(w.sim.GCE.URL(), w.sim.URL(), host, 1), w.sim.GCE.Client())
	require.NoError(t, err)
	return c
}

// underLag runs test for several seeds at each kind of lag.
func underLag(t *testing.T, test func(*testing.T, world, *rand.Rand)) {
	for _, lag := range []sim.Lag{{}, {Time: 500 * time.Millisecond}, {Time: 10 * time.Second}, {Time: 10 * time.Second, Jitter: true}} {
		t.Run(fmt.Sprint(lag), func(t *testing.T) {
			for seed := range uint64(15) {
				inWorld(t, sim.Options{Seed: seed + 1, Lag: lag, Latency: 50 * time.Millisecond}, func(t *testing.T, w world) {
					test(t, w, rand.New(rand.NewPCG(seed, 1)))
				})
			}
		})
	}
}

// together runs a job in each of two processes that start within three seconds.
func (w world) together(t *testing.T, dice *rand.Rand, job func(c *gce.Client, i int) error) error {
	w.sim.GCE.SetOperationTime(time.Second)
	var jobs sync.WaitGroup
	errs := make([]error, 2)
	for i := range errs {
		c := w.process(t)
		jobs.Go(func() { errs[i] = job(c, i) })
		time.Sleep(time.Duration(dice.Int64N(int64(3 * time.Second))))
	}
	jobs.Wait()
	return errors.Join(errs...)
}

func TestTwoProcessesKeepBothPeersOrConflict(t *testing.T) {
	underLag(t, func(t *testing.T, w world, dice *rand.Rand) {
		err := w.together(t, dice, func(c *gce.Client, i int) error {
			_, err := c.Peers.Create(t.Context(), edge, peer(fmt.Sprint("p", i), 65001))
			return err
		})
		if len(w.peers()) == 2 {
			require.NoError(t, err)
		} else {
			require.ErrorIs(t, err, resilient.ErrConflict)
		}
	})
}

func TestTwoProcessesApplyOnePeerWithoutConflict(t *testing.T) {
	underLag(t, func(t *testing.T, w world, dice *rand.Rand) {
		require.NoError(t, w.together(t, dice, func(c *gce.Client, _ int) error {
			p := peer("a", 65001)
			p.IPAddress, p.PeerIPAddress = "169.254.1.1", "169.254.1.2"
			_, err := c.Peers.Apply(t.Context(), edge, p)
			return err
		}))
	})
}

func TestNextProcessKeepsEarlierPeers(t *testing.T) {
	underLag(t, func(t *testing.T, w world, _ *rand.Rand) {
		for _, name := range []string{"a", "b", "c"} {
			_, err := w.process(t).Peers.Apply(t.Context(), edge, peer(name, 65001))
			require.NoError(t, err)
		}
		require.Len(t, w.peers(), 3)
	})
}

func TestAnotherToolsWriteInBetweenIsAConflict(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		w.sim.Inject(sim.Fault{Kind: sim.Rival, Route: "PATCH", Times: 1, Do: func() {
			w.sim.GCE.Edit(edge.String(), func(r map[string]any) { r["bgpPeers"] = []any{map[string]any{"name": "rival", "peerAsn": 1}} })
		}})
		_, err := w.Peers.Apply(t.Context(), edge, peer("a", 65001))
		require.ErrorIs(t, err, resilient.ErrConflict)
		assert.ErrorContains(t, err, "operation-")
	})
}

func TestGateways404DoesNotHideAnotherWriter(t *testing.T) {
	for skip := range 2 {
		inWorld(t, sim.Options{}, func(t *testing.T, w world) {
			rival := func() {
				w.sim.GCE.Edit(edge.String(), func(r map[string]any) { r["bgpPeers"] = []any{map[string]any{"name": "rival", "peerAsn": 1}} })
			}
			w.sim.Inject(
				sim.Fault{Kind: sim.HTMLBefore, Status: http.StatusNotFound, Route: "GET /operations", Skip: skip, Times: 1},
				sim.Fault{Kind: sim.Rival, Route: "PATCH", Times: 1, Do: rival},
			)
			_, err := w.Peers.Apply(t.Context(), edge, peer("a", 65001))
			require.ErrorIs(t, err, resilient.ErrConflict, "read %d of the log", skip+1)
		})
	}
}

func TestStoppedProcessesOperationIsAwaited(t *testing.T) {
	cache := &sim.Cache{IgnoreQuery: true, TTL: 40 * time.Second, Routes: []string{"/routers/*"}}
	inWorld(t, sim.Options{Cache: cache}, func(t *testing.T, w world) {
		w.sim.GCE.SetOperationTime(10 * time.Second)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := w.process(t).Peers.Create(ctx, edge, peer("a", 65001))
		require.ErrorIs(t, err, resilient.ErrOutcomeUnknown)
		_, err = w.process(t).Peers.Create(t.Context(), edge, peer("b", 65001))
		require.NoError(t, err)
		assert.Len(t, w.peers(), 2, "the operation's stamp shows that the cached router is from before it")
	})
}

func TestHealthyAPICostsTheNextProcessNoSleep(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		w.sim.GCE.SetOperationTime(0)
		start := time.Now()
		for _, asn := range []uint32{1, 2, 1, 2} {
			_, err := w.process(t).Peers.Apply(t.Context(), edge, peer("a", asn))
			require.NoError(t, err)
		}
		require.NoError(t, w.process(t).Peers.Delete(t.Context(), edge, "a"))
		_, err := w.process(t).Peers.Create(t.Context(), edge, peer("a", 1))
		require.NoError(t, err)
		assert.Zero(t, time.Since(start))
	})
}

func TestRoleThatCannotListOperationsWritesNothing(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		w.sim.Inject(sim.Fault{Kind: sim.ErrorBefore, Route: "GET /operations", Status: http.StatusForbidden})
		_, err := w.Peers.Create(t.Context(), edge, peer("a", 65001))
		require.ErrorContains(t, err, "compute.regionOperations.list")
		assert.Empty(t, w.sim.Writes())
	})
}

func TestServerThatRefusesTheFilterOfOperationsIsStillWrittenTo(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		w.sim.Inject(sim.Fault{Kind: sim.ErrorBefore, Route: "GET /operations", Status: http.StatusBadRequest})
		w.create(t, peer("a", 65001))
	})
}

func TestLateWriteUndoesNoLaterCall(t *testing.T) {
	late := sim.Fault{Kind: sim.LateWrite, Route: "PATCH", Times: 1, Delay: 50 * time.Second}
	t.Run("of the same client", func(t *testing.T) {
		inWorld(t, sim.Options{}, func(t *testing.T, w world) {
			w.sim.Inject(late)
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			_, err := w.Peers.Create(ctx, edge, peer("a", 65001))
			require.ErrorIs(t, err, resilient.ErrOutcomeUnknown)
			w.create(t, peer("b", 65001))
			w.sim.Advance(time.Hour)
			assert.Len(t, w.peers(), 2)
		})
	})
	t.Run("after a second plan with another requestId", func(t *testing.T) {
		inWorld(t, sim.Options{}, func(t *testing.T, w world) {
			w.sim.Inject(late, sim.Fault{Kind: sim.Busy, Route: "PATCH", Times: 1})
			time.AfterFunc(time.Millisecond, func() {
				w.sim.GCE.Edit(edge.String(), func(r map[string]any) { r["bgpPeers"] = []any{map[string]any{"name": "rival", "peerAsn": 1}} })
			})
			_, err := w.Peers.Create(t.Context(), edge, peer("a", 65001))
			require.ErrorIs(t, err, resilient.ErrConflict, "the late write has dropped the rival's peer")
			w.create(t, peer("b", 65001))
			w.sim.Advance(time.Hour)
			assert.Contains(t, w.peers(), "b")
		})
	})
}

func TestDeleteWhoseSecondPlanFindsThePeerGone(t *testing.T) {
	for delay := 50 * time.Millisecond; delay < time.Second; delay += 50 * time.Millisecond {
		inWorld(t, sim.Options{}, func(t *testing.T, w world) {
			w.create(t, peer("a", 65001))
			w.sim.Inject(sim.Fault{Kind: sim.LateWrite, Route: "PATCH", Times: 1, Delay: delay}, sim.Fault{Kind: sim.Busy, Route: "PATCH", Times: 1})
			require.NoError(t, w.Peers.Delete(t.Context(), edge, "a"))
			assert.Empty(t, w.peers())
		})
	}
}
