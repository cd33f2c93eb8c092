package f5xc

import (
	"context"
	"errors"
	"net/http"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/internal/readback"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// write is one create or replace.
type write struct {
	want   Object
	rules  *drift.Rules
	path   []string
	action drift.Action
	body   map[string]any
}

// prepare plans the write that turns have, which may be nil, into want.
func (s *Service) prepare(ctx context.Context, want Object, have *Object) (*write, error) {
	path, err := s.path(want.Metadata.Namespace, want.Metadata.Name)
	if err != nil {
		return nil, err
	}
	w := &write{want: want, path: path, rules: objectRules(want.Metadata.Namespace, s.statusFields)}
	plan, err := w.rules.Diff(ctx, want.document(), have.document())
	if err == nil {
		err = plan.DecodeMerged(&w.body)
	}
	if err != nil && ctx.Err() == nil {
		err = rest.Invalid("spec", "%v", err)
	}
	w.action = plan.Action
	return w, err
}

// put sends a replace, which a version makes conditional.
func (s *Service) put(ctx context.Context, w *write, version string) (*Object, error) {
	if version != "" {
		w.body["resource_version"] = version
	}
	_, _, err := s.api.Send(ctx, rest.Request{Method: http.MethodPut, Path: w.path, Body: w.body})
	if errors.Is(err, resilient.ErrConflict) {
		return s.settleConflict(ctx, w, err, err)
	}
	return s.confirm(ctx, w, err)
}

// settleConflict handles a 409. If an earlier attempt of the same write is in
// doubt, the conflict may be with that one, and the object then is as written.
func (s *Service) settleConflict(ctx context.Context, w *write, writeErr, refusal error) (*Object, error) {
	if !errors.Is(writeErr, resilient.ErrOutcomeUnknown) {
		return nil, refusal
	}
	differing := 0
	return readback.Confirm(ctx, s.api, writeErr, "the object as written", s.reader(w.path), func(got *Object) (bool, error) {
		plan, shown, err := w.shows(ctx, got)
		if err == nil && plan.Action != drift.None && got.ResourceVersion != w.body["resource_version"] {
			if differing++; differing >= s.api.Poll.Confirmations {
				return false, refusal
			}
		}
		return shown, err
	})
}

func (s *Service) confirm(ctx context.Context, w *write, writeErr error) (*Object, error) {
	var last drift.Plan
	got, err := readback.Confirm(ctx, s.api, writeErr, "the object as written", s.reader(w.path), func(got *Object) (shown bool, err error) {
		last, shown, err = w.shows(ctx, got)
		return shown, err
	})
	if len(last.Changes) > 0 {
		// Only the path: a spec can hold secrets.
		err = rest.Wanted(err, "the object as written", "a difference at "+last.Changes[0].Path.String())
	}
	return got, err
}

// shows reports whether got is the result of the write.
func (w *write) shows(ctx context.Context, got *Object) (drift.Plan, bool, error) {
	plan, err := w.rules.Diff(ctx, w.want.document(), got.document())
	if err != nil || plan.Action != drift.None {
		return plan, false, err
	}
	if got.ResourceVersion != w.body["resource_version"] {
		return plan, true, nil
	}
	// The old version is a stale read, unless the write changed nothing at all.
	reverse, err := w.rules.Diff(ctx, got.document(), w.want.document())
	return plan, reverse.Action == drift.None, err
}
