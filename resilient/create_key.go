package resilient

import (
	"context"
	"crypto/rand"
	"strings"
	"time"
)

// A key that comes from an [OutcomeUnknownError] ends with the time of the doubt, as in
// "job-42@doubt-20260102T150405Z". Users store such keys, so the form can never change.
const (
	doubtSeparator = "@doubt-"
	doubtLayout    = "20060102T150405Z"
)

// KeyInDoubt returns a create key that also says when its create failed, rounded up to a second.
func KeyInDoubt(key string, failedAt time.Time) string {
	plain, _ := SplitKey(key)
	return plain + doubtSeparator + failedAt.Add(time.Second-1).UTC().Format(doubtLayout)
}

// SplitKey undoes [KeyInDoubt]. plain is what the object carries. Any other key
// comes back as it is, with the zero time.
func SplitKey(key string) (plain string, failedAt time.Time) {
	i := strings.LastIndex(key, doubtSeparator)
	if i < 1 {
		return key, time.Time{}
	}
	failedAt, err := time.Parse(doubtLayout, key[i+len(doubtSeparator):])
	if err != nil {
		return key, time.Time{}
	}
	return key[:i], failedAt
}

type keySourceKey struct{}

// WithKeySource makes [CreateOnce] call next whenever it would make up a key, just before it sends the
// create. A caller that must survive being killed can store the key there. No key may have been used before.
func WithKeySource(ctx context.Context, next func() string) context.Context {
	return context.WithValue(ctx, keySourceKey{}, next)
}

func newKey(ctx context.Context) string {
	if next, ok := ctx.Value(keySourceKey{}).(func() string); ok {
		return next()
	}
	return strings.ToLower(rand.Text())
}

// FindByKey returns the objects that carry a create key. If the key holds the time of a
// doubt, it polls until it finds one or the bounds have passed, so that an empty
// result is final. Otherwise it calls find once. find is given the plain key.
func FindByKey[T any](ctx context.Context, p PollPolicy, key string, find func(ctx context.Context, key string) ([]T, error)) ([]T, error) {
	if err := p.Validate(); err != nil {
		return nil, err
	}
	plain, failedAt := SplitKey(key)
	if failedAt.IsZero() {
		return search(ctx, plain, find)
	}
	polled := &keySearch[T]{policy: p.WithDefaults(), find: func(ctx context.Context) ([]T, error) { return search(ctx, plain, find) }}
	return polled.until(ctx, nil, p.DoubtEnds(failedAt))
}
