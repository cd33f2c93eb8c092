package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Each folder of testdata/google has the state that the provider of that commit wrote under
// Terraform 1.11, unedited, and the objects that the simulator then held. The configurations
// are the ones that it applied, after the edits that the changelog asks for.
func TestReleasedGoogleStatePlansNothing(t *testing.T) {
	for release, files := range map[string][]string{"186d9e1": {"both.tf"}, "de018d9": {"both.tf", "de018d9/more.tf"}} {
		t.Run(release, func(t *testing.T) {
			w := newWorkspace(t)
			config := ""
			for _, file := range files {
				config += readFile(t, "testdata/google/"+file)
			}
			state := readFile(t, "testdata/google/"+release+"/state.json")
			if w.configure(config).isOpenTofu() {
				state = strings.ReplaceAll(state, "registry.terraform.io/", "registry.opentofu.org/")
			}
			// With no refresh, the API cannot cover for a value that was upgraded wrongly.
			w.write("terraform.tfstate", state)
			w.run("plan", "-refresh=false", "-out=saved")
			var plan struct {
				Changes []struct{ Change struct{ Before, After any } } `json:"resource_changes"`
			}
			require.NoError(t, json.Unmarshal([]byte(w.run("show", "-json", "saved")), &plan))
			require.Len(t, plan.Changes, strings.Count(config, "resource "))
			for _, planned := range plan.Changes {
				// Terraform still plans an update for the MD5 key, since it is marked as sensitive at a new path.
				require.Equal(t, planned.Change.Before, planned.Change.After)
			}

			var objects struct {
				Router    map[string]any
				Templates []map[string]any
			}
			require.NoError(t, json.Unmarshal([]byte(readFile(t, "testdata/google/"+release+"/objects.json")), &objects))
			w.GCE.AddRouter("demo", "us-east1", "edge", objects.Router)
			for _, template := range objects.Templates {
				w.createTemplate(template)
				w.GCE.Edit(fmt.Sprint("projects/demo/global/instanceTemplates/", template["name"]), func(stored map[string]any) { stored["id"] = template["id"] })
			}
			w.write("terraform.tfstate", state)
			w.ClearRequests()
			w.requireMovesOnly()
		})
	}
}

func (w *workspace) createTemplate(template any) {
	body, err := json.Marshal(template)
	require.NoError(w.t, err)
	w.call("POST", "/compute/v1/projects/demo/global/instanceTemplates", string(body))
	w.Advance(time.Second)
}

// googleTemplate creates a template with the values that Google's provider has in its state.
func (w *workspace) googleTemplate(name, moreDisks, moreOfInterface, moreProperties string) {
	w.createTemplate(json.RawMessage(fmt.Sprintf(`{"name":%q, "properties":{
		"machineType":"e2-small", "scheduling":{"onHostMaintenance":"MIGRATE"},
		"disks":[{"boot":true, "autoDelete":true, "interface":"SCSI", "mode":"READ_WRITE", "type":"PERSISTENT",
			"initializeParams":{"diskType":"pd-standard", "sourceImage":"projects/debian-cloud/global/images/family/debian-12"}} %s],
		"networkInterfaces":[{"network":"projects/demo/global/networks/default" %s}] %s}}`, name, moreDisks, moreOfInterface, moreProperties)))
}

// renamedGoogleConfig returns a configuration for Google's provider, with only its types renamed.
func renamedGoogleConfig(t *testing.T, folder string) string {
	types := strings.NewReplacer("google_compute_router_peer", "steady_router_bgp_peer", "google_compute_instance_template", "steady_instance_template")
	return types.Replace(vendorFile(t, folder, "main.tf"))
}

func TestGoogleConfigurationsApplyWithOnlyTheTypeRenamed(t *testing.T) {
	config := renamedGoogleConfig(t, "google-3.51.0") + renamedGoogleConfig(t, "google-3.51.0-full-template")
	w := newGoogleWorkspace(t)
	w.configure(config).apply()
	require.Contains(t, fmt.Sprint(w.GCE.Resource("projects/demo/global/instanceTemplates/full3")), "start-app")
	w.requireEmptyPlan()
}

func TestVendorStateOfGoogle(t *testing.T) {
	// Google's provider never sent this 0, and its state cannot tell it from no priority.
	config := strings.Replace(renamedGoogleConfig(t, "google-3.51.0"), "advertised_route_priority = 0", "", 1)
	for _, refresh := range []string{"-refresh=true", "-refresh=false"} {
		t.Run(refresh, func(t *testing.T) {
			w := newGoogleWorkspace(t)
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
			want := map[string]string{"-refresh=true": "0 added, 0 changed, 0 destroyed", "-refresh=false": `0 added, \d changed, 0 destroyed`}
			require.Regexp(t, want[refresh], w.run("apply", "-auto-approve", refresh))
			require.Empty(t, w.Writes())
			require.Equal(t, "projects/demo/global/images/web-v1", dig(w.state("steady_instance_template.web").Attributes, "disk.1.resolved_image"))
			w.requireEmptyPlan()
		})
	}
}

func TestVendorStateOfAFullTemplate(t *testing.T) {
	config := renamedGoogleConfig(t, "google-3.51.0-full-template")
	w := newGoogleWorkspace(t)
	w.googleTemplate("full3", "", `, "accessConfigs":[{"type":"ONE_TO_ONE_NAT"}]`, `, "tags":{"items":["allow-http"]},
		"metadata":{"items":[{"key":"startup-script", "value":"#!/bin/sh\nstart-app\n"}]},
		"serviceAccounts":[{"email":"app@demo.example", "scopes":["https://www.googleapis.com/auth/cloud-platform"]}]`)
	w.takeOver(vendorFile(t, "google-3.51.0-full-template/terraform.tfstate"), config)
	require.Contains(t, w.run("plan", "-refresh=false"), "0 to destroy")
	w.requireMovesOnly()

	w.configure(strings.Replace(config, "e2-small", "e2-medium", 1)).apply()
	require.Regexp(t, "(?s)e2-medium.*start-app", fmt.Sprint(w.GCE.Resource("projects/demo/global/instanceTemplates/full3")))
}

// Google's provider keeps its attribution label and its default labels out of the labels argument.
func TestMovedTemplateKeepsLabelsThatWereNeverConfigured(t *testing.T) {
	w := newGoogleWorkspace(t)
	w.googleTemplate("web", "", "", `, "labels":{"env":"dev", "team":"shop", "goog-terraform-provisioned":"true"}`)
	w.writeOldState(map[string]string{"google_compute_instance_template.x": `{"project":"demo", "name":"web", "machine_type":"e2-small",
		"labels":{"env":"dev"}, "effective_labels":{"env":"dev", "team":"shop", "goog-terraform-provisioned":"true"},
		"disk":[{"boot":true, "auto_delete":true, "disk_type":"pd-standard", "labels":{}, "source_image":"projects/debian-cloud/global/images/family/debian-12"}],
		"network_interface":[{"network":"projects/demo/global/networks/default"}]}`})
	config := func(machineType, labels string) *workspace {
		return w.configure(block("instance_template", strings.Replace(bareTemplate, "e2-small", machineType, 1), "labels = "+labels) +
			moved("google_compute_instance_template.x", templateAddress))
	}
	w.ClearRequests()
	config("e2-small", `{ env = "dev" }`).requireMovesOnly()
	require.Contains(t, w.fails("plan", "-replace="+templateAddress), "has: properties.labels.team. Add")
	require.Contains(t, config("e2-medium", `{ env = "dev" }`).fails("plan"), "would lack")
	config("e2-medium", `{ env = "dev", team = "shop" }`).requireReplacement()
	require.Contains(t, config("e2-small", `{ env = "dev" }`+"\nextra_json = jsonencode({ a = timestamp() })").fails("plan"), "would lack")

	config("e2-small", `{ env = "dev", team = "shop" }`).apply()
	require.Empty(t, w.Writes())
	config("e2-small", `{ env = "dev" }`).apply()
	require.Equal(t, "map[env:dev]", w.templateProperty("labels"))
}
