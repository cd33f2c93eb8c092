package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

func TestWhatAnEditPlans(t *testing.T) {
	const replace = "delete,create"
	template := templateConfig("debian-12")
	for name, c := range map[string]struct {
		resource, config string
		edits            [][3]string // old text, new text, actions
	}{
		"device": {"device", deviceConfig(`hostname = "a"`, "tags = []", `description = ""`), [][3]string{
			{`"DA"`, `"da"`, "no-op"}, {`hostname = "a"`, "", "no-op"}, {`"DA"`, `"sv"`, replace}, {"ubuntu_24_04", "debian_12", replace},
		}},
		"VLAN": {"vlan", vlanConfig("vxlan = 7"), [][3]string{{"vxlan = 7", "", "no-op"}, {"7", "8", replace}}},
		"rule": {"firewall_rule", ruleConfig(`protocol = "TCP"`, `source_ip = "10.0.0.1"`), [][3]string{
			{`10.0.0.1"`, `10.0.0.1/32"`, "no-op"}, {"10.0.0.1", "2001:db8::1", "update"}, {"TCP", "UDP", replace},
		}},
		"rule set": {"nic_firewall", ruleSetConfig(sshRule, adminRule), [][3]string{
			{ruleBlock(sshRule) + "\n" + ruleBlock(adminRule), ruleBlock(adminRule) + "\n" + ruleBlock(sshRule), "no-op"}, {"TCP", "UDP", "update"},
		}},
		"peer": {"router_bgp_peer", peerConfig("peer_asn = 1", "advertised_route_priority = 0", "bfd { multiplier = 6 }"), [][3]string{
			{"bfd { multiplier = 6 }", "", "update"}, {"advertised_route_priority = 0", "", "update"}, {"if-0", "if-1", replace},
		}},
		"template": {"instance_template", template, [][3]string{
			{`"web-v1"`, `"demo/web-v1"`, "no-op"},
			{"machine_type", "labels = {}\nmachine_type", "update"}, {"size_gb = 20", "size_gb = 30", replace},
		}},
		"pool": {"origin_pool", poolConfig(`healthcheck { name = "up" }`), [][3]string{
			{"inside_network = true", "inside_network = true\noutside_network = false", "no-op"}, {multiline(`healthcheck { name = "up" }`), "", "update"}, {`"shop"`, `"lab"`, replace},
		}},
		"load balancer": {"http_load_balancer", balancerConfig(), [][3]string{
			{`name = "web"`, multiline(`name = "web"; namespace = "shop"; tenant = "` + sim.F5XCTenant + `"`), "no-op"},
			{"pool {", "weight = 0\npool {", "no-op"}, {"pool {", "weight = 2\npool {", "update"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w, config := newWorkspace(t), c.config
			w.configure(config).apply()
			for _, edit := range c.edits {
				require.Contains(t, config, edit[0])
				config = strings.Replace(config, edit[0], edit[1], 1)
				w.configure(config).plan("steady_"+c.resource+".x", edit[2])
				if edit[2] == "no-op" {
					config = c.config
					continue
				}
				w.applyPlan()
				w.requireEmptyPlan()
			}
		})
	}
}

func TestValuesUnknownUntilApply(t *testing.T) {
	w := newWorkspace(t)
	config := func(round string) string {
		return `resource "terraform_data" "x" { input = { ip = "10.0.0.` + round + `", name = "pool-` + round + `" } }` +
			ruleSetConfig(sshRule, adminRule, `{ protocol = "ANY", source_ip = terraform_data.x.output.ip }`) +
			balancerConfig(routes(strings.Replace(apiRoute, `"api"`, "terraform_data.x.output.name", 1), customRoute))
	}
	for _, round := range []string{"1", "2"} {
		w.configure(config(round)).apply()
		w.requireEmptyPlan()
	}
	require.Equal(t, "pool-2", f5xcField(sim.F5XCLoadBalancers, "front", "spec.routes.0.simple_route.origin_pools.0.pool.name")(w))
}

func TestProviderBlockUnknownUntilApply(t *testing.T) {
	w := newWorkspace(t)
	w.settings += "\nmetal_token = terraform_data.x.output"
	w.configure(`resource "terraform_data" "x" { input = "` + w.Token() + `" }` + everyAPI).apply()
	w.requireEmptyPlan()
}

func TestLaggingReplica(t *testing.T) {
	w := newWorkspace(t)
	w.SetLag(sim.Lag{Time: 150 * time.Millisecond, Jitter: true})
	w.settings = `polling = { interval = "10ms", max_staleness = "200ms" }`
	w.configure(everyAPI + vlanConfig() + typeConfig("steady_device.x.id", "hybrid") + attachmentConfig("eth1")).apply()
	w.requireEmptyPlan()
	w.destroy()
	require.Len(t, w.Metal.Devices(sim.MetalProject), demoDevices)
}
