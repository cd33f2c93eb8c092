package gce

import (
	"regexp"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
)

var (
	namePattern    = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)
	idPattern      = regexp.MustCompile(`^[1-9]\d{0,19}$`)
	projectPattern = regexp.MustCompile(`^(([-a-z0-9]{1,63}\.)*[a-z]([-a-z0-9]{0,61}[a-z0-9])?:)?[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)
	googleLink     = regexp.MustCompile(`^https://([-a-z0-9]+\.)+googleapis\.com/compute/[a-z0-9]+/`)
)

func checkName(field, name string) error {
	if !namePattern.MatchString(name) {
		return rest.Invalid(field, "%.80q must be 1 to 63 lower-case letters, digits and dashes, start with a letter and not end in a dash", name)
	}
	return nil
}

// checkNameOrID is for URLs, in which a resource's numeric id can stand for its name.
func checkNameOrID(field, name string) error {
	if idPattern.MatchString(name) {
		return nil
	}
	return checkName(field, name)
}

func checkProject(project string) error {
	if !projectPattern.MatchString(project) {
		return rest.Invalid("project", "%.80q is not a project id or number", project)
	}
	return nil
}

// relativeLink drops the host and API version from a link to one of Google's hosts.
func relativeLink(link string) string { return googleLink.ReplaceAllString(link, "") }

// relativeLink also knows links to the client's own endpoint.
func (a *api) relativeLink(link string) string {
	return relativeLink(strings.TrimPrefix(link, a.BaseURL()+"/"))
}

func lastSegment(link string) string { return link[strings.LastIndexByte(link, '/')+1:] }
