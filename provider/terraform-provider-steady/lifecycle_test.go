package main

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/provider/internal/provider"
	"github.com/steady-sdk/steady/sim"
)

// lifecycle takes the resource x of one type through its life.
type lifecycle struct {
	before, after string
	replaces      bool
	// outlivesDestroy says that a destroy changes nothing.
	outlivesDestroy bool
	// truth describes the object as the simulator has it.
	truth                            func(w *workspace) any
	wantBefore, wantAfter, wantAtEnd any
	importPrefix                     string
	// remove deletes it behind Terraform's back.
	remove func(w *workspace, id string)
}

const (
	nicPath      = sim.DemoDatacenter + "/" + sim.DemoServer + "/" + sim.DemoNIC
	templatePath = "projects/demo/global/instanceTemplates/web"
	demoDevices  = 7
	demoVLANs    = 4
)

func describe[T any](items []T, f func(T) string) string {
	var lines []string
	for _, item := range items {
		lines = append(lines, f(item))
	}
	slices.Sort(lines)
	return fmt.Sprint(lines)
}

func ruleNames(w *workspace) any {
	return describe(w.IONOS.Rules(sim.DemoNIC), func(r sim.IONOSRule) string { return r.Name })
}

// newGroups describes the security groups that are not the demo's, with their rules.
func newGroups(w *workspace) any {
	var groups []string
	for _, id := range w.IONOS.Owners() {
		name, isGroup := w.IONOS.GroupName(id)
		if isGroup && name != "web" && name != "admin" {
			groups = append(groups, name+describe(w.IONOS.Rules(id), func(r sim.IONOSRule) string { return r.Name }))
		}
	}
	return fmt.Sprint(groups)
}

func peerASN(w *workspace) any {
	return fmt.Sprint(w.GCE.Peers("demo", "us-east1", "edge")["office"]["peerAsn"])
}

func f5xcField(collection, name, path string) func(*workspace) any {
	return func(w *workspace) any { return fmt.Sprint(dig(w.F5XC.Object(collection, "shop", name), path)) }
}

var lifecycles = map[string]lifecycle{
	"steady_device": {
		before: deviceConfig(`hostname = "one"`, `description = "first"`, `tags = ["b", "a"]`),
		after:  deviceConfig(`hostname = "two"`, `user_data = "#cloud-config"`),
		truth: func(w *workspace) any {
			return describe(w.Metal.Devices(sim.MetalProject)[demoDevices:], func(d *sim.MetalDevice) string {
				return fmt.Sprint(d.Hostname, ",", d.Description, ",", d.UserData, ",", len(d.Tags)) // one tag is the create key
			})
		},
		wantBefore: "[one,first,,3]", wantAfter: "[two,,#cloud-config,1]", wantAtEnd: "[]",
		remove: func(w *workspace, id string) { w.Metal.RemoveDevice(id) },
	},
	"steady_device_network_type": {
		before: typeConfig("local.device", "layer2-individual"),
		after:  typeConfig("local.device", "hybrid"),
		truth: func(w *workspace) any {
			if device := w.Metal.Device(sim.DemoDevice); device != nil {
				return device.NetworkType()
			}
			return nil
		},
		wantBefore: "layer2-individual", wantAfter: "hybrid", wantAtEnd: "hybrid", outlivesDestroy: true,
		remove: func(w *workspace, id string) { w.Metal.RemoveDevice(id) },
	},
	"steady_vlan": {
		before: vlanConfig(`description = "one"`),
		after:  vlanConfig(`description = "two"`, `tags = ["t"]`),
		truth: func(w *workspace) any {
			return describe(w.Metal.VLANs(sim.MetalProject)[demoVLANs:], func(v *sim.MetalVLAN) string { return v.Description })
		},
		wantBefore: "[one]", wantAfter: "[two]", wantAtEnd: "[]",
		remove: func(w *workspace, id string) { w.Metal.RemoveVLAN(id) },
	},
	"steady_port_vlan_attachment": {
		before: block("port_vlan_attachment", onHybridPort),
		after:  block("port_vlan_attachment", onHybridPort, "native = true"),
		truth: func(w *workspace) any {
			port := w.Metal.Device(hybridDevice).Port("eth1")
			return fmt.Sprint(len(port.VLANs), port.Native == sim.DemoVLAN)
		},
		wantBefore: "2 false", wantAfter: "2 true", wantAtEnd: "1 false",
		remove: func(w *workspace, _ string) { w.Metal.RemoveVLAN(sim.DemoVLAN) },
	},
	"steady_firewall_rule": {
		before: ruleConfig(`name = "ping"`, `protocol = "ICMP"`, `icmp_type = 8`, `source_ip = "2001:DB8::/32"`, `type = "EGRESS"`),
		after:  ruleConfig(`name = "pong"`, `protocol = "ICMP"`, `icmp_type = 0`, `source_mac = "AA:BB:CC:DD:EE:FF"`),
		truth:  ruleNames, importPrefix: "de/fra:" + nicPath + "/",
		wantBefore: "[old-admin ping ssh]", wantAfter: "[old-admin pong ssh]", wantAtEnd: "[old-admin ssh]",
		remove: func(w *workspace, id string) { w.IONOS.RemoveRule(sim.DemoNIC, id) },
	},
	"steady_nic_firewall": {
		before:     ruleSetConfig(`{ name = "pong", protocol = "ICMP", icmp_type = 0 }`, adminRule, sshRule),
		after:      ruleSetConfig(`{ name = "dns", protocol = "UDP", source_ip = "::/0", port_range_start = 53, port_range_end = 53 }`, sshRule, `{ name = "pong", protocol = "ICMP" }`),
		truth:      ruleNames,
		wantBefore: "[old-admin pong ssh]", wantAfter: "[dns pong ssh]", wantAtEnd: "[]",
		remove: func(w *workspace, _ string) { w.IONOS.RemoveOwner(sim.DemoNIC) },
	},
	"steady_security_group": {
		before: groupConfig(`name = "db"`, ruleBlock(sshRule), ruleBlock(`{ name = "pong", protocol = "ICMP", icmp_type = 0 }`)),
		after:  groupConfig(`name = "data"`, `description = "renamed"`, ruleBlock(sshRule), ruleBlock(adminRule)),
		truth:  newGroups, importPrefix: sim.DemoDatacenter + "/",
		wantBefore: "[db[pong ssh]]", wantAfter: "[data[old-admin ssh]]", wantAtEnd: "[]",
		remove: func(w *workspace, id string) { w.IONOS.RemoveOwner(id) },
	},
	"steady_security_group_attachment": {
		before: block("security_group_attachment", onNIC, "security_group_id = local.group"),
		after:  block("security_group_attachment", onServer, "security_group_id = local.group"), replaces: true,
		truth: func(w *workspace) any {
			return fmt.Sprint(len(w.IONOS.AttachedGroups(sim.DemoNIC)), len(w.IONOS.AttachedGroups(sim.DemoServer)))
		},
		wantBefore: "1 0", wantAfter: "0 1", wantAtEnd: "0 0",
		remove: func(w *workspace, _ string) { w.IONOS.SetAttachedGroups(sim.DemoNIC) },
	},
	"steady_router_bgp_peer": {
		before: peerConfig("peer_asn = 65001", "advertised_route_priority = 0", "enable = false"),
		after: peerConfig("peer_asn = 4200000000", `advertise_mode = "CUSTOM"`, `bfd { session_initialization_mode = "ACTIVE" }`,
			`advertised_ip_ranges { range = "10.2.0.0/16" }`, "advertised_ip_ranges {\nrange = \"10.1.0.1\"\ndescription = \"host\"\n}"),
		truth:      peerASN,
		wantBefore: "65001", wantAfter: "4200000000", wantAtEnd: "<nil>",
		remove: func(w *workspace, _ string) { w.GCE.RemovePeer("demo", "us-east1", "edge", "office") },
	},
	"steady_instance_template": {
		before: templateConfig("debian-11"), after: templateConfig("debian-cloud/debian-12"), replaces: true,
		truth: func(w *workspace) any {
			return dig(w.GCE.Resource(templatePath), "properties.disks.1.initializeParams.sourceImage")
		},
		wantBefore: "projects/debian-cloud/global/images/family/debian-11", wantAfter: "projects/debian-cloud/global/images/family/debian-12",
		remove: func(w *workspace, _ string) { w.GCE.Remove(templatePath) },
	},
	"steady_origin_pool": {
		before:     poolConfig("port = 80", "labels = {}", `description = "plain"`),
		after:      poolConfig("port = 443", `use_tls { skip_server_verification = true; use_mtls_obj { name = "client" }; `+defaultTLS+` }`, `healthcheck { name = "up" }`),
		truth:      f5xcField(sim.F5XCOriginPools, "web", "spec.port"),
		wantBefore: "80", wantAfter: "443", wantAtEnd: "<nil>",
		remove: func(w *workspace, _ string) { w.F5XC.Remove(sim.F5XCOriginPools, "shop", "web") },
	},
	"steady_http_load_balancer": {
		before:     balancerConfig(routes(apiRoute), `app_firewall { name = "waf"; namespace = "shared" }`),
		after:      balancerConfig(routes(customRoute, apiRoute), `app_firewall { name = "waf" }`, `labels = { kind = "front" }`),
		truth:      f5xcField(sim.F5XCLoadBalancers, "front", "spec.app_firewall.namespace"),
		wantBefore: "shared", wantAfter: "shop", wantAtEnd: "<nil>",
		remove: func(w *workspace, _ string) { w.F5XC.Remove(sim.F5XCLoadBalancers, "shop", "front") },
	},
}

func TestEveryResourceHasALifecycle(t *testing.T) {
	const inTheLab = 2 // steady_node_network and steady_node_vlan_attachment have no simulator.
	require.Len(t, provider.New().Resources(t.Context()), len(lifecycles)+inTheLab)
}

// Every workspace has a cache that never expires. A short life can escape the
// faults, so each is repeated until five have hit.
func TestLifecycleUnderFaults(t *testing.T) {
	for name, l := range lifecycles {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			w.faultTenPercent()
			for w.faulted() < 5 {
				l.run(w, name+".x")
			}
		})
	}
}

func (l lifecycle) run(w *workspace, address string) {
	w.configure(l.before).apply()
	require.Equal(w.t, l.wantBefore, l.truth(w))
	w.requireEmptyPlan()

	actions := "update"
	if l.replaces {
		actions = "delete,create"
	}
	w.configure(l.after).plan(address, actions)
	w.applyPlan()
	require.Equal(w.t, l.wantAfter, l.truth(w))
	w.requireEmptyPlan()

	id := w.id(address)
	w.run("state", "rm", address)
	w.run("import", address, l.importPrefix+id)
	w.requireEmptyPlan()

	w.destroy()
	require.Equal(w.t, l.wantAtEnd, l.truth(w))
}
