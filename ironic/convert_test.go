package ironic_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic"
	"github.com/steady-sdk/steady/sim"
)

// onModel runs a test on fake time, with the node "n1" in layer3.
func onModel(t *testing.T, test func(t *testing.T, m *model, management doc)) {
	synctest.Test(t, func(t *testing.T) {
		m := newModel(t, sim.Options{})
		test(t, m, m.addNode("n1"))
	})
}

// convert is a call of a new process.
func (m *model) convert(to steady.NetworkType, o ironic.ConvertOptions) (*ironic.Conversion, error) {
	return m.newClient().Nodes.ConvertNetworkType(m.t.Context(), "n1", to, &o)
}

func (m *model) mustConvert(to steady.NetworkType, o ironic.ConvertOptions, onSwitch string) *ironic.Conversion {
	m.t.Helper()
	result, err := m.convert(to, o)
	require.NoError(m.t, err)
	require.Equal(m.t, onSwitch, m.onSwitch("n1"), "after %q", result.Steps)
	return result
}

func (m *model) mustRefuse(to steady.NetworkType, o ironic.ConvertOptions, want string) {
	m.t.Helper()
	m.ClearRequests()
	_, err := m.convert(to, o)
	require.ErrorIs(m.t, err, steady.ErrInvalid)
	require.ErrorContains(m.t, err, want)
	require.Empty(m.t, m.Writes())
}

func (m *model) get() *ironic.Node {
	m.t.Helper()
	node, err := m.newClient().Nodes.Get(m.t.Context(), "n1", nil)
	require.NoError(m.t, err)
	return node
}

// tagged asks for these tagged VLANs on bond0, and allows nothing.
func tagged(networks ...string) ironic.ConvertOptions {
	return ironic.ConvertOptions{VLANs: vlans{"bond0": networks}}
}

// trunked gives the node its first tagged VLANs.
func (m *model) trunked(onSwitch string, networks ...string) {
	m.t.Helper()
	m.mustConvert(hybridBonded.Type, ironic.ConvertOptions{VLANs: vlans{"bond0": networks}, DropLinks: true}, onSwitch+", "+onSwitch)
}

func dropsLink(result *ironic.Conversion) bool {
	return slices.ContainsFunc(result.Steps, func(s ironic.Step) bool { return s.DropsLink })
}

func onlyRecorded(steps []ironic.Step) []string {
	return sentences(slices.DeleteFunc(slices.Clone(steps), func(s ironic.Step) bool { return !s.OnlyRecorded }))
}

func TestFirstTaggedVLANTakesTheLinkDownOnce(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, _ doc) {
		start := time.Now()
		m.mustRefuse(hybridBonded.Type, tagged("web"), "set DropLinks")
		m.trunked("10 +100", "web")
		m.mustConvert(layer3.Type, tagged(), "10, 10")
		assert.False(t, dropsLink(m.mustConvert(hybridBonded.Type, tagged("db"), "10 +200, 10 +200")))
		assert.Zero(t, time.Since(start), "a healthy cloud costs no sleep")
	})
}

func TestAnotherDriverIsAskedForALiveTrunk(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, management doc) {
		management["binding:vif_details"] = doc{"bound_drivers": doc{"0": "another"}}
		result, err := m.convert(hybridBonded.Type, tagged("web"))
		require.ErrorIs(t, err, steady.ErrInvalid)
		assert.ErrorContains(t, err, "set DropLinks")
		assert.True(t, result.RolledBack)
		assert.Empty(t, m.objects["v2.0/trunks"])
		assert.Empty(t, management["tags"])

		m.liveTrunks = true
		assert.False(t, dropsLink(m.mustConvert(hybridBonded.Type, tagged("web"), "10 +100, 10 +100")))
	})
}

func TestSubportThatStaysDownIsAnError(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, _ doc) {
		m.trunked("10 +100", "web")
		m.unreachable = true
		result, err := m.convert(hybridBonded.Type, tagged("db"))
		assert.ErrorContains(t, err, "confirm tagged VLAN 200 on bond0")
		assert.ErrorContains(t, err, "set TrustDriver, or set Verify")
		assert.True(t, result.RolledBack)
		assert.Equal(t, 100, m.get().Port("bond0").Tagged[0].Tag, "no removal was sent to a switch that could not be reached")

		m.unreachable = false
		m.mustConvert(hybridBonded.Type, tagged("db"), "10 +200, 10 +200")
	})
}

func TestAcceptedSubportIsNoProblemLater(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, _ doc) {
		m.silent = true
		m.trunked("10 +100", "web")
		options := tagged("web", "db")
		options.TrustDriver = true
		result := m.mustConvert(hybridBonded.Type, options, "10 +100 +200, 10 +100 +200")
		assert.Equal(t, []string{"add tagged VLAN 200 to bond0"}, onlyRecorded(result.Steps))
		assert.Equal(t, hybridBonded.Type, m.get().NetworkType)
		assert.Empty(t, m.mustConvert(hybridBonded.Type, tagged("web", "db"), "10 +100 +200, 10 +100 +200").Steps)
	})
}

func TestAnotherToolsDownSubportIsNotInterrupted(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, _ doc) {
		m.trunked("10 +100", "web")
		m.silent = true
		port := m.createPort(doc{"network_id": m.network("db")["id"]})
		m.changeSubports(m.objects["v2.0/trunks"][0], true, []any{map[string]any{"port_id": port["id"], "segmentation_id": 77.0}})
		assert.Equal(t, []string{"bond0: the switch driver has not confirmed the tagged VLAN 77, whose subport is DOWN"}, m.get().Problems)
		m.mustRefuse(hybridBonded.Type, tagged("web", "db"), "set TrustDriver")

		// Its tag is that tool's choice, and stays through an attach.
		options := tagged("web", "db")
		options.Rebind = true
		m.mustConvert(hybridBonded.Type, options, "10 +77 +100, 10 +77 +100")
		assert.Empty(t, m.get().Problems)
	})
}

func TestStatusFromAnotherLinkConfirmsNothing(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, _ doc) {
		options := ironic.ConvertOptions{VLANs: vlans{"bond0": {"web"}, "eth1": {"backup", "db"}}, NativeVLANs: map[string]string{"eth1": "backup"}, ChangeBonds: true}
		before := m.mustConvert(hybrid.Type, options, "10 +100, 300 +200").Node

		options.VLANs = vlans{"bond0": {"web", "db"}, "eth1": {"backup"}}
		options.OnStep = func(step ironic.Step) { m.unreachable = m.unreachable || step.Kind == ironic.StepRemoveSubports }
		_, err := m.convert(hybrid.Type, options)
		require.ErrorContains(t, err, "confirm tagged VLAN 200 on bond0")

		m.unreachable, options.OnStep = false, nil
		after := m.mustConvert(hybrid.Type, options, "10 +100 +200, 300").Node
		assert.Equal(t, before.Port("eth1").Tagged[0].NeutronPort, after.Port("bond0").Tagged[1].NeutronPort)
	})
}

func TestRebindRepairsAMissedRemoval(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, _ doc) {
		m.mustConvert(hybrid.Type, *hybrid.options(), "10, 200")
		options := ironic.ConvertOptions{VLANs: vlans{"eth1": {}}}
		m.unreachable = true
		result := m.mustConvert(hybrid.Type, options, "10, 200")
		assert.Equal(t, []string{"detach native VLAN 200 (db) from eth1 (drops the link)"}, onlyRecorded(result.Steps))

		m.unreachable, options.Rebind = false, true
		m.mustConvert(hybrid.Type, options, "10, -")
		assert.Empty(t, m.ourPorts())
	})
}

func TestVLANKeepsItsPortInAnyRoleAndOnAnyLink(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, _ doc) {
		m.trunked("10 +100 +200", "web", "db")
		ports := m.ourPorts()
		m.mustConvert(layer2Bonded.Type, *layer2Bonded.options(), "200 +100, 200 +100")
		m.mustConvert(individual.Type, ironic.ConvertOptions{VLANs: vlans{"bond0": {}, "eth0": {"web"}, "eth1": {"db"}}, ChangeBonds: true}, "100, 200")
		m.mustConvert(hybridBonded.Type, ironic.ConvertOptions{VLANs: vlans{"bond0": {"web", "db"}}, ChangeBonds: true, DetachVLANs: true}, "10 +100 +200, 10 +100 +200")
		assert.Equal(t, ports, m.ourPorts())
	})
}

func TestUnnamedPortKeepsItsVIF(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, management doc) {
		links := m.linksOf(m.node("n1"))
		m.detach(links[0])
		links[1]["portgroup_uuid"], links[2]["portgroup_uuid"] = nil, nil
		m.attach(m.node("n1"), links[1], management)
		result := m.mustConvert(individual.Type, ironic.ConvertOptions{VLANs: vlans{"eth1": {"db"}}}, "10, 200")
		assert.Equal(t, individual.Type, result.Node.NetworkType)
	})
}

func TestRefusalsComeBeforeAnyWrite(t *testing.T) {
	routed := doc{"segments": []doc{
		{"provider:network_type": "vlan", "provider:physical_network": "rack2", "provider:segmentation_id": 602},
		{"provider:network_type": "vlan", "provider:physical_network": "rack1", "provider:segmentation_id": 601},
	}}
	setPorts := func(m *model, key string, value any) {
		for _, port := range m.objects["v1/ports"] {
			port[key] = value
		}
	}
	for want, setUp := range map[string]func(m *model, management doc){
		"has the MTU 9000":              func(m *model, _ doc) { m.network("web")["mtu"] = 9000 },
		"is a smart NIC":                func(m *model, _ doc) { setPorts(m, "is_smartnic", true) },
		"both name the switch port po1": func(m *model, _ doc) { setPorts(m, "local_link_connection", doc{"switch_id": "a", "port_id": "po1"}) },
		"set TrunkNovaPort":             func(_ *model, port doc) { port["device_owner"], port["device_id"] = "compute:nova", "a-server" },
		"get_port:binding:profile":      func(_ *model, port doc) { delete(port, "binding:profile") },
		"has no physical_network": func(m *model, _ doc) {
			m.network("web")["name"] = "former"
			m.addNetwork("web", routed)
			setPorts(m, "physical_network", nil)
		},
		"as it does to a token of system or domain scope": func(m *model, _ doc) { m.systemScope = true },
		"baremetal:node:get:reservation": func(m *model, _ doc) {
			m.projectScope, m.node("n1")["owner"], m.node("n1")["lessee"] = true, "others", "operators"
		},
	} {
		t.Run(want, func(t *testing.T) {
			onModel(t, func(_ *testing.T, m *model, management doc) {
				setUp(m, management)
				m.mustRefuse(hybrid.Type, ironic.ConvertOptions{VLANs: vlans{"bond0": {"web"}, "eth1": {"db"}}, ChangeBonds: true}, want)
			})
		})
	}

	onModel(t, func(_ *testing.T, m *model, _ doc) {
		m.addNetwork("routed", routed)
		m.mustRefuse(hybridBonded.Type, tagged("602"), `is on the physical network "rack2"`)
		m.trunked("10 +601", "routed")
		m.trunked("10 +601", "601")
	})
}

func TestPortsWithNoCableBelongToNoBond(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, _ doc) {
		for _, mac := range []string{"02:00:00:00:00:00", "72:00:00:00:00:00"} {
			m.add("v1/ports", doc{"node_uuid": m.node("n1")["uuid"], "address": mac, "internal_info": doc{}})
		}
		assert.Equal(t, layer3.Type, m.get().NetworkType)
		m.trunked("10 +100", "web")
	})
}

func TestTrunkLeavesNovasPortWithTheLastTag(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, management doc) {
		management["device_owner"], management["device_id"] = "compute:nova", "a-server"
		m.mustConvert(hybridBonded.Type, ironic.ConvertOptions{VLANs: vlans{"bond0": {"web"}}, DropLinks: true, TrunkNovaPort: true}, "10 +100, 10 +100")
		m.mustConvert(layer3.Type, tagged(), "10, 10")
		assert.Empty(t, m.objects["v2.0/trunks"])
	})
}

func TestVIFThatIronicPutsElsewhereIsTakenOff(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, _ doc) {
		m.mustConvert(individual.Type, ironic.ConvertOptions{ChangeBonds: true}, "-, -")
		m.byTraits = true
		_, err := m.convert(individual.Type, ironic.ConvertOptions{VLANs: vlans{"eth1": {"db"}}})
		assert.ErrorContains(t, err, "trait-based networking")
		assert.Equal(t, "-, -", m.onSwitch("n1"))
	})
}

func TestLoginThatSeesTooLittleIsToldSo(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, _ doc) {
		_, err := m.newClient().Nodes.Get(t.Context(), "no-such-node", nil)
		assert.ErrorIs(t, err, steady.ErrNotFound)

		m.systemScope = true
		node := m.get()
		assert.Equal(t, steady.NetworkTypeUnknown, node.NetworkType)
		assert.Empty(t, node.Problems)
		assert.Contains(t, node.LacksRights, "get_network")

		m.systemScope, m.projectScope = false, true
		m.trunked("10 +100", "web")
		m.node("n1")["owner"] = nil
		_, err = m.newClient().Nodes.Get(t.Context(), "n1", nil)
		assert.ErrorContains(t, err, "baremetal:node:list_all")
		assert.NotErrorIs(t, err, steady.ErrNotFound)
	})
}
