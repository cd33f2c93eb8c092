package steady_test

import (
	"context"
	"flag"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

const (
	twoPorts  = "c3.small.x86"
	fourPorts = "n3.xlarge.x86"

	layer3           = steady.NetworkTypeLayer3
	hybrid           = steady.NetworkTypeHybrid
	hybridBonded     = steady.NetworkTypeHybridBonded
	layer2Bonded     = steady.NetworkTypeLayer2Bonded
	layer2Individual = steady.NetworkTypeLayer2Individual
)

var long = flag.Bool("long", false, "run the exhaustive tests in full, which takes minutes")

// sampled keeps every case of a long run, and about one in n otherwise.
func sampled(i, n int) bool {
	if raceDetector {
		n = 4*n + 1
	}
	return *long || i%n == 0
}

// metalRig is a simulator with two VLANs, and a client with default settings.
type metalRig struct {
	*sim.Server
	*steady.Client
	t    *testing.T
	ctx  context.Context
	a, b string // VLAN ids
}

func newMetalRig(t *testing.T, o sim.Options, opts ...steady.Option) *metalRig {
	r := &metalRig{Server: sim.New(o), t: t, ctx: t.Context()}
	r.a, r.b = r.Metal.AddVLAN(sim.MetalVLAN{}).ID, r.Metal.AddVLAN(sim.MetalVLAN{}).ID
	r.Client = r.newClient(opts...)
	return r
}

// onMetal runs a subtest on a fake clock.
func onMetal(t *testing.T, name string, o sim.Options, test func(t *testing.T, r *metalRig)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(t, newMetalRig(t, o)) })
	})
}

func (r *metalRig) newClient(opts ...steady.Option) *steady.Client {
	c, err := steady.NewClient(append([]steady.Option{steady.WithMetal(r.Metal.URL(), r.Token()), steady.WithHTTPClient(r.Server.Client())}, opts...)...)
	require.NoError(r.t, err)
	return c
}

// through returns a client whose requests pass through wrap on their way to the simulator.
func (r *metalRig) through(wrap func(req *http.Request, send metalTransport) (*http.Response, error), opts ...steady.Option) *steady.Client {
	send := r.Server.Client().Transport.RoundTrip
	hc := &http.Client{Transport: metalTransport(func(req *http.Request) (*http.Response, error) { return wrap(req, send) })}
	return r.newClient(append(opts, steady.WithHTTPClient(hc))...)
}

// answering returns a client that gets the same reply to everything.
func (r *metalRig) answering(status int, body string, opts ...steady.Option) *steady.Client {
	return r.through(func(*http.Request, metalTransport) (*http.Response, error) { return metalReply(status, body), nil }, opts...)
}

type metalTransport func(*http.Request) (*http.Response, error)

func (f metalTransport) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func metalReply(status int, body string) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
}

// device seeds a device of a type. A hybrid-bonded one gets VLAN a.
func (r *metalRig) device(plan string, t steady.NetworkType, edits ...func(*sim.MetalDevice)) *sim.MetalDevice {
	return r.Metal.AddDevice(sim.MetalDevice{Plan: plan}, append([]func(*sim.MetalDevice){func(d *sim.MetalDevice) {
		if d.SetNetworkType(string(t)); t == hybridBonded {
			d.Port("bond0").VLANs = []string{r.a}
		}
	}}, edits...)...)
}

func withVLANs(port string, ids ...string) func(*sim.MetalDevice) {
	return func(d *sim.MetalDevice) { d.Port(port).VLANs = ids }
}

func (r *metalRig) trueType(id string) steady.NetworkType {
	return steady.NetworkType(r.Metal.Device(id).NetworkType())
}

// dataPort is where a type usually carries its VLANs.
func dataPort(t steady.NetworkType) string {
	return map[steady.NetworkType]string{hybrid: "eth1", hybridBonded: "bond0", layer2Bonded: "bond0", layer2Individual: "eth1"}[t]
}

// exactly names every port, with the VLANs on the target's data port.
func exactly(d *sim.MetalDevice, to steady.NetworkType, vlans ...string) *steady.ConvertOptions {
	o := &steady.ConvertOptions{VLANs: map[string][]string{}, NativeVLANs: map[string]string{}}
	for _, p := range d.Ports {
		if o.VLANs[p.Name], o.NativeVLANs[p.Name] = nil, ""; p.Name == dataPort(to) {
			o.VLANs[p.Name] = vlans
		}
	}
	return o
}

// meets reports whether the true state is what the options, which name every port, ask for.
func meets(d *sim.MetalDevice, to steady.NetworkType, o *steady.ConvertOptions) bool {
	return d.NetworkType() == string(to) && !slices.ContainsFunc(d.Ports, func(p sim.MetalPort) bool {
		return !slices.Equal(slices.Sorted(slices.Values(p.VLANs)), slices.Sorted(slices.Values(o.VLANs[p.Name]))) || p.Native != o.NativeVLANs[p.Name]
	})
}

// eachPair runs a test for every change of type on both shapes of server.
func eachPair(t *testing.T, o sim.Options, test func(t *testing.T, r *metalRig, plan string, from, to steady.NetworkType)) {
	for _, plan := range []string{twoPorts, fourPorts} {
		for _, from := range steady.NetworkTypes() {
			for _, to := range steady.NetworkTypes() {
				if from != to && (*long || !raceDetector || (len(from)+len(to))%3 == 0) {
					onMetal(t, plan+" "+string(from)+" to "+string(to), o, func(t *testing.T, r *metalRig) { test(t, r, plan, from, to) })
				}
			}
		}
	}
}

// mustConvert converts with VLAN a on the target's data port, and checks the true state.
func (r *metalRig) mustConvert(c *steady.Client, d *sim.MetalDevice, to steady.NetworkType) *steady.Conversion {
	r.t.Helper()
	o := exactly(d, to, r.a)
	conversion, err := c.Devices.ConvertNetworkType(r.ctx, d.ID, to, o)
	require.NoError(r.t, err)
	require.True(r.t, meets(r.Metal.Device(d.ID), to, o), "true state: %+v", r.Metal.Device(d.ID))
	require.Equal(r.t, to, conversion.Device.NetworkType())
	return conversion
}

func stepLines(steps []steady.Step) (lines []string) {
	for _, s := range steps {
		lines = append(lines, s.String())
	}
	return lines
}

var metalOrder = steady.DeviceCreateRequest{Hostname: "web", Plan: twoPorts, Metro: "da", OS: "ubuntu_24_04"}
