package gce

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/internal/readback"
	"github.com/steady-sdk/steady/resilient"
)

// named is the part that every reply has. Without it, a reply such as {} from
// a proxy would pass for an empty resource.
type named struct {
	Name string `json:"name"`
}

func (n named) CheckReply() error {
	if n.Name == "" {
		return errors.New("it has no name")
	}
	return nil
}

// reply is a resource both as a T and as JSON, which keeps the fields that T lacks.
type reply[T any] struct {
	named
	value T
	raw   map[string]any
}

func (r *reply[T]) UnmarshalJSON(data []byte) error {
	doc, err := drift.Document(data)
	if err != nil {
		return err
	}
	r.raw, _ = doc.(map[string]any)
	r.Name, _ = r.raw["name"].(string)
	return json.Unmarshal(data, &r.value)
}

// getConsistent reads a resource until the reads agree.
func getConsistent[T any](ctx context.Context, a *api, path []string) (*T, error) {
	got, err := resilient.ReadConsistent(ctx, a.Poll, readback.Reader[reply[T]](a.Client, path),
		func(a, b *reply[T]) bool { return reflect.DeepEqual(a.value, b.value) })
	if err != nil {
		return nil, err
	}
	return &got.value, nil
}
