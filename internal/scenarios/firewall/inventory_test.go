package firewall_test

import (
	"encoding/json"
	"errors"
	"fmt"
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

func TestFindByNameOrID(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		ctx := t.Context()
		for _, names := range [][3]string{
			{"frankfurt", "web-1", "public"}, {"frankfurt", "web-1", ""}, {"", sim.DemoServer, ""},
			{"", "", strings.ToUpper(sim.DemoNIC)}, {sim.DemoDatacenter, sim.DemoServer, sim.DemoNIC},
		} {
			nic, err := e.FindNIC(ctx, names[0], names[1], names[2])
			require.NoError(t, err, names)
			assert.Equal(t, e.nic, nic.NICRef)
			assert.Equal(t, "frankfurt web-1 2", fmt.Sprint(nic.DatacenterName, " ", nic.ServerName, " ", len(nic.Rules)))
		}
		server, err := e.FindServer(ctx, "", "db-1")
		require.NoError(t, err)
		group, err := e.FindSecurityGroup(ctx, "", "admin")
		require.NoError(t, err)
		assert.Equal(t, []string{group.GroupID}, server.SecurityGroupIDs)
		assert.Contains(t, group.ServerIDs, server.ServerID)
		datacenter, err := e.FindDatacenter(ctx, "berlin")
		require.NoError(t, err)
		assert.Equal(t, "de/txl", datacenter.Location)

		_, err = e.FindNIC(ctx, "", "web-1", "public")
		ambiguous, ok := errors.AsType[*steady.AmbiguousNameError](err)
		require.True(t, ok, err)
		assert.Equal(t, []string{sim.DemoServer + " (web-1 in frankfurt)", demoBerlinWeb + " (web-1 in berlin)"}, ambiguous.Candidates)
		_, err = e.FindNIC(ctx, "", "web-2", "")
		assert.ErrorContains(t, err, "(backend in frankfurt/web-2)")

		_, err = e.FindServer(ctx, "", "Bastion")
		require.ErrorIs(t, err, steady.ErrNotFound)
		assert.ErrorContains(t, err, `there is one named "bastion"`)
		_, err = e.FindSecurityGroup(ctx, "berlin", "admin")
		assert.ErrorIs(t, err, steady.ErrNotFound)
		_, err = e.ListServers(ctx, "../paris")
		assert.ErrorIs(t, err, steady.ErrNotFound)

		e.sim.IONOS.AddServer(sim.DemoDatacenter, "", demoBerlinWeb)
		server, err = e.FindServer(ctx, "", demoBerlinWeb)
		require.NoError(t, err)
		assert.Equal(t, demoBerlinWeb, server.ServerID, "an id wins over a name")
	})
}

func TestListings(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		count := func(n int, err error) int {
			require.NoError(t, err)
			return n
		}
		for datacenter, want := range map[string][3]int{"": {6, 7, 2}, "berlin": {2, 2, 0}} {
			servers, serversErr := e.ListServers(t.Context(), datacenter)
			nics, nicsErr := e.ListNICs(t.Context(), datacenter, "")
			groups, groupsErr := e.ListSecurityGroups(t.Context(), datacenter)
			assert.Equal(t, want, [3]int{count(len(servers), serversErr), count(len(nics), nicsErr), count(len(groups), groupsErr)})
		}
		nics, err := e.ListNICs(t.Context(), "", "web-2")
		assert.Equal(t, 2, count(len(nics), err))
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

func TestInventoryFailsRatherThanLeaveOutADatacenter(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		for _, fault := range []sim.Fault{{Kind: sim.HTMLBefore, Status: 404}, {Kind: sim.ErrorBefore, Status: 403}} {
			fault.Route = "GET /datacenters/{dc}/servers"
			e.sim.ClearFaults()
			e.sim.Inject(fault)
			_, err := e.Inventory(t.Context(), "")
			require.Error(t, err)
			assert.NotErrorIs(t, err, steady.ErrNotFound)
		}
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
