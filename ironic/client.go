// Package ironic gives the bare-metal nodes of OpenStack Ironic the five network
// types of [steady.NetworkType], by way of port groups and Neutron's ports and trunks.
//
// A 2xx from Ironic does not mean that the switch was told anything. So
// [NodeService.ConvertNetworkType] returns nil only once Neutron's bindings show
// the goal, and a call that failed or was stopped is finished by making it again.
//
// Most calls need an operator's rights: Neutron shows VLAN numbers and bindings to nobody else.
// A tenant can attach and detach tagged VLANs: see [NodeService.AttachVLAN].
package ironic

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/api"
	"github.com/steady-sdk/steady/resilient"
)

// Failures particular to this package, for [errors.Is].
var (
	// ErrLinkRefused means that Ironic accepted an attach and the switch driver then
	// failed it. Once the cause is mended, the same call attaches the link again.
	ErrLinkRefused = api.ErrLinkRefused
	// ErrNoCredentials means that the options name no cloud. It also matches [resilient.ErrInvalid].
	ErrNoCredentials = fmt.Errorf("%w: no OpenStack credentials: set OS_CLOUD, or OS_AUTH_URL and the variables that go with it", resilient.ErrInvalid)
)

// Client talks to the Ironic and Neutron of one cloud. It is safe for concurrent use, and should be shared.
type Client struct {
	Nodes *NodeService

	session *session
}

// Option configures a [Client].
type Option func(*config)

type config struct {
	settings rest.Settings

	fromEnv   bool
	cloudName string

	ironicURL, neutronURL string
	token                 string
	tokenSource           func(context.Context) (string, error)
}

// NewClient checks its options and makes no request. The first call logs in.
func NewClient(opts ...Option) (*Client, error) {
	var cfg config
	for _, opt := range opts {
		if opt != nil {
			opt(&cfg)
		}
	}
	s, err := newSession(cfg)
	if err != nil {
		return nil, err
	}
	return &Client{Nodes: &NodeService{session: s}, session: s}, nil
}

// Close closes the client's idle connections, unless they belong to [WithHTTPClient]. The client stays usable.
func (c *Client) Close() { c.session.close() }

// WithEnv finds the cloud as the openstack command does: it is OS_CLOUD's entry in
// clouds.yaml, or else what the OS_* variables of an openrc file describe. Passwords,
// application credentials and tokens work, and so does a cloud with no Keystone. The
// client logs in again when its token is refused.
//
// [NewClient] refuses a setting that it cannot honour, such as another auth_type.
// docs/openstack-login.md lists the settings.
func WithEnv() Option { return func(c *config) { c.fromEnv = true } }

// WithCloud is [WithEnv] with this entry of clouds.yaml in place of OS_CLOUD's.
func WithCloud(name string) Option {
	return func(c *config) { c.fromEnv, c.cloudName = true, name }
}

// WithEndpoints sets the URLs of Ironic and Neutron, in place of the catalog's.
// With no option for credentials, requests go out without any, as a cloud with no Keystone expects.
func WithEndpoints(ironicURL, neutronURL string) Option {
	return func(c *config) { c.ironicURL, c.neutronURL = ironicURL, neutronURL }
}

// WithToken sends a Keystone token that the caller has got. It needs [WithEndpoints].
func WithToken(token string) Option { return func(c *config) { c.token = token } }

// WithTokenSource asks source for a Keystone token before the first request, and
// again when one is refused. It needs [WithEndpoints]. Use it for a kind of login that [WithEnv] lacks.
func WithTokenSource(source func(context.Context) (string, error)) Option {
	return func(c *config) { c.tokenSource = source }
}

// WithHTTPClient sends requests through hc's transport, with its Timeout bounding
// each attempt. hc is copied, never changed. Its transport must not retry writes by itself.
func WithHTTPClient(hc *http.Client) Option { return func(c *config) { c.settings.HTTPClient = hc } }

// WithRetry sets how single requests are retried.
func WithRetry(p resilient.RetryPolicy) Option { return func(c *config) { c.settings.Retry = p } }

// WithPolling sets the pace of every wait, and how long reads may stay stale.
// Its Timeout bounds the wait for each step, and for a locked node. The default of its Confirmations is 1 here.
func WithPolling(p resilient.PollPolicy) Option { return func(c *config) { c.settings.Poll = p } }

// WithRateLimit keeps the requests to each service, retries included, under perSecond.
func WithRateLimit(perSecond float64) Option {
	return func(c *config) { c.settings.RateLimit = &perSecond }
}

// WithLogger logs each request at debug level, without headers, query or body.
func WithLogger(l *slog.Logger) Option { return func(c *config) { c.settings.Logger = l } }

// WithUserAgent appends a product, such as "my-provider/1.2", to the User-Agent.
func WithUserAgent(product string) Option {
	return func(c *config) { c.settings.UserAgent += " " + product }
}
