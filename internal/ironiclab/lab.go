// Package ironiclab lets tests use the real Keystone, Neutron and Ironic that
// the scripts in ironic/lab start. It shares no code with package ironic, so that what
// it reports is independent of what is being tested.
package ironiclab

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Timeout is how long a test waits for any one thing. The lab is slow on a busy machine.
const Timeout = 5 * time.Minute

// Lab is a running lab, reached as its admin.
type Lab struct {
	Keystone, Neutron, Ironic string // These are URLs, and only Keystone's has a version.
	Token                     string

	t         testing.TB
	switchLog string
}

// Use returns the lab. It skips the test unless STEADY_LAB=1 is set, and then a missing lab is a failure.
func Use(t testing.TB) *Lab {
	t.Helper()
	if os.Getenv("STEADY_LAB") != "1" {
		t.Skip(`needs the lab: eval "$(ironic/lab/openstack start)", and set STEADY_LAB=1`)
	}
	l := open(t, "LAB_SWITCH_LOG", "openstack")
	l.switchLog = os.Getenv("LAB_SWITCH_LOG")
	return l
}

// open logs in to the lab that script starts. Only that script sets the variable marker.
func open(t testing.TB, marker, script string) *Lab {
	t.Helper()
	l := &Lab{Keystone: os.Getenv("OS_AUTH_URL"), Neutron: os.Getenv("NEUTRON_URL"), Ironic: os.Getenv("IRONIC_URL"), t: t}
	// These tests create and delete nodes, so they must never run against a real cloud.
	isLab := os.Getenv(marker) != "" && os.Getenv("OS_CLOUD") == ""
	for _, url := range []string{l.Keystone, l.Neutron, l.Ironic} {
		isLab = isLab && strings.HasPrefix(url, "http://127.0.0.1:")
	}
	require.True(t, isLab, `the lab is demanded, and its variables are not set: eval "$(ironic/lab/%s start)"`, script)
	l.Token = l.LogIn("admin", "admin")
	return l
}

// LogIn returns a token. Every account of the lab has the same password.
func (l *Lab) LogIn(user, project string) string {
	l.t.Helper()
	domain := Object{"id": "default"}
	password := Object{"user": Object{"name": user, "domain": domain, "password": os.Getenv("OS_PASSWORD")}}
	resp, reply := l.send(http.MethodPost, l.Keystone+"/auth/tokens", Object{"auth": Object{
		"identity": Object{"methods": []string{"password"}, "password": password},
		"scope":    Object{"project": Object{"name": project, "domain": domain}},
	}})
	require.Equal(l.t, http.StatusCreated, resp.status, "%s", reply)
	return resp.header.Get("X-Subject-Token")
}

// AddMember makes a project, and a user of the same name who is only a member of it.
func (l *Lab) AddMember() (name, projectID string) {
	l.t.Helper()
	name = "member-" + strings.ToLower(rand.Text()[:8])
	projectID = l.Do(http.MethodPost, "/v3/projects", Object{"project": Object{"name": name}}).At("project").Text("id")
	user := l.Do(http.MethodPost, "/v3/users", Object{"user": Object{"name": name, "password": os.Getenv("OS_PASSWORD")}}).At("user")
	role := l.Get("/v3/roles?name=member").List("roles")[0]
	l.Do(http.MethodPut, "/v3/projects/"+projectID+"/users/"+user.Text("id")+"/roles/"+role.Text("id"), nil)
	return name, projectID
}

// Versions names the lab's servers, as a fixture's label.
func (l *Lab) Versions() string {
	l.t.Helper()
	output, err := exec.CommandContext(l.t.Context(), "dpkg-query", "--show", "--showformat", "${source:Package} ${source:Upstream-Version}, ",
		"python3-ironic", "python3-keystone", "python3-neutron").Output()
	require.NoError(l.t, err)
	return "real servers from Debian's packages: " + string(output) + "with fake hardware and no switch"
}

// Object is a JSON object.
type Object map[string]any

// At returns the object under a key.
func (o Object) At(key string) Object {
	object, _ := o[key].(map[string]any)
	return object
}

// Text returns the string under a key.
func (o Object) Text(key string) string {
	text, _ := o[key].(string)
	return text
}

// List returns the objects under a key.
func (o Object) List(key string) []Object {
	items, _ := o[key].([]any)
	var objects []Object
	for _, item := range items {
		object, _ := item.(map[string]any)
		objects = append(objects, object)
	}
	return objects
}

// Do makes a request that must succeed. The version at the start of path picks the service. It waits for a locked node.
func (l *Lab) Do(method, path string, body any) Object {
	l.t.Helper()
	base := l.Ironic
	switch {
	case strings.HasPrefix(path, "/v2.0/"):
		base = l.Neutron
	case strings.HasPrefix(path, "/v3/"):
		base = strings.TrimSuffix(l.Keystone, "/v3")
	}
	var resp response
	var reply []byte
	l.WaitUntil("the node's lock", func() bool {
		resp, reply = l.send(method, base+path, body)
		return !bytes.Contains(reply, []byte("is locked by host"))
	})
	require.Less(l.t, resp.status, http.StatusMultipleChoices, "%s %s: %s", method, path, reply)
	var object Object
	if len(reply) > 0 {
		require.NoError(l.t, json.Unmarshal(reply, &object))
	}
	return object
}

// Get is [Lab.Do] for a read.
func (l *Lab) Get(path string) Object {
	l.t.Helper()
	return l.Do(http.MethodGet, path, nil)
}

type response struct {
	status int
	header http.Header
}

func (l *Lab) send(method, url string, body any) (response, []byte) {
	l.t.Helper()
	var payload []byte
	if body != nil {
		payload, _ = json.Marshal(body)
	}
	req, err := http.NewRequest(method, url, bytes.NewReader(payload))
	require.NoError(l.t, err)
	req.Close = true
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-OpenStack-Ironic-API-Version", "1.67")
	if l.Token != "" {
		req.Header.Set("X-Auth-Token", l.Token)
	}
	resp, err := (&http.Client{Timeout: Timeout}).Do(req)
	require.NoError(l.t, err, "is the lab running?")
	defer func() { _ = resp.Body.Close() }()
	reply, err := io.ReadAll(resp.Body)
	require.NoError(l.t, err)
	return response{resp.StatusCode, resp.Header}, reply
}

// WaitUntil polls, and fails the test after [Timeout].
func (l *Lab) WaitUntil(what string, done func() bool) {
	l.t.Helper()
	deadline := time.Now().Add(Timeout)
	for !done() {
		require.True(l.t, time.Now().Before(deadline), "gave up waiting for %s", what)
		time.Sleep(300 * time.Millisecond)
	}
}

// NetworkID returns the id of one of the networks that ironic/lab/seed.py makes.
func (l *Lab) NetworkID(name string) string {
	l.t.Helper()
	networks := l.Get("/v2.0/networks?fields=id&name=" + name).List("networks")
	require.Len(l.t, networks, 1)
	return networks[0].Text("id")
}

// SetEnv replaces all the OS_* variables with these, each given as NAME=value, until the test ends.
func SetEnv(t testing.TB, variables ...string) {
	t.Helper()
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "OS_") {
			t.Setenv(name, "")
		}
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}
