package steady

import (
	"fmt"
	"slices"

	"github.com/steady-sdk/steady/internal/traffic"
)

// FirewallWarning tells of rules or settings that are valid, and that deserve a second look.
type FirewallWarning struct {
	// Code is one of "widens", "opens-everything", "blocks-everything", "firewall-off", "no-effect", "shadowed" and "still-attached".
	Code string `json:"code"`
	// Subject is the NIC, server or group, where a call covers several.
	Subject string            `json:"subject,omitempty"`
	Message string            `json:"message"`        // It is safe for a terminal.
	Rule    *FirewallRuleSpec `json:"rule,omitempty"` // It is nil for a warning about the NIC.
}

// String returns the subject and the message. It is safe for a terminal.
func (w FirewallWarning) String() string {
	if w.Subject == "" {
		return w.Message
	}
	return w.Subject + ": " + w.Message
}

// RuleWarnings reports the rules that can match no packet ("no-effect"), and those
// whose traffic the other rules allow anyway ("shadowed"). It makes no request.
func RuleWarnings(rules []FirewallRuleSpec) []FirewallWarning {
	return everyDirection.ruleWarnings(rules)
}

// NICWarnings is [RuleWarnings] for the rules of a NIC with these firewall settings.
// It also reports a firewall that is off ("firewall-off"), a filtered direction for
// which there is no rule ("blocks-everything"), and a rule for a direction that is
// not filtered ("no-effect"). It does not know the NIC's security groups.
func NICWarnings(firewallActive bool, filtered Direction, rules []FirewallRuleSpec) []FirewallWarning {
	return firewall{filter: newFilter(firewallActive, filtered), own: rules}.warnings()
}

// Warnings reports a direction that a NIC filters as it is, and would not filter as wanted ("opens-everything"),
// and one in which it would begin to block all traffic ("blocks-everything"). It makes no request, and so
// does not know the NIC's security groups.
func (wanted NICFirewall) Warnings(nic *NIC) []FirewallWarning {
	before := firewall{filter: nic.filter(), own: RulesInEffect(nic.Rules)}
	after := firewall{filter: before.with(wanted.Active, wanted.Direction), own: wanted.Rules}
	if wanted.KeepRules {
		after.own = before.own
	}
	return slices.Concat(after.openedSince(before), after.blockedSince(before))
}

// warnings are about the firewall as it is.
func (f firewall) warnings() []FirewallWarning {
	var warnings []FirewallWarning
	if !f.active {
		warnings = append(warnings, FirewallWarning{Code: "firewall-off", Message: "the NIC's firewall is off, so its rules have no effect and all traffic passes"})
	}
	blocksNothing := firewall{}
	return slices.Concat(warnings, f.blockedSince(blocksNothing), f.ruleWarnings(f.own))
}

// ruleWarnings are about rules under this setting, as they are while the firewall is on.
func (f filter) ruleWarnings(rules []FirewallRuleSpec) []FirewallWarning {
	f.active = true
	var warnings []FirewallWarning
	for _, rule := range rules {
		if reason := f.whyNoEffect(FirewallRule{FirewallRuleSpec: rule}); reason != "" {
			message := fmt.Sprintf("rule %s has no effect: %s", rule, reason)
			warnings = append(warnings, FirewallWarning{Code: "no-effect", Message: message, Rule: &rule})
		}
	}
	for _, shadow := range traffic.Shadowed(trafficOf(rules)) {
		rule := rules[shadow.Rule]
		message := fmt.Sprintf("rule %s adds nothing: its traffic is allowed by %s", rule, firstOf(rules[shadow.By[0]], len(shadow.By)))
		warnings = append(warnings, FirewallWarning{Code: "shadowed", Message: message, Rule: &rule})
	}
	return warnings
}

// firstOf names several things by the first of them.
func firstOf(first fmt.Stringer, count int) string {
	if count == 1 {
		return first.String()
	}
	return fmt.Sprintf("%s and %d more", first, count-1)
}

// blockedSince reports the directions in which f blocks all traffic, and before did not.
func (f firewall) blockedSince(before firewall) []FirewallWarning {
	var warnings []FirewallWarning
	for _, direction := range ruleDirections {
		if f.blocks(direction) && !before.blocks(direction) {
			message := fmt.Sprintf("the NIC has no %[1]s rule, so its firewall blocks all %[1]s traffic that no security group allows", direction)
			warnings = append(warnings, FirewallWarning{Code: "blocks-everything", Message: message})
		}
	}
	return warnings
}

// openedSince reports the directions that before filtered, and f does not.
func (f firewall) openedSince(before firewall) []FirewallWarning {
	var warnings []FirewallWarning
	for _, direction := range before.opens(f.filter) {
		message := fmt.Sprintf("%s traffic will no longer be filtered, so all of it will pass", direction)
		warnings = append(warnings, FirewallWarning{Code: "opens-everything", Message: message})
	}
	return warnings
}

// widensWarning tells that a change, such as "attach group admin", lets more traffic through.
func widensWarning(change string) FirewallWarning {
	return FirewallWarning{Code: "widens", Message: "traffic that is blocked now will pass: " + change}
}

// about gives each warning a subject.
func about(subject fmt.Stringer, warnings []FirewallWarning) []FirewallWarning {
	for i := range warnings {
		warnings[i].Subject = subject.String()
	}
	return warnings
}
