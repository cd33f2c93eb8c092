package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

// everyAPI has one resource for each back end.
var everyAPI = deviceConfig(`user_data = "top-secret"`) + ruleConfig(`protocol = "ICMP"`) + peerConfig("peer_asn = 65001") + poolConfig()

func TestSettingsWinOverTheEnvironment(t *testing.T) {
	w := newWorkspace(t)
	w.IONOS.Configure(sim.IONOSSettings{Contract: 42})
	for i, variable := range w.env {
		if strings.Contains(variable, "_TOKEN=") || strings.Contains(variable, w.URL()) {
			w.env[i] += "/wrong"
		}
	}
	w.settings += fmt.Sprintf(`
  metal_url = %q
  ionos_url = %q
  gce_url   = %q
  f5xc_url  = %q
  metal_token = %[5]q
  ionos_token = %[5]q
  gce_token   = %[5]q
  f5xc_token  = %[5]q
  ionos_contract_number = 42
  http_get_excludes     = ["volumes"]`, w.Metal.URL(), w.IONOS.URL(), w.GCE.URL(), w.F5XC.URL(), w.Token())
	w.configure(everyAPI).apply()

	read := w.Requests("GET /devices/*")[0]
	require.Contains(t, read.Query.Get("exclude"), "volumes")
	require.NotContains(t, read.Query.Get("exclude"), "project_lite")
	require.Contains(t, read.UserAgent, "terraform-provider-steady/")
}

// withoutIONOSToken keeps IONOS_API_URL, so that no slip can send a request anywhere but to the simulator.
func (w *workspace) withoutIONOSToken() {
	w.env = slices.DeleteFunc(w.env, func(variable string) bool { return strings.HasPrefix(variable, "IONOS_TOKEN=") })
}

func TestIONOSCredentialsComeFromTheVendorsFile(t *testing.T) {
	w := newWorkspace(t)
	w.withoutIONOSToken()
	file := fmt.Sprintf(`currentProfile: old
profiles:
  - {name: old, environment: sim, credentials: {token: revoked-token}}
  - {name: new, environment: sim, credentials: {token: %q}}
environments:
  - name: sim
    products: [{name: cloud, endpoints: [{name: %q}]}]
`, w.Token(), w.IONOS.URL())
	require.NoError(t, os.Mkdir(filepath.Join(w.dir, ".ionos"), 0o700))
	w.write(".ionos/config", file)
	rule := ruleConfig(`protocol = "ICMP"`)
	failure := w.configure(rule).applyFails()
	require.Contains(t, failure, "401")
	require.NotContains(t, failure, "revoked-token")

	w.settings = quickSettings + "\n" + `ionos_profile = "new"`
	w.configure(rule).apply()
	require.Len(t, w.IONOS.Rules(sim.DemoNIC), 3)
	w.settings = quickSettings + "\n" + `ionos_profile = "nwe"`
	require.Regexp(t, "nwe.*new", w.configure(rule).fails("plan"))

	w.write("other.yaml", strings.Replace(file, "currentProfile: old", "currentProfile: new", 1))
	w.settings = quickSettings + "\n" + `ionos_config_file = "other.yaml"`
	w.configure(rule).destroy()

	// A broken file that nobody named stops only the IONOS resources.
	w.write(".ionos/config", "profiles: [")
	w.settings = quickSettings
	w.configure(vlanConfig()).apply()
	require.Contains(t, w.configure(vlanConfig()+rule).applyFails(), ".ionos/config")
}

func TestIONOSCertificateCanBePinned(t *testing.T) {
	w := newWorkspace(t)
	server := httptest.NewUnstartedServer(w.Server)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // It would report each refused handshake.
	server.StartTLS()
	defer server.Close()
	pinned := func(fingerprint [sha256.Size]byte) *workspace {
		w.settings = quickSettings + fmt.Sprintf("\nionos_url = %q\nionos_pinned_cert = \"%x\"", server.URL, fingerprint)
		return w.configure(ruleConfig(`protocol = "ICMP"`))
	}
	require.Contains(t, pinned(sha256.Sum256([]byte("another certificate"))).applyFails(), "pinned")
	require.Empty(t, w.Requests())
	pinned(sha256.Sum256(server.Certificate().Raw)).apply()
	require.Len(t, w.IONOS.Rules(sim.DemoNIC), 3)
}

func TestRetriesCanBeTurnedOff(t *testing.T) {
	w := newWorkspace(t)
	w.settings = "retry = { max_attempts = 1 }"
	w.Inject(sim.Fault{Kind: sim.TooMany, Route: "POST"})
	require.Contains(t, w.configure(vlanConfig()).applyFails(), "429")
	require.Len(t, w.Writes(), 1)
}

func TestMissingCredentialsAreNamed(t *testing.T) {
	w := newWorkspace(t)
	w.env = slices.DeleteFunc(w.env, func(variable string) bool { return strings.Contains(variable, "_TOKEN=") })
	failure := w.configure(everyAPI).applyFails()
	for _, setting := range []string{"metal_token", "ionos_token", "gce_token", "f5xc_token"} {
		require.Contains(t, failure, setting)
	}
	require.Empty(t, w.Requests())
}

func TestLogsHoldRequestsAndNoSecrets(t *testing.T) {
	w := newWorkspace(t)
	path := filepath.Join(w.dir, "log")
	w.env = append(w.env, "TF_LOG_PROVIDER=TRACE", "TF_LOG_SDK=TRACE", "TF_LOG_PATH="+path)
	w.configure(everyAPI).apply()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	for _, route := range []string{"/devices", "/firewallrules", "/routers", "/origin_pools"} {
		require.Regexp(t, `attempt: .*url=\S*`+route, string(text))
	}
	password, _ := w.state("steady_device.x").Attributes["root_password"].(string)
	for _, secret := range []string{w.Token(), "top-secret", password} {
		require.False(t, strings.Contains(string(text), secret), "the log holds %q", secret)
	}
}

func TestErrorsPointAtTheirAttribute(t *testing.T) {
	const line = `: \d+: ` // Terraform quotes the line of the attribute
	for name, c := range map[string]struct {
		config, want string
		refusal      string // what the API answers to a POST, if not its own
	}{
		"network type on the device": {config: deviceConfig(`network_type = "hybrid"`),
			want: line + `network_type.*resource "steady_device_network_type" "NAME" \{ device_id = steady_device.NAME.id type = "hybrid" \}`},
		"id for a slug": {config: block("vlan", "project_id = local.project", "metro = local.vlan"), want: line + "metro.*short name"},
		"port":          {config: typeConfig("local.device", "layer3") + attachmentConfig("eth9"), want: line + `port_name.*no port "eth9"`},
		"rule":          {config: ruleConfig(`protocol = "ICMP"`, "icmp_type = 255"), want: line + "icmp_type"},
		"rule in a set": {config: ruleSetConfig(sshRule, "{\nprotocol = \"TCP\"\nsource_ip = \"nowhere\"\n}"), want: `source_ip.*"nowhere" is not an IP address.*The rule is: INGRESS`},
		"rule twice":    {config: ruleSetConfig(adminRule, strings.Replace(adminRule, "protocol", `ip_version = "IPv4", protocol`, 1)), want: "the same rule"},
		"peer":          {config: peerConfig("peer_asn = 1", `advertised_groups = ["ALL_SUBNETS"]`), want: line + "advertised_groups.*CUSTOM"},
		"image":         {config: templateConfig("no-such-image"), want: `At disk\[0\].source_image.*no-such-image`},
		"Metal refuses": {config: deviceConfig(), refusal: "operating_system is not available", want: line + "operating_system"},
		"IONOS refuses": {config: ruleConfig(`protocol = "ICMP"`, `target_ip = "10.0.0.1"`),
			refusal: "[(root).properties.targetIp] The address is not the NIC's", want: line + "target_ip"},
		"F5 XC refuses": {config: block("origin_pool", `name = "a"`, `namespace = "b"`, "port = 81", multiline(`origin_servers { public_ip { ip = "192.0.2.1" } }`)),
			refusal: "spec.port is not allowed", want: line + "port"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			if c.refusal != "" {
				w.Inject(sim.Fault{Kind: sim.ErrorBefore, Route: "POST", Status: 422, Message: c.refusal})
			}
			require.Regexp(t, c.want, w.configure(c.config).applyFails())
		})
	}
}

func TestBadSettingsAndIDsAreRefused(t *testing.T) {
	w := newWorkspace(t)
	require.Contains(t, w.configure(ruleSetConfig()).fails("import", "steady_nic_firewall.x", "a/b"), "DATACENTER_ID/SERVER_ID/NIC_ID")
	w.settings = `polling = { timeout = "5" }`
	require.Contains(t, w.configure(vlanConfig()).fails("plan"), "Invalid duration")
	w.settings = `retry = { min_wait = "2s", max_wait = "1s" }`
	require.Contains(t, w.configure(vlanConfig()).fails("plan"), "Cannot configure the provider")
	require.Empty(t, w.Requests())
}
