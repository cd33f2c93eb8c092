package scenarios

import (
	"flag"
	"runtime/debug"
	"testing"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

const (
	twoPorts  = "c3.small.x86"
	fourPorts = "n3.xlarge.x86"

	layer3           = steady.NetworkTypeLayer3
	hybrid           = steady.NetworkTypeHybrid
	hybridBonded     = steady.NetworkTypeHybridBonded
	layer2Bonded     = steady.NetworkTypeLayer2Bonded
	layer2Individual = steady.NetworkTypeLayer2Individual
)

var long = flag.Bool("long", false, "run the exhaustive tests in full, which takes minutes")

// sampled keeps every case of a long run, and about one in n otherwise.
func sampled(i, n int) bool {
	if raceDetector {
		n = 4*n + 1
	}
	return *long || i%n == 0
}

// eachPair runs a test for every change of type on both shapes of server, or for a sample of them.
func eachPair(t *testing.T, o sim.Options, test func(t *testing.T, r *Rig, plan string, from, to steady.NetworkType)) {
	for _, plan := range []string{twoPorts, fourPorts} {
		for _, from := range steady.NetworkTypes() {
			for _, to := range steady.NetworkTypes() {
				takesAll := *long || (plan == twoPorts && !raceDetector)
				if from != to && (takesAll || (len(from)+len(to))%3 == 0) {
					Run(t, plan+" "+string(from)+" to "+string(to), o, func(t *testing.T, r *Rig) { test(t, r, plan, from, to) })
				}
			}
		}
	}
}

// These tests have a small heap and much garbage, so collecting less often saves a third of their time.
func init() { debug.SetGCPercent(400) }
