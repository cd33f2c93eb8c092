package rollout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/steady-sdk/steady"
)

// order returns the steps in a safe order. Where a sync that both widens and
// narrows is in the way, it is split in two, at the cost of a few more writes.
func order(steps []*Step) ([]*Step, error) {
	ordered, stuck := sortSteps(steps)
	if len(stuck) == 0 {
		return ordered, nil
	}
	var finer []*Step
	for _, s := range steps {
		if s.Kind != SyncRules || !s.widens || !s.narrows || !slices.Contains(stuck, s) {
			finer = append(finer, s)
			continue
		}
		add, finish, err := s.split()
		if err != nil {
			return nil, err
		}
		finer = append(finer, add, finish)
	}
	ordered, stuck = sortSteps(finer)
	if len(stuck) == 0 {
		return ordered, nil
	}
	var names []string
	for _, s := range stuck[:min(len(stuck), 6)] {
		names = append(names, s.String())
	}
	return nil, fmt.Errorf("%w: no order of these steps is sure to neither cut nor open traffic on the way, "+
		"so change the groups' rules and their members in separate runs: %s", steady.ErrInvalid, strings.Join(names, "; "))
}

// prerequisites returns, for each step, the steps that must come before it.
func prerequisites(steps []*Step) map[*Step][]*Step {
	needs := map[*Step][]*Step{}
	widening := map[string][]*Step{} // by NIC
	bySubject := map[*Object][]*Step{}
	detaching := map[*Object][]*Step{} // by group
	for _, s := range steps {
		bySubject[s.Subject] = append(bySubject[s.Subject], s)
		if s.Kind == Detach {
			detaching[s.Group] = append(detaching[s.Group], s)
		}
		if s.widens {
			for _, nic := range s.nicsAfter {
				widening[nic] = append(widening[nic], s)
			}
		}
	}
	for _, s := range steps {
		// Traffic may be moving from one place to another, so a NIC gains all before it loses any.
		if s.narrows {
			for _, nic := range s.nicsBefore {
				needs[s] = append(needs[s], widening[nic]...)
			}
		}
		// A new member must not get the rules that the group is about to lose.
		if s.Kind == Attach {
			for _, other := range bySubject[s.Group] {
				if other.Kind == CreateGroup || other.narrows {
					needs[s] = append(needs[s], other)
				}
			}
		}
		if s.Kind != SyncRules {
			continue
		}
		// A member that leaves must not get the rules that the group is about to gain.
		if s.widens {
			needs[s] = append(needs[s], detaching[s.Subject]...)
		}
		// The halves of a split sync keep their order, even in a group with no members.
		for _, other := range bySubject[s.Subject] {
			if other.Kind == SyncRules && other.widens {
				needs[s] = append(needs[s], other)
			}
		}
	}
	return needs
}

// sortSteps puts each step after its prerequisites, and otherwise keeps the given
// order. stuck has the steps that depend on each other, and those that wait for them.
func sortSteps(steps []*Step) (ordered, stuck []*Step) {
	needs := prerequisites(steps)
	placed := map[*Step]bool{}
	waiting := slices.Clone(steps)
	for len(waiting) > 0 {
		var blocked []*Step
		for _, s := range waiting {
			if slices.ContainsFunc(needs[s], func(other *Step) bool { return other != s && !placed[other] }) {
				blocked = append(blocked, s)
				continue
			}
			placed[s] = true
			ordered = append(ordered, s)
		}
		if len(blocked) == len(waiting) {
			return nil, blocked
		}
		waiting = blocked
	}
	return ordered, nil
}

// split turns a sync into one that only adds the new rules, and one that only removes the old ones.
func (s *Step) split() (add, finish *Step, err error) {
	add, finish = new(*s), new(*s)

	add.Description, add.narrows, add.prune = "add the new rules", false, false
	add.wanted = slices.Concat(SpecsOf(s.existing), s.wanted)
	add.Rules, err = steady.PlanRules(s.existing, add.wanted, nil)
	if err != nil {
		return nil, nil, err
	}

	finish.Description, finish.widens, finish.prune = "remove the old rules", false, true
	finish.wanted = slices.Concat(s.wanted, SpecsOf(s.Rules.Unlisted))
	finish.existing = slices.Clone(s.existing)
	for i, change := range add.Rules.Changes {
		if change.New != nil {
			finish.existing = append(finish.existing, &steady.FirewallRule{ID: fmt.Sprint("new-", i), FirewallRuleSpec: *change.New})
		}
	}
	finish.Rules, err = steady.PlanRules(finish.existing, finish.wanted, &steady.SyncOptions{Prune: true})
	return add, finish, err
}

// SpecsOf returns the rules without their ids and states.
func SpecsOf(rules []*steady.FirewallRule) []steady.FirewallRuleSpec {
	specs := make([]steady.FirewallRuleSpec, len(rules))
	for i, rule := range rules {
		specs[i] = rule.FirewallRuleSpec
	}
	return specs
}
