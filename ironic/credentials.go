package ironic

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"

	"github.com/steady-sdk/steady/internal/rest"
)

// credentials are what a login needs.
type credentials struct {
	auth     gophercloud.AuthOptions
	endpoint gophercloud.EndpointOpts // It picks the region and interface in the catalog.
	tls      *tls.Config              // It is nil if the defaults apply.
}

// env returns a variable without the carriage return that an openrc file from Windows leaves on it.
func env(name string) string { return strings.TrimRight(os.Getenv(name), "\r\n") }

// loadCredentials reads an entry of clouds.yaml, or the OS_* variables if cloud is empty.
func loadCredentials(cloud string) (*credentials, error) {
	options := []clouds.ParseOption{
		clouds.WithCloudName(cloud), clouds.WithRegion(env("OS_REGION_NAME")), clouds.WithEndpointType(env("OS_INTERFACE")),
	}
	source := fmt.Sprintf("cloud %q", cloud)
	if cloud == "" {
		// gophercloud's own reader of the variables skips the two domains that every openrc file sets.
		source = "OS_* variables"
		document, err := json.Marshal(clouds.Clouds{Clouds: map[string]clouds.Cloud{source: cloudFromEnv()}})
		if err != nil {
			return nil, err
		}
		options = append(options, clouds.WithCloudName(source), clouds.WithCloudsYAML(bytes.NewReader(document)))
	}
	c, err := parseCloud(options)
	if err == nil {
		err = c.complete()
	}
	if err != nil {
		return nil, rest.Invalid(source, "%s", rest.Printable(quotedYAML.ReplaceAllString(err.Error(), "")))
	}
	return c, nil
}

// quotedYAML matches the values that a YAML error quotes, which may be secrets.
var quotedYAML = regexp.MustCompile(" `[^`]*`")

func cloudFromEnv() clouds.Cloud {
	return clouds.Cloud{
		EndpointType: env("OS_ENDPOINT_TYPE"),
		AuthInfo: &clouds.AuthInfo{
			AuthURL:                     env("OS_AUTH_URL"),
			Token:                       cmp.Or(env("OS_TOKEN"), env("OS_AUTH_TOKEN")),
			Username:                    env("OS_USERNAME"),
			UserID:                      cmp.Or(env("OS_USER_ID"), env("OS_USERID")),
			Password:                    env("OS_PASSWORD"),
			ApplicationCredentialID:     env("OS_APPLICATION_CREDENTIAL_ID"),
			ApplicationCredentialName:   env("OS_APPLICATION_CREDENTIAL_NAME"),
			ApplicationCredentialSecret: env("OS_APPLICATION_CREDENTIAL_SECRET"),
			SystemScope:                 env("OS_SYSTEM_SCOPE"),
			ProjectName:                 cmp.Or(env("OS_PROJECT_NAME"), env("OS_TENANT_NAME")),
			ProjectID:                   cmp.Or(env("OS_PROJECT_ID"), env("OS_TENANT_ID")),
			UserDomainName:              env("OS_USER_DOMAIN_NAME"),
			UserDomainID:                env("OS_USER_DOMAIN_ID"),
			ProjectDomainName:           env("OS_PROJECT_DOMAIN_NAME"),
			ProjectDomainID:             env("OS_PROJECT_DOMAIN_ID"),
			DomainName:                  env("OS_DOMAIN_NAME"),
			DomainID:                    env("OS_DOMAIN_ID"),
			TrustID:                     env("OS_TRUST_ID"),
		},
	}
}

func parseCloud(options []clouds.ParseOption) (c *credentials, err error) {
	defer func() {
		if recover() != nil { // gophercloud follows a nil pointer if the entry has no auth.
			c, err = nil, errors.New("its entry in clouds.yaml has no auth section")
		}
	}()
	c = &credentials{}
	c.auth, c.endpoint, c.tls, err = clouds.Parse(options...)
	return c, err
}

// complete drops what the openstack command ignores and gophercloud refuses, such
// as a name beside an id. Its error says what is missing for a login.
func (c *credentials) complete() error {
	if c.tls.RootCAs == nil && len(c.tls.Certificates) == 0 && !c.tls.InsecureSkipVerify {
		c.tls = nil
	}
	auth := &c.auth
	if auth.ApplicationCredentialSecret != "" {
		auth.Password, auth.TokenID = "", ""
	} else if auth.TokenID == "" {
		auth.Password = cmp.Or(auth.Password, env("OS_PASSWORD")) // A clouds.yaml from Horizon has none.
	}
	if auth.Password != "" {
		auth.TokenID = ""
	}
	switch {
	case auth.TokenID != "":
		auth.Username, auth.UserID, auth.DomainID, auth.DomainName = "", "", "", ""
	case auth.UserID != "":
		auth.Username, auth.DomainID, auth.DomainName = "", "", ""
	case auth.DomainID != "":
		auth.DomainName = ""
	}
	if auth.IdentityEndpoint == "" {
		return errors.New("there is no auth_url")
	}
	_, err := c.loginBody()
	return err
}

// loginBody returns the body of POST /v3/auth/tokens.
func (c *credentials) loginBody() (map[string]any, error) {
	auth := c.auth // gophercloud writes to it.
	scope, err := auth.ToTokenV3ScopeMap()
	if err != nil {
		return nil, err
	}
	return auth.ToTokenV3CreateMap(scope)
}
