package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

// These tests take over state that the vendors' own providers wrote. It is not part of the project.
const vendorStates = "../../../shared/real/states"

func vendorFile(t *testing.T, parts ...string) string {
	if _, err := os.Stat(vendorStates); err != nil {
		t.Skip("it needs the state that the vendors' providers wrote, in " + vendorStates)
	}
	text := readFile(t, filepath.Join(append([]string{vendorStates}, parts...)...))
	return strings.NewReplacer("local.dc", "local.datacenter", "local.nsg", "local.group").Replace(text)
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

// googleTemplate creates a template with the values that Google's provider has in its state.
func (w *workspace) googleTemplate(name, moreDisks, moreOfInterface, moreProperties string) {
	w.call("POST", "/compute/v1/projects/demo/global/instanceTemplates", fmt.Sprintf(`{"name":%q, "properties":{
		"machineType":"e2-small", "canIpForward":false, "scheduling":{"automaticRestart":false, "onHostMaintenance":"MIGRATE", "preemptible":false},
		"disks":[{"boot":true, "autoDelete":true, "interface":"SCSI", "mode":"READ_WRITE", "type":"PERSISTENT",
			"initializeParams":{"diskType":"pd-standard", "sourceImage":"projects/debian-cloud/global/images/family/debian-12"}} %s],
		"networkInterfaces":[{"network":"projects/demo/global/networks/default" %s}] %s}}`, name, moreDisks, moreOfInterface, moreProperties))
	w.Advance(time.Second)
}

func TestVendorStateOfGoogle(t *testing.T) {
	config := vendorFile(t, "google-3.51.0/takeover/main.tf")
	for refresh, changed := range map[string]string{"-refresh=true": "0", "-refresh=false": "2"} {
		t.Run(refresh, func(t *testing.T) {
			w := newWorkspace(t)
			peers, _, _ := strings.Cut(config, `resource "steady_instance_template"`)
			w.configure(peers).apply()
			// The state was written against a simulator that chose another address for this peer.
			address := fmt.Sprint(w.state("steady_router_bgp_peer.custom").Attributes["ip_address"])
			state := strings.ReplaceAll(vendorFile(t, "google-3.51.0/terraform.tfstate"), "169.254.8.1", address)
			require.NoError(t, os.Remove(filepath.Join(w.dir, "terraform.tfstate")))
			w.googleTemplate("web", `, {"autoDelete":true, "interface":"SCSI", "initializeParams":
				{"diskType":"pd-standard", "diskSizeGb":"20", "sourceImage":"projects/demo/global/images/web-v1"}}`, "", `, "labels":{"env":"dev"}`)
			w.takeOver(state, config)
			// With no refresh, the API cannot cover for a wrong value. New spellings are then stored, with no write.
			require.Regexp(t, "0 added, "+changed+" changed, 0 destroyed", w.run("apply", "-auto-approve", refresh))
			require.Empty(t, w.Writes())
			require.Equal(t, "projects/demo/global/images/web-v1", dig(w.state("steady_instance_template.web").Attributes, "disks.1.resolved_image"))
			w.requireEmptyPlan()
		})
	}
}

func TestVendorStateOfAFullTemplate(t *testing.T) {
	state := vendorFile(t, "google-3.51.0-full-template/terraform.tfstate")
	w := newWorkspace(t)
	w.googleTemplate("full3", "", `, "accessConfigs":[{"type":"ONE_TO_ONE_NAT"}]`, `, "tags":{"items":["allow-http"]},
		"metadata":{"items":[{"key":"startup-script", "value":"#!/bin/sh\nstart-app\n"}]},
		"serviceAccounts":[{"email":"app@demo.example", "scopes":["https://www.googleapis.com/auth/cloud-platform"]}]`)
	config := func(machineType, moreOfInterface string, lines ...string) string {
		return block("instance_template.full", append(lines, `project = "demo"`, `name = "full3"`, fmt.Sprintf("machine_type = %q", machineType),
			`disks = [{ source_image = "debian-cloud/debian-12", boot = true, auto_delete = true }]`,
			`network_interfaces = [{ network = "default"`+moreOfInterface+` }]`)...)
	}
	whole := func(machineType string) string {
		return config(machineType, ", external_address = { enabled = true }", `tags = ["allow-http"]`, "automatic_restart = false",
			`metadata = { startup-script = "#!/bin/sh\nstart-app\n" }`, `service_account = { email = "app@demo.example", scopes = ["cloud-platform"] }`)
	}
	w.takeOver(state, whole("e2-small"))
	require.Contains(t, w.run("plan", "-refresh=false"), "0 to destroy")
	w.requireMovesOnly()
	w.configure(config("e2-small", "")).requireEmptyPlan()
	require.Regexp(t, "would lack.*metadata.*external_address.*service_account, tags", w.configure(config("e2-medium", "")).fails("plan"))

	w.configure(whole("e2-medium")).apply()
	require.Contains(t, fmt.Sprint(w.GCE.Resource("projects/"+sim.GCEProject+"/global/instanceTemplates/full3")), "start-app")
}
