package ruleset

import (
	"github.com/steady-sdk/steady/internal/traffic"
)

func (c Change) isUpdate() bool { return c.Old != None && c.New != None && !c.Replace }

// schedule orders the changes so that no traffic is cut.
//
// A create cuts nothing, and deletes come last, when every wanted rule is in place.
// That leaves updates. One that drops traffic which another change is to allow must
// wait for that change. Where updates wait for each other in a circle, one of them
// becomes a replacement: its new rule is made first, and its old one goes last.
//
// No order can open anything, since every rule is at all times an old or a wanted one.
func (p *Plan) schedule(existing []Existing, wanted []Spec) {
	s := &scheduler{changes: p.Changes, existing: existing, wanted: wanted, visits: make([]visit, len(p.Changes))}
	updated := map[int]bool{}
	for i, c := range p.Changes {
		if c.isUpdate() {
			updated[c.Old] = true
		}
		if c.New != None {
			s.arriving = append(s.arriving, wanted[c.New].Traffic())
			s.arrivesBy = append(s.arrivesBy, i)
		}
	}
	if len(updated) == 0 {
		return
	}
	var lasting []traffic.Rule
	for j, rule := range existing {
		if !updated[j] && !rule.Failed {
			lasting = append(lasting, rule.Traffic())
		}
	}
	s.lasting, s.arrivals = traffic.NewSet(lasting), traffic.NewSet(s.arriving)
	for i := range p.Changes {
		s.place(i)
	}
}

type visit int

const (
	unvisited visit = iota
	visiting
	placed
)

type scheduler struct {
	changes  []Change
	existing []Existing
	wanted   []Spec
	visits   []visit

	// lasting are the rules that stay as they are until the deletes, if not for good.
	lasting *traffic.Set
	// arriving are the rules that changes write, and arrivesBy says which change writes each.
	arriving  []traffic.Rule
	arrivesBy []int
	arrivals  *traffic.Set
}

// place puts a change into the stage after all those that it waits for.
func (s *scheduler) place(i int) {
	c := &s.changes[i]
	if s.visits[i] != unvisited || !c.isUpdate() {
		return
	}
	s.visits[i] = visiting
	defer func() { s.visits[i] = placed }()

	needed, known := s.needs(i)
	for _, other := range needed {
		inCircle := s.visits[other] == visiting
		known = known && !inCircle
	}
	if !known {
		c.Replace, c.AvoidsCut = true, true
		return
	}
	for _, other := range needed {
		s.place(other)
		c.Stage = max(c.Stage, s.changes[other].Stage+1)
	}
}

// needs returns the changes that take over traffic from update i. It returns false if there may be too many to look at.
func (s *scheduler) needs(i int) ([]int, bool) {
	before := s.existing[s.changes[i].Old].Traffic()
	after := s.wanted[s.changes[i].New].Traffic()
	if after.Covers(before) {
		return nil, true
	}
	neighbors, complete := s.arrivals.Overlapping(before, maxNeighbors)
	var needed []int
	for _, k := range neighbors {
		if s.arrivesBy[k] != i && !s.lasting.CoversLoss(before, after, s.arriving[k]) {
			needed = append(needed, s.arrivesBy[k])
		}
	}
	return needed, complete
}
