package gce

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// networkLink returns projects/P/global/networks/NAME for any spelling of a network.
func (a *api) networkLink(project, ref string) (string, error) {
	parts := strings.Split(a.relativeLink(ref), "/")
	if len(parts) > 2 && parts[0] == "projects" {
		project, parts = parts[1], parts[2:]
	}
	name := parts[len(parts)-1]
	known := true
	switch {
	case len(parts) == 1:
	case len(parts) == 2:
		project = parts[0]
	default:
		known = slices.Equal(parts, []string{"global", "networks", name})
	}
	if !known || checkProject(project) != nil || checkNameOrID("network", name) != nil {
		return "", rest.Invalid("network", "%.200q is not a network: want NAME, PROJECT/NAME or a Compute Engine link", ref)
	}
	return strings.Join(global(project, "networks", name), "/"), nil
}

// spellNetwork is networkLink for comparisons. It leaves a text that it cannot read as it is.
func (a *api) spellNetwork(project, ref string) string {
	link, err := a.networkLink(project, ref)
	if err != nil {
		return ref
	}
	return link
}

// subnetworkRef names a subnetwork. Its region is empty if only a name was given.
type subnetworkRef struct{ project, region, name string }

func (r subnetworkRef) String() string {
	return fmt.Sprintf("projects/%s/regions/%s/subnetworks/%s", r.project, r.region, r.name)
}

func (a *api) parseSubnetwork(project, ref string) (subnetworkRef, error) {
	parts := strings.Split(a.relativeLink(ref), "/")
	if len(parts) == 6 && parts[0] == "projects" {
		project, parts = parts[1], parts[2:]
	}
	var parsed subnetworkRef
	switch {
	case len(parts) == 1:
		parsed = subnetworkRef{project, "", parts[0]}
	case len(parts) == 2:
		parsed = subnetworkRef{project, parts[0], parts[1]}
	case len(parts) == 3:
		parsed = subnetworkRef{parts[0], parts[1], parts[2]}
	case len(parts) == 4 && parts[0] == "regions" && parts[2] == "subnetworks":
		parsed = subnetworkRef{project, parts[1], parts[3]}
	}
	regionIsValid := len(parts) == 1 || checkName("region", parsed.region) == nil
	if !regionIsValid || checkProject(parsed.project) != nil || checkNameOrID("subnetwork", parsed.name) != nil {
		return parsed, rest.Invalid("subnetwork",
			"%.200q is not a subnetwork: want NAME, REGION/NAME, PROJECT/REGION/NAME or a Compute Engine link", ref)
	}
	return parsed, nil
}

// sameSubnetwork needs no look-up: a bare name equals the project's subnetwork of that name in any region.
func (a *api) sameSubnetwork(project, x, y string) bool {
	first, firstErr := a.parseSubnetwork(project, x)
	second, secondErr := a.parseSubnetwork(project, y)
	if firstErr != nil || secondErr != nil {
		return x == y
	}
	if first.region == "" || second.region == "" {
		first.region = second.region
	}
	return first == second
}

// subnetworkLink returns the link for any spelling of a subnetwork. A bare name
// is looked up, within network if that link is not empty.
func (a *api) subnetworkLink(ctx context.Context, project, ref, network string) (string, error) {
	parsed, err := a.parseSubnetwork(project, ref)
	if err != nil || parsed.region != "" {
		return parsed.String(), err
	}
	list := func(ctx context.Context) ([]subnetwork, error) {
		return rest.Collect(a.subnetworksNamed(ctx, project, parsed.name).All())
	}
	found, err := resilient.ReadConsistent(ctx, a.SingleRead(), list, nil)
	if err != nil {
		return "", fmt.Errorf("look up subnetwork %q: %w", ref, resilient.HideNotFound(err))
	}
	var links []string
	for _, subnetwork := range found {
		if network == "" || lastSegment(subnetwork.Network) == lastSegment(network) {
			links = append(links, a.relativeLink(subnetwork.SelfLink))
		}
	}
	slices.Sort(links)
	switch len(links) {
	case 0:
		return "", rest.Invalid("subnetwork", "project %s has no subnetwork %q that fits", project, ref)
	case 1:
		return links[0], nil
	}
	return "", rest.Invalid("subnetwork", "several are named %q, so write REGION/NAME: %q", ref, links)
}

type subnetwork struct {
	Name     string `json:"name"`
	Network  string `json:"network"`
	SelfLink string `json:"selfLink"`
}

// subnetworksByRegion are the items of an aggregated list.
type subnetworksByRegion map[string]struct {
	Subnetworks []subnetwork `json:"subnetworks"`
}

func (regions subnetworksByRegion) all() []subnetwork {
	var all []subnetwork
	for _, region := range regions {
		all = append(all, region.Subnetworks...)
	}
	return all
}

// subnetworksNamed lists GET /projects/{project}/aggregated/subnetworks.
func (a *api) subnetworksNamed(ctx context.Context, project, name string) rest.Listing[subnetwork] {
	path := []string{"projects", project, "aggregated", "subnetworks"}
	return rest.Listing[subnetwork]{
		Name:    "the subnetwork list",
		Pages:   pages(ctx, a, path, fmt.Sprintf("name = %q", name), subnetworksByRegion.all),
		ID:      func(s subnetwork) string { return s.SelfLink },
		Matches: func(s subnetwork) bool { return s.Name == name },
	}
}
