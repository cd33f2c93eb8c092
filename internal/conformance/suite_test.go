package conformance

import (
	"flag"
	"fmt"
	"maps"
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

// TestEveryWrite runs each row once for each seed. The seed picks the cell of the
// matrix, and where the faults fall. 1,000 seeds take each row through every cell.
func TestEveryWrite(t *testing.T) {
	count := 8
	if *long {
		count = 1000
		require.LessOrEqual(t, len(matrix()), count, "some cells of the matrix would be left out")
	}
	if *seeds > 0 {
		count = *seeds
	}
	totals := &tally{counts: map[string]int{}}
	t.Cleanup(func() { totals.log(t) })
	for _, r := range table() {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			cells := shuffledMatrix(r)
			for seed := 1; seed <= count; seed++ {
				c := cells[seed%len(cells)]
				t.Run(fmt.Sprintf("%04d,%s", seed, c), func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) { runCell(t, r, c, seed, totals) })
				})
			}
		})
	}
}

func runCell(t *testing.T, r row, c conditions, seed int, totals *tally) {
	dice := diceFor(r, seed)
	options := c.staleness.options
	options.Seed, options.Lag = uint64(seed), sim.Lag{}
	late := &lateWrites{}
	options.OnRequest = late.note
	s := newSimulator(options, time.Second)
	late.sim = s
	// The gateway's JSON is that of a router with no such route, and no vendor's error shape.
	gateway := sim.Wrap(s, sim.Options{Seed: options.Seed, ErrorBody: func(int, string) any {
		return map[string]string{"message": "no Route matched with those values"}
	}})
	w := &world{t: t, sim: s, origin: s.URL(), http: s.Client(), poll: c.bounds.poll}
	if c.kind == gatewayHTML404 || c.kind == gatewayJSON404 {
		w.http = gateway.Client()
	}
	w.connect()
	tr := &trial{
		world: w, scenario: r.prepare(w),
		restarts: dice.IntN(4) == 0, retriesAtOnce: dice.IntN(2) == 0, unfinishable: c.kind == sim.FailProvision,
	}
	// What was seeded is old, so every read shows it.
	time.Sleep(quietTime)
	s.SetLag(c.staleness.options.Lag)
	if options.Cache != nil {
		fillCache(w, r, options.Seed)
	}
	hit := func() bool {
		return slices.ContainsFunc(append(s.Requests(), gateway.Requests()...), func(r sim.Request) bool { return r.Fault != "" })
	}
	tr.faulted = func() bool {
		// A new client has no memory, so an old read can send it after an object that is gone.
		misled := tr.hasNewClients() && c.bounds.poll.MaxStaleness == 0 && slices.ContainsFunc(tr.stepRequests(), isOld)
		return hit() || c.staleness.frozen || misled
	}
	thawed := false
	tr.disturb = func(next step) {
		if thawed {
			s.SetCache(options.Cache)
			thawed = false
		}
		for _, f := range placeFault(c.kind, dice) {
			inject(s, gateway, f, next)
		}
	}
	tr.calm = func() {
		s.ClearFaults()
		gateway.ClearFaults()
	}
	tr.wait = func() {
		time.Sleep(quietTime)
		if c.staleness.frozen {
			s.SetCache(nil)
			thawed = true
		}
	}

	v := tr.run()
	totals.add("runs", true)
	totals.add("runs in which a fault hit", hit())
	totals.add("runs in which a call failed, and was made again", tr.failedCalls > 0)
	if v == nil {
		return
	}
	if reason := excuse(tr, c, v, late.anyOvertaken()); reason != "" {
		totals.add("excused: "+reason+": "+v.kind, true)
		t.Logf("excused, since %s: %s", reason, tr.story(v))
		return
	}
	t.Error(tr.story(v))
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

// tally counts runs by what happened in them.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (c *tally) add(what string, happened bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if happened {
		c.counts[what]++
	}
}

func (c *tally) log(t *testing.T) {
	for _, what := range slices.Sorted(maps.Keys(c.counts)) {
		t.Logf("%7d %s", c.counts[what], what)
	}
}
