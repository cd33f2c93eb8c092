package drift

import (
	"slices"
	"sync"
)

// scope is what the rules say about one position in the documents.
type scope struct {
	cursor    *cursor
	rule      *rule
	replace   func() bool // It is nil if the value can be updated in place.
	sensitive bool
}

func (s scope) step(key string) scope {
	s.cursor = s.cursor.step(key)
	return s
}

func (s scope) replaces() bool { return s.replace != nil && s.replace() }

// enter picks the rules for a position that s has just stepped to.
func (w *walk) enter(s scope, d, o *place) scope {
	s.rule = noRule
	replaceFound := false
	for _, r := range s.cursor.rules {
		wins := s.rule == noRule
		replaces := r.Replace != nil && !replaceFound
		if !wins && !replaces && !r.Sensitive {
			continue
		}
		if r.When != nil && !r.When(d.at(o)) {
			continue
		}
		w.matched[r.index] = true
		s.sensitive = s.sensitive || r.Sensitive
		if wins {
			s.rule = r
		}
		if replaces {
			replaceFound = true
			desired, observed := d.value, o.value
			s.replace = sync.OnceValue(func() bool { return hasUnknown(desired) || r.Replace(desired, observed) })
		}
	}
	return s
}

// side names the document that a lone value belongs to.
type side bool

const (
	desiredSide  side = true
	observedSide side = false
)

// below returns a copy of p's value with f applied to each child, for a value
// that is looked at without a counterpart.
func (w *walk) below(s scope, p *place, in side, f func(scope, *place) any) any {
	if !isContainer(p.value) {
		return p.value
	}
	nothing := p.holding(nil)
	return mapChildren(p.value, func(key string, value any) any {
		child, missing := p.child(key, value), nothing.child(key, nil)
		if in == desiredSide {
			return f(w.enter(s.step(key), child, missing), child)
		}
		return f(w.enter(s.step(key), missing, child), child)
	})
}

// masked returns p's value as a Change may show it.
func (w *walk) masked(s scope, p *place, in side) any {
	// Canon may unfold a string into a document that has sensitive fields.
	_, isString := p.value.(string)
	folded := isString && s.rule.Canon != nil && slices.ContainsFunc(s.cursor.nodes, func(n *node) bool { return n.secretBelow })
	if p.value != nil && (s.sensitive || folded) {
		return Masked
	}
	return w.below(s, p, in, func(s scope, child *place) any { return w.masked(s, child, in) })
}

// sendable returns a desired value without the parts that the server owns. An
// Unknown stays, to show that there was no value to carry over.
func (w *walk) sendable(s scope, d *place) any {
	if s.rule.serverOwned() && d.value != Unknown {
		return nil
	}
	return w.below(s, d, desiredSide, w.sendable)
}

// carried returns an observed value without the parts that are never sent.
func (w *walk) carried(s scope, o *place) any {
	if s.rule.Mode == ReadOnly {
		return nil
	}
	return w.below(s, o, observedSide, w.carried)
}

// replacesBelow reports whether a subtree that appears or disappears takes
// along a field that needs a replacement.
func (w *walk) replacesBelow(s scope, p *place, in side) bool {
	found := false
	w.below(s, p, in, func(s scope, child *place) any {
		if !found && !s.rule.serverOwned() && s.rule.significant(child.value) != nil {
			found = s.replaces() || w.replacesBelow(s, child, in)
		}
		return nil
	})
	return found
}
