package steady_test

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

const loginProfiles = `version: 1.0
currentProfile: work
profiles:
  - name: work
    environment: prod
    credentials:
      token: work-secret
  - name: Lab
    environment: lab
    credentials: {username: me, password: 0123}
environments:
  - name: lab
    products:
      - name: cloud
        endpoints:
          - {name: fra.lab.invalid, location: de/fra}
          - name: https://lab.invalid
  - name: prod
    products:
      - name: dns
        endpoints: [{name: dns.de-fra.ionos.com}]
`

// loginHome gives the test an empty home directory and no IONOS variables.
func loginHome(t *testing.T) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, name := range []string{"TOKEN", "USERNAME", "PASSWORD", "API_URL", "CONTRACT_NUMBER", "CONFIG_FILE", "CURRENT_PROFILE", "PINNED_CERT"} {
		t.Setenv("IONOS_"+name, "")
	}
	t.Setenv("XDG_CONFIG_HOME", "")
	return home
}

func writeLoginFile(t *testing.T, path, text string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// loginRecorder answers in place of any host, and keeps the host and credentials of the last request.
type loginRecorder struct{ seen string }

func (r *loginRecorder) RoundTrip(req *http.Request) (*http.Response, error) {
	r.seen = req.URL.Host + " " + req.Header.Get("Authorization")
	if user, password, ok := req.BasicAuth(); ok {
		r.seen = req.URL.Host + " " + user + ":" + password
	}
	w := httptest.NewRecorder()
	_, _ = w.WriteString(`{"items":[]}`)
	return w.Result(), nil
}

func loginUsed(t *testing.T, login steady.IONOSLogin) string {
	return loginOfOptions(t, steady.WithIONOSLogin(login))
}

func loginOfOptions(t *testing.T, opts ...steady.Option) string {
	recorder := &loginRecorder{}
	client, err := steady.NewClient(append(opts, steady.WithHTTPClient(&http.Client{Transport: recorder}))...)
	require.NoError(t, err)
	_, _, err = client.Firewall.List(t.Context(), steady.SecurityGroupRef{DatacenterID: "d", GroupID: "g"}, nil)
	require.NoError(t, err)
	return recorder.seen
}

func TestLoginPrecedence(t *testing.T) {
	for name, c := range map[string]struct {
		login steady.IONOSLogin
		env   map[string]string
		want  string
	}{
		"the current profile":          {want: "api.ionos.com Bearer work-secret"},
		"a profile from a variable":    {env: map[string]string{"IONOS_CURRENT_PROFILE": "lab"}, want: "lab.invalid me:0123"},
		"a variable over the file":     {env: map[string]string{"IONOS_TOKEN": "env", "IONOS_CURRENT_PROFILE": "lab"}, want: "lab.invalid Bearer env"},
		"a URL over the file":          {env: map[string]string{"IONOS_API_URL": "other.invalid/cloudapi", "IONOS_TOKEN": "env"}, want: "other.invalid Bearer env"},
		"a URL that the profile names": {env: map[string]string{"IONOS_API_URL": "FRA.lab.invalid/", "IONOS_CURRENT_PROFILE": "lab"}, want: "fra.lab.invalid me:0123"},
		"a profile over variables":     {steady.IONOSLogin{Profile: "lab"}, map[string]string{"IONOS_TOKEN": "env", "IONOS_API_URL": "other.invalid"}, "lab.invalid me:0123"},
		"a user name over a variable":  {steady.IONOSLogin{Username: "you"}, map[string]string{"IONOS_TOKEN": "env", "IONOS_PASSWORD": "pw"}, "api.ionos.com you:pw"},
	} {
		t.Run(name, func(t *testing.T) {
			writeLoginFile(t, filepath.Join(loginHome(t), ".ionos", "config"), loginProfiles)
			for name, value := range c.env {
				t.Setenv(name, value)
			}
			assert.Equal(t, c.want, loginUsed(t, c.login))
		})
	}
}

func TestProfileWithOnlyRegionalEndpointsDoesNotReachThePublicAPI(t *testing.T) {
	regional := strings.Replace(loginProfiles, "          - name: https://lab.invalid\n", "", 1)
	writeLoginFile(t, filepath.Join(loginHome(t), ".ionos", "config"), regional)
	_, err := steady.NewClient(steady.WithIONOSLogin(steady.IONOSLogin{Profile: "lab"}))
	require.ErrorContains(t, err, "set IONOS_API_URL")

	t.Setenv("IONOS_API_URL", "fra.lab.invalid")
	assert.Equal(t, "fra.lab.invalid me:0123", loginUsed(t, steady.IONOSLogin{Profile: "lab"}))
}

func TestProfilesCredentialsAreRefusedForAnotherURL(t *testing.T) {
	const other = "other.invalid"
	for name, c := range map[string]struct {
		login steady.IONOSLogin
		env   map[string]string
	}{
		"a variable's URL for a public profile":  {env: map[string]string{"IONOS_API_URL": other}},
		"the same for a named one":               {steady.IONOSLogin{Profile: "work"}, map[string]string{"IONOS_API_URL": other, "IONOS_TOKEN": "env"}},
		"a variable's URL for a private profile": {env: map[string]string{"IONOS_API_URL": other, "IONOS_CURRENT_PROFILE": "lab"}},
		"a field's URL":                          {login: steady.IONOSLogin{URL: other}},
		"the public API for a private profile":   {login: steady.IONOSLogin{URL: steady.DefaultIONOSURL, Profile: "lab"}},
		"its own host without TLS":               {login: steady.IONOSLogin{URL: "http://lab.invalid", Profile: "lab"}},
	} {
		t.Run(name, func(t *testing.T) {
			writeLoginFile(t, filepath.Join(loginHome(t), ".ionos", "config"), loginProfiles)
			for name, value := range c.env {
				t.Setenv(name, value)
			}
			_, err := steady.NewClient(steady.WithIONOSLogin(c.login))
			require.ErrorIs(t, err, steady.ErrInvalid)
			assert.ErrorContains(t, err, "its credentials are not for the URL")
		})
	}
}

func TestProfilesPasswordDoesNotPassToALaterOption(t *testing.T) {
	writeLoginFile(t, filepath.Join(loginHome(t), ".ionos", "config"), loginProfiles)
	lab, other := steady.WithIONOSLogin(steady.IONOSLogin{Profile: "lab"}), steady.WithIONOS("https://other.invalid", "")
	_, err := steady.NewClient(lab, other)
	require.ErrorContains(t, err, "its password is not for the URL")
	assert.Equal(t, "other.invalid you:pw", loginOfOptions(t, lab, other, steady.WithIONOSBasicAuth("you", "pw")))
}

func TestProfileWithoutAnEndpointMattersOnlyWhereItIsUsed(t *testing.T) {
	writeLoginFile(t, filepath.Join(loginHome(t), ".ionos", "config"), "profiles: [{name: p, environment: gone, credentials: {token: t}}]")
	for _, login := range []steady.IONOSLogin{{}, {URL: "other.invalid"}, {Profile: "p", Token: "given"}} {
		_, err := steady.NewClient(steady.WithIONOSLogin(login))
		assert.ErrorContains(t, err, `the environment "gone"`)
	}
	assert.Equal(t, "api.ionos.com Bearer given", loginUsed(t, steady.IONOSLogin{Token: "given"}))
	assert.Equal(t, "other.invalid Bearer given", loginUsed(t, steady.IONOSLogin{Profile: "p", Token: "given", URL: "other.invalid"}))
}

func TestFromEnvUsesTheFileOnlyAsALastResort(t *testing.T) {
	path := writeLoginFile(t, filepath.Join(loginHome(t), ".ionos", "config"), loginProfiles)
	fromEnv := steady.WithIONOSFromEnv()
	assert.Equal(t, "api.ionos.com Bearer work-secret", loginOfOptions(t, fromEnv))
	assert.Equal(t, "own.invalid Bearer given", loginOfOptions(t, steady.WithIONOS("https://own.invalid", "given"), fromEnv))
	assert.Equal(t, "api.ionos.com you:pw", loginOfOptions(t, fromEnv, steady.WithIONOSBasicAuth("you", "pw")))

	writeLoginFile(t, path, "not: [yaml")
	client, err := steady.NewClient(fromEnv)
	require.NoError(t, err, "the program may not call IONOS at all")
	_, err = client.Firewall.ListDatacenters(t.Context())
	require.ErrorIs(t, err, steady.ErrInvalid)
	assert.ErrorContains(t, err, "is not YAML")

	t.Setenv("IONOS_TOKEN", "env")
	assert.Equal(t, "api.ionos.com Bearer env", loginOfOptions(t, steady.WithIONOS("https://own.invalid", "given"), fromEnv))
}

func TestLoginErrorsNameTheCauseAndNoSecret(t *testing.T) {
	home := loginHome(t)
	_, err := steady.NewClient(steady.WithIONOSLogin(steady.IONOSLogin{}))
	require.ErrorIs(t, err, steady.ErrNoIONOSCredentials)
	_, err = steady.NewClient(steady.WithIONOSFromEnv())
	require.NoError(t, err)

	writeLoginFile(t, filepath.Join(home, ".ionos", "config"), "profiles:\n  - credentials: hunter2\n")
	_, err = steady.NewClient(steady.WithIONOSLogin(steady.IONOSLogin{}))
	require.ErrorIs(t, err, steady.ErrInvalid)
	assert.ErrorContains(t, err, "line 2 is not YAML")
	assert.NotContains(t, err.Error(), "hunter2")
	assert.Equal(t, "api.ionos.com Bearer given", loginUsed(t, steady.IONOSLogin{Token: "given"}), "a broken file that is not needed")
	_, err = steady.NewClient(steady.WithIONOSLogin(steady.IONOSLogin{Token: "given", ConfigFile: filepath.Join(home, "missing")}))
	assert.ErrorContains(t, err, "missing")
}

func TestLoginCertificates(t *testing.T) {
	home := loginHome(t)
	s := sim.New(sim.Options{})
	nic := steady.NICRef(s.IONOS.AddNIC(sim.IONOSNIC{}))
	server := httptest.NewUnstartedServer(s)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	call := func(login steady.IONOSLogin, opts ...steady.Option) error {
		login.Token = s.Token()
		client, err := steady.NewClient(append(opts, steady.WithIONOSLogin(login))...)
		if err != nil {
			return err
		}
		defer client.Close()
		_, _, err = client.Firewall.List(t.Context(), nic, nil)
		return err
	}
	right := strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(server.Certificate().Raw)), " ", ":")
	wrong := strings.Repeat("ab", 32)

	assert.ErrorContains(t, call(steady.IONOSLogin{URL: server.URL}), "certificate")
	t.Setenv("IONOS_PINNED_CERT", wrong)
	assert.ErrorContains(t, call(steady.IONOSLogin{URL: server.URL}), "not the pinned one")
	assert.ErrorContains(t, call(steady.IONOSLogin{URL: server.URL}, steady.WithHTTPClient(server.Client())), "not the pinned one")
	assert.ErrorIs(t, call(steady.IONOSLogin{URL: server.URL}, steady.WithHTTPClient(&http.Client{Transport: &loginRecorder{}})), steady.ErrInvalid)
	assert.ErrorIs(t, call(steady.IONOSLogin{URL: strings.Replace(server.URL, "https", "http", 1)}), steady.ErrInvalid)
	assert.ErrorIs(t, call(steady.IONOSLogin{URL: server.URL, PinnedCert: "ab:cd"}), steady.ErrInvalid)
	_, err := steady.NewClient(steady.WithIONOS("http://plain.invalid", "given"), steady.WithIONOSFromEnv())
	assert.ErrorIs(t, err, steady.ErrInvalid, "the pin holds wherever the credentials come from")
	assert.Empty(t, s.Requests(), "the token never left")
	assert.NoError(t, call(steady.IONOSLogin{URL: server.URL, PinnedCert: "sha256 Fingerprint=" + right}))

	t.Setenv("IONOS_PINNED_CERT", "")
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	for _, setting := range []string{fmt.Sprintf("certificateAuthData: %q", authority), "skipTlsVerify: true"} {
		text := fmt.Sprintf("profiles: [{name: p}]\nenvironments: [{products: [{name: cloud, endpoints: [{name: %q, %s}]}]}]", server.URL, setting)
		writeLoginFile(t, filepath.Join(home, ".ionos", "config"), text)
		assert.NoError(t, call(steady.IONOSLogin{}))
		assert.ErrorContains(t, call(steady.IONOSLogin{PinnedCert: wrong}), "not the pinned one")
		assert.ErrorContains(t, call(steady.IONOSLogin{URL: server.URL + "/other"}), "certificate", "the setting belongs to the file's endpoint")

		client, err := steady.NewClient(steady.WithIONOSLogin(steady.IONOSLogin{Token: "t"}), steady.WithIONOS(server.URL+"/other", "t"))
		require.NoError(t, err)
		_, _, err = client.Firewall.List(t.Context(), nic, nil)
		assert.ErrorContains(t, err, "certificate", "nor does it pass to the URL of a later option")
	}
}
