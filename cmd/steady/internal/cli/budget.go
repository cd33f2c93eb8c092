package cli

import (
	"context"
	"errors"
	"time"
)

var errTimedOut = errors.New("--timeout has passed")

// budget is a timeout that stands still while a person reads a plan. Its zero value has no limit.
type budget struct {
	timer *time.Timer
	end   time.Time
}

// start returns a context that ends, with errTimedOut as its cause, when the time is used up.
func (b *budget) start(ctx context.Context, limit time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	b.end, b.timer = time.Now().Add(limit), time.AfterFunc(limit, func() { cancel(errTimedOut) })
	return ctx, func() {
		b.timer.Stop()
		cancel(nil)
	}
}

func (b *budget) pause() (resume func()) {
	if b.timer == nil || !b.timer.Stop() {
		return func() {}
	}
	left := time.Until(b.end)
	return func() {
		b.end = time.Now().Add(left)
		b.timer.Reset(left)
	}
}
