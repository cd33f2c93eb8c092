package ionosconfig

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// PublicURL is the base URL of IONOS Cloud API v6.
const PublicURL = "https://api.ionos.com/cloudapi/v6"

// Endpoint is one place where a product is served.
type Endpoint struct {
	URL      string `yaml:"name"`
	Location string // It is empty if the endpoint serves all locations.
	// CertificateAuthority holds PEM certificates to trust.
	CertificateAuthority string `yaml:"certificateAuthData"`
	SkipTLSVerify        bool   `yaml:"skipTlsVerify"`
}

type environment struct {
	Name                 string
	CertificateAuthority string `yaml:"certificateAuthData"`
	Products             []product
	UnknownKeys          map[string]any `yaml:",inline"`
}

type product struct {
	Name      string
	Endpoints []Endpoint
}

// CompleteURL adds the scheme and the path, which the vendor's tools let users leave out. An empty s is [PublicURL].
func CompleteURL(s string) string {
	s = strings.TrimSpace(s)
	if s == "" {
		return PublicURL
	}
	if !strings.Contains(s, "://") {
		s = "https://" + s
	}
	s = strings.TrimSuffix(strings.TrimRight(s, "/"), "/cloudapi/v6")
	return strings.TrimSuffix(s, "/cloudapi") + "/cloudapi/v6"
}

// Endpoint returns the profile's endpoint with this URL, or the one for all locations if wanted is empty.
// An error means that the profile's credentials must not be sent there. It quotes no URL, which may hold a password.
func (p Profile) Endpoint(wanted string) (Endpoint, error) {
	if p.problem != nil {
		return Endpoint{}, p.problem
	}
	for _, e := range p.endpoints {
		if wanted == "" && e.Location == "" {
			return e, nil
		}
		if wanted != "" && strings.EqualFold(e.URL, CompleteURL(wanted)) {
			return e, nil
		}
	}
	if wanted == "" {
		return Endpoint{}, errors.New("each of its endpoints is for one location: set IONOS_API_URL to the one to use")
	}
	return Endpoint{}, errors.New("its credentials are not for the URL that is set, as by IONOS_API_URL: " +
		`unset that, set IONOS_TOKEN too, or add the URL to the product "cloud" in the profile's environment`)
}

// endpointsOf returns the Cloud API's endpoints for a profile that names this environment, and the
// URL of the first that serves all locations. Where the file gives none, the endpoint is the public one, and the URL is empty.
func (f *file) endpointsOf(environmentName string) (string, []Endpoint, error) {
	env, err := f.environment(environmentName)
	if err != nil {
		return "", nil, err
	}
	if !env.hasCloud() && (len(env.UnknownKeys) > 0 || env.isPrivate()) {
		return "", nil, fmt.Errorf(`its environment %q has no product "cloud", and may not be for the public API: add that product with its endpoint`, env.Name)
	}
	if !env.hasCloud() {
		return "", []Endpoint{{URL: PublicURL, CertificateAuthority: env.CertificateAuthority}}, nil
	}

	endpoints := env.Products[slices.IndexFunc(env.Products, product.isCloud)].Endpoints
	isBlank := func(e Endpoint) bool { return strings.TrimSpace(e.URL) == "" }
	if len(endpoints) == 0 || slices.ContainsFunc(endpoints, isBlank) {
		return "", nil, fmt.Errorf(`in its environment %q, the product "cloud" needs endpoints, each with a name`, env.Name)
	}
	var forAllLocations string
	for i := range endpoints {
		e := &endpoints[i]
		e.URL = CompleteURL(e.URL)
		e.CertificateAuthority = cmp.Or(e.CertificateAuthority, env.CertificateAuthority)
		if e.Location == "" {
			forAllLocations = cmp.Or(forAllLocations, e.URL)
		}
	}
	return forAllLocations, endpoints, nil
}

// environment returns the one with this name. The vendor's SDKs too refuse a name that is missing or stands twice.
func (f *file) environment(name string) (environment, error) {
	if strings.TrimSpace(name) == "" {
		return f.impliedEnvironment()
	}
	named := slices.DeleteFunc(slices.Clone(f.Environments), func(env environment) bool { return !sameName(env.Name, name) })
	if len(named) != 1 {
		return environment{}, fmt.Errorf("it names the environment %q, and the file has %d of that name", name, len(named))
	}
	return named[0], nil
}

// impliedEnvironment is that of a profile which names none. The vendor's SDKs take the first that has
// the product. So do we, unless that could send the credentials to a host which is meant for another profile.
func (f *file) impliedEnvironment() (environment, error) {
	hasChoice := len(f.Environments) > 1
	for _, p := range f.Profiles {
		hasChoice = hasChoice || p.Environment != ""
	}
	if hasChoice && slices.ContainsFunc(f.Environments, environment.isPrivate) {
		return environment{}, errors.New("it names no environment, and the file's may be meant for other profiles: give it one")
	}
	if len(f.Environments) == 0 {
		return environment{}, nil
	}
	first := max(slices.IndexFunc(f.Environments, environment.hasCloud), 0)
	return f.Environments[first], nil
}

func (p product) isCloud() bool { return sameName(p.Name, "cloud") }

func (env environment) hasCloud() bool { return slices.ContainsFunc(env.Products, product.isCloud) }

// isPrivate reports whether any product has an endpoint outside IONOS's own domains.
func (env environment) isPrivate() bool {
	return slices.ContainsFunc(env.Products, func(p product) bool { return slices.ContainsFunc(p.Endpoints, Endpoint.isPrivate) })
}

func (e Endpoint) isPrivate() bool {
	u, err := url.Parse(CompleteURL(e.URL))
	if err != nil {
		return true
	}
	host := strings.ToLower(u.Hostname())
	return !strings.HasSuffix(host, ".ionos.com") && !strings.HasSuffix(host, ".ionoscloud.com")
}
