package ionosconfig_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/internal/ionosconfig"
)

// environment returns one that has one product.
func environment(name, product, endpoints string) string {
	return fmt.Sprintf("{name: %s, products: [{name: %s, endpoints: [%s]}]}", name, product, endpoints)
}

func TestWhereAProfilesCredentialsMayGo(t *testing.T) {
	const (
		inLab   = "{name: p, environment: lab}"
		nowhere = "{name: p}"
		labURL  = "https://lab.invalid/cloudapi/v6"
	)
	lab := environment("lab", "cloud", "{name: lab.invalid}")
	public := environment("prod", "cloud", "{name: api.ionos.com}")
	for name, c := range map[string]struct{ profiles, environments, url, refusal string }{
		"its environment's endpoint":         {inLab, public + "," + lab, labURL, ""},
		"names in another case":              {inLab, environment("LAB", "Cloud", "{name: lab.invalid}"), labURL, ""},
		"an environment that is missing":     {inLab, public, "", "has 0 of that name"},
		"an environment that stands twice":   {inLab, lab + "," + lab, "", "has 2 of that name"},
		"an environment that is empty":       {inLab, "{name: lab}", ionosconfig.PublicURL, ""},
		"only other products, at IONOS":      {inLab, environment("lab", "dns", "{name: dns.de-fra.ionos.com}"), ionosconfig.PublicURL, ""},
		"only other products, elsewhere":     {inLab, environment("lab", "dns", "{name: dns.notionos.com}"), "", `no product "cloud"`},
		"the product under another name":     {inLab, environment("lab", "compute", "{name: lab.invalid}"), "", `no product "cloud"`},
		"a misspelt key":                     {inLab, "{name: lab, product: [{name: cloud}]}", "", `no product "cloud"`},
		"no endpoint":                        {inLab, environment("lab", "cloud", ""), "", "needs endpoints"},
		"an empty endpoint":                  {inLab, environment("lab", "cloud", "{name: ' '}"), "", "needs endpoints"},
		"only endpoints for one location":    {inLab, environment("lab", "cloud", "{name: lab.invalid, location: de/fra}"), "", "set IONOS_API_URL"},
		"no environment in the file":         {nowhere, "", ionosconfig.PublicURL, ""},
		"none named, and one in the file":    {nowhere, lab, labURL, ""},
		"none named, and several":            {nowhere, lab + "," + public, "", "names no environment"},
		"none named, and another's is there": {nowhere + ", {name: q, environment: lab}", lab, "", "names no environment"},
		"none named, and all are at IONOS":   {nowhere + ", {name: q, environment: prod}", public, ionosconfig.PublicURL, ""},
	} {
		t.Run(name, func(t *testing.T) {
			profile, err := load(t, fmt.Sprintf("profiles: [%s]\nenvironments: [%s]", c.profiles, c.environments), "p")
			require.NoError(t, err)
			endpoint, err := profile.Endpoint("")
			assert.Equal(t, c.url, endpoint.URL)
			if c.refusal != "" {
				assert.ErrorContains(t, err, c.refusal)
			}
			_, err = profile.Endpoint("other.invalid")
			assert.Error(t, err)
		})
	}
}

func TestEachEndpointHasItsOwnCertificateSettings(t *testing.T) {
	profile, err := load(t, `
profiles: [{name: p, environment: lab}]
environments:
  - name: lab
    certificateAuthData: shared
    products:
      - name: cloud
        endpoints:
          - {name: fra.invalid, location: de/fra, skipTlsVerify: true}
          - {name: ber.invalid, location: de/txl, certificateAuthData: own}
`, "")
	require.NoError(t, err)
	for _, want := range []ionosconfig.Endpoint{
		{URL: "https://fra.invalid/cloudapi/v6", Location: "de/fra", CertificateAuthority: "shared", SkipTLSVerify: true},
		{URL: "https://ber.invalid/cloudapi/v6", Location: "de/txl", CertificateAuthority: "own"},
	} {
		endpoint, err := profile.Endpoint(want.URL)
		require.NoError(t, err)
		assert.Equal(t, want, endpoint)
	}
}
