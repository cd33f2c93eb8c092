package steady

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

type metalConfig struct {
	set        bool
	url, token string
	excludes   []string
	buster     CacheBuster
}

func defaultMetalConfig() metalConfig {
	return metalConfig{excludes: []string{"project_lite"}, buster: randomExclude}
}

// WithMetal connects Devices, Ports and VLANs to a Packet / Equinix Metal v1
// API. baseURL includes any path prefix, such as /metal/v1.
func WithMetal(baseURL, token string) Option {
	return func(c *config) error {
		c.metal.set, c.metal.url, c.metal.token = true, baseURL, strings.TrimSpace(token)
		if c.metal.token == "" {
			return rest.Invalid("Metal token", "it is empty")
		}
		return rest.CheckHeaderValue("Metal token", c.metal.token)
	}
}

// WithGetExcludes sets the exclude fields sent on every Metal GET, which gives
// those reads a cache key that other clients do not share. The default is
// "project_lite"; no arguments means none. A field that the network type is
// derived from, such as "network_ports", is never sent.
func WithGetExcludes(fields ...string) Option {
	return func(c *config) error {
		c.metal.excludes = slices.Clone(fields)
		return checkFieldNames("GET excludes", fields)
	}
}

// WithCacheBuster replaces the way in which each consistent Metal read gets a
// cache key of its own. The default adds a random name, which the API ignores,
// to exclude and to any include. Nil turns it off.
func WithCacheBuster(b CacheBuster) Option {
	return func(c *config) error { c.metal.buster = b; return nil }
}

// metalAPI is what the three Metal services share.
type metalAPI struct {
	api      *rest.Client // nil if not configured
	excludes []string
	buster   CacheBuster
	log      *slog.Logger
	poll     resilient.PollPolicy // with defaults
	given    resilient.PollPolicy // as the caller stated it
	created  recentIDs

	deviceQuery url.Values // of a device Get without options, which is the commonest call
}

func newMetalAPI(c *config) (*metalAPI, error) {
	m := &metalAPI{excludes: c.metal.excludes, buster: c.metal.buster, log: c.logger, poll: c.poll.WithDefaults(), given: c.poll}
	if m.log == nil {
		m.log = slog.New(slog.DiscardHandler)
	}
	if !c.metal.set {
		return m, nil
	}
	token := c.metal.token
	var err error
	if m.deviceQuery, err = m.query(metalRead{include: deviceIncludes}); err != nil {
		return nil, err
	}
	m.api, err = c.connect(c.metal.url, func(_ context.Context, h http.Header, _ bool) error {
		h.Set("X-Auth-Token", token)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("WithMetal: %w", err)
	}
	return m, nil
}

// ready checks that the back end is configured and that id can be part of a path.
func (m *metalAPI) ready(field, id string) error {
	if m.api == nil {
		return rest.Invalid("client", "the Metal back end is not configured: pass steady.WithMetal to NewClient")
	}
	return rest.CheckID(field, id)
}

// metalRead is one GET.
type metalRead struct {
	path    []string
	options *GetOptions
	filters any        // a struct with url tags, or nil
	include []string   // what this route always needs
	fresh   bool       // give it a cache key of its own
	built   url.Values // if set, the whole query; it is shared, so only read
}

func metalGet[T any](ctx context.Context, m *metalAPI, r metalRead, check func(*T) error) (*T, *Response, error) {
	query, err := m.query(r)
	if err != nil {
		return nil, nil, err
	}
	req := rest.Request{Method: http.MethodGet, Path: r.path, Query: query}
	if r.fresh && m.buster != nil {
		req.Header = http.Header{"Cache-Control": {"no-cache"}}
	}
	return rest.DoChecked(ctx, m.api, req, check)
}
