package ionos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// The API has no conditional write. It does carry out an owner's requests in the order
// of its log, so a writer can look up afterwards what it has overwritten.

// Edit is a PUT or PATCH in the request log that has not FAILED.
type Edit struct {
	RequestID  string
	Method     string
	Body       string
	AcceptedAt time.Time

	below    string // It is the rest of its path, below the one that was asked for.
	finished bool
}

// Properties decodes the properties that the edit sets. Only a PATCH sends them bare.
func (e Edit) Properties(into any) error {
	if e.Method != http.MethodPatch {
		into = &Body{Properties: into}
	}
	return json.Unmarshal([]byte(e.Body), into)
}

// Edits are in the order in which they take effect.
type Edits []Edit

// readEdits lists the edits at or below path once.
func (c *Client) readEdits(ctx context.Context, path Path) (Edits, error) {
	entries, err := c.readLog(ctx, path, nil)
	var edits Edits
	for _, entry := range entries {
		method := strings.ToUpper(entry.Properties.Method)
		status := entry.Metadata.RequestStatus
		if (method != http.MethodPut && method != http.MethodPatch) || status.Metadata.Status == statusFailed {
			continue
		}
		below, _ := entry.below(path)
		edits = append(edits, Edit{
			RequestID: entry.ID, Method: method, Body: entry.Properties.Body, AcceptedAt: ParseTime(entry.Metadata.CreatedDate),
			below: strings.TrimSuffix(below, "/"), finished: status.finished(),
		})
	}
	// The log's order is not documented. It decides only between requests of one millisecond.
	isOldestFirst := len(edits) > 0 && edits[0].AcceptedAt.Before(edits[len(edits)-1].AcceptedAt)
	if !isOldestFirst {
		slices.Reverse(edits)
	}
	slices.SortStableFunc(edits, func(a, b Edit) int { return a.AcceptedAt.Compare(b.AcceptedAt) })
	return edits, err
}

// of returns the edits of the object at this path, below the one that was asked for.
func (e Edits) of(below string) Edits {
	return slices.DeleteFunc(slices.Clone(e), func(edit Edit) bool { return !strings.EqualFold(edit.below, below) })
}

func (e Edits) has(requestID string) bool {
	return slices.ContainsFunc(e, func(edit Edit) bool { return edit.RequestID == requestID })
}

// EditsAtRest returns the edits of the object at path, once all have ended. An account that cannot read the log has none.
func (c *Client) EditsAtRest(ctx context.Context, path Path) (Edits, error) {
	read := func(ctx context.Context) (Edits, error) { return c.readEdits(ctx, path) }
	edits, err := resilient.ReadConsistent(ctx, c.SingleRead(), read, nil)
	if c.isLogUnavailable(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var done Edits
	for _, edit := range edits.of("") {
		failed := false
		if !edit.finished {
			failed, err = c.waitEarlier(ctx, edit.RequestID)
		}
		if err != nil {
			return nil, err
		}
		if !failed {
			done = append(done, edit)
		}
	}
	return done, nil
}

// placeIn returns the edits of the write's object that came before it and are not known, and whether the log shows
// the write. Those with its own body are its attempts, or as good as those, and are noted as such.
func (w *Write[T]) placeIn(edits, known Edits) (earlier Edits, shown bool) {
	body := w.encodedBody()
	w.attempts = nil
	for _, edit := range slices.Backward(edits) {
		if known.has(edit.RequestID) {
			continue
		}
		shown = shown || edit.RequestID == w.RequestID || (w.RequestID == "" && edit.Body == body)
		switch {
		case !shown:
		case edit.RequestID == w.RequestID || edit.Body == body:
			w.attempts = append(w.attempts, edit)
		default:
			earlier = append(earlier, edit)
		}
	}
	slices.Reverse(earlier)
	return earlier, shown
}

// RunAfter is [Write.Run] for an update that was planned after the known edits. It also returns those that it has overwritten.
func (w *Write[T]) RunAfter(ctx context.Context, known Edits) (v *T, overwritten Edits, err error) {
	v, err = w.Run(ctx)
	if err != nil {
		return v, nil, err
	}
	all, err := w.kind.Overwritten(ctx, w.path(), known, w)
	if err != nil {
		return v, nil, err
	}
	return v, all[0], nil
}

// blameRival turns an update that never showed into a conflict, if another writer came after it.
func (w *Write[T]) blameRival(ctx context.Context, cause error) error {
	if !errors.Is(cause, resilient.ErrNotConverged) || !w.finished {
		return cause
	}
	edits, err := w.kind.Client.readEdits(ctx, w.path())
	edits = edits.of("")
	if err != nil || !edits.has(w.RequestID) || edits[len(edits)-1].Body == w.encodedBody() {
		return cause
	}
	return fmt.Errorf("%w: request %s came after this call's write: %w", resilient.ErrConflict, edits[len(edits)-1].RequestID, cause)
}

// Overwritten returns, for each of these confirmed updates, the edits of its object that came before it and are
// not known. All must be at or directly below path. It finds none if the log cannot be read, or never shows the updates.
func (k Kind[T]) Overwritten(ctx context.Context, path Path, known Edits, writes ...*Write[T]) ([]Edits, error) {
	overwritten := make([]Edits, len(writes))
	showsAll := func(edits Edits) bool {
		all := true
		for i, w := range writes {
			earlier, shown := w.placeIn(edits.of(w.path()[len(path):].key()), known)
			overwritten[i] = earlier
			all = all && shown
		}
		return all
	}
	read := func(ctx context.Context) (Edits, error) {
		edits, err := k.Client.readEdits(ctx, path)
		if k.Client.isLogUnavailable(err) {
			err = resilient.Permanent(err)
		}
		return edits, err
	}
	_, _, err := rest.AwaitFresh(ctx, k.Client.api, resilient.ForReads, read, showsAll)
	if err != nil && !k.Client.isLogUnavailable(err) {
		return nil, fmt.Errorf("the write was confirmed, but the check for other writers failed: %w", err)
	}
	return overwritten, nil
}
