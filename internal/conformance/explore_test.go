package conformance

import (
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/steady-sdk/steady/resilient"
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
				tr := &trial{world: w, scenario: r.prepare(w), wait: func() { time.Sleep(quietTime) }}
				tr.faulted = func() bool { return strings.Contains(t.Name(), "#") }
				tr.judgeError = func(s step, err error) bool { return mayFail(t.Name(), s, err) }
				if v := tr.run(); v != nil {
					t.Error(tr.story(v))
				}
			})
		})
	}
}

// mayFail reports whether one fault, which the subtest's name gives, is a reason for a call to fail.
// A call withstands any fault on a read. It may fail only for a write that it cannot safely send again.
func mayFail(name string, s step, err error) bool {
	request, kind, _ := strings.Cut(path.Base(name), "#")
	_, kind, _ = strings.Cut(kind, "_")
	neverArrives := slices.Contains([]sim.FaultKind{sim.ErrorBefore, sim.DropBefore, sim.HTMLBefore}, sim.FaultKind(kind))
	switch {
	case strings.HasPrefix(request, http.MethodGet):
		return false
	case sim.FaultKind(kind) == steadytest.Gateway404:
		return true // It is a refusal.
	}
	isPost := strings.HasPrefix(request, http.MethodPost)
	return isPost && errors.Is(err, resilient.ErrOutcomeUnknown) && (neverArrives || s.once)
}
