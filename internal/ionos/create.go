package ionos

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// Marker returns the text by which a create with this key is found in the request log.
//
// An object has no room for a key, and an identical one may be someone else's. So
// the request carries the marker in its query and its User-Agent, both of which the
// log keeps. Requests of released versions carry it, so it can never change.
func Marker(key string) string {
	plain, _ := resilient.SplitKey(key)
	return fmt.Sprintf("steady-create-%.16x", sha256.Sum256([]byte(plain)))
}

const (
	// replacesPrefix starts the part of a User-Agent that names the object which a create replaces.
	replacesPrefix = "steady-replaces/"
	// requestPrefix starts the name of a create whose object's id is not known yet.
	requestPrefix = "request "
	// maxOwnerMisses bounds how often a create is sent that gets a 404 although its owner exists.
	maxOwnerMisses = 5
)

// sendCreate gets the POST accepted, once.
func (w *Write[T]) sendCreate(ctx context.Context) error {
	for misses := 1; ; misses++ {
		err := w.createOnce(ctx)
		if !errors.Is(err, resilient.ErrNotFound) {
			return err
		}
		// The 404 may come from a replica that does not have the owner yet.
		ownerErr := w.kind.Client.CheckOwner(ctx, w.collection)
		if errors.Is(ownerErr, resilient.ErrNotFound) {
			return err
		}
		if ownerErr != nil || misses == maxOwnerMisses {
			return resilient.HideNotFound(err)
		}
	}
}

func (w *Write[T]) createOnce(ctx context.Context) error {
	w.Request = Request{}
	api := w.kind.Client.api
	accepted, err := resilient.CreateOnce(ctx, resilient.Creation[*Request]{
		Key: w.Key, Create: w.post, Find: w.find, ID: w.memoryKey, Get: w.getRemembered,
		Poll: api.Poll, Memory: api.Memory, Scope: w.collection.key(),
		Discard: w.discard, CreatedAt: func(r *Request) time.Time { return r.loggedAt },
	})
	if accepted != nil {
		w.Request = *accepted
	} else {
		w.Request = Request{}
	}
	if w.ObjectID != "" {
		w.noteWritten(summaryExists)
	}
	if duplicate, ok := errors.AsType[*resilient.DuplicateError](err); ok {
		for i, key := range duplicate.IDs {
			duplicate.IDs[i] = w.idIn(key)
		}
	}
	return err
}

// memoryKey names a created object as its history does.
func (w *Write[T]) memoryKey(r *Request) string {
	if r.ObjectID == "" {
		return requestPrefix + r.RequestID
	}
	return w.collection.Child(r.ObjectID).key()
}

func (w *Write[T]) idIn(memoryKey string) string {
	return strings.TrimPrefix(memoryKey, w.collection.key()+"/")
}

// getRemembered finds an earlier create of this client that the log does not show yet.
func (w *Write[T]) getRemembered(ctx context.Context, memoryKey string) (*Request, error) {
	if requestID, ok := strings.CutPrefix(memoryKey, requestPrefix); ok {
		return &Request{RequestID: requestID}, nil
	}
	id := w.idIn(memoryKey)
	v, err := w.kind.Read(ctx, w.collection.Child(id))
	if err != nil {
		return nil, err
	}
	if w.kind.State(v) == StateFailed {
		return nil, resilient.ErrNotFound
	}
	return &Request{ObjectID: id}, nil
}

type created struct{ ID string }

func (c *created) CheckReply() error { return rest.CheckID("id", c.ID) }

func (w *Write[T]) post(ctx context.Context, key string) (*Request, error) {
	ctx = rest.ContextWithUserAgent(ctx, Marker(key))
	if w.Replaces != "" {
		ctx = rest.ContextWithUserAgent(ctx, replacesPrefix+url.PathEscape(w.Replaces))
	}
	req := rest.Request{Method: http.MethodPost, Path: w.collection, Query: url.Values{"marker": {Marker(key)}}, Body: w.body}
	reply, resp, err := rest.Do[created](ctx, w.kind.Client.api, req)
	w.posted, w.usedKey, w.Response = true, key, resp
	w.Request = Request{RequestID: requestIDOf(resp), answeredAt: time.Now()}
	if errors.Is(err, resilient.ErrOutcomeUnknown) {
		w.failedAt = time.Now()
	}
	if err != nil {
		return nil, err
	}
	w.ObjectID = reply.ID
	w.made = new(w.Request)
	return w.made, nil
}

// discard deletes the object that this call has made, because an older one has its key.
func (w *Write[T]) discard(ctx context.Context, made *Request) error {
	err := w.kind.Client.wait(ctx, made, w.kind.Type, nil)
	if err != nil && !errors.Is(err, ErrRequestFailed) {
		return err
	}
	path := w.collection.Child(made.ObjectID)
	_, err = w.kind.Delete(path).Run(ctx)
	return err
}

// Accepted reports whether the API is known to have taken a create.
func (w *Write[T]) Accepted() bool { return w.RequestID != "" || w.ObjectID != "" }

// finishCreate waits for a POST and reads the object back. A request that FAILED
// is sent again only when reads that cannot be stale show that it left nothing.
func (w *Write[T]) finishCreate(ctx context.Context) (*T, error) {
	for sends := 1; w.Accepted(); sends++ {
		v, err := w.confirmCreate(ctx, w.waitRequest(ctx, nil))
		if w.sendErr != nil {
			return v, errors.Join(w.sendErr, err)
		}
		if !errors.Is(err, ErrRequestFailed) || !w.provedLeftNothing(ctx) {
			return v, err
		}
		w.spent[w.RequestID] = true
		w.Request = Request{}
		if sends == maxFailedRequests {
			return nil, err
		}
		w.send(ctx)
	}
	return nil, w.sendErr
}

func (w *Write[T]) provedLeftNothing(ctx context.Context) bool {
	if !w.kind.Client.readsAreCertain() {
		return false
	}
	if w.ObjectID == "" {
		return true
	}
	v, err := w.kind.readOrNil(ctx, w.path())
	return v == nil && err == nil
}

// confirmCreate reads back the object of a request whose wait ended with waitErr.
func (w *Write[T]) confirmCreate(ctx context.Context, waitErr error) (*T, error) {
	switch {
	case errors.Is(waitErr, ErrRequestFailed) && w.ObjectID != "":
		// The object will not show up late, so no later call should wait for it.
		w.kind.history(w.path()).NoteDelete()
		w.kind.Client.written.forget(w.path(), summaryExists)
		return nil, waitErr
	case waitErr != nil:
		return nil, waitErr
	case w.ObjectID == "":
		return nil, fmt.Errorf("%w: %w: request %s is DONE, but does not name the %s that it made",
			resilient.ErrOutcomeUnknown, resilient.ErrBadReply, w.RequestID, w.kind.Type)
	}
	return w.ensure(ctx, w.readBack())
}
