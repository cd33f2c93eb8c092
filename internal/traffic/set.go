package traffic

import (
	"cmp"
	"slices"
)

const (
	// leafSize is how many rules a search compares one by one.
	leafSize = 8
	// The work of deciding coverage can grow with a high power of the number of rules.
	// So a Set has a budget of comparisons: baseBudget, and budgetPerRule more for each
	// rule that it holds or is asked about.
	baseBudget    = 2_000_000
	budgetPerRule = 1000
)

// Set is a list of rules, indexed so that a question looks only at the rules nearby.
// Its answers are exact while its budget lasts. After that they err on the safe side:
// traffic counts as not covered. It is not safe for concurrent use.
type Set struct {
	rules  []Rule
	boxes  []*box
	root   *node
	budget int
}

// node is part of a tree of bounding boxes.
type node struct {
	bounds   box
	members  []int // They are set in a leaf.
	children []*node
}

// NewSet indexes the rules. Its methods name them by their position.
func NewSet(rules []Rule) *Set {
	s := &Set{rules: rules, boxes: make([]*box, len(rules)), budget: baseBudget + budgetPerRule*len(rules)}
	members := make([]int, len(rules))
	for i, rule := range rules {
		s.boxes[i], members[i] = boxOf(rule), i
	}
	if len(rules) > 0 {
		s.root = s.build(members, 0)
	}
	return s
}

// build halves the members along the next axis on which they differ.
func (s *Set) build(members []int, axis int) *node {
	n := &node{bounds: *s.boxes[members[0]]}
	for _, i := range members {
		n.bounds.grow(s.boxes[i])
	}
	if len(members) <= leafSize {
		n.members = members
		return n
	}
	for range axes {
		axis = (axis + 1) % axes
		differs := func(i int) bool { return s.boxes[i][axis] != n.bounds[axis] }
		if slices.ContainsFunc(members, differs) {
			break
		}
	}
	slices.SortFunc(members, func(i, j int) int {
		a, b := &s.boxes[i][axis], &s.boxes[j][axis]
		return cmp.Or(a.first.compare(b.first), a.last.compare(b.last), cmp.Compare(i, j))
	})
	half := len(members) / 2
	n.children = []*node{s.build(members[:half], axis), s.build(members[half:], axis)}
	return n
}

// search visits the rules that pass a test, and reports whether it got through them
// all. It stops when visit returns false or the budget ends. The test must also pass
// for every box that contains one which passes.
func (s *Set) search(n *node, test func(*box) bool, visit func(int) bool) bool {
	if s.budget <= 0 {
		return false
	}
	s.budget--
	if n == nil || !test(&n.bounds) {
		return true
	}
	s.budget -= len(n.members)
	for _, i := range n.members {
		if test(s.boxes[i]) && !visit(i) {
			return false
		}
	}
	for _, child := range n.children {
		if !s.search(child, test, visit) {
			return false
		}
	}
	return true
}

// Overlapping returns the rules that share a packet with r, in order. If there are
// more than limit, or may be, it returns false instead.
func (s *Set) Overlapping(r Rule, limit int) ([]int, bool) {
	s.budget += budgetPerRule
	var found []int
	complete := s.search(s.root, boxOf(r).overlaps, func(i int) bool {
		found = append(found, i)
		return len(found) <= limit
	})
	if !complete {
		return nil, false
	}
	slices.Sort(found)
	return found, true
}

// Covers reports whether the rules together allow all the traffic that r does.
func (s *Set) Covers(r Rule) bool {
	s.budget += budgetPerRule
	_, covered := s.cover(boxOf(r), nil)
	return covered
}

// CoversLoss reports whether the rules allow all the traffic of wanted that is lost when before becomes after.
func (s *Set) CoversLoss(before, after, wanted Rule) bool {
	lost := []*box{boxOf(before)}
	if remaining := boxOf(after); !after.Inexact && remaining.overlaps(lost[0]) {
		_, lost = lost[0].split(remaining)
	}
	wantedBox := boxOf(wanted)
	for _, piece := range lost {
		if !piece.overlaps(wantedBox) {
			continue
		}
		shared, _ := piece.split(wantedBox)
		if _, covered := s.cover(shared, nil); !covered {
			return false
		}
	}
	return true
}

// cover returns rules that together contain b, and whether there are any. It leaves out the ones that skip names.
func (s *Set) cover(b *box, skip func(int) bool) ([]int, bool) {
	// containing returns a rule that contains the box, or -1.
	containing := func(inner *box) int {
		found := -1
		s.search(s.root, func(outer *box) bool { return outer.contains(inner) }, func(i int) bool {
			if !s.rules[i].Inexact && (skip == nil || !skip(i)) {
				found = i
			}
			return found < 0
		})
		return found
	}

	var used []int
	pieces := []*box{b}
	for len(pieces) > 0 {
		piece := pieces[len(pieces)-1]
		pieces = pieces[:len(pieces)-1]
		i := containing(piece)
		if i < 0 {
			// A corner that no rule allows is the quickest proof that the piece is not covered.
			i = containing(piece.corner())
		}
		if i < 0 {
			return nil, false
		}
		used = append(used, i)
		_, outside := piece.split(s.boxes[i])
		pieces = append(pieces, outside...)
	}
	slices.Sort(used)
	return slices.Compact(used), true
}

// corner returns the lowest point of the box.
func (b *box) corner() *box {
	point := *b
	for axis := range axes {
		point[axis].last = point[axis].first
	}
	return &point
}
