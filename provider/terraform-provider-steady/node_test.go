package main

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/internal/ironiclab"
)

const nodeAddress = "steady_node_network.x"

// newLabWorkspace returns a workspace with default settings that logs in to the lab, and a node in layer3.
func newLabWorkspace(t *testing.T) (*workspace, *ironiclab.Node) {
	w, lab := newLabWorkspaceWithoutNode(t)
	node, _ := lab.NewBondedNode()
	return w, node
}

func newLabWorkspaceWithoutNode(t *testing.T) (*workspace, *ironiclab.Lab) {
	lab := ironiclab.Use(t)
	w := newWorkspace(t)
	w.settings = ""
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "OS_") {
			w.env = append(w.env, variable)
		}
	}
	return w, lab
}

func nodeConfig(node, networkType string, lines ...string) string {
	return block("node_network", append(lines, fmt.Sprintf("node = %q", node), fmt.Sprintf("type = %q", networkType))...)
}

func TestLabNodeNetworkLifecycle(t *testing.T) {
	w, node := newLabWorkspace(t)
	w.configure(nodeConfig(node.Name, "hybrid-bonded", `vlans = { bond0 = ["web", 200] }`, "drop_links = true")).apply()
	require.Equal(t, []string{"bond(eth0 eth1): 10 +100 +200"}, node.Switch())
	w.requireEmptyPlan()
	w.configure(nodeConfig(node.ID, "hybrid-bonded", `vlans = { bond0 = [100, "db"] }`)).requireEmptyPlan()

	// A first apply removes nothing that its plan has not shown.
	w.run("state", "rm", nodeAddress)
	refusal := w.configure(nodeConfig(node.Name, "hybrid-bonded", `vlans = { bond0 = ["db"] }`)).applyFails()
	require.Contains(t, refusal, "VLAN 100 (web)")
	require.Equal(t, []string{"bond(eth0 eth1): 10 +100 +200"}, node.Switch())
	w.run("import", nodeAddress, node.Name)

	hybrid := nodeConfig(node.Name, "hybrid", `vlans = { eth1 = ["db"] }`, "change_bonds = true")
	require.Contains(t, w.configure(hybrid).planText(), "A link of the node will go down")
	w.plan(nodeAddress, "update")
	w.applyPlan()
	require.Equal(t, []string{"bond(eth0): 10", "eth1: 200"}, node.Switch())
	require.Empty(t, node.Leftovers())
	w.requireEmptyPlan()

	events := len(node.Events())
	w.run("state", "rm", nodeAddress)
	w.run("import", nodeAddress, node.Name)
	w.requireEmptyPlan()
	w.destroy()
	require.Len(t, node.Events(), events, "neither an import nor a destroy tells the switch anything")
}

func TestLabIgnoredVLANsStay(t *testing.T) {
	w, node := newLabWorkspace(t)
	w.configure(nodeConfig(node.Name, "hybrid-bonded", `vlans = { bond0 = ["web"] }`, "drop_links = true")).apply()
	w.configure(nodeConfig(node.ID, "hybrid-bonded", "trust_driver = true", `timeouts { update = "9m" }`, "lifecycle { ignore_changes = [vlans] }"))
	w.plan(nodeAddress, "update")
	w.applyPlan()
	require.Equal(t, []string{"bond(eth0 eth1): 10 +100"}, node.Switch())
}

func TestLabNodeNetworkRefusesAndRepairs(t *testing.T) {
	w, node := newLabWorkspace(t)
	w.configure(nodeConfig(node.Name, "hybrid", `vlans = { eth1 = ["db"] }`))
	require.Contains(t, w.planText(), "set change_bonds")
	require.Contains(t, w.applyFails(), "set change_bonds")
	require.Equal(t, []string{"bond(eth0 eth1): 10"}, node.Switch())

	w.configure(nodeConfig(node.Name, "hybrid", `vlans = { eth1 = ["db"] }`, "change_bonds = true")).apply()
	vif := node.Get("/v1/ports/" + node.Ports[1]).At("internal_info").Text("tenant_vif_port_id")
	node.Do(http.MethodDelete, node.Path("vifs/"+vif), nil)
	require.Equal(t, []string{"bond(eth0): 10"}, node.Switch())
	w.plan(nodeAddress, "update")
	w.applyPlan()
	require.Equal(t, []string{"bond(eth0): 10", "eth1: 200"}, node.Switch())
	require.Empty(t, node.Leftovers())
	w.requireEmptyPlan()
}

func TestLabNodeNetworkKeepsTheVIFOfAnUnbondedNode(t *testing.T) {
	w, bonded := newLabWorkspace(t)
	node := bonded.NewNode(2)
	node.AddVIF("management", "port_uuid", node.Ports[0])
	w.configure(nodeConfig(node.Name, "layer2-individual", `vlans = { eth1 = ["db"] }`)).apply()
	require.Equal(t, []string{"eth0: 10", "eth1: 200"}, node.Switch())
	w.requireEmptyPlan()
}

// The provider of commit de018d9 wrote this state, for a node of the Debian 12 lab.
func TestLabReleasedNodeStatePlansNothing(t *testing.T) {
	w, _ := newLabWorkspace(t)
	w.configure(`resource "steady_node_network" "n" {
  node         = "legacy-28883"
  type         = "layer2-bonded"
  vlans        = { bond0 = ["web", "db"] }
  native_vlans = { bond0 = "web" }
}`)
	state := readFile(t, "testdata/released/node_state.json")
	if w.isOpenTofu() {
		state = strings.ReplaceAll(state, "registry.terraform.io/", "registry.opentofu.org/")
	}
	w.write("terraform.tfstate", state)
	w.requireEmptyPlan("-refresh=false")
}

func TestNodeNetworkChecksItsInputWithoutACloud(t *testing.T) {
	w := newWorkspace(t)
	require.Contains(t, w.configure(nodeConfig("node-1", "layer3", `bond_mode = "lacp"`)).fails("validate"), `"lacp" is not one of`)
	require.Contains(t, w.configure(nodeConfig("node-1", "layer3")).applyFails(), "no OpenStack credentials")
}

func TestLabNodeVLANAttachmentAndDataSources(t *testing.T) {
	w, lab := newLabWorkspaceWithoutNode(t)
	node := lab.NewNode(2)
	node.AddTrunkedVIF(node.Get(node.Path("")).Text("owner"), "port_uuid", node.Ports[0], "management", "web")
	const address = "steady_node_vlan_attachment.x"
	attachment := func(node, network, ip string) string {
		return block("node_vlan_attachment", fmt.Sprintf("node = %q", node), fmt.Sprintf("network = %q", network), "address = "+ip)
	}
	w.configure(attachment(node.Name, "storage", `"auto"`) + fmt.Sprintf(`
data "steady_nodes" "x" {
  vlan       = 400
  depends_on = [steady_node_vlan_attachment.x]
}
data "steady_node_config" "x" {
  node       = %[1]q
  depends_on = [steady_node_vlan_attachment.x]
}
output "all" {
  value = "${jsonencode([for n in data.steady_nodes.x.nodes : n.links[0].vlans[*].number if n.name == %[1]q])} ${data.steady_node_config.x.netplan}"
}`, node.Name)).apply()
	require.Equal(t, []string{"eth0: 10 +100 +400"}, node.Switch())
	ip := dig(w.state(address).Attributes, "addresses.0")
	require.Regexp(t, fmt.Sprintf(`(?s)^\[\[10,100,400\]\] .*nic0.400:.*%s/16`, ip), w.run("output", "-raw", "all"))

	w.configure(attachment(node.ID, "400", fmt.Sprintf("%q", ip))).apply() // This only drops the output.
	require.Len(t, node.Events(), 2)
	w.requireEmptyPlan()
	w.configure(attachment(node.Name, "db", "null")).apply()
	require.Equal(t, []string{"eth0: 10 +100 +200"}, node.Switch())
	w.run("state", "rm", address)
	w.run("import", address, node.Name+"/eth0/200")
	w.requireEmptyPlan()
	w.destroy()
	require.Equal(t, []string{"eth0: 10 +100"}, node.Switch())
	require.Empty(t, node.Leftovers())
}
