package firewall_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

var pruning = &steady.SyncOptions{Prune: true}

// withLateWrite runs test with a first call that sees its write through, and with one that gives
// up. makeLate gives the next write with that method a 504, and lets it land later.
func withLateWrite(t *testing.T, test func(t *testing.T, e *env, makeLate func(method string) context.Context)) {
	for _, delay := range []time.Duration{2 * time.Second, 20 * time.Second, 50 * time.Second} {
		for _, patience := range []time.Duration{time.Second, time.Hour} {
			subtest(t, fmt.Sprintf("lands after %s, waits for %s", delay, patience), func(t *testing.T, e *env) {
				test(t, e, func(method string) context.Context {
					e.sim.Inject(sim.Fault{Kind: sim.LateWrite, Route: method, Times: 1, Delay: delay})
					ctx, cancel := context.WithTimeout(t.Context(), patience)
					t.Cleanup(cancel)
					return ctx
				})
			})
		}
	}
}

func TestLateUpdateReopensNoRule(t *testing.T) {
	withLateWrite(t, func(t *testing.T, e *env, makeLate func(string) context.Context) {
		narrow := ruleTCP("ssh", 22)
		narrow.SourceIP = steady.Some("10.0.0.0/8")
		e.seed(t, narrow)
		_, _ = e.Sync(makeLate("PUT"), e.nic, []ruleSpec{ruleTCP("ssh", 22)}, pruning)
		_, err := e.Sync(t.Context(), e.nic, []ruleSpec{narrow}, pruning)
		require.NoError(t, err)
		e.settle()
		assert.NotNil(t, e.truth()[0].SourceIP)
	})
}

func TestLateUpdateThatChangesNothingUndoesNoLaterOne(t *testing.T) {
	withLateWrite(t, func(t *testing.T, e *env, makeLate func(string) context.Context) {
		id := e.seed(t, ruleTCP("ssh", 22))[0].ID
		_, _, _ = e.Update(makeLate("PUT"), e.nic, id, ruleTCP("ssh", 22))
		_, _, err := e.Update(t.Context(), e.nic, id, ruleTCP("ssh", 2222))
		require.NoError(t, err)
		e.settle()
		assert.Equal(t, 2222, *e.truth()[0].PortRangeStart)
	})
}

func TestLateCreateDoublesNoRule(t *testing.T) {
	withLateWrite(t, func(t *testing.T, e *env, makeLate func(string) context.Context) {
		wanted := []ruleSpec{ruleTCP("ssh", 22)}
		_, _ = e.Sync(makeLate("POST"), e.nic, wanted, nil)
		_, err := e.Sync(t.Context(), e.nic, wanted, nil)
		require.NoError(t, err)
		e.settle()
		assert.Len(t, e.truth(), 1)
	})
}

func TestLateAttachDetachesNoGroup(t *testing.T) {
	withLateWrite(t, func(t *testing.T, e *env, makeLate func(string) context.Context) {
		_, _ = e.AttachSecurityGroups(makeLate("PUT"), e.nic, e.addGroup())
		_, err := e.AttachSecurityGroups(t.Context(), e.nic, e.addGroup())
		require.NoError(t, err)
		e.settle()
		assert.Len(t, e.sim.IONOS.AttachedGroups(e.nic.NICID), 2)
	})
}

func TestNextProcessReadsTheLastOnesWrites(t *testing.T) {
	underLag(t, func(t *testing.T, e *env, dice *rand.Rand) {
		wanted := []ruleSpec{ruleTCP("ssh", 22), ruleTCP("web", 443)}[:1+dice.IntN(2)]
		_, err := e.process(t).Sync(t.Context(), e.nic, wanted, pruning)
		require.NoError(t, err)
		_, err = e.process(t).Sync(t.Context(), e.nic, nil, pruning)
		require.NoError(t, err)
		require.Empty(t, e.truth())
	})
}

func TestTwoJobsWithOneKeyMakeOneRule(t *testing.T) {
	underLag(t, func(t *testing.T, e *env, dice *rand.Rand) {
		spec := ruleTCP("ssh", 22)
		spec.CreateKey = "job-42"
		err := e.together(t, dice, func(c *steady.FirewallService, _ int) error {
			_, _, err := c.Create(t.Context(), e.nic, spec)
			return err
		})
		if err != nil {
			require.ErrorIs(t, err, steady.ErrConflict)
		}
		require.Len(t, e.truth(), 1)
	})
}

// writesInTurn are one write each, and each needs the one before it.
func writesInTurn(t *testing.T, e *env) []func() error {
	syncTo := func(wanted ...ruleSpec) func() error {
		return func() error {
			_, err := e.process(t).Sync(t.Context(), e.nic, wanted, pruning)
			return err
		}
	}
	return []func() error{syncTo(ruleTCP("ssh", 22)), syncTo(ruleTCP("ssh", 23)), syncTo(), func() error {
		_, err := e.process(t).AttachSecurityGroups(t.Context(), e.nic, e.group.GroupID)
		return err
	}, func() error {
		_, err := e.process(t).DetachSecurityGroups(t.Context(), e.nic, e.group.GroupID)
		return err
	}}
}

func TestWaitsFollowTheLag(t *testing.T) {
	for _, lag := range []time.Duration{0, 500 * time.Millisecond, 5 * time.Second, 30 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			for i, write := range writesInTurn(t, newEnv(t, sim.Options{Lag: sim.Lag{Time: lag}})) {
				start := time.Now()
				require.NoError(t, write())
				assert.LessOrEqual(t, time.Since(start), 4*lag+min(lag, time.Second), "write %d at a lag of %s", i, lag)
			}
		})
	}
}

func TestLostReplyWhoseEffectShowsCostsNoWait(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		for i, write := range writesInTurn(t, e) {
			for _, method := range []string{"POST", "PUT", "DELETE"} {
				e.sim.Inject(sim.Fault{Kind: sim.DropAfter, Route: method, Times: 1})
			}
			start := time.Now()
			require.NoError(t, write())
			assert.Less(t, time.Since(start), 3*time.Second, "write %d", i)
			e.sim.ClearFaults()
		}
	})
}

func TestAcceptedUpdateIsPendingAndNotInDoubt(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		e.seed(t, ruleTCP("ssh", 22))
		e.sim.IONOS.Configure(sim.IONOSSettings{RequestTime: 10 * time.Second})
		wanted := []ruleSpec{ruleTCP("ssh", 23)}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := e.Sync(ctx, e.nic, wanted, nil)
		require.ErrorIs(t, err, steady.ErrOutcomeUnknown)
		require.ErrorAs(t, err, new(*steady.RequestError))
		require.NotErrorAs(t, err, new(*steady.OutcomeUnknownError), "a resumed run would wait out both bounds")

		start := time.Now()
		_, err = e.Sync(t.Context(), e.nic, wanted, nil)
		require.NoError(t, err)
		assert.Less(t, time.Since(start), 20*time.Second)
		assert.Len(t, e.sim.Writes(), 1)
	})
}

func TestStoppedCreateGivesTheNextProcessAKey(t *testing.T) {
	underLag(t, func(t *testing.T, e *env, _ *rand.Rand) {
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		spec := ruleTCP("ssh", 22)
		first, _, err := e.process(t).Create(ctx, e.nic, spec)
		var doubt *steady.OutcomeUnknownError
		require.ErrorAs(t, err, &doubt)
		spec.CreateKey = doubt.Key
		second, _, err := e.process(t).Create(t.Context(), e.nic, spec)
		require.NoError(t, err)
		assert.Equal(t, first.ID, second.ID)
		assert.Len(t, e.sim.Writes(), 1)
	})
}

func TestAnotherFailureHidesNoDoubt(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		e.sim.IONOS.Configure(sim.IONOSSettings{RequestTime: time.Minute})
		e.sim.Inject(sim.Fault{Kind: sim.LateWrite, Route: "PUT", Times: 1, Delay: 30 * time.Second})
		e.sim.IONOS.AddRule(e.nic.NICID, sim.IONOSRule{Name: "ssh", Protocol: "TCP", PortRangeStart: new(22), PortRangeEnd: new(22)})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := e.Sync(ctx, e.nic, []ruleSpec{ruleUDP("dns", 53), ruleTCP("ssh", 23)}, nil)
		require.Equal(t, []string{"POST", "PUT"}, e.methods())
		require.ErrorAs(t, err, new(*steady.OutcomeUnknownError))
	})
}

func TestSpentRequestsOfAKeyShareOneWait(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		spec := ruleTCP("ssh", 22)
		spec.CreateKey = "job-42"
		e.sim.Inject(sim.Fault{Kind: sim.FailAsync, Times: 7})
		for range 7 {
			_, _, err := e.process(t).Create(t.Context(), e.nic, spec)
			require.ErrorIs(t, err, steady.ErrRequestFailed)
		}
		_, _, err := e.Create(t.Context(), e.nic, spec)
		require.NoError(t, err)
	}, steady.WithPolling(resilient.PollPolicy{MaxStaleness: 30 * time.Second}))
}
