package main

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	templateAddress = "steady_instance_template.x"
	bareTemplate    = `project = "demo"
name = "web"
machine_type = "e2-small"
disks = [{ source_image = "debian-12", boot = true }]
network_interfaces = [{ network = "default" }]`
	fullTemplate = `project = "demo"
name = "web"
machine_type = "e2-small"
metadata = { startup-script = "start-app", empty = "" }
tags = ["web", "allow-http"]
service_account = { email = "app@demo.example", scopes = ["storage-ro", "cloud-platform"] }
automatic_restart = false
extra_json = jsonencode({ canIpForward = true, scheduling = { minNodeCpus = 2 } })
disks = [
  { type = "SCRATCH", interface = "NVME", auto_delete = true },
  { source_image = "debian-12", boot = true, extra_json = jsonencode({ initializeParams = { provisionedIops = 3000 } }) },
]
network_interfaces = [{
  network = "default", subnetwork = "default", external_address = { enabled = true }
  extra_json = jsonencode({ nicType = "GVNIC", accessConfigs = [{ setPublicPtr = true }] })
}]`
)

func (w *workspace) templateProperty(path string) string {
	return fmt.Sprint(dig(w.GCE.Resource(templatePath), "properties."+path))
}

func (w *workspace) requireFullTemplate() {
	w.t.Helper()
	for path, want := range map[string]string{
		"metadata.items": "start-app", "tags.items": "allow-http", "serviceAccounts.0.scopes": "auth/devstorage.read_only",
		"scheduling.automaticRestart": "false", "scheduling.minNodeCpus": "2", "canIpForward": "true",
		"disks.0.interface": "NVME", "disks.1.initializeParams.provisionedIops": "3000",
		"networkInterfaces.0.nicType": "GVNIC", "networkInterfaces.0.accessConfigs.0.setPublicPtr": "true",
		"networkInterfaces.0.subnetwork": "regions/us-east1/subnetworks/default",
	} {
		require.Contains(w.t, w.templateProperty(path), want, path)
	}
}

func TestTemplateSettingsArriveAndCanBeRemoved(t *testing.T) {
	w := newWorkspace(t)
	w.configure(block("instance_template", fullTemplate)).apply()
	w.requireFullTemplate()
	w.requireEmptyPlan()
	w.requireEmptyPlan("-refresh=false")

	edited := func(old, with string) *workspace {
		require.Contains(t, fullTemplate, old)
		return w.configure(block("instance_template", strings.Replace(fullTemplate, old, with, 1)))
	}
	edited(`"storage-ro"`, `"https://www.googleapis.com/auth/devstorage.read_only"`).requireEmptyPlan()
	edited("3000", "4000").plan(templateAddress, "delete,create")
	edited("canIpForward = true, ", "").plan(templateAddress, "delete,create")
	require.Contains(t, edited("canIpForward = true", `machineType = "big"`).fails("plan"), "belongs in the argument machine_type")
	require.Contains(t, edited("boot = true", "boot = false").fails("plan"), "must be the boot disk")

	edited(`tags = ["web", "allow-http"]`, "").apply()
	require.Equal(t, "<nil>", w.templateProperty("tags.items"))
	w.requireEmptyPlan()
}

func TestImportedTemplateLosesNothingInAReplacement(t *testing.T) {
	w := newWorkspace(t)
	w.configure(block("instance_template", fullTemplate)).apply()
	w.run("state", "rm", templateAddress)
	w.run("import", templateAddress, "demo/web")
	w.requireEmptyPlan()

	sparse := strings.Replace(bareTemplate, "disks = [", `disks = [{ type = "SCRATCH", auto_delete = true }, `, 1)
	w.configure(block("instance_template", sparse)).requireEmptyPlan()
	require.Contains(t, w.fails("plan", "-replace="+templateAddress), "would lack")
	require.Contains(t, w.configure(block("instance_template", strings.Replace(sparse, `"web"`, `"web-2"`, 1))).fails("plan"), "would lack")
	failure := w.configure(block("instance_template", strings.Replace(sparse, "e2-small", "e2-medium", 1))).fails("plan")
	for _, name := range []string{"metadata", "tags", "service_account", "external_address", "automatic_restart", "canIpForward", "provisionedIops", "nicType"} {
		require.Contains(t, failure, name)
	}

	w.configure(block("instance_template", strings.Replace(fullTemplate, "e2-small", "e2-medium", 1))).apply()
	require.Equal(t, "e2-medium", w.templateProperty("machineType"))
	w.requireFullTemplate()
	w.requireEmptyPlan()

	// Empty values say that the loss is meant.
	w.run("state", "rm", templateAddress)
	w.run("import", templateAddress, "demo/web")
	emptied := strings.NewReplacer(
		`{ startup-script = "start-app", empty = "" }`, "{}", `["web", "allow-http"]`, "[]", "canIpForward = true", "canIpForward = null",
		`"app@demo.example", scopes = ["storage-ro", "cloud-platform"]`, `"", scopes = []`,
		"enabled = true", "enabled = false", "[{ setPublicPtr = true }]", "null")
	w.configure(block("instance_template", emptied.Replace(fullTemplate))).apply()
	for _, path := range []string{"metadata.items.0", "tags.items.0", "serviceAccounts.0", "networkInterfaces.0.accessConfigs.0"} {
		require.Equal(t, "<nil>", w.templateProperty(path), path)
	}
	w.requireEmptyPlan()
}

func TestImportedTemplateWithANetworkName(t *testing.T) {
	w := newWorkspace(t)
	w.configure(block("instance_template", strings.Replace(bareTemplate, `"default"`, `"projects/demo/global/networks/default"`, 1))).apply()
	w.run("state", "rm", templateAddress)
	w.configure(block("instance_template", bareTemplate)).run("import", templateAddress, "demo/web")
	w.requireEmptyPlan()

	w.GCE.AddSubnetwork("demo", "us-west1", "default", "default")
	ambiguous := strings.Replace(bareTemplate, `network = "default"`, `network = "default", subnetwork = "default"`, 1)
	require.Contains(t, w.configure(block("instance_template", ambiguous)).fails("plan"), "us-west1")
	w.configure(block("instance_template", strings.Replace(bareTemplate, "e2-small", "e2-medium", 1))).apply()
	w.requireEmptyPlan()
}

func TestPeerMD5Key(t *testing.T) {
	w := newWorkspace(t)
	config := func(lines ...string) string {
		return peerConfig(append(lines, `md5_authentication_key_name = "office"`)...)
	}
	stored := func() string { return w.GCE.MD5Key("demo", "us-east1", "edge", "office") }
	w.configure(config("peer_asn = 1", `md5_authentication_key = { value = "first-secret" }`)).apply()
	require.Equal(t, "first-secret", stored())
	w.requireEmptyPlan()

	output := w.configure(config("peer_asn = 1", `md5_authentication_key = { value = "second-secret" }`)).run("apply", "-auto-approve")
	require.NotContains(t, output, "-secret")
	require.Equal(t, "second-secret", stored())

	w.configure(config("peer_asn = 2")).apply()
	require.Equal(t, "second-secret", stored())
	require.Regexp(t, "would lack.*md5_authentication_key", w.fails("plan", "-replace=steady_router_bgp_peer.x"))
	require.Contains(t, w.configure(peerConfig("peer_asn = 2", `md5_authentication_key = { value = "k" }`)).fails("plan"), "needs md5AuthenticationKeyName")
}

func (w *workspace) withoutGoogleToken() {
	w.env = slices.DeleteFunc(w.env, func(variable string) bool { return strings.HasPrefix(variable, "GOOGLE_OAUTH_ACCESS_TOKEN=") })
}

func TestGoogleTokenIsRenewed(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	keyPEM := string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	for grant, credentials := range map[string]map[string]string{
		"urn:ietf:params:oauth:grant-type:jwt-bearer": {"type": "service_account", "client_email": "app@demo.example", "private_key": keyPEM},
		"refresh_token": {"type": "authorized_user", "client_id": "id", "client_secret": "secret", "refresh_token": "refresh"},
	} {
		t.Run(credentials["type"], func(t *testing.T) {
			w := newWorkspace(t)
			var asked atomic.Int32
			endpoint := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
				token := w.Token()
				switch n := asked.Add(1); {
				case n == 1 || r.FormValue("grant_type") != grant:
					reply.WriteHeader(http.StatusServiceUnavailable)
					return
				case n == 2:
					token = "one-that-has-expired"
				}
				reply.Header().Set("Content-Type", "application/json")
				_ = json.NewEncoder(reply).Encode(map[string]any{"access_token": token, "token_type": "Bearer", "expires_in": 3600})
			}))
			defer endpoint.Close()
			credentials["token_uri"] = endpoint.URL
			text, err := json.Marshal(credentials)
			require.NoError(t, err)
			w.write("key.json", "\uFEFF"+string(text)+"\r\n")
			w.withoutGoogleToken()
			w.settings += "\n" + `gce_credentials = "key.json"`

			w.configure(peerConfig("peer_asn = 65001")).apply()
			require.Equal(t, "65001", peerASN(w))
			require.EqualValues(t, 3, asked.Load())
		})
	}
}

func TestGoogleCredentialsAreNeverSearchedFor(t *testing.T) {
	w := newWorkspace(t)
	w.withoutGoogleToken()
	require.NoError(t, os.MkdirAll(filepath.Join(w.dir, ".config/gcloud"), 0o700))
	w.write(".config/gcloud/application_default_credentials.json",
		fmt.Sprintf(`{"type":"authorized_user", "client_id":"id", "refresh_token":"refresh", "token_uri":%q}`, w.URL()))
	w.configure(peerConfig("peer_asn = 65001"))
	require.Contains(t, w.applyFails(), "set gce_credentials or gce_token")

	for credentials, want := range map[string]string{
		`{"type":"external_account"}`: "only service_account and authorized_user",
		`{"type":"authorized_user"`:   "not a JSON object",
		"pasted-secret":               "neither JSON nor a file",
		`{"type":"authorized_user", "client_id":"id", "refresh_token":"pasted-secret", "token_uri":"ftp://127.0.0.1"}`: "must use https",
	} {
		w.env = append(w.env, "GOOGLE_CREDENTIALS="+credentials)
		failure := w.applyFails()
		require.Contains(t, failure, want)
		require.NotContains(t, failure, "pasted-secret")
	}
	require.Empty(t, w.Requests())
}

func TestKnownComputeFieldsAreValidatedBesideUnknownOnes(t *testing.T) {
	w := newWorkspace(t)
	const later = `resource "terraform_data" "x" { input = "web" }
locals { later = terraform_data.x.output }`
	template := func(pairs ...string) *workspace {
		return w.configure(later + block("instance_template", strings.NewReplacer(pairs...).Replace(bareTemplate)))
	}
	const disk = `{ source_image = "debian-12", boot = true }`
	require.Contains(t, template(disk, `{ source_image = local.later, boot = true }, `+disk).fails("plan"), "and 2 are")
	require.Contains(t, template(`name = "web"`, "name = local.later\n"+`tags = [local.later, "No Tag"]`).fails("plan"), "No Tag")
	require.Contains(t, template(disk, `{ source = "data", size_gb = 10 }, { source_image = "web-v1", boot = local.later == "web" }`).fails("plan"), "takes no image, size or type")

	// None of these may be taken for a value that is missing.
	for _, disks := range []string{
		`{ source = local.later, boot = true }, { type = upper(local.later), disk_type = "local-ssd" }`,
		`{ boot = true, extra_json = jsonencode({ initializeParams = { sourceSnapshot = local.later } }) }`,
		`{ source_image = "web-v1" }, { source_image = "debian-12", boot = local.later == "web" }`,
		`{ source_image = "web-v1" }, jsondecode(local.later)`,
	} {
		template(disk, disks, `name = "web"`, "name = local.later\ntags = [local.later]").run("plan")
	}

	peer := peerConfig("peer_asn = 1", "custom_learned_ip_ranges = [{ range = local.later }]", "bfd = { multiplier = 99 }")
	require.Contains(t, w.configure(later+peer).fails("plan"), "99 is outside")
	peer = strings.Replace(peer, "99", "6", 1)
	w.configure(later + peer).run("plan")
	require.Contains(t, w.configure(later+strings.Replace(peer, "}]", `}, { range = "nowhere" }]`, 1)).fails("plan"), "custom_learned_ip_ranges[1].range")
}
