package rest

import (
	"cmp"
	"context"
	"time"

	"github.com/steady-sdk/steady/resilient"
)

// SingleRead returns the policy for a read that needs an answer, but not a confirmed one.
func (c *Client) SingleRead() resilient.PollPolicy {
	p := c.Poll
	p.Confirmations, p.MaxStaleness = 1, 0
	return p
}

// Staleness is how long a read can be behind.
func (c *Client) Staleness() time.Duration {
	window := time.Minute
	if c.Poll.Timeout > 0 {
		window = min(window, c.Poll.Timeout/2)
	}
	return cmp.Or(c.Poll.MaxStaleness, window)
}

// AwaitFresh reads until a value shows something that is known to have happened. After
// [Client.Staleness] no read is stale, so it then returns the last value, and false.
func AwaitFresh[T any](ctx context.Context, c *Client, read func(context.Context) (T, error), shows func(T) bool) (v T, shown bool, err error) {
	p := c.SingleRead()
	if p.Timeout != resilient.NoTimeout {
		p.Timeout += c.Staleness()
	}
	deadline := time.Now().Add(c.Staleness())
	v, err = resilient.ReadUntil(ctx, p, read, func(v T) bool {
		shown = shows(v)
		return shown || time.Now().After(deadline)
	})
	return v, shown, resilient.HideNotFound(err)
}
