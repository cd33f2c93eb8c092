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
	for i, nic := range jsonField[[]any](properties, "networkInterfaces") {
		if refusal := g.completeInterface(project, i, nic); refusal != nil {
			return *refusal
		}
	}
	completeInstanceProperties(properties)
	g.stamp(template, "instanceTemplate", path)
	return g.operate(c, "insert", template, func() { g.resources.at(path).set(g.s, template) })
}

// completeInstanceProperties fills in what the real API does, and drops empty lists as it does.
func completeInstanceProperties(properties jsonObject) {
	fillJSON(properties, jsonObject{"scheduling": jsonObject{}, "metadata": jsonObject{}})
	if scheduling := jsonField[jsonObject](properties, "scheduling"); scheduling != nil {
		stoppable := scheduling["preemptible"] == true || scheduling["provisioningModel"] == "SPOT"
		defaults := jsonObject{"automaticRestart": true, "onHostMaintenance": "MIGRATE", "preemptible": false}
		if stoppable {
			defaults = jsonObject{"automaticRestart": false, "onHostMaintenance": "TERMINATE", "preemptible": true}
		}
		fillJSON(scheduling, defaults)
	}
	if metadata := jsonField[jsonObject](properties, "metadata"); metadata != nil {
		fillJSON(metadata, jsonObject{"kind": "compute#metadata", "fingerprint": "c2ltdWxhdGU="})
		dropEmptyList(metadata, "items")
	}
	if len(jsonField[[]any](properties["tags"], "items")) == 0 {
		delete(properties, "tags")
	}
	dropEmptyList(properties, "serviceAccounts")
}

func dropEmptyList(object jsonObject, key string) {
	if len(jsonField[[]any](object, key)) == 0 {
		delete(object, key)
	}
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
	template, exists := g.resources[path].latest()
	if !exists {
		return gceNotFound(path)
	}
	return g.operate(c, "delete", template, func() { g.resources.drop(g.s, path) })
}
