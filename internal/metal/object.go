package metal

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/internal/sendmode"
	"github.com/steady-sdk/steady/resilient"
)

// Object is one device or VLAN, with what the client remembers of it.
type Object[T any] struct {
	Client  *Client
	History resilient.History[*T]
	// Fetch reads the object once, past caches.
	Fetch func(context.Context) (*T, error)
}

// Read returns the first read that is not older than the client's own writes. It
// suits what does not change, such as a create key, because only a 404 is confirmed.
func (o Object[T]) Read(ctx context.Context) (*T, error) { return o.read(ctx, 0) }

// ReadCurrent is [Object.Read] once MaxStaleness has passed.
func (o Object[T]) ReadCurrent(ctx context.Context) (*T, error) {
	return o.read(ctx, o.Client.Poll.MaxStaleness)
}

func (o Object[T]) read(ctx context.Context, staleness time.Duration) (*T, error) {
	full := o.Client.Poll
	single := full
	single.Confirmations, single.MaxStaleness = 1, staleness
	v, err := o.History.ReadConsistent(ctx, single, o.Fetch, nil)
	callerAskedForMore := full.MaxStaleness > staleness || o.Client.GivenPoll.Confirmations > 1
	if errors.Is(err, resilient.ErrNotFound) && callerAskedForMore {
		return o.History.ReadConsistent(ctx, full, o.Fetch, nil)
	}
	return v, err
}

// Update sends a PUT and returns its reply. If that is lost, it goes on as [Object.UpdateAndWait] does.
func (o Object[T]) Update(ctx context.Context, put rest.Request, accept func(*T) error, shown func(*T) bool) (*T, *rest.Response, error) {
	if err := o.History.AwaitDoubt(ctx, o.Client.Poll, o.Fetch); err != nil {
		return nil, nil, err
	}
	v, resp, err := rest.DoChecked(sendmode.Once(ctx), o.Client.Client, put, accept)
	if errors.Is(err, resilient.ErrOutcomeUnknown) {
		write := o.update(put, accept, shown)
		write.Send = afterLostSend(err, write.Send)
		v, err = resilient.Ensure(ctx, write)
		if err != nil {
			o.History.Forget() // The object may be back in a state that it had left.
			return nil, resp, err
		}
		return v, resp, nil
	}
	switch {
	case err == nil && shown(v):
		o.History.NoteWrite(v)
	case err == nil:
		o.History.Forget()
	}
	return v, resp, err
}

// UpdateAndWait sends a PUT until it reads back, since the API can answer 200 and do nothing.
func (o Object[T]) UpdateAndWait(ctx context.Context, put rest.Request, accept func(*T) error, shown func(*T) bool) (*T, error) {
	unlock, err := o.Client.Lock(ctx, "update "+o.History.Key)
	if err != nil {
		return nil, err
	}
	defer unlock()
	write := o.update(put, accept, shown)
	write.MayBeNoOp, err = MayBeNoOp(ctx, o.Fetch, shown)
	if err != nil {
		return nil, err
	}
	return resilient.Ensure(ctx, write)
}

// MayBeNoOp reads an object once, before a write, for [resilient.Write.MayBeNoOp]. Without that
// read, a write whose reply was lost could not be told from one that is late and changes nothing.
func MayBeNoOp[T any](ctx context.Context, fetch func(context.Context) (*T, error), shown func(*T) bool) (bool, error) {
	before, err := fetch(ctx)
	if rest.Status(err) == http.StatusNotFound {
		return true, nil // One 404 proves nothing, so the write goes ahead.
	}
	if err != nil {
		return false, err
	}
	return shown(before), nil
}

func (o Object[T]) update(put rest.Request, accept func(*T) error, shown func(*T) bool) resilient.Write[*T] {
	return resilient.Write[*T]{
		Send:       sender(o.Client, put, accept),
		Read:       o.Fetch,
		Check:      func(v *T) (resilient.Progress, error) { return resilient.DoneIf(shown(v)), nil },
		Repeatable: true,
		Poll:       o.Client.Poll,
		History:    o.History,
		Want:       "the update to show",
		Describe:   func(*T) string { return "other values" },
	}
}

type sendFunc = func(context.Context) (resilient.Sent, error)

func sender[T any](c *Client, req rest.Request, accept func(*T) error) sendFunc {
	return func(ctx context.Context) (resilient.Sent, error) {
		_, _, err := rest.DoChecked(ctx, c.Client, req, accept)
		return resilient.Sent{}, err
	}
}

// afterLostSend hands a write that has been sent once to [resilient.Ensure]. Its first call only returns lost.
func afterLostSend(lost error, send sendFunc) sendFunc {
	handedOver := false
	return func(ctx context.Context) (resilient.Sent, error) {
		if handedOver {
			return send(ctx)
		}
		handedOver = true
		return resilient.Sent{}, lost
	}
}

// NoteDelete takes the error of a plain DELETE, for which a 404 is a success. If
// the client has only just made the object, that 404 needs proof from deleteAndWait.
func (o Object[T]) NoteDelete(err error, deleteAndWait func() error) error {
	isMissing := errors.Is(err, resilient.ErrNotFound)
	switch {
	case isMissing && o.History.IsStaleNotFound():
		return deleteAndWait()
	case isMissing:
		return nil
	case err == nil:
		o.History.NoteDelete()
	}
	return err
}

// LongWait returns the policy for provisioning and the like: the caller's, with the
// client's for what that leaves open. It ends with the context, or after an hour
// if that has no deadline.
func (c *Client) LongWait(ctx context.Context, given *resilient.PollPolicy) resilient.PollPolicy {
	p := *cmp.Or(given, &resilient.PollPolicy{})
	if p.Interval == 0 && p.MaxInterval == 0 {
		p.Interval, p.MaxInterval = c.Poll.Interval, c.GivenPoll.MaxInterval
	}
	p.MaxInterval = cmp.Or(p.MaxInterval, max(15*time.Second, p.Interval))
	p.Confirmations = cmp.Or(p.Confirmations, c.Poll.Confirmations)
	p.MaxStaleness = cmp.Or(p.MaxStaleness, c.Poll.MaxStaleness)
	p.MaxWriteDelay = cmp.Or(p.MaxWriteDelay, c.Poll.MaxWriteDelay)
	if _, hasDeadline := ctx.Deadline(); hasDeadline {
		p.Timeout = cmp.Or(p.Timeout, resilient.NoTimeout)
	}
	p.Timeout = cmp.Or(p.Timeout, time.Hour)
	return p
}

// NoteName records that the client has just given an object this name, so that [FindByName] waits for it to show.
func (c *Client) NoteName(name string) {
	resilient.History[any]{Memory: c.Memory, Key: "name " + name}.NoteCreate()
}

// FindByName calls find until it has found the object, or its ErrNotFound has lasted.
func FindByName[T any](ctx context.Context, c *Client, name string, find func(context.Context) (*T, error)) (*T, error) {
	history := resilient.History[*T]{Memory: c.Memory, Key: "name " + name}
	return Object[T]{Client: c, History: history, Fetch: find}.ReadCurrent(ctx)
}
