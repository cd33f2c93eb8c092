package conformance

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

const (
	// Every staleness that ends does so within maxStaleness, and every late write lands within maxWriteDelay.
	maxStaleness  = 10 * time.Second
	maxWriteDelay = 30 * time.Second
	// quietTime is long enough for every late write, job and lag to end.
	quietTime = 2 * time.Minute
)

// staleness is one way for reads to trail the truth.
type staleness struct {
	name    string
	options sim.Options
	// hides says that no cache buster gets past it.
	hides bool
	// unbounded says that it does not end with time, so MaxStaleness cannot truthfully be stated.
	unbounded bool
	// frozen says that it never ends, so a call may fail until someone purges the cache.
	frozen bool
}

func stalenesses() []staleness {
	return []staleness{
		{name: "fresh"},
		{name: "rate-limit", options: sim.Options{RateLimit: sim.RateLimit{Requests: 5}, Latency: 20 * time.Millisecond}},
		{name: "url-cache", options: sim.Options{Cache: &sim.Cache{}}},
		{name: "path-cache", options: sim.Options{Cache: &sim.Cache{IgnoreQuery: true, TTL: maxStaleness}}, hides: true},
		{name: "path-cache-by-hits", options: sim.Options{Cache: &sim.Cache{IgnoreQuery: true, Reads: 3}}, hides: true, unbounded: true},
		{name: "frozen-cache", options: sim.Options{Cache: &sim.Cache{IgnoreQuery: true}}, hides: true, unbounded: true, frozen: true},
		{name: "lag", options: sim.Options{Lag: sim.Lag{Time: 3 * time.Second}}, hides: true},
		{name: "jittered-lag", options: sim.Options{Lag: sim.Lag{Time: 5 * time.Second, Jitter: true}}, hides: true},
		{name: "lag-by-reads", options: sim.Options{Lag: sim.Lag{Reads: 3}}, hides: true, unbounded: true},
	}
}

// bounds is what the client is told.
type bounds struct {
	name string
	poll resilient.PollPolicy
}

func allBounds() []bounds {
	return []bounds{
		{"defaults", resilient.PollPolicy{}},
		{"MaxStaleness", resilient.PollPolicy{MaxStaleness: maxStaleness}},
		{"MaxWriteDelay", resilient.PollPolicy{MaxWriteDelay: maxWriteDelay}},
		{"both-bounds", resilient.PollPolicy{MaxStaleness: maxStaleness, MaxWriteDelay: maxWriteDelay}},
	}
}

// These join the simulator's own kinds. A gateway in front of the API answers with them.
const (
	noFault        sim.FaultKind = "no-fault"
	gatewayHTML404 sim.FaultKind = "html-404"
	gatewayJSON404 sim.FaultKind = "json-404"
)

// faultKinds leaves out only the rival writer, since the promise assumes one writer for each object.
func faultKinds() []sim.FaultKind {
	kinds := []sim.FaultKind{noFault, sim.Random, gatewayHTML404, gatewayJSON404}
	for _, kind := range sim.AllFaults() {
		if kind != sim.Rival {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// conditions is one cell of the matrix that every row goes through.
type conditions struct {
	kind      sim.FaultKind
	staleness staleness
	bounds    bounds
}

func (c conditions) String() string {
	return fmt.Sprint(c.kind, ",", c.staleness.name, ",", c.bounds.name)
}

// matrix returns every combination in which the stated bounds are true.
func matrix() (all []conditions) {
	for _, kind := range faultKinds() {
		for _, s := range stalenesses() {
			for _, b := range allBounds() {
				if !s.unbounded || b.poll.MaxStaleness == 0 {
					all = append(all, conditions{kind, s, b})
				}
			}
		}
	}
	return all
}

// shuffledMatrix has an order of its own for each row, so that a few seeds of all rows sample it widely.
func shuffledMatrix(r row) []conditions {
	all := matrix()
	diceFor(r, 0).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

func diceFor(r row, seed int) *rand.Rand {
	name := fnv.New64a()
	_, _ = name.Write([]byte(r.name)) // A hash never fails.
	return rand.New(rand.NewPCG(name.Sum64(), uint64(seed)))
}

// placeFault picks the requests of one step that suffer the fault.
func placeFault(kind sim.FaultKind, dice *rand.Rand) []sim.Fault {
	f := sim.Fault{Kind: kind, Delay: time.Duration(dice.Int64N(int64(maxWriteDelay)))}
	if kind == sim.Slow && dice.IntN(4) == 0 {
		f.Delay = 90 * time.Second // This is longer than an attempt may take.
	}
	switch dice.IntN(4) {
	case 0:
		f.Rate = 0.3
	case 1:
		f.Skip, f.Times = dice.IntN(6), 1+dice.IntN(12)
	default:
		f.Skip, f.Times = dice.IntN(4)/3, 1+dice.IntN(2)
		var onWrites []sim.Fault
		for _, f.Route = range []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
			onWrites = append(onWrites, f)
		}
		return onWrites
	}
	return []sim.Fault{f}
}
