package rulefile_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/rulefile"
)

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
	exported := rulefile.File{Rules: steady.RulesInEffect(existing)}
	yaml, err := exported.YAML()
	require.NoError(t, err)
	assert.Equal(t, []string{"rules:", "  - protocol: ICMP", `    targetIp: "2001:db8::/64"`, "    icmpType: 0"}, strings.Split(string(yaml), "\n")[:4])
	assert.Equal(t, lines(exported.Rules), lines(read(t, string(yaml)).Rules))
	text, err := json.Marshal(exported)
	require.NoError(t, err)
	assert.Equal(t, lines(exported.Rules), lines(read(t, string(text)).Rules))
}

func TestWritingRespellsACopy(t *testing.T) {
	rules := []steady.FirewallRuleSpec{{Protocol: steady.ProtocolGRE, SourceIP: steady.Some("192.0.2.1/24"), TargetIP: steady.Null[string]()}}
	file := rulefile.File{Datacenters: []steady.WantedDatacenter{{Name: "dc", Groups: []steady.WantedGroup{{Name: "g", Rules: rules}}}}}
	text, err := json.Marshal(file)
	require.NoError(t, err)
	assert.JSONEq(t, `{"datacenters": [{"name": "dc", "groups": [{"name": "g", "rules": [{"protocol": "GRE", "sourceIp": "192.0.2.0/24"}]}]}]}`, string(text))
	assert.Equal(t, steady.Some("192.0.2.1/24"), rules[0].SourceIP)

	_, err = rulefile.File{}.YAML()
	assert.ErrorContains(t, err, "either rules or data centers")
}

func TestAReleasedAccountIsWrittenAgainAsItWas(t *testing.T) {
	released, err := os.ReadFile("testdata/released/account.yaml")
	require.NoError(t, err)
	for _, name := range []string{"account.yaml", "account.json"} {
		datacenters, err := rulefile.ReadDatacenters("testdata/released/" + name)
		require.NoError(t, err)
		yaml, err := rulefile.File{Datacenters: datacenters}.YAML()
		require.NoError(t, err)
		assert.Equal(t, string(released), string(yaml), name)
	}
}
