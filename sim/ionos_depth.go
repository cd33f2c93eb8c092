package sim

import "slices"

// ionosView is what one call sees of a NIC, group or server. A deep reply can
// show an object many times, and that counts as one read of it.
type ionosView struct {
	version ionosVersion[ionosDoc]
	exists  bool
	groups  []*ionosOwner
	rules   []ionosItem // nil until they are asked for
}

func (c *ionosCall) view(o *ionosOwner) *ionosView {
	if view := c.views[o]; view != nil {
		return view
	}
	view := &ionosView{}
	view.version, view.exists = o.shown.seen(c.call)
	view.groups, _ = o.groups.seen(c.call)
	if c.views == nil {
		c.views = map[*ionosOwner]*ionosView{}
	}
	c.views[o] = view
	return view
}

// items returns the objects that the call sees, as members of a collection.
func (c *ionosCall) items(owners []*ionosOwner) []ionosItem {
	var items []ionosItem
	for _, o := range owners {
		if view := c.view(o); view.exists {
			items = append(items, ionosItem{o.kind, o.path, func(depth int) ionosDoc { return o.renderDeep(c, view.version, depth) }})
		}
	}
	return items
}

func ionosName(properties ionosDoc) string {
	name, _ := properties["name"].(string)
	return name
}

func (c *ionosCall) filterByName(owners []*ionosOwner) []*ionosOwner {
	return slices.DeleteFunc(slices.Clone(owners), func(o *ionosOwner) bool {
		return !c.filter("name", ionosName(c.view(o).version.properties))
	})
}

// children renders a collection within an object of the given depth. At depth 0 it has no items.
func (c *ionosCall) children(path string, depth int, items func() []ionosItem) ionosDoc {
	if depth == 0 {
		return c.collection(path, nil, -1)
	}
	return c.collection(path, items(), depth-1)
}

// renderDeep renders an object with its collections. Each collection and each of its members takes one level of depth.
func (o *ionosOwner) renderDeep(c *ionosCall, v ionosVersion[ionosDoc], depth int) ionosDoc {
	entities := ionosDoc{}
	add := func(name string, owners func() []*ionosOwner) {
		entities[name] = c.children(o.path+"/"+name, depth, func() []ionosItem { return c.items(owners()) })
	}
	isMember := func(other *ionosOwner) bool { return slices.Contains(c.view(other).groups, o) }

	if o.of == &ionosServerKind {
		add("nics", func() []*ionosOwner { return o.nics })
	} else {
		entities[o.of.rules] = c.children(o.rulesPath(), depth, func() []ionosItem { return o.ruleItems(c) })
	}
	if o.of == &ionosGroupKind {
		add("nics", func() []*ionosOwner { return o.datacenter.nicsWhere(isMember) })
		add("servers", func() []*ionosOwner {
			return slices.DeleteFunc(slices.Clone(o.datacenter.servers), func(server *ionosOwner) bool { return !isMember(server) })
		})
	} else {
		add("securitygroups", func() []*ionosOwner { return c.view(o).groups })
	}
	doc := o.render(c, v, v.properties)
	doc["entities"] = entities
	return doc
}
