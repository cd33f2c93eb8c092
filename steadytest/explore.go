package steadytest

import (
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steady-sdk/steady/sim"
)

// The faults that [Explore] adds to those of [sim.ProxyFaults].
const (
	// StaleRead gives a read the reply that it would have got just before the latest write,
	// whatever its cache buster. To learn that reply, Explore sends the handler one read of its own.
	StaleRead sim.FaultKind = "stale-read"
	// Gateway404 answers with a gateway's HTML 404. The request does not reach the handler.
	Gateway404 sim.FaultKind = "gateway-404"
)

// slowReply is longer than the minute for which most clients wait.
const slowReply = 90 * time.Second

func allFaults() []sim.FaultKind {
	kinds := slices.DeleteFunc(sim.ProxyFaults(), func(kind sim.FaultKind) bool { return kind == sim.Rival })
	return append(kinds, StaleRead, Gateway404)
}

// Explore runs scenario without faults, and then as a subtest for each request that it
// made and each fault that can hit that request.
//
// The scenario passes a fresh fake of its API to wrap, or a [Live] server, and makes its calls
// with the client that wrap returns. That client reaches the fake in memory, whatever the
// URL's host. The scenario then checks the fake's true state. A fault may make a call
// fail, so check what must hold either way: nil means done, and nothing is doubled.
// Late writes land before the scenario's cleanups run, so check in t.Cleanup, or sleep first.
//
// Every run has a testing/synctest bubble of its own, so waits take no time. The
// scenario must open no socket, and must not call t.Run or t.Parallel.
//
// A subtest's name gives the request and the fault. POST_v1.servers#2_drop-after is the
// second POST to a path that ends in /v1/servers, and go test -run replays it. If a
// request does not come again, as the last of some jittered polls may not, its subtests are skipped.
// So is a stale read whose request has swapped places with a parallel one.
func Explore(t *testing.T, scenario func(t *testing.T, wrap func(http.Handler) *http.Client), opts ...Option) {
	t.Helper()
	e := explorer{scenario: scenario, config: newConfig(opts)}
	for _, kind := range e.config.faults {
		if !slices.Contains(allFaults(), kind) {
			t.Fatalf("steadytest: Explore cannot inject %q: want one of %q", kind, allFaults())
		}
	}
	if len(e.config.faults) == 0 || e.config.delay < 0 {
		t.Fatal("steadytest: Explore needs a fault to inject, and a delay that is not negative")
	}
	// This run is no subtest, because -run would then leave it out.
	clean := e.play(t, nil, nil)
	if len(clean.requests) == 0 {
		t.Fatal("steadytest: the scenario made no request through the client that wrap returned")
	}
	e.branch(t, clean)
}

type explorer struct {
	scenario func(t *testing.T, wrap func(http.Handler) *http.Client)
	config   config
}

// play runs the scenario once. It ends the test if the scenario fails.
func (e explorer) play(t *testing.T, parent *run, plan []injection) *run {
	t.Helper()
	r := newRun(e.config, parent, plan)
	synctest.Test(t, func(t *testing.T) {
		// This cleanup runs last, so it sees the failures of the scenario's own.
		t.Cleanup(func() {
			if t.Failed() {
				t.Log(r.story())
			}
		})
		// Late writes land during this sleep, and slow replies end.
		defer time.Sleep(max(e.config.delay, slowReply) + time.Second)
		e.scenario(t, r.wrap)
	})
	return r
}

// branch runs a subtest for each fault on each request that came after the parent's own faults.
func (e explorer) branch(t *testing.T, parent *run) {
	t.Helper()
	for _, req := range parent.requests[parent.afterFaults:] {
		for _, kind := range e.config.faults {
			if !canHit(kind, req) {
				continue
			}
			plan := append(slices.Clone(parent.plan), injection{target: req, kind: kind})
			t.Run(req.name+"_"+string(kind), func(t *testing.T) {
				r := e.play(t, parent, plan)
				if r.hits < len(plan) {
					t.Skip("the scenario did not make this request again")
				}
				if e.config.pairs && len(plan) == 1 {
					e.branch(t, r)
				}
			})
		}
	}
}

func canHit(kind sim.FaultKind, req seenRequest) bool {
	switch kind {
	case StaleRead:
		return req.isRead && req.afterWrite != ""
	case sim.ErrorAfter, sim.DropAfter, sim.HTMLAfter:
		// For a read, these are the same as the faults that come before the handler.
		return !req.isRead
	case sim.LateWrite, sim.HangWrite:
		return !req.isRead && isWrite(req.method) // The proxy holds back no GET.
	}
	return true
}
