package conformance

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

var seeds = flag.Int("seeds", 0, "how many seeds to run; the default is 8, or 1,000 with -long")

// seedCount is how many seeds each row gets.
func seedCount() int {
	switch {
	case *seeds > 0:
		return *seeds
	case *long:
		return 1000
	}
	return 8
}

// TestEveryWrite runs each row once for each seed. The seed picks the cell of the matrix, and
// where the faults fall. 1,000 seeds take each row through every cell with default
// settings, and then through a sample of those with stated bounds.
func TestEveryWrite(t *testing.T) {
	require.Less(t, len(matrix(defaults)), 1000, "some cells with default settings would be left out")
	totals := newTally(t)
	for _, r := range table() {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			cells := shuffledMatrix(r.name)
			for seed := range seedCount() {
				c := cells[seed%len(cells)]
				t.Run(fmt.Sprintf("%04d,%s", seed, c), func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) { runCell(t, r, c, seed, totals) })
				})
			}
		})
	}
}

// cloud is a simulator behind a gateway, under the conditions of one cell.
type cloud struct {
	*world
	gateway *sim.Proxy
	options sim.Options
}

// newCloud has no lag until startLag, so that every read shows what is seeded.
func newCloud(t *testing.T, c conditions, seed int, dice *rand.Rand) cloud {
	options := c.staleness.options(pickLength(dice))
	options.Seed, options.Latency = uint64(seed), max(options.Latency, time.Duration(dice.IntN(3))*25*time.Millisecond)
	unlagged := options
	unlagged.Lag = sim.Lag{}
	s := newSimulator(unlagged, time.Second)
	// The gateway's JSON is that of a router with no such route, and no vendor's error shape.
	gateway := sim.Wrap(s, sim.Options{Seed: options.Seed, ErrorBody: func(int, string) any {
		return map[string]string{"message": "no Route matched with those values"}
	}})
	w := &world{t: t, sim: s, origin: s.URL(), http: s.Client(), poll: c.bounds.poll}
	if c.kind == gatewayHTML404 || c.kind == gatewayJSON404 {
		w.http = gateway.Client()
	}
	return cloud{w, gateway, options}
}

func (c cloud) startLag() {
	time.Sleep(quietTime)
	c.sim.SetLag(c.options.Lag)
}

func (c cloud) faultHasHit() bool {
	return slices.ContainsFunc(append(c.sim.Requests(), c.gateway.Requests()...), func(r sim.Request) bool { return r.Fault != "" })
}

func (c cloud) clearFaults() {
	c.sim.ClearFaults()
	c.gateway.ClearFaults()
}

func runCell(t *testing.T, r row, c conditions, seed int, totals *tally) {
	dice := diceFor(r.name, seed)
	cloud := newCloud(t, c, seed, dice)
	w := cloud.world
	stopper := &stopper{next: w.http.Transport}
	w.http = &http.Client{Transport: stopper}
	w.connect()
	tr := &trial{
		world: w, scenario: r.prepare(w), processes: c.processes, calm: cloud.clearFaults,
		retriesAtOnce: !c.staleness.frozen && dice.IntN(4) > 0, unfinishable: c.kind == sim.FailProvision,
	}
	cloud.startLag()
	if cloud.options.Cache != nil {
		fillCache(w, r, cloud.options.Seed)
	}
	tr.faulted = func() bool { return cloud.faultHasHit() || c.staleness.frozen }
	thawed := false
	tr.disturb = func(next step) {
		if thawed {
			w.sim.SetCache(cloud.options.Cache)
			thawed = false
		}
		for _, f := range placeFault(c.kind, dice) {
			inject(w.sim, cloud.gateway, f, next)
		}
	}
	tr.stopLater = func(stop func()) { stopper.arm(dice.IntN(4), stop) }
	tr.wait = func() {
		time.Sleep(quietTime)
		if c.staleness.frozen {
			w.sim.SetCache(nil)
			thawed = true
		}
	}

	v := tr.run()
	totals.add("runs", true)
	totals.add("runs with default settings", c.bounds == defaults)
	totals.add("runs in which a fault hit", cloud.faultHasHit())
	totals.add("runs in which a call failed or was stopped, and was made again", tr.failedCalls > 0)
	totals.judge(t, limitOf(c), w.sim, v, func() string { return tr.story(v) })
}

// stopper stops a call while one of its requests is under way: the first write, or one of the few after it.
type stopper struct {
	next http.RoundTripper

	mu      sync.Mutex
	stop    func() // It is nil unless the stopper is armed.
	written bool
	left    int
}

func (s *stopper) arm(requestsAfterWrite int, stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop, s.written, s.left = stop, false, requestsAfterWrite
}

func (s *stopper) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := s.next.RoundTrip(req)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written = s.written || req.Method != http.MethodGet
	if s.stop == nil || !s.written {
		return resp, err
	}
	s.left--
	if s.left >= 0 {
		return resp, err
	}
	s.stop()
	s.stop = nil
	if req.Context().Err() != nil {
		return nil, req.Context().Err()
	}
	return resp, err
}

func inject(s *sim.Server, gateway *sim.Proxy, f sim.Fault, next step) {
	// A plain call promises only that the API has accepted its write, so the API must stand by that.
	lies := func(kind sim.FaultKind) bool {
		return next.unconfirmed && (kind == sim.NoEffect || kind == sim.FalseSuccess || kind == sim.FailAsync)
	}
	switch {
	case f.Kind == noFault, lies(f.Kind):
	case f.Kind == gatewayHTML404:
		f.Kind, f.Status = sim.HTMLBefore, http.StatusNotFound
		gateway.Inject(f)
	case f.Kind == gatewayJSON404:
		f.Kind, f.Status = sim.ErrorBefore, http.StatusNotFound
		gateway.Inject(f)
	default:
		f.Kinds = slices.DeleteFunc(sim.AllFaults(), func(kind sim.FaultKind) bool {
			return kind == sim.Rival || kind == sim.FailProvision || lies(kind)
		})
		s.Inject(f)
	}
}

// rehearse runs a row on a healthy simulator, and returns its requests.
func rehearse(t *testing.T, r row, seed uint64) []sim.Request {
	s := newSimulator(sim.Options{Seed: seed}, 0)
	w := &world{t: t, sim: s, origin: s.URL(), http: s.Client()}
	w.connect()
	for _, step := range r.prepare(w).steps {
		require.NoError(t, step.call(t.Context()), r.name)
	}
	return s.Requests()
}

// fillCache reads what the row will read, as another client might have, so that the cache holds the state before it.
func fillCache(w *world, r row, seed uint64) {
	hc := &http.Client{Transport: authorized{w.http.Transport}}
	read := map[string]bool{}
	for _, req := range rehearse(w.t, r, seed) {
		if req.Method != http.MethodGet || read[req.Path] {
			continue
		}
		read[req.Path] = true
		resp, err := hc.Get(w.origin + req.Path + "?" + req.Query.Encode())
		require.NoError(w.t, err)
		require.NoError(w.t, resp.Body.Close())
	}
	w.sim.ClearRequests()
}
