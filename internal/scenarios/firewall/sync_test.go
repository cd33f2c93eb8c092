package firewall_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

func TestSyncMakesTheFewestWrites(t *testing.T) {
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
		subtest(t, name, func(t *testing.T, e *env) {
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

func TestSyncWaitsForPendingRequests(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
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

func TestSyncDistrustsAListingBehindItsOwnWrites(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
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

func TestSyncWaitsForABusyRuleWithoutTheRequestLog(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		wanted := []ruleSpec{ruleTCP("a", 22)}
		rule := e.seed(t, wanted...)[0]
		e.sim.IONOS.Configure(sim.IONOSSettings{RequestTime: 30 * time.Second})
		e.sim.Inject(sim.Fault{Kind: sim.ErrorBefore, Status: 403, Route: "GET /requests"})
		_, _, err := e.StartDelete(t.Context(), e.nic, rule.ID)
		require.NoError(t, err)

		_, err = e.client(t).Sync(t.Context(), e.nic, wanted, nil)
		require.NoError(t, err)
		time.Sleep(time.Hour)
		assert.Len(t, e.truth(), 1, "a rule that is about to go must not count as wanted")
	})
}

func TestDryRunTakesNoLock(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		wanted := []ruleSpec{ruleTCP("a", 22)}
		_, err := e.Sync(ctx, e.nic, wanted, &steady.SyncOptions{Approve: func(*steady.SyncResult) error {
			_, err := e.Sync(ctx, e.nic, wanted, &steady.SyncOptions{DryRun: true})
			return err
		}})
		assert.NoError(t, err)
	})
}

func TestPanicInACallbackReleasesTheLock(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		id := e.seed(t, ruleTCP("a", 22))[0].ID
		spec, wanted := ruleTCP("a", 23), []ruleSpec{ruleTCP("b", 80), ruleTCP("c", 443)}
		noToken := e.client(t, steady.WithIONOS(e.sim.IONOS.URL(), ""), steady.WithIONOSTokenSource(func(context.Context) (string, error) { panic("boom") }))
		for i, call := range []func(){
			func() {
				_, _ = e.Sync(ctx, e.nic, wanted, &steady.SyncOptions{Approve: func(*steady.SyncResult) error { panic("boom") }})
			},
			func() {
				_, _ = e.Sync(ctx, e.nic, wanted, &steady.SyncOptions{OnChange: func(steady.RuleChange) { panic("boom") }})
			},
			func() { _, _, _ = noToken.Create(ctx, e.nic, spec) },
			func() { _, _, _ = noToken.Update(ctx, e.nic, id, spec) },
			func() { _, _, _ = noToken.StartUpdate(ctx, e.nic, id, spec) },
			func() { _, _ = noToken.Delete(ctx, e.nic, id) },
			func() { _, _ = noToken.DeleteNIC(ctx, e.nic) },
		} {
			assert.PanicsWithValue(t, "boom", call, i)
			_, _, err := e.Update(ctx, e.nic, id, spec)
			require.NoError(t, err, i)
		}
	})
}

func TestSyncNamesStaleReads(t *testing.T) {
	frozen := &sim.Cache{IgnoreQuery: true, Routes: []string{"/firewallrules"}}
	for name, opt := range map[string]steady.Option{"with bounds": statedBounds, "without": nil} {
		subtest(t, name, func(t *testing.T, e *env) {
			e.sim.SetCache(frozen)
			wanted := []ruleSpec{ruleTCP("a", 22), ruleTCP("b", 80)}
			// The first client has written and cannot list it. The second can see only that two endpoints disagree.
			for _, client := range []*steady.FirewallService{e.FirewallService, e.client(t, opt)} {
				_, err := client.Sync(t.Context(), e.nic, wanted, nil)
				assert.ErrorIs(t, err, steady.ErrNotConverged)
				assert.NotErrorIs(t, err, steady.ErrConflict)
				assert.ErrorContains(t, err, "stale reads")
			}
			assert.Len(t, e.truth(), 2)
		}, opt)
	}
}

func TestSyncFinishesAReplacementWithoutPrune(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		e.seed(t, ruleTCP("dns", 53))
		e.sim.Inject(sim.Fault{Kind: sim.FailAsync, Route: "DELETE", Times: 1})
		wanted := []ruleSpec{ruleUDP("dns", 53)}
		_, err := e.Sync(t.Context(), e.nic, wanted, nil)
		require.ErrorIs(t, err, steady.ErrRequestFailed)
		theirs := e.seed(t, ruleTCP("dns", 853))[0]

		result, err := e.client(t).Sync(t.Context(), e.nic, wanted, nil)
		require.NoError(t, err)
		assert.Equal(t, []string{"DELETE"}, e.methods())
		require.Len(t, result.Unlisted, 1, "a rule that only shares the name stays")
		assert.Equal(t, theirs.ID, result.Unlisted[0].ID)
	})
}

func TestSyncSendsIndependentWritesTogether(t *testing.T) {
	const rules, requestTime = 100, 2 * time.Second
	inFakeTime(t, func(t *testing.T, e *env) {
		e.sim.IONOS.Configure(sim.IONOSSettings{RequestTime: requestTime})
		e.sim.SetLatency(50 * time.Millisecond)
		for shift, what := range []string{"new", "changed"} {
			var wanted []ruleSpec
			for i := range rules {
				wanted = append(wanted, ruleTCP(fmt.Sprint("rule ", i), 1000*(1+shift)+i))
			}
			e.sim.ClearRequests()
			start := time.Now()
			_, err := e.Sync(t.Context(), e.nic, wanted, nil)
			require.NoError(t, err)
			require.Len(t, e.truth(), rules)

			perRule := float64(len(e.sim.Requests())) / rules
			ratio := float64(time.Since(start)) / float64(rules*requestTime)
			t.Logf("%d %s rules: %.2f requests a rule, and %.3f times the server's own %s", rules, what, perRule, ratio, rules*requestTime)
			assert.LessOrEqual(t, perRule, 3.0)
			assert.LessOrEqual(t, ratio, 1.1)
		}
	})
}

func TestSyncDoesNotCountAFailedRule(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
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
	}, statedBounds)
}

func TestSyncMeetsAnotherWriter(t *testing.T) {
	for name, opt := range map[string]steady.Option{"with bounds": statedBounds, "without": nil} {
		subtest(t, "undoes a step "+name, func(t *testing.T, e *env) {
			_, err := e.Sync(t.Context(), e.nic, []ruleSpec{ruleTCP("a", 22)},
				&steady.SyncOptions{OnChange: func(c steady.RuleChange) { e.sim.IONOS.RemoveRule(e.nic.NICID, c.Rule.ID) }})
			assert.ErrorIs(t, err, steady.ErrConflict)
			assert.Len(t, e.sim.Writes(), 1)
		}, opt)
	}
	for _, ownerToo := range []bool{false, true} {
		subtest(t, fmt.Sprint("deletes the rule, and its owner: ", ownerToo), func(t *testing.T, e *env) {
			rule := e.seed(t, ruleTCP("a", 22))[0]
			e.sim.Inject(sim.Fault{Kind: sim.Rival, Route: http.MethodPut, Do: func() {
				e.sim.IONOS.RemoveRule(e.nic.NICID, rule.ID)
				if ownerToo {
					e.sim.IONOS.RemoveOwner(e.nic.NICID)
				}
			}})
			_, err := e.Sync(t.Context(), e.nic, []ruleSpec{ruleTCP("a", 23)}, nil)
			assert.Equal(t, ownerToo, errors.Is(err, steady.ErrNotFound), err)
			assert.Equal(t, !ownerToo, errors.Is(err, steady.ErrConflict), err)
		})
	}
}
