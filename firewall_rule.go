package steady

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/steady-sdk/steady/internal/rest"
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

var ruleProtocols = []Protocol{
	ProtocolTCP, ProtocolUDP, ProtocolICMP, ProtocolICMPv6, ProtocolGRE, ProtocolVRRP, ProtocolESP, ProtocolAH, ProtocolAny,
}

// ParseProtocol returns the protocol that s names, in any letter case.
func ParseProtocol(s string) (Protocol, error) {
	for _, p := range ruleProtocols {
		if strings.EqualFold(s, string(p)) {
			return p, nil
		}
	}
	return "", rest.Invalid("protocol", "%s", ruleNotOneOf(Protocol(s), ruleProtocols...))
}

func (p Protocol) hasPorts() bool { return p == ProtocolTCP || p == ProtocolUDP }
func (p Protocol) isICMP() bool   { return p == ProtocolICMP || p == ProtocolICMPv6 }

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
// Its JSON form is the API's.
type FirewallRuleSpec struct {
	Name      string    `json:"name,omitempty"`
	Protocol  Protocol  `json:"protocol,omitempty"`  // required
	Direction Direction `json:"type,omitempty"`      // default ingress
	IPVersion IPVersion `json:"ipVersion,omitempty"` // default: that of the addresses, or else IPv4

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

func (s FirewallRuleSpec) version() IPVersion {
	return ruleVersion(string(s.IPVersion), s.SourceIP.Or(""), s.TargetIP.Or(""))
}

// ruleVersion is the family that a rule covers, stated or not.
func ruleVersion(stated, source, target string) IPVersion {
	if stated != "" {
		return IPVersion(stated)
	} else if strings.Contains(cmp.Or(source, target), ":") {
		return IPVersion6
	}
	return IPVersion4
}

// replacement is the body of a PUT. Nothing says that PUT resets what it leaves
// out, so every field that the protocol can have is spelt out.
func (s FirewallRuleSpec) replacement() FirewallRulePatch {
	p := FirewallRulePatch{
		Name: Some(s.Name), Direction: Some(cmp.Or(s.Direction, DirectionIngress)), IPVersion: Some(s.version()),
		SourceMAC: s.SourceMAC.OrNull(), SourceIP: s.SourceIP.OrNull(), TargetIP: s.TargetIP.OrNull(),
		ICMPType: s.ICMPType.OrNull(), ICMPCode: s.ICMPCode.OrNull(), PortRangeStart: s.PortRangeStart, PortRangeEnd: s.PortRangeEnd,
	}
	if s.Protocol.hasPorts() {
		p.PortRangeStart, p.PortRangeEnd = p.PortRangeStart.OrNull(), p.PortRangeEnd.OrNull()
	}
	return p
}

// sendable replaces null by the default in the two fields that the API does not declare nullable.
func (p FirewallRulePatch) sendable() FirewallRulePatch {
	if p.Name.IsNull() {
		p.Name = Some("")
	}
	if p.Direction.IsNull() {
		p.Direction = Some(DirectionIngress)
	}
	return p
}

func (p FirewallRulePatch) apply(s FirewallRuleSpec) FirewallRuleSpec {
	s.Name = cmp.Or(p.Name, Some(s.Name)).Or("")
	s.Direction = cmp.Or(p.Direction, Some(s.Direction)).Or("")
	s.IPVersion = cmp.Or(p.IPVersion, Some(s.IPVersion)).Or("")
	s.SourceMAC, s.SourceIP, s.TargetIP = cmp.Or(p.SourceMAC, s.SourceMAC), cmp.Or(p.SourceIP, s.SourceIP), cmp.Or(p.TargetIP, s.TargetIP)
	s.ICMPType, s.ICMPCode = cmp.Or(p.ICMPType, s.ICMPType), cmp.Or(p.ICMPCode, s.ICMPCode)
	s.PortRangeStart, s.PortRangeEnd = cmp.Or(p.PortRangeStart, s.PortRangeStart), cmp.Or(p.PortRangeEnd, s.PortRangeEnd)
	return s
}

// ruleReply is a rule on the wire, standalone or inline.
type ruleReply struct {
	ionosEnvelope[FirewallRuleSpec]
}

func (r *ruleReply) CheckReply() error {
	if err := r.ionosEnvelope.CheckReply(); err != nil || r.Properties.Protocol != "" {
		return err
	}
	return errors.New("a rule has no protocol")
}

func (r *ruleReply) rule() *FirewallRule {
	return &FirewallRule{
		ID: r.ID, FirewallRuleSpec: *r.Properties, State: r.Metadata.State,
		CreatedAt: ionosTime(r.Metadata.CreatedDate), ModifiedAt: ionosTime(r.Metadata.LastModifiedDate),
	}
}

func rulesOf(replies []ruleReply) []*FirewallRule {
	rules := make([]*FirewallRule, len(replies))
	for i := range replies {
		rules[i] = replies[i].rule()
	}
	return rules
}
