package ionos

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"time"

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

// requestTimeout ends the wait for a request. Those for firewalls take minutes at most.
const requestTimeout = time.Hour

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
// request's targets an error names. Unless pace has a timeout, the wait ends after an hour.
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
	p.Timeout = cmp.Or(p.Timeout, requestTimeout)
	p.MaxStaleness = c.api.Poll.MaxStaleness

	start, polls := time.Now(), 0
	read := func(ctx context.Context) (*requestStatus, error) {
		polls++
		mayBeFrozen := time.Since(start) > c.api.Staleness()
		if mayBeFrozen && polls%2 == 0 {
			if status := c.loggedStatus(ctx, r.RequestID); status != nil && status.finished() {
				return status, nil
			}
		}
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

// loggedStatus reads a request's status from a second route, since a cache that
// ignores the query can hold the first. It returns nil if that route is of no use.
func (c *Client) loggedStatus(ctx context.Context, requestID string) *requestStatus {
	entry, _, err := Get[logEntry](ctx, c, Path{"requests", requestID}, Depth(1))
	if err != nil {
		return nil
	}
	return &entry.Metadata.RequestStatus
}
