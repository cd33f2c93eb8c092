package ironic_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/ironiclab"
	"github.com/steady-sdk/steady/ironic"
)

// writeCloudsYAML returns the variable that points to the new file.
func writeCloudsYAML(t *testing.T, content string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "clouds.yaml")
	require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
	return "OS_CLIENT_CONFIG_FILE=" + file
}

func reply(status int, body string) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(body))}
}

func TestARefusedLoginHidesThePassword(t *testing.T) {
	ironiclab.SetEnv(t, "OS_AUTH_URL=http://keystone.invalid/v3\r", "OS_USER_ID=u", "OS_PASSWORD=hunter2-secret\r")
	client, err := ironic.NewClient(ironic.WithEnv(), through(func(*http.Request) (*http.Response, error) {
		return reply(http.StatusUnauthorized, `{"error": {"message": "hunter2-secret is wrong"}}`), nil
	}))
	require.NoError(t, err)
	_, err = client.Nodes.List(t.Context(), nil)
	assert.ErrorContains(t, err, "[redacted] is wrong")
}

func TestBadInputMakesNoRequest(t *testing.T) {
	client, err := ironic.NewClient(ironic.WithEndpoints("http://ironic.invalid", "http://neutron.invalid"),
		through(func(req *http.Request) (*http.Response, error) {
			t.Errorf("it sent %s %s", req.Method, req.URL)
			return reply(http.StatusTeapot, "{}"), nil
		}))
	require.NoError(t, err)
	for want, c := range map[string]struct {
		node    string
		to      steady.NetworkType
		options ironic.ConvertOptions
	}{
		"node":        {" ", steady.NetworkTypeLayer3, ironic.ConvertOptions{}},
		"layer4":      {"node-1", "layer4", ironic.ConvertOptions{}},
		"BondMode":    {"node-1", steady.NetworkTypeLayer3, ironic.ConvertOptions{BondMode: "lacp"}},
		"it is empty": {"node-1", steady.NetworkTypeHybrid, ironic.ConvertOptions{VLANs: vlans{"eth1": {""}}}},
	} {
		_, err := client.Nodes.ConvertNetworkType(t.Context(), c.node, c.to, &c.options)
		require.ErrorIs(t, err, steady.ErrInvalid)
		assert.ErrorContains(t, err, want)
		_, err = client.Nodes.ConvertFleet(t.Context(), []string{c.node}, c.to, &ironic.FleetOptions{ConvertOptions: c.options})
		assert.ErrorContains(t, err, want)
	}
}

// A reply that makes no sense is an error. It is never a panic, a success or a node that is gone.
func TestUnusableReplies(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
	}{
		{200, ""}, {200, "null"}, {200, "{}"}, {200, "[]"}, {200, `{"uuid": 7}`}, {200, "<html>"},
		{200, `{"uuid": "n", "ports": [null], "portgroups": {}, "networks": null}`},
		{404, "<html>"}, {404, `{"message": "no route"}`},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, err := ironic.NewClient(ironic.WithEndpoints("http://ironic.invalid", "http://neutron.invalid"),
				through(func(req *http.Request) (*http.Response, error) {
					if strings.Trim(req.URL.Path, "/") == "" {
						return reply(http.StatusOK, `{"default_version": {"version": "1.82"}}`), nil
					}
					return reply(c.status, c.body), nil
				}))
			require.NoError(t, err)
			_, err = client.Nodes.ConvertNetworkType(t.Context(), "node-1", steady.NetworkTypeLayer3, nil)
			require.Error(t, err, c)
			assert.NotErrorIs(t, err, steady.ErrNotFound, c)
		})
	}
}
