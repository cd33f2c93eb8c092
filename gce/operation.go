package gce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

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
	TargetID   string `json:"targetId"`
	TargetLink string `json:"targetLink"`
	RequestID  string `json:"clientOperationId"`
	InsertTime string `json:"insertTime"`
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

func (o *operation) checkSubject(path []string) error {
	return cmp.Or(o.CheckReply(), o.named.checkSubject(path))
}

func (o *operation) done() bool { return o.Status == "DONE" }

// insertedAt returns when the operation was requested, or the zero time if the reply does not say.
func (o *operation) insertedAt() time.Time {
	at, _ := time.Parse(time.RFC3339, o.InsertTime)
	return at
}

func (o *operation) failure() error {
	if o.Error == nil && o.HTTPStatus < http.StatusBadRequest {
		return nil
	}
	failed := &OperationError{Operation: o.Name, StatusCode: o.HTTPStatus}
	if o.Error != nil {
		for _, e := range o.Error.Errors {
			failed.Codes = append(failed.Codes, e.Code)
			failed.Messages = append(failed.Messages, e.Message)
		}
	}
	return failed
}

// await polls an operation in a location, such as projects/P/global, and returns
// why it failed, if it did. If its end cannot be seen, the outcome is unknown.
func (a *api) await(ctx context.Context, location []string, op *operation) error {
	last, err := a.finished(ctx, location, op)
	if err != nil {
		return err
	}
	return last.failure()
}

// finished polls an operation until it has ended, and returns it as it is then.
func (a *api) finished(ctx context.Context, location []string, op *operation) (*operation, error) {
	if op.done() {
		return op, nil
	}
	policy := a.Poll
	policy.Timeout = a.operationTimeout
	read := reader[operation](a, slices.Concat(location, []string{"operations", op.Name})...)
	last, err := resilient.WaitForJob(ctx, policy, read, (*operation).done)
	if doubt, ok := errors.AsType[*resilient.OutcomeUnknownError](err); ok {
		doubt.Err = fmt.Errorf("waiting for operation %s: %w", op.Name, doubt.Err)
	}
	return last, err
}
