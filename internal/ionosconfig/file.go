// Package ionosconfig reads the configuration file that IONOS's own tools
// share, and turns its certificate settings into a TLS configuration.
package ionosconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxFileBytes = 1 << 20

// Profile is what one profile says about the Cloud API.
type Profile struct {
	Token, Username, Password string

	// URL is empty unless the profile's environment has an endpoint for the product "cloud".
	URL string
	// HasOnlyLocations says that URL is empty although there are such endpoints, because each is for one location.
	HasOnlyLocations bool
	// CertificateAuthority holds PEM certificates to trust.
	CertificateAuthority string
	SkipTLSVerify        bool
}

// file holds the fields that concern the Cloud API. The others belong to other products, and are ignored.
type file struct {
	CurrentProfile string `yaml:"currentProfile"`
	Profiles       []struct {
		Name, Environment string
		Credentials       struct{ Token, Username, Password string }
	}
	Environments []environment
}

type environment struct {
	Name                string
	CertificateAuthData string `yaml:"certificateAuthData"`
	Products            []struct {
		Name      string
		Endpoints []endpoint
	}
}

type endpoint struct {
	Name, Location      string
	SkipTLSVerify       bool   `yaml:"skipTlsVerify"`
	CertificateAuthData string `yaml:"certificateAuthData"`
}

// DefaultPath returns the first file that exists where the vendor's SDKs, its
// Terraform provider and ionosctl keep theirs. It returns "" if there is none.
func DefaultPath() string {
	var paths []string
	if home, err := os.UserHomeDir(); err == nil {
		paths = append(paths, filepath.Join(home, ".ionos", "config"), filepath.Join(home, ".ionos", "config.yaml"))
	}
	if dir, err := os.UserConfigDir(); err == nil {
		paths = append(paths, filepath.Join(dir, "ionosctl", "config.yaml"))
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return path
		}
	}
	return ""
}

// Load reads a profile. An empty name means the file's currentProfile, or else its only profile.
// No error quotes a value from the file, other than the names of profiles and environments.
func Load(path, name string) (Profile, error) {
	f, err := read(path)
	if err != nil {
		return Profile{}, err
	}
	name = cmp.Or(name, f.CurrentProfile)
	var names []string
	for _, p := range f.Profiles {
		names = append(names, p.Name)
		isOnly := name == "" && len(f.Profiles) == 1
		if isOnly || (name != "" && sameName(p.Name, name)) {
			profile := Profile{Token: strings.TrimSpace(p.Credentials.Token), Username: p.Credentials.Username, Password: p.Credentials.Password}
			f.addEndpoint(&profile, p.Environment)
			return profile, nil
		}
	}
	switch {
	case len(names) == 0:
		return Profile{}, errors.New("it has no profiles")
	case name == "":
		return Profile{}, fmt.Errorf("it has no currentProfile: set that, or IONOS_CURRENT_PROFILE, to one of %q", names)
	}
	return Profile{}, fmt.Errorf("it has no profile %q, only %q", name, names)
}

func sameName(a, b string) bool { return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b)) }

// addEndpoint fills in the first endpoint of the Cloud API that is tied to no location. As in the
// vendor's SDKs, a profile that names no environment takes it from any.
func (f *file) addEndpoint(profile *Profile, environmentName string) {
	for _, env := range f.Environments {
		if environmentName != "" && !sameName(env.Name, environmentName) {
			continue
		}
		if environmentName != "" {
			profile.CertificateAuthority = env.CertificateAuthData
		}
		if e, ok := env.cloudEndpoint(); ok {
			profile.URL = e.Name
			profile.SkipTLSVerify = e.SkipTLSVerify
			profile.CertificateAuthority = cmp.Or(e.CertificateAuthData, env.CertificateAuthData)
			profile.HasOnlyLocations = false
			return
		}
		profile.HasOnlyLocations = profile.HasOnlyLocations || len(env.cloudEndpoints()) > 0
	}
}

func (env environment) cloudEndpoints() []endpoint {
	var all []endpoint
	for _, product := range env.Products {
		if sameName(product.Name, "cloud") {
			all = append(all, product.Endpoints...)
		}
	}
	return all
}

func (env environment) cloudEndpoint() (endpoint, bool) {
	for _, e := range env.cloudEndpoints() {
		if e.Location == "" {
			return e, true
		}
	}
	return endpoint{}, false
}

var yamlLine = regexp.MustCompile(`line \d+`)

func read(path string) (*file, error) {
	source, err := os.Open(expandHome(path))
	if err != nil {
		return nil, errors.Unwrap(err) // The caller names the path.
	}
	defer func() { _ = source.Close() }()
	text, err := io.ReadAll(io.LimitReader(source, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileBytes {
		return nil, errors.New("it is larger than 1 MiB")
	}
	f := &file{}
	if err := yaml.Unmarshal(text, f); err != nil {
		// The parser's message can quote the file, and so a secret. Only its line number is kept.
		return nil, fmt.Errorf("%s is not YAML in the layout that ionosctl writes", cmp.Or(yamlLine.FindString(err.Error()), "it"))
	}
	return f, nil
}

// expandHome does what a shell would have done with a leading "~/".
func expandHome(path string) string {
	below, hasTilde := strings.CutPrefix(path, "~/")
	home, err := os.UserHomeDir()
	if !hasTilde || err != nil {
		return path
	}
	return filepath.Join(home, below)
}
