package steady

import (
	"fmt"
	"slices"
	"strings"
)

// stepRanks give the order of steps that have no reason to wait. A member's attachments stay together, and so take one write.
var stepRanks = map[FirewallStepKind]int{
	FirewallCreateGroup: 0, FirewallUpdateGroup: 1, FirewallSyncRules: 2,
	FirewallAttachGroup: 3, FirewallDetachGroup: 3, FirewallUpdateNIC: 4, FirewallDeleteGroup: 5,
}

// maxStepsNamed is how many steps an error lists.
const maxStepsNamed = 6

// orderSteps returns the steps in a safe order. Where a change of rules that both adds and
// removes traffic is in the way, it is split in two, at the cost of a few more writes.
func (p *accountPlan) orderSteps() ([]*FirewallStep, error) {
	steps := slices.Clone(p.Steps)
	slices.SortStableFunc(steps, func(a, b *FirewallStep) int { return stepRanks[a.Kind] - stepRanks[b.Kind] })
	ordered, stuck := sortSteps(steps)
	if len(stuck) == 0 {
		return ordered, nil
	}

	isStuck := setOf(stuck)
	finer := []*FirewallStep{}
	for _, step := range steps {
		if isStuck[step] && step.Kind == FirewallSyncRules && step.mayOpen && step.mayCut {
			finer = append(finer, p.split(step)...)
		} else {
			finer = append(finer, step)
		}
	}
	ordered, stuck = sortSteps(finer)
	if len(stuck) == 0 {
		return ordered, nil
	}

	var names []string
	for _, step := range stuck[:min(len(stuck), maxStepsNamed)] {
		names = append(names, step.heading())
	}
	return nil, fmt.Errorf("%w: no order of these steps is sure to neither cut nor open traffic on the way, "+
		"so change the groups' rules and their members in separate runs: %s", ErrInvalid, strings.Join(names, "; "))
}

// split turns a change of rules into a step that only adds traffic, and one that only deletes rules.
func (p *accountPlan) split(step *FirewallStep) []*FirewallStep {
	add, remove := *step, *step
	add.goal.addOnly = true
	additions := add.goal.plan(step.subject.existing, p.superseded)
	add.Description, add.Rules, add.mayCut = "add the new rules", additions.SyncResult, false

	removals := *additions.SyncResult
	removals.Changes = additions.postponed
	remove.Description, remove.Rules, remove.mayOpen = "remove the old rules", &removals, false
	return []*FirewallStep{&add, &remove}
}

// sortSteps puts each step after its prerequisites, and otherwise keeps the given
// order. stuck has the steps that depend on each other, and those that wait for them.
func sortSteps(steps []*FirewallStep) (ordered, stuck []*FirewallStep) {
	index := indexSteps(steps)
	ordered = []*FirewallStep{}
	placed := map[*FirewallStep]bool{}
	for waiting := steps; len(waiting) > 0; waiting = stuck {
		stuck = nil
		for _, step := range waiting {
			isMissing := func(other *FirewallStep) bool { return other != step && !placed[other] }
			if slices.ContainsFunc(index.prerequisites(step), isMissing) {
				stuck = append(stuck, step)
				continue
			}
			placed[step] = true
			ordered = append(ordered, step)
		}
		if len(stuck) == len(waiting) {
			return nil, stuck
		}
	}
	return ordered, nil
}

// stepIndex finds the steps that concern an object.
type stepIndex struct {
	bySubject map[*node][]*FirewallStep
	opening   map[*node][]*FirewallStep // They may let more through this NIC.
	detaching map[*node][]*FirewallStep // They take this group off a member.
}

func indexSteps(steps []*FirewallStep) stepIndex {
	index := stepIndex{map[*node][]*FirewallStep{}, map[*node][]*FirewallStep{}, map[*node][]*FirewallStep{}}
	for _, step := range steps {
		index.bySubject[step.subject] = append(index.bySubject[step.subject], step)
		if step.Kind == FirewallDetachGroup {
			index.detaching[step.group] = append(index.detaching[step.group], step)
		}
		if step.mayOpen {
			for _, nic := range step.subject.after.nics {
				index.opening[nic] = append(index.opening[nic], step)
			}
		}
	}
	return index
}

// prerequisites returns the steps that must come before this one.
func (index stepIndex) prerequisites(step *FirewallStep) []*FirewallStep {
	var needs []*FirewallStep
	// Traffic may be moving from one place to another, so a NIC gains all before it loses any.
	if step.mayCut {
		for _, nic := range step.subject.before.nics {
			needs = append(needs, index.opening[nic]...)
		}
	}
	switch step.Kind {
	case FirewallAttachGroup:
		// A new member must not get the rules that the group is about to lose.
		for _, other := range index.bySubject[step.group] {
			if other.Kind == FirewallCreateGroup || other.mayCut {
				needs = append(needs, other)
			}
		}
	case FirewallSyncRules:
		// A member that leaves must not get the rules that the group is about to gain.
		if step.mayOpen {
			needs = append(needs, index.detaching[step.subject]...)
		}
		// The halves of a split keep their order, even in a group with no members.
		for _, other := range index.bySubject[step.subject] {
			if other.goal.addOnly {
				needs = append(needs, other)
			}
		}
	case FirewallDeleteGroup:
		needs = append(needs, index.detaching[step.subject]...)
	}
	return needs
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
