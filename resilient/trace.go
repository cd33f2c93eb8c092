package resilient

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
)

// wireTrace lets a helper and a [Transport] talk through the context, with a
// vendor's SDK between them. The helper learns what happened on the wire whatever
// errors the SDK returns, and the Transport learns whether a request belongs to a read or a write.
// A nil wireTrace stands for a request made outside the helpers.
type wireTrace struct {
	// outer belongs to the helper whose function has called this helper, if there is one.
	outer *wireTrace
	// stopSDK ends the context that the SDK was given. It is nil for a read.
	stopSDK context.CancelCauseFunc
	// repeatable says that the caller has called the write harmless to repeat.
	repeatable bool
	// reached says that a request has come to a Transport, from this helper or from one inside it.
	reached atomic.Bool

	mu        sync.Mutex
	exchanges []*exchange // They are the last one, and before it those that may have written.
}

type traceKey struct{}

func traceOf(ctx context.Context) *wireTrace {
	trace, _ := ctx.Value(traceKey{}).(*wireTrace)
	return trace
}

func (t *wireTrace) isWrite() bool { return t != nil && t.stopSDK != nil }

// noteReached tells this helper, and those around it, that their context has come to a Transport.
func (t *wireTrace) noteReached() {
	for ; t != nil; t = t.outer {
		t.reached.Store(true)
	}
}

// record notes an exchange that has ended.
func (t *wireTrace) record(x *exchange) {
	if t == nil {
		return
	}
	// If the API writes by another method, the GETs that were answered before were only look-ups.
	writesByOtherMethod := !x.isRead() && !hasReadMethod(x.request)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.exchanges = slices.DeleteFunc(t.exchanges, func(earlier *exchange) bool {
		wasLookUp := writesByOtherMethod && hasReadMethod(earlier.request) && !earlier.inDoubt()
		return earlier.isRead() || wasLookUp
	})
	t.exchanges = append(t.exchanges, x)
}

func (t *wireTrace) find(match func(*exchange) bool) *exchange {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(t.exchanges, match)
	if i < 0 {
		return nil
	}
	return t.exchanges[i]
}

// lastFailed returns the last exchange if it failed. It returns nil if the
// caller has used [CheckResponse], since its errors are then already ours.
func (t *wireTrace) lastFailed() *exchange {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.exchanges) == 0 {
		return nil
	}
	last := t.exchanges[len(t.exchanges)-1]
	if last.failure == nil || last.checked.Load() {
		return nil
	}
	return last
}

// explain makes an SDK's error match the classes of the failure behind it.
func (t *wireTrace) explain(err error) error {
	last := t.lastFailed()
	if err == nil || last == nil || errors.Is(err, last.failure) {
		return err
	}
	if _, isHidden := errors.AsType[hiddenNotFound](err); isHidden {
		return &sdkError{sdk: err, wire: hideNotFound(last.failure)}
	}
	return &sdkError{sdk: err, wire: last.failure}
}

// sdkError reads as the SDK's error, and matches both that and the failure on the wire.
type sdkError struct{ sdk, wire error }

func (e *sdkError) Error() string   { return e.sdk.Error() }
func (e *sdkError) Unwrap() []error { return []error{e.sdk, e.wire} }
