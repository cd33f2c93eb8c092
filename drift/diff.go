package drift

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Diff compares the desired document with the observed one. Each may be a
// struct, decoded JSON or JSON text (see [Document]); neither is changed. If a
// callback fails, Diff returns a [*PathError] and no verdict.
func (r *Rules) Diff(ctx context.Context, desired, observed any) (Plan, error) {
	d, err := Document(desired)
	if err != nil {
		return Plan{}, fmt.Errorf("drift: desired document: %w", err)
	}
	o, err := Document(observed)
	if err == nil && hasUnknown(o) {
		err = errors.New("only desired values can be Unknown")
	}
	if err != nil {
		return Plan{}, fmt.Errorf("drift: observed document: %w", err)
	}

	plan := Plan{matched: map[*rule]bool{}}
	w := &walk{plan: &plan, build: true, matched: plan.matched}
	out, err := w.compare(ctx, scope{cursor: cursor{}.with(&r.root)}, &place{value: d}, &place{value: o})
	if err != nil {
		return Plan{}, err
	}
	plan.Merged, plan.State = out.merged, out.state
	byPath := func(a, b Change) int { return comparePaths(a.Path, b.Path) }
	slices.SortStableFunc(plan.Changes, byPath)
	slices.SortStableFunc(plan.Suppressed, byPath)
	for _, check := range r.checks {
		if err := check(d, o, plan); err != nil {
			return plan, err
		}
	}
	return plan, nil
}

// walk is one pass over two documents. With neither a plan nor build it only
// asks whether they differ, and stops at the first change.
type walk struct {
	plan    *Plan // where differences are recorded, if anywhere
	build   bool  // whether outcomes need their documents
	matched map[*rule]bool
}

type outcome struct {
	merged, state any
	changed       bool
}

func (w *walk) settled(out outcome) bool { return out.changed && !w.build }

// compare judges one position. s has stepped to it, but not yet entered it.
func (w *walk) compare(ctx context.Context, s scope, d, o *place) (outcome, error) {
	s = w.enter(s, d, o)
	r := s.rule
	want, have := r.significant(d.value), r.significant(o.value)
	switch {
	case r.serverOwned():
		return w.keepObserved(s, d, o, ReasonComputed), nil
	case want == nil && r.Mode == Assigned:
		return w.keepObserved(s, d, o, ReasonAssigned), nil
	case want == nil && have == nil:
		return w.excuse(s, d, o, ReasonEmpty), nil
	case want == Unknown:
		return w.change(s, d, o), nil
	}

	m := meaning{want: want, have: have}
	if err := m.resolve(ctx, s, d, o); err != nil {
		return outcome{}, err
	}
	if r.Equal != nil && m.differs() && m.want != nil && m.have != nil {
		equal, err := r.Equal(ctx, d.at(o), m.want, m.have)
		if err != nil {
			return outcome{}, s.fail(d, err)
		}
		if equal {
			return w.excuse(s, d, o, ReasonEqual), nil
		}
		return w.change(s, d, o), nil
	}
	switch {
	case sameContainer(m.want, m.have):
		return w.descend(ctx, s, d, o, m)
	case identical(m.want, m.have):
		return w.excuse(s, d, o, m.reason), nil
	default:
		return w.change(s, d, o), nil
	}
}

// meaning is two values after defaults and canonical forms were applied.
type meaning struct {
	want, have any
	reason     Reason // the first rule that altered either, if any did
}

// differs reports whether there is anything for a callback to judge.
func (m *meaning) differs() bool { return !identical(m.want, m.have) && !hasUnknown(m.want) }

func (m *meaning) resolve(ctx context.Context, s scope, d, o *place) (err error) {
	if m.want == nil {
		m.want, m.reason, err = s.fallback(d, o)
	} else if m.have == nil {
		m.have, m.reason, err = s.fallback(o, d)
	}
	if err != nil || s.rule.Canon == nil || !m.differs() {
		return err
	}
	want, err := s.canonical(ctx, d.holding(m.want), o)
	if err != nil {
		return err
	}
	have, err := s.canonical(ctx, o.holding(m.have), d)
	if err != nil {
		return err
	}
	if m.reason == "" && (!identical(want, m.want) || !identical(have, m.have)) {
		m.reason = ReasonCanonical
	}
	m.want, m.have = want, have
	return nil
}

// fallback returns what the unset value at p means.
func (s scope) fallback(p, other *place) (any, Reason, error) {
	if s.rule.Inherit != "" {
		if v := p.inherited(s.rule.Inherit); v != nil {
			return v, ReasonInherited, nil
		}
	}
	if s.rule.Default == nil {
		return nil, "", nil
	}
	v, ok := s.rule.Default(p.at(other))
	if !ok {
		return nil, "", nil
	}
	v, err := Document(v)
	return v, ReasonDefault, s.fail(p, err)
}

func (s scope) canonical(ctx context.Context, p, other *place) (any, error) {
	if s.rule.Canon == nil || p.value == nil || hasUnknown(p.value) {
		return p.value, nil
	}
	v, err := s.rule.Canon(ctx, p.at(other), p.value)
	if err == nil {
		v, err = Document(v)
	}
	return v, s.fail(p, err)
}

func (s scope) fail(p *place, err error) error {
	if err == nil {
		return nil
	}
	return &PathError{Path: p.path(), Err: err, sensitive: s.sensitive}
}

// descend compares two objects or two lists.
func (w *walk) descend(ctx context.Context, s scope, d, o *place, m meaning) (out outcome, err error) {
	if err := ctx.Err(); err != nil {
		return outcome{}, fmt.Errorf("drift: %w", err)
	}
	if m.reason != "" && len(d.path()) > MaxDepth {
		return outcome{}, s.fail(d, errTooDeep)
	}
	if _, isList := m.want.([]any); isList {
		out, err = w.lists(ctx, s, d.holding(m.want), o.holding(m.have))
	} else {
		out, err = w.objects(ctx, s, d.holding(m.want), o.holding(m.have))
	}
	if err != nil || m.reason == "" || !w.build {
		return out, err
	}

	// What was compared is a default or a canonical form, which nobody wrote.
	unset := s.rule.significant(d.value) == nil
	asWritten := func(built any) any {
		if unset && identical(built, m.want) || !unset && !sameContainer(d.value, m.want) {
			return d.value
		}
		return built
	}
	if out.changed {
		return outcome{merged: asWritten(out.merged), state: o.value, changed: true}, nil
	}
	w.record(s, d, o, None, m.reason)
	return outcome{merged: asWritten(out.merged), state: asWritten(out.state)}, nil
}

func (w *walk) objects(ctx context.Context, s scope, d, o *place) (outcome, error) {
	want, _ := d.value.(map[string]any)
	have, _ := o.value.(map[string]any)
	keys := slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(have))
	slices.Sort(keys)
	merged, state := map[string]any{}, map[string]any{}
	out := outcome{merged: merged, state: state}
	for _, key := range slices.Compact(keys) {
		var child outcome
		if want[key] != nil || have[key] != nil {
			var err error
			if child, err = w.compare(ctx, s.step(key), d.child(key, want[key]), o.child(key, have[key])); err != nil {
				return outcome{}, err
			}
		}
		if out.changed = out.changed || child.changed; w.settled(out) {
			break
		}
		// An explicit null is kept, because in a patch it clears the field.
		if v, given := want[key]; child.merged != nil || given && v == nil {
			merged[key] = child.merged
		}
		if child.state != nil {
			state[key] = child.state
		}
	}
	return out, nil
}

func (w *walk) keepObserved(s scope, d, o *place, why Reason) outcome {
	if !w.build {
		return outcome{}
	}
	if !identical(d.value, o.value) {
		w.record(s, d, o, None, why)
	}
	if s.rule.significant(o.value) == nil {
		return outcome{merged: w.sendable(s, d), state: o.value}
	}
	return outcome{merged: w.carried(s, o), state: o.value}
}

func (w *walk) excuse(s scope, d, o *place, why Reason) outcome {
	if !identical(d.value, o.value) {
		w.record(s, d, o, None, why)
	}
	return outcome{merged: d.value, state: d.value}
}

func (w *walk) change(s scope, d, o *place) outcome {
	if !w.build {
		return outcome{changed: true}
	}
	why := ReasonChanged
	switch {
	case d.value == Unknown:
		why = ReasonUnknown
	case d.value == nil:
		why = ReasonRemoved
	case o.value == nil:
		why = ReasonAdded
	}
	action := Update
	if s.replaces() || w.replacesBelow(s, d, desiredSide) || w.replacesBelow(s, o, observedSide) {
		action = Replace
	}
	w.record(s, d, o, action, why)
	return outcome{merged: w.sendable(s, d), state: o.value, changed: true}
}

func (w *walk) record(s scope, d, o *place, action Action, why Reason) {
	if w.plan == nil {
		return
	}
	c := Change{
		Path:     d.path(),
		Desired:  w.masked(s, d, desiredSide),
		Observed: w.masked(s, o, observedSide),
		Action:   action,
		Reason:   why,
	}
	if action == None {
		w.plan.Suppressed = append(w.plan.Suppressed, c)
		return
	}
	w.plan.Changes = append(w.plan.Changes, c)
	w.plan.Action = max(w.plan.Action, action)
}
