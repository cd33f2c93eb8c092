package drift

import (
	"context"
	"fmt"
	"slices"
)

// Diff compares the desired document with the observed one. Each may be a
// struct, decoded JSON or JSON text (see [Document]); neither is changed. If a
// callback fails, Diff returns a [*PathError] and no verdict.
func (r *Rules) Diff(ctx context.Context, desired, observed any) (Plan, error) {
	d, err := documentReader{allowUnknown: true}.borrow(desired)
	if err != nil {
		return Plan{}, fmt.Errorf("drift: desired document: %w", err)
	}
	o, err := documentReader{allowUnknown: false}.borrow(observed)
	if err != nil {
		return Plan{}, fmt.Errorf("drift: observed document: %w", err)
	}

	plan := Plan{matched: make([]bool, len(r.rules))}
	w := &walk{findings: &findings{}, build: true, matched: plan.matched}
	out, err := w.compare(ctx, scope{cursor: rootCursor(&r.root)}, &place{value: d}, &place{value: o})
	if err != nil {
		return Plan{}, err
	}
	plan.Merged, plan.State = out.merged, out.state
	plan.Action = w.findings.action
	plan.Changes, plan.Suppressed = w.findings.changes.sorted(), w.findings.suppressed.sorted()
	for _, check := range r.checks {
		if err := check(d, o, plan); err != nil {
			return plan, err
		}
	}
	return plan, nil
}

// walk is one pass over two documents. With neither findings nor build it only
// asks whether they differ, and stops at the first change. The documents may be
// the caller's own, so it clones any part of them that it puts in an outcome.
type walk struct {
	findings *findings // Differences are recorded here, unless it is nil.
	build    bool      // Outcomes need their documents.
	matched  []bool
	steps    int // It counts the positions compared.
}

type outcome struct {
	merged, state any
	changed       bool
}

// canStop reports whether the walk has the answer that it was asked for.
func (w *walk) canStop(out outcome) bool { return out.changed && !w.build }

// compare judges one position. s has stepped to it, but not yet entered it.
func (w *walk) compare(ctx context.Context, s scope, d, o *place) (outcome, error) {
	w.steps++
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
	case have == nil && r.Mode == WriteOnly && !hasUnknown(want):
		return w.excuse(s, d, o, ReasonWriteOnly), nil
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
	case r.OmitEmpty || r.ServerAdds != nil:
		return w.compareWithEmpty(ctx, s, d, o, m)
	default:
		return w.change(s, d, o), nil
	}
}

// compareWithEmpty handles an object or list that only one side has. It is no
// change if it holds nothing that counts, such as only keys that the server computes.
func (w *walk) compareWithEmpty(ctx context.Context, s scope, d, o *place, m meaning) (outcome, error) {
	switch {
	case m.want == nil && isContainer(m.have) && (s.rule.OmitEmpty || !isEmpty(m.have)):
		m.want = emptyLike(m.have)
	case m.have == nil && isContainer(m.want) && s.rule.OmitEmpty:
		m.have = emptyLike(m.want)
	default:
		return w.change(s, d, o), nil
	}
	m.reason = ReasonEmpty
	trial, err := (&walk{matched: w.matched}).descend(ctx, s, d, o, m)
	switch {
	case err != nil:
		return outcome{}, err
	case trial.changed:
		return w.change(s, d, o), nil
	case !w.build:
		return trial, nil
	}
	return w.descend(ctx, s, d, o, m)
}

func emptyLike(container any) any {
	if _, isList := container.([]any); isList {
		return []any{}
	}
	return map[string]any{}
}

// descend compares two objects or two lists.
func (w *walk) descend(ctx context.Context, s scope, d, o *place, m meaning) (out outcome, err error) {
	if err := ctx.Err(); err != nil {
		return outcome{}, fmt.Errorf("drift: %w", err)
	}
	if m.reason != "" && len(d.path()) > maxDepth {
		return outcome{}, s.fail(d, errTooDeep)
	}
	want, have := d, o
	if m.reason != "" {
		want, have = d.holding(m.want), o.holding(m.have)
	}
	if _, isList := m.want.([]any); isList {
		out, err = w.lists(ctx, s, want, have)
	} else {
		out, err = w.objects(ctx, s, want, have)
	}
	if err != nil || m.reason == "" || !w.build {
		return out, err
	}

	// What was compared is a default or a canonical form, which nobody wrote.
	unset := s.rule.significant(d.value) == nil
	asWritten := func(built any) any {
		if unset && identical(built, m.want) {
			return clone(d.value)
		}
		if !unset && !sameContainer(d.value, m.want) {
			return clone(d.value)
		}
		return built
	}
	if out.changed {
		return outcome{merged: asWritten(out.merged), state: clone(o.value), changed: true}, nil
	}
	w.record(s, d, o, None, m.reason)
	return outcome{merged: asWritten(out.merged), state: asWritten(out.state)}, nil
}

// field is one key of two objects, with its value in each.
type field struct {
	key        string
	want, have any
	given      bool // The desired object has the key, even if its value is null.
}

// appendFields appends the keys that either object has, in the order of paths.
func appendFields(fields []field, want, have map[string]any) []field {
	for key, value := range want {
		fields = append(fields, field{key: key, want: value, have: have[key], given: true})
	}
	for key, value := range have {
		if _, given := want[key]; !given {
			fields = append(fields, field{key: key, have: value})
		}
	}
	slices.SortFunc(fields, func(a, b field) int { return compareSegments(a.key, b.key) })
	return fields
}

func (w *walk) objects(ctx context.Context, s scope, d, o *place) (outcome, error) {
	want, _ := d.value.(map[string]any)
	have, _ := o.value.(map[string]any)
	var buffer [16]field
	fields := appendFields(buffer[:0], want, have)

	var out outcome
	var merged, state map[string]any
	if w.build {
		merged, state = make(map[string]any, len(fields)), make(map[string]any, len(fields))
		out.merged, out.state = merged, state
	}
	// All the fields share one pair of places, since none is kept after its comparison.
	children := &[2]place{}
	for _, f := range fields {
		var child outcome
		if f.want != nil || f.have != nil {
			*children = [2]place{{value: f.want, key: f.key, up: d}, {value: f.have, key: f.key, up: o}}
			var err error
			child, err = w.compare(ctx, s.step(f.key), &children[0], &children[1])
			if err != nil {
				return outcome{}, err
			}
		}
		out.changed = out.changed || child.changed
		if w.canStop(out) {
			break
		}
		if !w.build {
			continue
		}
		// An explicit null is kept, because in a patch it clears the field.
		if child.merged != nil || (f.given && f.want == nil) {
			merged[f.key] = child.merged
		}
		if child.state != nil {
			state[f.key] = child.state
		}
	}
	return out, nil
}
