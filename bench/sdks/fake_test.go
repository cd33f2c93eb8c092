package sdks

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// object is a Hetzner firewall or a DigitalOcean droplet, as far as these tests need one.
type object struct {
	ID     int               `json:"id"`
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels,omitempty"`
	Tags   []string          `json:"tags,omitempty"`
}

// fake is both APIs. Like DigitalOcean's, and unlike Hetzner's, it lets objects share a name.
type fake struct {
	*http.ServeMux
	mu      sync.Mutex
	objects []*object
}

type fields = map[string]any

// errorBody is an error in the shapes of both APIs at once.
func errorBody(status int, message string) any {
	code := map[int]string{401: "unauthorized", 404: "not_found", 502: "bad_gateway", 504: "timeout"}[status]
	return fields{"id": code, "message": message, "error": fields{"code": code, "message": message}}
}

func newFake() *fake {
	f := &fake{ServeMux: http.NewServeMux()}
	f.route("POST /v1/firewalls", "firewall", f.create)
	f.route("GET /v1/firewalls", "firewalls", f.list)
	f.route("GET /v1/firewalls/{id}", "firewall", f.get)
	f.route("PUT /v1/firewalls/{id}", "firewall", f.rename)
	f.route("POST /v2/droplets", "droplet", f.create)
	f.route("GET /v2/droplets", "droplets", f.list)
	f.route("GET /v2/droplets/{id}", "droplet", f.get)
	f.route("POST /v2/droplets/{id}/actions", "action", f.rename)
	return f
}

// route serves what handle returns under the key wrapper, or a 404 for nil.
func (f *fake) route(pattern, wrapper string, handle func(*http.Request) any) {
	f.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		defer f.mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		result := handle(r)
		var body any = fields{wrapper: result}
		if result == nil {
			w.WriteHeader(http.StatusNotFound)
			body = errorBody(http.StatusNotFound, "not found")
		}
		_ = json.NewEncoder(w).Encode(body)
	})
}

func (f *fake) create(r *http.Request) any {
	made := &object{}
	_ = json.NewDecoder(r.Body).Decode(made)
	made.ID = len(f.objects) + 1
	f.objects = append(f.objects, made)
	return made
}

func (f *fake) list(r *http.Request) any {
	label, value, _ := strings.Cut(r.URL.Query().Get("label_selector"), "=")
	tag := r.URL.Query().Get("tag_name")
	found := []*object{}
	for _, o := range f.objects {
		if (label != "" && o.Labels[label] == value) || slices.Contains(o.Tags, tag) {
			found = append(found, o)
		}
	}
	return found
}

func (f *fake) get(r *http.Request) any {
	id, _ := strconv.Atoi(r.PathValue("id"))
	if id < 1 || id > len(f.objects) {
		return nil
	}
	return f.objects[id-1]
}

func (f *fake) rename(r *http.Request) any {
	target, ok := f.get(r).(*object)
	if !ok {
		return nil
	}
	var change struct{ Name string }
	_ = json.NewDecoder(r.Body).Decode(&change)
	target.Name = change.Name
	return target
}

func (f *fake) count() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.objects)
}
