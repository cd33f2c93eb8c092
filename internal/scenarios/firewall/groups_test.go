package firewall_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func (e *env) server() steady.ServerRef {
	return steady.ServerRef{DatacenterID: e.nic.DatacenterID, ServerID: e.nic.ServerID}
}

func (e *env) addGroups(n int) (ids []string) {
	for range n {
		ids = append(ids, e.sim.IONOS.AddGroup(sim.IONOSGroup{DatacenterID: e.nic.DatacenterID}).GroupID)
	}
	return ids
}

func TestConcurrentAttachmentsLoseNoGroup(t *testing.T) {
	for seed := range seeds(6, 300) {
		synctest.Test(t, func(t *testing.T) {
			e := newEnv(t, sim.Options{Seed: seed, Cache: &sim.Cache{}, Lag: sim.Lag{Time: 2 * time.Second, Jitter: seed%2 == 0}})
			e.sim.IONOS.Configure(sim.IONOSSettings{RequestTime: time.Second})
			groups := e.addGroups(6)
			for id, member := range map[string]steady.GroupMember{e.nic.NICID: e.nic, e.nic.ServerID: e.server()} {
				e.sim.IONOS.SetAttachedGroups(id, groups[0], groups[1])
				time.Sleep(time.Minute)
				var callers sync.WaitGroup
				for i, group := range groups[1:] {
					callers.Go(func() {
						change := e.AttachSecurityGroups
						if i == 0 {
							change = e.DetachSecurityGroups
						}
						_, err := change(t.Context(), member, group)
						assert.NoError(t, err)
					})
				}
				callers.Wait()
				assert.ElementsMatch(t, append([]string{groups[0]}, groups[2:]...), e.sim.IONOS.AttachedGroups(id), "seed %d", seed)
			}
		})
	}
}

func TestAttachDoesNotStartFromAStaleSet(t *testing.T) {
	subtest(t, "a cache holds the NIC by its path", func(t *testing.T, e *env) {
		groups := e.addGroups(2)
		e.sim.SetCache(&sim.Cache{IgnoreQuery: true, TTL: 20 * time.Second, Routes: []string{"GET /datacenters/{dc}/servers/{server}/nics/{owner}"}})
		_, _, err := e.GetNIC(t.Context(), e.nic)
		require.NoError(t, err)
		e.sim.IONOS.SetAttachedGroups(e.nic.NICID, groups[0])
		attached, err := e.AttachSecurityGroups(t.Context(), e.nic, groups[1])
		require.NoError(t, err)
		assert.ElementsMatch(t, groups, attached)
		assert.ElementsMatch(t, groups, e.sim.IONOS.AttachedGroups(e.nic.NICID))
	})
	subtest(t, "an earlier call's write is still queued", func(t *testing.T, e *env) {
		groups := e.addGroups(2)
		e.sim.IONOS.Configure(sim.IONOSSettings{RequestTime: 10 * time.Minute})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := e.AttachSecurityGroups(ctx, e.server(), groups[0])
		require.ErrorIs(t, err, steady.ErrOutcomeUnknown)
		_, err = e.client(t).AttachSecurityGroups(t.Context(), e.server(), groups[1])
		require.NoError(t, err)
		assert.ElementsMatch(t, groups, e.sim.IONOS.AttachedGroups(e.nic.ServerID))
	})
	subtest(t, "the NIC does not show its groups", func(t *testing.T, e *env) {
		groups := e.addGroups(2)
		e.sim.IONOS.SetAttachedGroups(e.nic.NICID, groups[0])
		_, err := e.without(t, func(holder, _ string) bool { return holder == "nic" }).AttachSecurityGroups(t.Context(), e.nic, groups[1])
		require.NoError(t, err)
		assert.ElementsMatch(t, groups, e.sim.IONOS.AttachedGroups(e.nic.NICID))
	})
}
