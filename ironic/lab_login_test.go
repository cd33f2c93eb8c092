package ironic_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/internal/ironiclab"
	"github.com/steady-sdk/steady/ironic"
)

func TestLabLogins(t *testing.T) {
	lab := ironiclab.Use(t)
	node := lab.Enroll(1)
	password := os.Getenv("OS_PASSWORD")
	admin := lab.Get("/v3/users?name=admin").List("users")[0].Text("id")
	application := lab.Do(http.MethodPost, "/v3/users/"+admin+"/application_credentials",
		object{"application_credential": object{"name": rand.Text()}}).At("application_credential")

	cloudsYAML := writeCloudsYAML(t, fmt.Sprintf(`clouds:
  password:
    region_name: RegionOne
    interface: public
    auth: &admin
      auth_url: %[1]s
      username: admin
      password: %[2]s
      project_name: admin
      user_domain_name: Default
      project_domain_name: Default
  nowhere:
    region_name: RegionTwo
    auth: *admin
  application:
    auth_type: v3applicationcredential
    auth:
      auth_url: %[1]s
      application_credential_id: "%[3]s"
      application_credential_secret: "%[4]s"
`, lab.Keystone, password, application.Text("id"), application.Text("secret")))
	openrc := func(more ...string) []string {
		return append([]string{
			"OS_AUTH_URL=" + lab.Keystone, "OS_USERNAME=admin", "OS_PASSWORD=" + password, "OS_PROJECT_NAME=admin",
			"OS_USER_DOMAIN_NAME=Default", "OS_PROJECT_DOMAIN_ID=default",
		}, more...)
	}
	read := func(t *testing.T, variables ...string) error {
		ironiclab.SetEnv(t, variables...)
		client, err := ironic.NewClient(ironic.WithEnv())
		require.NoError(t, err)
		defer client.Close()
		_, err = client.Nodes.Get(t.Context(), node.Name, nil)
		return err
	}

	for name, variables := range map[string][]string{
		"variables":                   openrc(),
		"auth_url without /v3":        openrc("OS_AUTH_URL=" + strings.TrimSuffix(lab.Keystone, "v3")),
		"token":                       {"OS_AUTH_URL=" + lab.Keystone, "OS_TOKEN=" + lab.Token},
		"clouds.yaml":                 {cloudsYAML, "OS_CLOUD=password"},
		"application, in clouds.yaml": {cloudsYAML, "OS_CLOUD=application"},
		"application, in variables": {
			"OS_AUTH_URL=" + lab.Keystone, "OS_APPLICATION_CREDENTIAL_ID=" + application.Text("id"),
			"OS_APPLICATION_CREDENTIAL_SECRET=" + application.Text("secret"),
		},
		"application, by name, beside a password": openrc(
			"OS_APPLICATION_CREDENTIAL_NAME="+application.Text("name"), "OS_APPLICATION_CREDENTIAL_SECRET="+application.Text("secret")),
	} {
		t.Run(name, func(t *testing.T) { assert.NoError(t, read(t, variables...)) })
	}
	t.Run("wrong password", func(t *testing.T) {
		err := read(t, openrc("OS_PASSWORD=not-the-password")...)
		require.ErrorContains(t, err, "logging in to Keystone")
		assert.ErrorContains(t, err, "401")
		assert.NotContains(t, err.Error(), "not-the-password")
	})
	t.Run("wrong region", func(t *testing.T) {
		assert.ErrorContains(t, read(t, cloudsYAML, "OS_CLOUD=nowhere"), `in the region "RegionTwo"`)
	})
}

// The lab's tokens last an hour, so this spoils one on its way. The 401 is the server's own.
func TestLabTokenIsRenewedMidConversion(t *testing.T) {
	node, _ := useLab(t).NewBondedNode()
	logins, expired := 0, ""
	client := newLabClient(t, through(func(req *http.Request) (*http.Response, error) {
		token := req.Header.Get("X-Auth-Token")
		switch {
		case strings.HasSuffix(req.URL.Path, "/auth/tokens"):
			logins++
		case expired == "" && isWrite(req):
			expired = token
		}
		if token != "" && token == expired {
			req = req.Clone(req.Context())
			req.Header.Set("X-Auth-Token", "expired")
		}
		return http.DefaultTransport.RoundTrip(req)
	}))
	client.convert(t, node, hybridBonded)
	assert.Equal(t, 2, logins)
}

// Ironic's next link drops provision_state, so following it would list the other nodes too.
func TestLabPagingKeepsTheFilter(t *testing.T) {
	lab := useLab(t)
	class := rand.Text()
	var want []string
	for i := range 6 {
		node := lab.Do(http.MethodPost, "/v1/nodes", object{"driver": "fake-hardware", "resource_class": []string{class, "other"}[i%2]})
		if i%2 == 0 {
			want = append(want, node.Text("uuid"))
		}
	}
	pages := 0
	client := newLabClient(t, through(func(req *http.Request) (*http.Response, error) {
		if req.URL.Path == "/v1/nodes" {
			pages++
			assert.Equal(t, class, req.URL.Query().Get("resource_class"))
			assert.Equal(t, "enroll", req.URL.Query().Get("provision_state"))
		}
		return http.DefaultTransport.RoundTrip(req)
	}))
	nodes, err := client.Nodes.List(t.Context(), &ironic.ListOptions{ProvisionState: "enroll", ResourceClass: class, PageSize: 1})
	require.NoError(t, err)
	var got []string
	for _, node := range nodes {
		got = append(got, node.ID)
	}
	assert.Equal(t, want, got)
	assert.Equal(t, 4, pages, "a full last page still has a next link")
}
