package firewall_test

import (
	"encoding/json"
	"net/http"
	"slices"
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

const (
	demoAdminGroup = "00000000-0000-4000-8000-00000000c005"
	demoBerlinWeb  = "00000000-0000-4000-8000-00000000d002"
)

// emptyEnv has no data center.
func emptyEnv(t *testing.T, simOpts sim.Options, opts ...steady.Option) *env {
	e := &env{sim: sim.New(simOpts)}
	e.FirewallService = e.client(t, opts...)
	return e
}

// onDemo runs f in fake time, against the simulator's demo.
func onDemo(t *testing.T, f func(t *testing.T, e *env)) {
	synctest.Test(t, func(t *testing.T) {
		e := emptyEnv(t, sim.Options{})
		e.sim.SeedDemo()
		e.nic = steady.NICRef{DatacenterID: sim.DemoDatacenter, ServerID: sim.DemoServer, NICID: sim.DemoNIC}
		e.group = steady.SecurityGroupRef{DatacenterID: sim.DemoDatacenter, GroupID: sim.DemoSecurityGroup}
		f(t, e)
	})
}

// without returns a client whose replies lack the nested collections that drop names, by the type of their holder.
func (e *env) without(t *testing.T, drop func(holder, collection string) bool) *steady.FirewallService {
	var strip func(v any)
	strip = func(v any) {
		items, _ := v.([]any)
		object, _ := v.(map[string]any)
		entities, _ := object["entities"].(map[string]any)
		for name, collection := range entities {
			if drop(object["type"].(string), name) {
				delete(collection.(map[string]any), "items")
			}
		}
		for _, value := range object {
			strip(value)
		}
		for _, item := range items {
			strip(item)
		}
	}
	return e.through(t, func(req *http.Request, next roundTripper) (*http.Response, error) {
		resp, err := next(req)
		if err != nil || req.Method != http.MethodGet {
			return resp, err
		}
		var doc any
		require.NoError(t, json.NewDecoder(resp.Body).Decode(&doc))
		require.NoError(t, resp.Body.Close())
		strip(doc)
		text, err := json.Marshal(doc)
		require.NoError(t, err)
		return reply(resp.StatusCode, string(text))
	})
}

func TestInventoryIsTheSameHoweverRepliesAreCut(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		e.sim.IONOS.SetAttachedGroups(sim.DemoNIC, demoAdminGroup)
		for range 30 {
			e.sim.IONOS.AddNIC(sim.IONOSNIC{DatacenterID: sim.DemoDatacenter})
		}
		want, err := e.Inventory(t.Context(), "")
		require.NoError(t, err)
		check := func(s *steady.FirewallService, name string) {
			got, err := s.Inventory(t.Context(), "")
			require.NoError(t, err, name)
			assert.Equal(t, want, got, name)
		}
		check(e.without(t, func(holder, _ string) bool { return holder == "server" }), "servers are shallow")
		check(e.without(t, func(holder, name string) bool { return holder == "nic" || name == "rules" }), "NICs and rules are shallow")
		check(e.client(t, steady.WithRetry(resilient.RetryPolicy{MaxBodyBytes: 60_000})), "a page is too large")
		assert.True(t, slices.ContainsFunc(e.sim.Requests(), func(r sim.Request) bool { return r.Query.Get("limit") == "10" }), "the limit on size was reached")
		e.sim.IONOS.Configure(sim.IONOSSettings{PageSize: 1})
		check(e.FirewallService, "pages are small")

		blind := e.without(t, func(holder, name string) bool { return name == "securitygroups" || holder == "security-group" })
		_, err = blind.Audit(t.Context(), steady.AuditQuery{Port: 22})
		assert.ErrorIs(t, err, steady.ErrBadReply, "attachments that nothing shows are not taken for none")
		_, err = blind.AttachSecurityGroups(t.Context(), e.nic, e.group.GroupID)
		assert.ErrorIs(t, err, steady.ErrBadReply)
		assert.Empty(t, e.sim.Writes())
	})
}

func TestAuditSkipsADatacenterOnlyIfItIsGone(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		var listings int
		var deleted bool
		client := e.through(t, func(req *http.Request, next roundTripper) (*http.Response, error) {
			if strings.Contains(req.URL.Path, sim.DemoDatacenter) {
				return reply(http.StatusNotFound, `{"httpStatus":404,"messages":[]}`)
			}
			if strings.HasSuffix(req.URL.Path, "/datacenters") {
				listings++
				if deleted && listings > 1 {
					return reply(http.StatusOK, `{"items":[]}`)
				}
			}
			return next(req)
		})
		_, err := client.Audit(t.Context(), steady.AuditQuery{Port: 22})
		require.ErrorContains(t, err, "frankfurt", "it is still listed, so its NICs may be open")
		assert.NotErrorIs(t, err, steady.ErrNotFound)

		listings, deleted = 0, true
		report, err := client.Audit(t.Context(), steady.AuditQuery{Port: 22})
		require.NoError(t, err)
		assert.Equal(t, 2, report.NICsChecked, "those of berlin")
	})
}

func TestInventoryIsNoOlderThanTheClientsWrites(t *testing.T) {
	for seed := range seeds(15, 300) {
		synctest.Test(t, func(t *testing.T) {
			e, ctx := newEnv(t, sim.Options{Seed: seed, Lag: sim.Lag{Time: 2 * time.Second, Jitter: true}}), t.Context()
			read := func() *steady.Inventory {
				inventory, err := e.Inventory(ctx, "")
				require.NoError(t, err)
				return inventory
			}
			group, _, err := e.CreateSecurityGroup(ctx, e.nic.DatacenterID, steady.SecurityGroupSpec{Name: "new"})
			require.NoError(t, err)
			assert.Len(t, read().SecurityGroups(), 2)
			_, err = e.AttachSecurityGroups(ctx, e.nic, group.GroupID)
			require.NoError(t, err)
			assert.Equal(t, []string{group.GroupID}, read().NICs()[0].SecurityGroupIDs)
			e.seed(t, ruleTCP("ssh", 22))
			assert.Len(t, read().NICs()[0].Rules, 1)
			_, _, err = e.UpdateNIC(ctx, e.nic, steady.NICPatch{FirewallActive: steady.Some(false)})
			require.NoError(t, err)
			assert.False(t, read().NICs()[0].FirewallActive)
		})
	}
}
