// Package scenarios holds the long tests of the Metal services: fault runs, the
// exhaustive search and public bug reports. It also holds their harness, which
// the root package's tests share. Pass -long to run the samples in full.
package scenarios

import (
	"context"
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

// Rig is a simulator with two VLANs, and a client with default settings.
type Rig struct {
	*sim.Server
	*steady.Client
	T    *testing.T
	Ctx  context.Context
	A, B string // These are the VLANs' ids.
}

// NewRig returns a rig on the caller's clock. Most tests use [Run].
func NewRig(t *testing.T, o sim.Options, opts ...steady.Option) *Rig {
	r := &Rig{Server: sim.New(o), T: t, Ctx: t.Context()}
	r.A, r.B = r.Metal.AddVLAN(sim.MetalVLAN{}).ID, r.Metal.AddVLAN(sim.MetalVLAN{}).ID
	r.Client = r.NewClient(opts...)
	return r
}

// Run runs a subtest on a fake clock.
func Run(t *testing.T, name string, o sim.Options, test func(t *testing.T, r *Rig)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(t, NewRig(t, o)) })
	})
}

// NewClient returns a client that remembers nothing yet.
func (r *Rig) NewClient(opts ...steady.Option) *steady.Client {
	c, err := steady.NewClient(append([]steady.Option{steady.WithMetal(r.Metal.URL(), r.Token()), steady.WithHTTPClient(r.Server.Client())}, opts...)...)
	require.NoError(r.T, err)
	return c
}

// Through returns a client whose requests pass through wrap on their way to the simulator.
func (r *Rig) Through(wrap func(req *http.Request, send Transport) (*http.Response, error), opts ...steady.Option) *steady.Client {
	send := r.Server.Client().Transport.RoundTrip
	hc := &http.Client{Transport: Transport(func(req *http.Request) (*http.Response, error) { return wrap(req, send) })}
	return r.NewClient(append(opts, steady.WithHTTPClient(hc))...)
}

// Answering returns a client that gets the same reply to everything.
func (r *Rig) Answering(status int, body string, opts ...steady.Option) *steady.Client {
	return r.Through(func(*http.Request, Transport) (*http.Response, error) { return Reply(status, body), nil }, opts...)
}

// Transport is a function as an [http.RoundTripper].
type Transport func(*http.Request) (*http.Response, error)

// RoundTrip calls f.
func (f Transport) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// Reply makes up a reply.
func Reply(status int, body string) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
}

// Device seeds a device of a type. A hybrid-bonded one gets VLAN a.
func (r *Rig) Device(plan string, t steady.NetworkType, edits ...func(*sim.MetalDevice)) *sim.MetalDevice {
	return r.Metal.AddDevice(sim.MetalDevice{Plan: plan}, append([]func(*sim.MetalDevice){func(d *sim.MetalDevice) {
		d.SetNetworkType(string(t))
		if t == steady.NetworkTypeHybridBonded {
			d.Port("bond0").VLANs = []string{r.A}
		}
	}}, edits...)...)
}

// Fleet seeds n layer-3 devices with two ports, and returns their ids.
func (r *Rig) Fleet(n int) (ids []string) {
	for range n {
		ids = append(ids, r.Device("c3.small.x86", steady.NetworkTypeLayer3).ID)
	}
	return ids
}

// WithVLANs is an edit for [Rig.Device].
func WithVLANs(port string, ids ...string) func(*sim.MetalDevice) {
	return func(d *sim.MetalDevice) { d.Port(port).VLANs = ids }
}

// TrueType is the type that the simulator knows the device to have.
func (r *Rig) TrueType(id string) steady.NetworkType {
	return steady.NetworkType(r.Metal.Device(id).NetworkType())
}

// DataPort is where a type usually carries its VLANs.
func DataPort(t steady.NetworkType) string {
	return map[steady.NetworkType]string{steady.NetworkTypeHybrid: "eth1", steady.NetworkTypeHybridBonded: "bond0", steady.NetworkTypeLayer2Bonded: "bond0", steady.NetworkTypeLayer2Individual: "eth1"}[t]
}

// Exactly names every port, with the VLANs on the target's data port.
func Exactly(d *sim.MetalDevice, to steady.NetworkType, vlans ...string) *steady.ConvertOptions {
	o := &steady.ConvertOptions{VLANs: map[string][]string{}, NativeVLANs: map[string]string{}}
	for _, p := range d.Ports {
		o.VLANs[p.Name], o.NativeVLANs[p.Name] = nil, ""
		if p.Name == DataPort(to) {
			o.VLANs[p.Name] = vlans
		}
	}
	return o
}

// Meets reports whether the true state is what the options, which name every port, ask for.
func Meets(d *sim.MetalDevice, to steady.NetworkType, o *steady.ConvertOptions) bool {
	return d.NetworkType() == string(to) && !slices.ContainsFunc(d.Ports, func(p sim.MetalPort) bool {
		return !slices.Equal(slices.Sorted(slices.Values(p.VLANs)), slices.Sorted(slices.Values(o.VLANs[p.Name]))) || p.Native != o.NativeVLANs[p.Name]
	})
}

// MustConvert converts with VLAN a on the target's data port, and checks the true state.
func (r *Rig) MustConvert(c *steady.Client, d *sim.MetalDevice, to steady.NetworkType) *steady.Conversion {
	r.T.Helper()
	o := Exactly(d, to, r.A)
	conversion, err := c.Devices.ConvertNetworkType(r.Ctx, d.ID, to, o)
	require.NoError(r.T, err)
	require.True(r.T, Meets(r.Metal.Device(d.ID), to, o), "true state: %+v", r.Metal.Device(d.ID))
	require.Equal(r.T, to, conversion.Device.NetworkType())
	return conversion
}

// StepLines words the steps.
func StepLines(steps []steady.Step) (lines []string) {
	for _, s := range steps {
		lines = append(lines, s.String())
	}
	return lines
}

// DeviceRoutes are the routes that show a whole device or its addresses, for a [sim.Cache].
var DeviceRoutes = []string{"/devices/*", "/devices/*/ips"}

// Order is a valid order for a device.
var Order = steady.DeviceCreateRequest{Hostname: "web", Plan: "c3.small.x86", Metro: "da", OS: "ubuntu_24_04"}

// Calls is every Metal call that takes an id.
func Calls(ctx context.Context, c *steady.Client, id string) map[string]func() error {
	two := func(_ any, err error) error { return err }
	three := func(_ any, _ *steady.Response, err error) error { return err }
	on := steady.Attachment{Port: "eth1", VLANID: "v"}
	return map[string]func() error{
		"Devices.Get":           func() error { return three(c.Devices.Get(ctx, id, nil)) },
		"Devices.GetConsistent": func() error { return two(c.Devices.GetConsistent(ctx, id, nil)) },
		"Devices.List":          func() error { return three(c.Devices.List(ctx, id, nil)) },
		"Devices.FindByKey":     func() error { return two(c.Devices.FindByCreateKey(ctx, id, "k")) },
		"Devices.Create":        func() error { return three(c.Devices.Create(ctx, id, Order)) },
		"Devices.Update":        func() error { return three(c.Devices.Lock(ctx, id)) },
		"Devices.UpdateAndWait": func() error { return two(c.Devices.UpdateAndWait(ctx, id, steady.DeviceUpdateRequest{})) },
		"Devices.Delete":        func() error { return two(c.Devices.Delete(ctx, id, nil)) },
		"Devices.DeleteAndWait": func() error { return c.Devices.DeleteAndWait(ctx, id, nil, nil) },
		"Devices.Reboot":        func() error { return two(c.Devices.Reboot(ctx, id)) },
		"Devices.Wait":          func() error { return two(c.Devices.WaitUntilActive(ctx, id, nil)) },
		"Devices.Convert":       func() error { return two(c.Devices.ConvertNetworkType(ctx, id, steady.NetworkTypeHybrid, nil)) },
		"Devices.ConvertFleet":  func() error { return two(c.Devices.ConvertFleet(ctx, []string{id}, steady.NetworkTypeHybrid, nil)) },
		"Devices.AttachVLAN":    func() error { return two(c.Devices.AttachVLAN(ctx, id, on)) },
		"Devices.DetachVLAN":    func() error { return two(c.Devices.DetachVLAN(ctx, id, on)) },
		"Ports.Get":             func() error { return three(c.Ports.Get(ctx, id, nil)) },
		"Ports.GetConsistent":   func() error { return two(c.Ports.GetConsistent(ctx, id, nil)) },
		"Ports.Bond":            func() error { return three(c.Ports.Bond(ctx, id, nil)) },
		"Ports.Assign":          func() error { return three(c.Ports.Assign(ctx, id, "v")) },
		"Ports.GetBatch":        func() error { return three(c.Ports.GetBatch(ctx, "port", id)) },
		"Ports.ApplyBatch":      func() error { return two(c.Ports.ApplyBatch(ctx, id, []steady.VLANAssignment{{VLAN: "v"}})) },
		"VLANs.Get":             func() error { return three(c.VLANs.Get(ctx, id, nil)) },
		"VLANs.GetConsistent":   func() error { return two(c.VLANs.GetConsistent(ctx, id, nil)) },
		"VLANs.List":            func() error { return three(c.VLANs.List(ctx, id, nil)) },
		"VLANs.Create":          func() error { return three(c.VLANs.Create(ctx, id, steady.VLANCreateRequest{Metro: "da"})) },
		"VLANs.UpdateAndWait":   func() error { return two(c.VLANs.UpdateAndWait(ctx, id, steady.VLANUpdateRequest{})) },
		"VLANs.Delete":          func() error { return two(c.VLANs.Delete(ctx, id)) },
		"VLANs.DeleteAndWait":   func() error { return c.VLANs.DeleteAndWait(ctx, id, nil) },
	}
}

// ListIDs returns the ids that a listing yields before any error.
func ListIDs(r *Rig, c *steady.Client, o *steady.DeviceListOptions) (ids []string, err error) {
	for d, err := range c.Devices.All(r.Ctx, sim.MetalProject, o) {
		if err != nil {
			return ids, err
		}
		ids = append(ids, d.ID)
	}
	return ids, nil
}
