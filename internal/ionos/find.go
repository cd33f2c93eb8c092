package ionos

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// find returns the logged requests that carry the key's marker, and may have an object.
func (w *Write[T]) find(ctx context.Context, key string) ([]*Request, error) {
	entries, err := w.kind.Client.loggedCreates(ctx, w.collection)
	if err != nil {
		return nil, err
	}
	marker := Marker(key)
	body := w.encodedBody()
	var found []*Request
	hasUnmarkedTwin := false
	policy := w.kind.Client.api.Poll
	for _, entry := range entries {
		if entry.ID != w.RequestID && !strings.Contains(entry.Properties.URL+" "+entry.userAgent(), marker) {
			keepsNoMarker := entry.userAgent() == "" && !strings.Contains(entry.Properties.URL, "?")
			hasUnmarkedTwin = hasUnmarkedTwin || (keepsNoMarker && entry.Properties.Body == body)
			continue
		}
		status := &entry.Metadata.RequestStatus
		r := &Request{RequestID: entry.ID, ObjectID: status.target(w.kind.Type), loggedAt: ParseTime(entry.Metadata.CreatedDate)}
		if w.made != nil && (entry.ID == w.made.RequestID || r.ObjectID == w.made.ObjectID) {
			w.made.loggedAt = r.loggedAt
		}
		if entry.ID == w.RequestID {
			r.ObjectID = cmp.Or(w.ObjectID, r.ObjectID)
		}
		if !w.posted && !w.spent[entry.ID] && status.finished() {
			w.spent[entry.ID], err = w.freesKey(ctx, policy, r, status)
			if err != nil {
				return nil, err
			}
			if r.ObjectID != "" {
				policy.MaxStaleness = 0 // All these requests had ended before that read, so its wait serves for the rest.
			}
		}
		if !w.spent[entry.ID] {
			found = append(found, r)
		}
	}
	if len(found) == 0 && hasUnmarkedTwin {
		return nil, resilient.Permanent(errors.New("the request log shows the same request, but keeps nothing that tells whose it is"))
	}
	return found, nil
}

// freesKey reports whether a finished request's object is gone, or never came into effect.
func (w *Write[T]) freesKey(ctx context.Context, p resilient.PollPolicy, r *Request, status *requestStatus) (bool, error) {
	if r.ObjectID == "" {
		return status.Metadata.Status == statusFailed, nil
	}
	v, err := w.kind.readOrNilWith(ctx, p, w.collection.Child(r.ObjectID))
	mayBeTooNew := err == nil && v == nil && !w.kind.Client.readsAreCertain() &&
		status.Metadata.Status == statusDone && time.Since(r.loggedAt) < recentWrite
	if mayBeTooNew {
		v, err = w.kind.readNew(ctx, w.collection.Child(r.ObjectID))
	}
	if err != nil {
		return false, err
	}
	return v == nil || w.kind.State(v) == StateFailed, nil
}

// readNew reads an object that has just been made, and is missing from reads. It
// returns nil once the request log shows its deletion, or reads cannot be stale any more.
func (k Kind[T]) readNew(ctx context.Context, path Path) (*T, error) {
	var v *T
	isExplained := func(ctx context.Context) (bool, error) {
		deletes, err := k.Client.readLog(ctx, path, url.Values{"filter.method": {http.MethodDelete}})
		if err != nil {
			return false, err
		}
		isDeleted := slices.ContainsFunc(deletes, func(entry logEntry) bool {
			below, _ := entry.below(path)
			return below == "" && strings.EqualFold(entry.Properties.Method, http.MethodDelete)
		})
		if isDeleted {
			return true, nil
		}
		v, err = k.Read(ctx, path)
		if errors.Is(err, resilient.ErrNotFound) {
			return false, nil
		}
		return err == nil, err
	}
	_, _, err := rest.AwaitFresh(ctx, k.Client.api, resilient.ForReads, isExplained, func(explained bool) bool { return explained })
	return v, err
}

// FindByKey returns the objects of a collection that were created with a key. It waits for any that are still queued.
func (k Kind[T]) FindByKey(ctx context.Context, collection Path, key string) ([]*T, error) {
	w := k.Create(collection, nil, nil)
	p := k.Client.api.Poll
	p.Confirmations = 1
	requests, err := resilient.FindByKey(ctx, p, key, func(ctx context.Context, key string) ([]*Request, error) {
		return resilient.ReadConsistent(ctx, p, func(ctx context.Context) ([]*Request, error) { return w.find(ctx, key) }, nil)
	})
	if err != nil {
		return nil, resilient.HideNotFound(err)
	}
	var found []*T
	for _, r := range requests {
		err := k.Client.wait(ctx, r, k.Type, nil)
		if err != nil && !errors.Is(err, ErrRequestFailed) {
			return nil, err
		}
		if r.ObjectID == "" {
			continue
		}
		v, err := k.readOrNil(ctx, collection.Child(r.ObjectID))
		if err != nil {
			return nil, err
		}
		if v != nil {
			found = append(found, v)
		}
	}
	return found, nil
}

// Replacements maps the id of each object that was created with [Write.Replaces] to
// that value. It knows what the request log knows, and nothing if that cannot be read.
func (k Kind[T]) Replacements(ctx context.Context, collection Path) (map[string]string, error) {
	read := func(ctx context.Context) ([]logEntry, error) { return k.Client.loggedCreates(ctx, collection) }
	entries, err := resilient.ReadConsistent(ctx, k.Client.SingleRead(), read, nil)
	if err != nil && !k.Client.isLogUnavailable(err) {
		return nil, err
	}
	replaced := map[string]string{}
	for _, entry := range entries {
		_, tail, found := strings.Cut(entry.userAgent(), replacesPrefix)
		escaped, _, _ := strings.Cut(tail, " ")
		oldID, err := url.PathUnescape(escaped)
		if found && err == nil {
			replaced[entry.Metadata.RequestStatus.target(k.Type)] = oldID
		}
	}
	return replaced, nil
}
