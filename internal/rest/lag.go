package rest

import (
	"context"
	"sync"
	"time"

	"github.com/steady-sdk/steady/resilient"
)

// LagWatch collects what one call sees of stale reads. A call that finds nothing to
// do vouches for an earlier write, which the next process must then read too.
type LagWatch struct {
	client *Client
	mu     sync.Mutex
	lag    resilient.Lag
}

type lagWatchKey struct{}

// WatchLag returns a context through which [NoteStale] reaches the watch.
func (c *Client) WatchLag(ctx context.Context) (context.Context, *LagWatch) {
	w := &LagWatch{client: c}
	return context.WithValue(ctx, lagWatchKey{}, w), w
}

// NoteStale records that a read has just turned out to be older than some write.
func NoteStale(ctx context.Context) {
	w, ok := ctx.Value(lagWatchKey{}).(*LagWatch)
	if !ok {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lag.StaleAt = time.Now()
	if w.lag.WrittenAt.IsZero() {
		w.lag.WrittenAt = w.lag.StaleAt // The write was no later than this.
	}
}

// Outlast is [resilient.Memory.Outlast] for a call that has written nothing. It does nothing if no read was stale.
func (w *LagWatch) Outlast(ctx context.Context, shows func(context.Context) (bool, error)) error {
	w.mu.Lock()
	lag := w.lag
	w.mu.Unlock()
	if lag.StaleAt.IsZero() {
		return nil
	}
	return w.client.Memory.Outlast(ctx, w.client.Poll, lag, shows)
}
