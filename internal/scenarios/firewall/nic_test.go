package firewall_test

import (
	"context"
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

func TestSyncNICNeitherCutsNorOpens(t *testing.T) {
	total, stopped := seeds(30, 1000), 0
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
