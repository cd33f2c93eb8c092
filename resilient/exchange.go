package resilient

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

// exchange is one request with all its attempts.
type exchange struct {
	*transport
	governor *governor
	request  *http.Request
	body     []byte

	attempts int
	sentAt   time.Time
	inDoubt  bool           // some attempt of a write may have taken effect
	resp     *http.Response // the last attempt's outcome: a reply,
	reply    []byte         // with its body,
	err      error          // or an error
	cause    error          // the last failure that was not the context's doing
	retry    bool           // whether that outcome is worth another attempt, and safe
	wait     time.Duration
}

// RoundTrip makes one attempt and records its outcome. The retry loop gets an
// empty reply, so that it neither follows redirects nor discards a body.
func (x *exchange) RoundTrip(*http.Request) (*http.Response, error) {
	x.attempt()
	return &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody}, nil
}

func (x *exchange) attempt() {
	ctx := x.request.Context()
	x.resp, x.retry = nil, false
	if x.err = x.governor.admit(ctx); x.err != nil {
		return
	}
	if x.attempts++; x.attempts == 1 {
		x.sentAt = time.Now()
	}
	resp, sent, err := x.send(ctx) //nolint:bodyclose // send has read and closed it
	write := !isRead(x.request.Method)
	harmless := isIdempotent(x.request)

	if err != nil {
		x.err = err
		x.inDoubt = x.inDoubt || write && sent
		if ctx.Err() != nil {
			x.governor.release(abandoned, nil, 0)
			return
		}
		x.cause, x.wait = err, x.policy.pause(x.attempts)
		x.retry = (harmless || !sent) && !IsPermanent(err)
		x.governor.release(failed, nil, 0)
		return
	}

	x.resp = resp
	if resp.StatusCode != http.StatusTooManyRequests && !leavesDoubt(resp.StatusCode) {
		x.governor.release(served, resp.Header, 0)
		return
	}
	api := newAPIError(resp, x.reply)
	x.cause, x.wait = api, max(api.RetryAfter, x.policy.pause(x.attempts))
	if resp.StatusCode == http.StatusTooManyRequests {
		x.retry = true
		x.governor.release(refused, resp.Header, max(api.RetryAfter, x.policy.MinWait))
		return
	}
	x.inDoubt = x.inDoubt || write
	x.retry = harmless
	x.governor.release(failed, resp.Header, 0)
}

// send returns the reply with its body in x.reply. After an error, sent is
// false only if the request provably never left.
func (x *exchange) send(parent context.Context) (resp *http.Response, sent bool, err error) {
	ctx, cancel := context.WithTimeout(parent, x.policy.AttemptTimeout)
	defer cancel()
	var asked, connected atomic.Bool
	if !isRead(x.request.Method) {
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
			GetConn: func(string) { asked.Store(true) },
			GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
		})
	}
	req := x.request.WithContext(ctx)
	req.Body, req.GetBody, req.ContentLength = nil, nil, int64(len(x.body))
	if len(x.body) > 0 {
		open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(x.body)), nil }
		req.Body, _ = open()
		// Given one of these headers and GetBody, net/http replays a POST by itself.
		if isIdempotent(req) || req.Header.Get("Idempotency-Key")+req.Header.Get("X-Idempotency-Key") == "" {
			req.GetBody = open
		}
	}

	if resp, err = x.base.RoundTrip(req); err == nil {
		// The base may have added credentials, which an error must mask too.
		sentHeader := cmp.Or(resp.Request, req).Header
		resp.Request = x.request.WithContext(parent)
		resp.Request.Header = sentHeader
		if err = x.readBody(resp); err == nil {
			return resp, true, checkRedirect(resp)
		}
		connected.Store(true)
	}
	sent = connected.Load() || !asked.Load() && !neverConnected(err)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		err = Permanent(err)
	}
	if ctx.Err() != nil && parent.Err() == nil {
		// Not DeadlineExceeded, which callers take to mean that their own time is up.
		err = timeoutError(x.policy.AttemptTimeout)
	}
	return nil, sent, redact(err, x.request.Header)
}

func (x *exchange) readBody(resp *http.Response) error {
	x.reply = nil
	if resp.Body == nil {
		return nil
	}
	defer func() { _ = resp.Body.Close() }()
	limit := x.policy.MaxBodyBytes
	if resp.StatusCode >= 400 {
		limit = min(limit, maxErrorBody)
	}
	buf := bytes.NewBuffer(make([]byte, 0, min(max(resp.ContentLength, 0), limit, 4<<20)+bytes.MinRead))
	n, err := buf.ReadFrom(io.LimitReader(resp.Body, limit+1))
	x.reply = buf.Bytes()
	switch {
	case resp.StatusCode >= 400: // the status says enough
	case err != nil:
		return fmt.Errorf("reading the body of a %d reply: %w", resp.StatusCode, err)
	case n > limit:
		return Permanent(fmt.Errorf("%w: body is larger than the limit of %d bytes", ErrBadReply, limit))
	}
	return nil
}

// again decides whether the loop goes on.
func (x *exchange) again(ctx context.Context) bool {
	if !x.retry || x.attempts >= x.policy.MaxAttempts {
		return false
	}
	if x.resp != nil && retryAfter(x.resp.Header) > x.policy.MaxRetryAfter {
		return false
	}
	if deadline, ok := ctx.Deadline(); x.resp != nil && outlasts(retryAfter(x.resp.Header), deadline, ok) {
		return false
	}
	if (x.resp == nil || x.resp.StatusCode != http.StatusTooManyRequests) && x.governor.outage() {
		return false
	}
	x.resp, x.err = nil, errInterrupted
	return true
}

// errInterrupted is the outcome while the loop pauses, and stays so if the context ends then.
var errInterrupted = errors.New("interrupted")

func (x *exchange) result(ctx context.Context) (*http.Response, error) {
	if x.resp != nil {
		x.resp.Body = &replyBody{*bytes.NewBuffer(x.reply)}
		if x.inDoubt {
			x.resp.Request = x.resp.Request.WithContext(context.WithValue(ctx, exchangeKey{}, x))
		}
		return x.resp, nil
	}
	err := x.err
	if err == nil || ctx.Err() != nil {
		err = contextError(ctx)
	}
	if x.cause != nil && !errors.Is(err, x.cause) {
		err = fmt.Errorf("%w; the last attempt failed: %w", err, x.cause)
	} else if x.attempts > 1 {
		err = fmt.Errorf("after %d attempts: %w", x.attempts, err)
	}
	if x.inDoubt {
		err = &OutcomeUnknownError{SentAt: x.sentAt, Err: err}
	}
	return nil, err
}

// contextError is ctx.Err(), together with the cause if one was given.
func contextError(ctx context.Context) error {
	err, cause := ctx.Err(), context.Cause(ctx)
	switch {
	case err == nil:
		return errInterrupted
	case errors.Is(cause, err):
		return cause
	}
	return fmt.Errorf("%w: %w", err, cause)
}

// replyBody offers Bytes, so that a decoder need not copy the body again.
type replyBody struct{ bytes.Buffer }

func (*replyBody) Close() error { return nil }

type exchangeKey struct{}

// exchangeOf returns the exchange behind a reply, if an attempt of it is in doubt.
func exchangeOf(resp *http.Response) *exchange {
	x, _ := resp.Request.Context().Value(exchangeKey{}).(*exchange)
	return x
}

type timeoutError time.Duration

func (e timeoutError) Error() string {
	return fmt.Sprintf("no complete reply within the attempt timeout of %s", time.Duration(e))
}
func (timeoutError) Timeout() bool { return true }

// redactedError hides the text of an error that quotes a credential, as net/http does with a malformed reply.
type redactedError struct {
	error
	text string
}

func (e *redactedError) Error() string { return e.text }
func (e *redactedError) Unwrap() error { return e.error }

func redact(err error, h http.Header) error {
	return &redactedError{err, printable(err.Error(), credentialsOf(h))}
}
