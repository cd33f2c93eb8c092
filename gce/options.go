package gce

import (
	"context"
	"log/slog"
	"maps"
	"time"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// Option configures a [Client].
type Option func(*config)

type config struct {
	settings         rest.Settings
	token            string
	tokenSource      func(context.Context) (string, error)
	cacheBuster      string
	operationTimeout time.Duration
	imageTTL         time.Duration
	publicProjects   map[string]string
}

func newConfig(opts []Option) config {
	cfg := config{
		cacheBuster:      rest.DefaultCacheBusterParam,
		operationTimeout: 20 * time.Minute,
		imageTTL:         10 * time.Minute,
		publicProjects:   defaultPublicProjects(),
	}
	for _, opt := range opts {
		if opt != nil {
			opt(&cfg)
		}
	}
	return cfg
}

func (c *config) validate() error {
	if c.operationTimeout <= 0 {
		return rest.Invalid("operation timeout", "it must be positive")
	}
	if c.imageTTL < 0 {
		return rest.Invalid("image cache TTL", "it must not be negative")
	}
	for _, project := range c.publicProjects {
		if err := checkProject(project); err != nil {
			return err
		}
	}
	return nil
}

// WithToken sends an OAuth2 access token, for an HTTP client that carries no credentials.
func WithToken(token string) Option { return func(c *config) { c.token = token } }

// WithTokenSource asks source for an access token before the first request, and
// again when the API has refused one.
func WithTokenSource(source func(context.Context) (string, error)) Option {
	return func(c *config) { c.tokenSource = source }
}

// WithRetry sets how single requests are retried.
func WithRetry(p resilient.RetryPolicy) Option { return func(c *config) { c.settings.Retry = p } }

// WithPolling sets the pace of every wait, and how long reads may stay stale.
func WithPolling(p resilient.PollPolicy) Option { return func(c *config) { c.settings.Poll = p } }

// WithRateLimit sends at most this many requests a second.
func WithRateLimit(perSecond float64) Option {
	return func(c *config) { c.settings.RateLimit = &perSecond }
}

// WithLogger logs each request at debug level, without headers, query or body.
func WithLogger(l *slog.Logger) Option { return func(c *config) { c.settings.Logger = l } }

// WithUserAgent appends a product, such as "my-provider/1.2", to the User-Agent.
func WithUserAgent(product string) Option {
	return func(c *config) { c.settings.UserAgent += " " + product }
}

// WithCacheBuster names the query parameter whose random value takes each read
// past caches. The default is "nocache", and "" sends none.
func WithCacheBuster(param string) Option { return func(c *config) { c.cacheBuster = param } }

// WithOperationTimeout bounds the wait for one operation, for a busy resource
// and for an exhausted rate limit. The default is 20 minutes. The call's context
// can end it sooner.
func WithOperationTimeout(d time.Duration) Option { return func(c *config) { c.operationTimeout = d } }

// WithImageCacheTTL sets how long an image look-up is remembered. The default
// is 10 minutes, and 0 shares a look-up only while it is in flight.
func WithImageCacheTTL(d time.Duration) Option { return func(c *config) { c.imageTTL = d } }

// WithPublicProjects adds to the public projects that are searched for a bare
// image or family name. Each key is a substring of such names: {"cos-": "cos-cloud"}.
func WithPublicProjects(projects map[string]string) Option {
	return func(c *config) { maps.Copy(c.publicProjects, projects) }
}
