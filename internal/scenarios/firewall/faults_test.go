package firewall_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/packettest"
	"github.com/steady-sdk/steady/sim"
)

// forEachSeed runs f for each seed, on a simulator whose undocumented behaviour is random too.
func forEachSeed(t *testing.T, faulty bool, f func(t *testing.T, e *env, r *rand.Rand), opts ...steady.Option) {
	for seed := range seeds(8, 1000) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := rand.New(rand.NewPCG(seed, 4))
				coin := func() bool { return r.IntN(2) == 0 }
				e := newEnv(t, sim.Options{Seed: seed}, opts...)
				e.sim.IONOS.Configure(sim.IONOSSettings{
					RequestTime: rulePick(r, 0, 2*time.Second), PageSize: rulePick(r, 0, 4),
					HideUntilDone: coin(), Normalize: coin(), PutKeeps: coin(), FixedDirection: coin(),
				})
				if faulty {
					e.sim.SetCache(&sim.Cache{})
					e.sim.SetLag(sim.Lag{Time: time.Second, Jitter: coin()})
					e.sim.Inject(sim.Fault{Kind: sim.Random, Rate: 0.2, Delay: 3 * time.Second})
				}
				f(t, e, r)
			})
		})
	}
}

// ruleWalk syncs the NIC through random sets that overlap. It checks at every
// moment that no rule is doubled and that no traffic of both sets is cut, and
// after each sync that the truth is as wanted and a second one writes nothing.
func ruleWalk(t *testing.T, e *env, r *rand.Rand, sync func([]ruleSpec, *steady.SyncOptions) error) {
	var previous []ruleRandom
	for range 3 {
		set := ruleRandomSet(r)
		for _, kept := range previous {
			if r.IntN(2) == 0 {
				kept.spec.Name = rulePick(r, kept.spec.Name, kept.spec.Name, "a", "b")
				set = append(set, kept)
			}
		}
		previous = set
		opts := &steady.SyncOptions{Prune: r.IntN(3) > 0}
		var specs []ruleSpec
		var kept []sim.IONOSRule
		wanted := map[string]bool{}
		for _, rule := range set {
			specs, wanted[rule.spec.Name+rule.traffic] = append(specs, rule.spec), true
			if slices.ContainsFunc(e.truth(), func(old sim.IONOSRule) bool { return ruleTraffic(old) == rule.traffic }) {
				kept = append(kept, rule.stored)
			}
		}
		e.sim.IONOS.Watch(func(_ string, rules []sim.IONOSRule) {
			seen := map[string]bool{}
			for _, rule := range rules {
				assert.False(t, seen[rule.Name+ruleTraffic(rule)], "a rule is doubled")
				seen[rule.Name+ruleTraffic(rule)] = true
			}
			for _, rule := range kept {
				assert.True(t, allowAllOf(rules, rule), "traffic is cut: %s", ruleTraffic(rule))
			}
		})

		require.NoError(t, sync(specs, opts))
		for range 2 { // at once, and after anything that was late has landed
			var have []string
			for _, rule := range e.truth() {
				have = append(have, rule.Name+ruleTraffic(rule))
			}
			require.Subset(t, have, slices.Collect(maps.Keys(wanted)))
			require.True(t, !opts.Prune || len(have) == len(wanted), "an unlisted rule is left")
			time.Sleep(time.Minute)
		}
		e.sim.ClearRequests()
		require.NoError(t, sync(specs, opts))
		require.Empty(t, e.sim.Writes(), "the second sync wrote")
	}
}

// allowAllOf reports whether the rules let through every packet that the other rule does.
func allowAllOf(rules []sim.IONOSRule, other sim.IONOSRule) bool {
	if slices.ContainsFunc(rules, func(rule sim.IONOSRule) bool { return ruleTraffic(rule) == ruleTraffic(other) }) {
		return true
	}
	return !slices.ContainsFunc(packettest.Packets(append(slices.Clone(rules), other)...), func(p packettest.Packet) bool {
		return packettest.Allows(other, p) && !packettest.AnyAllows(rules, p)
	})
}

func ruleSyncWalk(t *testing.T, e *env, r *rand.Rand) {
	ruleWalk(t, e, r, func(specs []ruleSpec, opts *steady.SyncOptions) error {
		_, err := e.Sync(t.Context(), e.nic, specs, opts)
		return err
	})
}

func TestSyncRandomSets(t *testing.T) { forEachSeed(t, false, ruleSyncWalk) }

func TestSyncUnderFaults(t *testing.T) { forEachSeed(t, true, ruleSyncWalk, statedBounds) }

func TestSyncStoppedAnywhereIsFinishedByAnotherClient(t *testing.T) {
	forEachSeed(t, false, func(t *testing.T, e *env, r *rand.Rand) {
		ruleWalk(t, e, r, func(specs []ruleSpec, opts *steady.SyncOptions) error {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			e.sim.Inject(sim.Fault{Kind: sim.Rival, Skip: r.IntN(25), Times: 1, Do: cancel})
			_, err := e.Sync(ctx, e.nic, specs, opts)
			e.sim.ClearFaults()
			if err != nil {
				require.ErrorIs(t, err, context.Canceled)
				_, err = e.client(t).Sync(t.Context(), e.nic, specs, opts)
			}
			return err
		})
	})
}

func TestLifecycleUnderFaults(t *testing.T) {
	forEachSeed(t, true, func(t *testing.T, e *env, _ *rand.Rand) {
		ctx := t.Context()
		nic, _, err := e.CreateNIC(ctx, e.nic.DatacenterID, e.nic.ServerID, steady.NICSpec{LAN: 1, Rules: []ruleSpec{ruleTCP("inline", 1)}})
		require.NoError(t, err)
		require.Len(t, e.sim.IONOS.Owners(), 3)
		_, err = e.DeleteNIC(ctx, nic.NICRef)
		require.NoError(t, err)

		// From here on, the truth must be what the last call that returned has left, or what the running one wants.
		allowed := []int{22}
		e.sim.IONOS.Watch(func(_ string, rules []sim.IONOSRule) {
			assert.LessOrEqual(t, len(rules), 1)
			for _, rule := range rules {
				assert.Contains(t, allowed, *rule.PortRangeEnd)
			}
		})
		rule, _, err := e.Create(ctx, e.nic, ruleTCP("ssh", 22))
		require.NoError(t, err)
		for i, port := range []int{80, 22, 443, 22} {
			allowed = []int{allowed[len(allowed)-1], port}
			if i%2 == 0 {
				_, _, err = e.Update(ctx, e.nic, rule.ID, ruleTCP("ssh", port))
			} else {
				_, _, err = e.Patch(ctx, e.nic, rule.ID, steady.FirewallRulePatch{PortRangeStart: steady.Some(port), PortRangeEnd: steady.Some(port)})
			}
			require.NoError(t, err)
			require.Equal(t, port, *e.truth()[0].PortRangeEnd)
			got, err := e.GetConsistent(ctx, e.nic, rule.ID)
			require.NoError(t, err)
			require.Equal(t, steady.Some(port), got.PortRangeEnd)
		}
		_, err = e.Delete(ctx, e.nic, rule.ID)
		require.NoError(t, err)
		require.Empty(t, e.truth())
		time.Sleep(time.Minute)
		require.Empty(t, e.truth())
		require.Len(t, e.sim.IONOS.Owners(), 2)
	}, statedBounds)
}

func TestAddsLittleLoadToAnOutage(t *testing.T) {
	const calls = 1000
	spec := ruleTCP("ssh", 22)
	for name, call := range map[string]func(context.Context, *env) error{
		"create": func(ctx context.Context, e *env) error { _, _, err := e.Create(ctx, e.nic, spec); return err },
		"update": func(ctx context.Context, e *env) error {
			_, _, err := e.Update(ctx, e.nic, "r", spec)
			return err
		},
		"delete": func(ctx context.Context, e *env) error { _, err := e.Delete(ctx, e.nic, "r"); return err },
		"sync":   func(ctx context.Context, e *env) error { _, err := e.Sync(ctx, e.nic, nil, nil); return err },
	} {
		subtest(t, name, func(t *testing.T, e *env) {
			e.sim.Inject(sim.Fault{Kind: sim.ErrorBefore, Status: 503})
			for range calls {
				require.ErrorContains(t, call(t.Context(), e), "503")
			}
			assert.LessOrEqual(t, len(e.sim.Requests()), calls*3/2)
		}, statedBounds)
	}
}
