package main

import (
	"fmt"
	"strings"
)

// block is a resource named "x", unless kind has a name after a dot.
func block(kind string, lines ...string) string {
	kind, name, named := strings.Cut(kind, ".")
	if !named {
		name = "x"
	}
	return fmt.Sprintf("\nresource \"steady_%s\" %q {\n%s\n}\n", kind, name, strings.Join(lines, "\n"))
}

const (
	onServer     = "datacenter_id = local.datacenter\nserver_id = local.server"
	onNIC        = onServer + "\nnic_id = local.nic"
	onHybridPort = "device_id = local.hybrid_device\nport_name = \"eth1\"\nvlan_id = local.vlan"
	onDevice     = "project_id = local.project\nplan = \"c3.small.x86\"\noperating_system = \"ubuntu_24_04\""
)

func deviceConfig(lines ...string) string {
	return block("device", append(lines, onDevice, `metro = "DA"`)...)
}

func vlanConfig(lines ...string) string {
	return block("vlan", append(lines, "project_id = local.project", `metro = "da"`)...)
}

func typeConfig(device, networkType string) string {
	return block("device_network_type", "device_id = "+device, fmt.Sprintf("type = %q", networkType))
}

func attachmentConfig(port string, lines ...string) string {
	return block("port_vlan_attachment", append(lines, "device_id = steady_device_network_type.x.id", "vlan_id = local.vlan", fmt.Sprintf("port_name = %q", port))...)
}

func ruleConfig(lines ...string) string { return block("firewall_rule", append(lines, onNIC)...) }

func ruleSetConfig(rules ...string) string {
	lines := []string{onNIC}
	for _, rule := range rules {
		lines = append(lines, ruleBlock(rule))
	}
	return block("nic_firewall", lines...)
}

func groupConfig(lines ...string) string {
	return block("security_group", append(lines, "datacenter_id = local.datacenter")...)
}

// ruleBlock rewrites a rule such as sshRule as a block.
func ruleBlock(rule string) string {
	return "rule " + strings.NewReplacer("{ ", "{\n", ", ", "\n", " }", "\n}").Replace(rule)
}

// The demo NIC's two rules.
const (
	sshRule   = `{ name = "ssh", protocol = "TCP", source_ip = "198.51.100.0/24", port_range_start = 22, port_range_end = 22 }`
	adminRule = `{ name = "old-admin", protocol = "TCP", source_ip = "0.0.0.0/0", port_range_start = 8443, port_range_end = 8443 }`
)

func peerConfig(lines ...string) string {
	return block("router_bgp_peer", append(lines,
		`project = "demo"`, `region = "us-east1"`, `router = "edge"`, `name = "office"`, `interface = "if-0"`, `peer_ip_address = "169.254.0.2"`)...)
}

func templateConfig(image string) string {
	return block("instance_template", `project = "demo"`, `name = "web"`, `machine_type = "e2-small"`,
		`network_interface { network = "global/networks/default" }`,
		fmt.Sprintf(`disk { source_image = %q }`, image), "disk {\nsource_image = \"web-v1\"\ndisk_size_gb = 20\n}")
}

// multiline spreads blocks that are written on one line, with semicolons, over the lines that Terraform wants.
var multiline = strings.NewReplacer("{ ", "{\n", "; ", "\n", " }", "\n}").Replace

func poolConfig(lines ...string) string {
	return multiline(block("origin_pool", append(lines, `name = "web"`, `namespace = "shop"`,
		`origin_servers { public_ip { ip = "192.0.2.10" } }`,
		`origin_servers { private_ip { ip = "10.0.0.1"; inside_network = true; site_locator { virtual_site { name = "edge"; namespace = "shared" } } } }`)...))
}

func balancerConfig(lines ...string) string {
	return multiline(block("http_load_balancer", append(lines, `name = "front"`, `namespace = "shop"`, `domains = ["shop.example"]`,
		`https { port = 443; tls_cert_params { certificates { name = "shop" } } }`,
		`default_route_pools { pool { name = "web" } }`)...))
}

func routes(routes ...string) string { return "routes " + strings.Join(routes, "\nroutes ") }

const (
	apiRoute    = `{ simple_route { path { prefix = "/api" }; origin_pools { pool { name = "api" } } } }`
	customRoute = `{ custom_route_object { route_ref { name = "legacy" } } }`
	defaultTLS  = `tls_config { default_security = true }`
)
