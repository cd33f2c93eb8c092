package cli_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

func TestBadCommandLinesAreRefusedBeforeAnyRequest(t *testing.T) {
	r := newRig(t)
	const convert, listen = "devices convert --yes --to hybrid ", "sim --listen 127.0.0.1:0 "
	for line, want := range map[string]string{
		"device":                                    `did you mean devices?`,
		"devices lst":                               `did you mean list?`,
		"devices list --token x":                    "unknown flag: --token",
		"devices list --timeout -1s":                "want a duration",
		"devices list --rate-limit NaN":             "want a number",
		"devices convert " + web1:                   `"to" not set`,
		"devices convert --to layer9 " + web1:       "layer2-individual",
		convert:                                     "no devices",
		convert + "--project " + sim.MetalProject:   "--all for the whole project",
		convert + "--tag= --metro da":               "--tag is empty",
		convert + "--all --metro=":                  "--metro is empty",
		convert + "--all --tag web":                 "not both",
		convert + "--metro sv " + web1:              "not both",
		convert + "--all --concurrency 0":           "want 1 to 1024",
		convert + "--all --vlan 1000":               "such as bond0=1000",
		convert + "--all --vlan eth1=1000,eth0=7":   "want one port",
		convert + "--all --native-vlan eth1=10,11":  "more than one VLAN",
		convert + "--ids-file no-such-file":         "no-such-file",
		convert + "--ids-file -":                    "standard input: it holds no ids",
		"vlans create --yes --metro da --number 1":  "want 2 to 3999",
		"firewall list --datacenter d":              "pass --server",
		"firewall list --format yaml" + nic:         "needs --export",
		"firewall export --format xml":              "want yaml or json",
		"firewall audit":                            "--port is required",
		"firewall audit --port 70000":               "65535",
		"firewall audit --port 22 --from office":    "office",
		"firewall audit --port 22 --protocol tpc":   "tpc",
		"nics update --server web-2":                "at least one of the flags",
		"nics update --server web-2 --firewall of":  "want on or off",
		"nics update --server web-2 --ip 10.0.0":    "not an IP address",
		"groups attach web":                         "at least one of the flags",
		convert + "--project p " + web1:             "not both",
		"firewall list --security-group g" + nic:    "none of the others",
		listen + "--fault rival":                    "unknown kind",
		listen + "--fault slow,rate=0":              "above 0",
		listen + "--fault slow,dealy=1s":            "unknown key",
		listen + "--fault slow,route=ports":         "want a method, a path or both",
		listen + "--fault slow,times=1,times=2":     "given twice",
		listen + "--fault error-before,status=9999": "400 to 599",
		listen + "--lag-jitter":                     "needs --lag",
	} {
		out := r.run(2, line+" --json")
		assert.Contains(t, out.stderr, want, line)
		assert.Equal(t, "invalid", out.doc().Error.Code, line)
	}
	assert.Empty(t, r.Requests())
}

func TestCredentialsComeFromTheEnvironment(t *testing.T) {
	r := newRig(t)
	t.Setenv("METAL_AUTH_TOKEN", "wrong-secret")
	out := r.run(4, "devices list --verbose --json")
	assert.Contains(t, out.stderr, "level=DEBUG")
	assert.NotContains(t, out.stdout+out.stderr, "wrong-secret")

	t.Setenv("METAL_AUTH_TOKEN", "")
	assert.Contains(t, r.run(2, "devices list").stderr, "PACKET_AUTH_TOKEN")
	t.Setenv("PACKET_AUTH_TOKEN", r.Token()+"\r")
	r.run(0, "devices list")
	t.Setenv("METAL_PROJECT_ID", "")
	assert.Contains(t, r.run(2, "devices list").stderr, "METAL_PROJECT_ID")
	r.run(0, "devices list --project "+sim.MetalProject)
	t.Setenv("METAL_API_URL", "")
	assert.Contains(t, r.run(2, "devices list").stderr, "no default")

	r.IONOS.Configure(sim.IONOSSettings{Contract: 42})
	t.Setenv("IONOS_TOKEN", "")
	t.Setenv("IONOS_USERNAME", sim.IONOSUser)
	assert.Contains(t, r.run(2, "firewall list"+nic).stderr, "IONOS_PASSWORD")
	t.Setenv("IONOS_PASSWORD", r.Token())
	r.run(4, "firewall list"+nic)
	t.Setenv("IONOS_CONTRACT_NUMBER", "42")
	r.run(0, "firewall list"+nic)
}

func TestAnAPIThatDoesNotAnswerFailsAtOnce(t *testing.T) {
	r := newRig(t)
	r.Inject(sim.Fault{Kind: sim.DropBefore})
	r.piped = twoRules
	for _, line := range []string{
		"devices show " + web1, "devices convert --to hybrid " + web1 + " " + web2, "vlans delete " + backend, "firewall list" + nic, "firewall sync -" + securityGroup,
	} {
		r.ClearRequests()
		r.run(1, line+" --max-attempts 1 --poll-timeout 200ms")
		assert.Len(t, r.Requests(), 1, line)
	}
}

func TestTextFromAServerCannotControlTheTerminal(t *testing.T) {
	r := newRig(t)
	const hostile = "a\x1b[2J\u009b\u202e\r\n\tz"
	vlan := r.Metal.AddVLAN(sim.MetalVLAN{Description: hostile})
	d := r.Metal.AddDevice(sim.MetalDevice{Hostname: hostile, Tags: []string{hostile}}, func(d *sim.MetalDevice) { d.Port("bond0").VLANs = []string{vlan.ID} })
	r.IONOS.AddRule(sim.DemoNIC, sim.IONOSRule{Name: hostile, Protocol: "UDP"})
	for _, line := range []string{
		"devices list", "devices show " + d.ID, "devices convert --dry-run --detach-vlans --to hybrid " + d.ID, "vlans list",
		"firewall list" + nic, "firewall sync --dry-run --prune " + r.file("r.yaml", "- protocol: gre") + nic,
	} {
		assert.Contains(t, r.run(0, line).stdout, `a\x1b[2J\u009b\u202e\r\n\tz`, line)
		assert.Contains(t, r.run(0, line+" --json").stdout, `a\u001b[2J\u009b\u202e\r\n\tz`, line)
	}
	r.Inject(sim.Fault{Kind: sim.ErrorBefore, Status: 400, Message: hostile})
	assert.False(t, strings.ContainsAny(r.run(1, "devices list").stderr, "\x1b\u009b\u202e\r"))
}

func TestCompletion(t *testing.T) {
	r := newRig(t)
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		assert.Contains(t, r.run(0, "completion "+shell).stdout, "__complete")
	}
	assert.Contains(t, r.runArgs(0, "__complete", "devices", "convert", "--to", "").stdout, "layer2-bonded\n")
	assert.Contains(t, r.runArgs(0, "__complete", "devices", "show", "").stdout, db1+"\tdb-1\n")
	for line, want := range map[string]string{
		"devices show db": "db-1\n", "vlans delete 1002": "1002\n", "nics list --datacenter fr": "frankfurt\n", "groups attach a": "admin\n",
		"firewall list --datacenter berlin --server b": "backup\n", "firewall sync f --server web-2 --nic b": "backend\n",
	} {
		assert.Equal(t, want+":4\n", r.runArgs(0, strings.Fields("__complete "+line)...).stdout, line)
	}
}

func TestTheManualHasEveryFlagAndExitCode(t *testing.T) {
	r := newRig(t)
	var manual string
	for _, page := range []string{"cli", "cli-ionos", "cli-metal", "simulator"} {
		text, err := os.ReadFile("../../../../docs/" + page + ".md")
		require.NoError(t, err)
		manual += string(text)
	}
	documented := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(manual) }
	for _, command := range []string{
		"sim", "devices list", "devices convert", "vlans create", "vlans delete", "vlans attach", "firewall list", "firewall sync",
		"firewall audit", "firewall export", "firewall validate", "nics list", "nics update", "groups attach", "groups delete", "servers list",
	} {
		for _, flag := range regexp.MustCompile(`--[a-z-]+`).FindAllString(r.run(0, command+" --help").stdout, -1) {
			assert.True(t, documented(flag+`[^a-z-]`), "%s %s", command, flag)
		}
	}
	codes := regexp.MustCompile(`(?m)^  (\d+) +(.*)`).FindAllStringSubmatch(r.run(0, "--help").stdout, -1)
	require.Len(t, codes, 10)
	for _, code := range codes {
		assert.True(t, documented(fmt.Sprintf(`\| %s \| \S+ \| %s`, code[1], strings.Replace(code[2], "--check", "`--check`", 1))), code[0])
	}
}
