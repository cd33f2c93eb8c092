package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

func TestTwentyDevicesInParallel(t *testing.T) {
	w := newWorkspace(t)
	w.Metal.Configure(sim.MetalOptions{PortWriteTime: 5 * time.Millisecond}) // writes that overlap on a port get a 500
	w.faultTenPercent()
	w.configure(deviceConfig("count = 20", `hostname = "node-${count.index}"`) + vlanConfig("count = 4") +
		block("device_network_type", "count = 20", "device_id = steady_device.x[count.index].id", `type = "layer2-individual"`) +
		block("port_vlan_attachment", "count = 80", "device_id = steady_device_network_type.x[floor(count.index / 4)].id",
			"vlan_id = steady_vlan.x[count.index % 4].id", `port_name = "eth${count.index % 2}"`))
	require.Contains(t, w.run("apply", "-auto-approve"), "124 added")

	devices := w.Metal.Devices(sim.MetalProject)[demoDevices:]
	require.Len(t, devices, 20)
	require.Len(t, w.Metal.VLANs(sim.MetalProject), demoVLANs+4)
	for _, d := range devices {
		require.Equal(t, "layer2-individual", d.NetworkType())
		require.Len(t, d.Port("eth0").VLANs, 2)
		require.Len(t, d.Port("eth1").VLANs, 2)
	}
	for _, r := range w.Writes() {
		require.False(t, r.Status == 500 && r.Fault == "", "%s overlapped another write", r.Route)
	}
	w.requireEmptyPlan()
	w.destroy()
	require.Len(t, w.Metal.Devices(sim.MetalProject), demoDevices)
	require.Len(t, w.Metal.VLANs(sim.MetalProject), demoVLANs)
}

func TestVLANOnALayer3BondIsNoDrift(t *testing.T) {
	w := newWorkspace(t)
	config := func(networkType string) string {
		return typeConfig("local.device", networkType) + attachmentConfig("bond0")
	}
	w.configure(config("layer3")).apply()
	require.Equal(t, "hybrid-bonded", w.Metal.Device(sim.DemoDevice).NetworkType())
	w.requireEmptyPlan()
	w.configure(config("hybrid-bonded")).requireEmptyPlan()

	// The VLAN must come off for this conversion, and Terraform remembers to put it back.
	w.configure(config("layer2-bonded")).apply()
	d := w.Metal.Device(sim.DemoDevice)
	require.Equal(t, "layer2-bonded", d.NetworkType())
	require.Equal(t, []string{sim.DemoVLAN}, d.Port("bond0").VLANs)
	w.requireEmptyPlan()
}

func TestNetworkTypeRepairsDriftAndIsDestroyedWithNoWrite(t *testing.T) {
	w := newWorkspace(t)
	w.configure(typeConfig("local.device", "layer2-individual")).apply()
	w.Metal.EditDevice(sim.DemoDevice, func(d *sim.MetalDevice) { d.Port("eth0").Bonded = true })
	require.Equal(t, true, w.plan("steady_device_network_type.x", "update").AfterUnknown["id"])
	w.applyPlan()
	w.ClearRequests()
	w.destroy()
	require.Empty(t, w.Writes())
	require.Equal(t, "layer2-individual", w.Metal.Device(sim.DemoDevice).NetworkType())
}

func TestConversionDropsNothingUnasked(t *testing.T) {
	const edge = `"00000000-0000-4000-8000-00000000a005"` // it has a VLAN on bond0, and an elastic address
	w := newWorkspace(t)
	config := func(lines ...string) string {
		return block("device_network_type", append(lines, "device_id = "+edge, `type = "layer2-bonded"`)...)
	}
	require.Contains(t, w.configure(config()).applyFails(), "detach_vlans")
	require.Contains(t, w.configure(config("detach_vlans = true")).applyFails(), "203.0.113.10")
	require.Empty(t, w.Writes())
	w.configure(config("detach_vlans = true", "release_ips = true")).apply()
}

func TestFailedProvisionIsReplaced(t *testing.T) {
	for name, status := range map[string]int{"state failed": 0, "forbidden": 403, "vanished": 404} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			w.Inject(sim.Fault{Kind: sim.FailProvision, Status: status, Times: 1})
			require.Contains(t, w.configure(deviceConfig()).applyFails(), "provisioning failed")
			require.Equal(t, "tainted", w.state("steady_device.x").Status)
			w.apply()
			require.Equal(t, "active", w.Metal.Device(w.id("steady_device.x")).State)
		})
	}
}

func TestForbiddenDeviceStaysInTheState(t *testing.T) {
	w := newWorkspace(t)
	w.configure(deviceConfig()).apply()
	w.Inject(sim.Fault{Kind: sim.ErrorBefore, Status: 403})
	require.Contains(t, w.applyFails(), "403")
	require.NotEmpty(t, w.id("steady_device.x"))
}

func TestCreateTimeoutKeepsTheID(t *testing.T) {
	w := newWorkspace(t)
	w.Metal.Configure(sim.MetalOptions{ProvisionTime: time.Hour})
	require.Contains(t, w.configure(deviceConfig(`timeouts { create = "1s" }`)).applyFails(), "deadline exceeded")
	require.Equal(t, "tainted", w.state("steady_device.x").Status)
	require.NotNil(t, w.Metal.Device(w.id("steady_device.x")))
}

func TestCreateOfUnknownOutcomeIsNotDoubled(t *testing.T) {
	w := newWorkspace(t)
	w.settings = `polling = { interval = "5ms", timeout = "300ms" }`
	w.Inject(sim.Fault{Kind: sim.LateWrite, Route: "POST", Delay: time.Hour, Times: 2})
	require.Contains(t, w.configure(deviceConfig()+vlanConfig()).applyFails(), "Its key is in the state")
	w.Advance(2 * time.Hour)
	require.Len(t, w.Metal.Devices(sim.MetalProject), demoDevices+1)

	w.settings = quickSettings
	w.configure(deviceConfig() + vlanConfig()).apply()
	require.Len(t, w.Metal.Devices(sim.MetalProject), demoDevices+1)
	require.Len(t, w.Metal.VLANs(sim.MetalProject), demoVLANs+1)
	w.requireEmptyPlan()
}

func TestVLANByNumberAndDeviceByHostname(t *testing.T) {
	const address = "steady_port_vlan_attachment.x"
	w := newWorkspace(t)
	lookUps := fmt.Sprintf(`
data "steady_device" "x" {
  project_id = local.project
  hostname   = %q
}
data "steady_vlan" "by_id" { id = local.vlan }
data "steady_vlan" "x" {
  project_id = local.project
  metro      = "DA"
  vxlan      = data.steady_vlan.by_id.vxlan
}`, w.Metal.Device(sim.DemoDevice).Hostname)
	config := func(vlan string) string {
		return lookUps + block("port_vlan_attachment", "device_id = data.steady_device.x.id", "port_name = data.steady_device.x.ports[0].name", vlan)
	}
	w.configure(config("vlan_number = data.steady_vlan.x.vxlan")).apply()
	require.Equal(t, []string{sim.DemoVLAN}, w.Metal.Device(sim.DemoDevice).Port("bond0").VLANs)
	require.Equal(t, sim.DemoVLAN, w.state(address).Attributes["vlan_id"])
	w.configure(config("vlan_id = data.steady_vlan.x.id")).requireEmptyPlan()

	number := w.state(address).Attributes["vlan_number"]
	w.run("state", "rm", address)
	w.run("import", address, fmt.Sprint(sim.DemoDevice, "/bond0/", number))
	w.requireEmptyPlan()

	w.configure(vlanConfig("vxlan = 77") + config("vlan_number = steady_vlan.x.vxlan")).apply()
	require.Equal(t, []string{w.id("steady_vlan.x")}, w.Metal.Device(sim.DemoDevice).Port("bond0").VLANs)
	require.Regexp(t, "vlan_number.*3999", w.configure(vlanConfig("vxlan = 77")+config("vlan_number = 3999")).applyFails())
}

func TestImportByHostnameAndByVLANNumber(t *testing.T) {
	w := newWorkspace(t)
	w.configure(deviceConfig(`hostname = "db-7"`) + vlanConfig("vxlan = 77")).apply()
	for address, name := range map[string]string{"steady_device.x": "/db-7", "steady_vlan.x": "/DA/77"} {
		id := w.id(address)
		w.run("state", "rm", address)
		require.Contains(t, w.fails("import", address, sim.MetalProject+name+"0"), "non-existent")
		w.run("import", address, sim.MetalProject+name)
		require.Equal(t, id, w.id(address))
	}
	w.requireEmptyPlan()
	w.run("state", "rm", "steady_vlan.x")
	require.Contains(t, w.fails("import", "steady_vlan.x", sim.MetalProject+"/da/backend"), `"backend" is not a VLAN's number`)
}

func TestImportedDeviceIsNotReplacedWithLess(t *testing.T) {
	w := newWorkspace(t)
	created := w.call("POST", "/metal/v1/projects/"+sim.MetalProject+"/devices",
		`{"plan":"c3.small.x86", "metro":"da", "operating_system":"ubuntu_24_04", "customdata":{"role":"db"}}`)
	w.Advance(time.Hour)
	w.configure(deviceConfig()).run("import", "steady_device.x", fmt.Sprint(dig(created, "id")))
	w.requireEmptyPlan()
	require.Regexp(t, "would lack.*customdata", w.fails("plan", "-replace=steady_device.x"))
	w.run("taint", "steady_device.x")
	w.plan("steady_device.x", "delete,create")
}
