package steady

import (
	"context"
	"log/slog"
	"net/http"
	"strings"

	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// Option configures a [Client].
type Option func(*config) error

// config collects the options of one call of [NewClient].
type config struct {
	settings rest.Settings // These apply to both back ends.
	metal    metal.Config
	ionos    ionosConfig
}

// WithHTTPClient sends requests through hc's transport and cookie jar, with its
// Timeout bounding each attempt. hc is copied, never changed. Its transport
// must not retry writes by itself.
func WithHTTPClient(hc *http.Client) Option {
	return func(c *config) error { c.settings.HTTPClient = hc; return nil }
}

// WithRetry sets how requests are retried. MaxAttempts: 1 turns retries off.
func WithRetry(p resilient.RetryPolicy) Option {
	return func(c *config) error { c.settings.Retry = p; return nil }
}

// WithPolling sets how the client waits for a write to show. Long waits, such as for
// provisioning, take a policy of their own on each call.
func WithPolling(p resilient.PollPolicy) Option {
	return func(c *config) error { c.settings.Poll = p; return nil }
}

// WithRateLimit keeps the requests to each back end, retries included, under perSecond.
func WithRateLimit(perSecond float64) Option {
	return func(c *config) error { c.settings.RateLimit = &perSecond; return nil }
}

// WithLogger logs each request at debug level, with the request's context.
// Headers, queries and bodies are never logged. By default nothing is.
func WithLogger(l *slog.Logger) Option {
	return func(c *config) error { c.settings.Logger = l; return nil }
}

// WithUserAgent appends a product, such as "my-provider/1.2.0", to the User-Agent.
func WithUserAgent(product string) Option {
	return func(c *config) error { c.settings.UserAgent += " " + product; return nil }
}

// ContextWithUserAgent appends a product to the User-Agent of the requests made
// with the returned context, by any client of this module.
func ContextWithUserAgent(ctx context.Context, product string) context.Context {
	return rest.ContextWithUserAgent(ctx, product)
}

// WithMetal connects Devices, Ports and VLANs to a Packet / Equinix Metal v1
// API. baseURL includes any path prefix, such as /metal/v1.
func WithMetal(baseURL, token string) Option {
	return func(c *config) error {
		c.metal.BaseURL, c.metal.Token = baseURL, strings.TrimSpace(token)
		if c.metal.Token == "" {
			return rest.Invalid("Metal token", "it is empty")
		}
		return rest.CheckHeaderValue("Metal token", c.metal.Token)
	}
}
