package gce

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// maxOperationFailures is how many operations of one call may end in a server error.
const maxOperationFailures = 3

// sender sends the attempts of one call's write.
type sender struct {
	api      *api
	location []string // It holds the write's operations, as projects/P/global does.

	// requestID makes resending harmless. It is kept until its operation has
	// ended, so that the server ignores an attempt that arrives late.
	requestID string
	body      any
	// newRequestID is nil if any UUID will do.
	newRequestID func() string
	requestIDs   []string // These are all that the call has sent.

	operation *operation // It is the last operation that was started.
	succeeded bool       // That operation has ended well.
	inDoubt   bool       // Some attempt failed, and may have taken effect.
	failures  int
	// failedAt is when an attempt with requestID last failed. It is zero if none can land any more.
	failedAt time.Time
}

// send starts an operation, and returns the function that waits for it.
func (s *sender) send(ctx context.Context, method string, path []string, body any) (resilient.Sent, error) {
	if !s.isRepeat(body) {
		s.failedAt = time.Time{}
		s.requestID = uuid.NewString()
		if s.newRequestID != nil {
			s.requestID = s.newRequestID()
		}
		s.requestIDs = append(s.requestIDs, s.requestID)
		s.body = body
	}
	req := rest.Request{Method: method, Path: path, Query: url.Values{"requestId": {s.requestID}}, Body: body}
	op, _, err := rest.Do[operation](resilient.Idempotent(ctx), s.api.Client, req)
	if doubt, ok := errors.AsType[*resilient.OutcomeUnknownError](err); ok {
		s.inDoubt = true
		s.failedAt = time.Now()
		if isBusy(doubt.Err) {
			// The request keeps its id, so it can be sent again although an earlier attempt is in doubt.
			return resilient.Sent{InDoubt: true}, doubt.Err
		}
	}
	if err != nil {
		return resilient.Sent{}, err
	}
	s.operation = op
	s.failedAt = time.Time{}
	s.succeeded = false
	return resilient.Sent{Wait: s.wait}, nil
}

// isRepeat reports whether sending body would keep the last requestId.
func (s *sender) isRepeat(body any) bool { return s.requestID != "" && reflect.DeepEqual(body, s.body) }

func (s *sender) wait(ctx context.Context) error {
	err := s.api.await(ctx, s.location, s.operation)
	if errors.Is(err, resilient.ErrOutcomeUnknown) {
		s.inDoubt = true
		return err
	}
	s.requestID = ""
	s.succeeded = err == nil
	if err != nil {
		s.operation = nil
	}
	if failed, ok := errors.AsType[*OperationError](err); ok && failed.StatusCode >= http.StatusInternalServerError {
		s.failures++
	}
	return err
}

// shouldResend reports whether a write certainly failed for a reason that can pass.
func (s *sender) shouldResend(err error) bool {
	if isBusy(err) {
		return true
	}
	failed, ok := errors.AsType[*OperationError](err)
	return ok && failed.StatusCode >= http.StatusInternalServerError && s.failures < maxOperationFailures
}

// isBusy reports whether another write is under way, or a rate limit is used up.
func isBusy(err error) bool {
	if failed, ok := errors.AsType[*OperationError](err); ok {
		return slices.Contains(failed.Codes, "RESOURCE_NOT_READY") || slices.Contains(failed.Codes, "RATE_LIMIT_EXCEEDED")
	}
	if errors.Is(err, resilient.ErrRateLimited) {
		return true
	}
	refused, ok := errors.AsType[*resilient.APIError](err)
	return ok && slices.Contains(refused.Codes, "resourceNotReady")
}

// waitForDelete is wait for a delete, whose operation may find the resource gone already.
func (s *sender) waitForDelete(ctx context.Context) error {
	err := s.wait(ctx)
	if failed, ok := errors.AsType[*OperationError](err); ok && failed.StatusCode == http.StatusNotFound {
		return nil
	}
	return err
}

// madeAnotherThan reports whether the operation names a resource other than the one with this id.
func (s *sender) madeAnotherThan(id string) bool {
	return s.operation != nil && s.operation.TargetID != "" && s.operation.TargetID != id
}

// started reports whether one of this call's requests started the operation.
func (s *sender) started(op *operation) bool {
	return slices.Contains(s.requestIDs, op.RequestID) || (s.operation != nil && s.operation.Name == op.Name)
}
