package firewall_test

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

// Each test here is a fault that users have reported against another IONOS client.

func TestReportICMPZeroIsDropped(t *testing.T) {
	for where, home := range ruleHomes {
		subtest(t, where, func(t *testing.T, e *env) {
			_, made, err := home(t, e, ruleSpec{Protocol: steady.ProtocolICMP, ICMPType: steady.Some(0), ICMPCode: steady.Some(0)})
			require.NoError(t, err)
			assert.Contains(t, e.sim.Writes()[0].Body, `{"protocol":"ICMP","icmpType":0,"icmpCode":0}`)
			assert.Equal(t, "INGRESS IPv4 ICMP type 0 code 0", made[0].FirewallRuleSpec.String())
		})
	}
	for stored, loaded := range map[string]string{`""`: "null", "null": "null", `"0"`: "0", `"8"`: "8", "8": "8", "0": "0"} {
		state := []byte(`{"icmp_type":` + stored + `}`)
		upgraded, err := drift.Upgrade(state, 0, steady.UpgradeICMPToNumber)
		require.NoError(t, err)
		assert.JSONEq(t, `{"icmp_type":`+loaded+`}`, string(upgraded))
		ambiguous, err := steady.AmbiguousICMP(state)
		require.NoError(t, err)
		assert.Equal(t, stored == "0", len(ambiguous) == 1, stored)
	}
}

func TestReportRestrictionCannotBeRemoved(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		rule := e.seed(t, ruleSpec{Protocol: "ANY", SourceMAC: steady.Some("02:00:00:00:00:01"), SourceIP: steady.Some("192.0.2.1")})[0]
		for i, body := range []string{`{"sourceMac":null}`, `{"name":"renamed"}`} {
			_, _, err := e.Patch(t.Context(), e.nic, rule.ID, ruleFromJSON[steady.FirewallRulePatch](t, body))
			require.NoError(t, err)
			assert.Equal(t, body, e.sim.Writes()[i].Body)
		}
		assert.Nil(t, e.truth()[0].SourceMAC)
		assert.Equal(t, new("192.0.2.1"), e.truth()[0].SourceIP)
	})
}

func TestReportProtocolChangeNeverHappens(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		rule, _, err := e.Create(t.Context(), e.group, ruleTCP("dns", 53))
		require.NoError(t, err)
		_, _, err = e.Update(t.Context(), e.group, rule.ID, ruleUDP("dns", 53))
		assert.Equal(t, "protocol", ruleFaultyField(err))
		for _, changes := range []int{1, 0} {
			result, err := e.Sync(t.Context(), e.group, []ruleSpec{ruleUDP("dns", 53)}, nil)
			require.NoError(t, err)
			assert.Len(t, result.Changes, changes)
		}
		assert.Equal(t, []string{"POST", "POST", "DELETE"}, e.methods())
		assert.Equal(t, "UDP", e.sim.IONOS.Rules(e.group.GroupID)[0].Protocol)
	})
}

func TestReportMissingAfterCreate(t *testing.T) {
	for _, times := range []int{2, 0} {
		inFakeTime(t, func(t *testing.T, e *env) {
			e.sim.Inject(sim.Fault{Kind: sim.ErrorBefore, Status: 404, Route: "GET /firewallrules/*", Times: times})
			rule, _, err := e.Create(t.Context(), e.nic, ruleTCP("ssh", 22))
			if times > 0 {
				require.NoError(t, err)
			} else {
				require.ErrorIs(t, err, steady.ErrNotConverged)
				assert.NotErrorIs(t, err, steady.ErrNotFound)
			}
			assert.Equal(t, e.truth()[0].ID, rule.ID)
			assert.Len(t, e.sim.Writes(), 1)
		})
	}
}

func TestReportRateLimitedPolls(t *testing.T) {
	for _, attempts := range []int{0, 1} {
		inFakeTime(t, func(t *testing.T, e *env) {
			e.sim.IONOS.Configure(sim.IONOSSettings{RequestTime: time.Second})
			e.sim.Inject(
				sim.Fault{Kind: sim.TooMany, Route: "/status", Skip: 1, Times: 1, Delay: 5 * time.Second},
				sim.Fault{Kind: sim.TooMany, Route: "/status", Skip: 2, Times: 1},
				sim.Fault{Kind: sim.ErrorBefore, Route: "/status", Skip: 3, Times: 1})
			_, _, err := e.Create(t.Context(), e.nic, ruleTCP("ssh", 22))
			require.NoError(t, err)
			polls := e.sim.Requests("/status")
			require.Len(t, polls, 5)
			assert.GreaterOrEqual(t, polls[2].At.Sub(polls[1].At), 5*time.Second)
			assert.Positive(t, polls[3].At.Sub(polls[2].At))
		}, steady.WithRetry(resilient.RetryPolicy{MaxAttempts: attempts}))
	}
}

func TestReportGatewayErrorThatTookEffect(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		theirs := e.seed(t, ruleTCP("ssh", 22))[0]
		e.sim.Inject(sim.Fault{Kind: sim.HTMLAfter, Route: "POST"})
		rule, _, err := e.Create(t.Context(), e.nic, ruleTCP("ssh", 22))
		require.NoError(t, err)
		assert.NotEqual(t, theirs.ID, rule.ID)
		assert.Equal(t, e.truth()[1].ID, rule.ID)
		assert.Len(t, e.sim.Writes(), 1)
	})
}

func TestReportWaitGivesUpEarly(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		e.sim.IONOS.Configure(sim.IONOSSettings{RequestTime: 3 * time.Hour})
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Hour)
		defer cancel()
		rule, _, err := e.Create(ctx, e.nic, ruleTCP("ssh", 22))
		assert.Equal(t, 2*time.Hour, time.Since(start))
		assert.Greater(t, len(e.sim.Requests("/status")), 1000)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.NotErrorIs(t, err, steady.ErrRequestFailed)
		var pending *steady.RequestError
		require.ErrorAs(t, err, &pending)
		assert.Equal(t, "RUNNING", pending.Status)

		require.NoError(t, e.client(t).WaitRequest(t.Context(), pending.RequestID, &resilient.PollPolicy{Interval: 10 * time.Minute}))
		assert.Equal(t, e.truth()[0].ID, rule.ID)
	})
}

func TestReportValidationStricterThanTheAPI(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		for i, properties := range []string{
			`{"protocol":"ANY","sourceIp":"192.168.254.0/23","targetIp":"10.0.0.1"}`,
			`{"protocol":"TCP","sourceIp":"2001:DB8::/32","portRangeStart":65535,"portRangeEnd":65535}`,
		} {
			_, _, err := e.Create(t.Context(), e.nic, ruleFromJSON[ruleSpec](t, properties))
			require.NoError(t, err)
			assert.JSONEq(t, `{"properties":`+properties+`}`, e.sim.Writes()[i].Body)
		}
	})
}

// everyCall makes every call that takes an owner. Those on one rule come first.
func everyCall(ctx context.Context, s *steady.FirewallService, owner steady.RuleOwner, id string) (onRule, onOwner map[string]error) {
	onRule, onOwner = map[string]error{}, map[string]error{}
	spec := ruleTCP("ssh", 22)
	_, _, onRule["Get"] = s.Get(ctx, owner, id)
	_, onRule["GetConsistent"] = s.GetConsistent(ctx, owner, id)
	_, _, onRule["Update"] = s.Update(ctx, owner, id, spec)
	_, _, onRule["Patch"] = s.Patch(ctx, owner, id, steady.FirewallRulePatch{Name: steady.Some("x")})
	_, _, onRule["StartUpdate"] = s.StartUpdate(ctx, owner, id, spec)
	_, onRule["Delete"] = s.Delete(ctx, owner, id)
	_, _, onOwner["List"] = s.List(ctx, owner, nil)
	_, onOwner["ListConsistent"] = s.ListConsistent(ctx, owner)
	onOwner["All"] = nil
	for _, err := range s.All(ctx, owner, nil) {
		onOwner["All"] = err
	}
	_, _, onOwner["Create"] = s.Create(ctx, owner, spec)
	_, onOwner["Sync"] = s.Sync(ctx, owner, []ruleSpec{spec}, &steady.SyncOptions{Prune: true})
	return onRule, onOwner
}

func assertAllFail(t *testing.T, class error, results ...map[string]error) {
	t.Helper()
	for _, errs := range results {
		for call, err := range errs {
			assert.ErrorIs(t, err, class, call)
		}
	}
}

func TestReportEmptyIDs(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		for _, id := range []string{"", ".", "..", "a/b", "a?b", "%2e%2e"} {
			for _, owner := range []steady.RuleOwner{
				steady.NICRef{DatacenterID: id, ServerID: "s", NICID: "n"}, steady.NICRef{DatacenterID: "d", ServerID: id, NICID: "n"},
				steady.NICRef{DatacenterID: "d", ServerID: "s", NICID: id}, steady.SecurityGroupRef{DatacenterID: "d", GroupID: id},
				nil, (*steady.NIC)(nil),
			} {
				onRule, onOwner := everyCall(t.Context(), e.FirewallService, owner, "r")
				assertAllFail(t, steady.ErrInvalid, onRule, onOwner)
			}
			assert.ErrorIs(t, e.WaitRequest(t.Context(), id, nil), steady.ErrInvalid)
			require.Empty(t, e.sim.Requests())

			onRule, _ := everyCall(t.Context(), e.FirewallService, e.nic, id)
			assertAllFail(t, steady.ErrInvalid, onRule)
			assert.Empty(t, e.sim.Requests("PUT", "PATCH", "DELETE /firewallrules", "DELETE /firewallrules/"))
			e.sim.ClearRequests()
		}
	})
}

func TestReportNICDeletedElsewhere(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		rules, err := e.ListConsistent(t.Context(), e.nic)
		require.NoError(t, err)
		assert.Empty(t, rules)

		rule := e.seed(t, ruleTCP("ssh", 22))[0]
		e.sim.IONOS.RemoveOwner(e.nic.NICID)
		onRule, onOwner := everyCall(t.Context(), e.FirewallService, e.nic, rule.ID)
		assert.NoError(t, onRule["Delete"])
		delete(onRule, "Delete")
		_, _, onOwner["GetNIC"] = e.GetNIC(t.Context(), e.nic)
		assertAllFail(t, steady.ErrNotFound, onRule, onOwner)
	})
}

func TestDecodesRealPayloads(t *testing.T) {
	dir := filepath.Join("..", "..", "..", "..", "shared", "real", "ionos")
	if _, err := os.Stat(dir); err != nil {
		t.Skip("the captured payloads are not part of the repository, and are absent:", err)
	}
	inFakeTime(t, func(t *testing.T, e *env) {
		ctx := t.Context()
		// serving answers with the file named for the end of the path, or else for "".
		serving := func(status int, files map[string]string) *steady.FirewallService {
			return e.through(t, func(req *http.Request, _ roundTripper) (*http.Response, error) {
				name, ok := files[req.URL.Path[strings.LastIndex(req.URL.Path, "/")+1:]]
				if !ok {
					name = files[""]
				}
				body, err := os.ReadFile(filepath.Join(dir, name+".json"))
				require.NoError(t, err)
				// The rules were captured from another NIC than v6-nic.
				return reply(status, strings.ReplaceAll(string(body), "751dec13-b89f-44ff-a1f8-fa6916a98075", "6e9dd9af-5132-4f8d-a285-62c86956a5da"))
			})
		}
		rule, _, err := serving(200, map[string]string{"": "v6-rule-available"}).Get(ctx, e.nic, "f15bb976-52d9-4772-b5c9-1425dc4ffa3d")
		require.NoError(t, err)
		assert.Equal(t, `"SSH" INGRESS IPv4 TCP ports 22-24 from MAC 02:00:00:00:00:01`, rule.FirewallRuleSpec.String())
		assert.Equal(t, 2023, rule.CreatedAt.Year())

		accepted := serving(202, map[string]string{"": "v6-rule-create-accepted"})
		pending, _, err := accepted.StartCreate(ctx, e.nic, rule.FirewallRuleSpec)
		require.NoError(t, err)
		echo, _, err := accepted.Get(ctx, e.nic, pending.RuleID)
		require.NoError(t, err)
		assert.True(t, echo.Equal(rule.FirewallRuleSpec), "the echo lacks only defaults")

		old := serving(200, map[string]string{
			"": "v6-nic", "firewallrules": "2015-rule-collection", "status": "v4-request-status-done",
		})
		nic, _, err := old.GetNIC(ctx, steady.NICRef{DatacenterID: "d", ServerID: "s", NICID: "6e9dd9af-5132-4f8d-a285-62c86956a5da"})
		require.NoError(t, err)
		assert.True(t, nic.FirewallActive)
		require.Len(t, nic.Rules, 1, "a collection without items is listed, not taken as empty")
		assert.Equal(t, steady.Some(600), nic.Rules[0].PortRangeEnd)
		assert.NoError(t, old.WaitRequest(ctx, "bb24f0d9-b17e-4521-8396-b1be9686abce", nil))
		logging := serving(200, map[string]string{"": "v6-rule-create-accepted", "requests": "v4-requests-collection"})
		_, _, err = logging.StartCreate(ctx, e.nic, ruleSpec{Protocol: "ANY", CreateKey: "reads the log first"})
		assert.ErrorContains(t, err, "the object was made, but a search may not show it yet", "a captured log never gains the request")

		for name, c := range map[string]struct {
			status        int
			code, message string
		}{
			"error-401": {401, "315", "Unauthorized"}, "error-404": {404, "309", "Resource does not exist"},
			"error-422-field": {422, "184", "[(root).properties.ipFailover]"}, "error-422-vdc": {422, "200", "[VDC-5-1921]"},
			"error-503": {503, "503", "Service Unavailable"},
		} {
			_, _, err := serving(c.status, map[string]string{"": name}).Get(ctx, e.nic, "r")
			var api *steady.APIError
			require.ErrorAs(t, err, &api, name)
			assert.Equal(t, []string{c.code}, api.Codes)
			assert.Contains(t, api.Messages[0], c.message)
		}
	})
}

func TestReportTokenReadFromAFile(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		for _, end := range []string{"\n", "\r\n"} {
			_, _, err := e.client(t, steady.WithIONOS(e.sim.IONOS.URL(), e.sim.Token()+end)).GetNIC(t.Context(), e.nic)
			assert.NoError(t, err)
		}
	})
}

func TestReportNICAddressesComeBackReordered(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		reads := 0
		client := e.through(t, func(req *http.Request, next roundTripper) (*http.Response, error) {
			resp, err := next(req)
			if err != nil || req.Method != http.MethodGet {
				return resp, err
			}
			body, _ := io.ReadAll(resp.Body)
			reads++
			if reads%2 == 0 {
				return reply(resp.StatusCode, strings.ReplaceAll(string(body), `"192.0.2.7","192.0.2.8"`, `"192.0.2.8","192.0.2.7"`))
			}
			return reply(resp.StatusCode, string(body))
		})
		spec := steady.NICSpec{LAN: 1, IPs: []string{"192.0.2.7", "192.0.2.8"}, CreateKey: "wan"}
		for range 2 {
			nic, _, err := client.CreateNIC(t.Context(), e.nic.DatacenterID, e.nic.ServerID, spec)
			require.NoError(t, err)
			assert.ElementsMatch(t, spec.IPs, nic.IPs)
		}
		assert.Len(t, e.sim.Writes(), 1)
	})
}
