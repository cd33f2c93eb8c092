package ionos

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/steady-sdk/steady/resilient"
)

// awaitEarlierCall keeps an update that an earlier call left in doubt from undoing this one.
func (w *Write[T]) awaitEarlierCall(ctx context.Context) error {
	if w.IsCreate() || w.isDelete() {
		return nil
	}
	return w.kind.AwaitDoubt(ctx, w.path())
}

// AwaitDoubt waits until no write that an earlier call left in doubt can change the object at path.
func (k Kind[T]) AwaitDoubt(ctx context.Context, path Path) error {
	return k.history(path).AwaitDoubt(ctx, k.Client.api.Poll, k.reader(path))
}

// Every object is within a data center, whose path is datacenters/{id}.
const datacenterPathLength = 2

func (c *Client) collectionHistory(collection Path) resilient.History[struct{}] {
	return resilient.History[struct{}]{Memory: c.api.Memory, Key: "items of " + collection.key()}
}

// AwaitDoubtIn is [Kind.AwaitDoubt] for a call that plans from a whole collection, or a whole data center.
func (c *Client) AwaitDoubtIn(ctx context.Context, collection Path) error {
	return c.collectionHistory(collection).AwaitDoubt(ctx, c.api.Poll, nil)
}

// withKey gives a key to the error of a create that was accepted, and not read back. By its
// id the next process may not find the object yet, and would take it for gone.
func (w *Write[T]) withKey(err error) error {
	_, hasKey := errors.AsType[*resilient.OutcomeUnknownError](err)
	isUnseen := errors.Is(err, resilient.ErrOutcomeUnknown) || errors.Is(err, resilient.ErrNotConverged)
	if hasKey || !isUnseen || !w.Accepted() {
		return err
	}
	at := cmp.Or(w.answeredAt, time.Now())
	return &resilient.OutcomeUnknownError{Key: resilient.KeyInDoubt(cmp.Or(w.usedKey, w.Key), at), SentAt: at, FailedAt: at, Err: err}
}

// onlyPending takes the doubt off the error of a write whose every attempt was answered. Its
// request is in the log, where a later call finds it, so that call need not wait out any bound.
func (w *Write[T]) onlyPending(err error) error {
	doubt, ok := errors.AsType[*resilient.OutcomeUnknownError](err)
	if ok && w.failedAt.IsZero() && w.RequestID != "" && errors.Is(doubt.Err, resilient.ErrOutcomeUnknown) {
		return doubt.Err
	}
	return err
}

// noteDoubt tells later plans for the collection or its data center of an attempt that may still land, if the call ends with err.
func (w *Write[T]) noteDoubt(err error) {
	c := w.kind.Client
	isOpen := errors.Is(err, resilient.ErrOutcomeUnknown) || (w.inDoubt && !w.isDelete())
	if isOpen && time.Now().Before(c.api.Poll.DoubtEnds(w.failedAt)) {
		c.collectionHistory(w.collection).NoteDoubt()
		c.collectionHistory(w.collection[:datacenterPathLength]).NoteDoubt()
	}
}

// outlast returns once the next process would read a write too, if the polls of its request have met stale reads.
func (c *Client) outlast(ctx context.Context, lag resilient.Lag, shows func(context.Context) (bool, error)) error {
	if lag.StaleAt.IsZero() {
		return nil
	}
	return c.api.Memory.Outlast(ctx, c.api.Poll, lag, shows)
}
