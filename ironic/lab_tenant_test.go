package ironic_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/ironiclab"
	"github.com/steady-sdk/steady/ironic"
	"github.com/steady-sdk/steady/resilient"
)

// deployFor attaches a new port of a new project's to the group. It returns the port.
func deployFor(node *ironiclab.Node, network, group string) object {
	_, project := node.AddMember()
	port := node.Do(http.MethodPost, "/v2.0/ports", object{"port": object{"network_id": node.NetworkID(network), "project_id": project}}).At("port")
	node.Do(http.MethodPost, node.Path("vifs"), object{"id": port.Text("id"), "portgroup_uuid": group})
	return port
}

func TestLabNextTenantInheritsNothing(t *testing.T) {
	node := useLab(t).Enroll(2)
	group := node.AddGroup(0, 1)
	first := deployFor(node.Activate(), "storage", group)
	client := newLabClient(t)
	addWeb := func() *ironic.Node {
		result, err := client.Nodes.ConvertNetworkType(t.Context(), node.Name, hybridBonded.Type, &ironic.ConvertOptions{VLANs: vlans{"bond0": {"web"}}, DropLinks: true})
		require.NoError(t, err)
		return result.Node
	}
	requireOwner := func(read *ironic.Node, vif object) {
		subport := node.Get("/v2.0/ports/" + read.Port("bond0").Tagged[0].NeutronPort).At("port")
		trunk := node.Get("/v2.0/trunks?port_id=" + vif.Text("id")).List("trunks")[0]
		assert.Equal(t, vif.Text("project_id"), subport.Text("project_id"))
		assert.Equal(t, vif.Text("project_id"), trunk.Text("project_id"))
	}
	requireOwner(addWeb(), first)

	second := deployFor(node.Undeploy().Deploy(), "management", group)
	requireOwner(addWeb(), second)
	requireLayout(t, node, hybridBonded)
	node.Do(http.MethodDelete, "/v2.0/ports/"+first.Text("id"), nil)

	_, err := client.Nodes.ConvertNetworkType(t.Context(), node.Undeploy().Name, layer3.Type, nil)
	require.NoError(t, err)
	assert.Empty(t, node.Leftovers())
	node.Do(http.MethodDelete, "/v2.0/ports/"+second.Text("id"), nil)
}

func TestLabVLANKeepsItsSettingsAsItMoves(t *testing.T) {
	node, _ := useLab(t).NewBondedNode()
	client := newLabClient(t)
	start := client.convert(t, node, layout{
		steady.NetworkTypeHybrid, vlans{"bond0": {"web"}, "eth1": {"db", "storage"}}, map[string]string{"eth1": "db"}, []string{"bond(eth0): 10 +100", "eth1: 200 +400"},
	})
	id := start.Node.Port("eth1").Tagged[0].NeutronPort
	subnet := node.Get("/v2.0/networks/" + node.NetworkID("storage")).At("network")["subnets"].([]any)[0]
	settings := object{"fixed_ips": []object{{"subnet_id": subnet}}, "dns_name": node.Name}
	address := firstAddress(node.Do(http.MethodPut, "/v2.0/ports/"+id, object{"port": settings}).At("port"))

	for _, to := range []layout{
		{steady.NetworkTypeHybrid, vlans{"bond0": {"web", "storage"}, "eth1": {"db"}}, nil, []string{"bond(eth0): 10 +100 +400", "eth1: 200"}},
		{steady.NetworkTypeHybrid, vlans{"bond0": {"web"}, "eth1": {"db", "storage"}}, map[string]string{"eth1": "storage"}, []string{"bond(eth0): 10 +100", "eth1: 400 +200"}},
		{steady.NetworkTypeHybridBonded, vlans{"bond0": {"storage"}}, nil, []string{"bond(eth0 eth1): 10 +400"}},
	} {
		client.convert(t, node, to)
		port := node.Get("/v2.0/ports/" + id).At("port")
		assert.Equal(t, address, firstAddress(port))
		assert.Equal(t, node.Name, port.Text("dns_name"))
		assert.Equal(t, "ACTIVE", port.Text("status"))
	}
}

func TestLabTagThatTheSwitchMisses(t *testing.T) {
	node, _ := useLab(t).NewBondedNode()
	newLabClient(t).convert(t, node, hybridBonded)
	node.SetUnreachable(true)
	client := newLabClient(t, ironic.WithPolling(resilient.PollPolicy{Timeout: 30 * time.Second}))
	result, err := client.Nodes.ConvertNetworkType(t.Context(), node.Name, hybridBonded.Type, &ironic.ConvertOptions{VLANs: vlans{"bond0": {"db"}}})
	require.ErrorContains(t, err, "confirm tagged VLAN 200 on bond0")
	assert.True(t, result.RolledBack)
	requireLayout(t, node, hybridBonded)
}
