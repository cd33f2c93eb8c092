package drift

import (
	"context"
	"slices"
	"strconv"
)

// unpaired marks a list element that has no counterpart.
const unpaired = -1

// listPair is two lists at one position.
type listPair struct {
	scope      scope
	d, o       *place
	want, have []any
	// serverAdded marks the observed elements that the server has added. It is nil if there is no such rule.
	serverAdded []bool
}

func (w *walk) lists(ctx context.Context, s scope, d, o *place) (outcome, error) {
	l := listPair{scope: s, d: d, o: o}
	l.want, _ = d.value.([]any)
	l.have, _ = o.value.([]any)
	isOrdered := !s.rule.Unordered && len(s.rule.Key) == 0
	switch {
	case !w.build && len(l.want) != len(l.have) && s.rule.ServerAdds == nil:
		return outcome{changed: true}, nil
	case identical(d.value, o.value):
		return w.elements(ctx, l, l.byPosition())
	case isOrdered && s.rule.ServerAdds == nil:
		return w.ordered(ctx, l)
	}

	partner, err := w.pair(ctx, l)
	if err != nil {
		return outcome{}, err
	}
	l.markServerAdded(partner)
	if isOrdered {
		return w.ordered(ctx, l)
	}
	if !w.build && len(s.rule.Key) == 0 {
		// The pairs are known to be equal. Comparing them again would double the cost at each level of nesting.
		return outcome{changed: slices.Contains(partner, unpaired) || len(l.own()) != len(partner)}, nil
	}
	out, err := w.elements(ctx, l, partner)
	if err == nil && !out.changed && !slices.IsSorted(partner) {
		w.record(s, d, o, None, ReasonOrder)
	}
	return out, err
}

// pair returns, for each desired element, the observed one with its key, or else one that equals it.
func (w *walk) pair(ctx context.Context, l listPair) ([]int, error) {
	if len(l.scope.rule.Key) > 0 {
		return w.pairByKey(ctx, l)
	}
	return w.newMatcher(l).pairEqual(ctx)
}

// markServerAdded asks the rule about each observed element that has no partner.
func (l *listPair) markServerAdded(partner []int) {
	serverAdds := l.scope.rule.ServerAdds
	if serverAdds == nil {
		return
	}
	taken := l.taken(partner)
	l.serverAdded = make([]bool, len(l.have))
	for j, value := range l.have {
		l.serverAdded[j] = !taken[j] && serverAdds(l.o.element(l.have, j).at(nil), value)
	}
}

func (l listPair) isServerAdded(j int) bool { return l.serverAdded != nil && l.serverAdded[j] }

func (l listPair) taken(partner []int) []bool {
	taken := make([]bool, len(l.have))
	for _, j := range partner {
		if j != unpaired {
			taken[j] = true
		}
	}
	return taken
}

// own returns the indexes of the observed elements that the server did not add.
func (l listPair) own() []int {
	own := make([]int, 0, len(l.have))
	for j := range l.have {
		if !l.isServerAdded(j) {
			own = append(own, j)
		}
	}
	return own
}

func (l listPair) byPosition() []int {
	partner := allUnpaired(len(l.want))
	copy(partner, l.own())
	return partner
}

func allUnpaired(n int) []int { return slices.Repeat([]int{unpaired}, n) }

// ordered compares by position. But once anything differs, positions no longer
// say which element is which, so the server's values are carried by likeness.
func (w *walk) ordered(ctx context.Context, l listPair) (outcome, error) {
	out := outcome{changed: true}
	if w.findings != nil || !w.build {
		var err error
		out, err = w.elements(ctx, l, l.byPosition())
		if err != nil || !out.changed || !w.build {
			return out, err
		}
	}
	partner, err := w.newMatcher(l).pairAlike(ctx)
	if err != nil {
		return outcome{}, err
	}
	builder := &walk{build: true, matched: w.matched}
	moved, err := builder.elements(ctx, l, partner)
	out.merged = moved.merged
	return out, err
}

// elements compares each desired element i with the observed one partner[i].
// An element without a partner is a change, unless the server added it.
func (w *walk) elements(ctx context.Context, l listPair, partner []int) (outcome, error) {
	var out outcome
	merged, state := make([]any, len(l.want)), make([]any, 0, len(l.have))
	// All the elements share one pair of places, as an object's fields do.
	places := &[2]place{}
	for i, j := range partner {
		places[0] = place{value: l.want[i], key: strconv.Itoa(i), up: l.d}
		d := &places[0]
		var child outcome
		if j == unpaired {
			child = w.lone(l, d, l.o.child(d.key, nil))
		} else {
			places[1] = place{value: l.have[j], key: strconv.Itoa(j), up: l.o}
			var err error
			child, err = w.compare(ctx, l.scope.step(d.key), d, &places[1])
			if err != nil {
				return outcome{}, err
			}
			state = append(state, child.state)
		}
		out.changed = out.changed || child.changed
		if w.canStop(out) {
			return out, nil
		}
		merged[i] = child.merged
	}
	for j, taken := range l.taken(partner) {
		if taken {
			continue
		}
		d, o := l.d.child(strconv.Itoa(j), nil), l.o.element(l.have, j)
		if l.isServerAdded(j) {
			s := w.enter(l.scope.step(o.key), d, o)
			w.record(s, d, o, None, ReasonServerAdded)
			merged = append(merged, w.carried(s, o))
			continue
		}
		w.lone(l, d, o)
		out.changed, state = true, append(state, clone(o.value))
	}
	out.merged, out.state = merged, state
	return out, nil
}

// lone records an element that only one side has.
func (w *walk) lone(l listPair, d, o *place) outcome {
	return w.change(w.enter(l.scope.step(d.key), d, o), d, o)
}
