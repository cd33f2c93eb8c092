package f5xc

import (
	"cmp"
	"context"
	"net/http"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/internal/sendmode"
	"github.com/steady-sdk/steady/resilient"
)

// Service manages one kind of object. In the routes of its methods, KIND is
// http_loadbalancers or origin_pools.
type Service struct {
	api        *rest.Client
	collection string
}

// Get reads an object consistently. A reference that comes without its kind is
// given the one that [ReferenceKind] knows. The object may be on its way out: see
// [Object.IsBeingDeleted].
//
// GET /namespaces/{namespace}/KIND/{name}
func (s *Service) Get(ctx context.Context, namespace, name string) (*Object, error) {
	e, err := s.endpoint(namespace, name)
	if err != nil {
		return nil, err
	}
	return e.get(ctx)
}

// Diff compares two objects, and makes no request. Paths begin with metadata or
// spec. Another name or namespace is a replacement, and any other change an
// update. observed may be nil.
func (s *Service) Diff(ctx context.Context, desired Object, observed *Object) (drift.Plan, error) {
	return s.Rules(desired.Metadata.Namespace).Diff(ctx, desired.document(), observed.document())
}

// Rules returns the rules behind [Service.Diff], for documents that hold
// metadata and spec as JSON. Unlike an [Object], those can hold [drift.Unknown].
func (s *Service) Rules(namespace string) *drift.Rules { return objectRules(s.collection, namespace) }

// Create makes the object and returns it as read back. If the name is taken,
// the error matches [ErrExists]. If the API accepted the object and it did not
// read back as written, it is returned beside the error, so that the caller can
// keep track of it. After [resilient.ErrOutcomeUnknown] it may exist too. In both
// cases [Service.Apply] finishes the job. If an object of that name is being
// deleted, Create first waits until it is gone.
//
// GET, then POST /namespaces/{namespace}/KIND
func (s *Service) Create(ctx context.Context, o Object) (*Object, error) {
	return s.withLock(ctx, o, func(w *write) (*Object, error) {
		have := w.look(ctx)
		if have.IsBeingDeleted() {
			return w.createAfter(ctx, have)
		}
		return w.create(ctx)
	})
}

// Replace overwrites the existing object with exactly o, in place, and returns
// it as read back. If o has a ResourceVersion and the object has changed since,
// or if the object is being deleted, the error matches [resilient.ErrConflict].
//
// GET, then PUT /namespaces/{namespace}/KIND/{name}
func (s *Service) Replace(ctx context.Context, o Object) (*Object, error) {
	return s.withLock(ctx, o, func(w *write) (*Object, error) {
		have := w.look(ctx)
		if have.IsBeingDeleted() {
			return nil, w.errBeingDeleted()
		}
		return w.replace(ctx, o.ResourceVersion)
	})
}

// Apply creates the object or updates it in place, and returns it as read back.
// It keeps what the server has filled in, and the fields that neither o nor this
// package knows. It writes nothing if nothing has changed, and is safe to repeat.
// If another writer gets in between, it plans again from what that one wrote.
// If the object is being deleted, it waits until that is done, and creates a new one.
//
// GET, then POST /namespaces/{namespace}/KIND or PUT /namespaces/{namespace}/KIND/{name}
func (s *Service) Apply(ctx context.Context, o Object) (*Object, error) {
	return s.withLock(ctx, o, func(w *write) (*Object, error) { return w.apply(ctx) })
}

// Delete removes the object and waits until it is gone. It is safe to repeat.
// If another object refers to it, the error matches [resilient.ErrConflict].
//
// GET, then DELETE /namespaces/{namespace}/KIND/{name}
func (s *Service) Delete(ctx context.Context, namespace, name string) error {
	e, err := s.endpoint(namespace, name)
	if err != nil {
		return err
	}
	unlock, err := e.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()

	// If the object is missing already, its absence cannot show that a delete in doubt has landed.
	_, readErr := e.read(sendmode.FollowUp(ctx))
	body := map[string]any{"name": name, "namespace": namespace, "fail_if_referred": true}
	_, err = resilient.Ensure(ctx, resilient.Write[*Object]{
		Kind:      resilient.Delete,
		MayBeNoOp: readErr != nil,
		Send: func(ctx context.Context) (resilient.Sent, error) {
			_, _, err := s.api.Send(ctx, rest.Request{Method: http.MethodDelete, Path: e.path, Body: body})
			return resilient.Sent{}, plainConflict(err)
		},
		Read:    e.read,
		Poll:    s.api.Poll,
		History: e.history(),
		Want:    "the object to be gone",
	})
	return err
}

// withLock checks o, and runs do as the process's only writer of that object.
func (s *Service) withLock(ctx context.Context, o Object, do func(*write) (*Object, error)) (*Object, error) {
	w, err := s.newWrite(ctx, o)
	if err != nil {
		return nil, err
	}
	unlock, err := w.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	return do(w)
}

func (s *Service) endpoint(namespace, name string) (endpoint, error) {
	err := cmp.Or(rest.CheckID("metadata.namespace", namespace), rest.CheckID("metadata.name", name))
	return endpoint{api: s.api, path: []string{"namespaces", namespace, s.collection, name}}, err
}
