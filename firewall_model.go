package steady

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/internal/ruleset"
	"github.com/steady-sdk/steady/internal/traffic"
)

// This file is the one model of what a NIC lets through. The syncs, their warnings and the audit all ask it.

// ruleDirections are those that a rule can have.
var ruleDirections = []Direction{DirectionIngress, DirectionEgress}

// filter is the setting of a NIC's firewall. All traffic passes in a direction that it does not filter.
type filter struct {
	active    bool
	direction Direction
}

// everyDirection stands in for the setting where rules are judged apart from any NIC, as a group's are.
var everyDirection = filter{true, DirectionBidirectional}

func newFilter(active bool, direction Direction) filter {
	return filter{active, cmp.Or(direction, DirectionIngress)}
}

func (n *NIC) filter() filter { return newFilter(n.FirewallActive, n.FirewallDirection) }

// with returns the setting after a change, which keeps what it leaves absent or empty.
func (f filter) with(active Optional[bool], direction Direction) filter {
	return filter{active.Or(f.active), cmp.Or(direction, f.direction)}
}

// covers reports whether the firewall filters a direction while it is on.
func (f filter) covers(direction Direction) bool {
	return f.direction == DirectionBidirectional || f.direction == cmp.Or(direction, DirectionIngress)
}

func (f filter) filters(direction Direction) bool { return f.active && f.covers(direction) }

// opens returns the directions that f filters, and after does not.
func (f filter) opens(after filter) []Direction {
	var opened []Direction
	for _, direction := range ruleDirections {
		if f.filters(direction) && !after.filters(direction) {
			opened = append(opened, direction)
		}
	}
	return opened
}

// whyNoEffect says why a rule changes nothing under this setting. It returns "" if it does.
func (f filter) whyNoEffect(rule FirewallRule) string {
	switch {
	case rule.fields().MatchesNothing():
		return fmt.Sprintf("%s does not run over %s", rule.Protocol, rule.version())
	case !rule.InEffect():
		return "its creation failed"
	case !f.active:
		return "the NIC's firewall is off"
	case !f.covers(rule.Direction):
		return "the NIC's firewall filters only " + rest.Printable(string(f.direction)) + " traffic"
	}
	return ""
}

// RulesInEffect returns what these rules allow, in a form that a sync takes. It leaves out each rule
// whose create has FAILED, which allows nothing. The result is never nil.
func RulesInEffect(rules []*FirewallRule) []FirewallRuleSpec {
	specs := []FirewallRuleSpec{}
	for _, rule := range rules {
		if rule == nil || !rule.InEffect() {
			continue
		}
		spec := rule.FirewallRuleSpec
		spec.SourceIP, spec.TargetIP = ruleset.SpellOutUnspecified(spec.SourceIP), ruleset.SpellOutUnspecified(spec.TargetIP)
		specs = append(specs, spec)
	}
	return specs
}

// firewall is all that decides which traffic a NIC lets through. It holds only rules that are in effect.
type firewall struct {
	filter
	own []FirewallRuleSpec
	// inherited are the rules of the NIC's groups, and of its server's.
	inherited []FirewallRuleSpec
}

// blocks reports whether no traffic at all passes in a direction.
func (f firewall) blocks(direction Direction) bool {
	allowsSome := func(rule FirewallRuleSpec) bool {
		return cmp.Or(rule.Direction, DirectionIngress) == direction && !rule.fields().MatchesNothing()
	}
	return f.filters(direction) && !slices.ContainsFunc(f.own, allowsSome) && !slices.ContainsFunc(f.inherited, allowsSome)
}

// blocksSomeOf returns a function that reports whether the firewall blocks any of the traffic that a rule allows.
func (f firewall) blocksSomeOf() func(FirewallRuleSpec) bool {
	allowed := traffic.NewSet(trafficOf(slices.Concat(f.own, f.inherited)))
	return func(rule FirewallRuleSpec) bool {
		fields := rule.fields()
		return f.filters(rule.Direction) && !fields.MatchesNothing() && !allowed.Covers(fields.Traffic())
	}
}

func trafficOf(rules []FirewallRuleSpec) []traffic.Rule {
	allowed := make([]traffic.Rule, len(rules))
	for i, rule := range rules {
		allowed[i] = rule.fields().Traffic()
	}
	return allowed
}
