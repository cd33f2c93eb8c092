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
	// Every staleness that ends with time does so within maxStaleness, and every late write lands within maxWriteDelay.
	maxStaleness  = 30 * time.Second
	maxWriteDelay = 50 * time.Second
	// quietTime is long enough for every late write, job and lag to end.
	quietTime = 2 * time.Minute
)

// staleness is one way for reads to trail the truth.
type staleness struct {
	name string
	// options is given the length of the lag, or of a cache entry's life.
	options func(length time.Duration) sim.Options
	// uneven says that one read can be fresh and a later one old, so a writer may see no sign of it.
	uneven bool
	// unbounded says that it does not end with time. That is beyond the promise, and only a client's own memory withstands it.
	unbounded bool
	// frozen says that it never ends, so a call may fail until someone purges the cache.
	frozen bool
}

func stalenesses() []staleness {
	fixed := func(o sim.Options) func(time.Duration) sim.Options {
		return func(time.Duration) sim.Options { return o }
	}
	return []staleness{
		{name: "fresh", options: fixed(sim.Options{})},
		{name: "rate-limit", options: fixed(sim.Options{RateLimit: sim.RateLimit{Requests: 5}, Latency: 20 * time.Millisecond})},
		{name: "url-cache", options: fixed(sim.Options{Cache: &sim.Cache{}})},
		{name: "lag", options: func(d time.Duration) sim.Options { return sim.Options{Lag: sim.Lag{Time: d}} }},
		{name: "jittered-lag", uneven: true, options: func(d time.Duration) sim.Options { return sim.Options{Lag: sim.Lag{Time: d, Jitter: true}} }},
		{name: "path-cache", uneven: true, options: func(d time.Duration) sim.Options { return sim.Options{Cache: &sim.Cache{IgnoreQuery: true, TTL: d}} }},
		{name: "path-cache-by-hits", unbounded: true, options: fixed(sim.Options{Cache: &sim.Cache{IgnoreQuery: true, Reads: 3}})},
		{name: "frozen-cache", unbounded: true, frozen: true, options: fixed(sim.Options{Cache: &sim.Cache{IgnoreQuery: true}})},
		{name: "lag-by-reads", unbounded: true, options: fixed(sim.Options{Lag: sim.Lag{Reads: 3}})},
	}
}

// pickLength picks how long a lag is. The longest comes up often, since it is nearest to the bound.
func pickLength(dice *rand.Rand) time.Duration {
	lengths := []time.Duration{time.Second / 2, 2 * time.Second, 5 * time.Second, 10 * time.Second, maxStaleness, maxStaleness}
	return lengths[dice.IntN(len(lengths))]
}

// bounds is what the client is told.
type bounds struct {
	name string
	poll resilient.PollPolicy
}

var defaults = bounds{name: "defaults"}

func statedBounds() []bounds {
	return []bounds{
		{"MaxStaleness", resilient.PollPolicy{MaxStaleness: maxStaleness}},
		{"MaxWriteDelay", resilient.PollPolicy{MaxWriteDelay: maxWriteDelay}},
		{"both-bounds", resilient.PollPolicy{MaxStaleness: maxStaleness, MaxWriteDelay: maxWriteDelay}},
	}
}

// processes says who makes the calls of a scenario.
type processes string

const (
	oneClient processes = "one-client"
	// nextProcess makes each call from a new process, which is given only the last call's error.
	nextProcess processes = "next-process"
	// stoppedProcess also cancels the first call of each step at some request.
	stoppedProcess processes = "stopped-process"
	// killedProcess is stoppedProcess, but the error is lost too.
	killedProcess processes = "killed-process"
)

// These join the simulator's own kinds. A gateway in front of the API answers with them.
const (
	noFault        sim.FaultKind = "no-fault"
	gatewayHTML404 sim.FaultKind = "html-404"
	gatewayJSON404 sim.FaultKind = "json-404"
)

// faultKinds leaves out only the rival writer, which TestTwoWriters plays.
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
	processes processes
	bounds    bounds
}

func (c conditions) String() string {
	return fmt.Sprint(c.kind, ",", c.staleness.name, ",", c.processes, ",", c.bounds.name)
}

// matrix returns every combination in which the bounds are true, or one client's memory makes up for them.
func matrix(told ...bounds) (all []conditions) {
	for _, kind := range faultKinds() {
		for _, s := range stalenesses() {
			for _, p := range []processes{oneClient, nextProcess, stoppedProcess, killedProcess} {
				for _, b := range told {
					if !s.unbounded || (p == oneClient && b.poll.MaxStaleness == 0) {
						all = append(all, conditions{kind, s, p, b})
					}
				}
			}
		}
	}
	return all
}

// shuffledMatrix has the cells with default settings first. It has an order of its own for each
// row, so that a few seeds of all rows sample it widely.
func shuffledMatrix(name string) (all []conditions) {
	for _, cells := range [][]conditions{matrix(defaults), matrix(statedBounds()...)} {
		diceFor(name, 0).Shuffle(len(cells), func(i, j int) { cells[i], cells[j] = cells[j], cells[i] })
		all = append(all, cells...)
	}
	return all
}

func diceFor(name string, seed int) *rand.Rand {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(name)) // A hash never fails.
	return rand.New(rand.NewPCG(hash.Sum64(), uint64(seed)))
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
