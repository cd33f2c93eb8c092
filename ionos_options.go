package steady

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"math"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/ionosconfig"
	"github.com/steady-sdk/steady/internal/rest"
)

// DefaultIONOSURL is the base URL of IONOS Cloud API v6.
const DefaultIONOSURL = "https://api.ionos.com/cloudapi/v6"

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
		c.ionos.username, c.ionos.password = username, password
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

// ErrNoIONOSCredentials means that [WithIONOSLogin] found no credentials. It matches [ErrInvalid].
var ErrNoIONOSCredentials = fmt.Errorf("%w: no IONOS credentials: set IONOS_TOKEN, or both IONOS_USERNAME and IONOS_PASSWORD, or keep a profile in ~/.ionos/config", ErrInvalid)

// IONOSLogin says how to reach IONOS. A field that is empty is taken from its
// environment variable, and then from the configuration file.
type IONOSLogin struct {
	URL            string // IONOS_API_URL. It may be a bare host. The default is [DefaultIONOSURL].
	Token          string // IONOS_TOKEN. It wins over a user name from the same source.
	Username       string // IONOS_USERNAME
	Password       string // IONOS_PASSWORD
	ContractNumber int    // IONOS_CONTRACT_NUMBER

	// ConfigFile is IONOS_CONFIG_FILE. The default is the first that exists of
	// ~/.ionos/config, ~/.ionos/config.yaml and ionosctl's own config.yaml.
	ConfigFile string
	// Profile is IONOS_CURRENT_PROFILE. The default is the file's currentProfile.
	// A profile that is named in this field wins over the credentials and the URL of the environment.
	Profile string
	// PinnedCert is IONOS_PINNED_CERT: see [WithIONOSPinnedCert].
	PinnedCert string
}

// WithIONOSLogin configures [Client.Firewall], and finds what login leaves empty
// as the vendor's own tools do. Without credentials it fails with [ErrNoIONOSCredentials].
func WithIONOSLogin(login IONOSLogin) Option {
	return func(c *config) error {
		l := login // The option may be used again, under another environment.
		profile, err := l.complete()
		if err != nil {
			return err
		}
		opts := []Option{WithIONOS(completeIONOSURL(l.URL), l.Token)}
		if l.Token == "" {
			opts = append(opts, WithIONOSBasicAuth(l.Username, l.Password))
		}
		if l.ContractNumber != 0 {
			opts = append(opts, WithIONOSContract(l.ContractNumber))
		}
		if l.PinnedCert != "" {
			opts = append(opts, WithIONOSPinnedCert(l.PinnedCert))
		}
		for _, opt := range opts {
			if err := opt(c); err != nil {
				return err
			}
		}
		return c.ionos.trust(profile)
	}
}

// WithIONOSFromEnv is [WithIONOSLogin] for a program that can do without IONOS, or
// has other sources of credentials. If the environment has none, the configuration
// file is read only if no other option gives any. If the file has none either, or
// cannot be read, NewClient succeeds and the calls of [Client.Firewall] say why they fail.
func WithIONOSFromEnv() Option {
	return func(c *config) error {
		if trimmedEnv("IONOS_TOKEN") != "" || os.Getenv("IONOS_USERNAME") != "" {
			return WithIONOSLogin(IONOSLogin{})(c)
		}
		c.ionos.fileIsFallback = true
		if fingerprint := trimmedEnv("IONOS_PINNED_CERT"); fingerprint != "" && c.ionos.pinned == nil {
			return WithIONOSPinnedCert(fingerprint)(c)
		}
		return nil
	}
}

// loginFromFile runs after all the options, and keeps the contract and the pinned certificate that they gave.
func loginFromFile(c *config) error {
	pinned := c.ionos.pinned
	err := WithIONOSLogin(IONOSLogin{ContractNumber: c.ionos.contract})(c)
	c.ionos.pinned = cmp.Or(pinned, c.ionos.pinned)
	return err
}

func trimmedEnv(name string) string { return strings.TrimSpace(os.Getenv(name)) }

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

// trust applies a profile's certificate settings, unless a certificate is pinned.
func (c *ionosConfig) trust(profile ionosconfig.Profile) error {
	if c.pinned != nil || !strings.HasPrefix(c.baseURL, "https:") {
		return nil
	}
	trusted, err := profile.TLS()
	if err != nil {
		return rest.Invalid("IONOS configuration file", "%v", err)
	}
	c.profileTLS, c.profileURL = trusted, c.baseURL
	return nil
}

// complete fills in the empty fields. It returns the profile if that describes the endpoint which will be called.
func (l *IONOSLogin) complete() (ionosconfig.Profile, error) {
	profileWins := l.Profile != ""
	l.Token = strings.TrimSpace(l.Token)
	if !l.hasCredentials() && !profileWins {
		l.Token, l.Username = trimmedEnv("IONOS_TOKEN"), os.Getenv("IONOS_USERNAME")
	}
	l.ConfigFile = cmp.Or(l.ConfigFile, trimmedEnv("IONOS_CONFIG_FILE"))
	l.Profile = cmp.Or(l.Profile, trimmedEnv("IONOS_CURRENT_PROFILE"))
	l.PinnedCert = cmp.Or(l.PinnedCert, trimmedEnv("IONOS_PINNED_CERT"))
	profile, err := l.loadProfile()
	if err != nil {
		return profile, err
	}

	usesProfile := !l.hasCredentials()
	if !usesProfile {
		l.Password = cmp.Or(l.Password, os.Getenv("IONOS_PASSWORD"))
	} else {
		l.Token, l.Username, l.Password = profile.Token, profile.Username, cmp.Or(l.Password, profile.Password)
	}
	if !l.hasCredentials() {
		return profile, ErrNoIONOSCredentials
	}
	if text := trimmedEnv("IONOS_CONTRACT_NUMBER"); text != "" && l.ContractNumber == 0 {
		l.ContractNumber, err = strconv.Atoi(text)
		if err != nil || l.ContractNumber == 0 {
			return profile, rest.Invalid("IONOS contract number", "IONOS_CONTRACT_NUMBER is not a whole number above 0")
		}
	}

	if profileWins {
		l.URL = cmp.Or(l.URL, profile.URL)
	}
	l.URL = cmp.Or(l.URL, trimmedEnv("IONOS_API_URL"), profile.URL)
	if l.URL == "" && usesProfile && profile.HasOnlyLocations {
		return profile, rest.Invalid("IONOS profile", "each of its endpoints is for one location, and its credentials are not for the public API: set IONOS_API_URL to the one to use")
	}
	if completeIONOSURL(l.URL) != completeIONOSURL(profile.URL) {
		return ionosconfig.Profile{}, nil
	}
	return profile, nil
}

func (l *IONOSLogin) hasCredentials() bool { return l.Token != "" || l.Username != "" }

// loadProfile returns an empty profile if there is no file. A file that nobody
// has asked for, and whose credentials are not needed, may be unreadable too.
func (l *IONOSLogin) loadProfile() (ionosconfig.Profile, error) {
	path := cmp.Or(l.ConfigFile, ionosconfig.DefaultPath())
	if path == "" && l.Profile != "" {
		return ionosconfig.Profile{}, rest.Invalid("IONOS profile", "%q is asked for, but there is no ~/.ionos/config and IONOS_CONFIG_FILE is not set", l.Profile)
	}
	if path == "" {
		return ionosconfig.Profile{}, nil
	}
	profile, err := ionosconfig.Load(path, l.Profile)
	needed := l.ConfigFile != "" || l.Profile != "" || !l.hasCredentials()
	if err != nil && needed {
		return profile, rest.Invalid("IONOS configuration file", "%s: %v", rest.Printable(path), err)
	}
	return profile, nil
}

// completeIONOSURL adds the scheme and the path, which the vendor's tools let users leave out.
func completeIONOSURL(s string) string {
	s = strings.TrimRight(strings.TrimSpace(s), "/")
	if s == "" {
		return DefaultIONOSURL
	}
	if !strings.Contains(s, "://") {
		s = "https://" + s
	}
	s = strings.TrimSuffix(s, "/cloudapi/v6")
	return strings.TrimSuffix(s, "/cloudapi") + "/cloudapi/v6"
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
