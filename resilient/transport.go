package resilient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

// NewTransport wraps base, or a pooled transport of its own if base is nil.
//
// It resends a request only where that is harmless: GET, HEAD, OPTIONS, PUT,
// DELETE and requests marked [Idempotent] after a network error, a cut body,
// 408 or a 5xx other than 501; and any request that provably took no effect,
// which means a 429 or a connection that was never made. A write that fails
// otherwise gives [ErrOutcomeUnknown], from RoundTrip or from [CheckResponse].
//
// Callers of one host share its pace. A 429 pauses them all, X-RateLimit
// headers are obeyed before a 429 is needed, and once failures outnumber
// successes by 100, nothing is retried until the host recovers.
//
// Replies are read whole before they are returned, so it does not suit streams.
// A redirect to another origin, or one that would turn a write into a GET, is
// an error. If p is invalid, so is every request.
func NewTransport(base http.RoundTripper, p RetryPolicy) http.RoundTripper {
	if base == nil {
		base = newPool()
	}
	return &transport{base: base, invalid: p.Validate(), policy: p.withDefaults()}
}

type transport struct {
	base    http.RoundTripper
	policy  RetryPolicy
	invalid error
	hosts   sync.Map // host to *governor
}

type (
	idempotentKey struct{}
	followUpKey   struct{}
)

// Idempotent marks the requests made with the returned context as safe to send
// twice, whatever their method: a merge patch, or a write that the server
// deduplicates by an id of the caller's.
func Idempotent(ctx context.Context) context.Context {
	return context.WithValue(ctx, idempotentKey{}, true)
}

// FollowUp marks the requests made with the returned context as made only
// because another failed, such as a look for a write's effect. Like retries,
// they are withheld during an outage, with an error that [IsPermanent].
func FollowUp(ctx context.Context) context.Context {
	return context.WithValue(ctx, followUpKey{}, true)
}

var errOutage = Permanent(errors.New("not sent: most requests to this host are failing"))

// CloseIdleConnections lets [http.Client.CloseIdleConnections] reach the pool.
func (t *transport) CloseIdleConnections() {
	(&http.Client{Transport: t.base}).CloseIdleConnections()
}

func (t *transport) governor(host string) *governor {
	g, ok := t.hosts.Load(host)
	if !ok {
		g, _ = t.hosts.LoadOrStore(host, newGovernor(t.policy))
	}
	return g.(*governor)
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	body, err := drain(req)
	if err = errors.Join(t.invalid, err); err != nil {
		return nil, err
	}
	x := &exchange{transport: t, governor: t.governor(req.URL.Host), request: req, body: body}
	if ctx.Value(followUpKey{}) != nil && x.governor.outage() {
		return nil, errOutage
	}
	loop := retryablehttp.Client{
		HTTPClient:   &http.Client{Transport: x},
		RetryMax:     t.policy.MaxAttempts - 1,
		CheckRetry:   func(ctx context.Context, _ *http.Response, _ error) (bool, error) { return x.again(ctx), nil },
		Backoff:      func(_, _ time.Duration, _ int, _ *http.Response) time.Duration { return x.wait },
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	// The loop only paces x, which holds the real request and its outcome.
	turn := &http.Request{Method: req.Method, URL: req.URL, Header: http.Header{}}
	if resp, _ := loop.Do(&retryablehttp.Request{Request: turn.WithContext(ctx)}); resp != nil {
		_ = resp.Body.Close()
	}
	return x.result(ctx)
}

func drain(req *http.Request) ([]byte, error) {
	if req.Body == nil || req.Body == http.NoBody {
		return nil, nil
	}
	body, err := io.ReadAll(req.Body)
	_ = req.Body.Close()
	if err != nil {
		return nil, fmt.Errorf("reading the request body: %w", err)
	}
	return body, nil
}
