package steady_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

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
