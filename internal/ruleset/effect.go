package ruleset

import "cmp"

// Filters reports whether a NIC's firewall of this type filters a direction.
func Filters(firewallType, direction string) bool {
	return firewallType == bidirectional || cmp.Or(firewallType, ingress) == cmp.Or(direction, ingress)
}

// MatchesNothing reports whether the rule pairs one family's ICMP with the other family.
func (s Spec) MatchesNothing() bool {
	return (s.Protocol == icmpv6 && s.Version() == ipv4) || (s.Protocol == icmp && s.Version() == ipv6)
}
