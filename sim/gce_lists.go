package sim

import (
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const gceMaxResults = 500

// The simulator knows two forms of filter: name = NAME, and FIELD eq "REGEXP".
var (
	gceNameFilter   = regexp.MustCompile(`^\(?(name) ?= ?"?([-a-z0-9]+)"?\)?$`)
	gceRegexpFilter = regexp.MustCompile(`^(\w+) eq "([^"]*)"$`)
)

// gceFilter returns the test that a filter stands for, or nil if the simulator cannot read it.
func gceFilter(filter string) func(jsonObject) bool {
	if filter == "" {
		return func(jsonObject) bool { return true }
	}
	parts := gceNameFilter.FindStringSubmatch(filter)
	if parts == nil {
		parts = gceRegexpFilter.FindStringSubmatch(filter)
	}
	if parts == nil {
		return nil
	}
	pattern, err := regexp.Compile("^(?:" + parts[2] + ")$")
	if err != nil {
		return nil
	}
	return func(resource jsonObject) bool { return pattern.MatchString(jsonField[string](resource, parts[1])) }
}

// list answers with a page of the collection that the request names.
func (g *GCE) list(kind string) handler {
	return func(c *call) reply {
		collection := g.path(c)
		return g.listPage(c, g.resources, kind, collection+"/*", func(items []jsonObject) any { return items })
	}
}

// listAllSubnetworks answers with a page of a project's subnetworks, grouped by region.
func (g *GCE) listAllSubnetworks(c *call) reply {
	project := strings.TrimSuffix(g.path(c), "/aggregated/subnetworks")
	return g.listPage(c, g.resources, "subnetworkAggregatedList", project+"/regions/*/subnetworks/*", func(items []jsonObject) any {
		regions := jsonObject{}
		for _, item := range items {
			region := "regions/" + path.Base(jsonField[string](item, "region"))
			regions[region] = jsonObject{"subnetworks": append(jsonField[[]any](regions[region], "subnetworks"), item)}
		}
		return regions
	})
}

// listPage pages through the resources whose paths match pattern. A page's token is the path before it.
func (g *GCE) listPage(c *call, store jsonStore, kind, pattern string, shape func([]jsonObject) any) reply {
	filter := c.query.Get("filter")
	passes := gceFilter(filter)
	if passes == nil {
		return gceInvalid("filter", filter, `The simulator knows only name = NAME and FIELD eq "REGEXP".`)
	}
	size, err := strconv.Atoi(c.query.Get("maxResults"))
	if err != nil || size <= 0 || size > gceMaxResults {
		size = gceMaxResults
	}

	body := jsonObject{"kind": "compute#" + kind, "id": g.path(c), "selfLink": gceLinks + g.path(c)}
	var items []jsonObject
	last := c.query.Get("pageToken")
	for _, candidate := range slices.Sorted(maps.Keys(store)) {
		inList, _ := path.Match(pattern, candidate) // A malformed pattern matches nothing.
		if !inList || candidate <= last {
			continue
		}
		// A resource that the filter leaves out does not count as read.
		if latest, exists := store[candidate].latest(); exists && !passes(latest) {
			continue
		}
		resource, exists := store[candidate].seen(c)
		if !exists || !passes(resource) {
			continue
		}
		if len(items) == size {
			body["nextPageToken"] = last
			break
		}
		items = append(items, resource)
		last = candidate
	}
	if len(items) > 0 {
		body["items"] = shape(items)
	}
	return reply{status: http.StatusOK, body: body}
}
