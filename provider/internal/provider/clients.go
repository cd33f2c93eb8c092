package provider

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/ironic"
	"github.com/steady-sdk/steady/provider/steadytf"
	"github.com/steady-sdk/steady/resilient"
)

// api is one of the back ends.
type api int

const (
	metalAPI api = iota
	ionosAPI
	gceAPI
	f5xcAPI
	openStackAPI
	apiCount
)

// clients are shared by all resources, so that they pace each other.
type clients struct {
	*steady.Client
	gce    *gce.Client
	f5xc   *f5xc.Client
	ironic *ironic.Client
	poll   resilient.PollPolicy
	// gceDefaults is nil while the provider block is not known.
	gceDefaults gceDefaults
	// unusable says why a back end cannot be called, if it cannot.
	unusable [apiCount]error

	ruleOwners ruleOwners
	// refreshed holds a refreshedObject for each object that was read and not yet planned: see withTaintCheck.
	refreshed sync.Map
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
	retry, poll, log := s.Retry.policy(), s.Polling.policy(), steadytf.Logger()
	c = &clients{poll: poll}
	opts := []steady.Option{steady.WithRetry(retry), steady.WithPolling(poll), steady.WithLogger(log), steady.WithUserAgent(userAgent)}
	if s.GetExcludes != nil {
		opts = append(opts, steady.WithGetExcludes(s.GetExcludes...))
	}

	metalURL, metalToken := setting(s.MetalURL, "METAL_API_URL"), setting(s.MetalToken, "METAL_AUTH_TOKEN", "PACKET_AUTH_TOKEN")
	if metalURL != "" && metalToken != "" {
		opts = append(opts, steady.WithMetal(metalURL, metalToken))
	} else {
		c.unusable[metalAPI] = errors.New("set metal_url and metal_token in the provider block, or METAL_API_URL and METAL_AUTH_TOKEN")
	}
	c.Client, err = steady.NewClient(append(opts, steady.WithIONOSLogin(s.ionosLogin()))...)
	if s.ionosIsUnconfigured(err) {
		c.unusable[ionosAPI] = fmt.Errorf("set ionos_token, or ionos_username and ionos_password, in the provider block, or IONOS_TOKEN (%w)", err)
		c.Client, err = steady.NewClient(opts...)
	}
	if err != nil {
		return nil, err
	}

	c.gceDefaults = s.gceDefaults()
	login, gceHTTP, err := s.gceLogin(retry)
	c.unusable[gceAPI] = err
	if err == nil {
		url := cmp.Or(setting(s.GCEURL, "GOOGLE_COMPUTE_CUSTOM_ENDPOINT"), gce.DefaultBaseURL)
		c.gce, err = gce.NewClientWithOptions(url, gceHTTP, login, gce.WithRetry(retry), gce.WithPolling(poll), gce.WithLogger(log), gce.WithUserAgent(userAgent))
		if err != nil {
			return nil, fmt.Errorf("gce_url or gce_token: %w", err)
		}
	}

	// OS_* variables that are meant for another program must not stop the other vendors' resources.
	c.ironic, c.unusable[openStackAPI] = ironic.NewClient(ironic.WithCloud(s.OpenStackCloud.ValueString()),
		ironic.WithRetry(retry), ironic.WithPolling(poll), ironic.WithLogger(log), ironic.WithUserAgent(userAgent))

	f5xcURL := setting(s.F5XCURL, "F5XC_API_URL", "VOLT_API_URL")
	if f5xcURL == "" {
		c.unusable[f5xcAPI] = errors.New("set f5xc_url in the provider block, or F5XC_API_URL or VOLT_API_URL")
		return c, nil
	}
	f5xcURL = withPath(f5xcURL, "api", "config")
	f5xcLogin, err := s.f5xcOptions(f5xcURL)
	if err != nil {
		c.unusable[f5xcAPI] = err // Variables that are meant for F5's own provider must not stop the other vendors' resources.
		return c, nil
	}
	c.f5xc, err = f5xc.NewClient(f5xcURL, nil, append(f5xcLogin,
		f5xc.WithRetry(retry), f5xc.WithPolling(poll), f5xc.WithLogger(log), f5xc.WithUserAgent(userAgent))...)
	if err != nil {
		return nil, fmt.Errorf("f5xc_url or f5xc_token: %w", err)
	}
	return c, nil
}

func (s *settings) ionosLogin() steady.IONOSLogin {
	return steady.IONOSLogin{
		URL: s.IONOSURL.ValueString(), Token: s.IONOSToken.ValueString(), ContractNumber: int(s.IONOSContract.ValueInt64()),
		Username: s.IONOSUsername.ValueString(), Password: s.IONOSPassword.ValueString(),
		ConfigFile: s.IONOSConfigFile.ValueString(), Profile: s.IONOSProfile.ValueString(), PinnedCert: s.IONOSPinnedCert.ValueString(),
	}
}

// ionosIsUnconfigured reports whether err should stop only the IONOS resources. A file
// that the provider block does not mention must not stop those of other vendors.
func (s *settings) ionosIsUnconfigured(err error) bool {
	if errors.Is(err, steady.ErrNoIONOSCredentials) {
		return true
	}
	invalid, ok := errors.AsType[*resilient.ValidationError](err)
	aboutFile := ok && (invalid.Field == "IONOS configuration file" || invalid.Field == "IONOS profile")
	return aboutFile && s.IONOSConfigFile.IsNull() && s.IONOSProfile.IsNull()
}

// withPath completes a URL that the vendors' own tools take without its scheme or the end of its path.
func withPath(url, parent, child string) string {
	if !strings.Contains(url, "://") {
		url = "https://" + url
	}
	url = strings.TrimSuffix(strings.TrimRight(url, "/"), "/"+parent+"/"+child)
	return strings.TrimSuffix(url, "/"+parent) + "/" + parent + "/" + child
}
