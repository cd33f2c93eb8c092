package main

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The files in testdata/released were written by the provider of commit 186d9e1,
// when Terraform 1.11.4 applied resources.tf to that commit's simulator.
// state.json is the state, unedited. requests.jsonl has the provider's writes,
// each with the ids that its reply held.
func TestReleasedStatePlansNothing(t *testing.T) {
	w := newWorkspace(t)
	state := readFile(t, "testdata/released/state.json")
	require.Equal(t, 10, strings.Count(state, `"mode": "managed"`))
	w.configure(readFile(t, "testdata/released/resources.tf"))
	if w.isOpenTofu() {
		state = strings.ReplaceAll(state, "registry.terraform.io/", "registry.opentofu.org/")
	}

	// With no refresh, the API cannot cover for a value that was read wrongly.
	w.write("terraform.tfstate", state)
	w.requireEmptyPlan("-refresh=false")

	newIDs := w.replay("testdata/released/requests.jsonl")
	w.write("terraform.tfstate", strings.NewReplacer(newIDs...).Replace(state))
	w.ClearRequests()
	require.Contains(t, w.run("apply", "-auto-approve"), "0 added, 0 changed, 0 destroyed")
	require.Empty(t, w.Writes())
	w.requireEmptyPlan()
}

// The provider of commit de018d9 wrote testdata/released/ionos_metal_state.json, when Terraform 1.11.4 applied
// ionos_metal.tf to the simulator. That file has since had the changelog's edits: a rule list became blocks, and rules state their sources.
func TestReleasedIONOSAndMetalStatePlansNothing(t *testing.T) {
	w := newWorkspace(t)
	state := readFile(t, "testdata/released/ionos_metal_state.json")
	require.Equal(t, 9, strings.Count(state, `"mode": "managed"`))
	if w.isOpenTofu() {
		state = strings.ReplaceAll(state, "registry.terraform.io/", "registry.opentofu.org/")
	}
	w.write("terraform.tfstate", state)
	w.configure(readFile(t, "testdata/released/ionos_metal.tf")).requireEmptyPlan("-refresh=false")
}

func (w *workspace) isOpenTofu() bool { return strings.Contains(w.run("version"), "OpenTofu") }

// replay sends recorded writes to the simulator, and returns each recorded id followed by its new one.
func (w *workspace) replay(file string) (newIDs []string) {
	for line := range strings.Lines(readFile(w.t, file)) {
		var recorded struct {
			Method, Path string
			Body         json.RawMessage
			IDs          map[string]string
		}
		require.NoError(w.t, json.Unmarshal([]byte(line), &recorded))
		ids := strings.NewReplacer(newIDs...)
		reply := w.call(recorded.Method, ids.Replace(recorded.Path), ids.Replace(string(recorded.Body)))
		w.Advance(time.Hour) // The write finishes, and a device becomes active.
		for path, old := range recorded.IDs {
			require.IsType(w.t, "", dig(reply, path), "%s in the reply to %s", path, recorded.Path)
			newIDs = append(newIDs, old, dig(reply, path).(string))
		}
	}
	return newIDs
}

// call sends one request to the simulator, behind Terraform's back, and returns the decoded reply.
func (w *workspace) call(method, path, body string) any {
	req, err := http.NewRequestWithContext(w.t.Context(), method, w.URL()+path, strings.NewReader(body))
	require.NoError(w.t, err)
	req.Header.Set("Content-Type", "application/json")
	switch {
	case strings.HasPrefix(path, "/metal/"):
		req.Header.Set("X-Auth-Token", w.Token())
	case strings.HasPrefix(path, "/api/"):
		req.Header.Set("Authorization", "APIToken "+w.Token())
	default:
		req.Header.Set("Authorization", "Bearer "+w.Token())
	}
	resp, err := w.Client().Do(req)
	require.NoError(w.t, err)
	defer func() { _ = resp.Body.Close() }()
	var reply any
	require.NoError(w.t, json.NewDecoder(resp.Body).Decode(&reply))
	require.Less(w.t, resp.StatusCode, 300, "%s %s: %v", method, path, reply)
	return reply
}
