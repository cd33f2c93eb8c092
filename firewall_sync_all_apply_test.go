package steady_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func TestAGroupOfASyncIsMadeOnce(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		wanted := frankfurt(t, `"groups": [{"name": "db", "rules": [{"protocol": "GRE"}]}]`)
		owners := len(e.sim.IONOS.Owners())

		// The first run is stopped once it has made the group. The second plans from a listing that lacks it.
		e.sim.SetCache(&sim.Cache{IgnoreQuery: true, TTL: 30 * time.Second, Routes: []string{"GET /securitygroups"}})
		ctx, stop := context.WithCancel(t.Context())
		_, err := e.SyncAll(ctx, wanted, &steady.SyncAllOptions{OnStep: func(*steady.FirewallStep) { stop() }})
		require.ErrorIs(t, err, context.Canceled)
		result, err := e.client(t).SyncAll(t.Context(), wanted, nil)
		require.NoError(t, err)
		require.Len(t, result.Steps, 1)
		require.Len(t, e.sim.IONOS.Owners(), owners+1)

		made := steady.SecurityGroupRef{DatacenterID: sim.DemoDatacenter, GroupID: result.Steps[0].Subject.ID}
		_, _, err = e.UpdateSecurityGroup(t.Context(), made, steady.SecurityGroupPatch{Name: steady.Some("old")})
		require.NoError(t, err)
		_, err = e.SyncAll(t.Context(), wanted, nil)
		require.NoError(t, err)
		assert.Len(t, e.sim.IONOS.Owners(), owners+2, "a group that was renamed is not adopted")
	})
}

func TestAGroupThatHasGainedAMemberIsNotDeleted(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		wanted := frankfurt(t, `"groups": [{"name": "admin", "description": "ours"}, {"name": "web", "delete": true}]`)
		attach := func(*steady.FirewallStep) { e.sim.IONOS.SetAttachedGroups(e.nic.NICID, e.group.GroupID) }
		_, err := e.SyncAll(t.Context(), wanted, &steady.SyncAllOptions{OnStep: attach})
		assert.ErrorIs(t, err, steady.ErrConflict)
		assert.Contains(t, e.sim.IONOS.Owners(), e.group.GroupID)
	})
}
