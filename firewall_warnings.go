package steady

import (
	"cmp"
	"fmt"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/internal/ruleset"
	"github.com/steady-sdk/steady/internal/traffic"
)

// FirewallWarning tells of rules or settings that are valid, and probably not what was meant.
type FirewallWarning struct {
	// Code is one of "firewall-off", "blocks-everything", "no-effect" and "shadowed".
	Code    string            `json:"code"`
	Message string            `json:"message"`        // It is safe for a terminal.
	Rule    *FirewallRuleSpec `json:"rule,omitempty"` // It is nil for a warning about the NIC.
}

// String returns the message.
func (w FirewallWarning) String() string { return w.Message }

// RuleWarnings reports the rules that can match no packet ("no-effect"), and those
// whose traffic the other rules allow anyway ("shadowed"). It makes no request.
func RuleWarnings(rules []FirewallRuleSpec) []FirewallWarning {
	var warnings []FirewallWarning
	for _, rule := range rules {
		if rule.fields().MatchesNothing() {
			message := fmt.Sprintf("rule %s has no effect: %s does not run over %s", rule, rule.Protocol, rule.version())
			warnings = append(warnings, FirewallWarning{Code: "no-effect", Message: message, Rule: &rule})
		}
	}
	for _, shadow := range traffic.Shadowed(ruleset.TrafficOf(fieldsOf(rules))) {
		rule := rules[shadow.Rule]
		message := fmt.Sprintf("rule %s adds nothing: its traffic is allowed by %s", rule, rules[shadow.By[0]])
		if len(shadow.By) > 1 {
			message += fmt.Sprintf(" and %d more", len(shadow.By)-1)
		}
		warnings = append(warnings, FirewallWarning{Code: "shadowed", Message: message, Rule: &rule})
	}
	return warnings
}

// NICWarnings is [RuleWarnings] for the rules of a NIC with these firewall settings.
// It also reports a firewall that is off ("firewall-off"), a filtered direction for
// which there is no rule ("blocks-everything"), and a rule for a direction that is
// not filtered ("no-effect"). It does not know the NIC's security groups.
func NICWarnings(firewallActive bool, filtered Direction, rules []FirewallRuleSpec) []FirewallWarning {
	var warnings []FirewallWarning
	if !firewallActive {
		warnings = append(warnings, FirewallWarning{Code: "firewall-off", Message: "the NIC's firewall is off, so its rules have no effect and all traffic passes"})
	}
	hasRule := map[Direction]bool{}
	for _, rule := range rules {
		direction := cmp.Or(rule.Direction, DirectionIngress)
		hasRule[direction] = hasRule[direction] || !rule.fields().MatchesNothing()
		if !ruleset.Filters(string(filtered), string(direction)) {
			message := fmt.Sprintf("rule %s has no effect: the NIC's firewall filters only %s traffic", rule, rest.Printable(string(cmp.Or(filtered, DirectionIngress))))
			warnings = append(warnings, FirewallWarning{Code: "no-effect", Message: message, Rule: &rule})
		}
	}
	for _, direction := range []Direction{DirectionIngress, DirectionEgress} {
		if firewallActive && ruleset.Filters(string(filtered), string(direction)) && !hasRule[direction] {
			message := fmt.Sprintf("the NIC has no %[1]s rule, so its firewall blocks all %[1]s traffic that no security group allows", direction)
			warnings = append(warnings, FirewallWarning{Code: "blocks-everything", Message: message})
		}
	}
	return append(warnings, RuleWarnings(rules)...)
}
