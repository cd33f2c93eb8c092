package api

import (
	"context"
	"time"
)

const (
	// ShortGrace lets a write that is under way finish, so that its outcome is known.
	ShortGrace = 15 * time.Second
	// LongGrace lets a link that has been taken down come up again.
	LongGrace = 10 * time.Minute
)

// WithGrace returns a context that ends only once ctx has been over for the given time.
func WithGrace(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	extended, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		timer := time.NewTimer(grace)
		defer timer.Stop()
		select {
		case <-timer.C:
			cancel()
		case <-extended.Done():
		}
	})
	return extended, func() {
		stop()
		cancel()
	}
}
