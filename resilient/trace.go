package resilient

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"reflect"
	"sync"
)

// wireTrace lets a helper and a [Transport] talk through the context, with a
// vendor's SDK between them. The helper learns what happened on the wire whatever
// errors the SDK returns, and the Transport learns that a write must not be sent again.
// A nil wireTrace stands for a request made outside the helpers.
type wireTrace struct {
	// stopSDK ends the context that the SDK was given. It is nil for a read.
	stopSDK context.CancelCauseFunc

	mu        sync.Mutex
	exchanges []*exchange // They are the last one, and before it those that wrote.
}

type traceKey struct{}

func traceOf(ctx context.Context) *wireTrace {
	trace, _ := ctx.Value(traceKey{}).(*wireTrace)
	return trace
}

// traceRead calls read, and adds to its error what the Transport saw.
func traceRead[T any](ctx context.Context, read func(context.Context) (T, error)) (T, *wireTrace, error) {
	trace := &wireTrace{}
	v, err := read(context.WithValue(ctx, traceKey{}, trace))
	return v, trace, trace.explain(err)
}

// traceObjectRead is traceRead for one object. Some SDKs return nil and nil for a 404, which it turns into an error.
func traceObjectRead[T any](ctx context.Context, read func(context.Context) (T, error)) (T, error) {
	v, trace, err := traceRead(ctx, read)
	if err != nil {
		return v, err
	}
	value := reflect.ValueOf(v)
	isNil := !value.IsValid() || (value.Kind() == reflect.Pointer && value.IsNil())
	if failure := trace.uncheckedFailure(); isNil && failure != nil {
		return v, failure
	}
	return v, nil
}

// traceWrite calls send. Its error matches [ErrOutcomeUnknown] if a write may have taken effect.
func traceWrite[T any](ctx context.Context, send func(context.Context) (T, error)) (T, *wireTrace, error) {
	sdkContext, stopSDK := context.WithCancelCause(ctx)
	defer stopSDK(nil)
	trace := &wireTrace{stopSDK: stopSDK}
	v, err := send(context.WithValue(sdkContext, traceKey{}, trace))
	if err == nil {
		return v, trace, nil
	}
	if errors.Is(context.Cause(sdkContext), errNotSentAgain) {
		// The SDK's own error tells only of the cancellation.
		x := trace.find(func(x *exchange) bool { return x.inDoubt() })
		return v, trace, &OutcomeUnknownError{SentAt: x.sentAt, Err: cmp.Or(x.cause, errNotSentAgain)}
	}
	err = trace.explain(err)
	if errors.Is(err, ErrOutcomeUnknown) {
		return v, trace, err
	}
	// The SDK failed although a write went through or may have: it could not decode the reply, say.
	x := trace.find(func(x *exchange) bool { return !x.checked.Load() && (x.inDoubt() || x.wrote()) })
	if x != nil {
		err = &OutcomeUnknownError{SentAt: x.sentAt, Err: err}
	}
	return v, trace, err
}

var errNotSentAgain = Permanent(errors.New("not sent again, because an earlier attempt may have taken effect"))

// refuseResend returns an error if req repeats a write that is in doubt and not
// idempotent. It also stops the SDK, which would otherwise go on retrying.
func (t *wireTrace) refuseResend(req *http.Request) error {
	if t == nil || t.stopSDK == nil || isAlwaysIdempotent(req) {
		return nil
	}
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

// record notes an exchange that has ended.
func (t *wireTrace) record(x *exchange) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	last := len(t.exchanges) - 1
	if last >= 0 && isRead(t.exchanges[last].request.Method) {
		t.exchanges = t.exchanges[:last]
	}
	t.exchanges = append(t.exchanges, x)
}

func (t *wireTrace) find(match func(*exchange) bool) *exchange {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, x := range t.exchanges {
		if match(x) {
			return x
		}
	}
	return nil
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

// heldBack reports whether the Transport would have sent a write in doubt again, but for [SendOnce].
func (t *wireTrace) heldBack() bool {
	return t.find(func(x *exchange) bool { return x.heldBack }) != nil
}

// uncheckedFailure returns why the last request failed. It returns nil if the
// caller has used [CheckResponse], since its errors are then already ours.
func (t *wireTrace) uncheckedFailure() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.exchanges) == 0 {
		return nil
	}
	last := t.exchanges[len(t.exchanges)-1]
	if last.checked.Load() {
		return nil
	}
	return last.failure
}

// explain makes an SDK's error match the classes of the failure behind it.
func (t *wireTrace) explain(err error) error {
	if err == nil {
		return nil
	}
	failure := t.uncheckedFailure()
	if failure == nil || errors.Is(err, failure) {
		return err
	}
	return &sdkError{sdk: err, wire: failure}
}

// sdkError reads as the SDK's error, and matches both that and the failure on the wire.
type sdkError struct{ sdk, wire error }

func (e *sdkError) Error() string   { return e.sdk.Error() }
func (e *sdkError) Unwrap() []error { return []error{e.sdk, e.wire} }
