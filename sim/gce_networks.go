package sim

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// The API takes only links, whole or partial. Bare names are the client's to resolve.
var (
	gceNetworkLink    = regexp.MustCompile(`^(?:(?:https://\w+\.googleapis\.com/compute/\w+/)?projects/([^/]+)/)?(global/networks/[^/]+)$`)
	gceSubnetworkLink = regexp.MustCompile(`^(?:(?:https://\w+\.googleapis\.com/compute/\w+/)?projects/([^/]+)/)?(regions/[^/]+/subnetworks/[^/]+)$`)
)

// AddSubnetwork creates a subnetwork of the project's network with the given name.
func (g *GCE) AddSubnetwork(project, region, name, network string) {
	defer g.s.lock()()
	location := "projects/" + project + "/regions/" + region
	path := location + "/subnetworks/" + name
	subnetwork := jsonObject{"region": gceLinks + location, "network": gceLinks + "projects/" + project + "/global/networks/" + network}
	g.resources.at(path).seed(g.stamp(subnetwork, "subnetwork", path))
}

// completeInterface checks a template's network interface, spells out its links and fills in its defaults.
func (g *GCE) completeInterface(project string, i int, v any) *reply {
	field := fmt.Sprintf("resource.properties.networkInterfaces[%d]", i)
	nic, ok := v.(jsonObject)
	if !ok {
		return new(gceInvalid(field, v, "It must be an object."))
	}
	for _, link := range []struct {
		key     string
		pattern *regexp.Regexp
	}{{"network", gceNetworkLink}, {"subnetwork", gceSubnetworkLink}} {
		ref := jsonField[string](nic, link.key)
		if ref == "" {
			continue
		}
		match := link.pattern.FindStringSubmatch(ref)
		if match == nil {
			return new(gceInvalid(field+"."+link.key, ref, "The URL is malformed."))
		}
		nic[link.key] = gceLinks + "projects/" + cmp.Or(match[1], project) + "/" + match[2]
	}

	subnetwork, _ := g.resources[strings.TrimPrefix(jsonField[string](nic, "subnetwork"), gceLinks)].latest()
	network := cmp.Or(jsonField[string](subnetwork, "network"), gceLinks+"projects/"+project+"/global/networks/default")
	fillJSON(nic, jsonObject{"kind": "compute#networkInterface", "name": fmt.Sprint("nic", i), "network": network})
	dropEmptyList(nic, "accessConfigs")
	for _, v := range jsonField[[]any](nic, "accessConfigs") {
		if config, ok := v.(jsonObject); ok {
			fillJSON(config, jsonObject{"kind": "compute#accessConfig", "type": "ONE_TO_ONE_NAT", "name": "external-nat", "networkTier": "PREMIUM"})
		}
	}
	return nil
}
