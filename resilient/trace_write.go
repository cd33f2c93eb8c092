package resilient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

type rejectedError struct{ error }

func (e rejectedError) Unwrap() error { return e.error }

// Rejected marks the error of a helper's write as certain: the write had no effect. Use it where
// a [Transport] cannot tell, because the API refuses inside a 2xx reply, or because the request
// did not go through one. An earlier attempt that is in doubt stays so. Rejected(nil) is nil.
func Rejected(err error) error {
	if err == nil {
		return nil
	}
	return rejectedError{err}
}

// sendOptions are what a helper's caller has said about a write.
type sendOptions struct {
	repeatable bool
	// isRefusal reports whether an error means that the write had no effect. It may be nil.
	isRefusal func(error) bool
}

// traceWrite calls send. Its error matches [ErrOutcomeUnknown] if a write may have taken effect.
func traceWrite[T any](ctx context.Context, o sendOptions, send func(context.Context) (T, error)) (T, *wireTrace, error) {
	sdkContext, stopSDK := context.WithCancelCause(ctx)
	defer stopSDK(nil)
	trace := &wireTrace{outer: traceOf(ctx), stopSDK: stopSDK, repeatable: o.repeatable}
	sentAt, wasStopped := time.Now(), ctx.Err() != nil
	v, err := send(context.WithValue(sdkContext, traceKey{}, trace))
	if err == nil {
		return v, trace, nil
	}
	if errors.Is(context.Cause(sdkContext), errNotSentAgain) {
		// The SDK's own error tells only of the cancellation.
		x := trace.find((*exchange).inDoubt)
		return v, trace, &OutcomeUnknownError{SentAt: x.sentAt, Err: cmp.Or(x.cause, errNotSentAgain)}
	}
	err = trace.explain(err)
	if errors.Is(err, ErrOutcomeUnknown) {
		return v, trace, err
	}
	_, isRejected := errors.AsType[rejectedError](err)
	isRejected = isRejected || (o.isRefusal != nil && o.isRefusal(err))
	neverLeft := wasStopped && errors.Is(err, ctx.Err())
	if !trace.reached.Load() && !isRejected && !neverLeft && !isAnswer(err) {
		return v, trace, &OutcomeUnknownError{SentAt: sentAt, Err: fmt.Errorf("%w; %w", err, errUnseen)}
	}
	return v, trace, trace.withDoubt(err, isRejected)
}

var errUnseen = errors.New("its request did not reach a resilient.Transport with the helper's context, so it may have taken effect")

// isAnswer reports whether the caller has put err in one of our classes that leave no doubt.
func isAnswer(err error) bool {
	api, isReply := errors.AsType[*APIError](err)
	switch {
	case !isReply:
		return errors.Is(err, ErrInvalid) || errors.Is(err, ErrNotFound)
	case api.outcome == 0: // The caller has built the error, so only its status can tell.
		return !isInconclusive(api.StatusCode)
	}
	return api.outcome != Unknown
}

// withDoubt makes err match [ErrOutcomeUnknown] if the SDK failed although a
// write went through or may have: it could not decode the reply, say.
func (t *wireTrace) withDoubt(err error, isRejected bool) error {
	_, isPermanent := errors.AsType[permanentError](err)
	last := t.lastFailed()
	endsInRefusal := last != nil && !last.isRead() && !hasReadMethod(last.request)
	x := t.find(func(x *exchange) bool {
		switch {
		case x.checked.Load():
			return false
		case x.inDoubt():
			return true
		case !x.wrote(), isRejected, isPermanent && x.calledFinal:
			return false
		}
		// What is harmless to repeat, and came before the write that was refused, only prepared that write.
		return x.kind != RepeatableRequest || !endsInRefusal
	})
	if x == nil {
		return err
	}
	return &OutcomeUnknownError{SentAt: x.sentAt, Err: err}
}

// unreportedFailure returns why the last request failed, if that was a write. Some SDKs return no error for any reply.
func (t *wireTrace) unreportedFailure() error {
	last := t.lastFailed()
	if last == nil || last.isRead() {
		return nil
	}
	if errors.Is(last.failure, ErrOutcomeUnknown) {
		return last.failure
	}
	return t.withDoubt(last.failure, false)
}

var errNotSentAgain = Permanent(errors.New("not sent again, because an earlier attempt may have taken effect"))

// refuseResend returns an error if next repeats a write that is in doubt and not
// repeatable. It also stops the SDK, which would otherwise go on retrying.
func (t *wireTrace) refuseResend(next *exchange) error {
	if !t.isWrite() || next.kind != OnceRequest {
		return nil
	}
	req := next.request
	earlier := t.find(func(x *exchange) bool {
		sameRoute := x.request.Method == req.Method && x.request.URL.Path == req.URL.Path
		sameKey := idempotencyKey(req) != "" && idempotencyKey(req) == idempotencyKey(x.request)
		return x.inDoubt() && sameRoute && !sameKey
	})
	if earlier == nil {
		return nil
	}
	t.stopSDK(errNotSentAgain)
	return &OutcomeUnknownError{SentAt: earlier.sentAt, Err: errNotSentAgain}
}

// attemptsInDoubt counts the attempts that failed and may still land. It leaves out
// those that an accepted attempt with the same idempotency key has made harmless.
func (t *wireTrace) attemptsInDoubt() (count int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, x := range t.exchanges {
		if !x.wrote() || idempotencyKey(x.request) == "" {
			count += x.doubts
		}
	}
	return count
}

// heldBack reports whether a write in doubt was not sent again, although that would be harmless.
func (t *wireTrace) heldBack() bool {
	return t.find(func(x *exchange) bool { return x.heldBack }) != nil
}
