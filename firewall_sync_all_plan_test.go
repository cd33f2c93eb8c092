package steady_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func TestSyncAllManagesOnlyWhatIsListed(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		assert.Empty(t, e.plan(t, frankfurt(t, `"groups": [{"name": "admin"}], "servers": [{"name": "web-2", "nics": [{"name": "public"}]}]`)).Steps)

		none := frankfurt(t, `"servers": [{"name": "web-2", "serverGroups": [], "nics": [{"name": "public", "rules": []}]}]`)
		result, err := e.SyncAll(t.Context(), none, nil)
		require.NoError(t, err)
		assert.Equal(t, 2, result.Unlisted)
		_, err = e.SyncAll(t.Context(), none, &steady.SyncAllOptions{Prune: true})
		assert.ErrorContains(t, err, "NIC frankfurt/web-2/public would lose every rule")
		assert.Empty(t, e.sim.Writes())
	})
}

func TestSyncAllReportsEveryNameThatPicksNothing(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		_, err := e.SyncAll(t.Context(), frankfurt(t, `"groups": [{"name": "new"}, {"id": "gone"}], "servers": [{"name": "web-9"}]`), nil)
		assert.ErrorIs(t, err, steady.ErrNotFound)
		assert.Regexp(t, `groups\[1\]: .*"gone"\n.*servers\[0\]: .*"web-9"$`, err)

		for _, twice := range []string{`"servers": [{"name": "web-2"}, {"id": "` + demoWeb2 + `"}]`, `"groups": [{"name": "new"}, {"name": "new"}]`} {
			_, err = e.SyncAll(t.Context(), frankfurt(t, twice), nil)
			assert.ErrorContains(t, err, "is listed twice")
		}
		assert.Empty(t, e.sim.Writes())
	})
}

func TestAGroupIsDeletedOnceItHasNoMember(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		wanted := frankfurt(t, `"groups": [{"name": "admin", "delete": true}], "servers": [{"name": "web-2", "serverGroups": []}]`)
		options := &steady.SyncAllOptions{Prune: true}
		_, err := e.SyncAll(t.Context(), wanted, options)
		assert.ErrorContains(t, err, "would still be attached to server frankfurt/db-1")
		require.Empty(t, e.sim.Writes())

		wanted[0].Servers = append(wanted[0].Servers, steady.WantedServer{Name: "db-1", Detach: []string{"admin"}})
		for range 2 {
			_, err = e.SyncAll(t.Context(), wanted, options)
			require.NoError(t, err)
		}
		assert.Equal(t, []string{"PUT", "PUT", "DELETE"}, e.methods())
		assert.NotContains(t, e.sim.IONOS.Owners(), demoAdminGroup)
	})
}

func BenchmarkSyncAllPlan(b *testing.B) {
	for _, servers := range []int{100, 1000} {
		api := sim.New(sim.Options{})
		dc := steady.WantedDatacenter{ID: api.IONOS.AddDatacenter(sim.IONOSDatacenter{}), Groups: []steady.WantedGroup{{Name: "base", Rules: []ruleSpec{}}}}
		group := api.IONOS.AddNamedGroup(sim.IONOSGroup{DatacenterID: dc.ID}, "base", sim.IONOSRule{Protocol: "TCP"})
		for i := range servers {
			server := api.IONOS.AddServer(dc.ID, "", fmt.Sprint("s", i))
			nic := api.IONOS.AddNIC(sim.IONOSNIC{DatacenterID: dc.ID, ServerID: server})
			api.IONOS.SetAttachedGroups(nic.NICID, group.GroupID)
			entry := steady.WantedNIC{ID: nic.NICID, Rules: []ruleSpec{ruleTCP("ssh", 22)}}
			dc.Servers = append(dc.Servers, steady.WantedServer{Name: fmt.Sprint("s", i), NICs: []steady.WantedNIC{entry}})
		}
		client, err := steady.NewClient(steady.WithIONOS(api.IONOS.URL(), api.Token()), steady.WithHTTPClient(api.Client()))
		require.NoError(b, err)
		b.Run(fmt.Sprint(servers), func(b *testing.B) {
			for b.Loop() {
				api.ClearRequests()
				_, err := client.Firewall.SyncAll(b.Context(), []steady.WantedDatacenter{dc}, &steady.SyncAllOptions{DryRun: true, Prune: true, AllowEmpty: true})
				require.NoError(b, err)
			}
			b.ReportMetric(float64(len(api.Requests())), "requests")
		})
	}
}
