package steady_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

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

		wanted := steady.NICFirewall{Active: steady.Some(true), Rules: []ruleSpec{ruleTCP("ssh", 22)}, SecurityGroupIDs: steady.Some([]string{e.group.GroupID})}
		result, err := e.SyncNIC(t.Context(), e.nic, wanted, nil)
		require.NoError(t, err)
		assert.Equal(t, []string{"POST", "PUT", "PATCH"}, e.methods())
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

func TestSyncNICNeverLeavesOffAFirewallThatItWasToKeepOn(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		e.seed(t, ruleTCP("ssh", 22))
		dnsOut := ruleUDP("dns", 53)
		dnsOut.Direction = steady.DirectionEgress
		wanted := steady.NICFirewall{Direction: steady.DirectionEgress, Rules: []ruleSpec{dnsOut}}
		options := &steady.NICSyncOptions{Prune: true}
		e.sim.Inject(sim.Fault{Kind: sim.FailAsync, Route: "DELETE", Times: 1})
		result, err := e.SyncNIC(t.Context(), e.nic, wanted, options)
		require.ErrorIs(t, err, steady.ErrRequestFailed)
		assert.Contains(t, result.Rules.String(), "Done 1 of 2: 1 to create, 0 to update, 0 to replace, 1 to delete")

		result, err = e.SyncNIC(t.Context(), e.nic, wanted, options)
		require.NoError(t, err)
		assert.Equal(t, e.truth()[0].ID, result.Rules.Rules[0].ID)
		state, _ := e.sim.IONOS.NIC(e.nic.NICID)
		assert.Equal(t, "true EGRESS", fmt.Sprint(state.FirewallActive, " ", state.FirewallType))
	})
}

func TestSyncNICSwapsAGroupAtTheLimitOfTen(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		var groups []string
		for range 11 {
			groups = append(groups, e.sim.IONOS.AddGroup(sim.IONOSGroup{DatacenterID: e.nic.DatacenterID}).GroupID)
		}
		e.sim.IONOS.SetAttachedGroups(e.nic.NICID, groups[:10]...)
		wanted := steady.NICFirewall{KeepRules: true, SecurityGroupIDs: steady.Some(groups[1:])}
		_, err := e.SyncNIC(t.Context(), e.nic, wanted, &steady.NICSyncOptions{Prune: true})
		require.NoError(t, err)
		assert.ElementsMatch(t, groups[1:], e.sim.IONOS.AttachedGroups(e.nic.NICID))
	})
}
