package rulefile_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/rulefile"
	"github.com/steady-sdk/steady/sim"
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

func read(t *testing.T, text string) *rulefile.File {
	t.Helper()
	file, err := rulefile.Read("-", strings.NewReader(text))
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
		file, err := rulefile.Read(name, open(t, name))
		require.NoError(t, err, name)
		assert.ElementsMatch(t, want, lines(file.Rules), name)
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
		_, err := rulefile.Read("rules.json", strings.NewReader(text))
		assert.ErrorContains(t, err, want, "%.80s", text)
	}
}

func TestAFileOfTheOtherKindIsRefused(t *testing.T) {
	// No rules, with Prune, would empty a firewall.
	_, err := rulefile.ReadRules("testdata/released/account.yaml")
	assert.ErrorContains(t, err, "account.yaml: it holds data centers")
	_, err = rulefile.ReadDatacenters("testdata/released/rules.yaml")
	assert.ErrorContains(t, err, "no data centers")

	rules, err := rulefile.ReadRules("testdata/everyday/port.yaml")
	require.NoError(t, err)
	assert.Equal(t, []string{`"x" INGRESS IPv4 TCP port 22`}, lines(rules))
}

func TestTheFaultsOfASyncGetTheirLines(t *testing.T) {
	api := sim.New(sim.Options{})
	api.SeedDemo()
	client, err := steady.NewClient(steady.WithIONOS(api.IONOS.URL(), api.Token()), steady.WithHTTPClient(api.Client()))
	require.NoError(t, err)
	file := read(t, `datacenters:
  - name: frankfurt
    servers:
      - name: web-2
        nics:
          - name: backend
            groups:
              - admin
              - Web
          - name: eth7
  - name: paris
`)
	_, err = client.Firewall.SyncAll(t.Context(), file.Datacenters, nil)
	assert.EqualError(t, file.Faults(err), `line 9: not found: no security group has the name or id "Web" (there is one named "web")
line 10: not found: no NIC has the name or id "eth7"
line 11: not found: no data center has the name or id "paris"`)
	assert.Nil(t, file.Faults(steady.ErrConflict))
}
