package steady

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/steady-sdk/steady/internal/rest"
)

// ruleMaxSet is the most rules that one call takes.
const ruleMaxSet = 10_000

// Validate reports everything in the rule that the API would refuse. The result
// joins one [*ValidationError] for each fault, whose Field is the JSON name.
func (s FirewallRuleSpec) Validate() error { return s.problems().err("") }

// Validate reports the values that no rule can have. [FirewallService.Patch]
// also checks the rule that the patch would leave.
func (p FirewallRulePatch) Validate() error {
	found := p.apply(FirewallRuleSpec{}).valueProblems()
	if p.Direction == Some[Direction]("") {
		found.add("type", "it is empty; use null for the default")
	}
	if p.IPVersion == Some[IPVersion]("") {
		found.add("ipVersion", "it is empty; use null to derive it")
	}
	return found.err("")
}

// ValidateRules is [FirewallRuleSpec.Validate] for a set of at most 10,000
// rules. A Field then reads like "rules[2].icmpType".
func ValidateRules(rules []FirewallRuleSpec) error {
	if len(rules) > ruleMaxSet {
		return rest.Invalid("rules", "there are %d, and the limit is %d", len(rules), ruleMaxSet)
	}
	var errs []error
	for i, s := range rules {
		errs = append(errs, s.problems().list(fmt.Sprintf("rules[%d].", i))...)
	}
	return errors.Join(errs...)
}

type ruleProblems []ValidationError

func (ps *ruleProblems) add(field, format string, args ...any) {
	*ps = append(*ps, ValidationError{Field: field, Reason: fmt.Sprintf(format, args...)})
}

func (ps ruleProblems) list(prefix string) []error {
	errs := make([]error, len(ps))
	for i, p := range ps {
		errs[i] = &ValidationError{Field: prefix + p.Field, Reason: p.Reason}
	}
	return errs
}

func (ps ruleProblems) err(prefix string) error { return errors.Join(ps.list(prefix)...) }

func ruleNotOneOf[T ~string](v T, allowed ...T) string {
	return fmt.Sprintf("%.64q is not one of %v", v, allowed)
}

// ruleCheckChoice lets an empty value pass.
func ruleCheckChoice[T ~string](ps *ruleProblems, field string, v T, allowed ...T) {
	if v != "" && !slices.Contains(allowed, v) {
		ps.add(field, "%s", ruleNotOneOf(v, allowed...))
	}
}

type ruleNumber struct {
	field     string
	value     Optional[int]
	low, high int
	allowed   bool // by the protocol
	belongsTo string
}

func (s FirewallRuleSpec) numbers() []ruleNumber {
	const icmp, ports = "ICMP and ICMPv6", "TCP and UDP"
	return []ruleNumber{
		{"icmpType", s.ICMPType, 0, 254, s.Protocol.isICMP(), icmp},
		{"icmpCode", s.ICMPCode, 0, 254, s.Protocol.isICMP(), icmp},
		{"portRangeStart", s.PortRangeStart, 1, 65535, s.Protocol.hasPorts(), ports},
		{"portRangeEnd", s.PortRangeEnd, 1, 65535, s.Protocol.hasPorts(), ports},
	}
}

var ruleMAC = regexp.MustCompile(`^[[:xdigit:]]{2}(:[[:xdigit:]]{2}){5}$`)

// ruleBlock reads an address or a CIDR block as the set of addresses that it covers.
func ruleBlock(s string) (netip.Prefix, bool) {
	if !strings.Contains(s, "/") {
		addr, err := netip.ParseAddr(s)
		return netip.PrefixFrom(addr, addr.BitLen()), err == nil && addr.Zone() == ""
	}
	block, err := netip.ParsePrefix(s)
	return block.Masked(), err == nil
}

// valueProblems are those that do not depend on the protocol, nor on a field that is unset.
func (s FirewallRuleSpec) valueProblems() (ps ruleProblems) {
	if !utf8.ValidString(s.Name) {
		ps.add("name", "it is not valid UTF-8")
	}
	ruleCheckChoice(&ps, "type", s.Direction, DirectionIngress, DirectionEgress)
	ruleCheckChoice(&ps, "ipVersion", s.IPVersion, IPVersion4, IPVersion6)
	if mac, ok := s.SourceMAC.Get(); ok && !ruleMAC.MatchString(mac) {
		ps.add("sourceMac", "%.64q is not a MAC address such as aa:bb:cc:dd:ee:ff", mac)
	}
	family, decidedBy := s.IPVersion, "ipVersion"
	checkAddress := func(field string, address Optional[string]) {
		text, given := address.Get()
		_, valid := ruleBlock(text)
		switch is := ruleVersion("", text, ""); {
		case !given:
		case !valid:
			ps.add(field, "%.64q is not an IP address or CIDR block", text)
		case family != IPVersion4 && family != IPVersion6:
			family, decidedBy = is, field
		case is != family:
			ps.add(field, "%s is %s, but %s is %s", text, is, decidedBy, family)
		}
	}
	checkAddress("sourceIp", s.SourceIP)
	checkAddress("targetIp", s.TargetIP)
	for _, n := range s.numbers() {
		if v, ok := n.value.Get(); ok && (v < n.low || v > n.high) {
			ps.add(n.field, "%d is not between %d and %d", v, n.low, n.high)
		}
	}
	if start, end := s.PortRangeStart, s.PortRangeEnd; start.IsSet() && end.Or(0) > 0 && start.Or(0) > end.Or(0) {
		ps.add("portRangeEnd", "%d is below portRangeStart, %d", end, start)
	}
	return ps
}

func (s FirewallRuleSpec) problems() (ps ruleProblems) {
	if s.Protocol == "" {
		ps.add("protocol", "it is required")
	}
	ruleCheckChoice(&ps, "protocol", s.Protocol, ruleProtocols...)
	for _, n := range s.numbers() {
		if n.value.IsSet() && !n.allowed && slices.Contains(ruleProtocols, s.Protocol) {
			ps.add(n.field, "it belongs to %s, and the protocol is %s", n.belongsTo, s.Protocol)
		}
	}
	switch start, end := s.PortRangeStart.IsSet(), s.PortRangeEnd.IsSet(); {
	case !s.Protocol.hasPorts():
	case start && !end:
		ps.add("portRangeEnd", "it is required with portRangeStart; for one port, give both the same value")
	case end && !start:
		ps.add("portRangeStart", "it is required with portRangeEnd; for one port, give both the same value")
	}
	return append(ps, s.valueProblems()...)
}

// validateOn reports what the patch would break. A fault that the rule has already is the server's business.
func (p FirewallRulePatch) validateOn(s FirewallRuleSpec) error {
	before := s.problems()
	return slices.DeleteFunc(p.apply(s).problems(), func(e ValidationError) bool { return slices.Contains(before, e) }).err("")
}
