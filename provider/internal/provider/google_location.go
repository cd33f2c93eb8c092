package provider

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// gceDefaults holds the provider's "project" and "region", for resources that name none.
type gceDefaults map[string]string

func (s *settings) gceDefaults() gceDefaults {
	zone := setting(types.StringNull(), "GOOGLE_ZONE", "GCLOUD_ZONE", "CLOUDSDK_COMPUTE_ZONE")
	regionOfZone := zone[:max(0, strings.LastIndex(zone, "-"))]
	return gceDefaults{
		"project": setting(s.GCEProject, "GOOGLE_PROJECT", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT", "CLOUDSDK_CORE_PROJECT"),
		"region":  cmp.Or(setting(s.GCERegion, "GOOGLE_REGION", "GCLOUD_REGION", "CLOUDSDK_COMPUTE_REGION"), regionOfZone),
	}
}

// fill returns a copy of the attributes that has the defaults where they have no value.
func (d gceDefaults) fill(a steadytf.Attributes) steadytf.Attributes {
	filled := maps.Clone(a)
	for name, value := range d {
		if filled[name] == nil {
			filled[name] = value
		}
	}
	return filled
}

// planLocation plans the project or region: the configuration's, or else the provider's,
// or else the state's. Another one than the state's forces a replacement.
func planLocation(c *steadytf.Call[*clients], names ...string) error {
	for _, name := range names {
		byDefault := cmp.Or(c.Client.gceDefaults[name], c.Prior.Text(name))
		switch {
		case c.Config[name] == "":
			return fmt.Errorf("%s is empty: give one, or leave it out", name)
		case c.Config[name] != nil:
			c.Attributes[name] = c.Config[name]
		case byDefault != "":
			c.Attributes[name] = byDefault
		case c.Client.gceDefaults == nil:
			c.Attributes[name] = drift.Unknown
		default:
			return errNoLocation(name)
		}
		replaceIfMoved(c, name)
	}
	return nil
}

// replaceIfMoved forces a replacement if an attribute names another place than before. A link equals its last segment.
func replaceIfMoved(c *steadytf.Call[*clients], name string) {
	if c.Prior == nil {
		return
	}
	if lastSegment(c.Text(name)) == lastSegment(c.Prior.Text(name)) {
		c.Attributes[name] = c.Prior[name]
		return
	}
	c.RequiresReplace = append(c.RequiresReplace, name)
}

// completeLocation gives the provider's project or region to an object that was imported by a short id.
func completeLocation(c *steadytf.Call[*clients], names ...string) error {
	for _, name := range names {
		value := cmp.Or(c.Text(name), c.Client.gceDefaults[name])
		if value == "" {
			return errNoLocation(name)
		}
		c.Attributes[name] = value
	}
	return nil
}

func errNoLocation(name string) error {
	return fmt.Errorf("no %s is given: name it here, or set gce_%[1]s in the provider block, or GOOGLE_%s", name, strings.ToUpper(name))
}

// lastSegment returns the name at the end of a link.
func lastSegment(link string) string { return link[strings.LastIndex(link, "/")+1:] }

// linkSegment returns the name that follows a collection in a link, such as "regions", or "".
func linkSegment(link, collection string) string {
	segments := strings.Split(link, "/")
	i := slices.Index(segments, collection)
	if i < 0 || i == len(segments)-1 {
		return ""
	}
	return segments[i+1]
}
