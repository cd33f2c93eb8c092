package ironic_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/ironiclab"
	"github.com/steady-sdk/steady/ironic"
)

// Going round the five types by 1, 2, 3 and 4 at a time makes each of the 20 moves once.
func TestLabEveryPairOfTypes(t *testing.T) {
	useLab(t)
	layouts := []layout{layer3, hybrid, hybridBonded, layer2Bonded, individual}
	for stride := 1; stride < len(layouts); stride++ {
		t.Run(fmt.Sprint("stride ", stride), func(t *testing.T) {
			node, management := useLab(t).NewBondedNode()
			client := newLabClient(t)
			from := layer3
			for i := range layouts {
				to := layouts[(i+1)*stride%len(layouts)]
				client.steps = 0
				result := client.convert(t, node, to)
				assert.Len(t, result.Steps, client.steps)
				client.requireNothingToDo(t, node, to)
				assert.Equal(t, []string{firstAddress(management)}, result.Node.Management.Addresses)
				t.Logf("%s to %s: %d writes, and the switch has %q", from.Type, to.Type, len(result.Steps), node.Switch())
				from = to
			}
			events := node.Events()
			lastPlug := slices.IndexFunc(reversed(events), func(e ironiclab.Event) bool { return e.Op == "plug" })
			assert.Equal(t, management.Text("id"), reversed(events)[lastPlug].VIF, "the other tool's management port is back")
		})
	}
}

func reversed[T any](items []T) []T {
	items = slices.Clone(items)
	slices.Reverse(items)
	return items
}

func TestLabRoundOnFourPorts(t *testing.T) {
	node := useLab(t).NewNode(4)
	client := newLabClient(t)
	var addresses []string
	for _, to := range []layout{
		{steady.NetworkTypeLayer3, vlans{"bond1": {"storage"}}, nil, []string{"bond(eth0 eth2): 10", "bond(eth1 eth3): 400"}},
		{steady.NetworkTypeHybridBonded, vlans{"bond0": {"web"}}, nil, []string{"bond(eth0 eth2): 10 +100", "bond(eth1 eth3): 400"}},
		{steady.NetworkTypeHybrid, vlans{"eth1": {"db"}, "eth3": {"db"}}, nil, []string{"bond(eth0 eth2): 10 +100", "eth1: 200", "eth3: 200"}},
		{steady.NetworkTypeLayer2Individual, vlans{"eth2": {"web"}}, nil, []string{"eth1: 200", "eth2: 100", "eth3: 200"}},
		{steady.NetworkTypeLayer2Bonded, vlans{"bond0": {"web"}, "bond1": {"db"}}, nil, []string{"bond(eth0 eth2): 100", "bond(eth1 eth3): 200"}},
		{steady.NetworkTypeLayer3, nil, nil, []string{"bond(eth0 eth2): 10", "bond(eth1 eth3): 200"}},
	} {
		result := client.convert(t, node, to)
		client.requireNothingToDo(t, node, to)
		addresses = append(addresses, result.Node.Management.Addresses...)
		t.Logf("%s: the switch has %q", to.Type, node.Switch())
	}
	assert.Len(t, addresses, 6)
	assert.Len(t, slices.Compact(addresses), 1, "the management address never changes")
}

func TestLabOtherVLANsTouchOnlyWhatDiffers(t *testing.T) {
	node, _ := useLab(t).NewBondedNode()
	client := newLabClient(t)
	client.convert(t, node, layout{steady.NetworkTypeHybridBonded, vlans{"bond0": {"web", "db"}}, nil, []string{"bond(eth0 eth1): 10 +100 +200"}})
	before := len(node.Events())

	// It needs neither ChangeBonds nor the management network's name.
	options := &ironic.ConvertOptions{VLANs: vlans{"bond0": {node.NetworkID("db"), "300"}}}
	result, err := client.Nodes.ConvertNetworkType(t.Context(), node.Name, steady.NetworkTypeHybridBonded, options)
	require.NoError(t, err)
	var told []string
	for _, event := range node.Events()[before:] {
		told = append(told, fmt.Sprint(event.Op, event.VLANs))
	}
	assert.Equal(t, []string{"tag[300]", "untag[100]"}, told)
	assert.False(t, slices.ContainsFunc(result.Steps, func(s ironic.Step) bool { return s.DropsLink }))
	assert.Empty(t, node.Leftovers())
}

func TestLabKeepsOtherToolsPortsAndMaintenance(t *testing.T) {
	node := useLab(t).Enroll(2)
	group := node.AddGroup(0, 1)
	vif, kept, dropped := node.Activate().AddPort("web"), node.AddPort("storage"), node.AddPort("backup")
	node.Do(http.MethodPost, "/v2.0/trunks", object{"trunk": object{"port_id": vif.Text("id"), "sub_ports": []object{
		{"port_id": kept.Text("id"), "segmentation_type": "inherit"}, {"port_id": dropped.Text("id"), "segmentation_type": "inherit"},
	}}})
	node.Do(http.MethodPost, node.Path("vifs"), object{"id": vif.Text("id"), "portgroup_uuid": group})
	client := newLabClient(t)

	// A new native VLAN means a new trunk, and the subport that stays moves to it with its address.
	result := client.convert(t, node, layout{
		steady.NetworkTypeLayer2Bonded, vlans{"bond0": {"db", "storage"}}, map[string]string{"bond0": "db"}, []string{"bond(eth0 eth1): 200 +400"},
	})
	assert.Equal(t, []string{firstAddress(kept)}, result.Node.Port("bond0").Tagged[0].Addresses)

	node.Do(http.MethodPut, node.Path("maintenance"), object{"reason": "a new disk"})
	_, err := client.Nodes.ConvertNetworkType(t.Context(), node.Name, individual.Type, individual.options())
	require.NoError(t, err)
	assert.Equal(t, individual.OnSwitch, node.Switch())
	assert.Equal(t, []string{"maintenance"}, node.Leftovers())
	assert.Equal(t, "a new disk", node.Get(node.Path("")).Text("maintenance_reason"))
	for _, port := range []object{vif, kept, dropped} {
		assert.Empty(t, node.Get("/v2.0/ports/" + port.Text("id")).At("port")["tags"], "it still exists, with no mark of ours")
	}
}

func TestLabFleetOfEight(t *testing.T) {
	lab := useLab(t)
	var nodes []*ironiclab.Node
	var names []string
	for range 8 {
		node := lab.NewNode(2)
		nodes, names = append(nodes, node), append(names, node.Name)
	}
	options := &ironic.FleetOptions{ConvertOptions: *hybrid.options(), MaxFailures: ironic.NoFailureLimit}
	results, err := newLabClient(t).Nodes.ConvertFleet(t.Context(), append(names, "no-such-node"), hybrid.Type, options)

	require.ErrorContains(t, err, "1 of 9 nodes failed")
	assert.NotErrorIs(t, err, steady.ErrNotFound)
	assert.ErrorIs(t, results[8].Err, steady.ErrNotFound)
	for i, node := range nodes {
		require.NoError(t, results[i].Err)
		requireLayout(t, node, hybrid)
	}
}
