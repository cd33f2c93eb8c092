package conformance

import (
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/steady-sdk/steady/sim"
)

// limit is a case that no default can prevent without slowing a healthy API, because the client
// gets the very replies that it would get where all is well. docs/guarantees.md gives each one's rate.
type limit struct {
	name string
	// ceiling is the share of the runs open to the case above which the suite fails.
	ceiling float64
}

var (
	killedWriter = &limit{"a process is killed while its write is hidden or on its way", 0.015}
	unseenLag    = &limit{"uneven lag that a writer did not see misleads another process", 0.002}
	unseenRival  = &limit{"a second writer's write is late, or hidden by uneven lag", 0.012}
)

// limitOf returns the case that the runs of a cell are open to, or nil.
func limitOf(c conditions) *limit {
	knowsLag := c.bounds.poll.MaxStaleness > 0
	switch {
	case c.processes == killedProcess:
		return killedWriter
	case c.processes != oneClient && c.staleness.uneven && !knowsLag:
		return unseenLag
	}
	return nil
}

// limitOfTwoWriters is limitOf for two processes that run at once.
func limitOfTwoWriters(c conditions) *limit {
	mayBeLate := c.kind == sim.LateWrite || c.kind == sim.HangWrite || c.kind == sim.Random
	if mayBeLate || c.staleness.uneven {
		return unseenRival
	}
	return nil
}

// couldMislead reports whether a read was old or a write late. Without that, no limit explains a violation.
func couldMislead(r sim.Request) bool {
	return r.Cached || r.Lagged || r.Fault == sim.LateWrite || r.Fault == sim.HangWrite
}

// tally counts runs by what happened in them.
type tally struct {
	mu        sync.Mutex
	counts    map[string]int
	open, hit map[*limit]int
}

// newTally returns a tally that is logged, and held against the ceilings, when the test ends.
func newTally(t *testing.T) *tally {
	c := &tally{counts: map[string]int{}, open: map[*limit]int{}, hit: map[*limit]int{}}
	t.Cleanup(func() {
		for _, what := range slices.Sorted(maps.Keys(c.counts)) {
			t.Logf("%7d %s", c.counts[what], what)
		}
		for l, open := range c.open {
			t.Logf("%7d of %d runs (%.2f%%): %s", c.hit[l], open, 100*float64(c.hit[l])/float64(open), l.name)
			const chance = 4 // A small sample can be this many runs above the rate.
			if float64(c.hit[l]) > l.ceiling*float64(open)+chance {
				t.Errorf("that is above the ceiling of %.2f%%", 100*l.ceiling)
			}
		}
	})
	return c
}

func (c *tally) add(what string, happened bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if happened {
		c.counts[what]++
	}
}

// judge fails the run for a violation, unless that counts against the limit. Both may be nil.
func (c *tally) judge(t *testing.T, l *limit, s *sim.Server, v *violation, story func() string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l != nil {
		c.open[l]++
	}
	switch {
	case v == nil:
	case l != nil && slices.ContainsFunc(s.Requests(), couldMislead):
		c.hit[l]++
		t.Logf("counted against the limit, %s: %s", l.name, story())
	default:
		t.Error(story())
	}
}
