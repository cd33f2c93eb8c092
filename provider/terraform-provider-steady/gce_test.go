package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	templateAddress = "steady_instance_template.x"
	googleDefaults  = "\ngce_project = \"demo\"\ngce_region = \"us-east1\""
	bareTemplate    = `name = "web"
machine_type = "e2-small"
disk { source_image = "debian-12" }
network_interface { network = "default" }`
	fullTemplate = `name = "web"
machine_type = "e2-small"
metadata = { startup-script = "start-app", empty = "" }
tags = ["web", "allow-http"]
labels = { env = "dev" }
can_ip_forward = true
extra_json = jsonencode({ scheduling = { locationHint = "near" } })
service_account { scopes = ["storage-ro", "cloud-platform"] }
scheduling {
  automatic_restart = false
  max_run_duration { seconds = 3600 }
}
shielded_instance_config { enable_secure_boot = true }
guest_accelerator {
  type = "nvidia-l4"
  count = 1
}
reservation_affinity {
  type = "SPECIFIC_RESERVATION"
  specific_reservation {
    key = "name"
    values = ["mine"]
  }
}
disk {
  source_image = "debian-12"
  disk_size_gb = 200
  guest_os_features = ["GVNIC"]
  disk_encryption_key { kms_key_self_link = "keys/k" }
}
disk {
  type = "SCRATCH"
  interface = "NVME"
}
disk { source_image = "web-v1" }
network_interface {
  subnetwork = "default"
  network_ip = "10.0.0.9"
  extra_json = jsonencode({ accessConfigs = [{ setPublicPtr = true }] })
  access_config {}
  alias_ip_range { ip_cidr_range = "/24" }
}`
)

// newGoogleWorkspace has a default project and region in its provider block.
func newGoogleWorkspace(t *testing.T) *workspace {
	w := newWorkspace(t)
	w.settings += googleDefaults
	return w
}

// template configures a template, after replacing each old text with the new one that follows it.
func (w *workspace) template(body string, edits ...string) *workspace {
	for i := 0; i < len(edits); i += 2 {
		require.Contains(w.t, body, edits[i])
		body = strings.Replace(body, edits[i], edits[i+1], 1)
	}
	return w.configure(block("instance_template", body))
}

func (w *workspace) requireReplacement() {
	w.t.Helper()
	require.Contains(w.t, w.run("plan"), "1 to add, 0 to change, 1 to destroy")
}

func (w *workspace) templateProperty(path string) string {
	return fmt.Sprint(dig(w.GCE.Resource(templatePath), "properties."+path))
}

func TestTemplateSettingsArriveAndCanBeRemoved(t *testing.T) {
	w := newGoogleWorkspace(t)
	w.template(fullTemplate).apply()
	require.JSONEq(t, `{"name": "web", "properties": {
		"machineType": "e2-small", "canIpForward": true, "labels": {"env": "dev"}, "tags": {"items": ["allow-http", "web"]},
		"metadata": {"items": [{"key": "empty", "value": ""}, {"key": "startup-script", "value": "start-app"}]},
		"serviceAccounts": [{"email": "default", "scopes": [
			"https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/devstorage.read_only"]}],
		"scheduling": {"automaticRestart": false, "locationHint": "near", "maxRunDuration": {"seconds": "3600"}},
		"shieldedInstanceConfig": {"enableSecureBoot": true, "enableVtpm": true, "enableIntegrityMonitoring": true},
		"guestAccelerators": [{"acceleratorType": "nvidia-l4", "acceleratorCount": 1}],
		"reservationAffinity": {"consumeReservationType": "SPECIFIC_RESERVATION", "key": "name", "values": ["mine"]},
		"disks": [
			{"boot": true, "autoDelete": true, "mode": "READ_WRITE", "type": "PERSISTENT",
				"guestOsFeatures": [{"type": "GVNIC"}], "diskEncryptionKey": {"kmsKeyName": "keys/k"},
				"initializeParams": {"sourceImage": "projects/debian-cloud/global/images/family/debian-12", "diskSizeGb": "200"}},
			{"autoDelete": true, "mode": "READ_WRITE", "type": "SCRATCH", "interface": "NVME", "initializeParams": {"diskType": "local-ssd"}},
			{"autoDelete": true, "mode": "READ_WRITE", "type": "PERSISTENT", "initializeParams": {"sourceImage": "projects/demo/global/images/web-v1"}}],
		"networkInterfaces": [{"subnetwork": "projects/demo/regions/us-east1/subnetworks/default", "networkIP": "10.0.0.9",
			"accessConfigs": [{"type": "ONE_TO_ONE_NAT", "setPublicPtr": true}], "aliasIpRanges": [{"ipCidrRange": "/24"}]}]
	}}`, w.Writes()[0].Body)
	state := w.state(templateAddress).Attributes
	require.Equal(t, "nic0", dig(state, "network_interface.0.name"))
	require.Equal(t, "demo", dig(state, "network_interface.0.subnetwork_project"))
	require.Equal(t, true, dig(state, "disk.0.boot"))
	w.requireEmptyPlan()
	w.requireEmptyPlan("-refresh=false")

	w.template(fullTemplate, `"storage-ro"`, `"https://www.googleapis.com/auth/devstorage.read_only"`).requireEmptyPlan()
	w.template(fullTemplate, "disk_size_gb = 200", "").requireReplacement()
	w.template(fullTemplate, "can_ip_forward = true", `region = "us-west1"`+"\ncan_ip_forward = true").requireReplacement()
	require.Contains(t, w.template(fullTemplate, `locationHint = "near"`, "preemptible = true").fails("plan"), "belongs in the argument preemptible")

	// The API never shows these tags, so only a new template can be known to have them.
	w.template(fullTemplate, `tags = ["web", "allow-http"]`, `resource_manager_tags = { "tagKeys/1" = "tagValues/2" }`).apply()
	require.Equal(t, "<nil>", w.templateProperty("tags.items"))
	w.GCE.Edit(templatePath, func(stored map[string]any) { delete(stored["properties"].(map[string]any), "resourceManagerTags") })
	w.requireEmptyPlan()
	w.template(fullTemplate, `tags = ["web", "allow-http"]`, "").requireReplacement()
}

func TestTemplateSettingDeletedAfterAnImportIsRemoved(t *testing.T) {
	w := newGoogleWorkspace(t)
	w.template(fullTemplate).apply()
	w.run("state", "rm", templateAddress)
	w.run("import", templateAddress, "web")
	w.requireEmptyPlan()
	for _, setting := range []string{
		`metadata = { startup-script = "start-app", empty = "" }`, `labels = { env = "dev" }`, "automatic_restart = false", `interface = "NVME"`,
		`extra_json = jsonencode({ scheduling = { locationHint = "near" } })`, `disk_encryption_key { kms_key_self_link = "keys/k" }`,
	} {
		w.template(fullTemplate, setting, "").requireReplacement()
	}
	w.apply()
	require.NotContains(t, w.templateProperty("disks"), "keys/k")
	w.requireEmptyPlan()
}

func TestImportedTemplateIsKnownToHaveItsInputOnlyFields(t *testing.T) {
	const tags = `resource_manager_tags = { "tagKeys/1" = "tagValues/2" }`
	w := newGoogleWorkspace(t)
	config := strings.Replace(bareTemplate, `disk { source_image = "debian-12" }`,
		multiline(`disk { source_image = "debian-12"; source_image_encryption_key { kms_key_self_link = "keys/k" } }`), 1) + "\n" + tags
	w.template(config).apply()
	w.GCE.Edit(templatePath, func(stored map[string]any) {
		delete(stored["properties"].(map[string]any), "resourceManagerTags")
		delete(dig(stored, "properties.disks.0.initializeParams").(map[string]any), "sourceImageEncryptionKey")
	})
	w.run("state", "rm", templateAddress)
	w.run("import", templateAddress, "web")
	w.template(config, "keys/k", "keys/other").requireReplacement()

	w.run("taint", templateAddress)
	require.Contains(t, w.template(config, tags, "").fails("plan"), "would lack what the existing object has: resourceManagerTags.")
	w.run("untaint", templateAddress)

	w.ClearRequests()
	require.Contains(t, w.template(config).run("apply", "-auto-approve"), "0 added, 1 changed, 0 destroyed")
	require.Empty(t, w.Writes())
	w.requireEmptyPlan()
}

func TestGeneratedGoogleConfigurationPlansNothing(t *testing.T) {
	w := newGoogleWorkspace(t)
	w.configure(block("instance_template", fullTemplate) + peerConfig("peer_asn = 1", `advertise_mode = "CUSTOM"`,
		`advertised_ip_ranges { range = "10.2.0.0/16" }`, "bfd { multiplier = 6 }", md5Block("secret"))).apply()
	w.run("state", "rm", templateAddress, "steady_router_bgp_peer.x")
	w.configure(`import {
  to = steady_instance_template.x
  id = "projects/demo/global/instanceTemplates/web"
}
import {
  to = steady_router_bgp_peer.x
  id = "edge/office"
}`).run("plan", "-generate-config-out=generated.tf")
	require.Contains(t, readFile(t, filepath.Join(w.dir, "generated.tf")), "keys/k")
	require.Contains(t, w.run("apply", "-auto-approve"), "2 imported, 0 added, 0 changed, 0 destroyed")
	w.requireEmptyPlan()
}

func TestMistypedGoogleKeysAreRefused(t *testing.T) {
	w := newGoogleWorkspace(t)
	failure := w.configure(block("instance_template", strings.NewReplacer("disk_size_gb", "size_gb", "kms_key_self_link", "kms_key").Replace(fullTemplate)) +
		block("instance_template.list", `machine_type = "e2-small"`, `disks = [{ source_image = "debian-12" }]`) +
		peerConfig("peer_asn = 1", `bfd { session_initialisation_mode = "ACTIVE" }`)).fails("plan")
	for _, key := range []string{"size_gb", "kms_key", "disks", "session_initialisation_mode"} {
		require.Contains(t, failure, fmt.Sprintf("An argument named %q is not expected here", key))
	}
}

func TestTemplateWithAPrefixAndDynamicBlocks(t *testing.T) {
	w := newWorkspace(t)
	config := func(image string) *workspace {
		return w.configure(fmt.Sprintf(`resource "terraform_data" "x" { input = [%q, "web-v1"] }
output "network" { value = steady_instance_template.x.network_interface[0].network }`, image) +
			block("instance_template", `name_prefix = "web-"`, `machine_type = "e2-small"`, `metadata_startup_script = "start-app"`, `
dynamic "disk" {
  for_each = terraform_data.x.output
  content { source_image = disk.value }
}
dynamic "scheduling" {
  for_each = slice(terraform_data.x.output, 0, 1)
  content { preemptible = true }
}
network_interface {
  subnetwork = "default"
  network_ip = ""
  dynamic "access_config" {
    for_each = slice(terraform_data.x.output, 0, 1)
    content {}
  }
}
lifecycle { create_before_destroy = true }`) +
			block("router_bgp_peer", `router = "projects/demo/regions/us-east1/routers/edge"`, `name = "office"`, `interface = "if-0"`, "peer_asn = 1", `
dynamic "custom_learned_ip_ranges" {
  for_each = terraform_data.x.output
  content { range = "10.${length(custom_learned_ip_ranges.value)}.0.0/16" }
}
dynamic "bfd" {
  for_each = slice(terraform_data.x.output, 0, 1)
  content { session_initialization_mode = "ACTIVE" }
}`))
	}
	require.Contains(t, config("debian-11").fails("plan"), "set gce_project")
	w.env = append(w.env, "GOOGLE_PROJECT=demo", "GOOGLE_ZONE=us-east1-b")
	require.Contains(t, w.run("apply", "-auto-approve"), "global/networks/default")
	first := w.id(templateAddress)
	require.Regexp(t, "/web-[a-z0-9]{23}$", first)
	w.requireEmptyPlan()

	config("debian-cloud/debian-12").apply()
	require.Nil(t, w.GCE.Resource(first))
	stored, err := json.Marshal(w.GCE.Resource(w.id(templateAddress)))
	require.NoError(t, err)
	for _, want := range []string{"family/debian-12", "start-app", `"preemptible":true`, "ONE_TO_ONE_NAT"} {
		require.Contains(t, string(stored), want)
	}
	require.Contains(t, fmt.Sprint(w.GCE.Peers("demo", "us-east1", "edge")["office"]), "10.22.0.0/16")
	w.requireEmptyPlan()
}

func TestTemplateWithAnAmbiguousSubnetworkIsNotDeleted(t *testing.T) {
	w := newWorkspace(t)
	w.env = append(w.env, "GOOGLE_PROJECT=demo")
	w.template(bareTemplate).apply()
	w.GCE.AddSubnetwork("demo", "us-west1", "default", "default")
	require.Contains(t, w.template(bareTemplate, `network = "default"`, `subnetwork = "default"`).fails("plan"), "us-west1")
}

func md5Block(key string) string {
	return fmt.Sprintf("md5_authentication_key {\nname = \"office\"\nkey = %q\n}", key)
}

func TestPeerMD5Key(t *testing.T) {
	w := newWorkspace(t)
	stored := func() string { return w.GCE.MD5Key("demo", "us-east1", "edge", "office") }
	w.configure(peerConfig("peer_asn = 1", md5Block("first-secret"))).apply()
	require.Equal(t, "first-secret", stored())
	w.requireEmptyPlan()

	output := w.configure(peerConfig("peer_asn = 1", md5Block("second-secret"))).run("apply", "-auto-approve")
	require.NotContains(t, output, "-secret")
	require.Equal(t, "second-secret", stored())

	w.configure(peerConfig("peer_asn = 2", `md5_authentication_key { name = "office" }`)).apply()
	require.Equal(t, "second-secret", stored())
	require.Regexp(t, "would lack.*md5_authentication_key", w.fails("plan", "-replace=steady_router_bgp_peer.x"))
	w.run("taint", "steady_router_bgp_peer.x")
	require.Regexp(t, "would lack.*md5_authentication_key", w.fails("plan"))
	w.configure(peerConfig("peer_asn = 2", md5Block("third-secret"))).apply()
	require.Equal(t, "third-secret", stored())
}

func TestPeerSettingDeletedAfterAnImportIsRemoved(t *testing.T) {
	const address = "steady_router_bgp_peer.x"
	w := newWorkspace(t)
	w.configure(peerConfig("peer_asn = 1", `bfd { session_initialization_mode = "ACTIVE" }`, md5Block("secret"), "enable_ipv6 = true",
		`custom_learned_ip_ranges { range = "10.1.0.0/16" }`, "advertised_route_priority = 0", "zero_advertised_route_priority = true")).apply()
	w.run("state", "rm", address)
	w.run("import", address, "demo/us-east1/edge/office")
	w.configure(peerConfig("peer_asn = 1")).apply()
	peer := w.GCE.Peers("demo", "us-east1", "edge")["office"]
	require.Equal(t, "DISABLED", dig(peer, "bfd.sessionInitializationMode"))
	require.Equal(t, false, peer["enableIpv6"])
	for _, field := range []string{"md5AuthenticationKeyName", "customLearnedIpRanges", "advertisedRoutePriority"} {
		require.Empty(t, peer[field], field)
	}
	w.requireEmptyPlan()
	require.Contains(t, w.configure(peerConfig("peer_asn = 1", "zero_advertised_route_priority = true")).fails("plan"), "must be true if")
}

func TestKnownComputeFieldsAreValidatedBesideUnknownOnes(t *testing.T) {
	w := newGoogleWorkspace(t)
	const later = `resource "terraform_data" "x" { input = "web" }
locals { later = terraform_data.x.output }`
	template := func(name string, disks ...string) string {
		lines := []string{"name = local.later", "tags = [local.later]", `machine_type = "e2-small"`}
		for _, disk := range disks {
			lines = append(lines, "disk {\n"+strings.ReplaceAll(disk, "; ", "\n")+"\n}")
		}
		return block("instance_template."+name, lines...)
	}
	failure := w.configure(later +
		template("a", "source_image = local.later; boot = true", `source_image = "debian-12"; boot = true`) +
		strings.Replace(template("b", `source_image = "debian-12"`), "[local.later]", `[local.later, "No Tag"]`, 1) +
		template("c", `source = "data"; disk_size_gb = 10`, `source_image = "web-v1"; boot = local.later == "web"`)).fails("plan")
	for _, want := range []string{"and 2 are", "No Tag", "takes no image, size or type"} {
		require.Contains(t, failure, want)
	}

	// None of these may be taken for a value that is missing.
	w.configure(later +
		template("a", "source = local.later", `type = upper(local.later); disk_type = "local-ssd"`) +
		template("b", "source_snapshot = local.later") +
		template("c", `source_image = "web-v1"`, `source_image = "debian-12"; boot = local.later == "web"`) +
		peerConfig("peer_asn = 1", "custom_learned_ip_ranges { range = local.later }", "bfd { multiplier = 6 }")).run("plan")

	peer := peerConfig("peer_asn = 1", "custom_learned_ip_ranges { range = local.later }", "bfd { multiplier = 99 }")
	require.Contains(t, w.configure(later+peer).fails("plan"), "99 is outside")
}
