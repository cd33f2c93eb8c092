package rest

import (
	"context"
	"strings"

	"github.com/steady-sdk/steady/resilient"
)

// locks is the module's one table of locks. All clients of a process share it,
// because a provider may make a client for each resource.
var locks resilient.Locks

// Lock makes the caller this process's only writer of the objects with these
// names on this back end. It takes them in the order given, all or none. Names are
// not case-sensitive. Defer the call of unlock, so that a panic releases them too.
func (c *Client) Lock(ctx context.Context, names ...string) (unlock func(), err error) {
	var held []func()
	unlock = func() {
		for _, release := range held {
			release()
		}
	}
	for _, name := range names {
		release, err := locks.Lock(ctx, c.prefix+" "+strings.ToLower(name))
		if err != nil {
			unlock()
			return nil, err
		}
		held = append(held, release)
	}
	return unlock, nil
}
