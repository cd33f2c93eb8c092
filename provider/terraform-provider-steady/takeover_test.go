package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

func TestRuleSetTakesOverOldState(t *testing.T) {
	server := fmt.Sprintf(`{"id":%q, "datacenter_id":%q, "primary_nic":%q, "name":"web", "nic":[{"lan":1, "firewall":[
		{"name":"", "protocol":"icmp", "icmp_type":"0", "icmp_code":"", "port_range_start":0, "port_range_end":0, "source_ip":""}]}]}`,
		sim.DemoServer, sim.DemoDatacenter, sim.DemoNIC)
	for old, state := range map[string]string{"ionoscloud_server.x": server, "ionoscloud_firewall.x": oldRule("id", `"0"`)} {
		t.Run(old, func(t *testing.T) {
			w := newWorkspace(t)
			w.IONOS.AddRule(sim.DemoNIC, sim.IONOSRule{Protocol: "ICMP", ICMPType: new(0)})
			w.configure(ruleSetConfig(sshRule, `{ protocol = "ICMP", icmp_type = 0 }`, adminRule) + moved(old, "steady_nic_firewall.x"))
			w.writeOldState(map[string]string{old: state})
			require.Contains(t, w.run("apply", "-auto-approve"), "0 added, 0 changed, 0 destroyed")
			require.Equal(t, nicPath, w.id("steady_nic_firewall.x"))
			require.Empty(t, w.Writes())
		})
	}
}

func TestGroupRuleMovesAndImports(t *testing.T) {
	const address = "steady_firewall_rule.x"
	w := newWorkspace(t)
	id := w.IONOS.AddRule(sim.DemoSecurityGroup, sim.IONOSRule{Protocol: "ICMP"}).ID
	config := block("firewall_rule", "datacenter_id = local.datacenter", "security_group_id = local.group", `protocol = "ICMP"`)
	// The number 0 is what some releases stored for "unset".
	w.writeOldState(map[string]string{"ionoscloud_nsg_firewallrule.x": fmt.Sprintf(
		`{"id":%q, "datacenter_id":%q, "nsg_id":%q, "protocol":"ICMP", "icmp_type":0}`, id, sim.DemoDatacenter, sim.DemoSecurityGroup)})
	w.configure(config+moved("ionoscloud_nsg_firewallrule.x", address)).plan(address, "no-op")
	w.applyPlan()

	w.run("state", "rm", address)
	w.configure(config).run("import", address, sim.DemoDatacenter+"/"+sim.DemoSecurityGroup+"/"+id)
	w.requireEmptyPlan()
}

func TestPacketsResourcesMove(t *testing.T) {
	w := newWorkspace(t)
	const backend = "00000000-0000-4000-8000-00000000b002"
	w.writeOldState(map[string]string{
		"packet_device_network_type.x": fmt.Sprintf(`{"id":%[1]q, "device_id":%[1]q, "type":"hybrid"}`, hybridDevice),
		"packet_vlan.x":                fmt.Sprintf(`{"id":%q, "project_id":%q, "facility":"dfw2", "vxlan":1001, "description":"backend"}`, backend, sim.MetalProject),
		"packet_port_vlan_attachment.x": fmt.Sprintf(
			`{"id":"a-port:a-vlan", "device_id":%q, "port_name":"eth1", "vlan_id":%q, "vlan_vnid":1001, "native":false, "force_bond":false}`, hybridDevice, backend),
	})
	config := typeConfig("local.hybrid_device", "hybrid") + vlanConfig(`description = "backend"`) +
		block("port_vlan_attachment", "device_id = steady_device_network_type.x.id", `port_name = "eth1"`, "vlan_number = steady_vlan.x.vxlan")
	for _, name := range []string{"device_network_type.x", "vlan.x", "port_vlan_attachment.x"} {
		config += moved("packet_"+name, "steady_"+name)
	}
	require.Contains(t, w.configure(config).run("apply", "-auto-approve"), "0 added, 0 changed, 0 destroyed")
	require.Empty(t, w.Writes())
}

func TestGarbageInOldStateIsNamed(t *testing.T) {
	w := newWorkspace(t)
	w.configure(ruleConfig(`protocol = "ICMP"`)).writeOldState(map[string]string{"steady_firewall_rule.x": oldRule("id", `"echo"`)})
	require.Regexp(t, "Cannot upgrade the state.*icmp_type", w.fails("plan"))
}

func TestRuleSetPrunesOnlyWhatAPlanShowed(t *testing.T) {
	const address = "steady_nic_firewall.x"
	w := newWorkspace(t)
	require.Regexp(t, "old-admin.*import it with the id "+nicPath, w.configure(ruleSetConfig(sshRule)).applyFails())
	require.Empty(t, w.Writes())

	w.run("import", address, nicPath)
	w.configure(ruleSetConfig()).plan(address, "update")
	w.applyPlan()
	require.Empty(t, w.IONOS.Rules(sim.DemoNIC))
	w.requireEmptyPlan()
}

func TestManagedPeerIsAdoptedAndOnlyForgotten(t *testing.T) {
	w := newWorkspace(t)
	w.GCE.AddRouter("demo", "us-east1", "edge", map[string]any{"bgpPeers": []any{map[string]any{
		"name": "office", "interfaceName": "if-0", "peerIpAddress": "169.254.0.2", "peerAsn": 16550, "managementType": "MANAGED_BY_ATTACHMENT",
	}}})
	w.configure(peerConfig("peer_asn = 65001")).apply()
	require.Contains(t, w.run("destroy", "-auto-approve"), "only removed from the state")
	require.Equal(t, "65001", peerASN(w))
}
