// Package rest is the one JSON request path that every client of steady uses.
package rest

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"net/url"
	"strings"

	"github.com/steady-sdk/steady/resilient"
)

// Version is the SDK's version, as sent in User-Agent.
const Version = "0.1.0"

const maxRedirects = 5

// Settings are the options that every client of the module offers.
type Settings struct {
	HTTPClient *http.Client // It is copied, never changed. Nil means a pool of our own.
	Retry      resilient.RetryPolicy
	Poll       resilient.PollPolicy
	Logger     *slog.Logger // Nil logs nothing.
	UserAgent  string       // It is appended to the SDK's own.
	// RateLimit, if it is not nil, overrides Retry.RequestsPerSecond and must be above zero.
	RateLimit *float64
}

// Validate checks the settings. [New] does so too.
func (s Settings) Validate() error {
	if s.RateLimit != nil && (*s.RateLimit <= 0 || math.IsNaN(*s.RateLimit)) {
		return Invalid("rate limit", "it must be above zero")
	}
	return errors.Join(s.Retry.Validate(), s.Poll.Validate(), CheckHeaderValue("user agent", s.UserAgent))
}

// Config describes one back end.
type Config struct {
	Settings
	BaseURL string
	Token   *Token      // It is nil if HTTPClient carries the credentials.
	Header  http.Header // It is sent with every request.
	// TLS, if it is set, decides which servers are trusted. New fails where it cannot be applied.
	TLS *tls.Config
	// CacheBuster changes each attempt of a Fresh request. It may be nil.
	CacheBuster func(*http.Request)
	// NotFound reports whether the body of a 404 is in the vendor's own error shape. It
	// sees the bodies of other errors too, and decides [resilient.APIError.FromGateway].
	NotFound func(body []byte) bool
	// Classify names the replies that the vendor uses in its own way. It may be nil.
	Classify func(*http.Response) resilient.Outcome
}

// Client sends JSON requests to one back end. It is safe for concurrent use.
type Client struct {
	// Poll is the caller's policy with its defaults filled in.
	Poll resilient.PollPolicy
	// Memory holds what this client has created and confirmed.
	Memory *resilient.Memory

	base        *url.URL
	prefix      string // It is base, with no slash at the end.
	http        *http.Client
	ownsPool    bool
	userAgent   string
	token       *Token
	extraHeader http.Header
}

// New checks cfg and makes no request.
func New(cfg Config) (*Client, error) {
	base, err := parseBaseURL(cfg.BaseURL)
	if err != nil {
		return nil, err
	}
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	if cfg.RateLimit != nil {
		cfg.Retry.RequestsPerSecond = *cfg.RateLimit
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
	ownsPool := transport == nil || cfg.TLS != nil
	transport, err = withTLS(transport, base, cfg.TLS)
	if err != nil {
		return nil, err
	}
	retrying := &resilient.Transport{
		Base:        transport,
		Retry:       cfg.Retry,
		Kind:        kindByMethod,
		NotFound:    cfg.NotFound,
		Classify:    cfg.Classify,
		CacheBuster: cfg.CacheBuster,
		Logger:      cfg.Logger,
	}
	if transport == nil {
		retrying.TLS = cfg.TLS
	}
	hc.Transport = retrying
	return &Client{
		Poll:        cfg.Poll.WithDefaults(),
		Memory:      resilient.NewMemory(cfg.Poll),
		base:        base,
		prefix:      strings.TrimRight(base.String(), "/"),
		http:        hc,
		ownsPool:    ownsPool,
		userAgent:   joinAgents("steady/"+Version, cfg.UserAgent),
		token:       cfg.Token,
		extraHeader: cfg.Header,
	}, nil
}

// kindByMethod holds for all our APIs: none writes by GET, creates by PUT or streams.
func kindByMethod(req *http.Request) resilient.RequestKind {
	switch req.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions:
		return resilient.ReadRequest
	case http.MethodPut, http.MethodDelete:
		return resilient.RepeatableRequest
	}
	return resilient.OnceRequest
}

// withTLS returns a copy of the caller's transport that trusts what config says, and nothing else.
func withTLS(transport http.RoundTripper, base *url.URL, config *tls.Config) (http.RoundTripper, error) {
	if config != nil && base.Scheme != "https" {
		return nil, Invalid("base URL", "a certificate is pinned, so it must be https")
	}
	if config == nil || transport == nil {
		return transport, nil
	}
	pool, ok := transport.(*http.Transport)
	if !ok || pool.DialTLSContext != nil || pool.DialTLS != nil { //nolint:staticcheck // The old dialer would bypass config too.
		return nil, Invalid("HTTP client", "the certificate settings need its transport to be an *http.Transport without a TLS dialer")
	}
	pool = pool.Clone()
	merged := cmp.Or(pool.TLSClientConfig, &tls.Config{})
	merged.RootCAs, merged.InsecureSkipVerify = config.RootCAs, config.InsecureSkipVerify
	if config.VerifyConnection != nil {
		merged.VerifyConnection = config.VerifyConnection
	}
	pool.TLSClientConfig = merged
	return pool, nil
}

// parseBaseURL never quotes s, which may hold a credential.
func parseBaseURL(s string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(s))
	switch {
	case err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "":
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
