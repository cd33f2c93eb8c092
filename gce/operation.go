package gce

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/steady-sdk/steady/internal/readback"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// OperationError is an operation that finished and failed. It matches
// [resilient.ErrConflict] if its status is 409.
type OperationError struct {
	Operation  string
	StatusCode int      // the HTTP status that the operation reports, if any
	Codes      []string // such as RESOURCE_NOT_READY
	Messages   []string
}

func (e *OperationError) Error() string {
	return fmt.Sprintf("operation %s failed: %s", rest.Printable(e.Operation),
		rest.Printable(strings.Join(slices.Concat(e.Codes, e.Messages), ": ")))
}

// Is reports whether the failure belongs to the class target.
func (e *OperationError) Is(target error) bool {
	return target == resilient.ErrConflict && e.StatusCode == http.StatusConflict
}

type operation struct {
	named
	Status     string `json:"status"`
	HTTPStatus int    `json:"httpErrorStatusCode"`
	Error      *struct {
		Errors []struct {
			Code    string `json:"code"`
			Message string `json:"message"`
		} `json:"errors"`
	} `json:"error"`
}

func (o *operation) CheckReply() error {
	if o.Status == "" {
		return errors.New("it is not an operation")
	}
	return rest.CheckID("operation name", o.Name)
}

func (o *operation) done() bool { return o.Status == "DONE" }

func (o *operation) failure() error {
	if o.Error == nil && o.HTTPStatus < http.StatusBadRequest {
		return nil
	}
	failed := &OperationError{Operation: o.Name, StatusCode: o.HTTPStatus}
	if o.Error != nil {
		for _, e := range o.Error.Errors {
			failed.Codes, failed.Messages = append(failed.Codes, e.Code), append(failed.Messages, e.Message)
		}
	}
	return failed
}

// sender sends the attempts of one call's write.
type sender struct {
	api *api
	// requestID makes resending harmless. It is kept while a request with it is
	// in doubt, so that the server ignores that one should it arrive late.
	requestID string
	body      any
	failures  int
}

func (s *sender) start(ctx context.Context, method string, path []string, body any) (*operation, error) {
	if s.requestID == "" || !reflect.DeepEqual(body, s.body) {
		s.requestID, s.body = newUUID(), body
	}
	op, _, err := rest.Do[operation](resilient.Idempotent(ctx), s.api.Client.Client, rest.Request{
		Method: method, Path: path, Query: url.Values{"requestId": {s.requestID}}, Body: body,
	})
	if err == nil {
		s.requestID = ""
	}
	return op, err
}

// maxOperationFailures is how many operations of one call may end in a server error.
const maxOperationFailures = 3

// again reports whether a write certainly failed, for a reason that can pass:
// another write is under way, or the operation met a server error.
func (s *sender) again(err error) bool {
	if failed, ok := errors.AsType[*OperationError](err); ok {
		if slices.Contains(failed.Codes, "RESOURCE_NOT_READY") {
			return true
		}
		s.failures++
		return failed.StatusCode >= http.StatusInternalServerError && s.failures < maxOperationFailures
	}
	refused, ok := errors.AsType[*resilient.APIError](err)
	return ok && slices.Contains(refused.Codes, "resourceNotReady")
}

// maxOperationMisses is how many 404s in a row mean that an operation is not
// merely late to show.
const maxOperationMisses = 8

// await polls an operation in a location, such as projects/P/global. If its end
// cannot be seen, the outcome is unknown: the operation goes on regardless.
func (a *api) await(ctx context.Context, location []string, op *operation) error {
	if op.done() {
		return op.failure()
	}
	started, misses := time.Now(), 0
	read := readback.Reader[operation](a.Client, slices.Concat(location, []string{"operations", op.Name}))
	last, err := resilient.Poll(ctx, a.patient, read, func(op *operation, err error) (bool, error) {
		if misses++; !errors.Is(err, resilient.ErrNotFound) {
			misses = 0
		}
		if misses >= maxOperationMisses || resilient.IsPermanent(err) {
			return false, err
		}
		return err == nil && op.done(), nil
	})
	if err != nil {
		err = fmt.Errorf("waiting for operation %s: %w", op.Name, rest.Incidental(err))
		return &resilient.OutcomeUnknownError{SentAt: started, Err: err}
	}
	return last.failure()
}

func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it never fails
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
