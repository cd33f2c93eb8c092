package input_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/cmd/steady/internal/input"
)

func open(t *testing.T, name string) *os.File {
	f, err := os.Open("testdata/" + name)
	require.NoError(t, err)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func lines(rules []steady.FirewallRuleSpec) (lines []string) {
	for _, rule := range rules {
		lines = append(lines, rule.String())
	}
	return lines
}

func read(t *testing.T, text string) *input.Firewall {
	t.Helper()
	file, err := input.ReadFirewall("-", strings.NewReader(text))
	require.NoError(t, err, text)
	return file
}

func TestRuleFiles(t *testing.T) {
	listed := []string{`"ssh" INGRESS IPv4 TCP port 22 from 198.51.100.0/24`, `"old-admin" INGRESS IPv4 TCP port 8443`}
	released := []string{
		`"ssh" INGRESS IPv4 TCP port 22 from 198.51.100.0/24`,
		`"web port: 80 ✓" INGRESS IPv4 TCP ports 8080-8090 to 192.0.2.10`,
		`"echo replies" INGRESS IPv4 ICMP type 0 code 0 from 198.51.100.0/24`,
		`"dns out" EGRESS IPv6 UDP port 53 to 2001:db8::/64`,
		`"neighbours" INGRESS IPv6 ICMPv6 type 135`,
		`INGRESS IPv4 ANY from MAC AA:BB:CC:DD:EE:FF`,
	}
	for name, want := range map[string][]string{
		"released/rules.yaml":                 released,
		"released/export.json":                released,
		"everyday/port.yaml":                  {`"x" INGRESS IPv4 TCP port 22`},
		"everyday/anyip.yaml":                 {`"x" INGRESS IPv4 TCP`},
		"everyday/list-json.json":             listed,
		"everyday/ionos-api-reply.json":       listed,
		"everyday/anchors-top.yaml":           {`"a" INGRESS IPv4 TCP from 198.51.100.0/24`},
		"everyday/merge.yaml":                 {`"a" INGRESS IPv4 TCP from 198.51.100.0/24`, `"b" INGRESS IPv4 TCP from 198.51.100.0/24`},
		"everyday/icmpv6-as-ipv4.yaml":        {`"x" INGRESS IPv6 ICMPv6 type 128`},
		"everyday/egress-on-ingress-nic.yaml": {`"dns out" EGRESS IPv4 UDP port 53`},
		"everyday/everyday.yaml": {
			`"ssh" INGRESS IPv4 TCP port 22 from 198.51.100.0/24`, `"ssh" INGRESS IPv4 TCP port 22 from 192.0.2.7`,
			`"web" INGRESS IPv4 TCP ports 8080-8090`, `"dns" INGRESS IPv4 UDP port 53`,
		},
	} {
		file, err := input.ReadFirewall(name, open(t, name))
		require.NoError(t, err, name)
		assert.ElementsMatch(t, want, lines(file.Rules), name)
	}
}

func TestIDFiles(t *testing.T) {
	const web = "00000000-0000-4000-8000-00000000a00"
	for name, want := range map[string][]string{
		"released/ids.txt":            {web + "1", web + "2", web + "3"},
		"everyday/ids-with-title.csv": {web + "1", web + "2"},
	} {
		ids, err := input.IDs(open(t, name))
		require.NoError(t, err, name)
		assert.ElementsMatch(t, want, ids, name)
	}
}

func TestListsAndMerges(t *testing.T) {
	file := read(t, `
x-office: &office [192.0.2.1, "2001:db8::1"]
x-base: &base {protocol: tcp, source: 192.0.2.9, portRangeStart: 1, portRangeEnd: 1000}
x-common: &common [{protocol: icmp, icmpType: [0, 8]}]
rules:
  - *common
  - {protocol: [tcp, udp], port: 53, direction: egress}
  - {port: 22/tcp, sources: [*office, 192.0.2.2]}
  - {<<: *base, ports: "80, 443"}
  - {<<: [{port: 7}, *base], sourceIp: any}
`)
	assert.Equal(t, []string{
		"INGRESS IPv4 ICMP type 0", "INGRESS IPv4 ICMP type 8", "EGRESS IPv4 TCP port 53", "EGRESS IPv4 UDP port 53",
		"INGRESS IPv4 TCP port 22 from 192.0.2.1", "INGRESS IPv6 TCP port 22 from 2001:db8::1", "INGRESS IPv4 TCP port 22 from 192.0.2.2",
		"INGRESS IPv4 TCP port 80 from 192.0.2.9", "INGRESS IPv4 TCP port 443 from 192.0.2.9", "INGRESS IPv4 TCP port 7",
	}, lines(file.Rules))
}

func TestAllFaultsAreReportedOnce(t *testing.T) {
	_, err := input.ReadFirewall("-", strings.NewReader(`- &a
  protocol: tpc
  sourceIp: 192.0.2
- {protocol: tcp, portRangeStart: x, portRangeEnd: 9}
- *a
- {port: 70000/tcp, naem: x}
`))
	var faults input.Faults
	require.ErrorAs(t, err, &faults)
	var found []string
	for _, f := range faults {
		found = append(found, fmt.Sprint(f.Line, " ", strings.Fields(f.Message)[0]))
	}
	assert.Equal(t, []string{"2 protocol:", "3 sourceIp:", "4 portRangeStart:", "6 unknown", "6 port:"}, found)
}

func TestExpansionIsBounded(t *testing.T) {
	repeat := func(item string, n int) string { return "[" + strings.Repeat(item+",", n) + "]" }
	merges := "x-0: &m0 {protocol: tcp}\n"
	for i := 1; i < 10; i++ {
		merges += fmt.Sprintf("x-%d: &m%[1]d {<<: %s}\n", i, repeat(fmt.Sprint("*m", i-1), 20))
	}
	for text, want := range map[string]string{
		merges + "rules: [*m9]": "expands to more than",
		"x-a: &a " + repeat("192.0.2.1", 200) + "\nrules: [{protocol: tcp, source: *a, target: *a}]": "more than 10000 rules",
		strings.Repeat("- protocol: x\n", 500):                                                       "stopped after 100 faults",
	} {
		_, err := input.ReadFirewall("-", strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestSlipsInAFileOfDatacenters(t *testing.T) {
	const nic = "datacenters:\n- name: prod\n  servers:\n  - name: web\n    nics:\n    - name: eth0\n"
	for text, want := range map[string]string{
		nic + "    groups: [web]":          `line 7: unknown key "groups"`,
		nic + "    rules: []":              `line 7: unknown key "rules"`,
		nic + "rules: []":                  `line 7: "rules" cannot be beside`,
		nic + "      rules:":               "line 7: rules: want a list",
		nic + "      groups:":              "line 7: groups: want a list",
		nic + "      firewall:":            "line 7: firewallActive: it is blank",
		nic + "      firewall: of":         "want on or off",
		nic + "      firewallType: in":     "want ingress, egress or bidirectional",
		nic + "    - name: eth0":           `line 7: nics: "eth0" is repeated: it is on line 6`,
		nic + "    - firewallActive: true": "line 7: nics: each entry needs a name or an id",
		nic + "  groups: [web]":            "line 7: groups: want entries with the keys",
	} {
		_, err := input.ReadFirewall("-", strings.NewReader(text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestAnExportReadsBack(t *testing.T) {
	var existing []*steady.FirewallRule
	for _, name := range []string{
		"", "null", "~", "22", "any", "on", " padded ", "a: b # c", "web port:80", "sourceIp=office", "<<", "*a", "- x", "[",
		"no\u00a0break", "two\nlines", "\x1b[2J\u202e\U000e0001", "é ✓ 🔥", `"\`, strings.Repeat("long name ", 20),
	} {
		existing = append(existing, &steady.FirewallRule{FirewallRuleSpec: steady.FirewallRuleSpec{
			Name: name, Protocol: steady.ProtocolICMP, ICMPType: steady.Some(0), TargetIP: steady.Some("2001:db8::/64"),
		}})
	}
	exported := input.Firewall{Rules: input.ExportRules(existing)}
	yaml, err := input.YAML(exported)
	require.NoError(t, err)
	assert.Equal(t, []string{"rules:", "  - protocol: ICMP", `    targetIp: "2001:db8::/64"`, "    icmpType: 0"}, yaml[:4])
	assert.Equal(t, lines(exported.Rules), lines(read(t, strings.Join(yaml, "\n")).Rules))
}
