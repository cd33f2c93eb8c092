package steady_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func TestSyncWritesNothingUnlessItMay(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		wanted := []ruleSpec{ruleTCP("a", 22)}
		_, err := e.Sync(t.Context(), e.nic, append(wanted, ruleTCP("b", 0)), nil)
		assert.Equal(t, "rules[1].portRangeStart", ruleFaultyField(err))
		assert.Empty(t, e.sim.Requests())

		plan, err := e.Sync(t.Context(), e.nic, wanted, &steady.SyncOptions{DryRun: true})
		require.NoError(t, err)
		assert.Len(t, plan.Changes, 1)

		declined := errors.New("declined")
		_, err = e.Sync(t.Context(), e.nic, wanted, &steady.SyncOptions{Approve: func(*steady.SyncResult) error { return declined }})
		assert.ErrorIs(t, err, declined)
		assert.Empty(t, e.sim.Writes())
	})
}

func TestSyncChecksThePlanAgainAfterApproval(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(e *env)
		refused   bool
	}{
		"nothing happens": {func(*env) {}, false},
		"a rule arrives that nobody agreed to delete": {func(e *env) { e.sim.IONOS.AddRule(e.nic.NICID, sim.IONOSRule{Protocol: "ESP"}) }, true},
		"the rule to delete is given another job": {func(e *env) {
			e.sim.IONOS.SetRule(e.nic.NICID, sim.IONOSRule{ID: "old", Name: "vpn", Protocol: "GRE"})
		}, true},
		"the rule that was to stay goes": {func(e *env) { e.sim.IONOS.RemoveRule(e.nic.NICID, "kept") }, true},
	} {
		subtest(t, name, func(t *testing.T, e *env) {
			e.sim.IONOS.AddRule(e.nic.NICID, sim.IONOSRule{ID: "old", Protocol: "GRE"})
			e.sim.IONOS.AddRule(e.nic.NICID, sim.IONOSRule{ID: "kept", Protocol: "TCP"})
			approve := func(*steady.SyncResult) error {
				c.meanwhile(e)
				time.Sleep(10 * time.Minute)
				return nil
			}
			_, err := e.Sync(t.Context(), e.nic, []ruleSpec{{Protocol: "TCP"}}, &steady.SyncOptions{Prune: true, Approve: approve})
			if c.refused {
				assert.ErrorIs(t, err, steady.ErrConflict)
				assert.Empty(t, e.sim.Writes())
				return
			}
			assert.NoError(t, err)
			assert.Equal(t, []string{"DELETE"}, e.methods())
		})
	}
}

func TestSyncWarnsOfTheNICsSettings(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		dnsOut := ruleUDP("dns out", 53)
		dnsOut.Direction = steady.DirectionEgress
		warnings := func(owner steady.RuleOwner) string {
			result, err := e.Sync(t.Context(), owner, []ruleSpec{dnsOut}, nil)
			require.NoError(t, err)
			var codes []string
			for _, warning := range result.Warnings {
				assert.Contains(t, result.String(), "Warning: "+warning.Message)
				codes = append(codes, warning.Code)
			}
			return strings.Join(codes, " ")
		}
		assert.Equal(t, "widens", warnings(e.group))
		assert.Equal(t, "blocks-everything no-effect", warnings(e.nic))
		e.seed(t, ruleTCP("unlisted", 22))
		assert.Equal(t, "no-effect", warnings(e.nic), "a sync that changes nothing warns too")

		off, _, err := e.CreateNIC(t.Context(), e.nic.DatacenterID, e.nic.ServerID,
			steady.NICSpec{LAN: 1, FirewallActive: steady.Some(false), FirewallDirection: steady.DirectionEgress})
		require.NoError(t, err)
		assert.Equal(t, "firewall-off", warnings(off))
	})
}

func TestSyncGoesOnWithAPlanThatHasShrunk(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		old := e.seed(t, ruleUDP("old", 53))[0]
		approve := func(*steady.SyncResult) error {
			e.sim.IONOS.RemoveRule(e.nic.NICID, old.ID)
			return nil
		}
		_, err := e.Sync(t.Context(), e.nic, []ruleSpec{ruleTCP("ssh", 22)}, &steady.SyncOptions{Prune: true, Approve: approve})
		require.NoError(t, err)
		assert.Equal(t, []string{"POST"}, e.methods())
	})
}
