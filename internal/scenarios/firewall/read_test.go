package firewall_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

func TestPaging(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		var want, paged, iterated []string
		for range 7 {
			want = append(want, e.sim.IONOS.AddRule(e.nic.NICID, sim.IONOSRule{Protocol: "ANY"}).ID)
		}
		e.sim.IONOS.Configure(sim.IONOSSettings{PageSize: 3})
		for opts := (&steady.RuleListOptions{Limit: 2}); opts != nil; {
			page, _, err := e.List(t.Context(), e.nic, opts)
			require.NoError(t, err)
			for _, rule := range page.Rules {
				paged = append(paged, rule.ID)
			}
			opts = page.Next
		}
		for rule, err := range e.All(t.Context(), e.nic, nil) {
			require.NoError(t, err)
			iterated = append(iterated, rule.ID)
		}
		for range e.All(t.Context(), e.nic, nil) {
			break
		}
		assert.Equal(t, want, paged)
		assert.Equal(t, want, iterated)
		assert.Len(t, e.sim.Requests(), 4+3+1)
		_, _, err := e.List(t.Context(), e.nic, &steady.RuleListOptions{Limit: 10_001})
		assert.Equal(t, "Limit", ruleFaultyField(err))
	})
}

const ruleOnTheWire = `{"id":"r","properties":{"protocol":"TCP"}}`

func (e *env) answering(t *testing.T, body func(*http.Request) string) *steady.FirewallService {
	return e.through(t, func(req *http.Request, _ roundTripper) (*http.Response, error) {
		assert.Equal(t, e.sim.URL(), "http://"+req.URL.Host)
		return reply(200, body(req))
	}, steady.WithPolling(resilient.PollPolicy{Timeout: time.Second}))
}

func TestPagesWithoutLinks(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		rules, err := e.answering(t, func(req *http.Request) string {
			if offset := req.URL.Query().Get("offset"); offset < "3" {
				return fmt.Sprintf(`{"limit":1,"items":[{"id":"r%s","properties":{"protocol":"TCP"}}]}`, offset)
			}
			return `{"limit":1,"items":[]}`
		}).ListConsistent(t.Context(), e.nic)
		require.NoError(t, err)
		assert.Len(t, rules, 3)
	})
}

var badReplies = []string{
	"", "null", "[]", "{}", "<html>", `{"id":7}`, `{"id":"r"}`, `{"id":"r","properties":{}}`, `{"items":null}`,
	`{"id":"../x","properties":{"protocol":"TCP"}}`, `{"id":"r","properties":{"protocol":"ICMP","icmpType":"0"}}`,
	`{"id":"another","properties":{"protocol":"TCP"}}`, `{"items":[null]}`, `{"items":[{"id":"r"}]}`,
	`{"items":[],"_links":{"next":"http://elsewhere.invalid/"}}`,
	`{"items":[` + ruleOnTheWire + `],"_links":{"next":"http://elsewhere.invalid/"}}`,
}

func TestBadReplies(t *testing.T) {
	for _, body := range badReplies {
		subtest(t, body, func(t *testing.T, e *env) {
			onRule, onOwner := everyCall(t.Context(), e.answering(t, func(*http.Request) string { return body }), e.nic, "r")
			if strings.Contains(body, "_links") {
				delete(onOwner, "List") // one page is sound by itself
			}
			if strings.Contains(body, "another") {
				delete(onOwner, "Create") // which cannot know its id beforehand
			}
			assertAllFail(t, steady.ErrBadReply, onRule, onOwner)
		})
	}
}

func FuzzReplies(f *testing.F) {
	f.Add(ruleOnTheWire)
	f.Add(`{"id":"r","properties":{"lan":1},"entities":{"firewallrules":{"items":[` + ruleOnTheWire + `]}}}`)
	f.Add(`{"items":[{"id":"q","properties":{"url":"?"},"metadata":{"requestStatus":{"metadata":{"status":"DONE"}}}}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		synctest.Test(t, func(t *testing.T) {
			e := newEnv(t, sim.Options{})
			client := e.answering(t, func(*http.Request) string { return body })
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // a request may stay RUNNING
			defer cancel()
			everyCall(ctx, client, e.nic, "r")
			nic, _, err := client.GetNIC(t.Context(), steady.NICRef{DatacenterID: "d", ServerID: "s", NICID: "r"})
			assert.NotEqual(t, nic == nil, err == nil)
		})
	})
}

func TestConsistentReadsSeePastCachesAndLag(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		e.sim.SetCache(&sim.Cache{})
		e.sim.SetLag(sim.Lag{Reads: 3})
		rule := e.sim.IONOS.AddRule(e.nic.NICID, sim.IONOSRule{Protocol: "ANY"})
		_, err := e.GetConsistent(t.Context(), e.nic, rule.ID)
		require.NoError(t, err, "three 404s are not believed")

		e.sim.SetLag(sim.Lag{Reads: 1})
		unbusted := e.client(t, steady.WithIONOSCacheBuster(nil))
		_, _, err = unbusted.Get(t.Context(), e.nic, rule.ID)
		require.NoError(t, err)
		rule.Name = "renamed"
		e.sim.IONOS.SetRule(e.nic.NICID, rule)
		for client, name := range map[*steady.FirewallService]string{e.FirewallService: "renamed", unbusted: ""} {
			got, err := client.GetConsistent(t.Context(), e.nic, rule.ID)
			require.NoError(t, err)
			assert.Equal(t, name, got.Name)
		}
	})
}
