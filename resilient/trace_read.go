package resilient

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// traceRead calls read, and adds to its error what the Transport saw.
func traceRead[T any](ctx context.Context, read func(context.Context) (T, error)) (T, *wireTrace, error) {
	trace := &wireTrace{outer: traceOf(ctx)}
	v, err := read(context.WithValue(ctx, traceKey{}, trace))
	return v, trace, trace.explain(err)
}

var errNoObject = fmt.Errorf("%w: the read returned no object", ErrNotFound)

// readObject is how every helper reads one object. Some SDKs return no object and no error, for
// a missing object or for any failure. It turns that into the error that the wire shows.
func readObject[T any](ctx context.Context, read func(context.Context) (T, error)) (T, error) {
	v, trace, err := traceRead(ctx, read)
	if err != nil {
		return v, err
	}
	failed := trace.lastFailed()
	value := reflect.ValueOf(v)
	switch {
	case failed != nil && (isNil(v) || (failed.missing && isEmpty(v))):
		return v, failed.failure
	case value.Kind() == reflect.Pointer && value.IsNil():
		return v, errNoObject
	}
	return v, nil
}

// objectReader returns read as a function that goes through [readObject].
func objectReader[T any](read func(context.Context) (T, error)) func(context.Context) (T, error) {
	return func(ctx context.Context) (T, error) { return readObject(ctx, read) }
}

// search calls find. An empty result is no answer if the request failed, whatever the SDK says.
func search[T any](ctx context.Context, key string, find func(context.Context, string) ([]T, error)) ([]T, error) {
	found, trace, err := traceRead(ctx, func(ctx context.Context) ([]T, error) { return find(ctx, key) })
	found = slices.DeleteFunc(slices.Clone(found), isNil)
	failed := trace.lastFailed()
	if err == nil && len(found) == 0 && failed != nil && !errors.Is(failed.failure, ErrNotFound) {
		return nil, failed.failure
	}
	return found, err
}

// isNil reports whether v is a nil pointer or a nil interface.
func isNil[T any](v T) bool {
	value := reflect.ValueOf(v)
	return !value.IsValid() || (value.Kind() == reflect.Pointer && value.IsNil())
}

// isEmpty reports whether v is nil or a zero value, or points to a zero value.
func isEmpty[T any](v T) bool {
	return isNil(v) || reflect.Indirect(reflect.ValueOf(v)).IsZero()
}
