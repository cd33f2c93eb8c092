// Package rest is the one JSON request path that every client of steady uses.
package rest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/steady-sdk/steady/resilient"
)

// Version is the SDK's version, as sent in User-Agent.
const Version = "0.1.0"

const maxRedirects = 5

// Authorizer puts the credentials on a request's header. After a 401 it is
// called once more with rejected set, and the request is sent again if it then
// gives other credentials.
type Authorizer func(ctx context.Context, h http.Header, rejected bool) error

// Config describes one back end.
type Config struct {
	BaseURL    string
	HTTPClient *http.Client // copied, never changed; nil for a pool of our own
	Retry      resilient.RetryPolicy
	Logger     *slog.Logger // nil logs nothing
	UserAgent  string       // appended to the SDK's own
	Authorize  Authorizer   // nil if HTTPClient carries the credentials
}

// Client sends JSON requests to one back end. It is safe for concurrent use.
type Client struct {
	base      *url.URL
	prefix    string // base, with no slash at the end
	http      *http.Client
	ownsPool  bool
	log       *slog.Logger
	userAgent string
	authorize Authorizer
}

// New checks cfg and makes no request.
func New(cfg Config) (*Client, error) {
	base, err := parseBaseURL(cfg.BaseURL)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(cfg.Retry.Validate(), CheckHeaderValue("user agent", cfg.UserAgent)); err != nil {
		return nil, err
	}
	hc := &http.Client{CheckRedirect: checkRedirect}
	var transport http.RoundTripper
	if given := cfg.HTTPClient; given != nil {
		hc.Jar, transport = given.Jar, given.Transport
		if transport == nil {
			transport = http.DefaultTransport
		}
		if given.Timeout > 0 && (cfg.Retry.AttemptTimeout == 0 || given.Timeout < cfg.Retry.AttemptTimeout) {
			cfg.Retry.AttemptTimeout = given.Timeout
		}
	}
	hc.Transport = resilient.NewTransport(transport, cfg.Retry)
	return &Client{
		base:      base,
		prefix:    strings.TrimRight(base.String(), "/"),
		http:      hc,
		ownsPool:  transport == nil,
		log:       cfg.Logger,
		userAgent: joinAgents("steady/"+Version, cfg.UserAgent),
		authorize: cfg.Authorize,
	}, nil
}

// parseBaseURL never quotes s, which may hold a credential.
func parseBaseURL(s string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(s))
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return nil, Invalid("base URL", "want an absolute http or https URL")
	case u.User != nil:
		return nil, Invalid("base URL", "it must not hold a user name or password")
	case u.RawQuery != "" || u.ForceQuery || u.Fragment != "":
		return nil, Invalid("base URL", "it must not have a query or fragment")
	}
	u.Host = strings.ToLower(u.Host)
	return u, nil
}

// checkRedirect adds to the transport's own refusals: a write is only ever redirected as it is.
func checkRedirect(req *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return resilient.Permanent(fmt.Errorf("%w: more than %d redirects", resilient.ErrBadReply, maxRedirects))
	}
	if req.Method != via[0].Method {
		return http.ErrUseLastResponse
	}
	return nil
}

// BaseURL has no slash at its end. It also tells back ends apart in lock keys.
func (c *Client) BaseURL() string { return c.prefix }

// SameOrigin reports whether a link from the server stays with this back end.
func (c *Client) SameOrigin(href string) bool {
	u, err := c.base.Parse(href)
	return err == nil && u.Scheme == c.base.Scheme && strings.EqualFold(u.Host, c.base.Host)
}

// Close closes idle connections, unless they belong to the caller's HTTP client.
func (c *Client) Close() {
	if c.ownsPool {
		c.http.CloseIdleConnections()
	}
}
