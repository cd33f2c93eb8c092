package input_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/cmd/steady/internal/input"
	"github.com/steady-sdk/steady/drift"
)

// saved is text as various editors write it.
func saved(t *testing.T, text string) (files []string) {
	for _, e := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		for _, end := range []string{"\n", "\r\n", "\r"} {
			file, err := e.NewEncoder().String(strings.ReplaceAll(text, "\n", end))
			require.NoError(t, err)
			files = append(files, file)
		}
	}
	return files
}

func TestIDsReadTheSameHoweverSaved(t *testing.T) {
	for _, file := range append(saved(t, "# für später\n\nDevice ID\n a-1 \n\"b-2\",\n\t\nc-3 # last"),
		"# f\xfcr\na-1\nb-2\n\ufeffc-3\n\x1a",
		"sep=;\n;;\nnote;ID\n\"rack #1;\nleft\";a-1\n;\n# gone;x-9\n;b-2\nweb; \"c-3\"",
		"Servers\nto convert;;\n\nid;note\na-1;\nb-2;\nid;note\nc-3;x\nTotal;3\n",
		"Servers to convert\nid\na-1 # the \"old\" one, rack 2\nb-2\nc-3\nTotal: 3",
		"```csv\nid\na-1\nb-2\nc-3\n```\n",
		"rack,Hostname\n1,a-1\n2,b-2\n3,c-3",
		"name\tnote\tdevice_id\nweb\t\ta-1\ndb\tx\tb-2\n\t\tc-3\n",
	) {
		ids, err := input.IDs(strings.NewReader(file))
		require.NoError(t, err, "%q", file)
		assert.Equal(t, []string{"a-1", "b-2", "c-3"}, ids)
	}
}

func TestBadIDs(t *testing.T) {
	for file, want := range map[string]string{
		"# none\nid\n":           "no ids",
		"a-1\r\n\r\nb-2 web":     `line 3: "b-2 web" is not`,
		"id,uuid\na-1,b-2":       "line 1",
		"\nname,id\nweb,a-1\ndb": "line 4: it has no id",
		"name,id\nweb,":          "line 2: it has no id in column 2",
		"00000000-0000-4000-8000-00000000a001\nname,id\nweb,a-1": "line 2",
		"a 1\nb-2\nc 3":                "\nline 3: ",
		"a-1,b-2":                      "line 1",
		"a-1\n../projects":             "line 2",
		"a-1\nPK\x03\x04\x00":          "line 2: it holds a NUL",
		strings.Repeat("a\n", 100_001): "line 100001: there are more than 100000",
		strings.Repeat(" ", 8<<20+1):   "larger than 8 MiB",
	} {
		_, err := input.IDs(strings.NewReader(file))
		assert.ErrorContains(t, err, want)
	}
}

func TestRulesReadTheSameHoweverWritten(t *testing.T) {
	office := drift.Some("192.0.2.0/24")
	want := []steady.FirewallRuleSpec{
		{Name: "ssh #1 // é", Protocol: steady.ProtocolTCP, SourceIP: office, PortRangeStart: drift.Some(22), PortRangeEnd: drift.Some(22)},
		{Protocol: steady.ProtocolICMP, Direction: steady.DirectionEgress, IPVersion: steady.IPVersion4, TargetIP: office, ICMPType: drift.Some(0)},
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
		for _, file := range saved(t, text) {
			got, err := input.ReadFirewall(name, strings.NewReader(file))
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
		"- protocol: tcp\n  name: caf\xe9":           "line 2: name: it is neither UTF-8 nor UTF-16",
		"rules:\n" + rule + "sourceIp: 192.0.2.1":    `line 4: unknown key "sourceIp"`,
		"rules:\n" + rule + "rules: []":              `line 4: the key "rules" is repeated`,
		"&a [*a]":                                    "line 1: want a rule",
		strings.Repeat("- {protocol: ah}\n", 10_001): "line 10001: there are more than 10000 rules",
		strings.Repeat("[", 20_000):                  "exceeded max depth",
		"[{\"protocol\": \"tcp\",\n/*\n*/ \"protocol\": \"any\"}]    ": `line 3: the key "protocol" is repeated: it is on line 1`,
	} {
		_, err := input.ReadFirewall("rules.yaml", strings.NewReader(text))
		assert.ErrorContains(t, err, want, "%.80s", text)
	}
}

func TestBadJSON(t *testing.T) {
	for text, want := range map[string]string{
		"// nothing\n": "it is empty",
		"[{\"protocol\": \"tcp\"\n\"name\": \"\"}]":               "line 2: invalid character",
		"[{\"protocol\": \"tcp\"},\n{":                            "line 2: unexpected end",
		"[]\n[{\"protocol\": \"tcp\"}]":                           "line 2: invalid character '[' after",
		"[{\"protocol\": \"tcp\"}]\n/* open":                      "line 2: invalid character '/'",
		"[\n" + strings.Repeat("[", 16) + strings.Repeat("]", 17): "line 2: it is nested more than 16 deep",
		strings.Repeat(" ", 16<<20+1):                             "larger than 16 MiB",
	} {
		_, err := input.ReadFirewall("rules.json", strings.NewReader(text))
		assert.ErrorContains(t, err, want, "%.80s", text)
	}
}
