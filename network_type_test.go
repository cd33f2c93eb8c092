package steady_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

func TestHealthyConversionFollowsItsPlanAndNeverSleeps(t *testing.T) {
	eachPair(t, sim.Options{}, func(t *testing.T, r *metalRig, plan string, from, to steady.NetworkType) {
		d, start := r.device(plan, from), time.Now()
		read, _, err := r.Devices.Get(r.ctx, d.ID, nil)
		require.NoError(t, err)
		require.Equal(t, from, read.NetworkType())
		o := exactly(d, to, r.a)
		planned, err := steady.PlanConversion(read, to, o)
		require.NoError(t, err)

		o.DryRun = true
		dry, err := r.Devices.ConvertNetworkType(r.ctx, d.ID, to, o)
		require.NoError(t, err)
		assert.Equal(t, planned, dry.Remaining)
		assert.Empty(t, r.Writes())

		var told []steady.Step
		o.DryRun, o.OnStep = false, func(s steady.Step) { told = append(told, s) }
		c, err := r.Devices.ConvertNetworkType(r.ctx, d.ID, to, o)
		require.NoError(t, err)
		assert.Equal(t, stepLines(planned), stepLines(c.Steps))
		assert.Equal(t, c.Steps, told)
		assert.Empty(t, c.Remaining)

		r.ClearRequests()
		assert.Empty(t, r.mustConvert(r.Client, d, to).Steps)
		assert.Empty(t, r.Writes(), "already there")
		assert.Zero(t, time.Since(start))
	})
}

func TestStepsReadAsSentences(t *testing.T) {
	onMetal(t, "layer2-individual", sim.Options{}, func(t *testing.T, r *metalRig) {
		d := r.device(twoPorts, hybridBonded, func(d *sim.MetalDevice) {
			d.Addresses = []sim.MetalAddress{{Address: "192.0.2.1", Management: true}}
		})
		o := exactly(d, layer2Individual, r.a, r.b)
		o.NativeVLANs["eth1"] = r.b
		c, err := r.Devices.ConvertNetworkType(r.ctx, d.ID, layer2Individual, o)
		require.NoError(t, err)
		first, second := min(r.a, r.b), max(r.a, r.b)
		assert.Equal(t, []string{
			"unassign VLAN " + r.a + " from bond0",
			"convert bond0 to layer 2 (releases IP addresses 192.0.2.1)",
			"disbond bond0 (eth0, eth1)",
			"assign VLANs " + first + ", " + second + " to eth1; make VLAN " + r.b + " native on eth1",
		}, stepLines(c.Steps))
	})
	assert.NotContains(t, steady.Step{Kind: steady.StepToLayer3, Port: "bond\x1b[2J"}.String(), "\x1b")
}

func TestConversionIsRefusedBeforeAnyWrite(t *testing.T) {
	type options = steady.ConvertOptions
	type vlans = map[string][]string
	const a, b, far, foreign = "vlan-a", "vlan-b", "vlan-far", "vlan-foreign"
	for name, c := range map[string]struct {
		plan     string
		from, to steady.NetworkType
		edit     func(*sim.MetalDevice)
		options  options
		says     string
	}{
		"unknown type":         {to: "layer-2", says: "layer2-individual"},
		"mixed is no target":   {to: steady.NetworkTypeMixed, says: "not one of"},
		"fixed plan":           {plan: "t1.small.x86", to: hybrid, says: "fixed to layer3"},
		"fixed plan, old slug": {plan: "baremetal_1e", from: hybrid, to: layer3, says: "fixed to hybrid"},
		"unknown port":         {to: hybrid, options: options{VLANs: vlans{"eth7": {a}}}, says: `no port "eth7"`},
		"unknown native port":  {to: hybrid, options: options{NativeVLANs: map[string]string{"eth7": ""}}, says: `no port "eth7"`},
		"provisioning":         {to: layer2Bonded, edit: func(d *sim.MetalDevice) { d.State, d.Addresses = "provisioning", nil }, says: "not active"},
		"powered off":          {to: hybrid, edit: func(d *sim.MetalDevice) { d.State = "inactive" }, says: "not active"},
		"frozen":               {to: hybrid, edit: func(d *sim.MetalDevice) { d.Frozen = true }, says: "frozen"},
		"no VLAN":              {to: hybridBonded, says: "needs a VLAN on bond0"},
		"no IBX":               {from: layer2Bonded, to: hybridBonded, edit: func(d *sim.MetalDevice) { d.NoIBX = true }, options: options{VLANs: vlans{"bond0": {a}}}, says: "IBX"},
		"VLAN on layer3":       {to: layer3, options: options{VLANs: vlans{"bond0": {a}}}, says: "that is hybrid-bonded"},
		"VLAN on bonded port":  {to: layer2Bonded, options: options{VLANs: vlans{"eth1": {a}}}, says: "eth1 cannot hold VLANs"},
		"VLAN in the way":      {from: hybrid, to: layer3, edit: withVLANs("eth1", a), says: "DetachVLANs"},
		"VLAN off for a while": {from: layer2Individual, to: hybrid, edit: withVLANs("eth1", a), says: "for a moment"},
		"elastic address": {to: layer2Bonded, says: "192.0.2.9 for good: set ReleaseIPs",
			edit: func(d *sim.MetalDevice) { d.Addresses = append(d.Addresses, sim.MetalAddress{Address: "192.0.2.9"}) }},
		"native off for a while": {from: layer2Individual, to: hybrid, options: options{VLANs: vlans{"eth1": {a, b}}}, says: "NativeVLANs",
			edit: func(d *sim.MetalDevice) { d.Port("eth1").VLANs, d.Port("eth1").Native = []string{a, b}, a }},
		"native not attached":     {to: hybrid, options: options{NativeVLANs: map[string]string{"eth1": a}}, says: "will not be on eth1"},
		"native on layer 3":       {to: hybridBonded, options: options{VLANs: vlans{"bond0": {a, b}}, NativeVLANs: map[string]string{"bond0": a}}, says: "layer-3 bond"},
		"native on four ports":    {plan: fourPorts, to: hybrid, options: options{VLANs: vlans{"eth1": {a, b}}, NativeVLANs: map[string]string{"eth1": a}}, says: "four ports"},
		"VLAN that is missing":    {to: layer2Bonded, options: options{VLANs: vlans{"bond0": {"nope"}}}, says: `no VLAN has the id "nope"`},
		"VLAN in another metro":   {to: layer2Bonded, options: options{VLANs: vlans{"bond0": {far}}}, says: `metro "am"`},
		"VLAN of another project": {to: layer2Bonded, options: options{VLANs: vlans{"bond0": {foreign}}}, says: "another project"},
		"VLAN id with a slash":    {to: hybrid, options: options{VLANs: vlans{"eth1": {"../x"}}}, says: "URL path"},
	} {
		onMetal(t, name, sim.Options{}, func(t *testing.T, r *metalRig) {
			for _, v := range []sim.MetalVLAN{{ID: a}, {ID: b}, {ID: far, Metro: "am"}, {ID: foreign, ProjectID: "other"}} {
				r.Metal.AddVLAN(v)
			}
			d := r.device(c.plan, cmp.Or(c.from, layer3), func(d *sim.MetalDevice) {
				if c.edit != nil {
					c.edit(d)
				}
			})
			conversion, err := r.Devices.ConvertNetworkType(r.ctx, d.ID, c.to, &c.options)
			require.ErrorIs(t, err, steady.ErrInvalid)
			assert.ErrorContains(t, err, c.says)
			assert.NotErrorIs(t, err, steady.ErrNotFound)
			assert.Equal(t, d.ID, conversion.Device.ID)
			assert.Empty(t, r.Writes())
		})
	}
}

func TestOptionsAllowJustWhatTheyName(t *testing.T) {
	onMetal(t, "DetachVLANs drops only what is in the way", sim.Options{}, func(t *testing.T, r *metalRig) {
		d := r.device(fourPorts, hybridBonded, withVLANs("bond1", r.b))
		_, err := r.Devices.ConvertNetworkType(r.ctx, d.ID, layer3, &steady.ConvertOptions{DetachVLANs: true})
		require.NoError(t, err)
		assert.Equal(t, layer3, r.trueType(d.ID))
		assert.Equal(t, []string{r.b}, r.Metal.Device(d.ID).Port("bond1").VLANs)
	})
	onMetal(t, "ReleaseIPs", sim.Options{}, func(t *testing.T, r *metalRig) {
		d := r.device(twoPorts, layer3, func(d *sim.MetalDevice) { d.Addresses = append(d.Addresses, sim.MetalAddress{}) })
		c, err := r.Devices.ConvertNetworkType(r.ctx, d.ID, layer2Bonded, &steady.ConvertOptions{ReleaseIPs: true})
		require.NoError(t, err)
		assert.Len(t, c.Steps[0].Addresses, 4)
	})
	onMetal(t, "a device that needs no write may be fixed, frozen or off", sim.Options{}, func(t *testing.T, r *metalRig) {
		for _, d := range []sim.MetalDevice{{Plan: "c1.small.x86"}, {Frozen: true}, {State: "inactive"}} {
			_, err := r.Devices.ConvertNetworkType(r.ctx, r.Metal.AddDevice(d).ID, layer3, nil)
			assert.NoError(t, err)
		}
	})
	onMetal(t, "a native VLAN that the switch adds unasked is no failure", sim.Options{Metal: sim.MetalOptions{AutoNative: true}}, func(t *testing.T, r *metalRig) {
		d := r.device(twoPorts, layer3)
		_, err := r.Devices.ConvertNetworkType(r.ctx, d.ID, hybrid, &steady.ConvertOptions{VLANs: map[string][]string{"eth1": {strings.ToUpper(r.a)}}})
		require.NoError(t, err)
		assert.Len(t, r.Writes(), 2)
		r.mustConvert(r.Client, r.device(twoPorts, layer3), hybrid) // this one asks for no native VLAN
	})
}

func TestApproveCanVetoAPlan(t *testing.T) {
	onMetal(t, "", sim.Options{}, func(t *testing.T, r *metalRig) {
		d, veto := r.device(twoPorts, layer3), errors.New("no")
		c, err := r.Devices.ConvertNetworkType(r.ctx, d.ID, hybrid, &steady.ConvertOptions{Approve: func(seen *steady.Device, plan []steady.Step) error {
			assert.Equal(t, d.ID, seen.ID)
			assert.Equal(t, []string{"disbond eth1"}, stepLines(plan))
			return veto
		}})
		assert.ErrorIs(t, err, veto)
		assert.Len(t, c.Remaining, 1)
		assert.Empty(t, r.Writes())
	})
}

func TestHalfConvertedDeviceEqualsNoTarget(t *testing.T) {
	onMetal(t, "", sim.Options{}, func(t *testing.T, r *metalRig) {
		for want, edit := range map[steady.NetworkType]func(*sim.MetalDevice){
			steady.NetworkTypeMixed:   func(d *sim.MetalDevice) { d.Addresses = nil },
			steady.NetworkTypeUnknown: func(d *sim.MetalDevice) { d.State = "provisioning" },
		} {
			d, _, err := r.Devices.Get(r.ctx, r.device(twoPorts, hybrid, edit).ID, nil)
			require.NoError(t, err)
			assert.Equal(t, want, d.NetworkType())
		}
	})
}

// The client is stopped at each of its requests in turn, before and after the API handles it.
func TestAnyInterruptedConversionResumes(t *testing.T) {
	t.Parallel()
	eachPair(t, sim.Options{Cache: &sim.Cache{}, Metal: sim.MetalOptions{BatchTime: 300 * time.Millisecond}}, func(t *testing.T, r *metalRig, plan string, from, to steady.NetworkType) {
		for stopAt, finished := 0, false; !finished; stopAt++ {
			if !sampled(stopAt+len(from)+len(to), 5) {
				continue
			}
			d := r.device(plan, from, func(d *sim.MetalDevice) {
				if from != layer3 {
					d.Port(dataPort(from)).VLANs = []string{r.a}
				}
			})
			o := exactly(d, to, r.a, r.b)
			if plan == twoPorts && to != layer3 && to != hybridBonded {
				o.NativeVLANs[dataPort(to)] = r.b
			}
			ctx, stop := context.WithCancel(r.ctx)
			var requests atomic.Int32
			dying := r.through(func(req *http.Request, send metalTransport) (*http.Response, error) {
				if int(requests.Add(1))-1 != stopAt/2 {
					return send(req)
				}
				if stopAt%2 == 1 {
					if resp, err := send(req); err == nil {
						_ = resp.Body.Close()
					}
				}
				stop()
				return nil, ctx.Err()
			})
			c, err := dying.Devices.ConvertNetworkType(ctx, d.ID, to, o)
			stop()
			if finished = err == nil; !finished {
				require.ErrorIs(t, err, context.Canceled)
				require.Equal(t, c.InDoubt != nil, errors.Is(err, steady.ErrOutcomeUnknown))
				_, err = r.newClient().Devices.ConvertNetworkType(r.ctx, d.ID, to, o)
				require.NoError(t, err, "stopped at %d", stopAt)
			}
			time.Sleep(time.Second) // lets a batch of the first client land
			end := r.Metal.Device(d.ID)
			require.True(t, meets(end, to, o), "stopped at %d: %+v", stopAt, end.Ports)
			if d.Layer3() && end.Layer3() {
				require.Equal(t, d.Addresses, end.Addresses)
			}
		}
	})
}

func TestFailureTellsWhatWasDone(t *testing.T) {
	const l2, disbond = "convert bond0 to layer 2", "disbond bond0 (eth0, eth1)"
	convert := func(r *metalRig, f sim.Fault) (*steady.Conversion, error) {
		d := r.device(twoPorts, layer3)
		f.Route = "POST /disbond"
		r.Inject(f)
		c, err := r.Devices.ConvertNetworkType(r.ctx, d.ID, layer2Individual, exactly(d, layer2Individual, r.a))
		require.Len(r.t, c.Steps, 1)
		assert.Contains(r.t, c.Steps[0].String(), l2)
		sent := len(r.Requests(f.Route))
		assert.LessOrEqual(r.t, sent, 6)

		r.ClearFaults()
		assert.Len(r.t, r.mustConvert(r.Client, d, layer2Individual).Steps, 2)
		return c, err
	}
	onMetal(t, "refused for good", sim.Options{}, func(t *testing.T, r *metalRig) {
		c, err := convert(r, sim.Fault{Kind: sim.ErrorBefore, Status: 422, Message: "not today"})
		assert.ErrorContains(t, err, "not today")
		assert.NotErrorIs(t, err, steady.ErrOutcomeUnknown)
		assert.Equal(t, disbond, c.Remaining[0].String())
		assert.Nil(t, c.InDoubt)
	})
	onMetal(t, "forbidden", sim.Options{}, func(t *testing.T, r *metalRig) {
		_, err := convert(r, sim.Fault{Kind: sim.ErrorBefore, Status: 403})
		api, ok := errors.AsType[*steady.APIError](err)
		require.True(t, ok)
		assert.Equal(t, 403, api.StatusCode)
	})
	onMetal(t, "a 404 that is not about the device", sim.Options{}, func(t *testing.T, r *metalRig) {
		_, err := convert(r, sim.Fault{Kind: sim.ErrorBefore, Status: 404})
		assert.ErrorContains(t, err, "404")
		assert.NotErrorIs(t, err, steady.ErrNotFound)
	})
	onMetal(t, "never answered", sim.Options{}, func(t *testing.T, r *metalRig) {
		c, err := convert(r, sim.Fault{Kind: sim.DropBefore})
		assert.ErrorIs(t, err, steady.ErrOutcomeUnknown)
		assert.Equal(t, disbond, c.InDoubt.String())
		assert.Len(t, c.Remaining, 1)
	})
}

func TestErrNotFoundMeansTheDeviceIsGone(t *testing.T) {
	onMetal(t, "never there", sim.Options{}, func(t *testing.T, r *metalRig) {
		_, err := r.Devices.ConvertNetworkType(r.ctx, "gone", hybrid, nil)
		assert.ErrorIs(t, err, steady.ErrNotFound)
		assert.Greater(t, len(r.Requests()), 2, "a 404 needs confirming")
	})
	onMetal(t, "deleted half way", sim.Options{}, func(t *testing.T, r *metalRig) {
		d := r.device(twoPorts, layer3)
		r.Inject(sim.Fault{Kind: sim.Rival, Route: "POST", Do: func() { r.Metal.RemoveDevice(d.ID) }})
		_, err := r.Devices.ConvertNetworkType(r.ctx, d.ID, hybrid, nil)
		assert.ErrorIs(t, err, steady.ErrNotFound)
	})
	onMetal(t, "its VLAN deleted half way", sim.Options{}, func(t *testing.T, r *metalRig) {
		d := r.device(twoPorts, layer3)
		r.Inject(sim.Fault{Kind: sim.Rival, Route: "POST", Do: func() { r.Metal.RemoveVLAN(r.a) }})
		_, err := r.Devices.ConvertNetworkType(r.ctx, d.ID, hybrid, exactly(d, hybrid, r.a))
		require.Error(t, err)
		assert.NotErrorIs(t, err, steady.ErrNotFound)
	})
}

// A broken-up bond does not show its layer, so no reply tells that the conversion was ignored.
func TestIgnoredWriteThatNoReplyShows(t *testing.T) {
	for writes := 1; writes <= 3; writes++ {
		onMetal(t, fmt.Sprint(writes), sim.Options{}, func(t *testing.T, r *metalRig) {
			r.Inject(sim.Fault{Kind: sim.NoEffect, Times: writes})
			r.mustConvert(r.Client, r.device(twoPorts, hybrid), layer2Individual)
		})
	}
}

func TestAPIThatIgnoresTheVLANOfAConversion(t *testing.T) {
	onMetal(t, "", sim.Options{}, func(t *testing.T, r *metalRig) {
		c := r.mustConvert(r.through(func(req *http.Request, send metalTransport) (*http.Response, error) {
			if strings.HasSuffix(req.URL.Path, "/layer-2") {
				req.Body = http.NoBody
			}
			return send(req)
		}), r.device(twoPorts, layer3), layer2Bonded)
		require.Len(t, c.Steps, 2)
		assert.True(t, c.Steps[0].ReleasesIPs)
		assert.Empty(t, c.Steps[0].Assign)
		assert.Equal(t, steady.StepAssign, c.Steps[1].Kind)
	})
}

func TestEachSingleFaultIsSettled(t *testing.T) {
	t.Parallel()
	bounds := resilient.PollPolicy{MaxStaleness: time.Second, MaxWriteDelay: 5 * time.Second}
	for _, kind := range sim.AllFaults() {
		for skip := range 5 {
			for name, policy := range map[string]resilient.PollPolicy{"defaults": {}, "stated bounds": bounds} {
				onMetal(t, fmt.Sprint(kind, " at write ", skip, " with ", name), sim.Options{Cache: &sim.Cache{}}, func(t *testing.T, r *metalRig) {
					d := r.device(twoPorts, layer2Individual, withVLANs("eth1", r.a))
					o := exactly(d, hybrid, r.a, r.b)
					r.Inject(sim.Fault{Kind: kind, Route: "POST", Skip: skip, Times: 1, Delay: 5 * time.Second})
					c := r.newClient(steady.WithPolling(policy))
					_, err := c.Devices.ConvertNetworkType(r.ctx, d.ID, hybrid, o)
					if errors.Is(err, steady.ErrNotConverged) && policy != bounds && (kind == sim.FalseSuccess || kind == sim.NoEffect) {
						// With no bound on staleness, a write that claims success looks like a stale read.
						_, err = c.Devices.ConvertNetworkType(r.ctx, d.ID, hybrid, o)
					}
					require.NoError(t, err)
					time.Sleep(time.Minute)
					assert.True(t, meets(r.Metal.Device(d.ID), hybrid, o), "%+v", r.Metal.Device(d.ID).Ports)
				})
			}
		}
	}
}
