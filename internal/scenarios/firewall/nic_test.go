package firewall_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/packettest"
	"github.com/steady-sdk/steady/sim"
)

func TestUpdateNICChangesOnlyWhatIsGiven(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		patch := steady.NICPatch{
			FirewallActive: steady.Some(false), FirewallDirection: steady.Some(steady.DirectionBidirectional), IPs: steady.Some([]string{"10.0.0.9", "10.0.0.1"}),
		}
		for range 2 {
			nic, _, err := e.UpdateNIC(t.Context(), e.nic, patch)
			require.NoError(t, err)
			assert.Len(t, nic.Rules, 2)
		}
		state, _ := e.sim.IONOS.NIC(e.nic.NICID)
		assert.Equal(t, sim.IONOSNICState{Name: "public", LAN: 1, IPs: []string{"10.0.0.9", "10.0.0.1"}, FirewallType: "BIDIRECTIONAL"}, state)
		assert.Equal(t, []string{"PATCH"}, e.methods(), "the second call has nothing to write")

		nic, _, err := e.UpdateNIC(t.Context(), e.nic, steady.NICPatch{IPs: steady.Some([]string(nil))})
		require.NoError(t, err)
		assert.Equal(t, []string{"192.0.2.1"}, nic.IPs, "the API assigns one")

		e.sim.ClearRequests()
		for _, bad := range []steady.NICPatch{
			{FirewallActive: steady.Null[bool]()}, {FirewallDirection: steady.Some[steady.Direction]("")},
			{IPs: steady.Some([]string{"::1"})}, {IPs: steady.Some([]string{"10.0.0.1", "10.0.0.1"})},
		} {
			_, _, err := e.UpdateNIC(t.Context(), e.nic, bad)
			assert.ErrorIs(t, err, steady.ErrInvalid)
		}
		assert.Empty(t, e.sim.Requests())

		e.sim.IONOS.RemoveOwner(e.nic.NICID)
		_, _, err = e.UpdateNIC(t.Context(), e.nic, patch)
		assert.ErrorIs(t, err, steady.ErrNotFound)
		_, err = e.AttachSecurityGroups(t.Context(), e.nic, e.group.GroupID)
		assert.ErrorIs(t, err, steady.ErrNotFound)
	})
}

func warningCodes(result *steady.NICSyncResult) (codes []string) {
	for _, warning := range result.Warnings {
		codes = append(codes, warning.Code)
	}
	return codes
}

func TestSyncNICTurnsTheFirewallOnLastAndWarns(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		e.sim.IONOS.SetNIC(e.nic.NICID, sim.IONOSNICState{})
		plan := func(wanted steady.NICFirewall) *steady.NICSyncResult {
			result, err := e.SyncNIC(t.Context(), e.nic, wanted, &steady.NICSyncOptions{DryRun: true})
			require.NoError(t, err)
			return result
		}
		on := steady.NICFirewall{Active: steady.Some(true), KeepRules: true}
		assert.Equal(t, []string{"firewall-off"}, warningCodes(plan(steady.NICFirewall{})))
		assert.Equal(t, "~ set firewallActive: false -> true\n"+
			"Warning: the NIC has no INGRESS rule, so its firewall blocks all INGRESS traffic that no security group allows", plan(on).String())

		e.sim.IONOS.AddRule(e.group.GroupID, sim.IONOSRule{Protocol: "TCP"})
		e.sim.IONOS.SetAttachedGroups(e.nic.ServerID, e.group.GroupID)
		assert.Empty(t, warningCodes(plan(on)), "the server's group lets something in")
		on.Direction = steady.DirectionBidirectional
		assert.Equal(t, []string{"blocks-everything"}, warningCodes(plan(on)), "nothing lets anything out")
		require.Empty(t, e.sim.Writes())

		wanted := steady.NICFirewall{Active: steady.Some(true), Rules: []ruleSpec{ruleTCP("ssh", 22)}, SecurityGroupIDs: steady.Some(e.addGroups(1))}
		result, err := e.SyncNIC(t.Context(), e.nic, wanted, nil)
		require.NoError(t, err)
		assert.Equal(t, []string{"PUT", "POST", "PATCH"}, e.methods())
		assert.Equal(t, []bool{true, true}, []bool{result.Settings[0].Done, result.Settings[1].Done})
		assert.False(t, plan(wanted).Changed())

		_, err = e.SyncNIC(t.Context(), e.nic, steady.NICFirewall{KeepRules: true}, &steady.NICSyncOptions{Prune: true})
		require.NoError(t, err)
		assert.Len(t, e.truth(), 1)
		assert.Len(t, e.sim.IONOS.AttachedGroups(e.nic.NICID), 1)
	})
}

func TestSyncNICChecksThePlanAgainAfterApproval(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		e.sim.IONOS.SetNIC(e.nic.NICID, sim.IONOSNICState{})
		rule := e.sim.IONOS.AddRule(e.nic.NICID, sim.IONOSRule{Protocol: "TCP"})
		on := steady.NICFirewall{Active: steady.Some(true), KeepRules: true}
		declined := errors.New("declined")
		_, err := e.SyncNIC(t.Context(), e.nic, on, &steady.NICSyncOptions{Approve: func(*steady.NICSyncResult) error { return declined }})
		require.ErrorIs(t, err, declined)

		result, err := e.SyncNIC(t.Context(), e.nic, on, &steady.NICSyncOptions{Approve: func(*steady.NICSyncResult) error {
			e.sim.IONOS.RemoveRule(e.nic.NICID, rule.ID)
			return nil
		}})
		require.ErrorIs(t, err, steady.ErrConflict)
		assert.Equal(t, []string{"blocks-everything"}, warningCodes(result))
		assert.Empty(t, e.sim.Writes())
	})
}

func TestSyncNICNeitherCutsNorOpens(t *testing.T) {
	total, stopped := seeds(30, 3000), 0
	for seed := range total {
		synctest.Test(t, func(t *testing.T) { stopped += checkSyncNIC(t, seed) })
	}
	t.Logf("%d syncs, stopped %d times by a failed write: nothing cut, nothing opened", total, stopped)
	assert.Positive(t, stopped)
}

// checkSyncNIC checks every packet after every write, and returns how often the sync had to be run again.
func checkSyncNIC(t *testing.T, seed uint64) (stopped int) {
	r, e := rand.New(rand.NewPCG(seed, 15)), emptyEnv(t, sim.Options{Seed: seed})
	api := e.sim.IONOS
	nic := api.AddNamedNIC(sim.IONOSNIC{}, randomNICState(r), randomRules(r, 3)...)
	rules, goal := randomRules(r, 3), trueFirewall{state: randomNICState(r)}
	var groups []string
	for range 3 {
		groups = append(groups, api.AddGroup(sim.IONOSGroup{DatacenterID: nic.DatacenterID}, randomRules(r, 2)...).GroupID)
	}
	api.SetAttachedGroups(nic.NICID, randomSubset(r, groups)...)
	groups = randomSubset(r, groups)
	goal.rules = slices.Clone(rules)
	for _, id := range groups {
		goal.rules = append(goal.rules, api.Rules(id)...)
	}

	start := trueFirewallOf(api, nic)
	packets := packettest.Packets(slices.Concat(start.rules, goal.rules)...)
	before, after := start.passes(packets), goal.passes(packets)
	client := e.through(t, func(req *http.Request, next roundTripper) (*http.Response, error) {
		resp, err := next(req)
		if req.Method == http.MethodGet {
			return resp, err
		}
		for i, passes := range trueFirewallOf(api, nic).passes(packets) {
			if before[i] == after[i] && passes != before[i] {
				t.Errorf("seed %d: after %s %s, whether %+v passes is %t", seed, req.Method, req.URL.Path, packets[i], passes)
				break
			}
		}
		return resp, err
	})
	for _, method := range []string{"POST", "PUT", "PATCH", "DELETE"} {
		e.sim.Inject(sim.Fault{Kind: sim.FailAsync, Route: method, Rate: 0.15})
	}
	wanted := steady.NICFirewall{
		Active: steady.Some(goal.state.FirewallActive), Direction: steady.Direction(goal.state.FirewallType),
		Rules: specsOf(rules), SecurityGroupIDs: steady.Some(groups),
	}
	for ; ; stopped++ {
		_, err := client.SyncNIC(t.Context(), steady.NICRef(nic), wanted, &steady.NICSyncOptions{Prune: true})
		if err == nil {
			break
		}
		require.ErrorIs(t, err, steady.ErrRequestFailed, "seed %d", seed)
		require.Less(t, stopped, 20, "seed %d", seed)
	}
	end := trueFirewallOf(api, nic)
	require.True(t, slices.Equal(after, end.passes(packets)), "seed %d", seed)
	require.Equal(t, fmt.Sprint(goal.state.FirewallActive, goal.state.FirewallType), fmt.Sprint(end.state.FirewallActive, end.state.FirewallType))
	require.ElementsMatch(t, groups, api.AttachedGroups(nic.NICID))
	return stopped
}

func TestSettingsThatACacheHoldsAreNotTakenAsDone(t *testing.T) {
	on := steady.Some(true)
	for name, turnOn := range map[string]func(context.Context, *env) error{
		"UpdateNIC": func(ctx context.Context, e *env) error {
			_, _, err := e.UpdateNIC(ctx, e.nic, steady.NICPatch{FirewallActive: on})
			return err
		},
		"SyncNIC": func(ctx context.Context, e *env) error {
			_, err := e.SyncNIC(ctx, e.nic, steady.NICFirewall{Active: on}, nil)
			return err
		},
	} {
		for _, ttl := range []time.Duration{10 * time.Second, 0} {
			subtest(t, fmt.Sprint(name, " ", ttl), func(t *testing.T, e *env) {
				e.sim.SetCache(&sim.Cache{IgnoreQuery: true, TTL: ttl, Routes: []string{"GET /datacenters/{dc}/servers/{server}/nics/{owner}"}})
				_, _, err := e.GetNIC(t.Context(), e.nic)
				require.NoError(t, err)
				e.sim.IONOS.SetNIC(e.nic.NICID, sim.IONOSNICState{FirewallActive: false})

				err = turnOn(t.Context(), e)
				if ttl == 0 {
					require.ErrorIs(t, err, steady.ErrNotConverged)
					assert.ErrorContains(t, err, "stale reads")
					return
				}
				require.NoError(t, err)
				state, _ := e.sim.IONOS.NIC(e.nic.NICID)
				assert.True(t, state.FirewallActive)
			})
		}
	}
}
