package sim

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"
)

// F5XCTenant is the tenant that the simulator fills into references.
const F5XCTenant = "acme-abcdefgh"

// The collections that [F5XC] serves.
const (
	F5XCLoadBalancers = "http_loadbalancers"
	F5XCOriginPools   = "origin_pools"
)

const f5Prefix = "/api/config"

var f5Name = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,62}[a-z0-9])?$`)

// F5XC simulates the F5 Distributed Cloud config API: HTTP load balancers and
// origin pools. It enforces F5's schema, and fills in unset fields as the
// service does. Every namespace exists.
type F5XC struct {
	s       *Server
	objects jsonStore
	version int
}

type f5Collection struct {
	*F5XC
	name string
}

func newF5XC(s *Server) *F5XC {
	f := &F5XC{s: s, objects: jsonStore{}, version: 4100000000}
	a := s.mount(&api{prefix: f5Prefix, fail: f5Error, authorize: f.authorize})
	for _, name := range []string{F5XCLoadBalancers, F5XCOriginPools} {
		collection, path := f5Collection{f, name}, "/namespaces/{namespace}/"+name
		a.route("POST "+path, collection.create)
		a.route("GET "+path+"/{name}", collection.get)
		a.route("PUT "+path+"/{name}", collection.replace)
		a.route("DELETE "+path+"/{name}", collection.delete)
	}
	return f
}

// URL is the API's base URL.
func (f *F5XC) URL() string { return f.s.url + f5Prefix }

// Object returns a copy of the true state of an object, as a GET has it, or nil.
func (f *F5XC) Object(collection, namespace, name string) map[string]any {
	defer f.s.lock()()
	return f.objects.snapshot(f5Path(collection, namespace, name))
}

// Edit changes an object's spec as another writer would, unchecked, and reports
// whether it exists. change must not call the simulator.
func (f *F5XC) Edit(collection, namespace, name string, change func(spec map[string]any)) bool {
	defer f.s.lock()()
	return f.objects.edit(f.s, f5Path(collection, namespace, name), func(object jsonObject) {
		change(jsonField[jsonObject](object, "spec"))
		object["resource_version"] = f.nextVersion()
	})
}

// Remove deletes an object as another writer would, and reports whether it existed.
func (f *F5XC) Remove(collection, namespace, name string) bool {
	defer f.s.lock()()
	return f.objects.drop(f.s, f5Path(collection, namespace, name))
}

func f5Path(collection, namespace, name string) string {
	return collection + "/" + namespace + "/" + name
}

func (f *F5XC) nextVersion() string {
	f.version++
	return strconv.Itoa(f.version)
}

func (f *F5XC) authorize(c *call) *reply {
	if c.Header.Get("Authorization") == "APIToken "+f.s.opts.Token {
		return nil
	}
	return new(f5Error(http.StatusUnauthorized, ""))
}

func f5Error(status int, message string) reply {
	const internal = 13
	code := map[int]int{400: 3, 401: 16, 403: 7, 404: 5, 409: 10, 429: 8, 503: 14, 504: 4}[status]
	return reply{status: status, body: jsonObject{
		"code": cmp.Or(code, internal), "message": cmp.Or(message, http.StatusText(status)), "details": []any{},
	}}
}

func (f f5Collection) path(c *call) string {
	return f5Path(f.name, c.PathValue("namespace"), c.PathValue("name"))
}

func (f f5Collection) get(c *call) reply {
	if object, ok := f.objects[f.path(c)].seen(c); ok {
		return reply{status: http.StatusOK, body: object}
	}
	return f5Error(http.StatusNotFound, "")
}

// parse returns a write's body, checked, and completed as the server stores it.
func (f f5Collection) parse(c *call) (jsonObject, error) {
	body, err := parseJSONObject(c.body)
	if err != nil {
		return nil, err
	}
	metadata, spec := jsonField[jsonObject](body, "metadata"), jsonField[jsonObject](body, "spec")
	name, namespace := jsonField[string](metadata, "name"), c.PathValue("namespace")
	switch {
	case !f5Name.MatchString(name) || name != cmp.Or(c.PathValue("name"), name):
		return nil, fmt.Errorf("metadata.name %q is not a DNS label, or not the one in the URL", name)
	case metadata["namespace"] != namespace:
		return nil, fmt.Errorf("metadata.namespace must be %q", namespace)
	case spec == nil:
		return nil, fmt.Errorf("%s has no spec", name)
	}
	return body, f5Complete(f.name, metadata, spec)
}

func (f f5Collection) store(path string, body, system jsonObject) {
	f.objects.at(path).set(f.s, jsonObject{
		"metadata": body["metadata"], "spec": body["spec"], "system_metadata": system, "resource_version": f.nextVersion(),
		"create_form": nil, "replace_form": nil, "referring_objects": []any{},
	})
}

func (f f5Collection) create(c *call) reply {
	body, err := f.parse(c)
	if err != nil {
		return f5Error(http.StatusBadRequest, err.Error())
	}
	path := f.path(c) + jsonField[string](body["metadata"], "name")
	if _, exists := f.objects[path].latest(); exists {
		return f5Error(http.StatusConflict, path+" already exists")
	}
	system := jsonObject{
		"uid": f.s.uuid(), "tenant": F5XCTenant,
		"creation_timestamp": f.s.now.UTC().Format(time.RFC3339), "modification_timestamp": nil,
	}
	f.store(path, body, system)
	return reply{status: http.StatusOK, body: jsonObject{"metadata": body["metadata"], "spec": body["spec"], "system_metadata": system}}
}

func (f f5Collection) replace(c *call) reply {
	old := f.objects.snapshot(f.path(c))
	if old == nil {
		return f5Error(http.StatusNotFound, "")
	}
	body, err := f.parse(c)
	if err != nil {
		return f5Error(http.StatusBadRequest, err.Error())
	}
	if version := jsonField[string](body, "resource_version"); version != "" && version != old["resource_version"] {
		return f5Error(http.StatusConflict, "the object has changed since version "+version)
	}
	system := jsonField[jsonObject](old, "system_metadata")
	system["modification_timestamp"] = f.s.now.UTC().Format(time.RFC3339)
	f.store(f.path(c), body, system)
	return reply{status: http.StatusOK, body: jsonObject{}}
}

func (f f5Collection) delete(c *call) reply {
	var body struct {
		FailIfReferred bool `json:"fail_if_referred"`
	}
	if err := c.decode(&body); err != nil {
		return f5Error(http.StatusBadRequest, "the body is not a delete request")
	}
	path := f.path(c)
	if _, exists := f.objects[path].latest(); !exists {
		return f5Error(http.StatusNotFound, "")
	}
	if users := f.referrers(path); body.FailIfReferred && len(users) > 0 {
		return f5Error(http.StatusConflict, fmt.Sprintf("%s is still being referred by %d objects - %v", path, len(users), users))
	}
	f.objects.drop(f.s, path)
	return reply{status: http.StatusOK, body: jsonObject{}}
}
