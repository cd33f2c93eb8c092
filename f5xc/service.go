package f5xc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/internal/readback"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// Service manages one kind of object.
type Service struct {
	api          *readback.Client
	collection   string
	statusFields []string
}

// objectLocks is shared by all clients, since a process may have several.
var objectLocks resilient.Locks

// maxConflicts is how many times Apply plans anew before it reports the conflict.
const maxConflicts = 8

func (s *Service) path(namespace, name string) ([]string, error) {
	return []string{"namespaces", namespace, s.collection, name},
		cmp.Or(rest.CheckID("metadata.namespace", namespace), rest.CheckID("metadata.name", name))
}

// Get reads an object consistently. A reference that comes without its kind is
// given the one that [ReferenceKind] knows.
func (s *Service) Get(ctx context.Context, namespace, name string) (*Object, error) {
	path, err := s.path(namespace, name)
	if err != nil {
		return nil, err
	}
	return resilient.ReadConsistent(ctx, s.api.Poll, s.reader(path), func(a, b *Object) bool {
		return a.ResourceVersion == b.ResourceVersion && (a.ResourceVersion != "" || reflect.DeepEqual(a, b))
	})
}

func (s *Service) reader(path []string) func(context.Context) (*Object, error) {
	read := readback.Reader[objectReply](s.api, path)
	return func(ctx context.Context) (*Object, error) {
		got, err := read(ctx)
		if err != nil {
			return nil, err
		}
		return &got.Object, FillKinds(got.Spec)
	}
}

// Diff compares two objects, and makes no request. Paths begin with metadata or
// spec. Another name or namespace is a replacement, and any other change an
// update. observed may be nil.
func (s *Service) Diff(ctx context.Context, desired Object, observed *Object) (drift.Plan, error) {
	return objectRules(desired.Metadata.Namespace, s.statusFields).Diff(ctx, desired.document(), observed.document())
}

// Create makes the object and returns it as read back. If the name is taken,
// the error matches [ErrExists]. After [resilient.ErrOutcomeUnknown] or
// [resilient.ErrNotConverged] the object may exist, and [Service.Apply]
// finishes the job.
func (s *Service) Create(ctx context.Context, o Object) (*Object, error) {
	w, err := s.prepare(ctx, o, nil)
	if err != nil {
		return nil, err
	}
	// The name is the key, so a repeat cannot make a second object.
	_, _, err = s.api.Send(resilient.Idempotent(ctx), rest.Request{Method: http.MethodPost, Path: w.path[:3], Body: w.body})
	if errors.Is(err, resilient.ErrConflict) {
		return s.settleConflict(ctx, w, err, fmt.Errorf("%s: %w", strings.Join(w.path, "/"), ErrExists))
	}
	return s.confirm(ctx, w, rest.Incidental(err))
}

// Replace overwrites the existing object with exactly o, in place, and returns
// it as read back. If o has a ResourceVersion and the object has changed since,
// the error matches [resilient.ErrConflict].
func (s *Service) Replace(ctx context.Context, o Object) (*Object, error) {
	w, err := s.prepare(ctx, o, nil)
	if err != nil {
		return nil, err
	}
	return s.put(ctx, w, o.ResourceVersion)
}

// Apply creates the object or updates it in place, keeping the fields that
// neither o nor this package knows, and returns it as read back. It writes
// nothing if nothing has changed, and is safe to repeat. If another writer gets
// in between, it plans again from what that one wrote.
func (s *Service) Apply(ctx context.Context, o Object) (*Object, error) {
	w, err := s.prepare(ctx, o, nil)
	if err != nil {
		return nil, err
	}
	unlock, err := objectLocks.Lock(ctx, s.api.BaseURL()+"/"+strings.Join(w.path, "/"))
	if err != nil {
		return nil, err
	}
	defer unlock()
	pace, conflicts := s.api.Poll, 0
	pace.Timeout = resilient.NoTimeout // each step has its own
	got, err := readback.Retry(ctx, pace, func(ctx context.Context) (*Object, error) {
		conflicts++
		return s.applyOnce(ctx, o)
	}, func(err error) bool { return errors.Is(err, resilient.ErrConflict) && conflicts <= maxConflicts })
	return got, rest.Incidental(err)
}

func (s *Service) applyOnce(ctx context.Context, o Object) (*Object, error) {
	have, err := s.Get(ctx, o.Metadata.Namespace, o.Metadata.Name)
	if errors.Is(err, resilient.ErrNotFound) {
		return s.Create(ctx, o)
	}
	if err != nil {
		return nil, err
	}
	w, err := s.prepare(ctx, o, have)
	if err != nil || w.action == drift.None {
		return have, err
	}
	return s.put(ctx, w, have.ResourceVersion)
}

// Delete removes the object and waits until it is gone. It is safe to repeat.
// If another object refers to it, the error matches [resilient.ErrConflict].
func (s *Service) Delete(ctx context.Context, namespace, name string) error {
	path, err := s.path(namespace, name)
	if err != nil {
		return err
	}
	body := map[string]any{"name": name, "namespace": namespace, "fail_if_referred": true}
	_, err = s.api.Delete(ctx, rest.Request{Path: path, Body: body})
	if errors.Is(err, resilient.ErrConflict) {
		return err
	}
	return readback.ConfirmGone(ctx, s.api, err, path)
}
