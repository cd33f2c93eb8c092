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

// gceNameFilter is the one filter that the simulator knows.
var gceNameFilter = regexp.MustCompile(`^\(?name ?= ?"?([-a-z0-9]+)"?\)?$`)

// list answers with a page of the collection that the request names.
func (g *GCE) list(kind string) handler {
	return func(c *call) reply {
		collection := g.path(c)
		return g.listPage(c, kind, collection+"/*", func(items []jsonObject) any { return items })
	}
}

// listAllSubnetworks answers with a page of a project's subnetworks, grouped by region.
func (g *GCE) listAllSubnetworks(c *call) reply {
	project := strings.TrimSuffix(g.path(c), "/aggregated/subnetworks")
	return g.listPage(c, "subnetworkAggregatedList", project+"/regions/*/subnetworks/*", func(items []jsonObject) any {
		regions := jsonObject{}
		for _, item := range items {
			region := "regions/" + path.Base(jsonField[string](item, "region"))
			regions[region] = jsonObject{"subnetworks": append(jsonField[[]any](regions[region], "subnetworks"), item)}
		}
		return regions
	})
}

// listPage pages through the resources whose paths match pattern. A page's token is the path before it.
func (g *GCE) listPage(c *call, kind, pattern string, shape func([]jsonObject) any) reply {
	filter := c.query.Get("filter")
	name := gceNameFilter.FindStringSubmatch(filter)
	if filter != "" && name == nil {
		return gceInvalid("filter", filter, "The simulator filters only by name.")
	}
	size, err := strconv.Atoi(c.query.Get("maxResults"))
	if err != nil || size <= 0 || size > gceMaxResults {
		size = gceMaxResults
	}

	body := jsonObject{"kind": "compute#" + kind, "id": g.path(c), "selfLink": gceLinks + g.path(c)}
	var items []jsonObject
	last := c.query.Get("pageToken")
	for _, candidate := range slices.Sorted(maps.Keys(g.resources)) {
		inList, _ := path.Match(pattern, candidate) // A malformed pattern matches nothing.
		if !inList || candidate <= last || (name != nil && path.Base(candidate) != name[1]) {
			continue
		}
		resource, exists := g.resources[candidate].seen(c)
		if !exists {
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
