// Package f5xc manages HTTP load balancers and origin pools of F5 Distributed
// Cloud without false drift.
//
// The server fills in the kind, tenant and uid of object references and picks
// defaults for choices left open. None of that is a change here. Specs are
// plain JSON, so fields that this package does not know survive a round trip.
//
// Get is a consistent read, in which a 404 is confirmed before it becomes
// [resilient.ErrNotFound]. A write returns nil only once its result reads back.
package f5xc

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/steady-sdk/steady/internal/readback"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// ErrExists means that the name is taken. It also matches [resilient.ErrConflict].
var ErrExists = fmt.Errorf("%w: already exists", resilient.ErrConflict)

// Client talks to the configuration API of one tenant. It is safe for concurrent use.
type Client struct {
	LoadBalancers *Service
	OriginPools   *Service
}

// Option configures a [Client].
type Option func(*config)

type config struct {
	readback.Config
	token string
}

// WithAPIToken authenticates with an API token.
func WithAPIToken(token string) Option { return func(c *config) { c.token = token } }

// WithRetry sets how single requests are retried.
func WithRetry(p resilient.RetryPolicy) Option { return func(c *config) { c.Retry = p } }

// WithPolling sets the pace of every wait, and how long reads may stay stale.
func WithPolling(p resilient.PollPolicy) Option { return func(c *config) { c.Poll = p } }

// WithLogger logs each request at debug level, without headers, query or body.
func WithLogger(l *slog.Logger) Option { return func(c *config) { c.Logger = l } }

// WithUserAgent appends a product, such as "my-provider/1.2", to the User-Agent.
func WithUserAgent(product string) Option { return func(c *config) { c.UserAgent += " " + product } }

// WithCacheBuster names the query parameter whose random value takes each read
// past caches. The default is "nocache", and "" sends none.
func WithCacheBuster(param string) Option { return func(c *config) { c.Buster = param } }

// NewClient returns a client for the API at baseURL, such as
// https://TENANT.console.ves.volterra.io/api/config. Authenticate with
// [WithAPIToken], or with a client certificate in hc. hc may be nil, and is not changed.
func NewClient(baseURL string, hc *http.Client, opts ...Option) (*Client, error) {
	var cfg config
	cfg.BaseURL, cfg.HTTPClient, cfg.Buster = baseURL, hc, readback.DefaultBuster
	for _, opt := range opts {
		if opt != nil {
			opt(&cfg)
		}
	}
	if err := rest.CheckHeaderValue("API token", cfg.token); err != nil {
		return nil, fmt.Errorf("f5xc: %w", err)
	}
	if token := cfg.token; token != "" {
		cfg.Authorize = func(_ context.Context, h http.Header, _ bool) error {
			h.Set("Authorization", "APIToken "+token)
			return nil
		}
	}
	api, err := readback.New(cfg.Config)
	if err != nil {
		return nil, fmt.Errorf("f5xc: %w", err)
	}
	return &Client{
		LoadBalancers: &Service{api: api, collection: "http_loadbalancers", statusFields: loadBalancerStatus},
		OriginPools:   &Service{api: api, collection: "origin_pools"},
	}, nil
}
