package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

const createFirst = "lifecycle { create_before_destroy = true }"

// later is a resource whose output is unknown until apply whenever the value changes.
func later(value string) string {
	return fmt.Sprintf("resource \"terraform_data\" \"later\" { input = %s }\n", value)
}

func TestUnknownParentThatTurnsOutToBeAnother(t *testing.T) {
	const otherServer, otherNIC = "00000000-0000-4000-8000-00000000c032", "00000000-0000-4000-8000-00000000c033"
	w := newWorkspace(t)
	config := func(server, nic string) string {
		place := "datacenter_id = local.datacenter\nserver_id = terraform_data.later.output[0]\nnic_id = terraform_data.later.output[1]"
		return later(fmt.Sprintf("[%q, %q]", server, nic)) +
			block("firewall_rule", place, `name = "pong"`, `protocol = "ICMP"`) +
			block("security_group_attachment", place, "security_group_id = local.group")
	}
	w.configure(config(sim.DemoServer, sim.DemoNIC)).apply()
	w.configure(config(otherServer, otherNIC)).plan("steady_firewall_rule.x", "update")
	w.applyPlan()
	require.Equal(t, "[old-admin ssh]", ruleNames(w))
	require.Empty(t, w.IONOS.AttachedGroups(sim.DemoNIC))
	require.Equal(t, "[pong ssh]", describe(w.IONOS.Rules(otherNIC), func(r sim.IONOSRule) string { return r.Name }))
	require.Contains(t, w.IONOS.AttachedGroups(otherNIC), sim.DemoSecurityGroup)
	w.requireEmptyPlan()
}

func TestDeviceIsNeverReplacedByAPlanThatShowedAnUpdate(t *testing.T) {
	w := newWorkspace(t)
	config := strings.Replace(deviceConfig(), "local.project", "terraform_data.later.output", 1)
	w.configure(later("local.project") + config).apply()
	w.ClearRequests()
	w.configure(later(`"00000000-0000-4000-8000-00000000d002"`)+config).plan("steady_device.x", "update")
	output, _, err := w.try("apply", "saved")
	require.Error(t, err)
	require.Contains(t, output, "The device must be replaced")
	require.Empty(t, w.Writes())
	w.plan("steady_device.x", "delete,create")
}

func TestReplacedVLANComesOffItsPortFirst(t *testing.T) {
	w := newWorkspace(t)
	w.configure(vlanConfig() + block("port_vlan_attachment", "device_id = local.hybrid_device", `port_name = "eth1"`, "vlan_number = steady_vlan.x.vxlan")).apply()
	w.plan("steady_port_vlan_attachment.x", "delete,create", "-replace=steady_vlan.x")
	w.applyPlan()
	require.Contains(t, w.Metal.Device(hybridDevice).Port("eth1").VLANs, w.id("steady_vlan.x"))
}

func TestChangeOfTypeKeepsAVLANThatIsCreatedFirst(t *testing.T) {
	w := newWorkspace(t)
	w.configure(typeConfig("local.device", "hybrid") + attachmentConfig("eth1", createFirst)).apply()
	w.configure(typeConfig("local.device", "layer2-individual") + attachmentConfig("eth1", createFirst)).apply()
	require.Equal(t, []string{sim.DemoVLAN}, w.Metal.Device(sim.DemoDevice).Port("eth1").VLANs)
	w.destroy()
	require.Empty(t, w.Metal.Device(sim.DemoDevice).Port("eth1").VLANs)
}

func TestAttachmentThatNamesTwoVLANsIsRefused(t *testing.T) {
	w := newWorkspace(t)
	w.configure(block("port_vlan_attachment", "device_id = local.hybrid_device", `port_name = "eth1"`, "vlan_id = local.vlan", "vlan_number = 1002"))
	require.Contains(t, w.applyFails(), "has the number 1000")
	require.Empty(t, w.Writes())
}

func TestRulesHaveOneOwner(t *testing.T) {
	const shared = "write it as a rule block there"
	w := newWorkspace(t)
	all, one := ruleSetConfig(sshRule, adminRule), ruleConfig(`protocol = "ICMP"`)
	require.Contains(t, w.configure(all+one).fails("plan"), shared)
	require.Contains(t, w.configure(all+block("nic_firewall.y", onNIC)).fails("plan"), "merge them")
	require.Empty(t, w.Writes())

	// A new group's id is not known until it exists.
	w.configure(groupConfig(`name = "db"`) + block("firewall_rule", "datacenter_id = local.datacenter", "security_group_id = steady_security_group.x.id", `protocol = "ICMP"`))
	require.Contains(t, w.applyFails(), shared)
	require.Equal(t, "[db[]]", newGroups(w))
}

// Terraform runs the destroy of the one and the create of the other side by side.
func TestRuleSurvivesAChangeOfItsResourcesType(t *testing.T) {
	w := newWorkspace(t)
	one := ruleConfig(`name = "pong"`, `protocol = "ICMP"`)
	all := ruleSetConfig(sshRule, adminRule, `{ name = "pong", protocol = "ICMP" }`)
	w.configure(one).apply()
	w.configure(all).run("apply", "-auto-approve", "-parallelism=1")
	require.Equal(t, "[old-admin pong ssh]", ruleNames(w))
	w.requireEmptyPlan()
	w.configure(one).apply()
	require.Equal(t, "[pong]", ruleNames(w))
	w.requireEmptyPlan()
}
