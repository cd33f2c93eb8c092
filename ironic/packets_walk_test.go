package ironic_test

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/ironiclab"
	"github.com/steady-sdk/steady/ironic"
)

var (
	walkSteps = flag.Int("walk-steps", 10, "the number of steps of TestPacketsWalk")
	walkSeed  = flag.Uint64("walk-seed", 1, "the seed of TestPacketsWalk")
	walkNode  = flag.String("walk-node", "node-1", "the node of TestPacketsWalk: node-1 has two NICs, and node-2 four")
)

// move is one kind of step of the walk.
type move string

const (
	plainMove    move = "plain"
	cancelMove   move = "cancelled"
	killMove     move = "killed"
	raceMove     move = "two processes"
	redeployMove move = "redeployed"
)

// Every ten steps make these moves, in a random order.
var tenMoves = []move{plainMove, plainMove, plainMove, plainMove, plainMove, cancelMove, cancelMove, killMove, raceMove, redeployMove}

// After each nil the wire must be as asked, and a VLAN that the step leaves in place must have lost no ping.
func TestPacketsWalk(t *testing.T) {
	r, _, _ := newBondedRig(t, *walkNode)
	w := &walk{rig: r, random: rand.New(rand.NewPCG(*walkSeed, 0)), counts: map[string]int{}}
	w.state = deployed(10, "bond0", []int{0, len(r.Ports) / 2})
	moves := slices.Clone(tenMoves)
	for step := range *walkSteps {
		if step%len(moves) == 0 {
			w.random.Shuffle(len(moves), func(i, j int) { moves[i], moves[j] = moves[j], moves[i] })
		}
		m := moves[step%len(moves)]
		t.Logf("step %d of seed %d, %s, from %s", step+1, *walkSeed, m, w.state)
		w.counts[string(m)]++
		switch m {
		case redeployMove:
			w.redeploy()
		case raceMove:
			w.race()
		default:
			w.convertOnce(m)
		}
		w.requireWiring(w.state.wiring())
	}
	t.Logf("%d steps: %v", *walkSteps, w.counts)
}

type walk struct {
	*rig
	random *rand.Rand
	state  walkState
	counts map[string]int
}

func deployed(management int, link string, nics []int) walkState {
	return walkState{management: management, links: map[string]cabled{link: {nics, []int{management}}}}
}

// redeploy gives the node to a tenant with another management network, so that a mark from the last one would show.
func (w *walk) redeploy() {
	management, network := 10, "management"
	if w.state.management == 10 {
		management, network = 400, "storage"
	}
	link, nics := w.Redeploy(network)
	w.state = deployed(management, link, nics)
}

// allowWhatIsNeeded does as a user would: it adds each option that a dry run's refusal names, and no other.
func (w *walk) allowWhatIsNeeded(to steady.NetworkType, o ironic.ConvertOptions) ironic.ConvertOptions {
	for {
		dryRun := o
		dryRun.DryRun = true
		_, err := w.client.Nodes.ConvertNetworkType(w.t.Context(), w.Name, to, &dryRun)
		names := func(option string) bool {
			return errors.Is(err, steady.ErrInvalid) && strings.Contains(err.Error(), option)
		}
		switch {
		case !o.DetachVLANs && names("DetachVLANs"):
			o.DetachVLANs = true
		case !o.DropLinks && names("DropLinks"):
			o.DropLinks = true
		case !o.ChangeBonds && names("ChangeBonds"):
			o.ChangeBonds = true
		default:
			require.NoError(w.t, err, "to %s %v", to, o.VLANs)
			return o
		}
	}
}

// convertOnce goes to a random state. After a stop, the very same call must finish the job.
func (w *walk) convertOnce(m move) {
	next, named := w.state.next(w.random, len(w.Ports))
	o := w.allowWhatIsNeeded(next.kind, next.request(named))
	w.t.Logf("to %s, naming %v, with ChangeBonds %t, DropLinks %t and DetachVLANs %t", next, named, o.ChangeBonds, o.DropLinks, o.DetachVLANs)
	untouched, partly := w.state.kept(next)
	if !o.DropLinks && !o.ChangeBonds {
		untouched = append(untouched, partly...)
	}
	w.counts["VLANs watched"] += len(untouched)

	fraction, early := w.random.Float64(), w.random.IntN(2) == 0
	w.counts["pings"] += w.unbroken(untouched, func() {
		switch m {
		case cancelMove:
			w.cancelAt(w.someWrite(next, o, fraction), early, next, o)
		case killMove:
			w.killAt(w.someWrite(next, o, fraction), early, next, o)
		}
		w.finish(next, o)
	})
	w.state = next
}

// someWrite returns the number of the write that is about this far through the plan.
func (w *walk) someWrite(next walkState, o ironic.ConvertOptions, fraction float64) int {
	o.DryRun = true
	plan, err := w.client.Nodes.ConvertNetworkType(w.t.Context(), w.Name, next.kind, &o)
	require.NoError(w.t, err)
	const leaseWrites = 1
	return 1 + int(fraction*float64(leaseWrites+len(plan.Remaining)))
}

func (w *walk) cancelAt(write int, early bool, next walkState, o ironic.ConvertOptions) {
	ctx, cancel := context.WithCancel(w.t.Context())
	defer cancel()
	result, err := newInterruptedClient(w.t, write, early, cancel).Nodes.ConvertNetworkType(ctx, w.Name, next.kind, &o)
	wire := w.Wire()
	w.t.Logf("cancelled at write %d (early: %t): did %q, returned %v, and left %s", write, early, result.Steps, err, wire)
	if err == nil {
		require.Equal(w.t, next.wiring().onWire(len(w.Ports)), wire)
		return
	}
	require.ErrorIs(w.t, err, context.Canceled)
	w.counts["stopped halfway"]++

	if w.state.hasManagement() && next.hasManagement() {
		require.Regexp(w.t, `^eth0: `+decimal([]int{next.management})[0]+`\b`, wire, "the management network is cut off")
	}
	if len(w.state.wiring().links()) > 0 && len(next.wiring().links()) > 0 {
		require.NotEqual(w.t, wiring{}.onWire(len(w.Ports)), wire, "the node is cut off")
	}
}

func (w *walk) killAt(write int, early bool, next walkState, o ironic.ConvertOptions) {
	j := newJob(w.Name, next.kind, o)
	j.DieAtWrite, j.DieEarly = write, early
	ended := <-j.start(w.t)
	w.t.Logf("killed at write %d (early: %t): %q", write, early, ended.output)
	require.Contains(w.t, []int{0, jobDied}, ended.code)
	if ended.code == jobDied {
		w.counts["stopped halfway"]++
	}
}

// finish makes the call, and again for as long as a dead process has the node.
func (w *walk) finish(next walkState, o ironic.ConvertOptions) {
	deadline := time.Now().Add(ironiclab.Timeout)
	_, err := w.try(next.kind, o)
	for errors.Is(err, steady.ErrConflict) && time.Now().Before(deadline) {
		time.Sleep(5 * time.Second)
		_, err = w.try(next.kind, o)
	}
	require.NoError(w.t, err)
}

// race starts two processes at once, with two goals. The wire must be as the last one that succeeded has asked.
func (w *walk) race() {
	var goals [2]walkState
	var jobs [2]job
	for i := range goals {
		var named []string
		goals[i], named = w.state.withType(w.random, len(w.Ports))
		o := goals[i].request(named)
		o.ChangeBonds, o.DetachVLANs = true, true // Neither knows what the other will have done.
		jobs[i] = newJob(w.Name, goals[i].kind, o)
	}
	inFirst, _ := w.state.kept(goals[0])
	inSecond, _ := w.state.kept(goals[1])
	untouched := slices.DeleteFunc(inFirst, func(vlan int) bool { return !slices.Contains(inSecond, vlan) })
	w.counts["VLANs watched"] += len(untouched)

	var outcomes [2]outcome
	w.counts["pings"] += w.unbroken(untouched, func() {
		first, second := jobs[0].start(w.t), jobs[1].start(w.t)
		outcomes = [2]outcome{<-first, <-second}
	})
	var last time.Time
	for i, ended := range outcomes {
		w.t.Logf("to %s: exit %d at %s: %q", goals[i], ended.code, ended.at.Format(time.TimeOnly), ended.output)
		require.Contains(w.t, []int{0, jobConflict}, ended.code)
		if ended.code == 0 && ended.at.After(last) {
			w.state, last = goals[i], ended.at
		}
	}
	require.NotZero(w.t, last, "one of the two must succeed")
}
