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
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 1 << 20

// Profile is what one profile says about the Cloud API.
type Profile struct {
	Token, Username, Password string

	// URL is the endpoint that the profile gives for the product "cloud", for all locations. It may be empty.
	URL string

	endpoints []Endpoint // The profile's credentials are for these, and for no other.
	problem   error      // It says why there are no endpoints.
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
			profile.URL, profile.endpoints, profile.problem = f.endpointsOf(p.Environment)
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
	text, _, err = transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), text)
	if err != nil {
		return nil, fmt.Errorf("%w: save it as UTF-8", err)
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
