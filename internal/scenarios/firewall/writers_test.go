package firewall_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

var processes atomic.Int64

// process returns a client with default settings that shares neither memory nor locks with any other.
func (e *env) process(t *testing.T) *steady.FirewallService {
	host := fmt.Sprintf("http://process-%d.test", processes.Add(1))
	return e.client(t, steady.WithIONOS(strings.Replace(e.sim.IONOS.URL(), e.sim.URL(), host, 1), e.sim.Token()))
}

func (e *env) addGroup() string {
	return e.sim.IONOS.AddGroup(sim.IONOSGroup{DatacenterID: e.nic.DatacenterID}).GroupID
}

// settle lets late writes land and replicas catch up.
func (e *env) settle() {
	time.Sleep(10 * time.Minute)
	e.sim.Advance(0)
}

// underLag runs test for several seeds at each kind of lag.
func underLag(t *testing.T, test func(*testing.T, *env, *rand.Rand)) {
	for _, lag := range []sim.Lag{{}, {Time: 2 * time.Second}, {Time: 30 * time.Second}, {Time: 10 * time.Second, Jitter: true}} {
		t.Run(fmt.Sprint(lag), func(t *testing.T) {
			for seed := range seeds(8, 200) {
				synctest.Test(t, func(t *testing.T) {
					e := newEnv(t, sim.Options{Seed: seed + 1, Lag: lag, Latency: 50 * time.Millisecond})
					e.sim.IONOS.Configure(sim.IONOSSettings{RequestTime: time.Second, HideUntilDone: seed%2 == 1})
					test(t, e, rand.New(rand.NewPCG(seed, 1)))
				})
			}
		})
	}
}

// together runs a job in each of two processes that start within three seconds.
func (e *env) together(t *testing.T, dice *rand.Rand, job func(c *steady.FirewallService, i int) error) error {
	var jobs sync.WaitGroup
	errs := make([]error, 2)
	for i := range errs {
		c := e.process(t)
		jobs.Go(func() { errs[i] = job(c, i) })
		time.Sleep(time.Duration(dice.Int64N(int64(3 * time.Second))))
	}
	jobs.Wait()
	e.settle()
	return errors.Join(errs...)
}

func TestTwoJobsThatSyncOneFileLeaveEachRuleOnce(t *testing.T) {
	underLag(t, func(t *testing.T, e *env, dice *rand.Rand) {
		e.sim.IONOS.AddRule(e.nic.NICID, sim.IONOSRule{Name: "web", Protocol: "TCP"})
		e.settle()
		hadSSH := false
		e.sim.IONOS.Watch(func(_ string, rules []sim.IONOSRule) {
			hasSSH := len(rules) > 1
			assert.True(t, hasSSH || !hadSSH, "both copies were deleted")
			hadSSH = hasSSH
		})
		opts := &steady.SyncOptions{Prune: dice.IntN(2) == 0}
		require.NoError(t, e.together(t, dice, func(c *steady.FirewallService, _ int) error {
			_, err := c.Sync(t.Context(), e.nic, []ruleSpec{ruleTCP("web", 443), ruleTCP("ssh", 22)}, opts)
			return err
		}))
		require.Len(t, e.truth(), 2)
	})
}

func TestInterruptedSyncThatIsRunAgainDoublesNoRule(t *testing.T) {
	underLag(t, func(t *testing.T, e *env, _ *rand.Rand) {
		wanted := []ruleSpec{ruleTCP("ssh", 22)}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		e.sim.Inject(sim.Fault{Kind: sim.Rival, Route: "POST", Times: 1, Do: func() { time.AfterFunc(200*time.Millisecond, cancel) }})
		_, err := e.process(t).Sync(ctx, e.nic, wanted, nil)
		require.ErrorIs(t, err, context.Canceled)

		result, err := e.process(t).Sync(t.Context(), e.nic, wanted, nil)
		require.NoError(t, err)
		e.settle()
		require.Len(t, e.truth(), 1)
		assert.Equal(t, e.truth()[0].ID, result.Rules[0].ID)
	})
}

func TestTwoJobsKeepBothGroupsOrConflict(t *testing.T) {
	underLag(t, func(t *testing.T, e *env, dice *rand.Rand) {
		groups := []string{e.addGroup(), e.addGroup()}
		err := e.together(t, dice, func(c *steady.FirewallService, i int) error {
			_, err := c.AttachSecurityGroups(t.Context(), e.nic, groups[i])
			return err
		})
		if err != nil {
			require.ErrorIs(t, err, steady.ErrConflict)
		}
		require.ElementsMatch(t, groups, e.sim.IONOS.AttachedGroups(e.nic.NICID))
	})
}

func TestGatewaysPageDoesNotHideAnotherWriter(t *testing.T) {
	for _, c := range []struct {
		status, skip int
		fails        bool
	}{{status: 404}, {status: 404, skip: 1}, {status: 200, skip: 1}, {status: 403, skip: 1, fails: true}} {
		subtest(t, fmt.Sprintf("%d for read %d of the log", c.status, c.skip+1), func(t *testing.T, e *env) {
			theirs := e.addGroup()
			e.sim.Inject(
				sim.Fault{Kind: sim.HTMLBefore, Status: c.status, Route: "GET /requests", Skip: c.skip, Times: 1},
				sim.Fault{Kind: sim.Rival, Route: "PUT", Times: 1, Do: func() { e.sim.IONOS.SetAttachedGroups(e.nic.NICID, theirs) }},
			)
			_, err := e.AttachSecurityGroups(t.Context(), e.nic, e.group.GroupID)
			if c.fails {
				require.ErrorContains(t, err, "the check for other writers failed")
				return
			}
			require.NoError(t, err)
			assert.ElementsMatch(t, []string{theirs, e.group.GroupID}, e.sim.IONOS.AttachedGroups(e.nic.NICID))
		})
	}
}

func TestWriteBetweenReadAndWrite(t *testing.T) {
	subtest(t, "another's groups are put back", func(t *testing.T, e *env) {
		theirs := e.addGroup()
		e.sim.Inject(sim.Fault{Kind: sim.Rival, Route: "PUT", Times: 1, Do: func() { e.sim.IONOS.SetAttachedGroups(e.nic.NICID, theirs) }})
		ids, err := e.AttachSecurityGroups(t.Context(), e.nic, e.group.GroupID)
		require.NoError(t, err)
		assert.ElementsMatch(t, []string{theirs, e.group.GroupID}, ids)
	})
	subtest(t, "groups that keep changing are a conflict", func(t *testing.T, e *env) {
		e.sim.Inject(sim.Fault{Kind: sim.Rival, Route: "PUT", Do: func() { e.sim.IONOS.SetAttachedGroups(e.nic.NICID, e.addGroup()) }})
		_, err := e.AttachSecurityGroups(t.Context(), e.nic, e.group.GroupID)
		require.ErrorIs(t, err, steady.ErrConflict)
	})
	subtest(t, "another's change to a rule is a conflict", func(t *testing.T, e *env) {
		rule := e.seed(t, ruleTCP("ssh", 22))[0]
		e.sim.Inject(sim.Fault{Kind: sim.Rival, Route: "PUT", Times: 1, Do: func() {
			e.sim.IONOS.SetRule(e.nic.NICID, sim.IONOSRule{ID: rule.ID, Name: "theirs", Protocol: "TCP"})
		}})
		_, err := e.Sync(t.Context(), e.nic, []ruleSpec{ruleTCP("ssh", 2222)}, nil)
		require.ErrorIs(t, err, steady.ErrConflict)
	})
	subtest(t, "another's name for a group is a conflict", func(t *testing.T, e *env) {
		other := e.process(t)
		e.sim.Inject(sim.Fault{Kind: sim.Rival, Route: "PATCH", Times: 1, Do: func() {
			_, _, err := other.UpdateSecurityGroup(t.Context(), e.group, steady.SecurityGroupPatch{Name: steady.Some("theirs")})
			assert.NoError(t, err)
		}})
		_, _, err := e.UpdateSecurityGroup(t.Context(), e.group, steady.SecurityGroupPatch{Description: steady.Some("mine")})
		require.ErrorIs(t, err, steady.ErrConflict)
	})
	subtest(t, "another's setting of a NIC stays", func(t *testing.T, e *env) {
		other := e.process(t)
		e.sim.Inject(sim.Fault{Kind: sim.Rival, Route: "PATCH", Times: 1, Do: func() {
			_, _, err := other.UpdateNIC(t.Context(), e.nic, steady.NICPatch{FirewallDirection: steady.Some(steady.DirectionBidirectional)})
			assert.NoError(t, err)
		}})
		before, _ := e.sim.IONOS.NIC(e.nic.NICID)
		_, err := e.SyncNIC(t.Context(), e.nic, steady.NICFirewall{Active: steady.Some(!before.FirewallActive), KeepRules: true}, nil)
		require.NoError(t, err)
		after, _ := e.sim.IONOS.NIC(e.nic.NICID)
		assert.Equal(t, "BIDIRECTIONAL", after.FirewallType)
	})
	subtest(t, "a twin that its maker leaves is a conflict", func(t *testing.T, e *env) {
		e.sim.Inject(sim.Fault{Kind: sim.Rival, Route: "GET /status", Times: 1, Do: func() {
			e.sim.IONOS.AddRule(e.nic.NICID, sim.IONOSRule{Protocol: "GRE"})
		}})
		_, err := e.Sync(t.Context(), e.nic, []ruleSpec{{Protocol: steady.ProtocolGRE}}, nil)
		require.ErrorIs(t, err, steady.ErrConflict)
		assert.Equal(t, []string{"POST"}, e.methods(), "nobody deletes another's rule")
	})
}

func TestFrozenStatusRoute(t *testing.T) {
	for route, wantErr := range map[string]error{"GET /requests/*/status": nil, "GET": steady.ErrOutcomeUnknown} {
		subtest(t, route, func(t *testing.T, e *env) {
			e.sim.SetCache(&sim.Cache{IgnoreQuery: true, Routes: []string{route}})
			e.sim.IONOS.Configure(sim.IONOSSettings{RequestTime: 2 * time.Minute})
			start := time.Now()
			_, _, err := e.Create(t.Context(), e.nic, ruleTCP("ssh", 22))
			require.ErrorIs(t, err, wantErr)
			assert.LessOrEqual(t, time.Since(start), 3*time.Hour)
		})
	}
}
