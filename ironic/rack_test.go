package ironic_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic"
	"github.com/steady-sdk/steady/sim"
)

func syncOptions(o ironic.ConvertOptions) *ironic.SyncOptions {
	return &ironic.SyncOptions{FleetOptions: ironic.FleetOptions{ConvertOptions: o}}
}

// sync is a call of a new process.
func (m *model) sync(rack *ironic.Rack, o ironic.ConvertOptions) (*ironic.SyncResult, error) {
	return m.newClient().Nodes.Sync(m.t.Context(), rack, syncOptions(o))
}

func (m *model) export() *ironic.Rack {
	m.t.Helper()
	rack, skipped, err := m.newClient().Nodes.Export(m.t.Context(), nil)
	require.NoError(m.t, err)
	require.Empty(m.t, skipped)
	return rack
}

// changeAtRandom converts a node of two ports, may add a VLAN, and may give a bond another mode.
func changeAtRandom(t *testing.T, client *ironic.Client, node string, rng *rand.Rand) {
	t.Helper()
	to := []layout{hybrid, layer3, hybridBonded, layer2Bonded, individual}[rng.IntN(5)]
	result, err := client.Nodes.ConvertNetworkType(t.Context(), node, to.Type, to.options())
	require.NoError(t, err)
	link := result.Node.Links()[0]
	if rng.IntN(2) == 0 {
		_, err = client.Nodes.AttachVLAN(t.Context(), node, link.Name, ironic.VLANSpec{Network: "backup"}, &ironic.ConvertOptions{DropLinks: true})
		require.NoError(t, err)
	}
	if rng.IntN(3) == 0 && link.Mode != "" {
		rack := &ironic.Rack{Nodes: []ironic.NodeLayout{{Name: node, Links: []ironic.LinkLayout{{Name: link.Name, Mode: "balance-xor"}}}}}
		_, err = client.Nodes.Sync(t.Context(), rack, syncOptions(ironic.ConvertOptions{ChangeBonds: true}))
		require.NoError(t, err)
	}
}

func TestExportIsTheUndo(t *testing.T) {
	for seed := range uint64(8) {
		synctest.Test(t, func(t *testing.T) {
			rng, m := rand.New(rand.NewPCG(seed, 0)), newModel(t, sim.Options{})
			names := m.addTrunkedFleet(4)
			wires := func() (wires []string) {
				for _, name := range names {
					wires = append(wires, m.onSwitch(name))
				}
				return wires
			}
			changeAtRandom(t, m.newClient(), names[0], rng)
			_, err := m.attachVLAN("", ironic.VLANSpec{Network: "db", Addresses: []string{ironic.AnyAddress}}, nil)
			require.NoError(t, err)
			rack, before := m.export(), wires()

			for _, name := range names {
				changeAtRandom(t, m.newClient(), name, rng)
			}
			require.NotEqual(t, before, wires())
			_, err = m.sync(rack, ironic.ConvertOptions{ChangeBonds: true})
			require.NoError(t, err, "seed %d", seed)
			assert.Equal(t, before, wires())
			assert.Equal(t, rack.Nodes[1:], m.export().Nodes[1:], "with the same addresses, ports and modes")

			m.ClearRequests()
			_, err = m.sync(rack, ironic.ConvertOptions{})
			require.NoError(t, err)
			assert.Empty(t, m.Writes())
		})
	}
}

func TestSlipOnOneNodeChangesNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newModel(t, sim.Options{})
		m.addTrunkedFleet(3)
		rack := m.export()
		rack.Nodes = rack.Nodes[:2]
		for i, network := range []string{"db", "bd"} {
			rack.Nodes[i].Links[0].Tagged = append(rack.Nodes[i].Links[0].Tagged, ironic.VLANSpec{Network: network})
		}
		result, err := m.sync(rack, ironic.ConvertOptions{})
		require.ErrorIs(t, err, steady.ErrInvalid)
		assert.ErrorIs(t, result.Nodes[0].Err, steady.ErrSkipped)
		assert.Empty(t, m.Writes())

		result, err = m.newClient().Nodes.Sync(t.Context(), rack, &ironic.SyncOptions{Partial: true})
		assert.ErrorContains(t, err, `"bd"`)
		assert.NoError(t, result.Nodes[0].Err)
		assert.Equal(t, "10 +100 +200, 10 +100 +200", m.onSwitch("n0"))
		require.Len(t, result.Omitted, 1)
		assert.Equal(t, "n2", result.Omitted[0].Name)
	})
}

func TestRackMustNameEachNodeOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newModel(t, sim.Options{})
		m.addFleet(2)
		id := m.node("n0").text("uuid")
		for want, nodes := range map[string][]ironic.NodeLayout{
			"it has no nodes":              nil,
			"listed twice: under":          {{Name: "n0"}, {Name: "n0 "}},
			"listed twice, by name and by": {{Name: "n0"}, {ID: id}},
			`is called "n0", and not "n1"`: {{Name: "n1", ID: id}},
		} {
			_, err := m.sync(&ironic.Rack{Nodes: nodes}, ironic.ConvertOptions{})
			require.ErrorIs(t, err, steady.ErrInvalid)
			assert.ErrorContains(t, err, want)
		}
	})
}

func TestExportNamesWhatItCanAndSkipsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newModel(t, sim.Options{})
		m.addTrunkedFleet(2)
		m.addNetwork("web", doc{"provider:network_type": "vlan", "provider:physical_network": "rack1", "provider:segmentation_id": 500})
		m.node("n1")["provision_state"] = "deploying"
		rack, skipped, err := m.newClient().Nodes.Export(t.Context(), nil)
		require.NoError(t, err)
		link := rack.Nodes[0].Links[0]
		assert.Equal(t, fmt.Sprint("management ", m.network("web")["id"]), link.Native.Network+" "+link.Tagged[0].Network)
		require.Len(t, skipped, 1)
		assert.Contains(t, skipped[0].Reason, `it is "deploying"`)
	})
}
