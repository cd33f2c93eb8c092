// Package osconfig reads clouds.yaml and the OS_* variables as the openstack command does.
// docs/openstack-login.md lists the settings, and where the two differ.
package osconfig

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/steady-sdk/steady/internal/rest"
)

// Load returns the entry of this name or, if name is empty, OS_CLOUD's. With neither, it returns what the
// variables describe, which is the zero Cloud if they describe none. Its errors hold no secret, and match
// ErrInvalid.
func Load(name string) (Cloud, error) {
	variables := settingsFromEnv()
	name = strings.TrimSpace(cmp.Or(name, env("OS_CLOUD")))
	var cloud Cloud
	var err error
	source := "OS_* variables"
	switch {
	case name == "" && !describesCloud(variables):
		return Cloud{}, nil
	case name == "", name == cmp.Or(env("OS_CLOUD_NAME"), "envvars"):
		cloud, err = cloudFromVariables(variables)
	default:
		source = fmt.Sprintf("cloud %q", name)
		cloud, err = cloudFromEntry(name, variables)
	}
	if err != nil {
		return Cloud{}, rest.Invalid(source, "%s", rest.Printable(err.Error()))
	}
	return cloud, nil
}

func describesCloud(variables settings) bool {
	return variables.text("auth_url", "auth_type", "endpoint", "baremetal_endpoint_override", "network_endpoint_override") != ""
}

func cloudFromVariables(variables settings) (Cloud, error) {
	if variables.text("auth_url", "auth_type") == "" {
		none := scalar("none") // The services' URLs alone are a cloud with no Keystone.
		variables["auth_type"] = &none
	}
	return newCloud(variables)
}

// cloudFromEntry lays the entry over its profile, secure.yaml over that, then the region's values, and last the variables.
func cloudFromEntry(name string, variables settings) (Cloud, error) {
	entry, err := readEntry(name)
	if err != nil {
		return Cloud{}, err
	}
	profile, err := readProfile(entry.text("profile", "cloud"))
	if err != nil {
		return Cloud{}, err
	}
	if entry["region_name"] != nil {
		delete(profile, "regions")
	}
	entry = merged(profile, entry)

	// The openstack command reads these only where no entry is used.
	delete(variables, "insecure")
	delete(variables, "verify")
	if !isOtherCloud(entry, variables) {
		return cloudInRegion(entry, variables)
	}
	cloud, err := cloudInRegion(entry, nil)
	if err != nil {
		return Cloud{}, fmt.Errorf("%w. No variable counts, because OS_AUTH_URL names another cloud", err)
	}
	return cloud, nil
}

func cloudInRegion(entry, variables settings) (Cloud, error) {
	region, err := readRegion(entry, variables.text("region_name"))
	if err != nil {
		return Cloud{}, err
	}
	return newCloud(merged(entry, region, variables))
}

func readEntry(name string) (settings, error) {
	clouds, err := findFile("clouds", env("OS_CLIENT_CONFIG_FILE"))
	if err != nil {
		return nil, err
	}
	secure, err := findFile("secure", env("OS_CLIENT_SECURE_FILE"))
	if err != nil {
		return nil, err
	}
	var layers []settings
	for _, f := range []*file{clouds, secure} {
		node, ok := f.Clouds[name]
		if !ok {
			continue
		}
		layer, err := settingsFromYAML(node)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.path, err)
		}
		layers = append(layers, layer)
	}
	switch {
	case len(layers) > 0:
		return merged(layers...), nil
	case clouds.path == "":
		return nil, fmt.Errorf("there is no readable clouds.yaml in %s", strings.Join(slices.Compact(searchPath()), ", "))
	}
	return nil, fmt.Errorf("it is not in %s, which has %q", clouds.path, slices.Sorted(maps.Keys(clouds.Clouds)))
}

func readProfile(name string) (settings, error) {
	if name == "" {
		return nil, nil
	}
	public, err := findFile("clouds-public", "")
	if err != nil {
		return nil, err
	}
	node, ok := public.Profiles[name]
	if !ok {
		return nil, fmt.Errorf("its profile %q is in no clouds-public.yaml, and steady has none built in: copy the profile's settings into the entry", name)
	}
	profile, err := settingsFromYAML(node)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", public.path, err)
	}
	return profile, nil
}

// isOtherCloud tells whether the variables come from the openrc file of another cloud than the
// entry's. Mixing the two would send the secret of one cloud to the other.
func isOtherCloud(entry, variables settings) bool {
	theirs := variables.url("auth_url")
	if theirs == "" {
		return false
	}
	region, err := readRegion(entry, variables.text("region_name"))
	if err != nil {
		region, _ = readRegion(entry, "") // If this fails too, the caller's own reading of the region will say so.
	}
	own := merged(entry, region)
	if own.text("auth_url") == "" {
		return hasNoLogin(own)
	}
	return origin(own.url("auth_url")) != origin(theirs)
}

func origin(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}
	return strings.ToLower(parsed.Scheme + "://" + parsed.Host)
}

// region is an item of an entry's list of regions: a name, or a name with values.
type region struct {
	Name   string    `yaml:"name"`
	Values yaml.Node `yaml:"values"`
}

// UnmarshalYAML implements [yaml.Unmarshaler].
func (r *region) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		r.Name = node.Value
		return nil
	}
	type fields region
	return node.Decode((*fields)(r))
}

// readRegion returns the name and the values of the wanted region, or of the entry's first if wanted is empty.
func readRegion(entry settings, wanted string) (settings, error) {
	list := cmp.Or(entry["regions"], entry["region_name"])
	if list == nil || (list.Kind == yaml.ScalarNode && entry["regions"] == nil) {
		first, _, _ := strings.Cut(entry.text("region_name"), ",")
		return regionSettings(region{Name: cmp.Or(wanted, first)})
	}
	var regions []region
	if err := list.Decode(&regions); err != nil {
		return nil, errors.New("regions must be a list, whose items are a name, or have a name and values")
	}
	var names []string
	for _, r := range regions {
		if wanted == "" || r.Name == wanted {
			return regionSettings(r)
		}
		names = append(names, r.Name)
	}
	if len(regions) == 0 {
		return regionSettings(region{Name: wanted})
	}
	return nil, fmt.Errorf("OS_REGION_NAME is %q, and its regions are %q", wanted, names)
}

func regionSettings(r region) (settings, error) {
	values, err := settingsFromYAML(r.Values)
	if err != nil {
		return nil, fmt.Errorf("the values of the region %q: %w", r.Name, err)
	}
	name := scalar(r.Name)
	values["region_name"] = &name
	return values, nil
}
