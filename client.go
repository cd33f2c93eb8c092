package steady

import (
	"context"
	"errors"
	"log/slog"
	"net/http"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// Version is the SDK's version, as sent in User-Agent.
const Version = rest.Version

// Response is the status, headers and request id of a reply.
type Response = rest.Response

// Client has one service for each API area. It is safe for concurrent use, and
// should be shared: its callers pool connections and pace each other.
type Client struct {
	Devices  *DeviceService   // Metal
	Ports    *PortService     // Metal
	VLANs    *VLANService     // Metal
	Firewall *FirewallService // IONOS

	backends []*rest.Client
}

// Option configures a [Client].
type Option func(*config) error

type config struct {
	metal metalConfig
	ionos ionosConfig

	httpClient *http.Client
	retry      resilient.RetryPolicy
	rateLimit  float64
	poll       resilient.PollPolicy
	logger     *slog.Logger
	userAgent  string

	backends []*rest.Client
}

// connect returns the request path to one back end, under the client's shared settings.
func (c *config) connect(baseURL string, authorize rest.Authorizer) (*rest.Client, error) {
	retry := c.retry
	if c.rateLimit > 0 {
		retry.RequestsPerSecond = c.rateLimit
	}
	api, err := rest.New(rest.Config{
		BaseURL: baseURL, HTTPClient: c.httpClient, Retry: retry,
		Logger: c.logger, UserAgent: c.userAgent, Authorize: authorize,
	})
	if err == nil {
		c.backends = append(c.backends, api)
	}
	return api, err
}

// NewClient checks its options and makes no request. The services of a back end
// that was not configured return an error that names the missing option.
func NewClient(opts ...Option) (*Client, error) {
	cfg := &config{metal: defaultMetalConfig()}
	for _, opt := range opts {
		if opt == nil {
			continue
		}
		if err := opt(cfg); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(cfg.retry.Validate(), cfg.poll.Validate()); err != nil {
		return nil, err
	}
	metal, err := newMetalAPI(cfg)
	if err != nil {
		return nil, err
	}
	firewall, err := newFirewallService(cfg)
	if err != nil {
		return nil, err
	}
	return &Client{
		Devices: &DeviceService{metal}, Ports: &PortService{metal}, VLANs: &VLANService{metal},
		Firewall: firewall, backends: cfg.backends,
	}, nil
}

// Close closes the client's idle connections, unless they belong to
// [WithHTTPClient]. The client stays usable.
func (c *Client) Close() {
	for _, api := range c.backends {
		api.Close()
	}
}

// WithHTTPClient sends requests through hc's transport and cookie jar, with its
// Timeout bounding each attempt. hc is copied, never changed. Its transport
// must not retry writes by itself.
func WithHTTPClient(hc *http.Client) Option {
	return func(c *config) error { c.httpClient = hc; return nil }
}

// WithRetry sets how requests are retried. MaxAttempts: 1 turns retries off.
func WithRetry(p resilient.RetryPolicy) Option {
	return func(c *config) error { c.retry = p; return nil }
}

// WithPolling sets how the client waits out staleness. Long waits, such as for
// provisioning, take a policy of their own on each call.
func WithPolling(p resilient.PollPolicy) Option {
	return func(c *config) error { c.poll = p; return nil }
}

// WithRateLimit keeps the requests to each back end, retries included, under perSecond.
func WithRateLimit(perSecond float64) Option {
	return func(c *config) error {
		if c.rateLimit = perSecond; perSecond > 0 {
			return nil
		}
		return rest.Invalid("rate limit", "it must be above zero")
	}
}

// WithLogger logs each request at debug level, with the request's context.
// Headers, queries and bodies are never logged. By default nothing is.
func WithLogger(l *slog.Logger) Option {
	return func(c *config) error { c.logger = l; return nil }
}

// WithUserAgent appends a product, such as "my-provider/1.2.0", to the User-Agent.
func WithUserAgent(product string) Option {
	return func(c *config) error { c.userAgent += " " + product; return nil }
}

// ContextWithUserAgent appends a product to the User-Agent of the requests made
// with the returned context, by any client of this module.
func ContextWithUserAgent(ctx context.Context, product string) context.Context {
	return rest.ContextWithUserAgent(ctx, product)
}
