package steady

import (
	"cmp"
	"context"
	"crypto/tls"
	"math"
	"net/url"
	"strings"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/ionosconfig"
	"github.com/steady-sdk/steady/internal/rest"
)

// DefaultIONOSURL is the base URL of IONOS Cloud API v6: https://api.ionos.com/cloudapi/v6.
const DefaultIONOSURL = ionosconfig.PublicURL

type ionosConfig struct {
	baseURL            string
	token              string
	source             func(context.Context) (string, error)
	username, password string
	contract           int
	buster             CacheBuster // nil for the default

	pinned *tls.Config
	// profileTLS holds a profile's certificate settings, which apply only to profileURL.
	profileTLS *tls.Config
	profileURL string
	// passwordIsProfiles says that the password too is only for profileURL.
	passwordIsProfiles bool
	// fileIsFallback says to read the configuration file if no option gives credentials.
	fileIsFallback bool
}

// tlsConfig returns nil if the usual certificate checks apply.
func (c *ionosConfig) tlsConfig() *tls.Config {
	if c.pinned == nil && c.baseURL == c.profileURL {
		return c.profileTLS
	}
	return c.pinned
}

func (c *ionosConfig) hasCredentials() bool {
	return c.token != "" || c.source != nil || c.username != ""
}

// WithIONOS configures [Client.Firewall]. An empty baseURL means [DefaultIONOSURL].
// The token may be empty if [WithIONOSTokenSource] or [WithIONOSBasicAuth] is given too.
func WithIONOS(baseURL, token string) Option {
	return func(c *config) error {
		c.ionos.baseURL, c.ionos.token = cmp.Or(baseURL, DefaultIONOSURL), strings.TrimSpace(token)
		return rest.CheckHeaderValue("IONOS token", c.ionos.token)
	}
}

// WithIONOSTokenSource gets a token from source when there is none yet, and
// again when the API refuses the current one. The refused request is then sent
// once more. Callers that are refused together share one call of source.
func WithIONOSTokenSource(source func(context.Context) (string, error)) Option {
	return func(c *config) error {
		if source == nil {
			return rest.Invalid("IONOS token source", "it is nil")
		}
		c.ionos.source = source
		return nil
	}
}

// WithIONOSBasicAuth signs in with a password, which IONOS allows only for
// accounts without a second factor. A token takes precedence.
func WithIONOSBasicAuth(username, password string) Option {
	return func(c *config) error {
		c.ionos.username, c.ionos.password, c.ionos.passwordIsProfiles = username, password, false
		if username == "" || password == "" || strings.Contains(username, ":") {
			return rest.Invalid("IONOS user name or password", "both are required, and the name cannot contain a colon")
		}
		return nil
	}
}

// WithIONOSContract sends X-Contract-Number, which users with several contracts need.
func WithIONOSContract(number int) Option {
	return func(c *config) error {
		if number < 1 || number > math.MaxInt32 {
			return rest.Invalid("IONOS contract number", "want a whole number from 1 to %d", math.MaxInt32)
		}
		c.ionos.contract = number
		return nil
	}
}

// WithIONOSCacheBuster replaces the random parameter that gives each IONOS read
// a cache key of its own. Nil turns it off.
func WithIONOSCacheBuster(bust CacheBuster) Option {
	return func(c *config) error {
		c.ionos.buster = bust
		if bust == nil {
			c.ionos.buster = func(url.Values) {}
		}
		return nil
	}
}

// WithIONOSPinnedCert trusts only the server certificate with this SHA-256
// fingerprint, whoever signed it. Colons and spaces are ignored. The URL must be
// https, and the transport of [WithHTTPClient], if there is one, an *http.Transport.
func WithIONOSPinnedCert(fingerprint string) Option {
	return func(c *config) error {
		pinned, err := ionosconfig.Pin(fingerprint)
		if err != nil {
			return rest.Invalid("IONOS pinned certificate", "%v", err)
		}
		c.ionos.pinned = pinned
		return nil
	}
}

func newFirewallService(cfg *config) (*FirewallService, error) {
	c := &cfg.ionos
	if !c.hasCredentials() && c.baseURL != "" {
		return nil, rest.Invalid("IONOS token", "it is empty, and neither WithIONOSTokenSource nor WithIONOSBasicAuth is given")
	}
	if !c.hasCredentials() && c.fileIsFallback {
		// The program may never call IONOS, so a file that cannot be used fails only the calls that need it.
		if err := loginFromFile(cfg); err != nil {
			return &FirewallService{loginErr: err}, nil
		}
	}
	if !c.hasCredentials() {
		return &FirewallService{}, nil
	}
	usesPassword := c.token == "" && c.source == nil
	if usesPassword && c.passwordIsProfiles && c.baseURL != c.profileURL {
		return nil, rest.Invalid("IONOS profile", "its password is not for the URL that WithIONOS gives")
	}
	api, err := ionos.New(ionos.Config{
		Settings: cfg.settings, BaseURL: cmp.Or(c.baseURL, DefaultIONOSURL), TLS: c.tlsConfig(), CacheBuster: c.buster,
		Token: c.token, TokenSource: c.source, Username: c.username, Password: c.password, Contract: c.contract,
		RequestError: func(outcome ionos.Outcome) error { return new(RequestError(outcome)) },
	})
	if err != nil {
		return nil, err
	}
	return &FirewallService{api: api}, nil
}
