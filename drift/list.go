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
}

func (w *walk) lists(ctx context.Context, s scope, d, o *place) (outcome, error) {
	l := listPair{scope: s, d: d, o: o}
	l.want, _ = d.value.([]any)
	l.have, _ = o.value.([]any)
	switch {
	case !w.build && len(l.want) != len(l.have):
		return outcome{changed: true}, nil
	case identical(l.want, l.have):
		return w.elements(ctx, l, l.byPosition())
	case !s.rule.Unordered && len(s.rule.Key) == 0:
		return w.ordered(ctx, l)
	}

	var partner []int
	var err error
	if len(s.rule.Key) > 0 {
		partner, err = w.pairByKey(ctx, l)
	} else {
		partner, err = w.newMatcher(ctx, l).pairEqual(ctx)
	}
	if err != nil {
		return outcome{}, err
	}
	out, err := w.elements(ctx, l, partner)
	if err == nil && !out.changed && !slices.IsSorted(partner) {
		w.record(s, d, o, None, ReasonOrder)
	}
	return out, err
}

func (l listPair) byPosition() []int {
	partner := nobody(len(l.want))
	for i := range min(len(l.want), len(l.have)) {
		partner[i] = i
	}
	return partner
}

func nobody(n int) []int { return slices.Repeat([]int{unpaired}, n) }

// ordered judges by position. But once anything differs, positions no longer
// say which element is which, so the server's values are carried by likeness.
func (w *walk) ordered(ctx context.Context, l listPair) (outcome, error) {
	out := outcome{changed: true}
	if w.plan != nil || !w.build {
		var err error
		if out, err = w.elements(ctx, l, l.byPosition()); err != nil || !out.changed || !w.build {
			return out, err
		}
	}
	partner, err := w.newMatcher(ctx, l).pairAlike(ctx)
	if err != nil {
		return outcome{}, err
	}
	builder := &walk{build: true, matched: w.matched}
	moved, err := builder.elements(ctx, l, partner)
	out.merged = moved.merged
	return out, err
}

// elements compares each desired element i with the observed one partner[i].
// An element without a partner is a change, whatever the rules say.
func (w *walk) elements(ctx context.Context, l listPair, partner []int) (outcome, error) {
	var out outcome
	merged, state := make([]any, len(l.want)), make([]any, 0, len(l.have))
	taken := make([]bool, len(l.have))
	for i, j := range partner {
		d := l.d.element(l.want, i)
		var child outcome
		if j == unpaired {
			child = w.lone(l, d, l.o.child(d.key, nil))
		} else {
			var err error
			if child, err = w.compare(ctx, l.scope.step(d.key), d, l.o.element(l.have, j)); err != nil {
				return outcome{}, err
			}
			taken[j], state = true, append(state, child.state)
		}
		if out.changed = out.changed || child.changed; w.settled(out) {
			return out, nil
		}
		merged[i] = child.merged
	}
	for j, value := range l.have {
		if !taken[j] {
			w.lone(l, l.d.child(strconv.Itoa(j), nil), l.o.element(l.have, j))
			out.changed, state = true, append(state, value)
		}
	}
	out.merged, out.state = merged, state
	return out, nil
}

func (w *walk) lone(l listPair, d, o *place) outcome {
	return w.change(w.enter(l.scope.step(d.key), d, o), d, o)
}
