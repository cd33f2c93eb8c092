package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

const twoRules = `rules:
  - {name: ssh, protocol: tcp, sourceIp: 192.0.2.0/24, portRangeStart: "22", portRangeEnd: 22}
  - {name: pong, protocol: icmp, icmpType: 0}
`

func (r *rig) ruleNames(owner string) (names []string) {
	for _, rule := range r.IONOS.Rules(owner) {
		names = append(names, rule.Name)
	}
	return names
}

func TestSync(t *testing.T) {
	r := newRig(t)
	line := "firewall sync " + r.file("rules.yaml", twoRules) + nic
	assert.Contains(t, r.run(0, line+" --dry-run").stdout, "Plan: 1 to create, 1 to update, 0 to replace, 0 to delete")
	r.run(5, line)
	require.Empty(t, r.Writes())

	assert.Contains(t, r.run(0, line+" --yes").stdout, "Applied 2 of 2 changes.")
	assert.Equal(t, []string{"ssh", "old-admin", "pong"}, r.ruleNames(sim.DemoNIC))
	assert.Equal(t, new(0), r.IONOS.Rules(sim.DemoNIC)[2].ICMPType)
	assert.Contains(t, r.run(0, line).stdout, "1 not in the file, which --prune would delete")
	assert.Regexp(t, `pong +INGRESS +IPv4 +ICMP +type 0 +any +any\n`, r.run(0, "firewall list"+nic).stdout)

	assert.JSONEq(t, `{"status": "applied", "firewall_active": true, "unchanged": 2, "unlisted": [], "changes": [{"action": "delete", "done": true, "old":
		{"id": "`+demo+`c102", "name": "old-admin", "protocol": "TCP", "type": "INGRESS", "ipVersion": "IPv4", "portRangeStart": 8443, "portRangeEnd": 8443}}]}`,
		r.run(0, line+" --yes --prune --json").stdout)
	assert.Equal(t, []string{"ssh", "pong"}, r.ruleNames(sim.DemoNIC))
	r.run(3, "firewall list --datacenter "+sim.DemoDatacenter+" --security-group "+demo+"ffff")
}

func TestAnExportSyncsBackAsNoChange(t *testing.T) {
	r := newRig(t)
	r.IONOS.AddRule(sim.DemoNIC, sim.IONOSRule{Name: "dns\u00a0✓", Protocol: "UDP", Type: "EGRESS", TargetIP: new("2001:db8::53/64")})
	r.piped = r.run(0, "firewall list --export"+nic).stdout
	assert.Equal(t, "unchanged", r.run(0, "firewall sync - --prune --json"+nic).doc().Status)
	r.run(0, "firewall sync - --yes"+securityGroup)
	assert.ElementsMatch(t, r.ruleNames(sim.DemoNIC), r.ruleNames(sim.DemoSecurityGroup))
}

func TestOnlyAnExplicitWishEmptiesAFirewall(t *testing.T) {
	r := newRig(t)
	const line = "firewall sync - --yes --prune" + nic
	for _, r.piped = range []string{"", "# nothing yet\n", "rules:\n", "{}", "null"} {
		r.run(2, line+" --allow-empty")
	}
	require.Empty(t, r.Requests())
	r.piped = r.run(0, "firewall list --export"+securityGroup).stdout
	assert.Equal(t, "unchanged", r.run(0, "firewall sync - --prune --json"+securityGroup).doc().Status)
	assert.Contains(t, r.run(2, line).stderr, "--allow-empty")
	require.Empty(t, r.Writes())
	r.run(0, line+" --allow-empty")
	assert.Empty(t, r.IONOS.Rules(sim.DemoNIC))
}

func TestSyncDoesNoMoreThanWasShown(t *testing.T) {
	r := newRig(t)
	r.terminal = answer{"y\n", func() { r.IONOS.AddRule(sim.DemoNIC, sim.IONOSRule{Name: "vpn", Protocol: "ESP"}) }}
	out := r.run(7, "firewall sync --prune "+r.file("rules.yaml", twoRules)+nic)
	assert.Contains(t, out.stderr, `delete "vpn"`)
	assert.Contains(t, out.stderr, "Nothing was changed.")
	assert.Empty(t, r.Writes())
}

func TestAnInterruptedSyncResumes(t *testing.T) {
	r := newRig(t)
	r.Inject(sim.Fault{Kind: sim.Rival, Route: "POST", Skip: 1, Times: 1, Do: r.interrupt})
	r.SetLatency(2 * time.Millisecond)
	t.Setenv("TMPDIR", t.TempDir())
	r.piped = twoRules
	out := r.run(130, "firewall sync --yes --json -"+securityGroup)
	r.piped = ""
	assert.Regexp(t, `not confirmed: .*\nApplied [01] of 2 changes`, out.stderr)
	r.runArgs(0, out.doc().Resume[1:]...)
	assert.ElementsMatch(t, []string{"ssh", "pong"}, r.ruleNames(sim.DemoSecurityGroup))
}

const files = "../../../../rulefile/testdata/"

func TestOurOwnListingSyncsBackAsNoChange(t *testing.T) {
	r := newRig(t)
	r.IONOS.SetNIC(sim.DemoNIC, sim.IONOSNICState{})
	r.IONOS.AddRule(sim.DemoNIC, sim.IONOSRule{Name: "sourceIp=office", Protocol: "UDP"})
	for _, flags := range []string{" --json", " --export", " --export --format yaml"} {
		r.piped = r.run(0, "firewall list"+flags+nic).stdout
		assert.Equal(t, "unchanged", r.run(0, "firewall sync - --prune --json"+nic).doc().Status, flags)
	}
}

func TestAReleasedExportIsWrittenAgainAsItWas(t *testing.T) {
	r := newRig(t)
	r.run(0, "firewall sync --yes --prune "+files+"released/rules.yaml"+nic)
	r.run(0, "firewall sync --check --prune "+files+"released/export.json"+nic)
	released, err := os.ReadFile(files + "released/export.json")
	require.NoError(t, err)
	var want, got struct{ Rules []map[string]any }
	require.NoError(t, json.Unmarshal(released, &want))
	require.NoError(t, json.Unmarshal([]byte(r.run(0, "firewall list --export"+nic).stdout), &got))
	assert.ElementsMatch(t, want.Rules, got.Rules)
}

func TestARuleWithNoEffectIsAWarning(t *testing.T) {
	out := newRig(t).run(0, "firewall sync --yes --json "+files+"everyday/egress-on-ingress-nic.yaml"+nic)
	assert.Contains(t, out.stderr, "warning: rule \"dns out\"")
	assert.Equal(t, []string{"no-effect"}, out.doc().warningCodes())
}

func TestCheck(t *testing.T) {
	r := newRig(t)
	line := "firewall sync --json --yes " + r.file("rules.yaml", twoRules) + nic
	doc := r.run(8, line+" --check").doc()
	assert.True(t, doc.Drift)
	assert.Equal(t, "drift", doc.Error.Code)
	require.Empty(t, r.Writes())

	r.run(0, line)
	assert.False(t, r.run(0, line+" --check").doc().Drift)
	r.run(8, line+" --check --prune")

	r.IONOS.SetNIC(sim.DemoNIC, sim.IONOSNICState{FirewallActive: false})
	out := r.run(0, line+" --check") // A sync would not turn the firewall on.
	assert.Contains(t, out.stdout, `"firewall_active": false`)
	assert.Equal(t, []string{"firewall-off"}, out.doc().warningCodes())
	r.run(0, line)
}

func TestValidateNeedsNoAPIAndReportsEveryFault(t *testing.T) {
	r := newRig(t)
	t.Setenv("IONOS_TOKEN", "")
	assert.Contains(t, r.run(0, "firewall validate "+files+"everyday/everyday.yaml").stdout, "is valid: 4 rules.")
	assert.Equal(t, []string{"shadowed"}, r.run(0, "firewall validate --json "+files+"everyday/merge.yaml").doc().warningCodes())

	bad := r.file("bad.yaml", "- {protocol: tpc}\n- {port: 0/tcp}\n- {protocol: udp, sourceIp: office}\n")
	out := r.run(2, "firewall validate --json "+bad+" "+files+"everyday/port.yaml no-such-file")
	assert.Equal(t, []struct{ Line int }{{1}, {2}, {3}, {0}}, out.doc().Faults)
	assert.Contains(t, out.stderr, "4 faults in 2 files")

	t.Setenv("IONOS_TOKEN", r.Token())
	assert.Regexp(t, `line 1: .*\n.*line 2: .*\n.*line 3: .*\n.*has 3 faults`, r.run(2, "firewall sync "+bad+nic).stderr)
	assert.Empty(t, r.Requests())
}

func TestAudit(t *testing.T) {
	r := newRig(t)
	out := r.run(0, "firewall audit --port 22 --from 203.0.113.9").stdout
	assert.Regexp(t, `frankfurt +bastion +public +1 public +"ssh"`, out)
	assert.Regexp(t, `berlin +backup +public +1 public +the firewall is off`, out)
	assert.Contains(t, out, "let in by 3 of 7 NICs, 2 of them on a public LAN")
	assert.Contains(t, out, "postgres-web")

	var report struct {
		Open []struct {
			Server    struct{ Name string }
			AllowedBy []struct {
				Group     struct{ Name string }
				ViaServer bool `json:"via_server"`
			} `json:"allowed_by"`
		}
	}
	require.NoError(t, json.Unmarshal([]byte(r.run(0, "firewall audit --port 22 --datacenter frankfurt --json").stdout), &report))
	require.Len(t, report.Open, 5)
	for _, open := range report.Open {
		if open.Server.Name == "db-1" {
			assert.Equal(t, "{{admin} true}", fmt.Sprint(open.AllowedBy[0]))
		}
	}
}

func TestAPlanSaysWhichRulesWiden(t *testing.T) {
	r := newRig(t)
	r.piped = "rules: [{name: ssh, port: 22/tcp}, {name: old-admin, port: 8443/tcp, source: 192.0.2.1}]"
	out := r.run(0, "firewall sync - --dry-run --json"+nic)
	assert.Equal(t, []string{"widens"}, out.doc().warningCodes())
	assert.Regexp(t, `update "ssh" .* \(widens\)\n`, out.stderr)
	assert.Equal(t, 1, strings.Count(out.stdout, `"widens": true`), "the other rule narrows")
}

func TestAuditAsAGate(t *testing.T) {
	r := newRig(t)
	const line = "firewall audit --world --check --datacenter frankfurt --port "
	out := r.run(8, line+"22")
	assert.Contains(t, out.stdout, "TCP port 22 from the whole internet is let in by 1 of 5 NICs")
	assert.NotContains(t, out.stdout, "postgres-web")
	assert.Equal(t, "drift", r.run(8, line+"22 --json").doc().Error.Code)
	r.run(0, line+"5432")
	r.run(8, "firewall audit --check --datacenter frankfurt --port 5432")
	r.run(2, line+"22 --from 192.0.2.1")
}

func TestAFailedRuleIsNotListedAsOneInEffect(t *testing.T) {
	r := newRig(t)
	r.IONOS.Configure(sim.IONOSSettings{KeepFailed: true})
	r.Inject(sim.Fault{Kind: sim.FailAsync, Route: "POST", Times: 1})
	r.piped = "[{name: rdp, port: 3389/tcp}]"
	r.run(1, "firewall sync - --yes"+nic)
	for _, flags := range []string{"", " --export"} {
		out := r.run(0, "firewall list"+flags+nic)
		assert.NotContains(t, out.stdout, "rdp")
		assert.Regexp(t, `"rdp" .* its creation failed`, out.stderr)
	}
	assert.Contains(t, r.run(0, "nics list --json --datacenter frankfurt --server web-1").stdout, `"rule_count": 2`)
}
