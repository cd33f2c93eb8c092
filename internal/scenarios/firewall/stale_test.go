package firewall_test

import (
	"maps"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

func TestGateways404IsNotAMissingRule(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		id := e.seed(t, ruleTCP("ssh", 22))[0].ID
		withoutBasePath := e.client(t, steady.WithIONOS(e.sim.URL(), e.sim.Token()))
		onRule, onOwner := everyCall(t.Context(), withoutBasePath, e.nic, id)
		_, onOwner["DeleteNIC"] = withoutBasePath.DeleteNIC(t.Context(), e.nic)
		maps.Copy(onRule, onOwner)
		for call, err := range onRule {
			assert.ErrorContains(t, err, "404", call)
			assert.NotErrorIs(t, err, steady.ErrNotFound, call)
		}
	})
}

func TestOneKeyMakesOneObject(t *testing.T) {
	for name, opts := range map[string]sim.Options{
		"lag":                 {Lag: sim.Lag{Time: 500 * time.Millisecond}},
		"cache keyed by path": {Cache: &sim.Cache{IgnoreQuery: true, TTL: 30 * time.Second}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				e := newEnv(t, opts)
				spec := ruleTCP("ssh", 22)
				spec.CreateKey = "ssh"
				for range 2 {
					_, _, err := e.StartCreate(t.Context(), e.group, spec)
					require.NoError(t, err)
				}
				for range 2 {
					_, _, err := e.Create(t.Context(), e.nic, spec)
					require.NoError(t, err)
					_, _, err = e.CreateNIC(t.Context(), e.nic.DatacenterID, e.nic.ServerID, steady.NICSpec{LAN: 1, CreateKey: "wan"})
					require.NoError(t, err)
				}
				assert.Len(t, e.sim.Writes(), 3)
			})
		})
	}
}

func TestKeyOfAFailedCreateIsFree(t *testing.T) {
	for _, keepFailed := range []bool{false, true} {
		inFakeTime(t, func(t *testing.T, e *env) {
			e.sim.IONOS.Configure(sim.IONOSSettings{KeepFailed: keepFailed})
			e.sim.Inject(sim.Fault{Kind: sim.FailAsync, Times: 1})
			spec := ruleTCP("ssh", 22)
			spec.CreateKey = "ssh"
			_, _, err := e.Create(t.Context(), e.nic, spec)
			require.ErrorIs(t, err, steady.ErrRequestFailed)
			for _, client := range []*steady.FirewallService{e.FirewallService, e.client(t)} {
				_, _, err = client.Create(t.Context(), e.nic, spec)
				require.NoError(t, err)
			}
			assert.Len(t, e.truth(), 1)
		})
	}
}

func TestFailedDeleteOfANewRuleIsAnError(t *testing.T) {
	for name, sameClient := range map[string]bool{"the client remembers it": true, "MaxStaleness is stated": false} {
		subtest(t, name, func(t *testing.T, e *env) {
			e.sim.SetLag(sim.Lag{Time: 30 * time.Second})
			pending, _, err := e.StartCreate(t.Context(), e.nic, ruleTCP("ssh", 22))
			require.NoError(t, err)
			client := e.FirewallService
			if !sameClient {
				client = e.client(t, steady.WithPolling(resilient.PollPolicy{MaxStaleness: 30 * time.Second}))
			}
			e.sim.Inject(sim.Fault{Kind: sim.ErrorBefore, Status: 503, Route: "DELETE"})
			_, err = client.Delete(t.Context(), e.nic, pending.RuleID)
			assert.ErrorIs(t, err, steady.ErrOutcomeUnknown)
		})
	}
}

func TestClientNeverGoesBackInTime(t *testing.T) {
	for seed := range seeds(10, 500) {
		synctest.Test(t, func(t *testing.T) {
			ctx := t.Context()
			e := newEnv(t, sim.Options{Seed: seed, Lag: sim.Lag{Time: 5 * time.Second, Jitter: true}})
			nic, _, err := e.CreateNIC(ctx, e.nic.DatacenterID, e.nic.ServerID, steady.NICSpec{LAN: 1})
			require.NoError(t, err, "seed %d", seed)
			for _, port := range []int{22, 80, 22} {
				wanted := []ruleSpec{ruleTCP("a", port), ruleUDP("b", port)}
				result, err := e.Sync(ctx, nic, wanted, nil)
				require.NoError(t, err, "seed %d", seed)
				truth := e.sim.IONOS.Rules(nic.NICID)
				require.Len(t, truth, 2, "seed %d", seed)
				require.Equal(t, []int{port, port}, []int{*truth[0].PortRangeEnd, *truth[1].PortRangeEnd}, "seed %d", seed)
				rule, err := e.GetConsistent(ctx, nic, result.Rules[0].ID)
				require.NoError(t, err, "seed %d", seed)
				require.Equal(t, steady.Some(port), rule.PortRangeEnd, "seed %d", seed)
			}
		})
	}
}

func TestCreateDoesNotBelieveOne404(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		e.sim.Inject(sim.Fault{Kind: sim.ErrorBefore, Status: 404, Route: "POST", Times: 1})
		_, _, err := e.Create(t.Context(), e.nic, ruleTCP("ssh", 22))
		require.NoError(t, err)
		assert.Len(t, e.truth(), 1)
	})
}

func TestDeletingWhileListingMissesNoRule(t *testing.T) {
	for _, limit := range []int{1, 2, 3} {
		inFakeTime(t, func(t *testing.T, e *env) {
			for range 10 {
				e.sim.IONOS.AddRule(e.nic.NICID, sim.IONOSRule{Protocol: "ANY"})
			}
			for rule, err := range e.All(t.Context(), e.nic, &steady.RuleListOptions{Limit: limit}) {
				require.NoError(t, err)
				require.True(t, e.sim.IONOS.RemoveRule(e.nic.NICID, rule.ID))
			}
			assert.Empty(t, e.truth())
		})
	}
}

func TestCachedLastPageIsNotTheWholeListing(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		e.seed(t, ruleTCP("a", 1), ruleTCP("b", 2))
		e.sim.SetCache(&sim.Cache{IgnoreQuery: true})
		_, _, err := e.List(t.Context(), e.nic, &steady.RuleListOptions{Offset: 1})
		require.NoError(t, err)
		_, err = e.client(t).ListConsistent(t.Context(), e.nic)
		assert.ErrorIs(t, err, steady.ErrBadReply)
	})
}
