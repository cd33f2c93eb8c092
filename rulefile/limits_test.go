package rulefile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/rulefile"
)

func TestExpansionIsBounded(t *testing.T) {
	addresses := "x-a: &a [" + strings.Repeat("192.0.2.1,", 200) + "]\n"
	longName := `x-n: &n "` + strings.Repeat("a", 1<<20) + "\"\n"
	for text, want := range map[string]string{
		nestedMerges(): "expands to more than",
		longName + "rules:\n" + strings.Repeat("- {name: *n, protocol: ah}\n", 17): "expands to more than",
		addresses + "rules: [{protocol: tcp, source: *a, target: *a}]":             "more than 10000 rules",
		"rules:\n" + strings.Repeat("- x\n\n", 10_001) + "not: [YAML":              "line 20002: there are more than 10000 rules",
		strings.Repeat("- protocol: x\n", 500):                                     "stopped after 100 faults",
	} {
		_, err := rulefile.Read("-", strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
}

// nestedMerges returns a small file that stands for more keys than there is time to read.
func nestedMerges() string {
	merges := "x-0: &m0 {protocol: tcp}\n"
	for i := 1; i < 10; i++ {
		merges += fmt.Sprintf("x-%d: &m%[1]d {<<: [%s]}\n", i, strings.Repeat(fmt.Sprint("*m", i-1, ","), 20))
	}
	return merges + "rules: [*m9]"
}

// exportedRule is the densest form in which an export writes a rule with ports.
const exportedRule = `          - name: r
            protocol: TCP
            type: INGRESS
            ipVersion: IPv4
            portRangeStart: 22
            portRangeEnd: 22
`

// exportOf returns a file of groups with 100 rules each, and a last one with the rest.
func exportOf(rules, inLast int) string {
	var b strings.Builder
	b.WriteString("datacenters:\n  - name: dc\n    groups:\n")
	for i := range (rules - inLast) / 100 {
		fmt.Fprintf(&b, "      - name: g%d\n        rules:\n%s", i, strings.Repeat(exportedRule, 100))
	}
	b.WriteString("      - name: last\n        rules:\n" + strings.Repeat(exportedRule, inLast))
	return b.String()
}

func pastALimit() []struct{ name, text, want string } {
	const size = 16<<20 - 100
	aliased := func(value, entry string) string {
		return "x-n: &n " + value + "\nrules:\n" + strings.Repeat(entry+"\n", 10_000)
	}
	const jsonRule = `{"name": "r", "protocol": "TCP", "type": "INGRESS", "ipVersion": "IPv4", "portRangeStart": 22, "portRangeEnd": 22},`
	var servers, groups, jsonGroups, bracketGroups strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&groups, "  - {name: g%d, rules: *r}\n", i)
		fmt.Fprintf(&jsonGroups, `{"name": "g%d", "rules": [%s]},`, i, strings.Repeat(jsonRule, 101))
		fmt.Fprintf(&bracketGroups, "  - {name: g%d, rules: [%s]}\n", i, strings.Repeat("{name: ssh, port: 22/tcp, source: 192.0.2.0/24},", 101))
		fmt.Fprintf(&servers, "  - {name: s%d, serverGroups: *g}\n", i)
	}
	return []struct{ name, text, want string }{
		{"size", strings.Repeat(" ", 16<<20+1), "larger than 16 MiB"},
		{"dense YAML", "[" + strings.Repeat("a,", size/2) + "]", "keys and values"},
		{"dense lines", strings.Repeat("-\n", size/2), "keys and values"},
		{"dense JSON", "// note\n[" + strings.Repeat("1,", size/2) + "]", "keys and values"},
		{"depth", strings.Repeat("[", size), "keys and values"},
		{"merges", nestedMerges(), "expands to more than"},
		{"long name", aliased(`"`+strings.Repeat("a: ", 70_000)+`"`, "- {name: *n, port: 22/tcp}"), "expands to more than"},
		{"long port", aliased(strings.Repeat("1", 200_000), "- {port: *n}"), "expands to more than"},
		{"entries", "x-g: &g [" + strings.Repeat("g,", 1000) + "]\ndatacenters:\n- name: dc\n  servers:\n" + servers.String(), "more than 500000 data centers"},
		{"rules of one owner", exportOf(100_000, 10_001), "more than 10000 rules"},
		{"rules", exportOf(100_001, 1), "more than 100000 rules"},
		{"rules in JSON", `{"datacenters": [{"name": "dc", "groups": [` + jsonGroups.String() + "]}]}", "more than 100000 rules"},
		{"rules in brackets", "datacenters:\n- name: dc\n  groups:\n" + bracketGroups.String(), "more than 100000 rules"},
		{"rules by aliases", "x-r: &r [" + strings.Repeat(jsonRule, 101) + "]\ndatacenters:\n- name: dc\n  groups:\n" + groups.String(), "more than 100000 rules"},
	}
}

// BenchmarkRefusal measures the cost of a file that is past a limit. B/op bounds the memory that it takes.
func BenchmarkRefusal(b *testing.B) {
	for _, c := range pastALimit() {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := rulefile.Read("-", strings.NewReader(c.text))
				require.ErrorContains(b, err, c.want)
			}
		})
	}
}

func BenchmarkLargestExport(b *testing.B) {
	text := exportOf(100_000, 100)
	b.ReportAllocs()
	for b.Loop() {
		_, err := rulefile.Read("-", strings.NewReader(text))
		require.NoError(b, err)
	}
}

func TestOnlyRulesCountAsRules(t *testing.T) {
	var b strings.Builder
	b.WriteString("datacenters:\n- name: dc\n  groups:\n  - name: g\n    rules:\n    - protocol: tcp\n      sources:\n")
	b.WriteString(strings.Repeat("      - 192.0.2.1\n", 10_000) + "  servers:\n")
	for i := range 10_001 {
		fmt.Fprintf(&b, "    - name: s%d\n", i)
	}
	assert.Len(t, read(t, b.String()).Datacenters[0].Groups[0].Rules, 10_000)
}
