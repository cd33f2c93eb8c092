package osconfig

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// settings are the keys of one cloud, those of its auth section among them, under their current names.
// OS_PROJECT_NAME, tenant_name and auth.project-name are all project_name.
type settings map[string]*yaml.Node

// formerNames maps the parts of names that have changed to what they are now.
var formerNames = strings.NewReplacer(
	"tenant_", "project_",
	"auth_token", "token",
	"auth_plugin", "auth_type",
	"endpoint_type", "interface",
	"user_name", "username",
	"userid", "user_id",
	"bare_metal_", "baremetal_",
)

// env returns a variable without the carriage return that an openrc file from Windows leaves on it.
func env(name string) string { return strings.TrimRight(os.Getenv(name), "\r\n") }

// newSettings renames the keys. Where a setting is given under two names, the current one wins.
func newSettings(values map[string]yaml.Node) settings {
	s := settings{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value := values[key]
		node := &value
		if node.Kind == yaml.AliasNode {
			node = node.Alias
		}
		name := formerNames.Replace(strings.ReplaceAll(key, "-", "_"))
		if node.ShortTag() != "!!null" && (name == key || s[name] == nil) {
			s[name] = node
		}
	}
	return s
}

func scalar(text string) yaml.Node {
	return yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

// settingsFromEnv returns the OS_* variables that are not empty.
func settingsFromEnv() settings {
	values := map[string]yaml.Node{}
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		key, ok := strings.CutPrefix(name, "OS_")
		if ok && env(name) != "" {
			values[strings.ToLower(key)] = scalar(env(name))
		}
	}
	delete(values, "cloud") // OS_CLOUD selects an entry, whereas an entry's key "cloud" names its profile.
	return newSettings(values)
}

// settingsFromYAML reads an entry, a profile or the values of a region. A node that is zero gives no settings.
func settingsFromYAML(node yaml.Node) (settings, error) {
	var top, auth map[string]yaml.Node
	if err := node.Decode(&top); err != nil {
		return nil, withoutValues(err)
	}
	section := top["auth"]
	if err := section.Decode(&auth); err != nil {
		return nil, withoutValues(err)
	}
	return merged(newSettings(auth), newSettings(top)), nil
}

// merged returns all the layers in one. Each overrides those before it.
func merged(layers ...settings) settings {
	all := settings{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

// text returns the first of these settings that is not empty, as it was typed. So a password of 007 keeps its zeros.
func (s settings) text(names ...string) string {
	for _, name := range names {
		if node := s[name]; node != nil && node.Value != "" {
			return node.Value
		}
	}
	return ""
}

// flag returns a setting that is true or false, in any of YAML 1.1's spellings.
func (s settings) flag(name string, fallback bool) (bool, error) {
	switch strings.ToLower(s.text(name)) {
	case "":
		return fallback, nil
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%s must be true or false, not %q", name, s.text(name))
}

// url returns a setting with each {name} replaced by that setting, as in https://{region_name}.example.com.
func (s settings) url(names ...string) string {
	url := strings.TrimSpace(s.text(names...))
	for _, name := range []string{"region_name", "project_id", "project_name"} {
		url = strings.ReplaceAll(url, "{"+name+"}", s.text(name))
	}
	return url
}

// checkShapes refuses a list or a mapping in a setting that decides who logs in, or where. It would read as absent.
func (s settings) checkShapes() error {
	endings := []string{"_id", "_name", "_url", "auth_type", "endpoint", "endpoint_override", "interface", "password", "secret", "token", "username", "cert"}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		matters := slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
		if matters && s[name].Kind != yaml.ScalarNode {
			return fmt.Errorf("%s must be one value: put it in quotes if it starts with [ or {", name)
		}
	}
	return nil
}
