package ironic_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/internal/ironiclab"
	"github.com/steady-sdk/steady/ironic"
)

// fakeCloud takes any login, at any path. Its catalog lists each service at /REGION/INTERFACE.
type fakeCloud struct {
	*httptest.Server

	mu      sync.Mutex
	login   string // It is the path before /v3 and the leaves of the body, as in "/east user.name=me password=...".
	service string // It is the path before the version, in a request for a list.
}

func newFakeCloud(t *testing.T, start func(http.Handler) *httptest.Server) *fakeCloud {
	cloud := &fakeCloud{}
	cloud.Server = start(cloud)
	t.Cleanup(cloud.Close)
	return cloud
}

// seen returns the last login and the last service that was asked for a list, and forgets them.
func (c *fakeCloud) seen() (login, service string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	login, service = c.login, c.service
	c.login, c.service = "", ""
	return login, service
}

func (c *fakeCloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Subject-Token", "a-token")
	body := map[string]any{"default_version": map[string]any{"version": "1.82"}, "nodes": []any{}, "networks": []any{}}
	base, _, _ := strings.Cut(r.URL.Path, "/v")
	switch {
	case strings.HasSuffix(r.URL.Path, "/v3/auth/tokens"):
		var request map[string]any
		text, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(text, &request)
		c.login = strings.TrimSpace(base + " " + strings.Join(leaves("", request), " "))
		body["token"] = c.token()
	case strings.HasSuffix(r.URL.Path, "/v3"):
		body["version"] = c.version("v3.14", r.URL.Path)
	case strings.HasSuffix(r.URL.Path, "/nodes"), strings.HasSuffix(r.URL.Path, "/networks"):
		c.service = base
	default:
		body["versions"] = []any{c.version("v2.0", strings.TrimSuffix(base, "/")+"/v2.0")}
	}
	_ = json.NewEncoder(w).Encode(body)
}

func (c *fakeCloud) version(id, path string) map[string]any {
	return map[string]any{"id": id, "status": "CURRENT", "links": []any{map[string]any{"rel": "self", "href": c.URL + path}}}
}

func (c *fakeCloud) token() map[string]any {
	var endpoints []any
	for _, region := range []string{"east", "west"} {
		for _, kind := range []string{"public", "internal"} {
			endpoints = append(endpoints, map[string]any{"region": region, "region_id": region, "interface": kind, "url": c.URL + "/" + region + "/" + kind})
		}
	}
	named := map[string]any{"id": "an-id", "name": "a-name", "domain": map[string]any{"id": "default", "name": "Default"}}
	return map[string]any{
		"methods": []string{"password"}, "expires_at": "2099-01-01T00:00:00Z", "user": named, "project": named,
		"catalog": []any{map[string]any{"type": "baremetal", "endpoints": endpoints}, map[string]any{"type": "network", "endpoints": endpoints}},
	}
}

// leaves lists the values of a login's body by their paths, less the parts that all paths have.
func leaves(path string, value any) []string {
	object, ok := value.(map[string]any)
	if !ok {
		short := strings.NewReplacer(".auth.identity.password.", "", ".auth.identity.", "", ".auth.scope.", "").Replace(path)
		return []string{fmt.Sprintf("%s=%v", short, value)}
	}
	var all []string
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if key != "methods" {
			all = append(all, leaves(path+"."+key, object[key])...)
		}
	}
	return all
}

// setup is what a user has on their machine. $URL stands for the cloud's.
type setup struct {
	files     map[string]string // The paths start at the working folder, which holds the home folder "home".
	variables string            // They are NAME=value, with spaces between.
}

func (s setup) apply(t *testing.T, url string) {
	folder := t.TempDir()
	t.Chdir(folder)
	t.Setenv("HOME", filepath.Join(folder, "home"))
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(folder, "xdg"))
	for path, text := range s.files {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "$URL", url)), 0o600))
	}
	ironiclab.SetEnv(t, strings.Fields(strings.ReplaceAll(s.variables, "$URL", url))...)
}

// site returns a clouds.yaml whose entry "site" has these keys, and the variables that select it.
func site(keys string, variables ...string) setup {
	return setup{
		files:     map[string]string{"clouds.yaml": "clouds: {site: {" + keys + "}}"},
		variables: "OS_CLOUD=site " + strings.Join(variables, " "),
	}
}

func listNodes(t *testing.T) error {
	client, err := ironic.NewClient(ironic.WithEnv())
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = client.Nodes.List(t.Context(), nil)
	return err
}
