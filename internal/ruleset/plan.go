package ruleset

import (
	"cmp"
	"maps"
	"slices"

	"github.com/steady-sdk/steady/internal/traffic"
)

// None stands in for an index where there is no rule.
const None = -1

// maxNeighbors is how many overlapping rules planning looks at for one rule. It keeps the cost near linear.
const maxNeighbors = 256

// Existing is a rule that an owner has.
type Existing struct {
	Spec
	// Failed says that the rule's create failed, so that it allows nothing.
	Failed bool
	// Superseded says that an earlier sync made this rule's replacement, and did not get to delete it.
	Superseded bool
}

// Change is a create if Old is None, a delete if New is None, and otherwise an update or a replacement.
type Change struct {
	Old, New int // They are indexes of an existing and a wanted rule.
	// Replace says to create the new rule and delete the old one, rather than to update it.
	Replace bool
	// AvoidsCut says that the rule is replaced only because no order of updates is known to keep all traffic allowed.
	AvoidsCut bool
	// Stage orders the creates and updates: those of one stage may happen in any order,
	// once all of the earlier stages are done. Deletes come after the last stage.
	Stage int
}

// Plan turns the existing rules into the wanted ones.
type Plan struct {
	Changes []Change
	// First has, for each wanted rule, the first wanted rule that equals it. Changes and Kept name only those.
	First []int
	// Kept maps a wanted rule to the existing rule that equals it already.
	Kept map[int]int
	// Unlisted are the existing rules that were not asked for, and stay.
	Unlisted []int
}

// NewPlan returns a plan that never cuts traffic which is allowed both before and
// after it, wherever it is stopped. With prune it removes the rules that are not wanted.
func NewPlan(existing []Existing, wanted []Spec, prune bool) *Plan {
	p := Match(existing, wanted, prune)
	p.schedule(existing, wanted)
	p.sortChanges()
	return p
}

// NewWideningPlan is [NewPlan] with no update that takes traffic away. So nothing is lost until its first delete.
func NewWideningPlan(existing []Existing, wanted []Spec, prune bool) *Plan {
	p := Match(existing, wanted, prune)
	for i, c := range p.Changes {
		if c.isUpdate() && !wanted[c.New].Traffic().Covers(existing[c.Old].Traffic()) {
			p.Changes[i].Replace = true
		}
	}
	p.sortChanges()
	return p
}

func (p *Plan) sortChanges() {
	slices.SortStableFunc(p.Changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Stage, b.Stage))
	})
}

// rank lists creates first, then replacements, updates and deletes.
func (c Change) rank() int {
	switch {
	case c.Old == None:
		return 0
	case c.Replace:
		return 1
	case c.New != None:
		return 2
	}
	return 3
}

// Match is [NewPlan] without the order of the changes. It is enough to tell what differs.
func Match(existing []Existing, wanted []Spec, prune bool) *Plan {
	p := &Plan{First: make([]int, len(wanted))}
	m := &matcher{existing: existing, wanted: wanted, partner: map[int]int{}}
	firstByKey := make(map[string]int, len(wanted))
	var repeats []int
	for i, spec := range wanted {
		key := spec.Key()
		if _, repeated := firstByKey[key]; repeated {
			repeats = append(repeats, i)
		} else {
			firstByKey[key] = i
			m.unpaired = append(m.unpaired, i)
		}
		p.First[i] = firstByKey[key]
	}
	for j := range existing {
		m.free = append(m.free, j)
	}

	m.pairBy(Spec.Key)
	p.Kept, m.partner = m.partner, map[int]int{}
	toWrite := slices.Clone(m.unpaired)

	// A rule that is listed twice is made once. If it exists twice, as in an export, both stay.
	twins := &matcher{existing: existing, wanted: wanted, partner: map[int]int{}, unpaired: repeats, free: m.free}
	twins.pairBy(Spec.Key)
	m.free = twins.free

	if prune {
		m.pairWithAny()
	} else {
		m.pairWithNamesakes()
	}

	for _, i := range toWrite {
		change := Change{Old: None, New: i}
		if j, paired := m.partner[i]; paired {
			change.Old = j
			change.Replace = existing[j].Protocol != wanted[i].Protocol
		}
		p.Changes = append(p.Changes, change)
	}
	for _, j := range m.free {
		if prune || existing[j].Superseded {
			p.Changes = append(p.Changes, Change{Old: j, New: None})
		} else {
			p.Unlisted = append(p.Unlisted, j)
		}
	}
	return p
}

// matcher gives wanted rules an existing one each to take over.
type matcher struct {
	existing []Existing
	wanted   []Spec

	partner  map[int]int // It leads from a wanted rule to an existing one.
	unpaired []int       // These wanted rules have no partner yet.
	free     []int       // These existing rules have none either.
}

func byName(s Spec) string     { return s.Name }
func byProtocol(s Spec) string { return s.Protocol }

func byNameAndProtocol(s Spec) string {
	if s.Name == "" {
		return ""
	}
	return s.Protocol + " " + s.Name
}

// pairWithAny may reuse any rule, since all that stay free are deleted.
func (m *matcher) pairWithAny() {
	m.pairBy(Spec.trafficKey)
	m.pairBy(byNameAndProtocol)
	m.pairOverlapping()
	m.pairBy(byProtocol)
	m.pairBy(byName)
}

// pairWithNamesakes touches only the rules that the wanted set names. A rule keeps
// its name when its traffic changes, so that a sync which is stopped can find it again.
func (m *matcher) pairWithNamesakes() {
	m.pairBy(byNameAndProtocol)
	m.pairBy(byName)

	// If the names only move among the rules, renaming them is enough.
	renames := &matcher{
		existing: m.existing, wanted: m.wanted, partner: map[int]int{},
		unpaired: slices.Sorted(maps.Keys(m.partner)), free: slices.Sorted(maps.Values(m.partner)),
	}
	renames.pairBy(Spec.trafficKey)
	if len(renames.unpaired) == 0 {
		m.partner = renames.partner
	}
}

// pairBy pairs the rules that have the same key, unless that is empty.
func (m *matcher) pairBy(key func(Spec) string) {
	candidates := map[string][]int{}
	for _, j := range m.free {
		if k := key(m.existing[j].Spec); k != "" && !m.existing[j].Failed {
			candidates[k] = append(candidates[k], j)
		}
	}
	m.pairEach(func(i int) int {
		k := key(m.wanted[i])
		if len(candidates[k]) == 0 {
			return None
		}
		j := candidates[k][0]
		candidates[k] = candidates[k][1:]
		return j
	})
}

// pairOverlapping pairs a rule with one that it widens, narrows or shifts, so that little traffic moves between rules.
func (m *matcher) pairOverlapping() {
	free := slices.Clone(m.free)
	rules := make([]traffic.Rule, len(free))
	for k, j := range free {
		rules[k] = m.existing[j].Traffic()
	}
	index := traffic.NewSet(rules)
	taken := make([]bool, len(free))
	m.pairEach(func(i int) int {
		neighbors, _ := index.Overlapping(m.wanted[i].Traffic(), maxNeighbors)
		for _, k := range neighbors {
			old := &m.existing[free[k]]
			if !taken[k] && !old.Failed && old.Protocol == m.wanted[i].Protocol {
				taken[k] = true
				return free[k]
			}
		}
		return None
	})
}

// pairEach asks choose for a free partner for each wanted rule that has none.
func (m *matcher) pairEach(choose func(wanted int) (existing int)) {
	taken := map[int]bool{}
	var stillUnpaired []int
	for _, i := range m.unpaired {
		j := choose(i)
		if j == None {
			stillUnpaired = append(stillUnpaired, i)
			continue
		}
		m.partner[i], taken[j] = j, true
	}
	m.unpaired = stillUnpaired
	m.free = slices.DeleteFunc(m.free, func(j int) bool { return taken[j] })
}
