package resilient

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/steady-sdk/steady/internal/sendmode"
)

// Transport is an [http.RoundTripper] that knows one API's habits. Put it in the
// [http.Client] that you give to a vendor's SDK. The zero Transport is ready. It is
// safe for concurrent use, and must not be copied or changed after its first request.
//
// It resends a request only where that is harmless:
//   - A read or a repeatable write is resent after a network error, a cut body, a 408
//     or a 5xx other than 501. See Kind. A write is also repeatable if it has an
//     Idempotency-Key header, or if its context is marked [Idempotent].
//   - Any request is resent if it provably had no effect: it was throttled or
//     [Refused], or no connection was made.
//   - A request that is signed with a nonce is resent only if no connection was made.
//     The SDK or the helper above it has to sign the next one.
//
// A write that fails in any other way gives [ErrOutcomeUnknown], from RoundTrip or
// from [CheckResponse]. Inside [CreateOnce] and [Ensure], the Transport also keeps
// the SDK above it from sending that write again.
//
// Callers of one host share its pace. Throttling pauses them all, and rate-limit
// headers are obeyed before a 429 is needed. After ten failures in a row the host
// counts as down, and callers wait for it on a few probes: see [RetryPolicy].
//
// A reply is read whole before it is returned, unless it is a stream: see Kind. A
// redirect to another origin, or one that would turn a write into a GET, is an error.
type Transport struct {
	// Base sends each attempt, and must not resend writes itself. Nil means a pool of the Transport's own.
	Base http.RoundTripper
	// TLS configures the Transport's own pool, to pin a certificate, say. Beside a Base, it fails every request.
	TLS *tls.Config
	// Retry sets the attempts and pauses. If it is invalid, every request fails.
	Retry RetryPolicy
	// Kind says what a request does, where the API has habits of its own. It may read the body.
	// If it is nil or returns zero, these rules apply:
	//   - A DELETE is a [RepeatableRequest]. HEAD and OPTIONS are reads.
	//   - Whatever else a helper sends as its write is a [OnceRequest], even a GET,
	//     unless the [Write] is Repeatable or Guarded.
	//   - Any other GET is a [ReadRequest], and so is a POST that a helper sends as its read.
	//     All that remains, PUT included, is a OnceRequest.
	//   - An upgrade, and an upload above 32 MiB, is a [StreamRequest].
	//   - Outside the helpers, a reply is passed on as a stream once it is above 32 MiB or has gone
	//     on for two seconds with no stated length, unless Retry.MaxBodyBytes is set. A read may
	//     take until its context's deadline, as a long poll does, unless Retry.AttemptTimeout is set.
	Kind func(*http.Request) RequestKind
	// CacheBuster changes each read that is made inside this package's helpers, so
	// that no cache can answer it. It is given a copy of the request. See [QueryNonce].
	CacheBuster func(*http.Request)
	// Classify names the replies that the API uses in its own way. It may read the
	// body, and may set a Retry-After header to name a pause. The zero [Outcome]
	// leaves a reply to the usual rules.
	Classify func(*http.Response) Outcome
	// NotFound reports whether the body of an error is in the API's own shape. Only
	// then does a 404 match [ErrNotFound], and otherwise [APIError.FromGateway] is set.
	// By default, JSON or an empty body is.
	NotFound func(body []byte) bool
	// Missing reports whether a reply says that the object does not exist, where the API says so
	// with another status than 404, or in plain text. It may read the body. The reply
	// then matches [ErrNotFound], and the helpers weigh it as they weigh a 404.
	Missing func(*http.Response) bool

	// Logger gets a debug line for each attempt and each wait, without headers, queries or bodies.
	Logger *slog.Logger
	// OnAttempt is called after each attempt, and OnWait before each wait.
	OnAttempt func(context.Context, Attempt)
	OnWait    func(context.Context, Wait)

	setUpOnce sync.Once
	base      http.RoundTripper
	policy    RetryPolicy
	invalid   error
	hosts     sync.Map // It maps a host's name to its *host.
}

// host is what the callers of one host share.
type host struct {
	limiter *rateLimiter
	health  *hostHealth
}

// QueryNonce returns a [Transport.CacheBuster] that gives the query parameter a
// new random value each time. Choose a parameter that the API ignores.
// If param is empty, it returns nil.
func QueryNonce(param string) func(*http.Request) {
	if param == "" {
		return nil
	}
	prefix := url.QueryEscape(param) + "="
	return func(req *http.Request) {
		// The other parameters stay exactly as the SDK encoded them.
		pairs := strings.Split(req.URL.RawQuery, "&")
		pairs = slices.DeleteFunc(pairs, func(pair string) bool { return pair == "" || strings.HasPrefix(pair, prefix) })
		pairs = append(pairs, prefix+sendmode.Nonce())
		req.URL.RawQuery = strings.Join(pairs, "&")
	}
}

// RoundTrip sends req, and sends it again where that is harmless.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	t.setUpOnce.Do(t.setUp)
	trace := traceOf(req.Context())
	trace.noteReached()
	x, err := t.newExchange(req)
	if err != nil {
		return nil, err
	}
	resp, err := x.run()
	trace.record(x)
	return resp, err
}

// CloseIdleConnections lets [http.Client.CloseIdleConnections] reach Base.
func (t *Transport) CloseIdleConnections() {
	t.setUpOnce.Do(t.setUp)
	(&http.Client{Transport: t.base}).CloseIdleConnections()
}

func (t *Transport) setUp() {
	t.invalid = t.Retry.Validate()
	if t.Base != nil && t.TLS != nil {
		t.invalid = errors.Join(t.invalid, &ValidationError{Field: "Transport.TLS", Reason: "it cannot be applied to a Base: set it on the Base itself"})
	}
	t.policy = t.Retry.withDefaults()
	t.base = t.Base
	if t.base == nil {
		pool := newPool(t.policy)
		pool.TLSClientConfig = t.TLS.Clone()
		t.base = pool
	}
}

func (t *Transport) host(name string) *host {
	h, ok := t.hosts.Load(name)
	if !ok {
		h, _ = t.hosts.LoadOrStore(name, &host{limiter: newRateLimiter(t.policy), health: newHostHealth(t.policy)})
	}
	return h.(*host)
}

// newPool returns the default Base. It keeps enough idle connections for a fleet,
// and pings HTTP/2 connections so that one which has gone silent is replaced.
func newPool(p RetryPolicy) *http.Transport {
	ping := min(max(p.AttemptTimeout/2, time.Second), 30*time.Second)
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: ping, PingTimeout: ping},
		MaxIdleConnsPerHost: 512,
		IdleConnTimeout:     60 * time.Second,
		TLSHandshakeTimeout: 10 * time.Second,
	}
}
