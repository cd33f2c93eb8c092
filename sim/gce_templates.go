package sim

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// gceImageLink is all that the API itself takes. Shorthands are the client's to resolve.
var gceImageLink = regexp.MustCompile(`^(?:(?:https://\w+\.googleapis\.com/compute/\w+/)?projects/([^/]+)/)?(global/images/(?:family/)?[^/]+)$`)

func (g *GCE) insertTemplate(c *call) reply {
	template, err := parseJSONObject(c.body)
	if err != nil {
		return gceStatusError(http.StatusBadRequest, err.Error())
	}
	name := jsonField[string](template, "name")
	if !gceName.MatchString(name) {
		return gceInvalid("resource.name", name, "Must be a match of regex '"+gceName.String()+"'")
	}
	path := g.path(c) + "/" + name
	if _, exists := g.resources[path].latest(); exists {
		return gceError(http.StatusConflict, "alreadyExists", fmt.Sprintf("The resource '%s' already exists", path))
	}
	properties := jsonField[jsonObject](template, "properties")
	disks := jsonField[[]any](properties, "disks")
	if len(disks) == 0 {
		return gceInvalid("resource.properties.disks", "", "At least one disk must be specified.")
	}
	project := strings.Split(path, "/")[1]
	for i, disk := range disks {
		if refusal := g.completeDisk(project, i, disk); refusal != nil {
			return *refusal
		}
	}
	slices.Reverse(disks) // the real API keeps no order either
	for i, v := range jsonField[[]any](properties, "networkInterfaces") {
		if nic, ok := v.(jsonObject); ok {
			fillJSON(nic, jsonObject{"kind": "compute#networkInterface", "name": fmt.Sprint("nic", i), "network": "global/networks/default"})
			if network := jsonField[string](nic, "network"); strings.HasPrefix(network, "global/") {
				nic["network"] = gceLinks + "projects/" + project + "/" + network
			}
		}
	}
	fillJSON(properties, jsonObject{"scheduling": jsonObject{"automaticRestart": true, "onHostMaintenance": "MIGRATE"}})
	return g.operate(c, "insert", path, func() { g.resources.at(path).set(g.s, g.stamp(template, "instanceTemplate", path)) })
}

// completeDisk checks a template's disk and fills in its defaults. The image stays as it was sent.
func (g *GCE) completeDisk(project string, i int, v any) *reply {
	field := fmt.Sprintf("resource.properties.disks[%d]", i)
	disk, ok := v.(jsonObject)
	if !ok {
		return new(gceInvalid(field, v, "It must be an object."))
	}
	if ref := jsonField[string](disk["initializeParams"], "sourceImage"); ref != "" {
		field += ".initializeParams.sourceImage"
		link := gceImageLink.FindStringSubmatch(ref)
		if link == nil {
			return new(gceInvalid(field, ref, "The URL is malformed."))
		}
		if _, ok := g.image("projects/" + cmp.Or(g.projectIDs[link[1]], link[1], project) + "/" + link[2]); !ok {
			return new(gceInvalid(field, ref, "The referenced image resource cannot be found."))
		}
	}
	fillJSON(disk, jsonObject{
		"kind": "compute#attachedDisk", "index": i, "deviceName": fmt.Sprint("persistent-disk-", i),
		"type": "PERSISTENT", "mode": "READ_WRITE", "boot": false, "autoDelete": false,
	})
	return nil
}

func (g *GCE) deleteTemplate(c *call) reply {
	path := g.path(c)
	if _, exists := g.resources[path].latest(); !exists {
		return gceNotFound(path)
	}
	return g.operate(c, "delete", path, func() { g.resources.drop(g.s, path) })
}
