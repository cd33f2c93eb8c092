package ionos

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// logEntry is a write as the API's request log shows it.
type logEntry struct {
	ID       string
	Metadata struct {
		CreatedDate   string
		RequestStatus requestStatus
	}
	Properties *struct {
		Method, URL, Body string
		Headers           map[string]string
	}
}

func (e logEntry) ItemID() string { return e.ID }

func (e logEntry) CheckReply() error {
	if e.Properties == nil {
		return errors.New("a logged request has no properties")
	}
	return rest.CheckID("request id", e.ID)
}

func (e logEntry) userAgent() string {
	for name, value := range e.Properties.Headers {
		if strings.EqualFold(name, "User-Agent") {
			return value
		}
	}
	return ""
}

// below returns what follows path in the entry's URL, and whether path is in it.
func (e logEntry) below(path Path) (string, bool) {
	withoutQuery, _, _ := strings.Cut(e.Properties.URL, "?")
	_, tail, found := strings.Cut(strings.ToLower(withoutQuery)+"/", strings.ToLower(path.String())+"/")
	return tail, found
}

// isWithin reports whether the entry's URL has one of the collections below path. With none, every entry is.
func (e logEntry) isWithin(path Path, collections []string) bool {
	tail, _ := e.below(path)
	segments := strings.Split(tail, "/")
	return len(collections) == 0 || slices.ContainsFunc(collections, func(name string) bool { return slices.Contains(segments, name) })
}

// readLog lists the writes at or below path. Filters only narrow the listing,
// so the caller must apply them again. None is by time, since the time zone is not documented.
func (c *Client) readLog(ctx context.Context, path Path, filters url.Values) ([]logEntry, error) {
	query := Depth(2)
	query.Set("filter.url", path.String())
	maps.Copy(query, filters)
	var entries []logEntry
	for entry, err := range All[logEntry](ctx, c, Listing{Path: Path{"requests"}, Query: query}) {
		if errors.Is(err, resilient.ErrNotFound) {
			err = resilient.Permanent(resilient.HideNotFound(err))
		}
		if err != nil {
			return nil, fmt.Errorf("reading the request log: %w", err)
		}
		if _, ok := entry.below(path); ok {
			entries = append(entries, entry)
		}
	}
	c.hasReadLog.Store(true)
	return entries, nil
}

// loggedCreates lists the POSTs to a collection.
func (c *Client) loggedCreates(ctx context.Context, collection Path) ([]logEntry, error) {
	entries, err := c.readLog(ctx, collection, url.Values{"filter.method": {http.MethodPost}})
	var creates []logEntry
	for _, entry := range entries {
		tail, _ := entry.below(collection)
		if tail == "" && strings.EqualFold(entry.Properties.Method, http.MethodPost) {
			creates = append(creates, entry)
		}
	}
	return creates, err
}

// isLogUnavailable reports whether err says that this account or proxy gives no access to the request log.
// A gateway's 404 is only a failed request. So is any other stray reply, once this client has read the log.
func (c *Client) isLogUnavailable(err error) bool {
	isStray := rest.IsFromGateway(err) || errors.Is(err, resilient.ErrBadReply)
	if isStray && c.hasReadLog.Load() {
		return false
	}
	return resilient.IsPermanent(err) || errors.Is(err, resilient.ErrBadReply)
}

// WaitPending waits for the writes at or below path that are still queued or
// running, such as those of a call that was cancelled. An account that cannot
// read the request log has none to wait for. If collections are named, only the writes within one of them count.
func (c *Client) WaitPending(ctx context.Context, path Path, collections ...string) error {
	p := c.api.Poll
	p.Confirmations = 1
	// In this order, no request can slip between the two listings.
	for _, status := range []string{"QUEUED", "RUNNING"} {
		read := func(ctx context.Context) ([]logEntry, error) {
			return c.readLog(ctx, path, url.Values{"filter.status": {status}})
		}
		entries, err := resilient.ReadConsistent(ctx, p, read, nil)
		if c.isLogUnavailable(err) {
			return nil
		}
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if entry.Metadata.RequestStatus.finished() || !entry.isWithin(path, collections) {
				continue
			}
			if _, err := c.waitEarlier(ctx, entry.ID); err != nil {
				return err
			}
		}
		p = c.SingleRead()
	}
	return nil
}

// waitEarlier waits for another call's request, whose failure is that call's business.
func (c *Client) waitEarlier(ctx context.Context, requestID string) (failed bool, err error) {
	err = c.WaitRequest(ctx, requestID, "", nil)
	if err != nil && !errors.Is(err, ErrRequestFailed) {
		return false, fmt.Errorf("waiting for an earlier write: %w", err)
	}
	return err != nil, nil
}
