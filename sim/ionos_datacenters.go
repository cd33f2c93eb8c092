package sim

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
)

// IONOSDatacenter describes a data center to seed.
type IONOSDatacenter struct {
	ID       string // By default one is made up.
	Name     string
	Location string // The default is de/fra.
}

// IONOSLAN is a network within a data center.
type IONOSLAN struct {
	ID     int
	Name   string
	Public bool
}

// ionosDatacenter is seeded, and no route changes it.
type ionosDatacenter struct {
	ionosObject[ionosDoc]
	servers, groups []*ionosOwner // oldest first
	lans            map[int]IONOSLAN
}

// AddDatacenter seeds a data center, or renames the one with that id. It returns the id.
func (a *IONOS) AddDatacenter(datacenter IONOSDatacenter) string {
	defer a.s.lock()()
	a.fillIDs(&datacenter.ID)
	d := a.ensureDatacenter(datacenter.ID, datacenter.Name)
	d.properties = ionosDoc{"name": datacenter.Name, "location": cmp.Or(datacenter.Location, "de/fra"), "version": 1}
	return d.id
}

// AddServer seeds a server without NICs, and its data center if that does not
// exist. It returns the server's id, which it makes up if id is empty.
func (a *IONOS) AddServer(datacenterID, id, name string) string {
	defer a.s.lock()()
	a.fillIDs(&datacenterID, &id)
	return a.ensureServer(datacenterID, id, name).id
}

// AddLAN seeds a LAN, or replaces the one with that id.
func (a *IONOS) AddLAN(datacenterID string, lan IONOSLAN) {
	defer a.s.lock()()
	a.ensureDatacenter(datacenterID, "").lans[lan.ID] = lan
}

func (a *IONOS) datacenter(id string) *ionosDatacenter {
	for _, d := range a.datacenters {
		if d.id == id {
			return d
		}
	}
	return nil
}

func (a *IONOS) ensureDatacenter(id, name string) *ionosDatacenter {
	if d := a.datacenter(id); d != nil {
		return d
	}
	d := &ionosDatacenter{lans: map[int]IONOSLAN{}, ionosObject: ionosObject[ionosDoc]{
		id: id, kind: "datacenter", path: "/datacenters/" + id, created: a.s.now,
		properties: ionosDoc{"name": name, "location": "de/fra", "version": 1},
	}}
	a.datacenters = append(a.datacenters, d)
	return d
}

func (a *IONOS) ensureServer(datacenterID, id, name string) *ionosOwner {
	d := a.ensureDatacenter(datacenterID, "")
	if server := a.servers[d.path+"/servers/"+id]; server != nil {
		return server
	}
	server := a.newOwner(&ionosServerKind, d.path, id, ionosDoc{
		"name": name, "cores": 1, "ram": 1024, "availabilityZone": "AUTO", "vmState": "RUNNING", "type": "ENTERPRISE",
	})
	server.seed(a.s)
	a.servers[server.path] = server
	d.servers = append(d.servers, server)
	return server
}

func (a *IONOS) inDatacenter(h func(*ionosCall, *ionosDatacenter) reply) ionosHandler {
	return func(c *ionosCall) reply {
		d := a.datacenter(c.PathValue("dc"))
		if d == nil {
			return ionosError(http.StatusNotFound, "")
		}
		return h(c, d)
	}
}

func (a *IONOS) inServer(h func(*ionosCall, *ionosOwner, ionosVersion[ionosDoc]) reply) ionosHandler {
	return a.inDatacenter(func(c *ionosCall, d *ionosDatacenter) reply {
		server := a.servers[d.path+"/servers/"+c.PathValue("server")]
		if server == nil {
			return ionosError(http.StatusNotFound, "")
		}
		return h(c, server, c.view(server).version)
	})
}

func (a *IONOS) listDatacenters(c *ionosCall) reply {
	var items []ionosItem
	for _, d := range a.datacenters {
		if c.filter("name", ionosName(d.properties)) {
			items = append(items, ionosItem{d.kind, d.path, func(depth int) ionosDoc { return d.renderDeep(c, depth) }})
		}
	}
	return a.page(c, items)
}

func (a *IONOS) getDatacenter(c *ionosCall, d *ionosDatacenter) reply {
	return ionosFound(c, d.renderDeep(c, c.depth), d.created)
}

func (a *IONOS) listServers(c *ionosCall, d *ionosDatacenter) reply {
	return a.page(c, c.items(c.filterByName(d.servers)))
}

func (a *IONOS) listLANs(c *ionosCall, d *ionosDatacenter) reply {
	return a.page(c, d.lanItems(c))
}

func (a *IONOS) getLAN(c *ionosCall, d *ionosDatacenter) reply {
	for _, item := range d.lanItems(c) {
		if item.path == c.path {
			return ionosFound(c, item.render(c.depth), d.created)
		}
	}
	return ionosError(http.StatusNotFound, "")
}

func (d *ionosDatacenter) renderDeep(c *ionosCall, depth int) ionosDoc {
	doc := d.render(c, ionosVersion[ionosDoc]{state: "AVAILABLE", modified: d.created}, d.properties)
	doc["entities"] = ionosDoc{
		"servers":        c.children(d.path+"/servers", depth, func() []ionosItem { return c.items(d.servers) }),
		"securitygroups": c.children(d.path+"/securitygroups", depth, func() []ionosItem { return c.items(d.groups) }),
		"lans":           c.children(d.path+"/lans", depth, func() []ionosItem { return d.lanItems(c) }),
	}
	return doc
}

func (d *ionosDatacenter) lanItems(c *ionosCall) []ionosItem {
	var items []ionosItem
	for _, id := range slices.Sorted(maps.Keys(d.lans)) {
		lan := ionosObject[ionosDoc]{kind: "lan", path: d.path + "/lans/" + strconv.Itoa(id), created: d.created}
		onLAN := func() []ionosItem {
			return c.items(d.nicsWhere(func(nic *ionosOwner) bool { return c.view(nic).version.properties["lan"] == float64(id) }))
		}
		items = append(items, ionosItem{lan.kind, lan.path, func(depth int) ionosDoc {
			properties := ionosDoc{"name": d.lans[id].Name, "public": d.lans[id].Public}
			doc := lan.render(c, ionosVersion[ionosDoc]{state: "AVAILABLE", modified: d.created}, properties)
			doc["entities"] = ionosDoc{"nics": c.children(lan.path+"/nics", depth, onLAN)}
			return doc
		}})
	}
	return items
}

func (d *ionosDatacenter) nicsWhere(keep func(*ionosOwner) bool) []*ionosOwner {
	var nics []*ionosOwner
	for _, server := range d.servers {
		for _, nic := range server.nics {
			if keep(nic) {
				nics = append(nics, nic)
			}
		}
	}
	return nics
}
