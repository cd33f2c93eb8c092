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

// requestTimeout ends the wait for a request if the context has no deadline. One has been reported to take over two hours.
const requestTimeout = 3 * time.Hour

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

	loggedAt   time.Time // It is when the request log says that it was accepted, by the server's clock.
	answeredAt time.Time // It is when this call's write was answered, or failed.
	missedAt   time.Time // It is when the last poll began that did not find the request.
	foundAt    time.Time // It is when a poll first found it.
	finishedAt time.Time
}

// lag is what the polls have shown of stale reads. A request exists once it is accepted, so a poll that misses it is stale.
// Its effect comes later, by as long as it was then seen to take.
func (r *Request) lag() resilient.Lag {
	if r.missedAt.IsZero() || r.answeredAt.IsZero() || !r.finished {
		return resilient.Lag{}
	}
	took := r.finishedAt.Sub(r.foundAt)
	return resilient.Lag{WrittenAt: r.answeredAt.Add(took), StaleAt: r.missedAt.Add(took)}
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
// request's targets an error names. Unless pace or ctx limits it, the wait ends after three hours.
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
	if _, hasDeadline := ctx.Deadline(); hasDeadline {
		p.Timeout = cmp.Or(p.Timeout, resilient.NoTimeout)
	}
	p.Timeout = cmp.Or(p.Timeout, requestTimeout)
	p.MaxStaleness = c.api.Poll.MaxStaleness

	poller := &statusPoller{client: c, request: r, start: time.Now(), stopNotice: func() {}}
	defer func() { poller.stopNotice() }()
	status, err := resilient.WaitForJob(ctx, p, poller.read, (*requestStatus).finished)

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
	r.finished, r.finishedAt = true, time.Now()
	if outcome.Status == statusFailed {
		r.failure = c.requestError(outcome)
	}
	return r.failure
}

// statusPoller makes the reads of one wait.
type statusPoller struct {
	client     *Client
	request    *Request
	start      time.Time
	polls      int
	stopNotice func()
}

func (p *statusPoller) read(ctx context.Context) (*requestStatus, error) {
	began, staleness := time.Now(), p.client.api.Poll.Staleness()
	p.polls++
	status, err := p.readEitherRoute(ctx, began.Sub(p.start) > staleness && p.polls%2 == 0)
	r := p.request
	switch {
	case errors.Is(err, resilient.ErrNotFound):
		rest.NoteStale(ctx)
		if r.missedAt.IsZero() {
			p.stopNotice = resilient.Announce(ctx, resilient.Notice{For: resilient.ForReads, Until: p.start.Add(staleness)})
		}
		r.missedAt, r.foundAt = began, time.Time{}
	case err == nil && r.foundAt.IsZero():
		p.stopNotice()
		r.foundAt = time.Now()
	}
	return status, err
}

// readEitherRoute can try the request's own route first, since a cache that ignores the query can hold its status.
func (p *statusPoller) readEitherRoute(ctx context.Context, mayBeFrozen bool) (*requestStatus, error) {
	path := Path{"requests", p.request.RequestID}
	if mayBeFrozen {
		entry, _, err := Get[logEntry](ctx, p.client, path, Depth(1))
		if err == nil && entry.Metadata.RequestStatus.finished() {
			return &entry.Metadata.RequestStatus, nil
		}
	}
	status, _, err := get(ctx, p.client, path.Child("status"), nil, func(s *requestStatus) error { return s.check(path) })
	return status, err
}
