package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

// These tests replay bugs that were reported against other providers.

func TestReportConversionThatFailsHalfwayKeepsTheDevice(t *testing.T) {
	w := newWorkspace(t)
	w.Inject(sim.Fault{Kind: sim.ErrorBefore, Route: "POST /ports/*/disbond", Status: 403})
	failure := w.configure(deviceConfig() + typeConfig("steady_device.x.id", "layer2-individual")).applyFails()
	require.Contains(t, failure, "the next apply resumes")
	id := w.id("steady_device.x")
	require.Equal(t, "layer2-bonded", w.Metal.Device(id).NetworkType(), "the first of two steps is done")
	require.Empty(t, w.state("steady_device.x").Status)

	w.ClearFaults()
	w.ClearRequests()
	w.plan("steady_device.x", "no-op")
	w.applyPlan()
	require.Equal(t, "layer2-individual", w.Metal.Device(id).NetworkType())
	require.Len(t, w.Writes(), 1)
	w.requireEmptyPlan()

	// The same holds for a change of type.
	w.Inject(sim.Fault{Kind: sim.ErrorBefore, Route: "POST /ports/*/convert/layer-3", Status: 403})
	w.configure(deviceConfig() + typeConfig("steady_device.x.id", "layer3")).applyFails()
	w.ClearFaults()
	w.apply()
	require.Equal(t, "layer3", w.Metal.Device(id).NetworkType())
	w.requireEmptyPlan()
}

func TestReportICMPTypeZeroIsStoredAndRemovingItUnsetsIt(t *testing.T) {
	const address = "steady_firewall_rule.x"
	w := newWorkspace(t)
	for _, step := range []struct {
		line  string
		live  *int
		state any
	}{{"icmp_type = 0", new(0), 0.0}, {"", nil, nil}, {`icmp_type = "0"`, new(0), 0.0}} {
		w.configure(ruleConfig(`protocol = "ICMP"`, step.line)).apply()
		require.Equal(t, step.live, w.IONOS.Rules(sim.DemoNIC)[2].ICMPType, step.line)
		require.Equal(t, step.state, w.state(address).Attributes["icmp_type"], step.line)
		w.requireEmptyPlan()
	}
	require.Len(t, w.Requests("POST"), 1, "it was updated in place")
}

// oldRule is a rule as the IONOS provider stores it.
func oldRule(id, icmpType string) string {
	return fmt.Sprintf(`{"id":%q, "datacenter_id":%q, "server_id":%q, "nic_id":%q, "name":"", "protocol":"ICMP", "type":"INGRESS",
		"source_mac":"", "source_ip":null, "target_ip":"", "port_range_start":0, "port_range_end":null,
		"icmp_type":%s, "icmp_code":"", "location":"de/fra", "timeouts":null}`, id, sim.DemoDatacenter, sim.DemoServer, sim.DemoNIC, icmpType)
}

func TestReportOldStateWithEmptyAndZeroStringsOpens(t *testing.T) {
	for _, oldType := range []string{"ionoscloud_firewall", "steady_firewall_rule"} {
		t.Run(oldType, func(t *testing.T) {
			w := newWorkspace(t)
			config, state := "", map[string]string{}
			for name, rule := range map[string]struct {
				stored, line string
				live         *int
			}{"empty": {`""`, "", nil}, "zero": {`"0"`, "icmp_type = 0", new(0)}, "number": {`8`, "icmp_type = 8", new(8)}, "none": {`null`, "", nil}} {
				live := w.IONOS.AddRule(sim.DemoNIC, sim.IONOSRule{Protocol: "ICMP", ICMPType: rule.live})
				state[oldType+"."+name] = oldRule(live.ID, rule.stored)
				config += block("firewall_rule."+name, onNIC, `protocol = "ICMP"`, rule.line)
				if oldType != "steady_firewall_rule" {
					config += moved(oldType+"."+name, "steady_firewall_rule."+name)
				}
			}
			w.configure(config).writeOldState(state)

			// With no refresh, the API cannot cover for a wrong value.
			require.Contains(t, w.run("apply", "-auto-approve", "-refresh=false"), "0 added, 0 changed, 0 destroyed")
			require.Empty(t, w.Requests())
			require.Equal(t, 0.0, w.state("steady_firewall_rule.zero").Attributes["icmp_type"])
			require.Nil(t, w.state("steady_firewall_rule.empty").Attributes["icmp_type"])
			w.requireEmptyPlan()
		})
	}
}

func TestReportPeerASNUpdatesInPlace(t *testing.T) {
	w := newWorkspace(t)
	w.configure(peerConfig("peer_asn = 65001")).apply()
	w.ClearRequests()
	planned := w.configure(peerConfig("peer_asn = 65002")).plan("steady_router_bgp_peer.x", "update")
	require.NotContains(t, fmt.Sprint(planned.AfterUnknown), "true")
	w.applyPlan()
	require.Equal(t, "65002", peerASN(w))
	require.Len(t, w.Requests("PATCH"), 1)
}

func TestReportOnlyAnotherImageReplaces(t *testing.T) {
	const address = "steady_instance_template.x"
	w := newWorkspace(t)
	w.configure(templateConfig("debian-12")).apply()
	w.GCE.AddImage(sim.GCEImage{Project: "debian-cloud", Name: "debian-12-bookworm-v20250101", Family: "debian-12"})
	for _, spelling := range []string{
		"debian-12", "family/debian-12", "debian-cloud/debian-12", "projects/debian-cloud/global/images/family/debian-12",
		"https://www.googleapis.com/compute/v1/projects/debian-cloud/global/images/family/debian-12",
	} {
		w.configure(templateConfig(spelling)).requireEmptyPlan()
	}
	for _, other := range []string{"debian-11", "debian-12-bookworm-v20250101"} {
		w.configure(templateConfig(other)).plan(address, "delete,create")
	}
	require.Contains(t, w.configure(templateConfig("no-such-image")).fails("plan"), `disk[0].source_image`)

	// An image that was deleted since blocks neither a plan nor the move to another.
	require.True(t, w.GCE.Remove("projects/demo/global/images/web-v1"))
	w.configure(templateConfig("debian-12")).requireEmptyPlan()
}

func TestReportKindIsNeverKnownAfterApply(t *testing.T) {
	const address = "steady_http_load_balancer.x"
	w := newWorkspace(t)
	w.configure(balancerConfig(routes(apiRoute)) + poolConfig()).apply()
	require.Equal(t, "virtual_site", dig(w.state("steady_origin_pool.x").Attributes, "origin_servers.1.private_ip.0.site_locator.0.virtual_site.0.kind"))

	planned := w.configure(balancerConfig(routes(apiRoute), `description = "unrelated"`)+poolConfig()).plan(address, "update")
	require.NotContains(t, fmt.Sprint(planned.AfterUnknown), "true")
	require.Equal(t, "origin_pool", dig(planned.After, "default_route_pools.0.pool.0.kind"))
	require.Equal(t, "certificate", dig(planned.After, "https.0.tls_cert_params.0.certificates.0.kind"))

	planned = w.configure(balancerConfig(routes(customRoute, apiRoute))+poolConfig()).plan(address, "update")
	require.Equal(t, "route", dig(planned.After, "routes.0.custom_route_object.0.route_ref.0.kind"))
	require.Equal(t, map[string]any{"name": "api", "namespace": "shop", "tenant": sim.F5XCTenant, "kind": "origin_pool"},
		dig(planned.After, "routes.1.simple_route.0.origin_pools.0.pool.0"))
	w.applyPlan()
	w.requireEmptyPlan()
}

func TestReportKindFromOldStateHoldingEmptyStrings(t *testing.T) {
	ref := func(name, namespace string) string {
		return fmt.Sprintf(`[{"kind":"", "name":%q, "namespace":%q, "tenant":%q}]`, name, namespace, sim.F5XCTenant)
	}
	balancer := `{"id":"a-uid", "name":"front", "namespace":"shop", "description":"", "labels":{}, "disable":false, "domains":["shop.example"],
		"disable_waf":true, "app_firewall":[], "http":[], "routes":[],
		"https":[{"port":443, "add_hsts":false, "tls_cert_params":[{"no_mtls":true, "certificates":` + ref("shop", "shop") + `}]}],
		"default_route_pools":[{"cluster":[], "weight":0, "priority":0, "pool":` + ref("web", "shop") + `}]}`
	pool := `{"id":"a-uid", "name":"web", "namespace":"shop", "no_tls":true, "use_tls":[], "loadbalancer_algorithm":"ROUND_ROBIN", "origin_servers":[
		{"labels":{}, "private_ip":[], "public_ip":[{"ip":"192.0.2.10"}]},
		{"public_ip":[], "private_ip":[{"ip":"10.0.0.1", "inside_network":true, "outside_network":false,
			"site_locator":[{"site":[], "virtual_site":` + ref("edge", "shared") + `}]}]}]}`

	for _, old := range [][2]string{{"volterra_http_loadbalancer.x", "volterra_origin_pool.x"}, {"steady_http_load_balancer.x", "steady_origin_pool.x"}} {
		t.Run(old[0], func(t *testing.T) {
			w := newWorkspace(t)
			w.configure(balancerConfig() + poolConfig()).apply()
			w.writeOldState(map[string]string{old[0]: balancer, old[1]: pool})
			moves := ""
			if old[0] != "steady_http_load_balancer.x" {
				moves = moved(old[0], "steady_http_load_balancer.x") + moved(old[1], "steady_origin_pool.x")
			}
			w.configure(balancerConfig(`description = "new"`) + poolConfig() + moves)

			planned := w.plan("steady_origin_pool.x", "no-op", "-refresh=false")
			require.Equal(t, "virtual_site", dig(planned.After, "origin_servers.1.private_ip.0.site_locator.0.virtual_site.0.kind"))
			planned = w.plan("steady_http_load_balancer.x", "update", "-refresh=false")
			require.NotContains(t, fmt.Sprint(planned.AfterUnknown), "true")
			require.Equal(t, "origin_pool", dig(planned.After, "default_route_pools.0.pool.0.kind"))
			require.Equal(t, "certificate", dig(planned.After, "https.0.tls_cert_params.0.certificates.0.kind"))
			w.applyPlan()
			w.requireEmptyPlan()
		})
	}
}
