package ruleset

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/resilient"
)

// Problems are the faults of some input. Each Field is a JSON name.
type Problems []resilient.ValidationError

// Add records a fault.
func (ps *Problems) Add(field, format string, args ...any) {
	*ps = append(*ps, resilient.ValidationError{Field: field, Reason: fmt.Sprintf(format, args...)})
}

// CheckChoice records a value that is neither empty nor one of those allowed.
func (ps *Problems) CheckChoice(field, value string, allowed ...string) {
	if value != "" && !slices.Contains(allowed, value) {
		ps.Add(field, "%.64q is not one of %v", value, allowed)
	}
}

// Err joins one [*resilient.ValidationError] for each fault. It is nil if there is none.
func (ps Problems) Err() error {
	errs := make([]error, len(ps))
	for i, p := range ps {
		errs[i] = &p
	}
	return errors.Join(errs...)
}

// Problems returns everything that is wrong with the rule.
func (s Spec) Problems() Problems {
	var ps Problems
	if s.Protocol == "" {
		ps.Add("protocol", "it is required")
	}
	ps.CheckChoice("protocol", s.Protocol, Protocols...)
	for _, n := range s.numberFields() {
		if n.value.IsSet() && !n.allowed && slices.Contains(Protocols, s.Protocol) {
			ps.Add(n.name, "it belongs to %s, and the protocol is %s", n.belongsTo, s.Protocol)
		}
	}
	hasStart, hasEnd := s.PortRangeStart.IsSet(), s.PortRangeEnd.IsSet()
	if s.HasPorts() && hasStart && !hasEnd {
		ps.Add("portRangeEnd", "it is required with portRangeStart; for one port, give both the same value")
	}
	if s.HasPorts() && hasEnd && !hasStart {
		ps.Add("portRangeStart", "it is required with portRangeEnd; for one port, give both the same value")
	}
	return append(ps, s.ValueProblems()...)
}

var macPattern = regexp.MustCompile(`^[[:xdigit:]]{2}(:[[:xdigit:]]{2}){5}$`)

// ValueProblems returns the faults that do not depend on a field which is unset, so it suits a patch too.
func (s Spec) ValueProblems() Problems {
	var ps Problems
	if !utf8.ValidString(s.Name) {
		ps.Add("name", "it is not valid UTF-8")
	}
	ps.CheckChoice("type", s.Direction, ingress, egress)
	ps.CheckChoice("ipVersion", s.IPVersion, ipv4, ipv6)
	if mac, ok := s.SourceMAC.Get(); ok && !macPattern.MatchString(mac) {
		ps.Add("sourceMac", "%.64q is not a MAC address such as aa:bb:cc:dd:ee:ff", mac)
	}
	s.checkAddresses(&ps)
	for _, n := range s.numberFields() {
		if v, ok := n.value.Get(); ok && (v < n.low || v > n.high) {
			ps.Add(n.name, "%d is not between %d and %d", v, n.low, n.high)
		}
	}
	start, end := s.PortRangeStart.Or(0), s.PortRangeEnd.Or(0)
	if end > 0 && start > end {
		ps.Add("portRangeEnd", "%d is below portRangeStart, %d", end, start)
	}
	return ps
}

// checkAddresses requires the addresses to be readable, and of the rule's one family.
func (s Spec) checkAddresses(ps *Problems) {
	var family, because string
	switch {
	case s.IPVersion == ipv4 || s.IPVersion == ipv6:
		family, because = s.IPVersion, "ipVersion is "+s.IPVersion
	case s.Protocol == icmpv6:
		family, because = ipv6, "ICMPv6 runs over IPv6"
	}
	check := func(field string, address drift.Optional[string]) {
		text, given := address.Get()
		if !given {
			return
		}
		_, valid := ParseBlock(text)
		switch {
		case !valid:
			ps.Add(field, "%.64q is not an IP address or CIDR block", text)
		case isUnspecified(text):
			ps.Add(field, "%s is one address, which no host has: for any, write %s/0", text, text)
		case family == "":
			family = familyOf(text)
			because = field + " is " + family
		case familyOf(text) != family:
			ps.Add(field, "%s is %s, but %s", text, familyOf(text), because)
		}
	}
	check("sourceIp", s.SourceIP)
	check("targetIp", s.TargetIP)
}

// isUnspecified reports whether text is 0.0.0.0 or ::, with no length of a prefix.
func isUnspecified(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && address.IsUnspecified()
}

// SpellOutUnspecified turns a bare 0.0.0.0 or ::, which an existing rule may have, into a valid spelling of that one address.
func SpellOutUnspecified(address drift.Optional[string]) drift.Optional[string] {
	if !isUnspecified(address.Or("")) {
		return address
	}
	block, _ := ParseBlock(address.Or(""))
	return drift.Some(block.String())
}

type numberField struct {
	name      string
	value     drift.Optional[int]
	low, high int
	allowed   bool // The rule's protocol has this field.
	belongsTo string
}

func (s Spec) numberFields() [4]numberField {
	const icmpProtocols, portProtocols = "ICMP and ICMPv6", "TCP and UDP"
	return [4]numberField{
		{"icmpType", s.ICMPType, 0, 254, s.isICMP(), icmpProtocols},
		{"icmpCode", s.ICMPCode, 0, 254, s.isICMP(), icmpProtocols},
		{"portRangeStart", s.PortRangeStart, 1, 65535, s.HasPorts(), portProtocols},
		{"portRangeEnd", s.PortRangeEnd, 1, 65535, s.HasPorts(), portProtocols},
	}
}
