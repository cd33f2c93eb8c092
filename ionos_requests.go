package steady

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// ErrRequestFailed means that IONOS accepted a write and then reported it as
// FAILED. A poll that fails is never this error. See [RequestError].
var ErrRequestFailed = errors.New("request failed")

// RequestError is a write that IONOS accepted, and that was not seen to be DONE.
// It matches [ErrRequestFailed] if the API said FAILED. Otherwise only the wait
// ended: it matches [ErrOutcomeUnknown], and [FirewallService.WaitRequest] resumes it.
type RequestError struct {
	RequestID  string
	ResourceID string // the rule, NIC or group, if known
	Status     string // the last one seen, such as "RUNNING" or "FAILED"; empty if none
	Message    string // the server's
	Err        error  // why the wait ended; nil if the request failed
}

func (e *RequestError) Error() string {
	s := "request " + e.RequestID
	if e.ResourceID != "" {
		s += " for " + e.ResourceID
	}
	if e.Err != nil {
		return fmt.Sprintf("%s may still finish: %v", s, e.Err)
	}
	return s + " FAILED: " + cmp.Or(e.Message, "the API gave no reason")
}

// Is reports whether the error is in the class target.
func (e *RequestError) Is(target error) bool {
	return target == ErrRequestFailed && e.Err == nil || target == ErrOutcomeUnknown && e.Err != nil
}

// Unwrap returns why the wait ended.
func (e *RequestError) Unwrap() error { return e.Err }

const (
	ionosDone   = "DONE"
	ionosFailed = "FAILED"
	ionosBusy   = "BUSY"
)

// ionosStatus is the progress of an asynchronous request.
type ionosStatus struct {
	Metadata struct {
		Status, Message string
		Targets         []struct{ Target struct{ ID, Type string } }
	}
}

func (s *ionosStatus) CheckReply() error {
	if s.Metadata.Status == "" {
		return errors.New("the request has no status")
	}
	return nil
}

func (s *ionosStatus) finished() bool {
	return s.Metadata.Status == ionosDone || s.Metadata.Status == ionosFailed
}

// target returns the id of the object of this type that the request touches, or "".
func (s *ionosStatus) target(kind string) string {
	for _, t := range s.Metadata.Targets {
		if t.Target.Type == kind && rest.CheckID("id", t.Target.ID) == nil {
			return t.Target.ID
		}
	}
	return ""
}

var ionosStatusLink = regexp.MustCompile(`(?:^|/)requests/([^/?#]+)/status/?(?:$|\?)`)

// ionosRequestID takes only the id from a write's Location, so that polls and credentials stay with the base URL.
func ionosRequestID(resp *Response) string {
	if resp == nil || resp.StatusCode/100 != 2 {
		return ""
	}
	if m := ionosStatusLink.FindStringSubmatch(resp.Header.Get("Location")); m != nil && rest.CheckID("id", m[1]) == nil {
		return m[1]
	}
	return ""
}

// await waits until the write's request is DONE, and fills in the object's id if that was unknown.
func (a *ionosAPI) await(ctx context.Context, w *ionosWrite, pace *resilient.PollPolicy) error {
	if w.requestID == "" {
		return nil // reading back must do
	}
	p := resilient.PollPolicy{Interval: a.poll.Interval, MaxInterval: a.poll.MaxInterval}
	if pace != nil {
		p = *pace
	}
	p.Timeout, p.Confirmations = cmp.Or(p.Timeout, resilient.NoTimeout), 1 // a final status never changes

	var unusableSince time.Time
	status, err := resilient.Poll(ctx, p, func(ctx context.Context) (*ionosStatus, error) {
		status, _, err := ionosGet(ctx, a, []string{"requests", w.requestID, "status"}, nil, (*ionosStatus).CheckReply)
		return status, err
	}, func(status *ionosStatus, err error) (bool, error) {
		switch {
		case err == nil:
			unusableSince = time.Time{}
			return status.finished(), nil
		case resilient.IsPermanent(err):
			return false, err
		case rest.Status(err) != 404 && !errors.Is(err, ErrBadReply):
		case unusableSince.IsZero():
			unusableSince = time.Now()
		case a.poll.Timeout != resilient.NoTimeout && time.Since(unusableSince) >= a.poll.Timeout:
			return false, err // staleness would have ended by now
		}
		return false, nil
	})
	outcome := &RequestError{RequestID: w.requestID}
	if status != nil {
		w.id = cmp.Or(w.id, status.target(w.kind))
		outcome.Status, outcome.Message = a.auth.printable(status.Metadata.Status), a.auth.printable(status.Metadata.Message)
	}
	if err == nil && outcome.Status == ionosDone {
		return nil
	}
	outcome.ResourceID, outcome.Err = w.id, rest.Incidental(rest.Wanted(err, ionosDone, outcome.Status))
	return outcome
}

// ionosLogEntry is a write as the API's request log shows it.
type ionosLogEntry struct {
	ID         string
	Metadata   struct{ RequestStatus ionosStatus }
	Properties *struct {
		Method, URL, Body string
		Headers           map[string]string
	}
}

func (e *ionosLogEntry) identity() string { return e.ID }

func (e *ionosLogEntry) CheckReply() error {
	if e.Properties == nil {
		return errors.New("a logged request has no properties")
	}
	return rest.CheckID("request id", e.ID)
}

func (e *ionosLogEntry) userAgent() string {
	for name, value := range e.Properties.Headers {
		if strings.EqualFold(name, "User-Agent") {
			return value
		}
	}
	return ""
}

// below returns what follows path in the entry's URL, and whether path is in it.
func (e *ionosLogEntry) below(path []string) (string, bool) {
	bare, _, _ := strings.Cut(e.Properties.URL, "?")
	_, tail, found := strings.Cut(strings.ToLower(bare)+"/", strings.ToLower(ionosPathText(path))+"/")
	return tail, found
}

func ionosPathText(path []string) string {
	return (&url.URL{Path: "/" + strings.Join(path, "/")}).EscapedPath()
}

// logged lists the writes at or below path. The filters only narrow the
// listing, and none is by time, since their time zone is not documented.
func (a *ionosAPI) logged(ctx context.Context, path []string, filter, value string) ([]*ionosLogEntry, error) {
	query := url.Values{"depth": {"2"}, "filter.url": {ionosPathText(path)}, "filter." + filter: {value}}
	var entries []*ionosLogEntry
	for e, err := range ionosAll[ionosLogEntry](ctx, a, []string{"requests"}, query, 0, ionosPageSize) {
		if errors.Is(err, ErrNotFound) {
			err = resilient.Permanent(rest.Incidental(err))
		}
		if err != nil {
			return nil, fmt.Errorf("reading the request log: %w", err)
		}
		if _, ok := e.below(path); ok {
			entries = append(entries, e)
		}
	}
	return entries, nil
}

// settle waits for the writes at or below path that are still queued or running,
// such as those of a call that was cancelled. An account that cannot read the
// request log has none to wait for.
func (a *ionosAPI) settle(ctx context.Context, path []string) error {
	waitOut(ctx, a.poll.MaxStaleness)
	for _, status := range []string{"QUEUED", "RUNNING"} { // in this order, so that none slips between the two
		entries, err := resilient.ReadConsistent(ctx, a.hasty(), func(ctx context.Context) ([]*ionosLogEntry, error) {
			return a.logged(ctx, path, "status", status)
		}, nil)
		if resilient.IsPermanent(err) || errors.Is(err, ErrBadReply) {
			return nil
		} else if err != nil {
			return err
		}
		for _, e := range entries {
			if e.Metadata.RequestStatus.finished() {
				continue
			}
			if err := a.await(ctx, &ionosWrite{requestID: e.ID}, nil); err != nil && !errors.Is(err, ErrRequestFailed) {
				return fmt.Errorf("waiting for an earlier write: %w", err)
			}
		}
	}
	return nil
}
