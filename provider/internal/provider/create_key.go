package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/steady-sdk/steady"
)

const createKeyDoc = "The hidden tag by which the object is found if the reply to its creation is lost."

// inDoubt keeps the key of a create whose outcome is unknown in the state, in
// place of an id, so that the next run finds what it made and does not double it. The key holds
// the time of the doubt, so that run believes an empty search only once the bounds have passed.
func inDoubt(err error) (*found, error) {
	unknown, ok := errors.AsType[*steady.OutcomeUnknownError](err)
	if !ok || unknown.Key == "" {
		return nil, err
	}
	return &found{others: attributes{"create_key": unknown.Key}},
		fmt.Errorf("%w\n\nIts key is in the state: the next apply looks for it, and replaces it if it exists", err)
}

// importedByName reports whether the state is that of an import which gave no id. Any other has an id or a key.
func importedByName(c *call) bool { return c.Text("id") == "" && c.Text("create_key") == "" }

// resolveID returns the object's id, which it looks up if inDoubt stored none.
func resolveID[S, T any](ctx context.Context, c *call, scope S, find func(ctx context.Context, scope S, key string) ([]T, error), id func(T) string) (string, error) {
	if c.Text("id") != "" {
		return c.Text("id"), nil
	}
	matches, err := find(ctx, scope, c.Text("create_key"))
	if err != nil {
		return "", err
	}
	var ids []string
	for _, match := range matches {
		ids = append(ids, id(match))
	}
	switch len(ids) {
	case 0:
		return "", steady.ErrNotFound
	case 1:
		return ids[0], nil
	}
	return "", &steady.DuplicateError{Key: c.Text("create_key"), IDs: ids}
}
