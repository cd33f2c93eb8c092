package firewall_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/internal/packettest"
	"github.com/steady-sdk/steady/sim"
)

func specsOf(rules []sim.IONOSRule) []ruleSpec {
	specs := make([]ruleSpec, len(rules))
	for i, r := range rules {
		specs[i] = ruleSpec{
			Name: r.Name, Protocol: steady.Protocol(r.Protocol), Direction: steady.Direction(r.Type), IPVersion: steady.IPVersion(r.IPVersion),
			SourceMAC: drift.FromPtr(r.SourceMAC), SourceIP: drift.FromPtr(r.SourceIP), TargetIP: drift.FromPtr(r.TargetIP),
			ICMPType: drift.FromPtr(r.ICMPType), ICMPCode: drift.FromPtr(r.ICMPCode),
			PortRangeStart: drift.FromPtr(r.PortRangeStart), PortRangeEnd: drift.FromPtr(r.PortRangeEnd),
		}
	}
	return specs
}

func randomRules(r *rand.Rand, most int) []sim.IONOSRule {
	rules := make([]sim.IONOSRule, 1+r.IntN(most))
	for i := range rules {
		rules[i] = packettest.RandomRule(r)
	}
	return rules
}

// randomEdit returns two sets. The second keeps, edits, drops and adds rules, and moves traffic between names.
func randomEdit(r *rand.Rand, named bool) (before, after []sim.IONOSRule) {
	before = randomRules(r, 7)
	for _, rule := range before {
		other := packettest.RandomRule(r)
		switch r.IntN(6) {
		case 0:
			continue
		case 1:
			rule = other
		case 2, 3:
			if other.IPVersion == rule.IPVersion {
				rule.SourceIP = other.SourceIP
			}
		case 4:
			if other.Protocol == rule.Protocol {
				rule.PortRangeStart, rule.PortRangeEnd = other.PortRangeStart, other.PortRangeEnd
			}
		}
		after = append(after, rule)
	}
	after = append(after, randomRules(r, 3)[1:]...)
	r.Shuffle(len(after), func(i, j int) { after[i], after[j] = after[j], after[i] })
	if named {
		for _, rules := range [][]sim.IONOSRule{before, after} {
			for i := range rules {
				rules[i].Name = fmt.Sprint("rule ", i)
			}
		}
	}
	return before, after
}

// trafficTally counts what the seeded syncs came across, and what they did wrong.
type trafficTally struct{ syncs, stopped, extraWrites, states, packets, cut, opened int }

// TestSyncNeverCutsOrOpens checks every state that the server goes through, packet by packet.
func TestSyncNeverCutsOrOpens(t *testing.T) {
	var tally trafficTally
	for seed := range seeds(100, 5000) {
		synctest.Test(t, func(t *testing.T) { checkSyncTraffic(t, seed, &tally) })
	}
	t.Logf("%d syncs, of which %d were stopped by a failure and %d spent a write more; %d states, %d packets checked: %d syncs cut traffic, %d opened any",
		tally.syncs, tally.stopped, tally.extraWrites, tally.states, tally.packets, tally.cut, tally.opened)
	assert.Positive(t, tally.stopped)
	assert.Positive(t, tally.extraWrites)
}

func checkSyncTraffic(t *testing.T, seed uint64, tally *trafficTally) {
	r := rand.New(rand.NewPCG(seed, 14))
	coin := func() bool { return r.IntN(2) == 0 }
	named := seed%2 == 0
	opts := &steady.SyncOptions{Prune: !named || coin()}
	before, wanted := randomEdit(r, named)

	e := newEnv(t, sim.Options{Seed: seed})
	e.nic = steady.NICRef(e.sim.IONOS.AddNIC(sim.IONOSNIC{}, before...))
	e.sim.IONOS.Configure(sim.IONOSSettings{RequestTime: rulePick(r, 0, time.Second), HideUntilDone: coin(), FixedDirection: coin(), PutKeeps: coin()})

	// Without Prune, the rules whose names are not wanted belong to the new set too.
	after := slices.Clone(wanted)
	if !opts.Prune && len(before) > len(wanted) {
		after = append(after, before[len(wanted):]...)
	}
	packets := packettest.Packets(slices.Concat(before, after)...)
	inBefore, inAfter := packettest.Allowed(before, packets), packettest.Allowed(after, packets)
	var cut, opened bool
	e.sim.IONOS.Watch(func(_ string, rules []sim.IONOSRule) {
		tally.states++
		tally.packets += len(packets)
		for i, allowed := range packettest.Allowed(rules, packets) {
			if !cut && !allowed && inBefore[i] && inAfter[i] {
				cut = true
				tally.cut++
				t.Errorf("seed %d cuts %+v", seed, packets[i])
			}
			if !opened && allowed && !inBefore[i] && !inAfter[i] {
				opened = true
				tally.opened++
				t.Errorf("seed %d opens %+v", seed, packets[i])
			}
		}
	})

	for _, method := range []string{"POST", "PUT", "DELETE"} {
		e.sim.Inject(sim.Fault{Kind: sim.Random, Route: method, Rate: 0.3, Delay: 5 * time.Second, Kinds: []sim.FaultKind{
			sim.FailAsync, sim.NoEffect, sim.ErrorBefore, sim.ErrorAfter, sim.DropAfter, sim.LateWrite,
		}})
	}
	tally.syncs++
	result, err := e.Sync(t.Context(), e.nic, specsOf(wanted), opts)
	require.NotNil(t, result, "seed %d: %v", seed, err)
	if strings.Contains(result.String(), "could cut traffic") {
		tally.extraWrites++
	}
	if err != nil {
		tally.stopped++
		e.sim.ClearFaults()
		_, err = e.client(t).Sync(t.Context(), e.nic, specsOf(wanted), opts)
		require.NoError(t, err, "seed %d", seed)
	}
	time.Sleep(time.Minute)
	assert.True(t, slices.Equal(inAfter, packettest.Allowed(e.truth(), packets)), "seed %d does not end with the new set's traffic", seed)
}

func TestWideningAndShadowingAgreeWithPackets(t *testing.T) {
	for seed := range seeds(100, 5000) {
		r := rand.New(rand.NewPCG(seed, 15))
		before, after := randomRules(r, 24), randomRules(r, 4)
		packets := packettest.Packets(slices.Concat(before, after)...)
		inBefore := packettest.Allowed(before, packets)
		addsTo := func(allowed []bool, rule sim.IONOSRule) bool {
			for i, byRule := range packettest.Allowed([]sim.IONOSRule{rule}, packets) {
				if byRule && !allowed[i] {
					return true
				}
			}
			return false
		}

		var widened []int
		for i, rule := range after {
			if addsTo(inBefore, rule) {
				widened = append(widened, i)
			}
		}
		require.Equal(t, widened, steady.WidenedRules(specsOf(before), specsOf(after)), "seed %d", seed)

		for i := range before {
			before[i].Name = fmt.Sprint(i)
		}
		needed := slices.Clone(before)
		for _, warning := range steady.RuleWarnings(specsOf(before)) {
			needed = slices.DeleteFunc(needed, func(rule sim.IONOSRule) bool { return rule.Name == warning.Rule.Name })
		}
		require.True(t, slices.Equal(inBefore, packettest.Allowed(needed, packets)), "seed %d: a rule that is needed is called shadowed", seed)
		i := r.IntN(len(needed))
		others := slices.Delete(slices.Clone(needed), i, i+1)
		require.True(t, addsTo(packettest.Allowed(others, packets), needed[i]), "seed %d: a shadowed rule is missed", seed)
	}
}
