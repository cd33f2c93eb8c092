package steady

import (
	"context"
	"fmt"
	"net/http"

	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/rest"
)

// Version is the SDK's version, as sent in User-Agent.
const Version = rest.Version

// Response is what a reply holds besides its body.
type Response struct {
	StatusCode int
	Header     http.Header
	RequestID  string
	// InDoubt is set if an attempt of this write had failed before this reply came. A call
	// that returns nil has made sure that it can do no harm, except for DoMetal and DoIONOS.
	InDoubt bool
}

// newResponse returns the public form of a reply, or nil if there was none.
func newResponse(r *rest.Response) *Response { return (*Response)(r) }

// Client has one service for each API area. It is safe for concurrent use, and
// should be shared: its callers pool connections and pace each other.
type Client struct {
	Devices  *DeviceService   // Metal
	Ports    *PortService     // Metal
	VLANs    *VLANService     // Metal
	Firewall *FirewallService // IONOS

	// These are nil for a back end that is not configured.
	metalREST, ionosREST *rest.Client
}

// NewClient checks its options and makes no request. The services of a back end
// that was not configured return an error that names the missing option.
func NewClient(opts ...Option) (*Client, error) {
	cfg := &config{metal: metal.Config{Excludes: []string{"project_lite"}, CacheBuster: metal.RandomExclude}}
	for _, opt := range opts {
		if opt == nil {
			continue
		}
		if err := opt(cfg); err != nil {
			return nil, err
		}
	}
	if err := cfg.settings.Validate(); err != nil {
		return nil, err
	}
	metalAPI, err := metal.New(cfg.settings, cfg.metal)
	if err != nil {
		return nil, fmt.Errorf("WithMetal: %w", err)
	}
	firewall, err := newFirewallService(cfg)
	if err != nil {
		return nil, err
	}
	client := &Client{
		Devices: &DeviceService{metalAPI}, Ports: &PortService{metalAPI}, VLANs: &VLANService{metalAPI},
		Firewall: firewall, metalREST: metalAPI.Client,
	}
	if firewall.api != nil {
		client.ionosREST = firewall.api.REST()
	}
	return client, nil
}

// Close closes the client's idle connections, unless they belong to
// [WithHTTPClient]. The client stays usable.
func (c *Client) Close() {
	for _, api := range []*rest.Client{c.metalREST, c.ionosREST} {
		if api != nil {
			api.Close()
		}
	}
}

// DoMetal calls a Metal route that has no method here, with the client's
// credentials, retries, rate limit and errors.
//
// path is relative to the base URL and may have a query, as in
// "/projects/ID/ssh-keys?page=2". body, unless it is nil, is sent as JSON. The
// reply is decoded into out, unless that is nil or the reply has no body.
//
// It is a plain call: it confirms nothing, and the client does not remember its
// writes. A GET goes past caches. A POST or PATCH that may have taken effect is
// not sent again, unless ctx comes from [resilient.Idempotent]. Use it within
// [resilient.Ensure] or [resilient.CreateOnce] to make a workflow of it.
func (c *Client) DoMetal(ctx context.Context, method, path string, body, out any) (*Response, error) {
	if c.metalREST == nil {
		return nil, metal.NotConfigured()
	}
	resp, err := c.metalREST.Raw(ctx, method, path, body, out)
	return newResponse(resp), err
}

// DoIONOS is [Client.DoMetal] for IONOS. It does not wait for the request that
// a write queues: the reply's Location header names that.
func (c *Client) DoIONOS(ctx context.Context, method, path string, body, out any) (*Response, error) {
	if c.ionosREST == nil {
		return nil, ionosNotConfigured()
	}
	resp, err := c.ionosREST.Raw(ctx, method, path, body, out)
	return newResponse(resp), err
}
