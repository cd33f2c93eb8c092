// Package metal holds the habits of the Packet / Equinix Metal v1 API: its
// queries, port routes, create keys, locks and caches. The types that users
// name, and the services themselves, are in the root package.
package metal

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/steady-sdk/steady/internal/converge"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// Config describes the Metal back end. Without a Token it is not configured.
type Config struct {
	BaseURL     string
	Token       string
	Excludes    []string         // They are sent with every GET.
	CacheBuster func(url.Values) // It may be nil.
}

// Client is what the three Metal services share.
type Client struct {
	// Client is nil if the back end is not configured, so call Ready first.
	*rest.Client
	// GivenPoll is the caller's policy without defaults. A field that was stated counts for more.
	GivenPoll resilient.PollPolicy
	Log       *slog.Logger
	Trust     converge.Trust

	excludes    []string
	bustsCaches bool
	deviceQuery url.Values // It is the query of a device read without options, which is the commonest call.
	owners      *lru.Cache[string, *portOwner]
}

// New makes no request.
func New(settings rest.Settings, cfg Config) (*Client, error) {
	c := &Client{GivenPoll: settings.Poll, Log: settings.Logger, excludes: cfg.Excludes, bustsCaches: cfg.CacheBuster != nil}
	if c.Log == nil {
		c.Log = slog.New(slog.DiscardHandler)
	}
	token, err := rest.NewToken(rest.TokenConfig{Name: "Metal token", Header: "X-Auth-Token", Value: cfg.Token})
	if token == nil {
		return c, err
	}
	c.owners, _ = lru.New[string, *portOwner](maxIndexedPorts) // It fails only for a size below one.
	c.deviceQuery = c.mergeOptions(Options{}, DeviceIncludes)
	c.Client, err = rest.New(rest.Config{Settings: settings, BaseURL: cfg.BaseURL, Token: token, CacheBuster: rest.EditQuery(cfg.CacheBuster), NotFound: isOwnError})
	return c, err
}

// isOwnError reports whether a body is {"errors": [...]} or {"error": "..."}.
// Gateways use the second form too, but add other fields to it.
func isOwnError(body []byte) bool {
	var fields map[string]any
	if json.Unmarshal(body, &fields) != nil {
		return false
	}
	_, hasList := fields["errors"].([]any)
	_, hasText := fields["error"].(string)
	return hasList || (hasText && len(fields) == 1)
}

// NotConfigured returns the error of a call to a client that has no Metal back end.
func NotConfigured() error {
	return rest.Invalid("client", "the Metal back end is not configured: pass steady.WithMetal to NewClient")
}

// Ready checks that the back end is configured and that id can be part of a path.
func (c *Client) Ready(field, id string) error {
	if c.Client == nil {
		return NotConfigured()
	}
	return rest.CheckID(field, id)
}

// Read is one GET.
type Read struct {
	Path    []string
	Options *Options
	Filters any      // It is a struct with url tags, or nil.
	Include []string // These are what the route always needs.
	Fresh   bool     // The read gets a cache key of its own.
}

// Get sends a read, and checks or completes its reply with accept.
func Get[T any](ctx context.Context, c *Client, r Read, accept func(*T) error) (*T, *rest.Response, error) {
	query, err := c.query(r)
	if err != nil {
		return nil, nil, err
	}
	req := rest.Request{Method: http.MethodGet, Path: r.Path, Query: query, Fresh: r.Fresh && c.bustsCaches}
	return rest.DoChecked(ctx, c.Client, req, accept)
}

// Refused reports whether the API turned a write down because of the state that it found.
func Refused(err error) bool {
	return HasRefusalStatus(err) && !errors.Is(err, resilient.ErrOutcomeUnknown)
}

// HasRefusalStatus is [Refused], but also holds if an earlier attempt of the write is in doubt.
func HasRefusalStatus(err error) bool {
	status := rest.Status(err)
	return status == http.StatusUnprocessableEntity || status == http.StatusConflict
}

// CanonicalID spells a UUID as the API does.
func CanonicalID(id string) string {
	if len(id) == 36 && strings.Count(id, "-") == 4 {
		return strings.ToLower(id)
	}
	return id
}

// IDOrHref returns id, or the id at the end of href if the API sent only that.
func IDOrHref(id, href string) string {
	if id != "" {
		return id
	}
	href, _, _ = strings.Cut(href, "?")
	href = strings.TrimRight(href, "/")
	return href[strings.LastIndexAny(href, "/#")+1:]
}
