package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// These tests take over state that the vendors' own providers wrote. It is not part of the project.
const vendorStates = "../../../shared/real/states"

func vendorFile(t *testing.T, parts ...string) string {
	if _, err := os.Stat(vendorStates); err != nil {
		t.Skip("it needs the state that the vendors' providers wrote, in " + vendorStates)
	}
	text := readFile(t, filepath.Join(append([]string{vendorStates}, parts...)...))
	text = strings.NewReplacer("local.dc", "local.datacenter", "local.nsg", "local.group").Replace(text)
	if filepath.Base(parts[len(parts)-1]) == "main.tf" {
		return withUpgradeSteps(text)
	}
	return text
}

var (
	ruleList      = regexp.MustCompile(`(?s)rules = \[(.*?)\n *\]`)
	listedRule    = regexp.MustCompile(`\{ .* \}`)
	ruleBody      = regexp.MustCompile(`(?s)(resource "steady_firewall_rule" "\w+"|rule) \{\n.*?\n\}`)
	needsNoSource = regexp.MustCompile(`source_|"ICMP|"EGRESS"`)
)

// withUpgradeSteps makes the changelog's edits to a configuration of IONOS rules: blocks for a list, and a source for each.
func withUpgradeSteps(config string) string {
	config = ruleList.ReplaceAllStringFunc(config, func(list string) string {
		var blocks []string
		for _, rule := range listedRule.FindAllString(list, -1) {
			blocks = append(blocks, ruleBlock(rule))
		}
		return strings.Join(blocks, "\n")
	})
	return ruleBody.ReplaceAllStringFunc(config, func(rule string) string {
		if needsNoSource.MatchString(rule) {
			return rule
		}
		return strings.Replace(rule, "{\n", "{\nsource_ip = \"0.0.0.0/0\"\n", 1)
	})
}

var (
	vendorAddress = regexp.MustCompile(`registry\.terraform\.io/[\w-]+/`)
	takenOverBy   = map[string]string{
		"ionoscloud_firewall": "firewall_rule", "ionoscloud_nsg_firewallrule": "firewall_rule",
		"google_compute_router_peer": "router_bgp_peer", "google_compute_instance_template": "instance_template",
		"equinix_metal_device": "device", "equinix_metal_device_network_type": "device_network_type",
		"equinix_metal_vlan": "vlan", "equinix_metal_port_vlan_attachment": "port_vlan_attachment",
	}
)

// takeOver installs a vendor's state, and a configuration with a moved block for each of its resources.
// If the workspace has applied that configuration, the state gets the ids of the objects that it made.
func (w *workspace) takeOver(state, config string) {
	var parsed struct {
		Resources []struct {
			Type, Name string
			Instances  []instance
		}
	}
	require.NoError(w.t, json.Unmarshal([]byte(state), &parsed))
	_, notApplied := os.Stat(filepath.Join(w.dir, "terraform.tfstate"))
	var newIDs []string
	for _, r := range parsed.Resources {
		if takenOverBy[r.Type] == "" {
			continue // The configuration has its moved block.
		}
		address := "steady_" + takenOverBy[r.Type] + "." + r.Name
		config += moved(r.Type+"."+r.Name, address)
		if old := fmt.Sprint(r.Instances[0].Attributes["id"]); notApplied == nil && !strings.Contains(old, ":") {
			newIDs = append(newIDs, old, w.id(address))
		}
	}
	w.write("terraform.tfstate", vendorAddress.ReplaceAllString(strings.NewReplacer(newIDs...).Replace(state), "example.test/old/"))
	w.configure(config)
	w.ClearRequests()
}

func (w *workspace) requireMovesOnly() {
	w.t.Helper()
	require.Contains(w.t, w.run("apply", "-auto-approve"), "0 added, 0 changed, 0 destroyed")
	require.Empty(w.t, w.Writes())
	w.requireEmptyPlan()
}

func TestVendorStateMoves(t *testing.T) {
	for _, file := range []string{
		"ionoscloud-5.0.4/terraform.tfstate", "ionoscloud-5.0.4/refreshed.tfstate", "ionoscloud-6.7.34/terraform.tfstate", "equinix-1.14.1/terraform.tfstate",
	} {
		t.Run(file, func(t *testing.T) {
			config := vendorFile(t, filepath.Dir(file), "takeover/main.tf")
			w := newWorkspace(t)
			w.configure(config).apply()
			w.takeOver(vendorFile(t, file), config)
			w.requireMovesOnly()
		})
	}
}

// This release stored an ICMP type or code of 0 and never sent it, so two rules allow more than their state says.
func TestVendorStateWithAZeroThatWasNeverSent(t *testing.T) {
	config := vendorFile(t, "ionoscloud-5.2.18/takeover/main.tf")
	w := newWorkspace(t)
	w.configure(regexp.MustCompile(`icmp_\w+ += 0`).ReplaceAllString(config, "")).apply()
	w.takeOver(vendorFile(t, "ionoscloud-5.2.18/terraform.tfstate"), config)
	require.Contains(t, w.run("apply", "-auto-approve"), "0 added, 2 changed, 0 destroyed")
	w.requireEmptyPlan()
}

func TestVendorStateOfAServer(t *testing.T) {
	config := vendorFile(t, "ionoscloud-6.7.34-server/takeover/main.tf")
	w := newWorkspace(t)
	withoutMove, _, _ := strings.Cut(config, "moved {")
	w.configure(withoutMove).apply()
	w.takeOver(vendorFile(t, "ionoscloud-6.7.34-server/terraform.tfstate"), config)
	w.requireMovesOnly()
}
