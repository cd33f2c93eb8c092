// Package traffic reasons about the packets that firewall rules allow. Rules only
// allow, so a set of rules allows the union of what each one does. It does no I/O.
package traffic

import "net/netip"

// Rule is the traffic that one rule allows. A field at its zero value allows
// anything, except that a rule always has one direction and one address family.
// A single packet is a Rule with every field set.
type Rule struct {
	Egress   bool
	IPv6     bool
	Protocol string // It is spelled as the API does, such as "TCP". "ANY" is the same as "".

	SourceMAC      string // It is in lower case.
	Source, Target netip.Prefix

	PortStart, PortEnd int
	ICMPType, ICMPCode *int

	// Inexact says that the rule has a restriction which could not be read. It
	// may allow anything that the other fields do, and is never relied on to.
	Inexact bool
}

// Covers reports whether r allows all the traffic that other does.
func (r Rule) Covers(other Rule) bool { return !r.Inexact && boxOf(r).contains(boxOf(other)) }

// Overlaps reports whether some packet is allowed by both rules.
func (r Rule) Overlaps(other Rule) bool { return boxOf(r).overlaps(boxOf(other)) }

// Widened returns the indexes of the rules in after that allow traffic which no rule in before does.
func Widened(before, after []Rule) []int {
	allowed := NewSet(before)
	var widened []int
	for i, rule := range after {
		if !allowed.Covers(rule) {
			widened = append(widened, i)
		}
	}
	return widened
}

// Shadow is a rule that adds nothing to the others.
type Shadow struct {
	Rule int
	By   []int // These rules allow all of its traffic. There is only one if one is enough.
}

// Shadowed returns the rules that can all be removed together without changing
// what is allowed, in order. Of rules that allow the same, the first one stays.
func Shadowed(rules []Rule) []Shadow {
	set := NewSet(rules)
	removed := make([]bool, len(rules))
	for i := len(rules) - 1; i >= 0; i-- {
		_, removed[i] = set.cover(set.boxes[i], func(j int) bool { return j == i || removed[j] })
	}
	// Only now is it known which rules stay, and those are the ones to name.
	set.budget += baseBudget + budgetPerRule*len(rules)
	var shadows []Shadow
	for i := range rules {
		if !removed[i] {
			continue
		}
		by, covered := set.cover(set.boxes[i], func(j int) bool { return removed[j] })
		if covered {
			shadows = append(shadows, Shadow{Rule: i, By: by})
		}
	}
	return shadows
}
