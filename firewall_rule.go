package steady

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/internal/ruleset"
)

// Protocol is what a firewall rule lets through. It cannot be changed once the rule exists.
type Protocol string

// The protocols. Ports belong to TCP and UDP, ICMP types and codes to ICMP and ICMPv6.
const (
	ProtocolTCP    Protocol = "TCP"
	ProtocolUDP    Protocol = "UDP"
	ProtocolICMP   Protocol = "ICMP"
	ProtocolICMPv6 Protocol = "ICMPv6"
	ProtocolGRE    Protocol = "GRE"
	ProtocolVRRP   Protocol = "VRRP"
	ProtocolESP    Protocol = "ESP"
	ProtocolAH     Protocol = "AH"
	ProtocolAny    Protocol = "ANY"
)

// ParseProtocol returns the protocol that s names, in any letter case.
func ParseProtocol(s string) (Protocol, error) {
	for _, name := range ruleset.Protocols {
		if strings.EqualFold(s, name) {
			return Protocol(name), nil
		}
	}
	return "", rest.Invalid("protocol", "%.64q is not one of %v", s, ruleset.Protocols)
}

// Direction is the way that traffic goes. The API calls it a rule's type.
type Direction string

// The directions. Only a NIC's firewall can be bidirectional, not a rule.
const (
	DirectionIngress       Direction = "INGRESS"
	DirectionEgress        Direction = "EGRESS"
	DirectionBidirectional Direction = "BIDIRECTIONAL"
)

// IPVersion is the one address family that a rule covers.
type IPVersion string

// The IP versions.
const (
	IPVersion4 IPVersion = "IPv4"
	IPVersion6 IPVersion = "IPv6"
)

// FirewallRuleSpec is a whole rule. An Optional that is absent or null allows
// anything, and zero is a value: ICMPType Some(0) allows echo replies only.
// Its JSON form is the API's, and decoding refuses any other key. Package rulefile reads the files that people write.
type FirewallRuleSpec struct {
	Name      string    `json:"name,omitempty"`
	Protocol  Protocol  `json:"protocol,omitempty"`  // required
	Direction Direction `json:"type,omitempty"`      // default ingress
	IPVersion IPVersion `json:"ipVersion,omitempty"` // default: that of the addresses, or else IPv6 for ICMPv6 and IPv4 for the rest

	SourceMAC Optional[string] `json:"sourceMac,omitzero"` // aa:bb:cc:dd:ee:ff
	SourceIP  Optional[string] `json:"sourceIp,omitzero"`  // an address or CIDR block
	TargetIP  Optional[string] `json:"targetIp,omitzero"`

	ICMPType       Optional[int] `json:"icmpType,omitzero"` // 0 to 254
	ICMPCode       Optional[int] `json:"icmpCode,omitzero"`
	PortRangeStart Optional[int] `json:"portRangeStart,omitzero"` // 1 to 65535; give both ends or neither
	PortRangeEnd   Optional[int] `json:"portRangeEnd,omitzero"`

	// CreateKey, if set, makes Create adopt the rule that an earlier call with
	// this key made on the same owner, as long as that rule exists and IONOS
	// keeps the request. It is no part of the rule, and only Create and StartCreate use it.
	CreateKey string `json:"-"`
}

// FirewallRulePatch changes some fields of a rule: absent keeps a field, and null
// clears it or restores its default. It has no protocol, which cannot be changed.
type FirewallRulePatch struct {
	Name      Optional[string]    `json:"name,omitzero"`
	Direction Optional[Direction] `json:"type,omitzero"`
	IPVersion Optional[IPVersion] `json:"ipVersion,omitzero"`

	SourceMAC Optional[string] `json:"sourceMac,omitzero"`
	SourceIP  Optional[string] `json:"sourceIp,omitzero"`
	TargetIP  Optional[string] `json:"targetIp,omitzero"`

	ICMPType       Optional[int] `json:"icmpType,omitzero"`
	ICMPCode       Optional[int] `json:"icmpCode,omitzero"`
	PortRangeStart Optional[int] `json:"portRangeStart,omitzero"`
	PortRangeEnd   Optional[int] `json:"portRangeEnd,omitzero"`
}

// FirewallRule is a rule that exists. The API reports a field that allows anything as null.
type FirewallRule struct {
	ID string `json:"id"`
	FirewallRuleSpec
	State      string    `json:"state,omitempty"` // "AVAILABLE", "BUSY" while a write is pending, or another of the API's
	CreatedAt  time.Time `json:"createdAt,omitzero"`
	ModifiedAt time.Time `json:"modifiedAt,omitzero"`
}

// InEffect is false for a rule whose create has FAILED. IONOS may go on listing it, but it lets nothing through.
func (r FirewallRule) InEffect() bool { return r.State != ionos.StateFailed }

// String returns the rule on one line, safe for a terminal.
func (r FirewallRule) String() string {
	return r.FirewallRuleSpec.String() + " [" + rest.Printable(r.ID) + "]"
}

// String returns the rule on one line, safe for a terminal:
//
//	"ssh" INGRESS IPv4 TCP port 22 from 10.0.0.0/8
func (s FirewallRuleSpec) String() string {
	var words []string
	if s.Name != "" {
		words = append(words, strconv.Quote(s.Name))
	}
	add := func(label string, given bool, v any) {
		if given {
			words = append(words, label+rest.Printable(fmt.Sprint(v)))
		}
	}
	add("", true, cmp.Or(s.Direction, DirectionIngress))
	add("", true, s.version())
	add("", true, s.Protocol)
	start, end := s.PortRangeStart, s.PortRangeEnd
	add("port ", start.IsSet() && start == end, start)
	add("ports ", start.OrNull() != end.OrNull(), start.String()+"-"+end.String())
	add("type ", s.ICMPType.IsSet(), s.ICMPType)
	add("code ", s.ICMPCode.IsSet(), s.ICMPCode)
	add("from ", s.SourceIP.IsSet(), s.SourceIP)
	add("from MAC ", s.SourceMAC.IsSet(), s.SourceMAC)
	add("to ", s.TargetIP.IsSet(), s.TargetIP)
	return strings.Join(words, " ")
}

// fields returns the rule in the form that package ruleset works on.
func (s FirewallRuleSpec) fields() ruleset.Spec {
	return ruleset.Spec{
		Name: s.Name, Protocol: string(s.Protocol), Direction: string(s.Direction), IPVersion: string(s.IPVersion),
		SourceMAC: s.SourceMAC, SourceIP: s.SourceIP, TargetIP: s.TargetIP,
		ICMPType: s.ICMPType, ICMPCode: s.ICMPCode, PortRangeStart: s.PortRangeStart, PortRangeEnd: s.PortRangeEnd,
	}
}

func fieldsOf(specs []FirewallRuleSpec) []ruleset.Spec {
	fields := make([]ruleset.Spec, len(specs))
	for i, spec := range specs {
		fields[i] = spec.fields()
	}
	return fields
}

func (s FirewallRuleSpec) version() IPVersion { return IPVersion(s.fields().Version()) }

func (p FirewallRulePatch) apply(s FirewallRuleSpec) FirewallRuleSpec {
	s.Name = cmp.Or(p.Name, Some(s.Name)).Or("")
	s.Direction = cmp.Or(p.Direction, Some(s.Direction)).Or("")
	s.IPVersion = cmp.Or(p.IPVersion, Some(s.IPVersion)).Or("")
	s.SourceMAC, s.SourceIP, s.TargetIP = cmp.Or(p.SourceMAC, s.SourceMAC), cmp.Or(p.SourceIP, s.SourceIP), cmp.Or(p.TargetIP, s.TargetIP)
	s.ICMPType, s.ICMPCode = cmp.Or(p.ICMPType, s.ICMPType), cmp.Or(p.ICMPCode, s.ICMPCode)
	s.PortRangeStart, s.PortRangeEnd = cmp.Or(p.PortRangeStart, s.PortRangeStart), cmp.Or(p.PortRangeEnd, s.PortRangeEnd)
	return s
}

// maxRules is the most rules that one call takes.
const maxRules = 10_000

// Validate reports everything in the rule that the API would refuse. The result
// joins one [*ValidationError] for each fault, whose Field is the JSON name.
func (s FirewallRuleSpec) Validate() error { return s.fields().Problems().Err() }

// Validate reports the values that no rule can have. [FirewallService.Patch]
// also checks the rule that the patch would leave.
func (p FirewallRulePatch) Validate() error {
	problems := p.apply(FirewallRuleSpec{}).fields().ValueProblems()
	if p.Direction == Some[Direction]("") {
		problems.Add("type", "it is empty; use null for the default")
	}
	if p.IPVersion == Some[IPVersion]("") {
		problems.Add("ipVersion", "it is empty; use null to derive it")
	}
	return problems.Err()
}

// ValidateRules is [FirewallRuleSpec.Validate] for a set of at most 10,000
// rules. A Field then reads like "rules[2].icmpType".
func ValidateRules(rules []FirewallRuleSpec) error {
	if len(rules) > maxRules {
		return rest.Invalid("rules", "there are %d, and the limit is %d", len(rules), maxRules)
	}
	var problems ruleset.Problems
	for i, rule := range rules {
		for _, problem := range rule.fields().Problems() {
			problems.Add(fmt.Sprintf("rules[%d].%s", i, problem.Field), "%s", problem.Reason)
		}
	}
	return problems.Err()
}
