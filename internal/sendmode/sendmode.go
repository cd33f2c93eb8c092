// Package sendmode holds the marks on a context by which steady's own code steers its transport.
package sendmode

import (
	"context"
	"crypto/rand"
	"strings"
)

type (
	onceKey     struct{}
	followUpKey struct{}
	freshKey    struct{}
)

// Once marks the writes made with the returned context as not to be sent again after an
// attempt that may have taken effect, unless they have an Idempotency-Key. If the effect
// of the only attempt then shows, nothing is left that could land late.
func Once(ctx context.Context) context.Context { return context.WithValue(ctx, onceKey{}, true) }

// IsOnce reports whether ctx comes from [Once].
func IsOnce(ctx context.Context) bool { return ctx.Value(onceKey{}) != nil }

// FollowUp marks the requests made with the returned context as made only because
// another failed, such as a read for a write's effect. Like retries, they wait during
// an outage. In a lasting one they are not sent, and fail with a permanent error.
func FollowUp(ctx context.Context) context.Context {
	return context.WithValue(ctx, followUpKey{}, true)
}

// IsFollowUp reports whether ctx comes from [FollowUp].
func IsFollowUp(ctx context.Context) bool { return ctx.Value(followUpKey{}) != nil }

// WithFreshness says whether the transport's cache buster applies to the reads made with
// the returned context, inside a helper or outside one.
func WithFreshness(ctx context.Context, fresh bool) context.Context {
	return context.WithValue(ctx, freshKey{}, fresh)
}

// IsFresh returns what [WithFreshness] has said, or else byDefault.
func IsFresh(ctx context.Context, byDefault bool) bool {
	if fresh, isStated := ctx.Value(freshKey{}).(bool); isStated {
		return fresh
	}
	return byDefault
}

// Nonce returns a text for a fresh read, which no cache has seen before. Fixtures know it by its prefix.
func Nonce() string { return "nocache_" + strings.ToLower(rand.Text()[:16]) }
