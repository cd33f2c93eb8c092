package conformance

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/steady-sdk/steady/sim"
	"github.com/steady-sdk/steady/steadytest"
)

// TestExplore puts every fault on every request of a workflow, with default settings.
func TestExplore(t *testing.T) {
	sample := []string{"device-create", "nic-rule-delete"}
	for _, r := range table() {
		if !*long && !slices.Contains(sample, r.name) {
			continue
		}
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			steadytest.Explore(t, func(t *testing.T, wrap func(http.Handler) *http.Client) {
				s := newSimulator(sim.Options{}, 100*time.Millisecond)
				w := &world{t: t, sim: s, origin: s.URL(), http: wrap(s)}
				w.connect()
				tr := &trial{world: w, scenario: r.prepare(w), wait: func() { time.Sleep(quietTime) }, faulted: func() bool { return true }}
				v := tr.run()
				if v == nil {
					return
				}
				// No client can stop a late write of unknown delay from undoing a later one.
				isLate := strings.HasSuffix(t.Name(), string(sim.LateWrite))
				if isLate && (v.kind == undone || v.kind == wrongState) && lastWriteRepeatsAnEarlierOne(s.Writes()) {
					t.Skip("excused:", overtakenWrite)
				}
				t.Error(tr.story(v))
			})
		})
	}
}

// lastWriteRepeatsAnEarlierOne reports whether a write arrived again after a different one.
func lastWriteRepeatsAnEarlierOne(writes []sim.Request) bool {
	last := writes[len(writes)-1]
	first := slices.IndexFunc(writes, func(r sim.Request) bool { return sameWrite(r, last) })
	return slices.ContainsFunc(writes[first:], func(r sim.Request) bool { return !sameWrite(r, last) })
}
