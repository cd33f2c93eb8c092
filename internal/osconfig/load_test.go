package osconfig_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/internal/osconfig"
	"github.com/steady-sdk/steady/resilient"
)

// setUp gives the test a working folder with these files, and only these OS_* variables.
// It always writes all three files, so that none of the machine's own is read.
func setUp(t *testing.T, files, variables map[string]string) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"clouds.yaml", "secure.yaml", "clouds-public.yaml"} {
		require.NoError(t, os.WriteFile(name, []byte(files[name]), 0o600))
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OS_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range variables {
		t.Setenv(name, value)
	}
}

func TestEachLayerOverridesThoseBeforeIt(t *testing.T) {
	setUp(t, map[string]string{
		"clouds-public.yaml": `public-clouds: {vendor: {auth: {auth_url: "https://{region_name}.invalid", username: profile}}}`,
		"clouds.yaml": `
clouds:
  site:
    profile: vendor
    auth: {username: entry, password: entry}
    regions: [east, {name: west, values: {interface: internalURL, tenant_name: region}}]`,
		"secure.yaml": `clouds: {site: {auth: {password: 007}, interface: admin}}`,
	}, map[string]string{"OS_CLOUD": "site", "OS_REGION_NAME": "west", "OS_PROJECT_NAME": "variable\r"})

	cloud, err := osconfig.Load("")
	require.NoError(t, err)
	assert.Equal(t, &osconfig.Login{
		AuthURL: "https://west.invalid", Password: "007",
		User: osconfig.Ref{Name: "entry", DomainID: "default"}, Project: osconfig.Ref{Name: "variable", DomainID: "default"},
	}, cloud.Login)
	assert.Equal(t, osconfig.Service{Type: "baremetal", Region: "west", Interface: "internal"}, cloud.Ironic)
}

func TestVariablesCountOnlyForTheirOwnCloud(t *testing.T) {
	files := map[string]string{"clouds.yaml": `clouds: {site: {auth: {auth_url: "https://site.invalid/v3", username: me, password: entry}}}`}
	for authURL, password := range map[string]string{
		"https://SITE.invalid": "variable", "https://other.invalid/v3": "entry", "http://site.invalid/v3": "entry",
	} {
		setUp(t, files, map[string]string{"OS_AUTH_URL": authURL, "OS_PASSWORD": "variable", "OS_INSECURE": "true"})
		cloud, err := osconfig.Load("site")
		require.NoError(t, err)
		assert.Equal(t, password, cloud.Login.Password, authURL)
		assert.Nil(t, cloud.TLS, "no variable turns off an entry's certificate checks")
	}
}

func TestErrorsNameTheCauseAndNoSecret(t *testing.T) {
	const login = `auth_url: "https://site.invalid", username: me`
	for entry, want := range map[string]string{
		login + ", password: *hunter2":                            "unknown anchor",
		login + ", password: [hunter2]":                           "password must be one value",
		login + ", password: hunter2\xe9":                         "UTF-8",
		login + ", password: hunter2, auth_type: v3oidcpassword":  `auth_type "v3oidcpassword" is not supported`,
		login + ", password: p, cert: -----BEGIN hunter2":         "must be the path of a file",
		login + ", password: hunter2, project_id: a, trust_id: b": "a login has one scope",
		"auth: hunter2": "cannot unmarshal",
	} {
		setUp(t, map[string]string{"clouds.yaml": "clouds: {site: {" + entry + "}}"}, nil)
		_, err := osconfig.Load("site")
		require.ErrorIs(t, err, resilient.ErrInvalid, entry)
		assert.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
