package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/cmd/steady/internal/input"
)

// Warning is something that is allowed, and probably not meant.
type Warning struct {
	// Code is released for good.
	Code string
	// Subject is the NIC or group, if there are several.
	Subject string
	Message string
	// Drift says that the file is not in force, although there may be nothing to write.
	Drift bool
}

var ruleDirections = []steady.Direction{steady.DirectionIngress, steady.DirectionEgress}

// Settings say which traffic a NIC's firewall filters.
type Settings struct {
	Active    bool
	Direction steady.Direction
}

// SettingsOf returns a NIC's settings, with the API's default filled in.
func SettingsOf(nic *steady.NIC) Settings {
	return Settings{nic.FirewallActive, cmp.Or(nic.FirewallDirection, steady.DirectionIngress)}
}

func (s Settings) filters(direction steady.Direction) bool {
	return s.Active && (s.Direction == direction || s.Direction == steady.DirectionBidirectional)
}

// Changes describes each way in which after differs.
func (s Settings) Changes(after Settings) []string {
	var changes []string
	switch {
	case after.Active && !s.Active:
		changes = append(changes, "turn the firewall on")
	case s.Active && !after.Active:
		changes = append(changes, "turn the firewall off")
	}
	if after.Direction != s.Direction {
		changes = append(changes, fmt.Sprintf("filter %s traffic instead of %s", lower(after.Direction), lower(s.Direction)))
	}
	return changes
}

func lower(direction steady.Direction) string { return strings.ToLower(string(direction)) }

// Two of the codes of [steady.FirewallWarning].
const (
	firewallOff      = "firewall-off"
	blocksEverything = "blocks-everything"
)

// Warnings converts the SDK's warnings about one subject.
func Warnings(subject string, found []steady.FirewallWarning) []Warning {
	var warnings []Warning
	for _, w := range found {
		warnings = append(warnings, Warning{Code: w.Code, Subject: subject, Message: w.Message, Drift: w.Code == firewallOff})
	}
	return warnings
}

// RuleWarnings are about a NIC's own rules under its settings. They leave out
// that it blocks everything, which also depends on its groups.
func (s Settings) RuleWarnings(subject string, rules []steady.FirewallRuleSpec) []Warning {
	found := steady.NICWarnings(s.Active, s.Direction, rules)
	return Warnings(subject, slices.DeleteFunc(found, func(w steady.FirewallWarning) bool { return w.Code == blocksEverything }))
}

// blocks reports whether no traffic at all passes in a direction.
func (s Settings) blocks(direction steady.Direction, rules []steady.FirewallRuleSpec) bool {
	allows := func(rule steady.FirewallRuleSpec) bool {
		return cmp.Or(rule.Direction, steady.DirectionIngress) == direction
	}
	return s.filters(direction) && !slices.ContainsFunc(rules, allows)
}

// changeWarnings reports a direction that a plan blocks altogether, and one that it stops filtering.
func (nic *node) changeWarnings() []Warning {
	before, after := slices.Clone(nic.before.rules), slices.Clone(nic.after.rules)
	for _, group := range nic.groupsBefore() {
		before = append(before, group.before.rules...)
	}
	for _, group := range nic.groupsAfter() {
		after = append(after, group.after.rules...)
	}
	var warnings []Warning
	for _, direction := range ruleDirections {
		if nic.after.blocks(direction, after) && !nic.before.blocks(direction, before) {
			message := fmt.Sprintf("no rule or group allows any %s traffic, so the firewall will block all of it", lower(direction))
			warnings = append(warnings, Warning{Code: blocksEverything, Subject: nic.String(), Message: message})
		}
		if nic.before.filters(direction) && !nic.after.filters(direction) {
			message := fmt.Sprintf("%s traffic will no longer be filtered, so all of it will pass", lower(direction))
			warnings = append(warnings, Warning{Code: "opens-everything", Subject: nic.String(), Message: message})
		}
	}
	return warnings
}

// warnings are those of the NICs that the file lists, and of any other that the plan blocks.
func (m *model) warnings() []Warning {
	var warnings []Warning
	for _, nic := range m.nics {
		warnings = append(warnings, nic.changeWarnings()...)
		if !nic.listed || (nic.offAsWanted && len(nic.after.rules) == 0) {
			continue
		}
		for _, w := range nic.after.RuleWarnings(nic.String(), nic.after.rules) {
			w.Drift = w.Drift && !nic.offAsWanted
			warnings = append(warnings, w)
		}
	}
	return warnings
}

// FileWarnings are those that a file shows by itself.
func FileWarnings(file *input.Firewall) []Warning {
	warnings := Warnings("", steady.RuleWarnings(file.Rules))
	for _, dc := range file.Datacenters {
		for _, group := range dc.Groups {
			subject := fmt.Sprintf("group %s/%s", key(dc.Ref), key(group.Ref))
			warnings = append(warnings, Warnings(subject, steady.RuleWarnings(group.Rules))...)
		}
		for _, server := range dc.Servers {
			for _, nic := range server.NICs {
				if len(nic.Rules) == 0 {
					continue
				}
				// What the file does not state is taken to be no obstacle.
				settings := Settings{nic.FirewallActive.Or(true), cmp.Or(nic.FirewallDirection, steady.DirectionBidirectional)}
				subject := fmt.Sprintf("NIC %s/%s/%s", key(dc.Ref), key(server.Ref), key(nic.Ref))
				warnings = append(warnings, settings.RuleWarnings(subject, nic.Rules)...)
			}
		}
	}
	return warnings
}
