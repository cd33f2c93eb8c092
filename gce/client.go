// Package gce compares and changes Google Compute Engine resources without
// false drift: image references in instance templates and disks, and the BGP
// peers of a Cloud Router.
//
// Every Get is a consistent read, in which a 404 is confirmed before it becomes
// [resilient.ErrNotFound]. Every write carries a requestId, waits for its
// operation and returns nil only once the result reads back.
package gce

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"time"

	"github.com/steady-sdk/steady/internal/readback"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// DefaultBaseURL is the public endpoint of the Compute Engine v1 API.
const DefaultBaseURL = "https://compute.googleapis.com/compute/v1"

// Failures particular to this package, for [errors.Is].
var (
	// ErrExists means that the name is taken. It also matches [resilient.ErrConflict].
	ErrExists = fmt.Errorf("%w: already exists", resilient.ErrConflict)
	// ErrManaged means that an interconnect attachment owns what was to change.
	ErrManaged = errors.New("managed by an interconnect attachment")
	// ErrNeedsReplace means that a change cannot be made in place. Nothing was
	// written: deleting and creating is left to the caller.
	ErrNeedsReplace = errors.New("cannot be updated in place")
)

// Client talks to one Compute Engine endpoint. It is safe for concurrent use.
type Client struct {
	Images    *ImageService
	Templates *TemplateService
	Disks     *DiskService
	Routers   *RouterService
	Peers     *PeerService
}

// Option configures a [Client].
type Option func(*config)

type config struct {
	readback.Config
	operationTimeout time.Duration
	imageTTL         time.Duration
	publicProjects   map[string]string
}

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

// WithOperationTimeout bounds the wait for one operation, and for a busy
// router. The default is 20 minutes. The call's context can end it sooner.
func WithOperationTimeout(d time.Duration) Option { return func(c *config) { c.operationTimeout = d } }

// WithImageCacheTTL sets how long an image look-up is remembered. The default
// is 10 minutes, and 0 shares a look-up only while it is in flight.
func WithImageCacheTTL(d time.Duration) Option { return func(c *config) { c.imageTTL = d } }

// WithPublicProjects adds to the public projects that are searched for a bare
// image or family name. Each key is a substring of such names: {"cos-": "cos-cloud"}.
func WithPublicProjects(projects map[string]string) Option {
	return func(c *config) { maps.Copy(c.publicProjects, projects) }
}

// NewClient returns a client for the API at baseURL, such as [DefaultBaseURL].
// hc carries the credentials, and is not changed; none are ever looked for. If
// hc is nil, requests go out without any.
func NewClient(baseURL string, hc *http.Client) (*Client, error) {
	return NewClientWithOptions(baseURL, hc)
}

// NewClientWithOptions is [NewClient] with settings other than the defaults.
func NewClientWithOptions(baseURL string, hc *http.Client, opts ...Option) (*Client, error) {
	cfg := config{operationTimeout: 20 * time.Minute, imageTTL: 10 * time.Minute, publicProjects: defaultPublicProjects()}
	cfg.BaseURL, cfg.HTTPClient, cfg.Buster = baseURL, withQuotaStatus(hc), readback.DefaultBuster
	for _, opt := range opts {
		if opt != nil {
			opt(&cfg)
		}
	}
	if err := cfg.validate(); err != nil {
		return nil, fmt.Errorf("gce: %w", err)
	}
	reads, err := readback.New(cfg.Config)
	if err != nil {
		return nil, fmt.Errorf("gce: %w", err)
	}
	api := &api{Client: reads, patient: reads.Poll}
	api.patient.Timeout, api.patient.Confirmations = cfg.operationTimeout, 1

	images := &ImageService{api: api, public: cfg.publicProjects, cache: imageCache{ttl: cfg.imageTTL}}
	routers := &RouterService{api: api}
	return &Client{
		Images:    images,
		Templates: &TemplateService{api: api, images: images},
		Disks:     &DiskService{api: api, images: images},
		Routers:   routers,
		Peers:     &PeerService{routers: routers},
	}, nil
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

// api is what the services share.
type api struct {
	*readback.Client
	patient resilient.PollPolicy // for operations, which take longer than caches do
}
