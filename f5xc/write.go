package f5xc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/internal/sendmode"
	"github.com/steady-sdk/steady/resilient"
)

// maxReplans is how many times Apply plans again before it reports a conflict.
const maxReplans = 8

// write is a call that makes one object equal want.
type write struct {
	endpoint
	want   Object
	schema *Schema
	rules  *drift.Rules
	body   map[string]any // It is want, without the fields that only the server may set.
	// changes is set once a read has shown that the object is not as wanted. A
	// read that shows it so then proves that an attempt in doubt has landed.
	changes bool
	lag     *rest.LagWatch // It is set by apply.
}

// newWrite checks want, and makes no request.
func (s *Service) newWrite(ctx context.Context, want Object) (*write, error) {
	e, err := s.endpoint(want.Metadata.Namespace, want.Metadata.Name)
	if err != nil {
		return nil, err
	}
	w := &write{endpoint: e, want: want, schema: table().specs[s.collection], rules: s.Rules(want.Metadata.Namespace)}
	plan, err := w.diff(ctx, nil)
	if err != nil && ctx.Err() == nil {
		return nil, rest.Invalid("spec", "%v", err)
	}
	if err != nil {
		return nil, err
	}
	w.body, err = requestBody(w.schema, plan)
	return w, err
}

// diff compares the wanted object with have, which may be nil.
func (w *write) diff(ctx context.Context, have *Object) (drift.Plan, error) {
	return w.rules.Diff(ctx, w.want.document(), have.document())
}

// look reads the object once, for a call that does not plan from a read. A failure only makes a fault cost more time.
// It returns nil if it has read no object.
func (w *write) look(ctx context.Context) *Object {
	have, err := w.read(sendmode.FollowUp(ctx))
	if err != nil {
		w.changes = errors.Is(err, resilient.ErrNotFound)
		return nil
	}
	plan, err := w.diff(ctx, have)
	w.changes = err == nil && plan.Action != drift.None
	return have
}

// shows reads the object once, and reports whether it is as wanted.
func (w *write) shows(ctx context.Context) (bool, error) {
	have, err := w.read(ctx)
	if errors.Is(err, resilient.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	plan, err := w.diff(ctx, have)
	return plan.Action == drift.None && !have.IsBeingDeleted(), err
}

// apply repeats applyOnce, with pauses, for as long as another writer gets in between.
func (w *write) apply(ctx context.Context) (*Object, error) {
	// Each attempt has its own timeout, and waits out the stated bounds itself.
	pace := resilient.PollPolicy{
		Interval: w.api.Poll.Interval, MaxInterval: w.api.Poll.MaxInterval, Timeout: resilient.NoTimeout, Confirmations: 1,
	}
	ctx, w.lag = w.api.WatchLag(ctx)
	var (
		got      *Object
		lastErr  error
		attempts int
	)
	attempt := func(context.Context) (finished bool, _ error) {
		attempts++
		got, lastErr = w.applyOnce(ctx)
		overtaken := errors.Is(lastErr, resilient.ErrConflict) || errors.Is(lastErr, resilient.ErrNotFound)
		if overtaken {
			rest.NoteStale(ctx)
		}
		return !overtaken || attempts > maxReplans, nil
	}
	_, err := resilient.ReadUntil(ctx, pace, attempt, func(finished bool) bool { return finished })
	if err != nil {
		lastErr = errors.Join(lastErr, err)
	}
	return got, resilient.HideNotFound(lastErr)
}

// applyOnce reads the object, and then creates it, updates it or does nothing.
func (w *write) applyOnce(ctx context.Context) (*Object, error) {
	have, err := w.get(ctx)
	w.changes = true // Otherwise nothing is sent.
	if errors.Is(err, resilient.ErrNotFound) {
		return w.create(ctx)
	}
	if err != nil {
		return nil, err
	}
	if have.IsBeingDeleted() {
		return w.createAfter(ctx, have)
	}
	plan, err := w.diff(ctx, have)
	if err != nil {
		return nil, err
	}
	if plan.Action == drift.None {
		return have, w.lag.Outlast(ctx, w.shows)
	}
	update := *w
	update.body, err = requestBody(w.schema, plan)
	if err != nil {
		return nil, err
	}
	return update.replace(ctx, have.ResourceVersion)
}

// create returns an object beside an error if the API has accepted it.
func (w *write) create(ctx context.Context) (*Object, error) {
	var accepted *Object
	got, err := w.ensure(ctx, resilient.Create, "", func(ctx context.Context) error {
		// The name is the key, so a repeat cannot make a second object.
		req := rest.Request{Method: http.MethodPost, Path: w.collectionPath(), Body: w.body}
		body, _, err := w.api.Send(resilient.Idempotent(ctx), req)
		if ownConflict(err) != nil {
			return fmt.Errorf("%s: %w", w.key(), ErrExists)
		}
		if err == nil {
			accepted = w.createdObject(body)
		}
		return err
	})
	if err != nil {
		return accepted, err
	}
	return got, nil
}

// createAfter creates the object once the old one, which is being deleted, has gone.
func (w *write) createAfter(ctx context.Context, old *Object) (*Object, error) {
	if err := w.awaitDeletion(ctx, old); err != nil {
		return nil, err
	}
	w.changes = true
	return w.create(ctx)
}

// createdObject returns the object in the reply to a create, or else the one that was sent.
func (w *write) createdObject(body []byte) *Object {
	var reply Object
	if rest.Decode(body, &reply) != nil || w.checkReply(&reply) != nil {
		return &Object{Metadata: w.want.Metadata, Spec: w.want.Spec}
	}
	return &reply
}

// replace sends a PUT, which a version makes conditional.
func (w *write) replace(ctx context.Context, version string) (*Object, error) {
	body := maps.Clone(w.body)
	if version != "" {
		body["resource_version"] = version
	}
	got, err := w.ensure(ctx, resilient.Update, version, func(ctx context.Context) error {
		_, _, err := w.api.Send(ctx, rest.Request{Method: http.MethodPut, Path: w.path, Body: body})
		return plainConflict(err)
	})
	if err != nil {
		return nil, err
	}
	return got, nil
}

// plainConflict drops the doubt about earlier attempts from a 409, so that it
// counts as a refusal. [resilient.Ensure] learns of that doubt from the transport.
func plainConflict(err error) error {
	if refusal := ownConflict(err); refusal != nil {
		return refusal
	}
	return err
}

// ownConflict returns the 409 in err, if the API itself has sent it and not a gateway.
func ownConflict(err error) *resilient.APIError {
	refusal, ok := errors.AsType[*resilient.APIError](err)
	if !ok || refusal.FromGateway || !errors.Is(refusal, resilient.ErrConflict) {
		return nil
	}
	return refusal
}

// ensure sends the write and reads it back. oldVersion is the version that it replaces, if that is known.
//
// After an attempt in doubt, a 409 may be a conflict with that very attempt. The
// object then reads back as written. If it reads back as anything else that is
// new, the conflict was with another writer.
func (w *write) ensure(ctx context.Context, kind resilient.WriteKind, oldVersion string, send func(context.Context) error) (*Object, error) {
	var (
		sendErr    error
		accepted   bool
		lastPlan   drift.Plan
		rivalReads int
	)
	return resilient.Ensure(ctx, resilient.Write[*Object]{
		Kind:      kind,
		Guarded:   oldVersion != "",
		MayBeNoOp: !w.changes,
		Send: func(ctx context.Context) (resilient.Sent, error) {
			sendErr = send(ctx)
			accepted = accepted || sendErr == nil
			return resilient.Sent{}, sendErr
		},
		Read: w.read,
		Check: func(got *Object) (progress resilient.Progress, err error) {
			isOld := oldVersion != "" && got.ResourceVersion == oldVersion
			lastPlan, err = w.diff(ctx, got)
			switch {
			case err != nil:
				return resilient.NotYet, ignoreIfDone(ctx, err)
			case got.IsBeingDeleted() && kind == resilient.Create:
				return resilient.NotYet, nil // It may be a stale read of the object that had the name before.
			case got.IsBeingDeleted():
				return resilient.NotYet, w.errBeingDeleted()
			case lastPlan.Action == drift.None && isOld:
				return w.checkOldVersion(ctx, got)
			case lastPlan.Action == drift.None:
				return resilient.Done, nil
			case isOld || accepted || !errors.Is(sendErr, resilient.ErrConflict):
				return resilient.NotYet, nil
			}
			rivalReads++
			if rivalReads >= w.api.Poll.Confirmations {
				return resilient.NotYet, sendErr
			}
			return resilient.NotYet, nil
		},
		Poll:    w.api.Poll,
		History: w.history(),
		Want:    "the object as written",
		Describe: func(got *Object) string {
			if got.IsBeingDeleted() {
				return "an object that is being deleted"
			}
			if len(lastPlan.Changes) == 0 {
				return "an earlier version"
			}
			// Only the path is named, because a spec can hold secrets.
			return "a difference at " + lastPlan.Changes[0].Path.String()
		},
	})
}

// checkOldVersion judges a read that has all that is wanted, under the version
// from before the write. It is stale, unless the write changes nothing at all.
func (w *write) checkOldVersion(ctx context.Context, got *Object) (resilient.Progress, error) {
	reverse, err := w.rules.Diff(ctx, got.document(), w.want.document())
	if err != nil {
		return resilient.NotYet, ignoreIfDone(ctx, err)
	}
	return resilient.DoneIf(reverse.Action == drift.None), nil
}

// ignoreIfDone keeps a comparison that the context cut short from passing for a failed write.
func ignoreIfDone(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}
