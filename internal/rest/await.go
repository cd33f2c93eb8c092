package rest

import (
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

// AwaitFresh reads until a value shows something that is known to have happened. After
// the bound on staleness, no read is stale, so it then returns the last value, and false.
func AwaitFresh[T any](ctx context.Context, c *Client, waitingFor string, read func(context.Context) (T, error), shows func(T) bool) (v T, shown bool, err error) {
	p := c.SingleRead()
	if p.Timeout != resilient.NoTimeout {
		p.Timeout += c.Poll.Staleness()
	}
	deadline := time.Now().Add(c.Poll.Staleness())
	defer resilient.Announce(ctx, resilient.Notice{For: waitingFor, Until: deadline})()
	v, err = resilient.ReadUntil(ctx, p, read, func(v T) bool {
		shown = shows(v)
		return shown || time.Now().After(deadline)
	})
	return v, shown, resilient.HideNotFound(err)
}
