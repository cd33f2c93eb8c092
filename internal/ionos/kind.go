package ionos

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// Kind describes one type of object, such as a firewall rule or a NIC.
type Kind[T any] struct {
	Client *Client
	Type   string // It is the API's name for the type, such as "firewall-rule".
	Read   func(ctx context.Context, path Path) (*T, error)
	// State returns the object's metadata.state.
	State func(*T) string
	// Summary sums up what writes to the object can change, in one spelling. The
	// client uses it to tell a read that is older than its own write.
	Summary func(*T) string

	// List and ID are needed only for ListConsistent, ReadAtRest and RunAll.
	List func(ctx context.Context, collection Path) ([]*T, error)
	ID   func(*T) string
}

func (k Kind[T]) history(path Path) resilient.History[*T] {
	return resilient.History[*T]{Memory: k.Client.api.Memory, Key: path.key(), State: k.Summary}
}

func (k Kind[T]) reader(path Path) func(context.Context) (*T, error) {
	return func(ctx context.Context) (*T, error) { return k.Read(ctx, path) }
}

// summary is Summary, with a value of its own for an object that is missing.
func (k Kind[T]) summary(v *T) string {
	if v == nil {
		return summaryMissing
	}
	return "=" + k.Summary(v)
}

func (k Kind[T]) same(a, b *T) bool { return k.State(a) == k.State(b) && k.Summary(a) == k.Summary(b) }

// ReadConsistent reads an object until reads agree, and are no older than this
// client's writes. It believes a 404 only when it persists.
func (k Kind[T]) ReadConsistent(ctx context.Context, path Path) (*T, error) {
	return k.history(path).ReadConsistent(ctx, k.Client.api.Poll, k.reader(path), k.same)
}

// ReadAtRest is [Kind.ReadConsistent] for an object that a write is about to be planned
// from. It waits for the writes that are pending on it, which would change the plan. It
// also waits until the object's collection shows the same, since a cache that ignores
// the query can hold the object, and a caller would then skip a write that is needed.
func (k Kind[T]) ReadAtRest(ctx context.Context, path Path) (*T, error) {
	if err := k.AwaitDoubt(ctx, path); err != nil {
		return nil, err
	}
	if err := k.Client.WaitPending(ctx, path); err != nil {
		return nil, err
	}
	var reason string
	read := func(ctx context.Context) (*T, error) {
		v, err := k.ReadConsistent(ctx, path)
		if err != nil {
			return nil, err
		}
		reason, err = k.whyNotAtRest(ctx, path, v)
		return v, err
	}
	v, err := resilient.Poll(ctx, k.Client.SingleRead(), read, func(_ *T, err error) (bool, error) { return reason == "", err })
	if err != nil {
		return nil, rest.DescribeTimeout(err, "an up-to-date read of "+k.Type+" "+path.ID(), reason)
	}
	return v, nil
}

func (k Kind[T]) whyNotAtRest(ctx context.Context, path Path, v *T) (string, error) {
	if k.State(v) == StateBusy {
		return "a write is pending", nil
	}
	list := func(ctx context.Context) ([]*T, error) { return k.List(ctx, path.Parent()) }
	listing, err := resilient.ReadConsistent(ctx, k.Client.SingleRead(), list, nil)
	if err != nil {
		return "", resilient.HideNotFound(err)
	}
	listed := k.byID(listing)[strings.ToLower(path.ID())]
	if k.summary(listed) != k.summary(v) {
		rest.NoteStale(ctx)
		return "stale reads: it differs from its entry in the listing", nil
	}
	return "", nil
}

// ReadToChange is [Kind.ReadAtRest] for a call that writes nothing if isDone holds.
// It then returns only once the next process would read the object so too.
func (k Kind[T]) ReadToChange(ctx context.Context, path Path, isDone func(*T) bool) (*T, error) {
	ctx, lag := k.Client.api.WatchLag(ctx)
	v, err := k.ReadAtRest(ctx, path)
	if err != nil || !isDone(v) {
		return v, err
	}
	return v, lag.Outlast(ctx, func(ctx context.Context) (bool, error) {
		v, err := k.Read(ctx, path)
		return err == nil && isDone(v), err
	})
}

// readOrNil is ReadConsistent, but returns nil for an object that is gone.
func (k Kind[T]) readOrNil(ctx context.Context, path Path) (*T, error) {
	return k.readOrNilWith(ctx, k.Client.api.Poll, path)
}

func (k Kind[T]) readOrNilWith(ctx context.Context, p resilient.PollPolicy, path Path) (*T, error) {
	v, err := k.history(path).ReadConsistent(ctx, p, k.reader(path), k.same)
	if errors.Is(err, resilient.ErrNotFound) {
		return nil, nil
	}
	return v, err
}

func (k Kind[T]) byID(items []*T) map[string]*T {
	index := make(map[string]*T, len(items))
	for _, item := range items {
		index[strings.ToLower(k.ID(item))] = item
	}
	return index
}

// SameListing reports whether two listings show the same objects in the same states, in any order.
func (k Kind[T]) SameListing(a, b []*T) bool { return maps.EqualFunc(k.byID(a), k.byID(b), k.same) }

// readCollection is [resilient.ReadConsistent] for a collection, which gives a 404 when its
// owner is missing. That is not believed of an owner that this client has just made.
func readCollection[V any](ctx context.Context, c *Client, p resilient.PollPolicy, collection Path, read func(context.Context) (V, error), same func(a, b V) bool) (V, error) {
	owner := resilient.History[V]{Memory: c.api.Memory, Key: collection.Parent().key()}
	for {
		ownerIsNew := owner.IsStaleNotFound()
		v, err := resilient.ReadConsistent(ctx, p, read, same)
		if !ownerIsNew || !errors.Is(err, resilient.ErrNotFound) {
			return v, err
		}
	}
}

// CheckOwner returns nil if the object that a collection belongs to exists. If it
// stays missing, the error matches ErrNotFound.
func (c *Client) CheckOwner(ctx context.Context, collection Path) error {
	read := func(ctx context.Context) (*Collection[Envelope[struct{}]], error) {
		page, _, err := GetPage[Envelope[struct{}]](ctx, c, Listing{Path: collection, Query: Depth(1)})
		return page, err
	}
	_, err := readCollection(ctx, c, c.api.Poll, collection, read, nil)
	return err
}

// listAgreeing lists a collection until listings agree with each other.
func (k Kind[T]) listAgreeing(ctx context.Context, collection Path) ([]*T, error) {
	list := func(ctx context.Context) ([]*T, error) { return k.List(ctx, collection) }
	return readCollection(ctx, k.Client, k.Client.api.Poll, collection, list, k.SameListing)
}

// ListingCheck says why a listing cannot be used yet. It returns "" if it can.
type ListingCheck[T any] func(ctx context.Context, listing []*T) (string, error)

// ListConsistent lists a collection until listings agree with each other and with
// this client's writes, and pass the caller's checks. If time runs
// out, the error gives the last reason.
func (k Kind[T]) ListConsistent(ctx context.Context, collection Path, checks ...ListingCheck[T]) ([]*T, error) {
	ownWrites := func(ctx context.Context, listing []*T) (string, error) { return k.WhyStale(ctx, collection, listing) }
	checks = append([]ListingCheck[T]{ownWrites}, checks...)
	var reason string
	runChecks := func(ctx context.Context, listing []*T) error {
		for _, check := range checks {
			why, err := check(ctx, listing)
			if err != nil {
				return err
			}
			reason = why
			if reason != "" {
				break
			}
		}
		return nil
	}

	listing, err := k.listAgreeing(ctx, collection)
	if err != nil {
		return nil, err
	}
	err = runChecks(ctx, listing)
	if resilient.IsPermanent(err) {
		return nil, resilient.HideNotFound(err)
	}
	if err != nil || reason != "" {
		listAndCheck := func(ctx context.Context) ([]*T, error) {
			listing, err := k.List(ctx, collection)
			if err != nil {
				return nil, err
			}
			return listing, runChecks(ctx, listing)
		}
		listing, err = resilient.ReadUntil(ctx, k.Client.api.Poll, listAndCheck, func([]*T) bool { return reason == "" })
	}
	if err != nil {
		return nil, resilient.HideNotFound(rest.DescribeTimeout(err, "an up-to-date listing", reason))
	}
	for _, item := range listing {
		k.history(collection.Child(k.ID(item))).NoteRead(item)
	}
	return listing, nil
}

// WhyStale says how a listing is older than this client's writes, and returns "" if it is not.
// Listings that agree can all be stale, and a caller that believed them would make an object twice.
func (k Kind[T]) WhyStale(ctx context.Context, collection Path, listing []*T) (string, error) {
	stale := func(id string) string {
		rest.NoteStale(ctx)
		return fmt.Sprintf("stale reads: the listing does not show the last write to %s %s", k.Type, rest.Printable(id))
	}
	for _, item := range listing {
		if k.State(item) != StateFailed && k.history(collection.Child(k.ID(item))).IsStale(item) {
			return stale(k.ID(item)), nil
		}
	}
	listed := k.byID(listing)
	for _, write := range k.Client.written.in(collection) {
		item := listed[write.id]
		if write.summary == k.summary(item) || (write.summary == summaryExists && item != nil) {
			continue
		}
		path := collection.Child(write.id)
		if item == nil && k.history(path).IsStaleNotFound() {
			return stale(write.id), nil
		}
		// Either a cache is holding the listing, or another writer has been here. The object's own route tells which.
		direct, err := k.Read(ctx, path)
		if err != nil && !errors.Is(err, resilient.ErrNotFound) {
			return "", err
		}
		if k.summary(direct) != k.summary(item) {
			return stale(write.id), nil
		}
		k.Client.written.forget(path, write.summary)
	}
	return "", nil
}
