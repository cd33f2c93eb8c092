// Package f5xc manages HTTP load balancers and origin pools of F5 Distributed
// Cloud without false drift.
//
// The server fills in the kind, tenant and uid of object references and picks
// defaults for choices left open. None of that is a change here. Specs are
// plain JSON, so fields that this package does not know survive a round trip.
// What it does know comes from F5's own schema: see [Schema].
//
// Get is a consistent read, in which a 404 is confirmed before it becomes
// [resilient.ErrNotFound]. A write returns nil only once its result reads back.
package f5xc

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// ErrExists means that the name is taken. It also matches [resilient.ErrConflict].
var ErrExists = fmt.Errorf("%w: already exists", resilient.ErrConflict)

// Client talks to the configuration API of one tenant. It is safe for concurrent use.
type Client struct {
	LoadBalancers *Service
	OriginPools   *Service

	api *rest.Client
}

// Option configures a [Client].
type Option func(*config)

type config struct {
	rest.Settings
	token            rest.TokenConfig
	tls              *tls.Config
	cacheBusterParam string
}

// WithAPIToken authenticates with an API token. Space around it is ignored.
func WithAPIToken(token string) Option { return func(c *config) { c.token.Value = token } }

// WithTokenSource authenticates with API tokens from source. It is asked before
// the first request, unless [WithAPIToken] gives a token, and again after a 401.
func WithTokenSource(source func(context.Context) (string, error)) Option {
	return func(c *config) { c.token.Source = source }
}

// WithTLS sets the client certificate to log in with, and the authorities to trust.
// It needs an https URL, and cannot be combined with an HTTP client of your own.
func WithTLS(settings *tls.Config) Option { return func(c *config) { c.tls = settings.Clone() } }

// WithRetry sets how single requests are retried.
func WithRetry(p resilient.RetryPolicy) Option { return func(c *config) { c.Retry = p } }

// WithPolling sets the pace of every wait, and states the API's timing bounds.
func WithPolling(p resilient.PollPolicy) Option { return func(c *config) { c.Poll = p } }

// WithRateLimit limits the client to so many requests a second. The default is no limit.
func WithRateLimit(perSecond float64) Option { return func(c *config) { c.RateLimit = &perSecond } }

// WithLogger logs each request at debug level, without headers, query or body.
func WithLogger(l *slog.Logger) Option { return func(c *config) { c.Logger = l } }

// WithUserAgent appends a product, such as "my-provider/1.2", to the User-Agent.
func WithUserAgent(product string) Option { return func(c *config) { c.UserAgent += " " + product } }

// WithCacheBuster names the query parameter whose random value takes each read
// past caches. The default is "nocache", and "" sends none.
func WithCacheBuster(param string) Option { return func(c *config) { c.cacheBusterParam = param } }

// NewClient returns a client for the API at baseURL, such as
// https://TENANT.console.ves.volterra.io/api/config. Authenticate with
// [WithAPIToken], or with a client certificate in [WithTLS] or hc. hc may be nil, and is not changed.
func NewClient(baseURL string, hc *http.Client, opts ...Option) (*Client, error) {
	cfg := config{
		Settings:         rest.Settings{HTTPClient: hc},
		token:            rest.TokenConfig{Name: "API token", Scheme: "APIToken"},
		cacheBusterParam: rest.DefaultCacheBusterParam,
	}
	for _, opt := range opts {
		if opt != nil {
			opt(&cfg)
		}
	}
	if cfg.tls != nil && hc != nil {
		return nil, fmt.Errorf("f5xc: %w", rest.Invalid("HTTP client", "WithTLS cannot be applied to it: set its own TLSClientConfig"))
	}
	token, err := rest.NewToken(cfg.token)
	if err != nil {
		return nil, fmt.Errorf("f5xc: %w", err)
	}
	api, err := rest.New(rest.Config{
		Settings:    cfg.Settings,
		BaseURL:     baseURL,
		Token:       token,
		TLS:         cfg.tls,
		CacheBuster: resilient.QueryNonce(cfg.cacheBusterParam),
		NotFound:    isAPIError,
	})
	if err != nil {
		return nil, fmt.Errorf("f5xc: %w", err)
	}
	return &Client{
		LoadBalancers: &Service{api: api, collection: loadBalancers},
		OriginPools:   &Service{api: api, collection: originPools},
		api:           api,
	}, nil
}

// Close closes idle connections, unless they belong to the caller's HTTP client.
// The client stays usable.
func (c *Client) Close() { c.api.Close() }

// isAPIError reports whether a reply is in the API's error shape, and so is not a
// gateway's. The code is a number or a string, depending on the source that one follows.
func isAPIError(body []byte) bool {
	var reply struct {
		Code    any     `json:"code"`
		Message *string `json:"message"`
	}
	return json.Unmarshal(body, &reply) == nil && reply.Code != nil && reply.Message != nil
}
