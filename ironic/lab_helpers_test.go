package ironic_test

import (
	"bytes"
	"io"
	"net/http"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/ironiclab"
	"github.com/steady-sdk/steady/ironic"
	"github.com/steady-sdk/steady/resilient"
)

type (
	vlans  = map[string][]string
	object = ironiclab.Object
)

// layout is a goal, and the links that the switch must have once it is reached.
type layout struct {
	Type     steady.NetworkType
	VLANs    vlans
	Native   map[string]string
	OnSwitch []string
}

func (l layout) options() *ironic.ConvertOptions {
	return &ironic.ConvertOptions{ManagementNetwork: "management", VLANs: l.VLANs, NativeVLANs: l.Native, ChangeBonds: true, DetachVLANs: true}
}

// These are the five types on two ports. The lab's VLANs are management 10, web 100, db 200, backup 300 and storage 400.
var (
	layer3       = layout{Type: steady.NetworkTypeLayer3, OnSwitch: []string{"bond(eth0 eth1): 10"}}
	hybrid       = layout{steady.NetworkTypeHybrid, vlans{"bond0": {}, "eth1": {"db"}}, nil, []string{"bond(eth0): 10", "eth1: 200"}}
	hybridBonded = layout{steady.NetworkTypeHybridBonded, vlans{"bond0": {"web"}}, nil, []string{"bond(eth0 eth1): 10 +100"}}
	layer2Bonded = layout{steady.NetworkTypeLayer2Bonded, vlans{"bond0": {"100", "200"}}, map[string]string{"bond0": "db"}, []string{"bond(eth0 eth1): 200 +100"}}
	individual   = layout{steady.NetworkTypeLayer2Individual, vlans{"eth0": {"web"}, "eth1": {"backup"}}, nil, []string{"eth0: 100", "eth1: 300"}}
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// through sends a client's requests to a function.
func through(f roundTripper) ironic.Option { return ironic.WithHTTPClient(&http.Client{Transport: f}) }

// isWrite leaves out logins.
func isWrite(req *http.Request) bool {
	return req.Method != http.MethodGet && !strings.HasSuffix(req.URL.Path, "/auth/tokens")
}

// isStep reports whether a request is a write, and is not about the lease.
func isStep(req *http.Request) bool {
	if req.Method == http.MethodDelete && path.Dir(req.URL.Path) == "/v2.0/ports" {
		return req.Header.Get("If-Match") != ""
	}
	if req.Method == http.MethodPut && path.Dir(req.URL.Path) == "/v2.0/trunks" {
		return false
	}
	if !isWrite(req) || req.Body == nil {
		return isWrite(req)
	}
	body, _ := io.ReadAll(req.Body) // It is in memory.
	req.Body = io.NopCloser(bytes.NewReader(body))
	return !bytes.Contains(body, []byte(`"lease for`))
}

// watchedClient is a client of the lab that keeps a list of its writes.
type watchedClient struct {
	*ironic.Client
	mu     sync.Mutex
	writes []string
	steps  int // It counts the writes for which isStep holds.
}

// newLabClient logs in as the lab's admin.
func newLabClient(t *testing.T, opts ...ironic.Option) *watchedClient {
	t.Helper()
	return newWatchedClient(t, append(opts, ironic.WithEnv())...)
}

func newWatchedClient(t *testing.T, opts ...ironic.Option) *watchedClient {
	t.Helper()
	c := &watchedClient{}
	watch := roundTripper(func(req *http.Request) (*http.Response, error) {
		c.mu.Lock()
		if isWrite(req) {
			c.writes = append(c.writes, req.Method+" "+req.URL.Path)
		}
		if isStep(req) {
			c.steps++
		}
		c.mu.Unlock()
		return http.DefaultTransport.RoundTrip(req)
	})
	defaults := []ironic.Option{through(watch), ironic.WithPolling(resilient.PollPolicy{Timeout: ironiclab.Timeout})}
	var err error
	c.Client, err = ironic.NewClient(append(defaults, opts...)...)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

// takeWrites returns the writes since it was last called.
func (c *watchedClient) takeWrites() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	writes := c.writes
	c.writes = nil
	return writes
}

// convert takes the node to a layout, and has the switch driver's log judge the result.
func (c *watchedClient) convert(t *testing.T, node *ironiclab.Node, to layout) *ironic.Conversion {
	t.Helper()
	result, err := c.Nodes.ConvertNetworkType(t.Context(), node.Name, to.Type, to.options())
	require.NoError(t, err, "to %s, after %v", to.Type, result.Steps)
	requireLayout(t, node, to)
	assert.Equal(t, to.Type, result.Node.NetworkType)
	assert.Empty(t, result.Remaining)
	return result
}

func (c *watchedClient) requireNothingToDo(t *testing.T, node *ironiclab.Node, to layout) {
	t.Helper()
	c.takeWrites()
	result, err := c.Nodes.ConvertNetworkType(t.Context(), node.ID, to.Type, to.options())
	require.NoError(t, err)
	require.Empty(t, result.Steps)
	require.Empty(t, c.takeWrites())
}

func (c *watchedClient) requireRefusal(t *testing.T, node *ironiclab.Node, to steady.NetworkType, o *ironic.ConvertOptions, want string) {
	t.Helper()
	c.takeWrites()
	_, err := c.Nodes.ConvertNetworkType(t.Context(), node.Name, to, o)
	require.ErrorIs(t, err, steady.ErrInvalid)
	require.ErrorContains(t, err, want)
	require.Empty(t, c.takeWrites())
}

func sentences(steps []ironic.Step) []string {
	var list []string
	for _, step := range steps {
		list = append(list, step.String())
	}
	return list
}

func requireLayout(t *testing.T, node *ironiclab.Node, want layout) {
	t.Helper()
	require.Equal(t, want.OnSwitch, node.Switch(), "the switch under %s", want.Type)
	require.Empty(t, node.Leftovers())
}

func firstAddress(port object) string { return port.List("fixed_ips")[0].Text("ip_address") }

func useLab(t *testing.T) *ironiclab.Lab {
	t.Helper()
	lab := ironiclab.Use(t)
	t.Parallel()
	return lab
}
