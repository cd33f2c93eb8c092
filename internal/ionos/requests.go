package ionos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// ErrRequestFailed means that the API accepted a write and then reported it as FAILED.
var ErrRequestFailed = errors.New("request failed")

// Outcome describes an asynchronous request that was not seen to be DONE.
type Outcome struct {
	RequestID  string
	ResourceID string
	Status     string
	Message    string
	Err        error // It says why the wait ended, and is nil if the request FAILED.
}

const (
	statusDone   = "DONE"
	statusFailed = "FAILED"
)

// requestStatus is the progress of an asynchronous request.
type requestStatus struct {
	ID       string
	Metadata struct {
		Status, Message string
		Targets         []struct{ Target struct{ ID, Type string } }
	}
}

func (s *requestStatus) check(request Path) error {
	if s.Metadata.Status == "" {
		return errors.New("the request has no status")
	}
	return checkIDPrefix(s.ID, request)
}

func (s *requestStatus) finished() bool {
	return s.Metadata.Status == statusDone || s.Metadata.Status == statusFailed
}

// target returns the id of the object of this type that the request touches, or "".
func (s *requestStatus) target(objectType string) string {
	for _, t := range s.Metadata.Targets {
		if t.Target.Type == objectType && rest.CheckID("id", t.Target.ID) == nil {
			return t.Target.ID
		}
	}
	return ""
}

// Request is a write that the API has accepted.
type Request struct {
	RequestID string // It is empty if the API named no request.
	ObjectID  string // It is empty until it is known.

	finished bool
	failure  error // It is set if the request has finished as FAILED.
}

var statusLink = regexp.MustCompile(`(?:^|/)requests/([^/?#]+)/status/?(?:$|\?)`)

// requestIDOf takes only the id from a write's Location, so that polls and credentials stay with the base URL.
func requestIDOf(resp *rest.Response) string {
	if resp == nil || resp.StatusCode/100 != 2 {
		return ""
	}
	match := statusLink.FindStringSubmatch(resp.Header.Get("Location"))
	if match == nil || rest.CheckID("id", match[1]) != nil {
		return ""
	}
	return match[1]
}

// WaitRequest waits until a request is DONE. objectType says which of the
// request's targets an error names. Without a pace only the context bounds the wait.
func (c *Client) WaitRequest(ctx context.Context, requestID, objectType string, pace *resilient.PollPolicy) error {
	return c.wait(ctx, &Request{RequestID: requestID}, objectType, pace)
}

// wait is WaitRequest. It fills in the object's id if that was unknown.
func (c *Client) wait(ctx context.Context, r *Request, objectType string, pace *resilient.PollPolicy) error {
	if r.RequestID == "" || r.finished {
		return r.failure
	}
	p := resilient.PollPolicy{Interval: c.api.Poll.Interval, MaxInterval: c.api.Poll.MaxInterval}
	if pace != nil {
		p = *pace
	}
	p.Timeout = cmp.Or(p.Timeout, resilient.NoTimeout)
	p.MaxStaleness = c.api.Poll.MaxStaleness

	read := func(ctx context.Context) (*requestStatus, error) {
		request := Path{"requests", r.RequestID}
		status, _, err := get(ctx, c, request.Child("status"), nil, func(s *requestStatus) error { return s.check(request) })
		return status, err
	}
	status, err := resilient.WaitForJob(ctx, p, read, (*requestStatus).finished)

	outcome := Outcome{RequestID: r.RequestID}
	if status != nil {
		r.ObjectID = cmp.Or(r.ObjectID, status.target(objectType))
		outcome.Status = c.api.Printable(status.Metadata.Status)
		outcome.Message = c.api.Printable(status.Metadata.Message)
	}
	outcome.ResourceID = r.ObjectID
	if err != nil {
		// The request's own error says that the outcome is unknown, and how to resume the wait.
		if doubt, ok := errors.AsType[*resilient.OutcomeUnknownError](err); ok {
			err = doubt.Err
		}
		outcome.Err = rest.DescribeTimeout(err, statusDone, outcome.Status)
		return c.requestError(outcome)
	}
	r.finished = true
	if outcome.Status == statusFailed {
		r.failure = c.requestError(outcome)
	}
	return r.failure
}

// logEntry is a write as the API's request log shows it.
type logEntry struct {
	ID         string
	Metadata   struct{ RequestStatus requestStatus }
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

// readLog lists the writes at or below path. The filter only narrows the listing,
// so the caller must apply it again. None is by time, since the time zone is not documented.
func (c *Client) readLog(ctx context.Context, path Path, filter, value string) ([]logEntry, error) {
	query := Depth(2)
	query.Set("filter.url", path.String())
	query.Set("filter."+filter, value)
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
	return entries, nil
}

// loggedCreates lists the POSTs to a collection.
func (c *Client) loggedCreates(ctx context.Context, collection Path) ([]logEntry, error) {
	entries, err := c.readLog(ctx, collection, "method", http.MethodPost)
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
func isLogUnavailable(err error) bool {
	return resilient.IsPermanent(err) || errors.Is(err, resilient.ErrBadReply) || rest.Status(err) == http.StatusNotFound
}

// WaitPending waits for the writes at or below path that are still queued or
// running, such as those of a call that was cancelled. An account that cannot
// read the request log has none to wait for.
func (c *Client) WaitPending(ctx context.Context, path Path) error {
	p := c.api.Poll
	p.Confirmations = 1
	// In this order, no request can slip between the two listings.
	for _, status := range []string{"QUEUED", "RUNNING"} {
		read := func(ctx context.Context) ([]logEntry, error) { return c.readLog(ctx, path, "status", status) }
		entries, err := resilient.ReadConsistent(ctx, p, read, nil)
		if isLogUnavailable(err) {
			return nil
		}
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if entry.Metadata.RequestStatus.finished() {
				continue
			}
			err := c.WaitRequest(ctx, entry.ID, "", nil)
			if err != nil && !errors.Is(err, ErrRequestFailed) {
				return fmt.Errorf("waiting for an earlier write: %w", err)
			}
		}
		p = c.SingleRead()
	}
	return nil
}
