package cli_test

import (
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

	assert.JSONEq(t, `{"status": "applied", "unchanged": 2, "unlisted": [], "changes": [{"action": "delete", "done": true, "old":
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
	assert.Equal(t, r.ruleNames(sim.DemoNIC), r.ruleNames(sim.DemoSecurityGroup))
}

func TestOnlyAnExplicitWishEmptiesAFirewall(t *testing.T) {
	r := newRig(t)
	const line = "firewall sync - --yes --prune" + nic
	for _, r.piped = range []string{"", "# nothing yet\n", "rules:\n", "{}", "null"} {
		r.run(2, line+" --allow-empty")
	}
	r.piped = "rules: []"
	assert.Contains(t, r.run(2, line).stderr, "--allow-empty")
	require.Empty(t, r.Requests())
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
	out := r.run(130, "firewall sync --yes --json "+r.file("rules.yaml", twoRules)+securityGroup)
	assert.Contains(t, out.stderr, "Applied 1 of 2 changes.")
	r.runArgs(0, out.doc().Resume[1:]...)
	assert.Equal(t, []string{"ssh", "pong"}, r.ruleNames(sim.DemoSecurityGroup))
}
