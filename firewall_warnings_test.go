package steady_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady"
)

func TestFirewallWarnings(t *testing.T) {
	const ssh, dnsOut = `{"protocol":"TCP","portRangeStart":22,"portRangeEnd":22}`, `{"protocol":"UDP","type":"EGRESS"}`
	for _, c := range []struct {
		active   bool
		filtered steady.Direction
		rules    string
		codes    []string
		says     string
	}{
		{true, "", ssh, nil, ""},
		{true, steady.DirectionBidirectional, ssh + "," + dnsOut, nil, ""},
		{false, "", "", []string{"firewall-off"}, "all traffic passes"},
		{true, "", "", []string{"blocks-everything"}, "all INGRESS traffic"},
		{true, steady.DirectionBidirectional, ssh, []string{"blocks-everything"}, "all EGRESS traffic"},
		{true, "", ssh + "," + dnsOut, []string{"no-effect"}, "filters only INGRESS"},
		{true, "", `{"protocol":"ICMPv6","ipVersion":"IPv4"}`, []string{"blocks-everything", "no-effect"}, "ICMPv6 does not run over IPv4"},
		{true, "", ssh + `,{"name":"all","protocol":"ANY"}`, []string{"shadowed"}, `port 22 adds nothing: its traffic is allowed by "all"`},
	} {
		warnings := steady.NICWarnings(c.active, c.filtered, ruleFromJSON[[]ruleSpec](t, "["+c.rules+"]"))
		var codes []string
		for _, warning := range warnings {
			codes = append(codes, warning.Code)
		}
		assert.Equal(t, c.codes, codes, c.rules)
		assert.Contains(t, fmt.Sprint(warnings), c.says)
	}
}

func TestWarningsOfAChangeToANIC(t *testing.T) {
	nic := &steady.NIC{FirewallActive: true, Rules: existingRules(ruleTCP("ssh", 22))}
	for want, wanted := range map[string]steady.NICFirewall{
		"":                                   {KeepRules: true},
		"blocks-everything":                  {},
		"opens-everything":                   {Active: steady.Some(false)},
		"opens-everything blocks-everything": {Direction: steady.DirectionEgress, KeepRules: true},
	} {
		var codes []string
		for _, warning := range wanted.Warnings(nic) {
			codes = append(codes, warning.Code)
		}
		assert.Equal(t, want, strings.Join(codes, " "))
	}
}
