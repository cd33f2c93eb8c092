package sim

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
)

// GCEImage is an image to seed.
type GCEImage struct {
	Project, Name, Family string
	Deprecated            string // "", DEPRECATED, OBSOLETE or DELETED
}

// AddImage publishes an image. A family's head is the last one added that is not deprecated.
func (g *GCE) AddImage(image GCEImage) {
	defer g.s.lock()()
	images := "projects/" + image.Project + "/global/images/"
	path, resource := images+image.Name, jsonObject{"status": "READY"}
	if image.Family != "" {
		family := images + "family/" + image.Family
		resource["family"], g.families[family] = image.Family, append(g.families[family], path)
	}
	if image.Deprecated != "" {
		resource["deprecated"] = jsonObject{"state": image.Deprecated}
	}
	g.resources.at(path).seed(g.stamp(resource, "image", path))
}

// image returns the image at path, or the head of the family there.
func (g *GCE) image(path string) (jsonObject, bool) {
	for _, member := range slices.Backward(g.families[path]) {
		if image, ok := g.resources[member].latest(); ok && image["deprecated"] == nil {
			return image, true
		}
	}
	return g.resources[path].latest()
}

func (g *GCE) getFamily(c *call) reply {
	if head, ok := g.image(g.path(c)); ok {
		return reply{status: http.StatusOK, body: head}
	}
	return gceNotFound(g.path(c))
}

// GCEDisk is a disk to seed.
type GCEDisk struct {
	Project, Zone, Name string
	SizeGB              int    // default 10
	Image               string // projects/P/global/images/[family/]NAME, or "" for a blank disk
}

// AddDisk creates a disk. Like a real one, it records the concrete image that a
// family stands for at this moment.
func (g *GCE) AddDisk(disk GCEDisk) {
	defer g.s.lock()()
	zone := "projects/" + disk.Project + "/zones/" + disk.Zone
	resource := jsonObject{
		"status": "READY", "zone": gceLinks + zone, "type": gceLinks + zone + "/diskTypes/pd-standard",
		"sizeGb": strconv.Itoa(cmp.Or(disk.SizeGB, 10)),
	}
	if image, ok := g.image(disk.Image); ok {
		resource["sourceImage"], resource["sourceImageId"] = image["selfLink"], image["id"]
	} else if disk.Image != "" {
		resource["sourceImage"] = gceLinks + disk.Image
	}
	path := zone + "/disks/" + disk.Name
	g.resources.at(path).seed(g.stamp(resource, "disk", path))
}
