package traffic

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Random sets are checked against single packets in internal/scenarios/firewall.

func ports(start, end int) Rule { return Rule{Protocol: "TCP", PortStart: start, PortEnd: end} }

func from(block string) Rule {
	source := netip.MustParsePrefix(block)
	return Rule{IPv6: source.Addr().Is6(), Source: source}
}

func TestCoversAndOverlaps(t *testing.T) {
	for name, c := range map[string]struct {
		a, b             Rule
		covers, overlaps bool
	}{
		"any protocol":                {Rule{Protocol: "ANY"}, ports(22, 22), true, true},
		"1 to 65535 is every port":    {ports(1, 65535), Rule{Protocol: "TCP"}, true, true},
		"ranges that share one port":  {ports(1, 22), ports(22, 80), false, true},
		"ranges that touch":           {ports(1, 22), ports(23, 80), false, false},
		"the other direction":         {Rule{}, Rule{Egress: true}, false, false},
		"the other family":            {from("0.0.0.0/0"), from("::/0"), false, false},
		"a /0 is every address":       {from("0.0.0.0/0"), Rule{}, true, true},
		"long IPv6 blocks":            {from("2001:db8::/127"), from("2001:db8::1/128"), true, true},
		"IPv6 blocks that touch":      {from("2001:db8::/127"), from("2001:db8::2/128"), false, false},
		"ICMP type 0 is one type":     {Rule{Protocol: "ICMP", ICMPType: new(0)}, Rule{Protocol: "ICMP"}, false, true},
		"an inexact rule covers none": {Rule{Inexact: true}, ports(22, 22), false, true},
	} {
		assert.Equal(t, c.covers, c.a.Covers(c.b), name)
		assert.Equal(t, c.covers, NewSet([]Rule{c.a}).Covers(c.b), name)
		assert.Equal(t, c.overlaps, c.a.Overlaps(c.b), name)
	}
}

func TestShadowedNamesOnlyRulesThatStay(t *testing.T) {
	rules := []Rule{ports(5, 15), ports(1, 10), ports(11, 20), ports(1, 10), ports(6, 7)}
	assert.Equal(t, []Shadow{{0, []int{1, 2}}, {3, []int{1}}, {4, []int{1}}}, Shadowed(rules))
}

func TestCoverageErrsOnTheSafeSideOnceItsBudgetIsSpent(t *testing.T) {
	var single []Rule
	for port := 1; port <= 500; port++ {
		single = append(single, ports(port, port))
	}
	set := NewSet(single)
	assert.True(t, set.Covers(ports(1, 500)))
	assert.False(t, set.Covers(ports(1, 501)))

	set.budget = 0
	assert.False(t, set.Covers(ports(1, 500)))
	assert.True(t, set.Covers(ports(7, 7)), "each question brings enough for an easy answer")
}
