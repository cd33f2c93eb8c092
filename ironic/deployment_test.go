package ironic_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic"
)

func TestMarksEndWithTheDeployment(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, former doc) {
		m.trunked("10 +100", "web")
		formerSubport := m.ourPorts()[0]
		assert.Equal(t, "tenant-a", formerSubport["project_id"])
		assert.Equal(t, "tenant-a", m.objects["v2.0/trunks"][0]["project_id"])

		m.undeploy("n1")
		m.deploy("n1", "backup", "tenant-b")
		m.update(former, doc{"name": "the former tenant touches its port"})
		assert.Equal(t, layer3.Type, m.get().NetworkType)
		m.trunked("300 +100", "web")

		require.Len(t, m.ourPorts(), 1)
		assert.NotEqual(t, formerSubport["id"], m.ourPorts()[0]["id"])
		assert.Equal(t, "tenant-b", m.ourPorts()[0]["project_id"])
		assert.Empty(t, former["tags"])
		assert.False(t, m.isInTrunk(former["id"]))
	})
}

func TestUndeployedNodeIsCleanedUp(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, former doc) {
		m.trunked("10 +100", "web")
		m.undeploy("n1")
		m.mustRefuse(hybridBonded.Type, tagged("web"), "it is not deployed")
		m.mustConvert(layer3.Type, ironic.ConvertOptions{}, "-, -")
		assert.Empty(t, m.ourPorts())
		assert.Empty(t, former["tags"])
		assert.Empty(t, m.objects["v2.0/trunks"])
	})
}

func TestManagementPortOutlivesARebuild(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, management doc) {
		m.mustConvert(layer2Bonded.Type, tagged("web"), "100, 100")
		m.setState("n1", "active")
		assert.Empty(t, m.mustConvert(layer2Bonded.Type, tagged("web"), "100, 100").Steps)
		m.mustConvert(layer2Bonded.Type, tagged("db"), "200, 200")
		result := m.mustConvert(layer3.Type, tagged(), "10, 10")
		assert.Equal(t, management["id"], result.Node.Management.NeutronPort)
	})
}

// parkAsVersion2 leaves the node in layer2-bonded on web, with the marks of the format's version 2.
func (m *model) parkAsVersion2(management doc) {
	node := m.node("n1")
	bond := m.linksOf(node)[0]
	time.Sleep(time.Minute)
	m.update(management, doc{"tags": []string{"steady:" + node.text("uuid") + ":management"}})
	m.detach(bond)
	web := m.network("web").text("id")
	m.attach(node, bond, m.createPort(doc{
		"network_id": web, "name": "steady-" + node.text("uuid"), "description": "steady:" + bond.text("uuid") + ":native:" + web, "fixed_ips": []doc{},
	}))
}

func TestMarksOfVersion2(t *testing.T) {
	t.Run("count in their own deployment", func(t *testing.T) {
		onModel(t, func(t *testing.T, m *model, management doc) {
			m.parkAsVersion2(management)
			m.setState("n1", "active") // This is a rebuild.
			assert.Empty(t, m.mustConvert(layer2Bonded.Type, tagged("web"), "100, 100").Steps)
			m.mustConvert(layer2Bonded.Type, tagged("db"), "200, 200")
			result := m.mustConvert(layer3.Type, tagged(), "10, 10")
			assert.Equal(t, management["id"], result.Node.Management.NeutronPort)
			assert.Empty(t, m.ourPorts())
		})
	})
	t.Run("count for nothing in the next", func(t *testing.T) {
		onModel(t, func(t *testing.T, m *model, management doc) {
			m.parkAsVersion2(management)
			m.undeploy("n1")
			m.deploy("n1", "backup", "tenant-b")
			id := m.node("n1").text("uuid") // The former tenant makes its port look like one of steady's.
			m.update(management, doc{"name": "steady-" + id, "description": "steady:" + id + ":management:" + management.text("network_id")})
			assert.Equal(t, steady.NetworkTypeLayer3, m.get().NetworkType)
			m.trunked("300 +200", "db")
			assert.Len(t, m.ourPorts(), 2, "that port, which has an address, and the new subport")
		})
	})
}
