// Package ruleset validates and compares IONOS firewall rules, and plans how one
// set of them becomes another without cutting traffic. It does no I/O.
package ruleset

import (
	"cmp"
	"net/netip"
	"strconv"
	"strings"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/internal/traffic"
)

// Values as the API spells them.
const (
	ingress = "INGRESS"
	egress  = "EGRESS"

	ipv4 = "IPv4"
	ipv6 = "IPv6"

	icmp   = "ICMP"
	icmpv6 = "ICMPv6"
)

// Protocols are all that a rule can have.
var Protocols = []string{"TCP", "UDP", icmp, icmpv6, "GRE", "VRRP", "ESP", "AH", "ANY"}

// Spec is a rule. Its fields are those of steady.FirewallRuleSpec.
type Spec struct {
	Name, Protocol, Direction, IPVersion string

	SourceMAC, SourceIP, TargetIP                    drift.Optional[string]
	ICMPType, ICMPCode, PortRangeStart, PortRangeEnd drift.Optional[int]
}

// HasPorts reports whether the rule's protocol has ports.
func (s Spec) HasPorts() bool { return s.Protocol == "TCP" || s.Protocol == "UDP" }

func (s Spec) isICMP() bool { return s.Protocol == icmp || s.Protocol == icmpv6 }

// Version returns the address family that the rule covers, stated or not.
func (s Spec) Version() string {
	address := cmp.Or(s.SourceIP.Or(""), s.TargetIP.Or(""))
	switch {
	case s.IPVersion != "":
		return s.IPVersion
	case address != "":
		return familyOf(address)
	case s.Protocol == icmpv6:
		return ipv6
	}
	return ipv4
}

func familyOf(address string) string {
	if strings.Contains(address, ":") {
		return ipv6
	}
	return ipv4
}

// ParseBlock reads an address or a CIDR block as the set of addresses that it covers.
func ParseBlock(s string) (netip.Prefix, bool) {
	if !strings.Contains(s, "/") {
		addr, err := netip.ParseAddr(s)
		return netip.PrefixFrom(addr, addr.BitLen()), err == nil && addr.Zone() == ""
	}
	block, err := netip.ParsePrefix(s)
	return block.Masked(), err == nil
}

// Key is the same for two rules exactly if they differ only in spelling and defaults.
func (s Spec) Key() string { return s.trafficKey() + strconv.Quote(s.Name) }

// trafficKey is Key without the name.
func (s Spec) trafficKey() string {
	key := make([]byte, 0, 96)
	addText := func(text string, isSet bool) {
		if isSet {
			key = strconv.AppendQuote(key, text)
		}
		key = append(key, ' ')
	}
	addText(s.Protocol, true)
	addText(cmp.Or(s.Direction, ingress), true)
	addText(s.Version(), true)
	addText(strings.ToLower(s.SourceMAC.Or("")), s.SourceMAC.IsSet())
	for _, address := range []drift.Optional[string]{s.SourceIP, s.TargetIP} {
		text, isSet := address.Get()
		if block, ok := ParseBlock(text); ok {
			text, isSet = block.String(), block.Bits() > 0
		}
		addText(text, isSet)
	}
	for _, number := range []drift.Optional[int]{s.ICMPType, s.ICMPCode, s.PortRangeStart, s.PortRangeEnd} {
		addText(strconv.Itoa(number.Or(0)), number.IsSet())
	}
	return string(key)
}

// Traffic returns what the rule allows. If a field cannot be read, the result is marked as inexact.
func (s Spec) Traffic() traffic.Rule {
	r := traffic.Rule{
		Egress: s.Direction == egress, IPv6: s.Version() == ipv6, Protocol: s.Protocol,
		SourceMAC: strings.ToLower(s.SourceMAC.Or("")),
		ICMPType:  s.ICMPType.Ptr(), ICMPCode: s.ICMPCode.Ptr(),
	}
	readBlock := func(address drift.Optional[string]) netip.Prefix {
		if !address.IsSet() {
			return netip.Prefix{}
		}
		block, ok := ParseBlock(address.Or(""))
		if !ok {
			r.Inexact = true
			return netip.Prefix{}
		}
		return block
	}
	r.Source = readBlock(s.SourceIP)
	r.Target = readBlock(s.TargetIP)

	start, end := s.PortRangeStart.Or(0), s.PortRangeEnd.Or(0)
	switch {
	case start > 0 && start <= end:
		r.PortStart, r.PortEnd = start, end
	case s.PortRangeStart.IsSet() || s.PortRangeEnd.IsSet():
		r.Inexact = true
	}
	return r
}

// MatchesNothing reports whether the rule pairs one family's ICMP with the other family.
func (s Spec) MatchesNothing() bool {
	return (s.Protocol == icmpv6 && s.Version() == ipv4) || (s.Protocol == icmp && s.Version() == ipv6)
}
