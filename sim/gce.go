package sim

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// What [GCE.SeedExamples] creates.
const (
	GCEProject = "demo"
	GCERegion  = "us-east1"
	GCERouter  = "edge"
)

const (
	gcePrefix = "/compute/v1"
	gceLinks  = "https://www.googleapis.com/compute/v1/"
)

var gceName = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)

// GCE simulates Google Compute Engine: images, disks, subnetworks, instance
// templates, routers and their operations. Resources are named by paths such as
// projects/demo/global/instanceTemplates/web. Every project and network exists.
type GCE struct {
	s *Server

	resources     jsonStore
	families      map[string][]string // a family's path to those of its images, oldest first
	projectIDs    map[string]string   // by number
	operations    map[string]*gceOperation
	byRequestID   map[string]*gceOperation
	md5Keys       map[string]map[string]string // a router's path to its keys' values, by name
	busy          map[string]bool              // resources with an operation under way
	operationTime time.Duration
	serial        int
}

func newGCE(s *Server) *GCE {
	g := &GCE{
		s: s, resources: jsonStore{}, families: map[string][]string{}, projectIDs: map[string]string{},
		operations: map[string]*gceOperation{}, byRequestID: map[string]*gceOperation{}, busy: map[string]bool{},
		md5Keys: map[string]map[string]string{}, operationTime: 20 * time.Millisecond,
	}
	a := s.mount(&api{prefix: gcePrefix, fail: gceStatusError, authorize: g.authorize})
	const global, region = "/projects/{project}/global", "/projects/{project}/regions/{region}"
	a.route("GET "+global+"/images/{name}", g.get)
	a.route("GET "+global+"/images/family/{name}", g.getFamily)
	a.route("GET /projects/{project}/zones/{zone}/disks/{name}", g.get)
	a.route("GET "+global+"/instanceTemplates/{name}", g.get)
	a.route("POST "+global+"/instanceTemplates", g.once(g.insertTemplate), Busy, FailAsync)
	a.route("DELETE "+global+"/instanceTemplates/{name}", g.once(g.deleteTemplate), Busy, FailAsync)
	a.route("GET "+region+"/routers/{name}", g.get)
	a.route("PATCH "+region+"/routers/{name}", g.once(g.patchRouter), Busy, FailAsync)
	a.route("GET "+global+"/operations/{name}", g.getOperation)
	a.route("GET "+region+"/operations/{name}", g.getOperation)
	a.route("GET "+region+"/operations", g.listOperations)
	a.route("POST "+global+"/operations/{name}/wait", g.waitForOperation)
	a.route("POST "+region+"/operations/{name}/wait", g.waitForOperation)
	a.route("GET "+region+"/subnetworks/{name}", g.get)
	a.route("GET "+global+"/images", g.list("imageList"))
	a.route("GET "+global+"/instanceTemplates", g.list("instanceTemplateList"))
	a.route("GET /projects/{project}/zones/{zone}/disks", g.list("diskList"))
	a.route("GET "+region+"/routers", g.list("routerList"))
	a.route("GET "+region+"/subnetworks", g.list("subnetworkList"))
	a.route("GET /projects/{project}/aggregated/subnetworks", g.listAllSubnetworks)
	return g
}

// URL is the API's base URL.
func (g *GCE) URL() string { return g.s.url + gcePrefix }

// Client is [Server.Client] with the token added as a Bearer credential, which
// is how a Compute Engine client expects to be given one.
func (g *GCE) Client() *http.Client {
	return &http.Client{Transport: gceBearer{g.s.Client().Transport, g.s.Token()}}
}

type gceBearer struct {
	next  http.RoundTripper
	token string
}

func (t gceBearer) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+t.token)
	return t.next.RoundTrip(req)
}

func (g *GCE) authorize(c *call) *reply {
	if c.Header.Get("Authorization") == "Bearer "+g.s.opts.Token {
		return nil
	}
	return new(gceStatusError(http.StatusUnauthorized, ""))
}

// SeedExamples adds the families debian-11 and debian-12 in debian-cloud, web
// in [GCEProject], the subnetwork default in [GCERegion], and the router [GCERouter] with no peers.
func (g *GCE) SeedExamples() {
	g.AddImage(GCEImage{Project: "debian-cloud", Name: "debian-11-bullseye-v20240110", Family: "debian-11"})
	g.AddImage(GCEImage{Project: "debian-cloud", Name: "debian-12-bookworm-v20240110", Family: "debian-12"})
	g.AddImage(GCEImage{Project: "debian-cloud", Name: "debian-12-bookworm-v20240213", Family: "debian-12"})
	g.AddImage(GCEImage{Project: GCEProject, Name: "web-v1", Family: "web"})
	g.AddRouter(GCEProject, GCERegion, GCERouter, nil)
	g.AddSubnetwork(GCEProject, GCERegion, "default", "default")
}

// SetOperationTime sets how long operations run. The default is 20ms, and with
// 0 the first reply is already DONE.
func (g *GCE) SetOperationTime(d time.Duration) {
	defer g.s.lock()()
	g.operationTime = d
}

// SetProjectNumber makes number a second spelling of the project in URLs.
func (g *GCE) SetProjectNumber(project, number string) {
	defer g.s.lock()()
	g.projectIDs[number] = project
}

// Resource returns a copy of the true state of the resource at path, or nil.
func (g *GCE) Resource(path string) map[string]any {
	defer g.s.lock()()
	return g.resources.snapshot(path)
}

// Edit changes a resource as another writer would, unchecked, and reports
// whether it exists. It leaves an operation behind. change must not call the simulator.
func (g *GCE) Edit(path string, change func(resource map[string]any)) bool {
	defer g.s.lock()()
	before := g.resources.snapshot(path)
	if before != nil {
		g.newOperation("patch", before).finish(g.s)
	}
	return g.resources.edit(g.s, path, change)
}

// Remove deletes a resource as another writer would, and reports whether it existed.
func (g *GCE) Remove(path string) bool {
	defer g.s.lock()()
	return g.resources.drop(g.s, path)
}

// path is the resource that a request names.
func (g *GCE) path(c *call) string {
	project := c.PathValue("project")
	return "projects/" + cmp.Or(g.projectIDs[project], project) + strings.TrimPrefix(c.URL.Path, gcePrefix+"/projects/"+project)
}

func (g *GCE) get(c *call) reply {
	if resource, ok := g.resources[g.path(c)].seen(c); ok {
		return reply{status: http.StatusOK, body: resource}
	}
	return gceNotFound(g.path(c))
}

// stamp adds the fields that the server gives every new resource.
func (g *GCE) stamp(resource jsonObject, kind, path string) jsonObject {
	resource["kind"] = "compute#" + kind
	resource["name"] = path[strings.LastIndexByte(path, '/')+1:]
	resource["id"] = g.newID()
	resource["selfLink"] = gceLinks + path
	resource["creationTimestamp"] = gceTime(g.s.now)
	return resource
}

// newID returns an id that is too large for an int64, as real ones can be.
func (g *GCE) newID() string {
	g.serial++
	return strconv.FormatUint(1<<63+uint64(g.serial), 10)
}

func gceError(status int, reason, message string) reply {
	return reply{status: status, body: jsonObject{"error": jsonObject{
		"code": status, "message": message,
		"errors": []any{jsonObject{"message": message, "domain": "global", "reason": reason}},
	}}}
}

func gceStatusError(status int, message string) reply {
	reason := map[int]string{400: "invalid", 401: "authError", 403: "forbidden", 404: "notFound", 429: "rateLimitExceeded"}[status]
	return gceError(status, cmp.Or(reason, "backendError"), cmp.Or(message, http.StatusText(status)))
}

func gceNotFound(path string) reply {
	return gceStatusError(http.StatusNotFound, fmt.Sprintf("The resource '%s' was not found", path))
}

func gceInvalid(field string, value any, detail string) reply {
	return gceStatusError(http.StatusBadRequest, fmt.Sprintf("Invalid value for field '%s': '%v'. %s", field, value, detail))
}
