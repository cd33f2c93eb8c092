package drift

import "slices"

func (w *walk) keepObserved(s scope, d, o *place, why Reason) outcome {
	if !w.build {
		return outcome{}
	}
	if !identical(d.value, o.value) {
		w.record(s, d, o, None, why)
	}
	if s.rule.significant(o.value) == nil {
		return outcome{merged: w.sendable(s, d), state: clone(o.value)}
	}
	return outcome{merged: w.carried(s, o), state: clone(o.value)}
}

func (w *walk) excuse(s scope, d, o *place, why Reason) outcome {
	if !identical(d.value, o.value) {
		w.record(s, d, o, None, why)
	}
	if !w.build {
		return outcome{}
	}
	return outcome{merged: clone(d.value), state: clone(d.value)}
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
	return outcome{merged: w.sendable(s, d), state: clone(o.value), changed: true}
}

func (w *walk) record(s scope, d, o *place, action Action, why Reason) {
	if w.findings == nil {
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
		w.findings.suppressed.add(c)
		return
	}
	w.findings.changes.add(c)
	w.findings.action = max(w.findings.action, action)
}

// findings are the differences that a walk has recorded.
type findings struct {
	action              Action
	changes, suppressed changeList
}

// changeList grows in chunks, because a long slice would be copied each time that it grew.
type changeList struct {
	full [][]Change
	last []Change
}

const changesPerChunk = 512

func (l *changeList) add(c Change) {
	if len(l.last) == changesPerChunk {
		l.full = append(l.full, l.last)
		l.last = make([]Change, 0, changesPerChunk)
	}
	l.last = append(l.last, c)
}

// sorted returns the changes by path. That is cheap, since the walk leaves them nearly in order.
func (l *changeList) sorted() []Change {
	changes := slices.Concat(append(l.full, l.last)...)
	byPath := func(a, b Change) int { return comparePaths(a.Path, b.Path) }
	if !slices.IsSortedFunc(changes, byPath) {
		slices.SortStableFunc(changes, byPath)
	}
	return changes
}
