package steady

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/steady-sdk/steady/internal/ionosconfig"
	"github.com/steady-sdk/steady/internal/rest"
)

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
//
// A profile's credentials go only to an endpoint that the profile names, or to the public
// API if it names none. With any other URL, it fails with [ErrInvalid].
func WithIONOSLogin(login IONOSLogin) Option {
	return func(c *config) error {
		l := ionosLogin{IONOSLogin: login} // The option may be used again, under another environment.
		if err := l.findCredentials(); err != nil {
			return err
		}
		if err := l.findContract(); err != nil {
			return err
		}
		endpoint, err := l.findEndpoint()
		if err != nil {
			return err
		}
		return l.apply(c, endpoint)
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

// ionosLogin is an [IONOSLogin] whose empty fields are being filled in.
type ionosLogin struct {
	IONOSLogin
	profile     ionosconfig.Profile
	profileWins bool // The caller has named the profile, so it wins over the variables.
	usesProfile bool // The credentials are the profile's.
}

func (l *ionosLogin) hasCredentials() bool { return l.Token != "" || l.Username != "" }

// needsFile reports whether a fault in the configuration file matters. It does
// not if nobody has asked for the file, and the credentials come from elsewhere.
func (l *ionosLogin) needsFile() bool { return l.ConfigFile != "" || l.Profile != "" || l.usesProfile }

func (l *ionosLogin) findCredentials() error {
	l.profileWins = l.Profile != ""
	l.Token = strings.TrimSpace(l.Token)
	if !l.hasCredentials() && !l.profileWins {
		l.Token, l.Username = trimmedEnv("IONOS_TOKEN"), os.Getenv("IONOS_USERNAME")
	}
	l.usesProfile = !l.hasCredentials()
	if err := l.loadProfile(); err != nil {
		return err
	}
	if l.usesProfile {
		l.Token, l.Username, l.Password = l.profile.Token, l.profile.Username, cmp.Or(l.Password, l.profile.Password)
	} else {
		l.Password = cmp.Or(l.Password, os.Getenv("IONOS_PASSWORD"))
	}
	if !l.hasCredentials() {
		return ErrNoIONOSCredentials
	}
	return nil
}

// loadProfile leaves the profile empty if there is no file.
func (l *ionosLogin) loadProfile() (err error) {
	l.ConfigFile = cmp.Or(l.ConfigFile, trimmedEnv("IONOS_CONFIG_FILE"))
	l.Profile = cmp.Or(l.Profile, trimmedEnv("IONOS_CURRENT_PROFILE"))
	path := cmp.Or(l.ConfigFile, ionosconfig.DefaultPath())
	if path == "" && l.Profile != "" {
		return rest.Invalid("IONOS profile", "%q is asked for, but there is no ~/.ionos/config and IONOS_CONFIG_FILE is not set", l.Profile)
	}
	if path == "" {
		return nil
	}
	l.profile, err = ionosconfig.Load(path, l.Profile)
	if err != nil && l.needsFile() {
		return rest.Invalid("IONOS configuration file", "%s: %v", rest.Printable(path), err)
	}
	return nil
}

func (l *ionosLogin) findContract() error {
	text := trimmedEnv("IONOS_CONTRACT_NUMBER")
	if text == "" || l.ContractNumber != 0 {
		return nil
	}
	number, err := strconv.Atoi(text)
	if err != nil || number == 0 {
		return rest.Invalid("IONOS contract number", "IONOS_CONTRACT_NUMBER is not a whole number above 0")
	}
	l.ContractNumber = number
	return nil
}

// findEndpoint returns the endpoint to call. It has certificate settings only if it is the profile's.
func (l *ionosLogin) findEndpoint() (ionosconfig.Endpoint, error) {
	wanted := strings.TrimSpace(l.URL)
	if l.profileWins {
		wanted = cmp.Or(wanted, l.profile.URL)
	}
	wanted = cmp.Or(wanted, trimmedEnv("IONOS_API_URL"))
	endpoint, err := l.profile.Endpoint(wanted)
	switch {
	case err == nil:
		return endpoint, nil
	case l.usesProfile, wanted == "" && l.needsFile():
		return endpoint, rest.Invalid("IONOS profile", "%v", err)
	}
	return ionosconfig.Endpoint{URL: ionosconfig.CompleteURL(wanted)}, nil
}

// apply gives c what has been found. A pinned certificate wins over the endpoint's settings.
func (l *ionosLogin) apply(c *config, endpoint ionosconfig.Endpoint) (err error) {
	opts := []Option{WithIONOS(endpoint.URL, l.Token)}
	if l.Token == "" {
		opts = append(opts, WithIONOSBasicAuth(l.Username, l.Password))
	}
	if l.ContractNumber != 0 {
		opts = append(opts, WithIONOSContract(l.ContractNumber))
	}
	if fingerprint := cmp.Or(l.PinnedCert, trimmedEnv("IONOS_PINNED_CERT")); fingerprint != "" {
		opts = append(opts, WithIONOSPinnedCert(fingerprint))
	}
	for _, opt := range opts {
		if err := opt(c); err != nil {
			return err
		}
	}
	c.ionos.profileURL, c.ionos.profileTLS = endpoint.URL, nil
	c.ionos.passwordIsProfiles = l.usesProfile && l.Token == ""
	if c.ionos.pinned != nil || !strings.HasPrefix(endpoint.URL, "https:") {
		return nil
	}
	c.ionos.profileTLS, err = endpoint.TLS()
	if err != nil {
		return rest.Invalid("IONOS configuration file", "%v", err)
	}
	return nil
}
