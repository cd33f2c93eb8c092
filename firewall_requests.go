package steady

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// PendingRuleWrite is a write that the API has accepted, and may not have carried
// out yet. Another process can wait for it with [FirewallService.WaitRequest].
type PendingRuleWrite struct {
	RuleID    string // may be empty for a create whose reply was lost
	RequestID string // empty if the API named none, as for a rule that was gone already

	write   *ruleWrite
	created *FirewallRuleSpec // It is set for a create.
}

// Wait returns once the request is DONE and the rule reads back as written, or
// for a delete is gone and so nil. It never writes, and may be called again.
// pace, which may be nil, is as for [FirewallService.WaitRequest].
func (p *PendingRuleWrite) Wait(ctx context.Context, pace *resilient.PollPolicy) (*FirewallRule, error) {
	if p == nil || p.write == nil {
		return nil, rest.Invalid("pending write", "it does not come from a Start call; use WaitRequest with its RequestID")
	}
	if err := cmp.Or(pace, &resilient.PollPolicy{}).Validate(); err != nil {
		return nil, err
	}
	w := *p.write // Each caller waits on a copy.
	rule, err := w.Wait(ctx, pace)
	if rule == nil && p.created != nil {
		rule = p.created.placeholder(w.ObjectID)
	}
	return rule, err
}

// StartCreate is [FirewallService.Create] without the wait.
//
// Route: POST {rules}.
func (s *FirewallService) StartCreate(ctx context.Context, owner RuleOwner, spec FirewallRuleSpec) (*PendingRuleWrite, *Response, error) {
	rules, unlock, err := s.lockOwner(ctx, owner, spec.Validate())
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	w := s.createRule(rules, spec)
	err = w.Start(ctx)
	if !w.Accepted() {
		return nil, newResponse(w.Response), err
	}
	return &PendingRuleWrite{RuleID: w.ObjectID, RequestID: w.RequestID, write: w, created: &spec}, newResponse(w.Response), err
}

// StartUpdate is [FirewallService.Update] without the wait.
//
// Route: PUT {rules}/{id}.
func (s *FirewallService) StartUpdate(ctx context.Context, owner RuleOwner, id string, spec FirewallRuleSpec) (*PendingRuleWrite, *Response, error) {
	return s.startEdit(ctx, owner, id, spec)
}

// StartPatch is [FirewallService.Patch] without the wait.
//
// Route: PATCH {rules}/{id}.
func (s *FirewallService) StartPatch(ctx context.Context, owner RuleOwner, id string, patch FirewallRulePatch) (*PendingRuleWrite, *Response, error) {
	return s.startEdit(ctx, owner, id, patch)
}

// StartDelete is [FirewallService.Delete] without the wait.
//
// Route: DELETE {rules}/{id}.
func (s *FirewallService) StartDelete(ctx context.Context, owner RuleOwner, id string) (*PendingRuleWrite, *Response, error) {
	rules, unlock, err := s.lockOwner(ctx, owner, rest.CheckID("rule id", id))
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	return startRuleWrite(ctx, s.ruleKind().Delete(rules.Child(id)))
}

func (s *FirewallService) startEdit(ctx context.Context, owner RuleOwner, id string, edit ruleEdit) (*PendingRuleWrite, *Response, error) {
	rules, unlock, err := s.lockOwner(ctx, owner, rest.CheckID("rule id", id), edit.Validate())
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	w, err := s.prepareEdit(ctx, rules.Child(id), edit)
	if err != nil {
		return nil, nil, err
	}
	return startRuleWrite(ctx, w)
}

func startRuleWrite(ctx context.Context, w *ruleWrite) (*PendingRuleWrite, *Response, error) {
	if err := w.Start(ctx); err != nil {
		return nil, newResponse(w.Response), err
	}
	return &PendingRuleWrite{RuleID: w.ObjectID, RequestID: w.RequestID, write: w}, newResponse(w.Response), nil
}

// WaitRequest waits until the asynchronous request with this id is DONE. It
// resumes the wait behind a [*RequestError], and returns another if it falls short.
// With a nil pace, or one without a Timeout, the wait ends with the context, or
// after three hours if that has no deadline.
//
// Route: GET /requests/{id}/status.
func (s *FirewallService) WaitRequest(ctx context.Context, requestID string, pace *resilient.PollPolicy) error {
	err := errors.Join(s.ready(), rest.CheckID("request id", requestID), cmp.Or(pace, &resilient.PollPolicy{}).Validate())
	if err != nil {
		return err
	}
	return s.api.WaitRequest(ctx, requestID, ruleType, pace)
}

// ErrRequestFailed means that IONOS accepted a write and then reported it as
// FAILED. A poll that fails is never this error. See [RequestError].
var ErrRequestFailed = ionos.ErrRequestFailed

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
	if e.Err == nil {
		return target == ErrRequestFailed
	}
	return target == ErrOutcomeUnknown
}

// Unwrap returns why the wait ended.
func (e *RequestError) Unwrap() error { return e.Err }
