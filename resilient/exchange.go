package resilient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/steady-sdk/steady/internal/sendmode"
)

// exchange is one request with all its attempts. go-retryablehttp runs the loop:
// it calls RoundTrip for each attempt, and then shouldRetry.
type exchange struct {
	transport *Transport
	host      *host
	request   *http.Request
	kind      RequestKind // It is never a [StreamRequest]: see isStream.
	body      []byte
	// upload is the body of a stream, which is not held in memory. It is nil once it has been sent.
	upload     io.ReadCloser
	isStream   bool
	mayStream  bool // The reply may turn out to be a stream.
	mayPoll    bool // The request may be a long poll.
	bustCaches bool

	attempts int
	arrived  bool      // An attempt may have reached the server.
	probes   int       // So many of the attempts were probes of a host that is down.
	sentAt   time.Time // It is when the first attempt was sent.
	doubts   int       // So many attempts of a write failed, and may have taken effect.
	heldBack bool      // A write in doubt was not sent again, although it is repeatable.
	cause    error     // It is the last failure that was not the context's doing.

	// These describe the last attempt.
	outcome     Outcome
	calledFinal bool  // It was [Transport.Classify] that called the reply [Final].
	missing     bool  // [Transport.Missing] holds for the reply.
	ownError    bool  // The reply is an error in the API's own error shape.
	failure     error // It is nil after a success.
	harmless    bool  // Another attempt is safe and may help.

	// outageDeadline is when this request stops waiting for a host that is down.
	outageDeadline time.Time
	// checked is set once the caller has passed the reply to [CheckResponse].
	checked atomic.Bool
}

// newExchange decides how req is to be sent. It reads and closes the body, unless that is a stream.
func (t *Transport) newExchange(req *http.Request) (*exchange, error) {
	stated, body := t.statedKind(req)
	trace := traceOf(req.Context())
	x := &exchange{transport: t, host: t.host(req.URL.Host), request: req, kind: kindOf(req, stated)}
	looksLikeStream := req.Header.Get("Upgrade") != "" || req.ContentLength > defaultMaxBodyBytes
	x.isStream = stated == StreamRequest || (stated == 0 && looksLikeStream)
	isUndescribed := stated == 0 && trace == nil
	x.mayStream = isUndescribed && t.Retry.MaxBodyBytes == 0
	x.mayPoll = isUndescribed && t.Retry.AttemptTimeout == 0 && x.isRead()
	// A POST that is only taken for a read may be a login, and no cache answers it.
	isCacheable := x.isRead() && (stated == ReadRequest || hasReadMethod(req))
	x.bustCaches = t.CacheBuster != nil && isCacheable && sendmode.IsFresh(req.Context(), trace != nil)

	err := errors.Join(t.invalid, validateKind(stated), trace.refuseResend(x))
	if req.Body == nil || req.Body == http.NoBody {
		return x, err
	}
	if err == nil && x.isStream {
		x.upload = readCloser{body, req.Body}
		return x, nil
	}
	defer func() { _ = req.Body.Close() }()
	if err != nil {
		return nil, err
	}
	x.body, err = io.ReadAll(body)
	if err != nil {
		return nil, fmt.Errorf("reading the request body: %w", err)
	}
	return x, nil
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
	if x.upload != nil {
		_ = x.upload.Close() // No attempt was made, so Base has not closed it.
	}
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
	x.harmless, x.outcome, x.missing = false, 0, false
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
	resp, body, mayHaveArrived, err := x.send(req)
	if err != nil {
		x.noteError(ctx, err, mayHaveArrived)
		x.reportAttempt(start, nil)
		return nil, err
	}
	result = x.noteReply(resp, body)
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
	isUnreachable := neverConnected(err) && x.host.health.silentSince(time.Time{})
	if isUnreachable {
		err = unreachableError{err}
	}
	x.failure = err
	x.arrived = x.arrived || mayHaveArrived
	if mayHaveArrived && !x.isRead() {
		x.doubts++
	}
	if ctx.Err() != nil {
		return
	}
	x.cause = err
	if IsPermanent(err) {
		return
	}
	x.harmless = !mayHaveArrived || x.isRepeatable()
	if !isUnreachable {
		x.host.health.noteFailure()
	}
}

// noteReply classifies a reply, and returns what the rate limiter should learn from it.
func (x *exchange) noteReply(resp *http.Response, body reply) limiterResult {
	x.arrived = true
	x.classify(resp, body)
	if x.outcome != Final && body.rest != nil {
		_ = body.rest.Close()
		body.rest = nil
	}
	resp.Body = body.body()

	x.failure = nil
	if resp.StatusCode >= http.StatusBadRequest || x.outcome != Final || x.missing {
		x.failure = newAPIError(resp, body.start)
		x.cause = x.failure
	}
	if x.outcome == Unknown {
		if !x.isRead() {
			x.doubts++
		}
		x.harmless = x.isRepeatable()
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

// classify decides what a reply means. Of a stream, the Transport's functions see only what has arrived.
func (x *exchange) classify(resp *http.Response, body reply) {
	t := x.transport
	if t.Classify != nil {
		resp.Body = body.bufferedBody()
		x.outcome = t.Classify(resp)
	}
	x.calledFinal = x.outcome == Final
	if t.Missing != nil && (x.outcome == 0 || x.outcome == Final) {
		resp.Body = body.bufferedBody()
		x.missing = t.Missing(resp)
	}
	switch {
	case x.outcome != 0:
	case x.missing:
		x.outcome = Final
	case x.isStillInProgress(resp):
		x.outcome = Unknown
	default:
		x.outcome = usualOutcome(resp)
	}
	x.ownError = resp.StatusCode >= http.StatusBadRequest && t.NotFound != nil && t.NotFound(bytes.TrimSpace(body.start))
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
	goesOnce := x.inDoubt() && sendmode.IsOnce(ctx) && idempotencyKey(x.request) == ""
	if goesOnce || x.isSpent() {
		x.heldBack = x.inDoubt()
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

// isSpent reports whether this very request cannot be sent again, because its nonce or its body has been used.
func (x *exchange) isSpent() bool {
	hasBody := x.request.Body != nil && x.request.Body != http.NoBody
	return (x.isStream && hasBody) || (x.arrived && carriesNonce(x.request, x.body))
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

func (x *exchange) isRead() bool { return x.kind == ReadRequest }

// isRepeatable reports whether sending the request twice has the effect of sending it once.
func (x *exchange) isRepeatable() bool {
	return x.kind != OnceRequest || idempotencyKey(x.request) != ""
}

// wrote reports whether the request was a write that the API accepted.
func (x *exchange) wrote() bool { return !x.isRead() && x.failure == nil }

type exchangeKey struct{}

// exchangeOf returns the exchange behind a reply, or nil if no Transport made it.
func exchangeOf(resp *http.Response) *exchange {
	if resp == nil || resp.Request == nil {
		return nil
	}
	x, _ := resp.Request.Context().Value(exchangeKey{}).(*exchange)
	return x
}
