package steady_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

func TestFirewallSyncMakesTheFewestWrites(t *testing.T) {
	type set = []ruleSpec
	a, b := ruleTCP("a", 22), ruleTCP("b", 80)
	for name, c := range map[string]struct {
		old, wanted set
		prune       bool
		writes      string
		left        int
	}{
		"nothing to do":              {set{a, b}, set{b, a, a}, true, "", 2},
		"edit in place":              {set{a}, set{ruleTCP("a", 23)}, false, "PUT", 1},
		"replace, adding first":      {set{a}, set{ruleUDP("a", 22)}, false, "POST DELETE", 1},
		"unlisted rules stay":        {set{a, ruleTCP("", 1)}, set{b, ruleTCP("", 2)}, false, "POST POST", 4},
		"so does a namesake":         {set{a, ruleTCP("a", 23)}, set{a}, false, "", 2},
		"an empty set removes none":  {set{a}, nil, false, "", 1},
		"prune":                      {set{a, b}, set{a}, true, "DELETE", 1},
		"prune removes a double":     {set{a, a}, set{a}, true, "DELETE", 1},
		"prune reuses a doomed rule": {set{a}, set{b}, true, "PUT", 1},
		"swapped names":              {set{a, b}, set{ruleTCP("a", 80), ruleTCP("b", 22)}, false, "PUT PUT", 2},
		"order":                      {set{a, ruleUDP("u", 1)}, set{ruleTCP("a", 23), {Protocol: "GRE"}}, true, "POST PUT DELETE", 2},
	} {
		firewallCase(t, name, func(t *testing.T, e *firewallEnv) {
			e.seed(t, c.old...)
			start := time.Now()
			result, err := e.Sync(t.Context(), e.nic, c.wanted, &steady.SyncOptions{Prune: c.prune})
			require.NoError(t, err)
			assert.Equal(t, c.writes, strings.Join(e.methods(), " "))
			assert.Len(t, e.truth(), c.left)
			assert.Zero(t, time.Since(start), "a healthy API costs no sleep")
			for i, spec := range c.wanted {
				assert.True(t, spec.Equal(result.Rules[i].FirewallRuleSpec))
			}
		})
	}
}

func TestFirewallPlanPrintsAndEncodes(t *testing.T) {
	var existing []*steady.FirewallRule
	for i, spec := range []ruleSpec{ruleTCP("ssh", 22), ruleTCP("dns", 53), ruleTCP("web", 80), {Name: "\x1b[2J", Protocol: "GRE"}} {
		existing = append(existing, &steady.FirewallRule{ID: fmt.Sprint("r", i), FirewallRuleSpec: spec})
	}
	ssh := ruleTCP("ssh", 22)
	ssh.SourceIP = steady.Some("10.0.0.0/8")
	pong := ruleSpec{Protocol: "ICMP", ICMPType: steady.Some(0)}
	plan, err := steady.PlanRules(existing, []ruleSpec{ssh, ruleUDP("dns", 53), ruleTCP("web", 80), pong}, nil)
	require.NoError(t, err)
	assert.Equal(t, `+ create INGRESS IPv4 ICMP type 0
-/+ replace "dns" INGRESS IPv4 TCP port 53 [r1]
    ~ protocol: "TCP" -> "UDP" (forces replacement)
~ update "ssh" INGRESS IPv4 TCP port 22 [r0]
    + sourceIp: "10.0.0.0/8"
= keep unlisted "\x1b[2J" INGRESS IPv4 GRE [r3]
Plan: 1 to create, 1 to update, 1 to replace, 0 to delete, 1 unchanged.`, plan.String())

	text, err := json.Marshal(plan)
	require.NoError(t, err)
	assert.Contains(t, string(text), `{"action":"create","new":{"protocol":"ICMP","icmpType":0},"done":false}`)
	assert.Equal(t, plan, ruleFromJSON[*steady.SyncResult](t, string(text)))
}

func TestFirewallSyncWritesNothingUnlessItMay(t *testing.T) {
	firewallTest(t, func(t *testing.T, e *firewallEnv) {
		wanted := []ruleSpec{ruleTCP("a", 22)}
		_, err := e.Sync(t.Context(), e.nic, append(wanted, ruleTCP("b", 0)), nil)
		assert.Equal(t, "rules[1].portRangeStart", ruleFaultyField(err))
		assert.Empty(t, e.sim.Requests())

		plan, err := e.Sync(t.Context(), e.nic, wanted, &steady.SyncOptions{DryRun: true})
		require.NoError(t, err)
		assert.Len(t, plan.Changes, 1)

		declined := errors.New("declined")
		_, err = e.Sync(t.Context(), e.nic, wanted, &steady.SyncOptions{Approve: func(*steady.SyncResult) error { return declined }})
		assert.ErrorIs(t, err, declined)
		assert.Empty(t, e.sim.Writes())
	})
}

func TestFirewallSyncReportsHowFarItGot(t *testing.T) {
	firewallTest(t, func(t *testing.T, e *firewallEnv) {
		e.seed(t, ruleTCP("old", 1))
		e.sim.Inject(sim.Fault{Kind: sim.FailAsync, Route: "POST", Skip: 1})
		var reported []string
		result, err := e.Sync(t.Context(), e.nic, []ruleSpec{ruleUDP("a", 1), ruleUDP("old", 1)},
			&steady.SyncOptions{OnChange: func(c steady.RuleChange) { reported = append(reported, c.Rule.Name) }})
		require.ErrorIs(t, err, steady.ErrRequestFailed)
		assert.Equal(t, []string{"a"}, reported)
		assert.Contains(t, result.String(), "Done 1 of 2")
		assert.Equal(t, "TCP", e.truth()[0].Protocol, "a rule whose replacement failed stays")
	})
}

func TestFirewallSyncReplacesWhereTheAPIRefusesANewDirection(t *testing.T) {
	firewallTest(t, func(t *testing.T, e *firewallEnv) {
		e.sim.IONOS.Configure(sim.IONOSSettings{FixedDirection: true})
		spec := e.seed(t, ruleTCP("a", 22))[0].FirewallRuleSpec
		spec.Direction = steady.DirectionEgress
		result, err := e.Sync(t.Context(), e.nic, []ruleSpec{spec}, nil)
		require.NoError(t, err)
		assert.Equal(t, steady.RuleReplace, result.Changes[0].Action)
		assert.Equal(t, []string{"PUT", "POST", "DELETE"}, e.methods())
	})
}

func TestFirewallSyncDoesNotCountAFailedRule(t *testing.T) {
	firewallTest(t, func(t *testing.T, e *firewallEnv) {
		e.sim.IONOS.Configure(sim.IONOSSettings{KeepFailed: true})
		e.sim.Inject(sim.Fault{Kind: sim.FailAsync, Times: 1})
		wanted := []ruleSpec{ruleTCP("a", 22)}
		result, err := e.Sync(t.Context(), e.nic, wanted, nil)
		require.ErrorIs(t, err, steady.ErrRequestFailed)
		assert.NotEmpty(t, result.Changes[0].Rule.ID)
		_, err = e.Sync(t.Context(), e.nic, wanted, &steady.SyncOptions{Prune: true})
		require.NoError(t, err)
		assert.Equal(t, []string{"POST", "POST", "DELETE"}, e.methods())
		assert.Len(t, e.truth(), 1)
	}, firewallBounds)
}

func TestFirewallSyncWaitsForPendingRequests(t *testing.T) {
	firewallTest(t, func(t *testing.T, e *firewallEnv) {
		e.sim.IONOS.Configure(sim.IONOSSettings{RequestTime: time.Hour, HideUntilDone: true})
		wanted := []ruleSpec{ruleTCP("a", 22), ruleTCP("b", 80)}
		for _, spec := range wanted {
			_, _, err := e.StartCreate(t.Context(), e.nic, spec)
			require.NoError(t, err)
		}
		result, err := e.client(t).Sync(t.Context(), e.nic, wanted, nil)
		require.NoError(t, err)
		assert.Empty(t, result.Changes)
	}, steady.WithPolling(resilient.PollPolicy{Interval: 10 * time.Minute}))
}

func TestFirewallSyncDistrustsAListingBehindItsOwnWrites(t *testing.T) {
	firewallTest(t, func(t *testing.T, e *firewallEnv) {
		ctx, wanted := t.Context(), []ruleSpec{ruleTCP("a", 22)}
		freezeListing := func() {
			e.sim.SetCache(&sim.Cache{IgnoreQuery: true, Reads: 6, Routes: []string{"/firewallrules"}})
			_, _, err := e.List(ctx, e.nic, nil)
			require.NoError(t, err)
		}
		freezeListing()
		rule := e.seed(t, wanted...)[0]
		_, err := e.client(t).Sync(ctx, e.nic, wanted, nil)
		require.NoError(t, err)
		assert.Empty(t, e.sim.Writes())

		freezeListing()
		_, _, err = e.Update(ctx, e.nic, rule.ID, ruleTCP("a", 23))
		require.NoError(t, err)
		_, err = e.Sync(ctx, e.nic, wanted, nil)
		require.NoError(t, err)
		assert.Equal(t, 22, *e.truth()[0].PortRangeEnd, "from A to B and back must not look finished")

		e.sim.SetCache(nil)
		e.sim.IONOS.RemoveRule(e.nic.NICID, rule.ID)
		rules, err := e.ListConsistent(ctx, e.nic)
		require.NoError(t, err)
		assert.Empty(t, rules, "another writer's change is no staleness")
	})
}

func TestFirewallSyncMeetsAnotherWriter(t *testing.T) {
	for name, opt := range map[string]steady.Option{"with bounds": firewallBounds, "without": nil} {
		firewallCase(t, "undoes a step "+name, func(t *testing.T, e *firewallEnv) {
			_, err := e.Sync(t.Context(), e.nic, []ruleSpec{ruleTCP("a", 22)},
				&steady.SyncOptions{OnChange: func(c steady.RuleChange) { e.sim.IONOS.RemoveRule(e.nic.NICID, c.Rule.ID) }})
			assert.ErrorIs(t, err, steady.ErrConflict)
			assert.Len(t, e.sim.Writes(), 1)
		}, opt)
	}
	for _, ownerToo := range []bool{false, true} {
		firewallCase(t, fmt.Sprint("deletes the rule, and its owner: ", ownerToo), func(t *testing.T, e *firewallEnv) {
			rule := e.seed(t, ruleTCP("a", 22))[0]
			e.sim.Inject(sim.Fault{Kind: sim.Rival, Route: http.MethodPut, Do: func() {
				if e.sim.IONOS.RemoveRule(e.nic.NICID, rule.ID); ownerToo {
					e.sim.IONOS.RemoveOwner(e.nic.NICID)
				}
			}})
			_, err := e.Sync(t.Context(), e.nic, []ruleSpec{ruleTCP("a", 23)}, nil)
			assert.Equal(t, ownerToo, errors.Is(err, steady.ErrNotFound), err)
			assert.Equal(t, !ownerToo, errors.Is(err, steady.ErrConflict), err)
		})
	}
}

func TestFirewallWritersTakeTurnsPerOwner(t *testing.T) {
	firewallTest(t, func(t *testing.T, e *firewallEnv) {
		e.sim.IONOS.Configure(sim.IONOSSettings{RequestTime: time.Minute, HideUntilDone: true})
		e.sim.SetLatency(time.Millisecond)
		start := time.Now()
		var wg sync.WaitGroup
		for range 8 {
			for _, owner := range []steady.RuleOwner{e.nic, e.group} {
				client := e.client(t)
				wg.Go(func() {
					_, err := client.Sync(t.Context(), owner, []ruleSpec{ruleTCP("a", 22)}, nil)
					assert.NoError(t, err)
				})
			}
		}
		wg.Wait()
		assert.Len(t, e.sim.Writes(), 2)
		assert.Less(t, time.Since(start), 2*time.Minute, "different owners do not wait on each other")
	})
}

func BenchmarkFirewallPlanRules(b *testing.B) {
	for _, n := range []int{100, 10_000} {
		var existing []*steady.FirewallRule
		var wanted []ruleSpec
		for i := range n {
			have := ruleTCP(fmt.Sprint("r", i), 1+i)
			have.Direction = steady.DirectionIngress
			existing = append(existing, &steady.FirewallRule{FirewallRuleSpec: have})
			wanted = append(wanted, ruleTCP(have.Name, 1+i+i%2*20_000))
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				_, err := steady.PlanRules(existing, wanted, &steady.SyncOptions{Prune: true})
				require.NoError(b, err)
			}
		})
	}
}
