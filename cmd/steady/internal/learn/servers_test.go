package learn_test

import (
	"encoding/json"
	"flag"
	"io"
	"maps"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/cmd/steady/internal/input"
	"github.com/steady-sdk/steady/cmd/steady/internal/learn"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/steadytest"
)

var update = flag.Bool("update", false, "write learnt_test.go again")

// recording is one create and one read on a real server. To record it again, set STEADY_RECORD=1,
// SERVER_URL, SERVER_VERSION, SERVER_HEADER to the header that logs in, and for Neutron SERVER_NETWORK to a
// network's id. Then run its subtest of TestRecordings, and TestLearntFileIsCurrent with -update.
type recording struct {
	name         string
	method, path string
	body         string
	id           string // It is the field of the reply that ends the object's URL, if the path does not.
	headers      map[string]string
	rules        *drift.Rules
}

// The bodies for Consul and RabbitMQ are what consul/api 1.34.5 and rabbit-hole 3.5.0 send.
var recordings = []recording{{
	name: "consul-token", method: http.MethodPut, path: "/v1/acl/token", id: "AccessorID", rules: tokenRules,
	body: `{"AccessorID": "", "SecretID": "", "CreateIndex": 0, "ModifyIndex": 0, "CreateTime": "0001-01-01T00:00:00Z",
		"Description": "deploy", "Local": true, "Policies": [{"ID": "", "Name": "global-management"}],
		"ServiceIdentities": [{"ServiceName": "web"}, {"ServiceName": "db"}]}`,
}, {
	name: "rabbitmq-queue", method: http.MethodPut, path: "/api/queues/%2F/orders", rules: queuesRules,
	body: `{"type": "classic", "durable": true, "arguments": {"x-max-length": 0, "x-message-ttl": 60000, "x-queue-type": "classic"}}`,
}, {
	name: "neutron-port", method: http.MethodPost, path: "/v2.0/ports", id: "id", rules: portsRules,
	body: `{"port": {"network_id": "NETWORK", "name": "uplink", "description": "rack 4", "admin_state_up": false,
		"mac_address": "FA:16:3E:AB:CD:EF", "binding:vnic_type": "baremetal"}}`,
}, {
	name: "ironic-node", method: http.MethodPost, path: "/v1/nodes", id: "uuid", rules: nodesRules,
	headers: map[string]string{"X-OpenStack-Ironic-API-Version": "1.80"},
	body: `{"name": "learn-2", "driver": "fake-hardware", "resource_class": "small", "automated_clean": false,
		"driver_info": {"ipmi_address": "192.0.2.9", "ipmi_password": "made-up-for-a-test"}, "properties": {"cpus": 8}}`,
}}

func (r recording) file() string { return "testdata/" + r.name + ".json" }

func TestRecordings(t *testing.T) {
	for _, r := range recordings {
		t.Run(r.name, func(t *testing.T) {
			if !steadytest.Recording() {
				t.Skip("it records from a real server: see the type recording")
			}
			client := steadytest.Fixture(t, r.file(), nil, steadytest.WithSource(os.Getenv("SERVER_VERSION")))
			created := r.send(t, client, r.method, r.path, strings.ReplaceAll(r.body, "NETWORK", os.Getenv("SERVER_NETWORK")))
			port, isPort := created["port"].(map[string]any)
			if isPort {
				created = port
			}
			id, _ := created[r.id].(string)
			r.send(t, client, http.MethodGet, strings.TrimSuffix(r.path+"/"+id, "/"), "")
		})
	}
}

func (r recording) send(t *testing.T, client *http.Client, method, path, body string) (reply map[string]any) {
	req, err := http.NewRequestWithContext(t.Context(), method, os.Getenv("SERVER_URL")+path, strings.NewReader(body))
	require.NoError(t, err)
	name, value, _ := strings.Cut(os.Getenv("SERVER_HEADER"), ": ")
	req.Header.Set(name, value)
	req.Header.Set("Content-Type", "application/json")
	for name, value := range r.headers {
		req.Header.Set(name, value)
	}
	resp, err := client.Do(req)
	require.NoError(t, err)
	defer func() { _ = resp.Body.Close() }()
	text, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	require.Less(t, resp.StatusCode, 300, string(text))
	if len(text) > 0 {
		require.NoError(t, json.Unmarshal(text, &reply))
	}
	return reply
}

func lessonsOf(t *testing.T, files ...string) []learn.Lesson {
	t.Helper()
	var findings learn.Findings
	for _, name := range files {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		exchanges, err := input.ReadFixture(strings.NewReader(string(text)))
		require.NoError(t, err)
		findings.Add(exchanges)
	}
	lessons, err := findings.Lessons()
	require.NoError(t, err)
	return lessons
}

// learnt_test.go is the command's own output, so the tests below run the source that a user would paste.
func TestLearntFileIsCurrent(t *testing.T) {
	var files []string
	for _, r := range recordings {
		files = append(files, r.file())
	}
	source, err := learn.GoFile("learn_test", lessonsOf(t, files...))
	require.NoError(t, err)
	if *update {
		require.NoError(t, os.WriteFile("learnt_test.go", []byte(source), 0o644))
	}
	stored, err := os.ReadFile("learnt_test.go")
	require.NoError(t, err)
	assert.Equal(t, string(stored), source)
}

func TestLearntRulesShowEachChangeAndNothingElse(t *testing.T) {
	for _, r := range recordings {
		t.Run(r.name, func(t *testing.T) {
			sample := lessonsOf(t, r.file())[0].Samples[0]
			plan, err := r.rules.Diff(t.Context(), sample.Sent, sample.Read)
			require.NoError(t, err)
			assert.Empty(t, plan.Changes)
			assert.Empty(t, r.rules.Unmatched(plan))

			// A write-only value is compared with the stored state.
			state := plan.State
			edits := editsOf(sample.Sent)
			require.GreaterOrEqual(t, len(edits), 5)
			for _, edited := range edits {
				plan, err := r.rules.Diff(t.Context(), edited, state)
				require.NoError(t, err)
				assert.Equal(t, drift.Update, plan.Action, edited)
			}
		})
	}
}

// editsOf returns a copy of a document for each value that its sender set, with that one value changed.
func editsOf(document any) []any {
	var edits []any
	switch v := document.(type) {
	case map[string]any:
		for name, child := range v {
			if strings.HasSuffix(name, "Index") || name == "CreateTime" {
				continue // Consul's SDK sends these blanks for a caller who has set nothing.
			}
			for _, edit := range editsOf(child) {
				edited := maps.Clone(v)
				edited[name] = edit
				edits = append(edits, edited)
			}
		}
	case []any:
		for i, child := range v {
			for _, edit := range editsOf(child) {
				edited := append([]any{}, v...)
				edited[i] = edit
				edits = append(edits, edited)
			}
		}
		edits = append(edits, v[1:])
	case string:
		edits = append(edits, v+"0")
	case bool:
		edits = append(edits, !v)
	case json.Number:
		edits = append(edits, "1"+v)
	}
	return edits
}
