package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/steady-sdk/steady/provider/internal/journal"
	"github.com/steady-sdk/steady/resilient"
)

// Requests are an SDK's plain calls, which steadytf.Requests documents. C is what each
// of them is given, and T is the SDK's object. [Operation] makes them safe.
type Requests[C, T any] struct {
	Create func(ctx context.Context, c C, want T, key string) (T, error)
	Find   func(ctx context.Context, c C, key string) ([]T, error)
	Read   func(ctx context.Context, c C, id string) (T, error)
	Update func(ctx context.Context, c C, id string, want T) error
	Delete func(ctx context.Context, c C, id string) error
	ID     func(T) string
}

// Check returns an error if a function is missing.
func (q Requests[C, T]) Check() error {
	if q.Create == nil || q.Find == nil || q.Read == nil || q.Update == nil || q.Delete == nil || q.ID == nil {
		return errors.New("its Requests need Create, Find, Read, Update, Delete and ID")
	}
	return nil
}

// Operation is one operation on one resource.
type Operation[C, T any] struct {
	Requests Requests[C, T]
	Call     C
	Poll     resilient.PollPolicy
	// NewKey, if it is set, gives the key of a create, just before that is sent.
	NewKey func() string
}

// Plan is what a create or an update is to achieve.
type Plan[T any] struct {
	// Document is the plan in the API's spelling.
	Document map[string]any
	// Managed are the fields that the resource sends, whether or not the plan sets them.
	Managed     []Field
	Differences Differences[T]
}

// Created is what the state must hold after a create, even beside an error.
type Created[T any] struct {
	// Key is empty if nothing was made. ID is empty, and Object is unset, if the outcome is unknown.
	Key, ID string
	Object  T
}

// Create makes the object at most once, and reads it back.
func (o Operation[C, T]) Create(ctx context.Context, plan Plan[T]) (Created[T], error) {
	var want T
	if err := Decode(plan.Document, &want); err != nil {
		return Created[T]{}, err
	}
	key := journal.RandomKey()
	if err := o.checkIsNew(ctx, key); err != nil {
		return Created[T]{}, err
	}
	if o.NewKey != nil {
		key = o.NewKey()
	}
	made, err := o.createOnce(ctx, want, key)
	if !o.exists(made) {
		return Created[T]{Key: KeyInDoubt(err)}, err
	}

	created := Created[T]{Key: key, ID: o.Requests.ID(made), Object: made}
	madeAt := time.Now()
	if err == nil {
		write := resilient.Write[T]{Kind: resilient.Create, Read: o.reader(created.ID), Poll: o.Poll}
		made, err = Confirm(ctx, write, plan.Differences)
	}
	if err != nil {
		// The next process may not see the object yet, and must not take it for gone.
		created.Key = resilient.KeyInDoubt(key, madeAt)
		return created, err
	}
	created.Object = made
	return created, nil
}

// checkIsNew makes it safe for Find to search by a name in place of the key.
// Whatever it finds before the create is someone else's, and must never be adopted.
func (o Operation[C, T]) checkIsNew(ctx context.Context, key string) error {
	once := o.Poll
	once.Confirmations = 1
	ids, err := resilient.ReadConsistent(ctx, once, func(ctx context.Context) ([]string, error) { return o.FindIDs(ctx, key) }, nil)
	switch {
	case IsGone(err):
		return nil
	case err != nil:
		return err
	case len(ids) > 0:
		return fmt.Errorf("%w: it exists already: if it is yours, import it with the id %s", resilient.ErrConflict, ids[0])
	}
	return nil
}

// createOnce gives key as a new one. As Creation.Key it would count as one that an earlier call may have used, and be waited for.
func (o Operation[C, T]) createOnce(ctx context.Context, want T, key string) (T, error) {
	var returned T
	ctx = resilient.WithKeySource(ctx, func() string { return key })
	made, err := resilient.CreateOnce(ctx, resilient.Creation[T]{
		Create: func(ctx context.Context, _ string) (T, error) {
			var err error
			returned, err = o.Requests.Create(ctx, o.Call, want, key)
			if err == nil && !o.exists(returned) {
				return returned, &resilient.OutcomeUnknownError{Err: errNoObject}
			}
			return returned, err
		},
		Find: func(ctx context.Context, _ string) ([]T, error) { return o.find(ctx, key) },
		ID:   o.Requests.ID,
		Poll: o.Poll,
	})
	if !o.exists(made) {
		return returned, err // An SDK may return an object beside an error, such as one whose job failed.
	}
	return made, err
}

var errNoObject = fmt.Errorf("%w: the SDK returned no error, and no object with an id", resilient.ErrBadReply)

// exists reports whether the SDK has returned an object, and not nil or an empty one.
func (o Operation[C, T]) exists(object T) bool {
	return !isZero(object) && o.Requests.ID(object) != ""
}

func isZero[T any](v T) bool { return reflect.ValueOf(&v).Elem().IsZero() }

func (o Operation[C, T]) find(ctx context.Context, key string) ([]T, error) {
	found, err := o.Requests.Find(ctx, o.Call, key)
	if IsGone(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(found), func(object T) bool { return !o.exists(object) }), nil
}

// FindIDs searches once for the objects that carry a plain key.
func (o Operation[C, T]) FindIDs(ctx context.Context, key string) ([]string, error) {
	found, err := o.find(ctx, key)
	var ids []string
	for _, object := range found {
		ids = append(ids, o.Requests.ID(object))
	}
	return ids, err
}

func (o Operation[C, T]) reader(id string) func(context.Context) (T, error) {
	return func(ctx context.Context) (T, error) {
		object, err := o.Requests.Read(ctx, o.Call, id)
		if err != nil || isZero(object) {
			return object, err // The helpers know from the transport what nil and nil mean.
		}
		if got := o.Requests.ID(object); got != id {
			var none T
			return none, fmt.Errorf("%w: asked for %q, and got %q", resilient.ErrBadReply, id, got)
		}
		return object, nil
	}
}

// Read returns the object, and believes that it is gone only if that lasts.
func (o Operation[C, T]) Read(ctx context.Context, id string) (T, error) {
	object, err := resilient.ReadConsistent(ctx, o.Poll, o.reader(id), nil)
	if err == nil && !o.exists(object) {
		return object, errNoObject
	}
	return object, err
}

// Update changes the fields that the resource manages, keeps the others, and reads the object back.
func (o Operation[C, T]) Update(ctx context.Context, id string, plan Plan[T]) (T, error) {
	current, err := o.Read(ctx, id)
	if err != nil {
		return current, err
	}
	want, err := plan.overlay(current)
	if err != nil {
		return current, err
	}
	differing, err := plan.Differences(ctx, current)
	if err != nil {
		return current, err
	}
	return Confirm(ctx, resilient.Write[T]{
		Send: func(ctx context.Context) (resilient.Sent, error) {
			return resilient.Sent{}, o.Requests.Update(ctx, o.Call, id, want)
		},
		Read:       o.reader(id),
		Repeatable: true,
		MayBeNoOp:  len(differing) == 0,
		Poll:       o.Poll,
	}, plan.Differences)
}

// Delete returns nil once reads show that the object is gone.
func (o Operation[C, T]) Delete(ctx context.Context, id string) error {
	_, err := resilient.Ensure(ctx, resilient.Write[T]{
		Kind: resilient.Delete,
		Send: func(ctx context.Context) (resilient.Sent, error) {
			return resilient.Sent{}, o.Requests.Delete(ctx, o.Call, id)
		},
		Read:       o.reader(id),
		Describe:   func(T) string { return "the object" },
		Repeatable: true,
		Poll:       o.Poll,
	})
	return err
}
