package ironic_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/ironic"
	"github.com/steady-sdk/steady/sim"
)

func (m *model) release(o ironic.ConvertOptions) error {
	_, err := m.newClient().Nodes.Release(m.t.Context(), "n1", &o)
	return err
}

func TestReleaseTakesVLANsOffAnActiveNodeOnlyIfAsked(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, management doc) {
		m.trunked("10 +100", "web")
		require.ErrorContains(t, m.release(ironic.ConvertOptions{}), "would lose tagged VLAN 100: set DetachVLANs")
		require.NoError(t, m.release(ironic.ConvertOptions{DetachVLANs: true}))
		assert.Equal(t, "10, 10", m.onSwitch("n1"))
		assert.Empty(t, m.ourPorts())
		assert.Empty(t, management["tags"])
		assert.Empty(t, m.objects["v2.0/trunks"])
	})
}

func TestReleaseFindsASubportInAnotherToolsDroppedTrunk(t *testing.T) {
	onTrunkedModel(t, sim.Options{}, func(t *testing.T, m *model) {
		_, err := m.attachVLAN("", ironic.VLANSpec{Network: "db"}, nil)
		require.NoError(t, err)
		m.undeploy("n1")
		require.NoError(t, m.release(ironic.ConvertOptions{}))
		assert.Empty(t, m.ourPorts())
		assert.Len(t, subportsOf(m.objects["v2.0/trunks"][0]), 1)
	})
}

func TestNextTenantGetsNoPortThatASubportLeadsTo(t *testing.T) {
	onTrunkedModel(t, sim.Options{}, func(t *testing.T, m *model) {
		former := m.objects["v2.0/ports"][0]
		_, err := m.attachVLAN("", ironic.VLANSpec{Network: "db"}, nil)
		require.NoError(t, err)
		m.undeploy("n1")
		m.deploy("n1", "backup", "tenant-b")
		m.trunked("300 +10 +100", "management", "web")
		assert.Len(t, m.ourPorts(), 2)
		assert.Empty(t, former["tags"])
	})
}

func TestBondsAreSetBeforeADeploymentAndReleasedAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newModel(t, sim.Options{})
		m.addNode("n1")
		m.undeploy("n1")
		m.objects["v1/portgroups"] = nil
		for _, port := range m.objects["v1/ports"] {
			port["portgroup_uuid"] = nil
		}
		bond := ironic.LinkLayout{Name: "bond0", Members: []string{"eth0", "eth1"}, Mode: "802.3ad"}
		_, err := m.sync(&ironic.Rack{Nodes: []ironic.NodeLayout{{Name: "n1", Links: []ironic.LinkLayout{bond}}}}, ironic.ConvertOptions{ChangeBonds: true})
		require.NoError(t, err)
		assert.Equal(t, []ironic.LinkLayout{bond}, m.export().Nodes[0].Links)

		require.NoError(t, m.release(ironic.ConvertOptions{}))
		assert.Equal(t, bond.Members, m.get().Port("bond0").Members)
		require.NoError(t, m.release(ironic.ConvertOptions{ChangeBonds: true}))
		assert.Empty(t, m.get().Bonds)
		assert.False(t, m.get().Maintenance)
	})
}

func TestLeaseOfADeadCallIsPlannedAway(t *testing.T) {
	onTrunkedModel(t, sim.Options{}, func(t *testing.T, m *model) {
		trunk := m.objects["v2.0/trunks"][0]
		trunk["description"] = "[steady lease for 90 s, key, 3] theirs"
		result, err := m.newClient().Nodes.Release(t.Context(), "n1", &ironic.ConvertOptions{DryRun: true})
		require.NoError(t, err)
		assert.Equal(t, []string{"remove the lease of a call that has died"}, sentences(result.Remaining))
		assert.False(t, result.ChangesLinks())
		require.NoError(t, m.release(ironic.ConvertOptions{}))
		assert.Equal(t, "theirs", trunk["description"])
		assert.Empty(t, m.ourPorts())
	})
}
