package steadytf

import (
	"context"
	"errors"

	"github.com/steady-sdk/steady/provider/internal/lifecycle"
)

// Requests are the plain calls of a vendor's SDK, for one type of object. A [Resource] that
// has them creates the object at most once, reads each write back until the rules find no
// difference, and believes that the object is gone only if that lasts.
//
// The SDK must send through a [resilient.Transport], with the context that each function
// is given. T is the SDK's object, whose JSON form is the document that Fields describes.
// The schema needs a computed string attribute "id".
type Requests[C, T any] struct {
	// Create makes the object, and stores the key in it: in a tag, say. The key is
	// a UUID. want holds the planned attributes. An object beside an error is stored as tainted.
	Create func(ctx context.Context, c *Call[C], want T, key string) (T, error)
	// Find returns the objects that carry the key. If there is none, it may also return
	// [resilient.ErrNotFound]. Where an object has no place for a key, it may search by a
	// unique name from c: the create then fails if the name is taken.
	Find func(ctx context.Context, c *Call[C], key string) ([]T, error)
	// Read returns the object. If it is missing, return the SDK's error for the
	// API's 404, or [resilient.ErrNotFound] where the API says so in another way.
	Read func(ctx context.Context, c *Call[C], id string) (T, error)
	// Update changes the object. want is the object as it was just read, with the attributes
	// in Fields as planned, so sending all of it loses nothing. It may be called again.
	Update func(ctx context.Context, c *Call[C], id string, want T) error
	// Delete removes the object. It may be called again.
	Delete func(ctx context.Context, c *Call[C], id string) error
	// ID returns the object's id.
	ID func(T) string
}

// AnyRequests is a [Requests] for any type of object.
type AnyRequests[C any] interface {
	complete(r Resource[C]) (Resource[C], error)
}

// complete returns r with the functions that the requests stand for.
//
//lint:ignore U1000 It is called through AnyRequests, and the linter does not follow a generic interface.
func (q Requests[C, T]) complete(r Resource[C]) (Resource[C], error) {
	if r.Create != nil || r.Find != nil || r.Read != nil || r.Update != nil || r.Delete != nil {
		return r, errors.New("it has Requests, so it cannot also have Create, Find, Read, Update or Delete")
	}
	a := requestAdapter[C, T]{requests: lifecycle.Requests[*Call[C], T](q), resource: r}
	r.Requests = nil
	r.Create, r.Find, r.Read, r.Update, r.Delete = a.create, a.find, a.read, a.update, a.delete
	if r.Import == nil {
		r.Import = func(id string) (Attributes, error) { return Attributes{"id": id}, nil }
	}
	return r, a.requests.Check()
}

// requestAdapter has a Resource's functions, made of Requests.
type requestAdapter[C, T any] struct {
	requests lifecycle.Requests[*Call[C], T]
	resource Resource[C]
}

func (a requestAdapter[C, T]) operation(c *Call[C]) lifecycle.Operation[*Call[C], T] {
	return lifecycle.Operation[*Call[C], T]{Requests: a.requests, Call: c, Poll: a.resource.poll(c), NewKey: c.newKey}
}

func (a requestAdapter[C, T]) plan(c *Call[C]) (lifecycle.Plan[T], error) {
	plan := lifecycle.Plan[T]{
		Differences: func(ctx context.Context, object T) ([]string, error) { return a.resource.differences(ctx, c, object) },
		Managed:     c.Fields.managed(),
	}
	err := c.Decode(&plan.Document)
	return plan, err
}

// managed describes the fields that are sent.
func (f Fields) managed() []lifecycle.Field {
	var managed []lifecycle.Field
	for name, field := range f {
		sent := lifecycle.Field{Path: f.apiPath(name)}
		if !field.Map && field.ToAPI == nil {
			sent.Fields = field.Fields.managed()
		}
		if !field.ReadOnly {
			managed = append(managed, sent)
		}
	}
	return managed
}

func (a requestAdapter[C, T]) create(ctx context.Context, c *Call[C]) (*Object, error) {
	plan, err := a.plan(c)
	if err != nil {
		return nil, err
	}
	created, err := a.operation(c).Create(ctx, plan)
	if created.ID == "" {
		return nil, err // If the outcome is unknown, the error holds the key.
	}
	return &Object{Document: created.Object, Attributes: Attributes{"id": created.ID, lifecycle.KeyAttribute: created.Key}}, err
}

func (a requestAdapter[C, T]) find(ctx context.Context, c *Call[C], key string) ([]string, error) {
	return a.operation(c).FindIDs(ctx, key)
}

func (a requestAdapter[C, T]) read(ctx context.Context, c *Call[C]) (*Object, error) {
	object, err := a.operation(c).Read(ctx, c.Text("id"))
	if err != nil {
		return nil, err
	}
	return &Object{Document: object}, nil
}

func (a requestAdapter[C, T]) update(ctx context.Context, c *Call[C]) (*Object, error) {
	plan, err := a.plan(c)
	if err != nil {
		return nil, err
	}
	object, err := a.operation(c).Update(ctx, c.Text("id"), plan)
	if err != nil {
		return nil, err
	}
	return &Object{Document: object}, nil
}

func (a requestAdapter[C, T]) delete(ctx context.Context, c *Call[C]) error {
	return a.operation(c).Delete(ctx, c.Text("id"))
}
