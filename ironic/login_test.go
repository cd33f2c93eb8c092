package ironic_test

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/ironiclab"
	"github.com/steady-sdk/steady/ironic"
)

const (
	anAccount = `username: me, project_name: metal, user_domain_name: Staff, project_domain_name: Work`
	anAuth    = `auth: {auth_url: "$URL/v3", password: hunter2, ` + anAccount + `}`
	anEntry   = `clouds: {site: {` + anAuth + `}}`
	anOpenrc  = "OS_AUTH_URL=$URL/v3 OS_IDENTITY_API_VERSION=3 OS_USERNAME=me OS_PASSWORD=hunter2 "
	overrides = `baremetal_endpoint_override: "$URL/override", network_endpoint_override: "$URL/override"`
	twoSites  = `auth: {password: hunter2, ` + anAccount + `}, regions: [` +
		`{name: east, values: {auth: {auth_url: "$URL/one/v3"}}}, {name: west, values: {auth: {auth_url: "$URL/two/v3"}, interface: internal}}]`

	theUser     = "user.domain.name=Staff user.name=me user.password=hunter2"
	theLogin    = theUser + " project.domain.name=Work project.name=metal"
	defaultUser = "user.domain.id=default user.name=me user.password=hunter2"
	noLogin     = "none"
)

// loginCases default to theLogin, and to the service at /east/public.
var loginCases = map[string]struct {
	setup
	login, service string
	differs        bool // The openstack command fails, or does what docs/openstack-login.md says that steady does not.
}{
	"clouds.yaml":           {setup: site(anAuth)},
	"clouds.yml":            {setup: setup{map[string]string{"clouds.yml": anEntry}, "OS_CLOUD=site"}},
	"in ~/.config":          {setup: setup{map[string]string{"home/.config/openstack/clouds.yaml": anEntry}, "OS_CLOUD=site"}},
	"in XDG_CONFIG_HOME":    {setup: setup{map[string]string{"xdg/openstack/clouds.yaml": anEntry}, "OS_CLOUD=site"}},
	"OS_CLIENT_CONFIG_FILE": {setup: setup{map[string]string{"a.yaml": anEntry, "clouds.yaml": "clouds: {}"}, "OS_CLOUD=site OS_CLIENT_CONFIG_FILE=a.yaml"}},
	"clouds.json": {setup: setup{map[string]string{"clouds.json": `{
	"clouds": {"site": {"auth": {
		"auth_url": "$URL/v3", "username": "me", "password": "hunter2",
		"project_name": "metal", "user_domain_name": "Staff", "project_domain_name": "Work"
	}}}
}`}, "OS_CLOUD=site"}},
	"saved on Windows, with anchors": {setup: setup{map[string]string{"clouds.yaml": strings.Join([]string{
		"\ufeffclouds:", "  base: &base", "    " + anAuth, "  site:", "    <<: *base", "    region_name: west", "",
	}, "\r\n")}, "OS_CLOUD=site"}, service: "/west/public"},
	"secure.yaml": {setup: setup{map[string]string{
		"clouds.yaml":                        `clouds: {site: {auth: {auth_url: "$URL/v3", password: old, ` + anAccount + `}}}`,
		"home/.config/openstack/secure.yaml": "clouds: {site: {auth: {password: hunter2}}}",
	}, "OS_CLOUD=site"}},
	"OS_CLIENT_SECURE_FILE": {setup: setup{map[string]string{
		"clouds.yaml": `clouds: {site: {auth: {auth_url: "$URL/v3", ` + anAccount + `}}}`,
		"a.yaml":      "clouds: {site: {auth: {password: hunter2}}}",
	}, "OS_CLOUD=site OS_CLIENT_SECURE_FILE=a.yaml"}},
	"a profile": {setup: setup{map[string]string{
		"clouds.yaml":        `clouds: {site: {profile: ours, auth: {password: hunter2, ` + anAccount + `}}}`,
		"clouds-public.yaml": `public-clouds: {ours: {auth: {auth_url: "$URL/{region_name}/v3"}, regions: [west, east]}}`,
	}, "OS_CLOUD=site"}, login: "/west " + theLogin, service: "/west/public"},
	"former names": {
		setup:   site(`endpoint_type: internalURL, auth: {auth-url: "$URL/v3", username: me, password: hunter2, tenant_name: metal, user-domain-name: Staff, project-domain-name: Work}`),
		service: "/east/internal",
	},
	"a password of digits": {
		setup: site(`auth: {auth_url: "$URL/v3", user_id: u, password: 1234, project_id: p}`),
		login: "user.id=u user.password=1234 project.id=p",
	},
	"one domain for both": {
		setup: site(`auth: {auth_url: "$URL/v3", username: me, password: hunter2, project_name: metal, domain_name: Staff}`),
		login: theUser + " project.domain.name=Staff project.name=metal",
	},
	"default_domain_name": {
		setup: site(`auth: {auth_url: "$URL/v3", username: me, password: hunter2, project_name: metal, default_domain_name: Staff}`),
		login: theUser + " project.domain.name=Staff project.name=metal",
	},

	"the first region":      {setup: site(twoSites), login: "/one " + theLogin},
	"a region's own values": {setup: site(twoSites, "OS_REGION_NAME=west"), login: "/two " + theLogin, service: "/west/internal"},
	"each service's own region and interface": {
		setup:   site(anAuth + ", region_name: east, baremetal_region_name: west, network_region_name: west, baremetal_interface: internal, network_interface: internal"),
		service: "/west/internal",
	},
	"endpoint overrides": {setup: site(anAuth + ", " + overrides), service: "/override"},
	"no Keystone":        {setup: site("auth_type: none, " + overrides), login: noLogin, service: "/override"},

	"OS_PASSWORD fills the entry": {setup: site(`auth: {auth_url: "$URL/v3", `+anAccount+`}`, "OS_PASSWORD=hunter2")},
	"variables outrank the entry": {
		setup: site(anAuth+", interface: public", "OS_USERNAME=you OS_INTERFACE=internal"),
		login: strings.Replace(theLogin, "name=me ", "name=you ", 1), service: "/east/internal",
	},
	"so does OS_PROJECT_NAME, as in version 7.4 of the command and not in 6.0": {
		setup: site(anAuth, "OS_PROJECT_NAME=other"),
		login: theUser + " project.domain.name=Work project.name=other", differs: true,
	},
	"an endpoint override in a variable": {setup: site(anAuth, "OS_BAREMETAL_ENDPOINT_OVERRIDE=$URL/override"), service: "/override", differs: true},
	"another cloud's openrc counts for nothing": {
		setup: site(anAuth, "OS_AUTH_URL=http://127.0.0.1:1/v3 OS_PASSWORD=theirs OS_REGION_NAME=west OS_BAREMETAL_ENDPOINT_OVERRIDE=$URL/theirs"), differs: true,
	},

	"openrc": {setup: setup{nil, anOpenrc + "OS_TENANT_NAME=metal OS_USER_DOMAIN_NAME=Staff OS_PROJECT_DOMAIN_NAME=Work"}},
	"openrc with no domain": {
		setup: setup{nil, anOpenrc + "OS_PROJECT_NAME=metal"},
		login: defaultUser + " project.domain.id=default project.name=metal",
	},
	"OS_DEFAULT_DOMAIN": {
		setup: setup{nil, anOpenrc + "OS_PROJECT_NAME=metal OS_DEFAULT_DOMAIN=d"},
		login: "user.domain.id=d user.name=me user.password=hunter2 project.domain.id=d project.name=metal",
	},
	"openrc from Horizon": {
		setup: setup{nil, anOpenrc + "OS_PROJECT_ID=p OS_PROJECT_NAME=metal OS_USER_DOMAIN_NAME=Staff OS_PROJECT_DOMAIN_ID=d OS_REGION_NAME=west"},
		login: theUser + " project.id=p", service: "/west/public",
	},
	"system scope": {setup: setup{nil, anOpenrc + "OS_SYSTEM_SCOPE=all"}, login: defaultUser + " system.all=true"},
	"a token":      {setup: setup{nil, "OS_AUTH_URL=$URL/v3 OS_AUTH_TYPE=token OS_TOKEN=t OS_PROJECT_ID=p"}, login: "token.id=t project.id=p"},
	"an application credential": {
		setup: setup{nil, "OS_AUTH_URL=$URL/v3 OS_AUTH_TYPE=v3applicationcredential OS_APPLICATION_CREDENTIAL_ID=a OS_APPLICATION_CREDENTIAL_SECRET=s"},
		login: "application_credential.id=a application_credential.secret=s",
	},
	"auth_type picks the secret": {
		setup: setup{nil, anOpenrc + "OS_AUTH_TYPE=password OS_PROJECT_ID=p OS_APPLICATION_CREDENTIAL_ID=a OS_APPLICATION_CREDENTIAL_SECRET=s"},
		login: defaultUser + " project.id=p",
	},
}

func checkLogins(t *testing.T, skipDiffering bool, list func(*testing.T) error) {
	cloud := newFakeCloud(t, httptest.NewServer)
	for name, c := range loginCases {
		if c.differs && skipDiffering {
			continue
		}
		t.Run(name, func(t *testing.T) {
			c.apply(t, cloud.URL)
			assert.NoError(t, list(t))
			login, service := cloud.seen()
			assert.Equal(t, cmp.Or(c.login, theLogin), cmp.Or(login, noLogin))
			assert.Equal(t, cmp.Or(c.service, "/east/public"), service)
		})
	}
}

func TestLogins(t *testing.T) { checkLogins(t, false, listNodes) }

// The real openstack command must send the same logins, and pick the same endpoints.
func TestLabOpenStackCommandAgreesOnLogins(t *testing.T) {
	ironiclab.Use(t)
	checkLogins(t, true, func(t *testing.T) error {
		command := exec.CommandContext(t.Context(), "openstack", "network", "list")
		command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasSuffix(variable, "=") })
		output, err := command.CombinedOutput()
		t.Logf("%s", output)
		return err
	})
}

func TestNewClientNamesWhatIsWrongWithTheLogin(t *testing.T) {
	cloud := newFakeCloud(t, httptest.NewServer)
	for want, s := range map[string]setup{
		"no OpenStack credentials":              site(anAuth, "OS_CLOUD="),
		`auth_type "v3oidcpassword"`:            site(anAuth + ", auth_type: v3oidcpassword"),
		`auth_type "v3totp"`:                    {nil, anOpenrc + "OS_AUTH_TYPE=v3totp"},
		`auth_type "http_basic"`:                site(anAuth + ", auth_plugin: http_basic"),
		"service_provider is not supported":     site(anAuth, "OS_SERVICE_PROVIDER=other"),
		"version 2 of Keystone":                 site(anAuth + ", identity_api_version: 2.0"),
		"there is no username (OS_USERNAME)":    {nil, "OS_AUTH_URL=$URL OS_PASSWORD=hunter2"},
		"there is no password":                  site(`auth: {auth_url: "$URL", username: me}`),
		"there is no auth_url":                  site("region_name: east"),
		"no application_credential_id":          {nil, "OS_AUTH_URL=$URL OS_APPLICATION_CREDENTIAL_SECRET=hunter2"},
		"network_endpoint_override":             site(`auth_type: none, auth: {endpoint: "$URL"}`),
		"a project and system_scope":            site(anAuth, "OS_SYSTEM_SCOPE=all"),
		"a project and trust_id":                site(anAuth, "OS_TRUST_ID=t"),
		`system_scope must be "all"`:            {nil, anOpenrc + "OS_SYSTEM_SCOPE=yes"},
		`not "private"`:                         site(anAuth + ", interface: private"),
		"interface must be one value":           site(anAuth + ", interface: [internal, public]"),
		"password must be one value":            site(`auth: {auth_url: "$URL", username: me, password: [hunter2]}`),
		"verify must be true or false":          site(anAuth + ", verify: ca.pem"),
		"cacert: open ca.pem":                   site(anAuth + ", cacert: ca.pem"),
		"holds no certificate":                  site(anAuth + ", cacert: clouds.yaml"),
		"not the file's text":                   site(anAuth + `, cert: "-----BEGIN hunter2"`),
		`its regions are ["east" "west"]`:       site(twoSites, "OS_REGION_NAME=north"),
		"regions must be a list":                site(anAuth + ", regions: east"),
		`its profile "ours"`:                    site(anAuth + ", profile: ours"),
		`not in clouds.yaml, which has ["site"`: site(anAuth, "OS_CLOUD=other"),
		"open gone.yaml":                        site(anAuth, "OS_CLIENT_SECURE_FILE=gone.yaml"),
		"cannot unmarshal":                      site("auth: hunter2"),
		"unknown anchor":                        site("auth: {password: *hunter2}"),
		"already defined":                       site(anAuth + ", " + anAuth),
		"larger than 4 MiB":                     site(anAuth + strings.Repeat(" ", 4<<20)),
	} {
		t.Run(want, func(t *testing.T) {
			s.apply(t, cloud.URL)
			_, err := ironic.NewClient(ironic.WithEnv())
			require.ErrorIs(t, err, steady.ErrInvalid)
			assert.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), "hunter2")
			login, _ := cloud.seen()
			assert.Empty(t, login)
		})
	}
}

func TestAnotherCloudsPasswordIsNotSent(t *testing.T) {
	site(`auth: {auth_url: "$URL/v3", `+anAccount+`}`, "OS_AUTH_URL=http://other.invalid/v3 OS_PASSWORD=theirs").apply(t, "http://site.invalid")
	_, err := ironic.NewClient(ironic.WithEnv())
	assert.ErrorContains(t, err, "there is no password")
	assert.ErrorContains(t, err, "OS_AUTH_URL names another cloud")
}

func TestCertificateSettings(t *testing.T) {
	cloud := newFakeCloud(t, httptest.NewTLSServer)
	strict := newFakeCloud(t, func(handler http.Handler) *httptest.Server {
		server := httptest.NewUnstartedServer(handler)
		server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
		server.StartTLS()
		return server
	})
	key, err := x509.MarshalPKCS8PrivateKey(cloud.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	certText := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cloud.Certificate().Raw}))
	keyText := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))

	for name, c := range map[string]struct {
		setup
		cloud *fakeCloud
		fails bool
	}{
		"no settings":               {site(anAuth), cloud, true},
		"OS_INSECURE with an entry": {site(anAuth, "OS_INSECURE=true"), cloud, true},
		"insecure":                  {site(anAuth + ", insecure: true"), cloud, false},
		"verify":                    {site(anAuth + ", verify: False"), cloud, false},
		"cacert":                    {site(anAuth + ", cacert: ~/cert.pem"), cloud, false},
		"OS_CACERT":                 {site(anAuth+", cacert: gone.pem", "OS_CACERT=home/cert.pem"), cloud, false},
		"with no Keystone":          {site("auth_type: none, cacert: ~/cert.pem, " + overrides), cloud, false},
		"cert and key":              {site(anAuth + ", cacert: ~/cert.pem, cert: ~/cert.pem, key: key.pem"), strict, false},
		"both in one file":          {site(anAuth + ", cacert: ~/cert.pem, cert: both.pem"), strict, false},
	} {
		t.Run(name, func(t *testing.T) {
			c.files["home/cert.pem"], c.files["key.pem"], c.files["both.pem"] = certText, keyText, certText+keyText
			c.apply(t, c.cloud.URL)
			if c.fails {
				assert.ErrorContains(t, listNodes(t), "certificate")
			} else {
				assert.NoError(t, listNodes(t))
			}
		})
	}
}
