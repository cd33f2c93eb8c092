package firewall_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

func TestFailedRequest(t *testing.T) {
	subtest(t, "gives the message and the id", func(t *testing.T, e *env) {
		e.sim.Inject(sim.Fault{Kind: sim.FailAsync, Times: 1})
		rule, _, err := e.Create(t.Context(), e.nic, ruleTCP("ssh", 22))
		var failed *steady.RequestError
		require.ErrorAs(t, err, &failed)
		assert.ErrorIs(t, err, steady.ErrRequestFailed)
		assert.NotErrorIs(t, err, steady.ErrOutcomeUnknown)
		assert.ErrorContains(t, err, "could not be provisioned")
		assert.Equal(t, rule.ID, failed.ResourceID)
		assert.Len(t, e.sim.Writes(), 1)
	})
	subtest(t, "is sent five times at most", func(t *testing.T, e *env) {
		id := e.seed(t, ruleTCP("ssh", 22))[0].ID
		e.sim.Inject(sim.Fault{Kind: sim.FailAsync})
		rule, _, err := e.Create(t.Context(), e.nic, ruleTCP("web", 80))
		assert.ErrorIs(t, err, steady.ErrRequestFailed)
		assert.Nil(t, rule, "it is known not to exist")
		_, err = e.Delete(t.Context(), e.nic, id)
		assert.ErrorIs(t, err, steady.ErrRequestFailed)
		assert.Len(t, e.sim.Writes(), 10)
	}, statedBounds)
	for _, status := range []int{403, 404} {
		subtest(t, fmt.Sprint("is not a poll that gets ", status), func(t *testing.T, e *env) {
			e.sim.Inject(sim.Fault{Kind: sim.ErrorBefore, Status: status, Route: "/status"}, sim.Fault{Kind: sim.ErrorBefore, Status: status, Route: "/requests/*"})
			rule, _, err := e.Create(t.Context(), e.nic, ruleTCP("ssh", 22))
			assert.ErrorIs(t, err, steady.ErrOutcomeUnknown)
			assert.NotErrorIs(t, err, steady.ErrRequestFailed)
			assert.NotErrorIs(t, err, steady.ErrNotFound)
			assert.Equal(t, e.truth()[0].ID, rule.ID)
		})
	}
}

func TestWriteWithoutEffectIsAnError(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		id := e.seed(t, ruleTCP("ssh", 22))[0].ID
		e.sim.Inject(sim.Fault{Kind: sim.FalseSuccess})
		_, _, err := e.Update(t.Context(), e.nic, id, ruleTCP("ssh", 23))
		assert.ErrorIs(t, err, steady.ErrNotConverged)
		assert.ErrorContains(t, err, "portRangeEnd: 22 -> 23")
		_, err = e.Delete(t.Context(), e.nic, id)
		assert.ErrorIs(t, err, steady.ErrNotConverged)
	})
}

func TestLostCreate(t *testing.T) {
	spec := ruleTCP("ssh", 22)
	subtest(t, "adopts no twin, and its key finds it later", func(t *testing.T, e *env) {
		e.seed(t, spec)
		e.sim.Inject(sim.Fault{Kind: sim.LateWrite, Times: 1, Delay: time.Hour})
		rule, _, err := e.Create(t.Context(), e.nic, spec)
		var doubt *steady.OutcomeUnknownError
		require.ErrorAs(t, err, &doubt)
		assert.Nil(t, rule)

		time.Sleep(time.Hour)
		keyed := spec
		keyed.CreateKey = doubt.Key
		rule, _, err = e.client(t).Create(t.Context(), e.nic, keyed)
		require.NoError(t, err)
		assert.Equal(t, e.truth()[1].ID, rule.ID)
		assert.Len(t, e.sim.Writes(), 1)

		e.sim.IONOS.RemoveRule(e.nic.NICID, rule.ID)
		again, _, err := e.Create(t.Context(), e.nic, keyed)
		require.NoError(t, err)
		assert.NotEqual(t, rule.ID, again.ID, "a key is free once its rule is gone")
	})
	subtest(t, "reports a duplicate", func(t *testing.T, e *env) {
		e.sim.Inject(sim.Fault{Kind: sim.LateWrite, Times: 1, Delay: 20 * time.Second}, sim.Fault{Kind: sim.Slow, Route: "POST", Delay: 30 * time.Second})
		rule, _, err := e.Create(t.Context(), e.nic, spec)
		var double *steady.DuplicateError
		require.ErrorAs(t, err, &double)
		assert.Contains(t, double.IDs, rule.ID)
		assert.Len(t, e.truth(), 2)
	}, statedBounds)
	subtest(t, "is unknown without the log", func(t *testing.T, e *env) {
		e.sim.Inject(sim.Fault{Kind: sim.DropAfter, Route: "POST", Times: 1}, sim.Fault{Kind: sim.ErrorBefore, Status: 404, Route: "GET /requests"})
		_, _, err := e.Create(t.Context(), e.nic, spec)
		assert.ErrorIs(t, err, steady.ErrOutcomeUnknown)
		assert.NotErrorIs(t, err, steady.ErrNotFound)
		_, err = e.Sync(t.Context(), e.nic, []ruleSpec{spec}, nil)
		assert.NoError(t, err)
		assert.Len(t, e.sim.Writes(), 1)
	}, statedBounds)

	const query, agent = `\?marker=[-\w]+`, `"user-agent":"[^"]*",?`
	for dropped, adopted := range map[string]bool{query: true, "," + agent: true, query + "|," + agent: false} {
		subtest(t, "with a log that drops "+dropped, func(t *testing.T, e *env) {
			e.sim.Inject(sim.Fault{Kind: sim.DropAfter, Route: "POST", Times: 1})
			client := e.through(t, func(req *http.Request, next roundTripper) (*http.Response, error) {
				resp, err := next(req)
				if err != nil {
					return nil, err
				}
				body, _ := io.ReadAll(resp.Body)
				return reply(resp.StatusCode, regexp.MustCompile(dropped).ReplaceAllString(string(body), ""))
			}, statedBounds)
			_, _, err := client.Create(t.Context(), e.nic, spec)
			assert.Equal(t, adopted, err == nil, err)
			assert.Equal(t, !adopted, errors.Is(err, steady.ErrOutcomeUnknown))
			assert.Len(t, e.truth(), 1)
		})
	}
}

func TestLateAttemptCannotUndoTheNextUpdate(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		id := e.seed(t, ruleTCP("ssh", 22))[0].ID
		e.sim.Inject(sim.Fault{Kind: sim.LateWrite, Times: 1, Delay: 50 * time.Second})
		for _, port := range []int{23, 24} {
			_, _, err := e.Update(t.Context(), e.nic, id, ruleTCP("ssh", port))
			require.NoError(t, err)
		}
		time.Sleep(time.Minute)
		assert.Equal(t, 24, *e.truth()[0].PortRangeEnd)
	}, steady.WithPolling(resilient.PollPolicy{MaxWriteDelay: time.Minute}))
}

func TestDeleteIsSafeToRepeat(t *testing.T) {
	for _, requestTime := range []time.Duration{0, 10 * time.Minute} {
		for _, attempts := range []int{0, 1} {
			inFakeTime(t, func(t *testing.T, e *env) {
				id := e.seed(t, ruleTCP("ssh", 22))[0].ID
				e.sim.IONOS.Configure(sim.IONOSSettings{RequestTime: requestTime})
				e.sim.Inject(sim.Fault{Kind: sim.DropAfter, Route: "DELETE", Times: 1})
				for range 2 {
					_, err := e.Delete(t.Context(), e.nic, id)
					require.NoError(t, err)
					assert.Empty(t, e.truth())
				}
			}, steady.WithRetry(resilient.RetryPolicy{MaxAttempts: attempts}))
		}
	}
}

func TestWaitingForARepeatedDeleteOutlastsStaleReads(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		rule := e.sim.IONOS.AddRule(e.nic.NICID, sim.IONOSRule{Protocol: "GRE"})
		time.Sleep(time.Minute)
		e.sim.SetLag(sim.Lag{Time: 5 * time.Second})
		e.sim.IONOS.RemoveRule(e.nic.NICID, rule.ID)
		pending, _, err := e.StartDelete(t.Context(), e.nic, rule.ID)
		require.NoError(t, err)
		_, err = pending.Wait(t.Context(), nil)
		require.NoError(t, err)
	})
}

func TestCancellingStopsEveryWait(t *testing.T) {
	hour := steady.WithPolling(resilient.PollPolicy{MaxStaleness: time.Hour, MaxWriteDelay: time.Hour, Timeout: time.Hour})
	for name, fault := range map[string]sim.Fault{
		"staleness":    {Kind: sim.Slow},
		"a lost write": {Kind: sim.DropBefore, Route: "POST"},
		"a late write": {Kind: sim.DropBefore, Route: "PUT", Times: 1},
		"failed polls": {Kind: sim.ErrorBefore, Route: "/status"},
	} {
		subtest(t, name, func(t *testing.T, e *env) {
			id := e.sim.IONOS.AddRule(e.nic.NICID, sim.IONOSRule{Protocol: "TCP"}).ID
			e.sim.Inject(fault)
			for _, call := range []func(context.Context) error{
				func(ctx context.Context) error { _, _, err := e.Create(ctx, e.nic, ruleTCP("a", 1)); return err },
				func(ctx context.Context) error { _, _, err := e.Update(ctx, e.nic, id, ruleTCP("b", 1)); return err },
				func(ctx context.Context) error { _, err := e.Delete(ctx, e.nic, id); return err },
				func(ctx context.Context) error { _, err := e.Sync(ctx, e.nic, nil, nil); return err },
			} {
				ctx, cancel := context.WithCancel(t.Context())
				time.AfterFunc(time.Minute, cancel)
				start := time.Now()
				assert.ErrorIs(t, call(ctx), context.Canceled)
				assert.Equal(t, time.Minute, time.Since(start))
			}
		}, hour)
	}
}

func TestPollsOnlyItsOwnHost(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		client := e.through(t, func(req *http.Request, next roundTripper) (*http.Response, error) {
			assert.Equal(t, e.sim.URL(), "http://"+req.URL.Host)
			resp, err := next(req)
			resp.Header.Set("Location", strings.Replace(resp.Header.Get("Location"), req.URL.Host, "elsewhere.invalid", 1))
			return resp, err
		})
		_, _, err := client.Create(t.Context(), e.nic, ruleTCP("ssh", 22))
		require.NoError(t, err)
		assert.Len(t, e.sim.Requests("/status"), 1)
	})
}

func TestFindsALateRuleByItsKey(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		spec := ruleSpec{Protocol: steady.ProtocolTCP}
		twin := e.seed(t, spec)[0]
		e.sim.IONOS.Configure(sim.IONOSSettings{RequestTime: time.Hour})
		e.sim.Inject(sim.Fault{Kind: sim.LateWrite, Delay: time.Hour, Times: 1})
		_, _, err := e.Create(t.Context(), e.nic, spec)
		doubt, ok := errors.AsType[*steady.OutcomeUnknownError](err)
		require.True(t, ok, err)
		find := func() []*steady.FirewallRule {
			found, err := e.FindByCreateKey(t.Context(), e.nic, doubt.Key)
			require.NoError(t, err)
			return found
		}
		assert.Empty(t, find())

		time.Sleep(time.Hour)
		found := find()
		require.Len(t, found, 1)
		assert.NotEqual(t, twin.ID, found[0].ID)
		e.sim.IONOS.RemoveRule(e.nic.NICID, found[0].ID)
		assert.Empty(t, find())
	})
}

func TestICMPv6RuleIsMadeForIPv6(t *testing.T) {
	for where, home := range ruleHomes {
		subtest(t, where, func(t *testing.T, e *env) {
			owner, made, err := home(t, e, ruleSpec{Protocol: steady.ProtocolICMPv6, ICMPType: steady.Some(128)})
			require.NoError(t, err)
			assert.Equal(t, steady.IPVersion6, made[0].IPVersion)
			rule, _, err := e.Patch(t.Context(), owner, made[0].ID, steady.FirewallRulePatch{IPVersion: steady.Null[steady.IPVersion]()})
			require.NoError(t, err)
			assert.Equal(t, steady.IPVersion6, rule.IPVersion)
		})
	}
}
