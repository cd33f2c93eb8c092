package cli

import (
	"context"
	"errors"
	"time"
)

var errTimedOut = errors.New("--timeout has passed")

// pausableTimeout stands still while a person reads a plan. Its zero value has no limit.
type pausableTimeout struct {
	timer *time.Timer
	end   time.Time
}

// start returns a context that ends, with errTimedOut as its cause, when the time is used up.
func (b *pausableTimeout) start(ctx context.Context, limit time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	b.end = time.Now().Add(limit)
	b.timer = time.AfterFunc(limit, func() { cancel(errTimedOut) })
	return ctx, func() {
		b.timer.Stop()
		cancel(nil)
	}
}

func (b *pausableTimeout) pause() (resume func()) {
	if b.timer == nil {
		return func() {}
	}
	wasRunning := b.timer.Stop()
	if !wasRunning {
		return func() {}
	}
	left := time.Until(b.end)
	return func() {
		b.end = time.Now().Add(left)
		b.timer.Reset(left)
	}
}
