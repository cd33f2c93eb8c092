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
	"net/http"
	"time"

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

	api *api
}

// NewClient returns a client for the API at baseURL, such as [DefaultBaseURL].
// hc carries the credentials, and is not changed; none are ever looked for. If
// hc is nil, requests go out without any.
func NewClient(baseURL string, hc *http.Client) (*Client, error) {
	return NewClientWithOptions(baseURL, hc)
}

// NewClientWithOptions is [NewClient] with settings other than the defaults.
func NewClientWithOptions(baseURL string, hc *http.Client, opts ...Option) (*Client, error) {
	cfg := newConfig(opts)
	cfg.settings.HTTPClient = hc
	api, err := newAPI(baseURL, cfg)
	if err != nil {
		return nil, fmt.Errorf("gce: %w", err)
	}
	images := &ImageService{api: api, public: cfg.publicProjects, cache: newImageCache(cfg.imageTTL)}
	routers := newRouterService(api)
	return &Client{
		Images:    images,
		Templates: &TemplateService{api: api, images: images},
		Disks:     &DiskService{api: api, images: images},
		Routers:   routers,
		Peers:     &PeerService{routers: routers},
		api:       api,
	}, nil
}

// Close closes idle connections, unless they belong to the caller's HTTP client.
func (c *Client) Close() {
	if c.api != nil {
		c.api.Close()
	}
}

// api is what the services share.
type api struct {
	*rest.Client
	operationTimeout time.Duration
}

func newAPI(baseURL string, cfg config) (*api, error) {
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	token, err := rest.NewToken(rest.TokenConfig{Name: "access token", Scheme: "Bearer", Value: cfg.token, Source: cfg.tokenSource})
	if err != nil {
		return nil, err
	}
	client, err := rest.New(rest.Config{
		Settings:    cfg.settings,
		BaseURL:     baseURL,
		Token:       token,
		CacheBuster: resilient.QueryNonce(cfg.cacheBuster),
		NotFound:    isNotFoundBody,
		Classify:    classify,
	})
	if err != nil {
		return nil, err
	}
	return &api{Client: client, operationTimeout: cfg.operationTimeout}, nil
}
