package provider

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// api is one of the four back ends.
type api int

const (
	metalAPI api = iota
	ionosAPI
	gceAPI
	f5xcAPI
	apiCount
)

// clients are shared by all resources, so that they pace each other.
type clients struct {
	*steady.Client
	gce  *gce.Client
	f5xc *f5xc.Client
	// unusable says why a back end cannot be called, if it cannot.
	unusable [apiCount]error
}

func unconfigured() *clients {
	c := &clients{}
	for i := range c.unusable {
		c.unusable[i] = errors.New("the provider block depends on values that are not known until apply: apply those first, with -target")
	}
	return c
}

// setting returns the provider block's value, or else the first variable that is set.
func setting(v types.String, variables ...string) string {
	value := v.ValueString()
	for _, name := range variables {
		value = cmp.Or(value, os.Getenv(name))
	}
	return value
}

// connect makes no request.
func (s *settings) connect(userAgent string) (c *clients, err error) {
	c = &clients{}
	retry, poll, log := s.Retry.policy(), s.Polling.policy(), steadytf.Logger()
	opts := []steady.Option{steady.WithRetry(retry), steady.WithPolling(poll), steady.WithLogger(log), steady.WithUserAgent(userAgent)}
	if s.GetExcludes != nil {
		opts = append(opts, steady.WithGetExcludes(s.GetExcludes...))
	}

	if url, token := setting(s.MetalURL, "METAL_API_URL"), setting(s.MetalToken, "METAL_AUTH_TOKEN", "PACKET_AUTH_TOKEN"); url != "" && token != "" {
		opts = append(opts, steady.WithMetal(url, token))
	} else {
		c.unusable[metalAPI] = errors.New("set metal_url and metal_token in the provider block, or METAL_API_URL and METAL_AUTH_TOKEN")
	}
	ionos := s.ionosOptions()
	if ionos == nil {
		c.unusable[ionosAPI] = errors.New("set ionos_token, or ionos_username and ionos_password, in the provider block, or IONOS_TOKEN")
	}
	if c.Client, err = steady.NewClient(append(opts, ionos...)...); err != nil {
		return nil, err
	}

	if token := setting(s.GCEToken, "GOOGLE_OAUTH_ACCESS_TOKEN"); token == "" {
		c.unusable[gceAPI] = errors.New("set gce_token in the provider block, or GOOGLE_OAUTH_ACCESS_TOKEN")
	} else if c.gce, err = gce.NewClientWithOptions(cmp.Or(setting(s.GCEURL, "GOOGLE_COMPUTE_CUSTOM_ENDPOINT"), gce.DefaultBaseURL),
		&http.Client{Transport: bearer(strings.TrimSpace(token))},
		gce.WithRetry(retry), gce.WithPolling(poll), gce.WithLogger(log), gce.WithUserAgent(userAgent)); err != nil {
		return nil, fmt.Errorf("gce_url: %w", err)
	}

	if url, token := setting(s.F5XCURL, "F5XC_API_URL", "VOLT_API_URL"), setting(s.F5XCToken, "F5XC_API_TOKEN", "VOLTERRA_TOKEN"); url == "" || token == "" {
		c.unusable[f5xcAPI] = errors.New("set f5xc_url and f5xc_token in the provider block, or F5XC_API_URL and F5XC_API_TOKEN")
	} else if c.f5xc, err = f5xc.NewClient(withPath(url, "api", "config"), nil, f5xc.WithAPIToken(token),
		f5xc.WithRetry(retry), f5xc.WithPolling(poll), f5xc.WithLogger(log), f5xc.WithUserAgent(userAgent)); err != nil {
		return nil, fmt.Errorf("f5xc_url or f5xc_token: %w", err)
	}
	return c, nil
}

// ionosOptions is nil without credentials. A token in the environment does not
// override a user name in the provider block.
func (s *settings) ionosOptions() []steady.Option {
	token, username := s.IONOSToken.ValueString(), setting(s.IONOSUsername, "IONOS_USERNAME")
	if s.IONOSUsername.ValueString() == "" {
		token = setting(s.IONOSToken, "IONOS_TOKEN")
	}
	if token == "" && username == "" {
		return nil
	}
	url := cmp.Or(setting(s.IONOSURL, "IONOS_API_URL"), steady.DefaultIONOSURL)
	opts := []steady.Option{steady.WithIONOS(withPath(url, "cloudapi", "v6"), token)}
	if token == "" {
		opts = append(opts, steady.WithIONOSBasicAuth(username, setting(s.IONOSPassword, "IONOS_PASSWORD")))
	}
	if text := os.Getenv("IONOS_CONTRACT_NUMBER"); text != "" || !s.IONOSContract.IsNull() {
		number, _ := strconv.Atoi(text) // the option refuses what a failure leaves
		opts = append(opts, steady.WithIONOSContract(cmp.Or(int(s.IONOSContract.ValueInt64()), number)))
	}
	return opts
}

// withPath completes a URL that the vendors' own tools take without its scheme or the end of its path.
func withPath(url, parent, child string) string {
	if !strings.Contains(url, "://") {
		url = "https://" + url
	}
	url = strings.TrimSuffix(strings.TrimRight(url, "/"), "/"+parent+"/"+child)
	return strings.TrimSuffix(url, "/"+parent) + "/" + parent + "/" + child
}

// bearer adds a token to each request. The SDK follows no redirect to another origin.
type bearer string

func (b bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(req)
}
