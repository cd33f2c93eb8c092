package drift

import (
	"context"
	"maps"
	"slices"
)

// matcher pairs the elements of two lists that have no key.
//
// Rules make equality lopsided: a desired element that leaves a field to the
// server equals several observed ones. So the pairing is a maximum bipartite
// matching. To keep that linear in the usual case, an element is only tried
// against those that share its rarest trait.
type matcher struct {
	listPair
	trial *walk

	traits  [][]trait       // of each desired element
	holders map[trait][]int // the observed elements with each trait
	opaque  map[string]bool // trait paths at which Canon failed

	partner, owner []int // desired to observed, and back
}

// trait is a scalar that any equal element must have too. The zero trait is
// one that every element has.
type trait struct{ path, value string }

func (w *walk) newMatcher(ctx context.Context, l listPair) *matcher {
	m := &matcher{
		listPair: l,
		trial:    &walk{matched: w.matched},
		traits:   make([][]trait, len(l.want)),
		holders:  map[trait][]int{},
		opaque:   map[string]bool{},
		partner:  nobody(len(l.want)),
		owner:    nobody(len(l.have)),
	}
	traitsOf := func(p *place) []trait { return m.collect(ctx, []trait{{}}, l.scope.cursor.step(p.key), p, ".") }
	for j := range l.have {
		for _, t := range traitsOf(l.o.element(l.have, j)) {
			m.holders[t] = append(m.holders[t], j)
		}
	}
	for i := range l.want {
		m.traits[i] = traitsOf(l.d.element(l.want, i))
	}
	return m
}

// collect appends the traits at and below p.
func (m *matcher) collect(ctx context.Context, traits []trait, c cursor, p *place, path string) []trait {
	r, ok := plainRule(c, p.value)
	if !ok || m.opaque[path] || p.value == Unknown {
		return traits
	}
	v, err := scope{rule: r}.canonical(ctx, p, nil)
	if err != nil || r.Canon != nil && (isContainer(v) || v == nil) {
		// A failure is left to the comparison, which may not need Canon at all.
		m.opaque[path] = true
		return traits
	}
	switch v := v.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			traits = m.collect(ctx, traits, c.step(key), p.child(key, v[key]), path+fingerprint(key))
		}
	case []any:
		for i := range v {
			child := p.element(v, i)
			if r.Unordered || len(r.Key) > 0 {
				traits = m.collect(ctx, traits, c.step(child.key), child, path+"*")
			} else {
				traits = m.collect(ctx, traits, c.step(child.key), child, path+"."+child.key)
			}
		}
	default:
		traits = append(traits, trait{path, fingerprint(v)})
	}
	return traits
}

// plainRule returns the rule at c, and whether v is set and can only equal a
// value with the same canonical form, whichever conditional rule applies.
func plainRule(c cursor, v any) (*rule, bool) {
	conditional := false
	for _, r := range c.rules() {
		conditional = conditional || r.When != nil
		reshapes := r.Canon != nil || r.Unordered || len(r.Key) > 0
		if r.serverOwned() || r.hasDefault() || r.Equal != nil || r.significant(v) == nil || conditional && reshapes {
			return nil, false
		}
		if r.When == nil {
			return r, true
		}
	}
	return noRule, v != nil
}

// rarest returns the trait of desired element i that the fewest observed ones have.
func (m *matcher) rarest(i int) trait {
	var best trait
	for _, t := range m.traits[i] {
		if !m.opaque[t.path] && len(m.holders[t]) < len(m.holders[best]) {
			best = t
		}
	}
	return best
}

func (m *matcher) equal(ctx context.Context, i, j int) (bool, error) {
	d := m.d.element(m.want, i)
	out, err := m.trial.compare(ctx, m.scope.step(d.key), d, m.o.element(m.have, j))
	return !out.changed, err
}

func (m *matcher) pair(i, j int) { m.partner[i], m.owner[j] = j, i }

// pairEqual pairs as many equal elements as can be.
func (m *matcher) pairEqual(ctx context.Context) ([]int, error) {
	m.pairIdentical()
	if err := m.pairGreedily(ctx); err != nil {
		return nil, err
	}
	// A search that fails proves its elements useless until some search succeeds.
	visited := make([]bool, len(m.have))
	for i := range m.want {
		if m.partner[i] != unpaired {
			continue
		}
		found, err := m.augment(ctx, i, visited)
		if err != nil {
			return nil, err
		}
		if found {
			clear(visited)
		}
	}
	return m.partner, nil
}

// pairIdentical needs no traits, so it also keeps lists without any linear.
func (m *matcher) pairIdentical() {
	free := map[string][]int{}
	for j, v := range m.have {
		key := fingerprint(v)
		free[key] = append(free[key], j)
	}
	for i, v := range m.want {
		if key := fingerprint(v); len(free[key]) > 0 {
			m.pair(i, free[key][0])
			free[key] = free[key][1:]
		}
	}
}

// pairGreedily gives each unpaired desired element the first free one that equals it.
func (m *matcher) pairGreedily(ctx context.Context) error {
	used := map[trait]int{} // how many leading holders are taken
	for i := range m.want {
		if m.partner[i] != unpaired {
			continue
		}
		t := m.rarest(i)
		holders := m.holders[t]
		for used[t] < len(holders) && m.owner[holders[used[t]]] != unpaired {
			used[t]++
		}
		for _, j := range holders[used[t]:] {
			if m.owner[j] != unpaired {
				continue
			}
			equal, err := m.equal(ctx, i, j)
			if err != nil {
				return err
			}
			if equal {
				m.pair(i, j)
				break
			}
		}
	}
	return nil
}

// augment finds a partner for i, moving earlier pairs aside where they have
// another choice.
func (m *matcher) augment(ctx context.Context, i int, visited []bool) (bool, error) {
	for _, j := range m.holders[m.rarest(i)] {
		if visited[j] {
			continue
		}
		ok, err := m.equal(ctx, i, j)
		visited[j] = ok
		if err == nil && ok && m.owner[j] != unpaired {
			ok, err = m.augment(ctx, m.owner[j], visited)
		}
		if err != nil {
			return false, err
		}
		if ok {
			m.pair(i, j)
			return true, nil
		}
	}
	return false, nil
}

// pairAlike pairs equal elements, and then those that were evidently edited:
// the ones that share traits which no other element has, and last the ones that
// are left at the same position in lists of the same length.
func (m *matcher) pairAlike(ctx context.Context) ([]int, error) {
	if _, err := m.pairEqual(ctx); err != nil {
		return nil, err
	}
	wanted := map[trait]int{}
	for _, traits := range m.traits {
		for _, t := range traits {
			wanted[t]++
		}
	}
	for i, traits := range m.traits {
		if m.partner[i] == unpaired {
			m.pairByVote(i, slices.DeleteFunc(traits, func(t trait) bool { return wanted[t] > 1 }))
		}
	}
	for i := range m.want {
		if len(m.want) == len(m.have) && m.partner[i] == unpaired && m.owner[i] == unpaired {
			m.pair(i, i)
		}
	}
	return m.partner, nil
}

func (m *matcher) pairByVote(i int, traits []trait) {
	votes, best := map[int]int{}, unpaired
	for _, t := range traits {
		if holders := m.holders[t]; len(holders) == 1 && m.owner[holders[0]] == unpaired {
			j := holders[0]
			if votes[j]++; votes[j] > votes[best] {
				best = j
			}
		}
	}
	if best != unpaired {
		m.pair(i, best)
	}
}
