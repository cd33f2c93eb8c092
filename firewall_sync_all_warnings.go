package steady

import (
	"fmt"
	"slices"
)

// addWarnings marks the steps that widen, and warns of the NICs and groups that the steps change.
func (p *accountPlan) addWarnings() {
	isChanged, isReached := map[*node]bool{}, map[*node]bool{}
	for _, step := range p.Steps {
		p.warn(step.subject, step.markWidening())
		if step.Kind == FirewallUpdateGroup || (step.Kind == FirewallUpdateNIC && !step.changesFilter) {
			continue
		}
		isFirstStep := !isChanged[step.subject]
		isChanged[step.subject] = true
		if isFirstStep && step.Subject.Kind == objectGroup && step.Kind != FirewallDeleteGroup {
			p.warn(step.subject, RuleWarnings(step.subject.after.rules))
		}
		for _, nic := range step.subject.before.nics {
			isReached[nic] = true
		}
	}
	for _, nic := range p.nics {
		switch {
		case isChanged[nic]:
			p.warn(nic, nic.firewallAt(afterPlan).openedSince(nic.firewallAt(beforePlan)))
			p.warn(nic, nic.firewallAt(afterPlan).warnings())
		case isReached[nic]:
			p.warn(nic, nic.firewallAt(afterPlan).blockedSince(nic.firewallAt(beforePlan)))
		}
		p.warn(nic, stillAttached(nic.unwanted, nic.server.after.groups, "its server"))
		p.warn(nic, stillAttached(nic.server.unwanted, nic.after.groups, "the NIC itself"))
	}
}

func (p *accountPlan) warn(subject *node, warnings []FirewallWarning) {
	p.Warnings = append(p.Warnings, about(subject, warnings)...)
}

// markWidening sets Widens, and returns the warning that goes with it.
func (s *FirewallStep) markWidening() []FirewallWarning {
	var warnings []FirewallWarning
	switch {
	case !s.mayOpen:
	case s.Kind == FirewallSyncRules:
		warnings = s.Rules.markWidening(s.subject.firewallAt(beforePlan))
	case s.Kind == FirewallUpdateNIC, slices.ContainsFunc(s.subject.after.nics, s.group.widens):
		warnings = []FirewallWarning{widensWarning(s.Description)}
	}
	s.Widens = len(warnings) > 0
	return warnings
}

// widens reports whether the group, as the plan leaves it, allows traffic that a NIC blocks now.
func (n *node) widens(nic *node) bool {
	return slices.ContainsFunc(n.after.rules, nic.firewallAt(beforePlan).blocksSomeOf())
}

// stillAttached reports the groups that are taken off in one place, and reach a NIC through another.
func stillAttached(detached, attached []*node, through string) []FirewallWarning {
	var warnings []FirewallWarning
	for _, group := range detached {
		if slices.Contains(attached, group) {
			warnings = append(warnings, FirewallWarning{Code: "still-attached", Message: fmt.Sprintf("%s still applies, through %s", group, through)})
		}
	}
	return warnings
}
