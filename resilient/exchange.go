package resilient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

// exchange is one request with all its attempts. go-retryablehttp runs the loop:
// it calls RoundTrip for each attempt, and then shouldRetry.
type exchange struct {
	transport  *Transport
	host       *host
	request    *http.Request
	body       []byte
	bustCaches bool

	attempts int
	probes   int       // So many of the attempts were probes of a host that is down.
	sentAt   time.Time // It is when the first attempt was sent.
	doubts   int       // So many attempts of a write failed, and may have taken effect.
	heldBack bool      // Only [SendOnce] kept a write in doubt from being sent again.
	cause    error     // It is the last failure that was not the context's doing.

	// These describe the last attempt.
	outcome  Outcome
	ownError bool  // The reply is an error in the API's own error shape.
	failure  error // It is nil after a success.
	harmless bool  // Another attempt is safe and may help.

	// outageDeadline is when this request stops waiting for a host that is down.
	outageDeadline time.Time
	// checked is set once the caller has passed the reply to [CheckResponse].
	checked atomic.Bool
}

// run makes the attempts, and returns the last reply or an error.
func (x *exchange) run() (*http.Response, error) {
	ctx := x.request.Context()
	loop := retryablehttp.Client{
		HTTPClient:   &http.Client{Transport: x, CheckRedirect: leaveRedirectToCaller},
		RetryMax:     math.MaxInt, // shouldRetry counts the attempts.
		CheckRetry:   x.shouldRetry,
		Backoff:      x.pauseBeforeRetry,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	req := &retryablehttp.Request{Request: x.request.WithContext(ctx)}
	req.Body, req.RequestURI = nil, "" // Each attempt gets its own reader of x.body.
	resp, err := loop.Do(req)
	if err != nil {
		x.failure = x.finalError(ctx)
		return nil, x.failure
	}
	return resp, nil
}

func leaveRedirectToCaller(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// RoundTrip makes one attempt.
func (x *exchange) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	x.harmless, x.outcome = false, 0
	x.failure = x.waitForHost(ctx)
	if x.failure != nil {
		return nil, x.failure
	}
	// The slot is given back even if Base or Classify panics.
	result := limiterResult{kind: resultUnanswered}
	defer func() { x.host.limiter.release(result) }()

	start := time.Now()
	x.attempts++
	if x.attempts == 1 {
		x.sentAt = start
	}
	resp, reply, mayHaveArrived, err := x.send(req)
	if err != nil {
		x.noteError(ctx, err, mayHaveArrived)
		x.reportAttempt(start, nil)
		return nil, err
	}
	result = x.noteReply(resp, reply)
	x.reportAttempt(start, resp)
	return resp, nil
}

// waitForHost holds the attempt back while the host is down or has no quota left.
func (x *exchange) waitForHost(ctx context.Context) error {
	if x.transport.policy.MaxAttempts > 1 {
		if err := x.waitOutOutage(ctx); err != nil {
			return err
		}
	}
	return x.host.limiter.admit(ctx, x.reportWait)
}

func (x *exchange) noteError(ctx context.Context, err error, mayHaveArrived bool) {
	x.failure = err
	if mayHaveArrived && !isRead(x.request.Method) {
		x.doubts++
	}
	if ctx.Err() != nil {
		return
	}
	x.cause = err
	if IsPermanent(err) {
		return
	}
	x.harmless = !mayHaveArrived || isIdempotent(x.request)
	x.host.health.noteFailure()
}

// noteReply classifies a reply, and returns what the rate limiter should learn from it.
func (x *exchange) noteReply(resp *http.Response, reply []byte) limiterResult {
	t := x.transport
	if t.Classify != nil {
		resp.Body = &replyBody{*bytes.NewBuffer(reply)}
		x.outcome = t.Classify(resp)
	}
	if x.outcome == 0 && x.isStillInProgress(resp) {
		x.outcome = Unknown
	}
	if x.outcome == 0 {
		x.outcome = usualOutcome(resp)
	}
	x.ownError = resp.StatusCode >= http.StatusBadRequest && t.NotFound != nil && t.NotFound(bytes.TrimSpace(reply))
	resp.Body = &replyBody{*bytes.NewBuffer(reply)}

	x.failure = nil
	if resp.StatusCode >= http.StatusBadRequest || x.outcome != Final {
		x.failure = newAPIError(resp, reply)
		x.cause = x.failure
	}
	if x.outcome == Unknown {
		if !isRead(x.request.Method) {
			x.doubts++
		}
		x.harmless = isIdempotent(x.request)
		x.host.health.noteFailure()
		return limiterResult{kind: resultUnanswered, header: resp.Header}
	}
	x.host.health.noteAnswer()
	x.harmless = x.outcome != Final
	if x.outcome == Throttled {
		return limiterResult{kind: resultThrottled, header: resp.Header}
	}
	return limiterResult{kind: resultServed, header: resp.Header}
}

// isStillInProgress reports whether a 409 may mean that an earlier request with this
// idempotency key has not ended. That is so after an attempt in doubt, or if it names a pause.
func (x *exchange) isStillInProgress(resp *http.Response) bool {
	if resp.StatusCode != http.StatusConflict || idempotencyKey(x.request) == "" {
		return false
	}
	return x.inDoubt() || resp.Header.Get("Retry-After") != ""
}

// shouldRetry is where a retry is decided. noteError or noteReply has already
// worked out whether one would be harmless.
func (x *exchange) shouldRetry(ctx context.Context, resp *http.Response, _ error) (bool, error) {
	policy := x.transport.policy
	if !x.harmless || x.attempts-x.probes >= policy.MaxAttempts {
		return false, nil
	}
	if x.inDoubt() && ctx.Value(sendOnceKey{}) != nil && idempotencyKey(x.request) == "" {
		x.heldBack = true
		return false, nil
	}
	if resp != nil {
		pause := retryAfter(resp.Header)
		if pause > policy.MaxRetryAfter || outlastsDeadline(ctx, pause) {
			return false, nil
		}
	}
	return !x.gaveUpOnHost(), nil
}

func (x *exchange) pauseBeforeRetry(_, _ time.Duration, _ int, resp *http.Response) time.Duration {
	pause := x.transport.policy.pause(max(x.attempts-x.probes, 1))
	if resp != nil {
		pause = max(pause, retryAfter(resp.Header))
	}
	x.reportWait(WaitRetry, pause)
	return pause
}

// finalError is the error of an exchange that has no reply to return.
func (x *exchange) finalError(ctx context.Context) error {
	err := x.failure
	if errors.Is(err, errOutage) && x.cause != nil {
		err = x.cause // Only the retry was withheld, so a wait above us may go on.
	}
	if ctx.Err() != nil {
		err = contextError(ctx)
	}
	switch {
	case x.cause != nil && !errors.Is(err, x.cause):
		err = fmt.Errorf("%w; the last attempt failed: %w", err, x.cause)
	case x.attempts > 1:
		err = fmt.Errorf("after %d attempts: %w", x.attempts, err)
	}
	if x.inDoubt() {
		return &OutcomeUnknownError{SentAt: x.sentAt, FailedAt: time.Now(), Err: err, repeated: x.doubts > 1}
	}
	return err
}

func (x *exchange) inDoubt() bool { return x.doubts > 0 }

// wrote reports whether the request was a write that the API accepted.
func (x *exchange) wrote() bool { return !isRead(x.request.Method) && x.failure == nil }

// replyBody offers Bytes, so that a decoder need not copy the body again.
type replyBody struct{ bytes.Buffer }

func (*replyBody) Close() error { return nil }

type exchangeKey struct{}

// exchangeOf returns the exchange behind a reply, or nil if no Transport made it.
func exchangeOf(resp *http.Response) *exchange {
	if resp == nil || resp.Request == nil {
		return nil
	}
	x, _ := resp.Request.Context().Value(exchangeKey{}).(*exchange)
	return x
}
