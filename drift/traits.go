package drift

import (
	"context"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
)

const (
	// maxShapes bounds how many different sets of fields get an index of their own.
	maxShapes = 32
	// maxDefaultedKeys bounds how many absent fields of one object are given their default.
	maxDefaultedKeys = 64
	// anyPosition stands in a trait's path for the index in a list whose order does not count.
	anyPosition = "\x00*"
)

// trait is a scalar that any equal element must have too, in canonical form.
type trait struct{ path, value string }

// traitIndex finds the few observed elements that can equal a desired one, so
// that pairing two lists need not try every element against every other.
type traitIndex struct {
	wanted, held [][]trait // These are the traits of each desired and each observed element.

	opaque    map[string]bool     // At these paths, traits prove nothing.
	omittable map[string]bool     // At these paths, a desired object can equal an absent one.
	defaulted map[string][]string // These are the keys with a default that desired objects set, by the object's path.

	everyone *candidates
	byTrait  map[trait]*candidates
	byShape  map[string]map[uint64]*candidates // It is keyed by a set of paths, then by a hash of the values there.
	seed     maphash.Seed
}

// candidates are observed elements in the order of their list.
type candidates struct {
	members []int
	// The matcher skips so many leading members, because they are paired or were visited in this search.
	paired, visited, search int
}

func newTraitIndex(ctx context.Context, l listPair) *traitIndex {
	x := &traitIndex{
		opaque:    map[string]bool{},
		omittable: map[string]bool{},
		defaulted: map[string][]string{},
		everyone:  &candidates{members: l.own()},
		byTrait:   map[trait]*candidates{},
		byShape:   map[string]map[uint64]*candidates{},
		seed:      maphash.MakeSeed(),
		held:      make([][]trait, len(l.have)),
	}
	for i := range l.want {
		p := l.d.element(l.want, i)
		x.wanted = append(x.wanted, x.collect(ctx, nil, l.scope.cursor.step(p.key), p, ".", desiredSide))
	}
	for _, j := range x.everyone.members {
		p := l.o.element(l.have, j)
		x.held[j] = x.collect(ctx, nil, l.scope.cursor.step(p.key), p, ".", observedSide)
		for _, t := range x.held[j] {
			addCandidate(x.byTrait, t, j)
		}
	}
	return x
}

func addCandidate[K comparable](index map[K]*candidates, key K, j int) {
	if index[key] == nil {
		index[key] = &candidates{}
	}
	index[key].members = append(index[key].members, j)
}

// collect appends the traits at and below p.
func (x *traitIndex) collect(ctx context.Context, traits []trait, c *cursor, p *place, path string, in side) []trait {
	r, ok := decidingRule(c, p.value)
	if !ok || x.opaque[path] || p.value == Unknown {
		return traits
	}
	s := scope{rule: r}
	v := r.significant(p.value)
	var err error
	if v == nil && in == observedSide && r.hasDefault() {
		v, _, err = s.fallback(p, nil)
		if v == nil && r.Default != nil {
			x.opaque[path] = true // The default may need the other document.
		}
	}
	if err == nil {
		v, err = s.canonical(ctx, p.holding(v), nil)
	}
	if err != nil || (isContainer(v) && (r.Canon != nil || r.hasDefault())) {
		// A failure is left to the comparison, which may not need the callback at all.
		x.opaque[path] = true
		return traits
	}

	if v == nil && in == observedSide && r.OmitEmpty && x.omittable[path] {
		v = map[string]any{} // Its fields still have their defaults.
	}

	switch v := v.(type) {
	case nil:
	case map[string]any:
		if r.OmitEmpty && in == desiredSide {
			x.omittable[path] = true
		}
		for _, key := range x.keysOf(v, c, path, in) {
			traits = x.collect(ctx, traits, c.step(key), p.child(key, v[key]), path+fingerprint(key), in)
		}
	case []any:
		for i := range v {
			child := p.element(v, i)
			position := "." + child.key
			if r.pairsElements() {
				position = anyPosition
			}
			traits = x.collect(ctx, traits, c.step(child.key), child, path+position, in)
		}
	default:
		traits = append(traits, trait{path, fingerprint(v)})
	}
	return traits
}

// keysOf returns an object's keys in order. For an observed object it adds those
// that a desired one sets and that have a default, since absence can equal them.
func (x *traitIndex) keysOf(object map[string]any, c *cursor, path string, in side) []string {
	keys := slices.Collect(maps.Keys(object))
	if in == observedSide {
		keys = append(keys, x.defaulted[path]...)
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	if in == observedSide {
		return keys
	}
	for _, key := range keys {
		childRules := c.step(key).rules
		isObject := sameContainer(object[key], object)
		mayBeAbsent := slices.ContainsFunc(childRules, func(r *rule) bool { return r.hasDefault() || (r.OmitEmpty && isObject) })
		switch {
		case !mayBeAbsent || slices.Contains(x.defaulted[path], key):
		case len(x.defaulted[path]) < maxDefaultedKeys:
			x.defaulted[path] = append(x.defaulted[path], key)
		default:
			x.opaque[path+fingerprint(key)] = true
		}
	}
	return keys
}

// decidingRule returns the rule at c, and whether v can only equal a value with
// the same canonical form, whichever conditional rule applies.
func decidingRule(c *cursor, v any) (*rule, bool) {
	conditional := false
	for _, r := range c.rules {
		conditional = conditional || r.When != nil
		if r.serverOwned() || r.Mode == WriteOnly || r.Equal != nil {
			return nil, false
		}
		altersValue := r.Canon != nil || r.hasDefault() || r.pairsElements() || r.significant(v) == nil
		if conditional && altersValue {
			return nil, false
		}
		if r.When == nil {
			return r, true
		}
	}
	return noRule, true
}

// candidatesFor returns the smallest known set that holds every element equal to desired element i.
func (x *traitIndex) candidatesFor(i int) *candidates {
	best := x.everyone
	var fixed []trait
	for _, t := range x.wanted[i] {
		if !x.isReliable(t) {
			continue
		}
		holders := x.byTrait[t]
		if holders == nil {
			return &candidates{}
		}
		if len(holders.members) < len(best.members) {
			best = holders
		}
		if !strings.Contains(t.path, anyPosition) {
			fixed = append(fixed, t)
		}
	}
	if len(best.members) <= 1 || len(fixed) < 2 {
		return best
	}
	// No single trait is rare, but their combination may be.
	if all := x.withAll(fixed); all != nil && len(all.members) < len(best.members) {
		return all
	}
	return best
}

// isReliable reports whether no opaque path lies at or above the trait's.
func (x *traitIndex) isReliable(t trait) bool {
	if len(x.opaque) == 0 {
		return true
	}
	for end := 1; end <= len(t.path); end++ {
		if x.opaque[t.path[:end]] {
			return false
		}
	}
	return true
}

// withAll returns the elements that have all these traits, or nil if there are too many shapes to index.
func (x *traitIndex) withAll(traits []trait) *candidates {
	paths := map[string]bool{}
	var shape []byte
	for _, t := range traits {
		paths[t.path] = true
		shape = appendText(shape, t.path)
	}
	index := x.byShape[string(shape)]
	if index == nil {
		if len(x.byShape) == maxShapes {
			return nil
		}
		index = map[uint64]*candidates{}
		for _, j := range x.everyone.members {
			addCandidate(index, x.hash(x.held[j], paths), j)
		}
		x.byShape[string(shape)] = index
	}
	if all := index[x.hash(traits, paths)]; all != nil {
		return all
	}
	return &candidates{}
}

// hash sums up the traits at the given paths. A collision only adds a candidate.
func (x *traitIndex) hash(traits []trait, paths map[string]bool) uint64 {
	var sum uint64
	for _, t := range traits {
		if paths[t.path] {
			sum += maphash.Comparable(x.seed, t)
		}
	}
	return sum
}
