package packettest

import (
	"math/rand/v2"

	"github.com/steady-sdk/steady/sim"
)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// sometimes returns one of the values once in n times, and otherwise nil.
func sometimes[T any](r *rand.Rand, n int, from ...T) *T {
	if r.IntN(n) > 0 {
		return nil
	}
	return new(pick(r, from...))
}

// RandomRule returns a valid rule without a name. Its values are drawn from few, so
// that rules nest, overlap and add up to each other in every way.
func RandomRule(r *rand.Rand) sim.IONOSRule {
	rule := sim.IONOSRule{
		Protocol:  pick(r, "TCP", "TCP", "TCP", "TCP", "TCP", "TCP", "TCP", "UDP", "ICMP", "ICMP", "GRE", "ANY"),
		Type:      "INGRESS",
		IPVersion: "IPv4",
		SourceMAC: sometimes(r, 15, "02:00:00:00:00:0a", "02:00:00:00:00:0A"),
	}
	sources := []string{"10.0.0.0/8", "10.0.0.0/9", "10.128.0.0/9", "10.1.0.0/16", "10.1.2.3", "192.0.2.0/24", "0.0.0.0/0"}
	target := "198.51.100.7"
	if r.IntN(10) == 0 {
		rule.Type = "EGRESS"
	}
	if r.IntN(10) == 0 {
		rule.IPVersion, target = "IPv6", "2001:db8:ffff::7"
		sources = []string{"2001:db8::/32", "2001:db8::/96", "2001:DB8::1", "::/0"}
	}
	if r.IntN(4) > 0 {
		rule.SourceIP = new(pick(r, sources...))
	}
	rule.TargetIP = sometimes(r, 10, target)

	switch rule.Protocol {
	case "TCP", "UDP":
		ports := [][2]int{{22, 22}, {22, 22}, {80, 80}, {443, 443}, {22, 80}, {81, 443}, {22, 443}, {1, 1023}, {1024, 65535}}
		if r.IntN(10) > 0 {
			chosen := pick(r, ports...)
			rule.PortRangeStart, rule.PortRangeEnd = &chosen[0], &chosen[1]
		}
	case "ICMP":
		rule.ICMPType, rule.ICMPCode = sometimes(r, 2, 0, 8), sometimes(r, 3, 0, 1)
		if rule.IPVersion == "IPv6" {
			rule.Protocol = "ICMPv6"
		}
	}
	return rule
}
