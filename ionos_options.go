package steady

import (
	"cmp"
	"context"
	"math"
	"net/url"
	"os"
	"strconv"
	"strings"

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
		if c.ionos.source = source; source == nil {
			return rest.Invalid("IONOS token source", "it is nil")
		}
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
		if c.ionos.contract = number; number < 1 || number > math.MaxInt32 {
			return rest.Invalid("IONOS contract number", "want a whole number from 1 to %d", math.MaxInt32)
		}
		return nil
	}
}

// WithIONOSCacheBuster replaces the random parameter that gives each IONOS read
// a cache key of its own. Nil turns it off.
func WithIONOSCacheBuster(bust CacheBuster) Option {
	return func(c *config) error {
		if c.ionos.buster = bust; bust == nil {
			c.ionos.buster = func(url.Values) {}
		}
		return nil
	}
}

// WithIONOSFromEnv reads the variables of the vendor's own tools: IONOS_TOKEN,
// IONOS_USERNAME, IONOS_PASSWORD, IONOS_CONTRACT_NUMBER and IONOS_API_URL, which
// may be a bare host. If no credential is set it configures nothing.
func WithIONOSFromEnv() Option {
	return func(c *config) error {
		token, username := strings.TrimSpace(os.Getenv("IONOS_TOKEN")), os.Getenv("IONOS_USERNAME")
		if token == "" && username == "" {
			return nil
		}
		opts := []Option{WithIONOS(ionosCompleteURL(os.Getenv("IONOS_API_URL")), token)}
		if token == "" {
			opts = append(opts, WithIONOSBasicAuth(username, os.Getenv("IONOS_PASSWORD")))
		}
		if text := strings.TrimSpace(os.Getenv("IONOS_CONTRACT_NUMBER")); text != "" {
			number, _ := strconv.Atoi(text) // the option refuses what a failure leaves
			opts = append(opts, WithIONOSContract(number))
		}
		for _, opt := range opts {
			if err := opt(c); err != nil {
				return err
			}
		}
		return nil
	}
}

func ionosCompleteURL(s string) string {
	if s = strings.TrimRight(strings.TrimSpace(s), "/"); s == "" {
		return ""
	}
	if !strings.Contains(s, "://") {
		s = "https://" + s
	}
	return strings.TrimSuffix(s, "/cloudapi/v6") + "/cloudapi/v6"
}
