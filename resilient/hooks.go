package resilient

import (
	"log/slog"
	"net/http"
	"time"
)

// Attempt is one try of a request, as [Transport.OnAttempt] sees it.
type Attempt struct {
	Method     string
	URL        string // It has no query, which may hold a secret.
	Number     int    // The first attempt is 1.
	StatusCode int    // It is 0 if no reply came.
	Err        error  // It is nil if the attempt succeeded.
	Elapsed    time.Duration
}

// Wait is a pause before an attempt, as [Transport.OnWait] sees it.
type Wait struct {
	Method string
	URL    string // It has no query, which may hold a secret.
	Reason WaitReason
	// Duration is the expected length. A wait for a rate limit can be longer, and one for an outage shorter.
	Duration time.Duration
}

// WaitReason says why a request waits.
type WaitReason string

// The reasons for a [Wait].
const (
	WaitRetry     WaitReason = "retry"      // An attempt of this request has failed.
	WaitRateLimit WaitReason = "rate limit" // The host's quota is used up, or it asked for a pause.
	WaitOutage    WaitReason = "outage"     // The host is down.
)

// reportAttempt tells the hook and the logger of the attempt that has just ended. resp may be nil.
func (x *exchange) reportAttempt(start time.Time, resp *http.Response) {
	t, ctx := x.transport, x.request.Context()
	isLogged := t.Logger != nil && t.Logger.Enabled(ctx, slog.LevelDebug)
	if t.OnAttempt == nil && !isLogged {
		return
	}
	attempt := Attempt{Method: x.request.Method, URL: printableURL(x.request), Number: x.attempts, Err: x.failure, Elapsed: time.Since(start)}
	if resp != nil {
		attempt.StatusCode = resp.StatusCode
	}
	if t.OnAttempt != nil {
		t.OnAttempt(ctx, attempt)
	}
	if !isLogged {
		return
	}
	attrs := []slog.Attr{slog.String("method", attempt.Method), slog.String("url", attempt.URL), slog.Int("number", attempt.Number)}
	if resp == nil {
		attrs = append(attrs, slog.String("error", attempt.Err.Error()))
	} else {
		id := requestIDOf(resp, credentialsOf(resp.Request.Header))
		attrs = append(attrs, slog.Int("status", resp.StatusCode), slog.String("request_id", id))
	}
	t.Logger.LogAttrs(ctx, slog.LevelDebug, "attempt", append(attrs, slog.Duration("elapsed", attempt.Elapsed))...)
}

func (x *exchange) reportWait(reason WaitReason, pause time.Duration) {
	t, ctx := x.transport, x.request.Context()
	if pause <= 0 || (t.OnWait == nil && t.Logger == nil) {
		return
	}
	wait := Wait{Method: x.request.Method, URL: printableURL(x.request), Reason: reason, Duration: pause}
	if t.OnWait != nil {
		t.OnWait(ctx, wait)
	}
	if t.Logger != nil {
		t.Logger.LogAttrs(ctx, slog.LevelDebug, "wait", slog.String("method", wait.Method), slog.String("url", wait.URL),
			slog.String("reason", string(reason)), slog.Duration("duration", pause))
	}
}

func printableURL(req *http.Request) string {
	return printable(req.URL.Scheme+"://"+req.URL.Host+req.URL.EscapedPath(), credentialsOf(req.Header))
}
