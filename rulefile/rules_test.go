package rulefile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/rulefile"
)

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
	_, err := rulefile.Read("-", strings.NewReader(`- &a
  protocol: tpc
  sourceIp: 192.0.2
- {protocol: tcp, portRangeStart: x, portRangeEnd: 9}
- *a
- {port: 70000/tcp, naem: x}
`))
	var faults rulefile.Faults
	require.ErrorAs(t, err, &faults)
	var found []string
	for _, f := range faults {
		found = append(found, fmt.Sprint(f.Line, " ", strings.Fields(f.Message)[0]))
	}
	assert.Equal(t, []string{"2 protocol:", "3 sourceIp:", "4 portRangeStart:", "6 unknown", "6 port:"}, found)
}

func TestRulesReadTheSameHoweverWritten(t *testing.T) {
	office := steady.Some("192.0.2.0/24")
	want := []steady.FirewallRuleSpec{
		{Name: "ssh #1 // é", Protocol: steady.ProtocolTCP, SourceIP: office, PortRangeStart: steady.Some(22), PortRangeEnd: steady.Some(22)},
		{Protocol: steady.ProtocolICMP, Direction: steady.DirectionEgress, IPVersion: steady.IPVersion4, TargetIP: office, ICMPType: steady.Some(0)},
	}
	for name, text := range map[string]string{
		"clean.json": `[{"name": "ssh #1 // \u00e9", "protocol": "TCP", "sourceIp": "192.0.2.0\/24", "portRangeStart": 22, "portRangeEnd": 22},
			{"protocol": "ICMP", "type": "EGRESS", "ipVersion": "IPv4", "targetIp": "192.0.2.0/24", "icmpType": 0, "icmpCode": null}]`,
		"-": `// "office"
			{"Rules": [ /* one
			*/ {"name": "ssh #1 // é", "protocol": "tcp", "sourceIP": " 192.0.2.0/24", "portRangeStart": "22", "portRangeEnd": 22.0,}, # two

			{"protocol": "icmp", "type": "egress", "ipVersion": "ipv4", "targetIp": "192.0.2.0/24", "icmpType": "0"}, ]}`,
		"pasted.yaml": strings.ReplaceAll(`- name: "ssh #1 // é"
  protocol: TCP
  sourceIp: 192.0.2.0/24
  portRangeStart: 22
  portRangeEnd: 22
- {protocol: ICMP, type: EGRESS, ipVersion: IPv4, targetIp: 192.0.2.0/24, icmpType: 0}`, " ", "\u00a0"),
		"rules.yml": `---
# office
rules:
- name: "ssh #1 // é"
  protocol: tcp
  source_ip: &office 192.0.2.0/24  # ours

  port_range_start: 022
  port-range-end: '22'
- {protocol: Icmp, type: egress, ipVersion: IPV4, targetIp: *office, icmpType: 0, icmpCode: ~}
---
`,
	} {
		for _, file := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			got, err := rulefile.Read(name, strings.NewReader(file))
			require.NoError(t, err, "%q", file)
			assert.Equal(t, want, got.Rules, name)
		}
	}
}

func TestASlipNeverWidensARule(t *testing.T) {
	const rule = "- protocol: tcp\n  name: ssh\n"
	for text, want := range map[string]string{
		rule + "  sourceIps: 192.0.2.1":                                 `line 3: unknown key "sourceIps"`,
		rule + "  sourceIp: 192.0.2.1\n  source_ip: null":               `line 4: the key "source_ip" is repeated: it is on line 3`,
		rule + "  sourceIp:":                                            "line 3: sourceIp: it is blank",
		rule + "  sourceIp: #192.0.2.1":                                 "line 3: sourceIp: it is blank",
		rule + "  sourceIp: ''":                                         "line 3: sourceIp: it is blank",
		rule + "  sourceIp: !192.0.2.1":                                 "line 3: sourceIp: the YAML tag",
		rule + "  sourceIp: []":                                         "line 3: sourceIp: the list is empty",
		rule + "  sourceIp: 192.0.2.1/3":                                "line 3: sourceIp: 192.0.2.1/3 is ambiguous",
		rule + "  sourceIp: 192.0.2":                                    `line 3: sourceIp: "192.0.2" is not an IP address`,
		rule + "    sourceIp:192.0.2.1":                                 "line 2: name: \"ssh sourceIp:192.0.2.1\" holds another key",
		rule + "- sourceIp: 192.0.2.1":                                  "line 3: protocol: it is required",
		rule + "  <<: {sourceIps: 192.0.2.1}":                           `line 3: unknown key "sourceIps"`,
		rule + "  <<:":                                                  "line 3: <<: want a mapping",
		rule + "  <<: []":                                               "line 3: <<: want a mapping",
		rule + "  x-source: 192.0.2.1":                                  `line 3: unknown key "x-source"`,
		rule + "  sourceIp: [192.0.2.1, null]":                          "line 3: sourceIp: an entry that is blank",
		rule + "  sourceIp: [192.0.2.1, any]":                           "line 3: sourceIp: an entry that is blank",
		rule + "  sourceIp:\n  - 192.0.2.1\n  -":                        "line 5: sourceIp: an entry that is blank",
		rule + "  sourceIp: 192.0.2.1,":                                 "an entry that is blank",
		rule + "  sourceIp: [192.0.2.1, 192.0.2.1/3]":                   "192.0.2.1/3 is ambiguous",
		rule + "  sourceIp: all":                                        `line 3: sourceIp: "all" is not`,
		rule + "  port:":                                                "line 3: port: it is blank",
		rule + "  port: []":                                             "line 3: port: the list is empty",
		rule + "  port: 0":                                              "line 3: port: 0 is not between",
		rule + "  port: 22-":                                            `line 3: port: "22-" is not a port`,
		rule + "  port: 90-80":                                          "ends below its start",
		rule + "  port: 8,080":                                          `line 3: port: "8,080" is ambiguous`,
		rule + "  port: 1,024-2048":                                     "is ambiguous",
		rule + "  port: 53/udp":                                         "line 3: port: 53/udp disagrees with the protocol on line 1",
		rule + "  port: 22\n  ports: 80":                                `line 4: the key "ports" is repeated`,
		rule + "  port: 22\n  portRangeEnd: 80":                         "but not both",
		rule + "  portRangeStart: 22\n  portRangeEnd: any":              "line 4: portRangeEnd",
		rule + "    port:22":                                            `line 2: name: "ssh port:22" holds another key`,
		rule + "  description: |\n    ours\n    source: 192.0.2.1":      "line 3: description",
		rule + "  description: \"ours\n  sourceIp: 192.0.2.1\"":         "line 3: description",
		"- {port: 22}":                                                  "protocol: it is required",
		"- {protocol: any, port: 22}":                                   "line 1: port: it belongs to TCP",
		"- {protocol: icmpv6, sourceIp: 192.0.2.1}":                     "line 1: sourceIp",
		"x-none: &none []\nrules: [{protocol: tcp, sourceIp: [*none]}]": "sourceIp: want one value",
		"- &a {protocol: tcp, <<: *a}":                                  "nested more than 10 deep",
		`{"items": [{"id": "1", "href": "x"}]}`:                         "depth=1",
		`{"items": [], "_links": {"next": "x"}}`:                        "only one page",
		`{"items": [], "offset": 1000}`:                                 "only one page",
		`{"error": {"code": "failed"}}`:                                 `unknown key "error"`,
		rule + "  portRangeStart: 22":                                   "line 1: portRangeEnd: it is required",
		rule + "  portRangeStart: 8.000":                                `line 3: portRangeStart: "8.000" is not a whole number`,
		rule + "  icmpType: 0":                                          "line 3: icmpType: it belongs to ICMP",
		rule + "  type: in":                                             "line 3: type",
		rule + "\tsourceIp: 192.0.2.1":                                  "line 3: it is indented with a tab",
		rule + "  type: \x1b":                                           "line 3: it holds the control character",
		"[{\n\t\"protocol\": \"tcp\"\n\t\"name\": \"\"}]":               "line 3: invalid character",
		rule + "-":                                   "line 3: want a rule",
		rule + "---\n" + rule:                        "line 3: a second document",
		"- protocol: tpc":                            `line 1: protocol: "tpc" is not one of`,
		"- protocol: tcp\n  name: caf\xe9":           "line 2: name: it is not UTF-8",
		"rules:\n" + rule + "sourceIp: 192.0.2.1":    `line 4: unknown key "sourceIp"`,
		"rules:\n" + rule + "rules: []":              `line 4: the key "rules" is repeated`,
		"&a [*a]":                                    "line 1: want a rule",
		strings.Repeat("- {protocol: ah}\n", 10_001): "line 10001: there are more than 10000 rules",
		strings.Repeat("[", 20_000):                  "exceeded max depth",
		"[{\"protocol\": \"tcp\",\n/*\n*/ \"protocol\": \"any\"}]    ": `line 3: the key "protocol" is repeated: it is on line 1`,
	} {
		_, err := rulefile.Read("rules.yaml", strings.NewReader(text))
		assert.ErrorContains(t, err, want, "%.80s", text)
	}
}

func TestAnExportedSourceOfAllZerosStaysOneAddress(t *testing.T) {
	file := read(t, `{"rules": [{"name": "vpn", "protocol": "UDP", "type": "INGRESS", "ipVersion": "IPv4", "sourceIp": "0.0.0.0"}]}`)
	assert.Equal(t, []string{`"vpn" INGRESS IPv4 UDP from 0.0.0.0/32`}, lines(file.Rules))

	_, err := rulefile.Read("-", strings.NewReader("- {port: 51820/udp, source: 0.0.0.0}"))
	assert.ErrorContains(t, err, "for any, write 0.0.0.0/0")
}
