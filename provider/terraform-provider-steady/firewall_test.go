package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

func TestRuleWhoseCreateLandsLateIsNotDoubled(t *testing.T) {
	w := newWorkspace(t)
	before, config := len(w.IONOS.Rules(sim.DemoNIC)), ruleConfig(`protocol = "ICMP"`)
	w.settings = `polling = { interval = "5ms", timeout = "300ms" }`
	w.Inject(sim.Fault{Kind: sim.LateWrite, Route: "POST", Delay: time.Hour, Times: 1})
	require.Contains(t, w.configure(config).applyFails(), "Its key is in the state")
	w.Advance(2 * time.Hour)
	require.Len(t, w.IONOS.Rules(sim.DemoNIC), before+1)

	w.settings = quickSettings
	w.configure(config).apply()
	require.Len(t, w.IONOS.Rules(sim.DemoNIC), before+1)
	w.requireEmptyPlan()
}

func TestGroupWhoseCreateLandsLateIsNotDoubled(t *testing.T) {
	w := newWorkspace(t)
	config := groupConfig(`name = "db"`, ruleBlock(sshRule))
	w.settings = `polling = { interval = "5ms", timeout = "300ms" }`
	w.Inject(sim.Fault{Kind: sim.LateWrite, Route: "POST", Delay: time.Hour, Times: 1})
	require.Contains(t, w.configure(config).applyFails(), "Its key is in the state")
	w.Advance(2 * time.Hour)
	require.Equal(t, "[db[ssh]]", newGroups(w))

	w.settings = quickSettings
	w.configure(config).apply()
	require.Equal(t, "[db[ssh]]", newGroups(w))
	w.requireEmptyPlan()
}

func TestGroupPlansDriftAndWarnsOfWiderRules(t *testing.T) {
	w := newWorkspace(t)
	w.configure(groupConfig(`name = "db"`, ruleBlock(sshRule))).apply()
	w.IONOS.AddRule(w.id("steady_security_group.x"), sim.IONOSRule{Name: "by-hand", Protocol: "ANY"})
	w.plan("steady_security_group.x", "update")
	w.applyPlan()
	require.Equal(t, "[db[ssh]]", newGroups(w))

	fromAnywhere := `{ name = "ssh", protocol = "TCP", source_ip = "0.0.0.0/0", port_range_start = 22, port_range_end = 22 }`
	require.Regexp(t, `Warning: .*widen.*"ssh"`, w.configure(groupConfig(`name = "db"`, ruleBlock(fromAnywhere))).planText())
	require.Contains(t, w.configure(groupConfig(`name = "db"`, ruleBlock(`{ protocol = "TCP", port = 22 }`))).fails("plan"), `"port" is not expected here`)
}

func TestAttachmentsKeepTheOtherGroups(t *testing.T) {
	w := newWorkspace(t)
	w.IONOS.SetAttachedGroups(sim.DemoNIC, sim.DemoSecurityGroup)
	w.configure(groupConfig("count = 4", `name = "group-${count.index}"`) +
		block("security_group_attachment", onNIC, "count = 4", "security_group_id = steady_security_group.x[count.index].id")).apply()
	require.Len(t, w.IONOS.AttachedGroups(sim.DemoNIC), 5)
	w.requireEmptyPlan()

	w.destroy()
	require.Equal(t, []string{sim.DemoSecurityGroup}, w.IONOS.AttachedGroups(sim.DemoNIC))
}

func TestIONOSObjectsAreFoundByName(t *testing.T) {
	w := newWorkspace(t)
	w.configure(`
data "steady_datacenter" "x" { name = "frankfurt" }
data "steady_server" "x" {
  datacenter_id = data.steady_datacenter.x.id
  name          = "web-1"
}
data "steady_nic" "x" { server_id = data.steady_server.x.id }
data "steady_security_group" "x" { name = "admin" }
output "found" {
  value = join(" ", [
    data.steady_datacenter.x.location, data.steady_server.x.id, data.steady_server.x.nics[0].name, data.steady_nic.x.id,
    data.steady_nic.x.firewall_active, data.steady_nic.x.rules[0].port_range_start, length(data.steady_security_group.x.server_ids),
  ])
}`).apply()
	require.Equal(t, "de/fra "+sim.DemoServer+" public "+sim.DemoNIC+" true 22 2", w.run("output", "-raw", "found"))
	require.Empty(t, w.Writes())

	require.Regexp(t, `frankfurt.*berlin|berlin.*frankfurt`, w.configure(`data "steady_server" "x" { name = "web-1" }`).fails("plan"))
	require.Contains(t, w.configure(`data "steady_datacenter" "x" { id = "frankfurt" }`).fails("plan"), "give ids as ids and names as names")
	require.Contains(t, w.configure(`data "steady_security_group" "x" { name = "nowhere" }`).fails("plan"), "nowhere")
}
