package provider

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// In a configuration, null can come from a slip or from a value that was unknown. To the API
// it means "any". This file keeps the one from becoming the other.

// ruleProblems returns what is wrong with one configured rule.
func ruleProblems(rule steadytf.Attributes, spec steady.FirewallRuleSpec) []*steady.ValidationError {
	problems := append(faultsIn[*steady.ValidationError](spec.Validate()), hostBits(rule)...)
	if lacksSource(rule) {
		reason := `an ingress rule states its source. For any, write "0.0.0.0/0", or "::/0" for IPv6`
		problems = append(problems, &steady.ValidationError{Field: "sourceIp", Reason: reason})
	}
	return problems
}

var addressNames = []string{"source_ip", "target_ip"}

// hostBits finds blocks such as 192.0.2.1/3, which usually come from a slip in the length.
func hostBits(rule steadytf.Attributes) []*steady.ValidationError {
	var faults []*steady.ValidationError
	for _, name := range addressNames {
		block, err := netip.ParsePrefix(rule.Text(name))
		if err == nil && block != block.Masked() {
			reason := fmt.Sprintf("%v has host bits set, and stands for all of %v: write that, or %v for the one address", block, block.Masked(), block.Addr())
			faults = append(faults, &steady.ValidationError{Field: ruleFields[name].API, Reason: reason})
		}
	}
	return faults
}

// lacksSource reports whether a rule is known to be open to every sender without saying so. ICMP rules may be.
func lacksSource(rule steadytf.Attributes) bool {
	isIngress := rule["type"] == nil || rule["type"] == string(steady.DirectionIngress)
	protocol := steady.Protocol(rule.Text("protocol"))
	isExempt := protocol == "" || protocol == steady.ProtocolICMP || protocol == steady.ProtocolICMPv6
	return isIngress && !isExempt && rule["source_ip"] == nil && rule["source_mac"] == nil
}

// spellOut gives a rule of an old state, or of the API's, the addresses that its configuration must have.
// They mean the same: "any" is stated, and a block has no host bits.
func spellOut(rule steadytf.Attributes) {
	if lacksSource(rule) {
		rule["source_ip"] = anyAddress(rule)
	}
	for _, name := range addressNames {
		block, err := netip.ParsePrefix(rule.Text(name))
		if err == nil && block != block.Masked() {
			rule[name] = block.Masked().String()
		}
	}
}

// spellOutRule is the upgrade step for the state of one rule.
func spellOutRule(state map[string]any) error {
	spellOut(state)
	return nil
}

// spellOutBlocks is the upgrade step for a state that has rule blocks.
func spellOutBlocks(state map[string]any) error {
	for _, rule := range objects(state["rule"]) {
		spellOut(rule)
	}
	return nil
}

// spelledOut returns a rule of the API's as attributes.
func spelledOut(rule *steady.FirewallRule) steadytf.Attributes {
	document, _ := drift.Document(rule.FirewallRuleSpec) // A rule always encodes.
	attributes := ruleFields.FromAPI(document)
	spellOut(attributes)
	return attributes
}

func anyAddress(rule steadytf.Attributes) string {
	if rule["ip_version"] == string(steady.IPVersion6) || strings.Contains(rule.Text("target_ip"), ":") {
		return "::/0"
	}
	return "0.0.0.0/0"
}

// lostToNull returns an error if a configured rule has a null where the rule that it takes the place of has a limit.
func lostToNull(old steady.FirewallRuleSpec, rule steadytf.Attributes) error {
	protocol := steady.Protocol(rule.Text("protocol"))
	hasPorts := protocol == steady.ProtocolTCP || protocol == steady.ProtocolUDP
	limitsPorts := old.PortRangeStart.Or(1) > 1 || old.PortRangeEnd.Or(65535) < 65535
	if hasPorts && limitsPorts && rule["port_range_start"] == nil {
		return fmt.Errorf("the rule would lose its ports, and allow all of them. If that is meant, give the ports 1 to 65535.\n\nThe rule is now: %v", old)
	}
	// In a rule for the other direction, the addresses mean something else.
	wasEgress := old.Direction == steady.DirectionEgress
	isEgress := rule["type"] == string(steady.DirectionEgress)
	if wasEgress != isEgress {
		return nil
	}
	if limitsAddress(old.SourceIP) && rule["source_ip"] == nil {
		return lostAddress("source", old)
	}
	if limitsAddress(old.TargetIP) && rule["target_ip"] == nil {
		return lostAddress("target", old)
	}
	return nil
}

func limitsAddress(address steady.Optional[string]) bool {
	return address.IsSet() && !strings.HasSuffix(address.Or(""), "/0")
}

func lostAddress(end string, old steady.FirewallRuleSpec) error {
	return fmt.Errorf("the rule would lose its %s, and allow any. If that is meant, write \"0.0.0.0/0\" or \"::/0\".\n\nThe rule is now: %v", end, old)
}
