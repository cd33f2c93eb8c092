package steady_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
)

func TestStepsReadAsSentences(t *testing.T) {
	scenarios.Run(t, "layer2-individual", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		d := r.Device(twoPorts, hybridBonded, func(d *sim.MetalDevice) {
			d.Addresses = []sim.MetalAddress{{Address: "192.0.2.1", Management: true}}
		})
		o := scenarios.Exactly(d, layer2Individual, r.A, r.B)
		o.NativeVLANs["eth1"] = r.B
		c, err := r.Devices.ConvertNetworkType(r.Ctx, d.ID, layer2Individual, o)
		require.NoError(t, err)
		first, second := min(r.A, r.B), max(r.A, r.B)
		assert.Equal(t, []string{
			"unassign VLAN " + r.A + " from bond0",
			"convert bond0 to layer 2 (releases IP addresses 192.0.2.1)",
			"disbond bond0 (eth0, eth1)",
			"assign VLANs " + first + ", " + second + " to eth1; make VLAN " + r.B + " native on eth1",
		}, scenarios.StepLines(c.Steps))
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
		"VLAN in the way":      {from: hybrid, to: layer3, edit: scenarios.WithVLANs("eth1", a), says: "DetachVLANs"},
		"VLAN off for a while": {from: layer2Individual, to: hybrid, edit: scenarios.WithVLANs("eth1", a), says: "for a moment"},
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
		scenarios.Run(t, name, sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
			for _, v := range []sim.MetalVLAN{{ID: a}, {ID: b}, {ID: far, Metro: "am"}, {ID: foreign, ProjectID: "other"}} {
				r.Metal.AddVLAN(v)
			}
			d := r.Device(c.plan, cmp.Or(c.from, layer3), func(d *sim.MetalDevice) {
				if c.edit != nil {
					c.edit(d)
				}
			})
			conversion, err := r.Devices.ConvertNetworkType(r.Ctx, d.ID, c.to, &c.options)
			require.ErrorIs(t, err, steady.ErrInvalid)
			assert.ErrorContains(t, err, c.says)
			assert.NotErrorIs(t, err, steady.ErrNotFound)
			assert.Equal(t, d.ID, conversion.Device.ID)
			assert.Empty(t, r.Writes())
		})
	}
}

func TestOptionsAllowJustWhatTheyName(t *testing.T) {
	scenarios.Run(t, "DetachVLANs drops only what is in the way", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		d := r.Device(fourPorts, hybridBonded, scenarios.WithVLANs("bond1", r.B))
		_, err := r.Devices.ConvertNetworkType(r.Ctx, d.ID, layer3, &steady.ConvertOptions{DetachVLANs: true})
		require.NoError(t, err)
		assert.Equal(t, layer3, r.TrueType(d.ID))
		assert.Equal(t, []string{r.B}, r.Metal.Device(d.ID).Port("bond1").VLANs)
	})
	scenarios.Run(t, "ReleaseIPs", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		d := r.Device(twoPorts, layer3, func(d *sim.MetalDevice) { d.Addresses = append(d.Addresses, sim.MetalAddress{}) })
		c, err := r.Devices.ConvertNetworkType(r.Ctx, d.ID, layer2Bonded, &steady.ConvertOptions{ReleaseIPs: true})
		require.NoError(t, err)
		assert.Len(t, c.Steps[0].Addresses, 4)
	})
	scenarios.Run(t, "a device that needs no write may be fixed, frozen or off", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		for _, d := range []sim.MetalDevice{{Plan: "c1.small.x86"}, {Frozen: true}, {State: "inactive"}} {
			_, err := r.Devices.ConvertNetworkType(r.Ctx, r.Metal.AddDevice(d).ID, layer3, nil)
			assert.NoError(t, err)
		}
	})
	scenarios.Run(t, "a native VLAN that the switch adds unasked is no failure", sim.Options{Metal: sim.MetalOptions{AutoNative: true}}, func(t *testing.T, r *scenarios.Rig) {
		d := r.Device(twoPorts, layer3)
		_, err := r.Devices.ConvertNetworkType(r.Ctx, d.ID, hybrid, &steady.ConvertOptions{VLANs: map[string][]string{"eth1": {strings.ToUpper(r.A)}}})
		require.NoError(t, err)
		assert.Len(t, r.Writes(), 2)
		r.MustConvert(r.Client, r.Device(twoPorts, layer3), hybrid) // this one asks for no native VLAN
	})
}

func TestApproveCanVetoAPlan(t *testing.T) {
	scenarios.Run(t, "", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		d, veto := r.Device(twoPorts, layer3), errors.New("no")
		c, err := r.Devices.ConvertNetworkType(r.Ctx, d.ID, hybrid, &steady.ConvertOptions{Approve: func(seen *steady.Device, plan []steady.Step) error {
			assert.Equal(t, d.ID, seen.ID)
			assert.Equal(t, []string{"disbond eth1"}, scenarios.StepLines(plan))
			return veto
		}})
		assert.ErrorIs(t, err, veto)
		assert.Len(t, c.Remaining, 1)
		assert.Empty(t, r.Writes())
	})
}

func TestHalfConvertedDeviceEqualsNoTarget(t *testing.T) {
	scenarios.Run(t, "", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		for want, edit := range map[steady.NetworkType]func(*sim.MetalDevice){
			steady.NetworkTypeMixed:   func(d *sim.MetalDevice) { d.Addresses = nil },
			steady.NetworkTypeUnknown: func(d *sim.MetalDevice) { d.State = "provisioning" },
		} {
			d, _, err := r.Devices.Get(r.Ctx, r.Device(twoPorts, hybrid, edit).ID, nil)
			require.NoError(t, err)
			assert.Equal(t, want, d.NetworkType())
		}
	})
}

func TestFailureTellsWhatWasDone(t *testing.T) {
	const l2, disbond = "convert bond0 to layer 2", "disbond bond0 (eth0, eth1)"
	convert := func(r *scenarios.Rig, f sim.Fault) (*steady.Conversion, error) {
		d := r.Device(twoPorts, layer3)
		f.Route = "POST /disbond"
		r.Inject(f)
		c, err := r.Devices.ConvertNetworkType(r.Ctx, d.ID, layer2Individual, scenarios.Exactly(d, layer2Individual, r.A))
		require.Len(r.T, c.Steps, 1)
		assert.Contains(r.T, c.Steps[0].String(), l2)
		sent := len(r.Requests(f.Route))
		assert.LessOrEqual(r.T, sent, 6)

		r.ClearFaults()
		assert.Len(r.T, r.MustConvert(r.Client, d, layer2Individual).Steps, 2)
		return c, err
	}
	scenarios.Run(t, "refused for good", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		c, err := convert(r, sim.Fault{Kind: sim.ErrorBefore, Status: 422, Message: "not today"})
		assert.ErrorContains(t, err, "not today")
		assert.NotErrorIs(t, err, steady.ErrOutcomeUnknown)
		assert.Equal(t, disbond, c.Remaining[0].String())
		assert.Nil(t, c.InDoubt)
	})
	scenarios.Run(t, "forbidden", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		_, err := convert(r, sim.Fault{Kind: sim.ErrorBefore, Status: 403})
		api, ok := errors.AsType[*steady.APIError](err)
		require.True(t, ok)
		assert.Equal(t, 403, api.StatusCode)
	})
	scenarios.Run(t, "a 404 that is not about the device", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		_, err := convert(r, sim.Fault{Kind: sim.ErrorBefore, Status: 404})
		assert.ErrorContains(t, err, "404")
		assert.NotErrorIs(t, err, steady.ErrNotFound)
	})
	scenarios.Run(t, "never answered", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		c, err := convert(r, sim.Fault{Kind: sim.DropBefore})
		assert.ErrorIs(t, err, steady.ErrOutcomeUnknown)
		assert.Equal(t, disbond, c.InDoubt.String())
		assert.Len(t, c.Remaining, 1)
	})
}

func TestErrNotFoundMeansTheDeviceIsGone(t *testing.T) {
	scenarios.Run(t, "never there", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		_, err := r.Devices.ConvertNetworkType(r.Ctx, "gone", hybrid, nil)
		assert.ErrorIs(t, err, steady.ErrNotFound)
		assert.Greater(t, len(r.Requests()), 2, "a 404 needs confirming")
	})
	scenarios.Run(t, "deleted half way", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		d := r.Device(twoPorts, layer3)
		r.Inject(sim.Fault{Kind: sim.Rival, Route: "POST", Do: func() { r.Metal.RemoveDevice(d.ID) }})
		_, err := r.Devices.ConvertNetworkType(r.Ctx, d.ID, hybrid, nil)
		assert.ErrorIs(t, err, steady.ErrNotFound)
	})
	scenarios.Run(t, "its VLAN deleted half way", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		d := r.Device(twoPorts, layer3)
		r.Inject(sim.Fault{Kind: sim.Rival, Route: "POST", Do: func() { r.Metal.RemoveVLAN(r.A) }})
		_, err := r.Devices.ConvertNetworkType(r.Ctx, d.ID, hybrid, scenarios.Exactly(d, hybrid, r.A))
		require.Error(t, err)
		assert.NotErrorIs(t, err, steady.ErrNotFound)
	})
}

// A broken-up bond does not show its layer, so no reply tells that the conversion was ignored.
func TestIgnoredWriteThatNoReplyShows(t *testing.T) {
	for writes := 1; writes <= 3; writes++ {
		scenarios.Run(t, fmt.Sprint(writes), sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
			r.Inject(sim.Fault{Kind: sim.NoEffect, Times: writes})
			r.MustConvert(r.Client, r.Device(twoPorts, hybrid), layer2Individual)
		})
	}
}

func TestAPIThatIgnoresTheVLANOfAConversion(t *testing.T) {
	scenarios.Run(t, "", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		c := r.MustConvert(r.Through(func(req *http.Request, send scenarios.Transport) (*http.Response, error) {
			if strings.HasSuffix(req.URL.Path, "/layer-2") {
				req.Body = http.NoBody
			}
			return send(req)
		}), r.Device(twoPorts, layer3), layer2Bonded)
		require.Len(t, c.Steps, 2)
		assert.True(t, c.Steps[0].ReleasesIPs)
		assert.Empty(t, c.Steps[0].Assign)
		assert.Equal(t, steady.StepAssign, c.Steps[1].Kind)
	})
}

func TestConvertBaseTypeLeavesVLANsOnALayer3Bond(t *testing.T) {
	for name, c := range map[string]struct {
		from       string
		vlanOnBond bool
		to         steady.NetworkType
		want       string // "" if it is refused
		writes     int
	}{
		"needs no VLAN":        {"layer3", false, steady.NetworkTypeHybridBonded, "layer3", 0},
		"takes none off":       {"layer3", true, steady.NetworkTypeLayer3, "hybrid-bonded", 0},
		"bonds around one":     {"hybrid", true, steady.NetworkTypeLayer3, "hybrid-bonded", 1},
		"drops none unasked":   {"layer2-bonded", true, steady.NetworkTypeHybridBonded, "", 0},
		"converts to the rest": {"layer3", false, steady.NetworkTypeLayer2Bonded, "layer2-bonded", 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := sim.New(sim.Options{})
				vlan := s.Metal.AddVLAN(sim.MetalVLAN{})
				d := s.Metal.AddDevice(sim.MetalDevice{}, func(d *sim.MetalDevice) {
					d.SetNetworkType(c.from)
					if c.vlanOnBond {
						d.Port("bond0").VLANs = []string{vlan.ID}
					}
				})
				client, err := steady.NewClient(steady.WithMetal(s.Metal.URL(), s.Token()), steady.WithHTTPClient(s.Client()))
				require.NoError(t, err)

				_, err = client.Devices.ConvertBaseType(t.Context(), d.ID, c.to, nil)
				require.Len(t, s.Writes(), c.writes)
				if c.want == "" {
					require.ErrorIs(t, err, steady.ErrInvalid)
					return
				}
				require.NoError(t, err)
				require.Equal(t, c.want, s.Metal.Device(d.ID).NetworkType())
			})
		})
	}
}

// twoPortDevice is in layer3, with all that a plan needs.
func twoPortDevice() *steady.Device {
	bond, bonded := steady.PortBond{Name: "bond0"}, steady.PortData{Bonded: true}
	return &steady.Device{
		State:       steady.DeviceActive,
		IPAddresses: []steady.IPAddress{{Address: "192.0.2.7", Management: true}},
		NetworkPorts: []steady.Port{
			{ID: "1", Name: "bond0", Data: bonded},
			{ID: "2", Name: "eth0", Bond: bond, Data: bonded},
			{ID: "3", Name: "eth1", Bond: bond, Data: bonded},
		},
	}
}

func TestHardwareThatCannotDisbondIsRefused(t *testing.T) {
	d := twoPortDevice()
	_, err := steady.PlanConversion(d, hybrid, nil)
	require.NoError(t, err, "a reply without the field does not mean false")

	d.Port("bond0").DisbondSupported = steady.Some(false)
	_, err = steady.PlanConversion(d, hybrid, nil)
	assert.ErrorContains(t, err, "cannot disbond")
	_, err = steady.PlanConversion(d, layer2Bonded, nil)
	assert.NoError(t, err)
}

func TestAFixedPlanDecidesTheTypeWhateverThePortsShow(t *testing.T) {
	d := twoPortDevice()
	d.Plan.Slug = "x1.small.x86"
	assert.Equal(t, hybrid, d.NetworkType())
	assert.Equal(t, layer3, (&steady.Device{Plan: steady.Plan{Slug: "baremetal_0"}}).NetworkType())
}

func TestTheNetworkTypeSurvivesJSON(t *testing.T) {
	check := func(t *testing.T, d *steady.Device, want steady.NetworkType) {
		t.Helper()
		data, err := json.Marshal(d)
		require.NoError(t, err)
		var back steady.Device
		require.NoError(t, json.Unmarshal(data, &back))
		assert.Equal(t, want, d.NetworkType())
		assert.Equal(t, want, back.NetworkType())
	}
	scenarios.Run(t, "read without a part", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		for _, part := range []string{"ip_addresses", "network_ports"} {
			d, _, err := r.Devices.Get(r.Ctx, r.Device(twoPorts, layer3).ID, &steady.GetOptions{Exclude: []string{part}})
			require.NoError(t, err)
			check(t, d, steady.NetworkTypeUnknown)
		}
	})
	frozen := sim.Options{Cache: &sim.Cache{IgnoreQuery: true, Routes: []string{"/devices/*", "/devices/*/ips"}}}
	scenarios.Run(t, "known only from the ports", frozen, func(t *testing.T, r *scenarios.Rig) {
		check(t, r.MustConvert(r.Client, r.Device(twoPorts, layer2Bonded), hybrid).Device, hybrid)
		check(t, r.MustConvert(r.Client, r.Device(twoPorts, layer3), layer2Individual).Device, layer2Individual)
	})
}

func TestADestructivePlanIsCheckedAgainAfterApproval(t *testing.T) {
	// convert makes the edit while the first plan is being shown.
	convert := func(r *scenarios.Rig, id string, to steady.NetworkType, o steady.ConvertOptions, edit func(*sim.MetalDevice)) (shown [][]string, err error) {
		o.Approve = func(_ *steady.Device, plan []steady.Step) error {
			if len(shown) == 0 {
				r.Metal.EditDevice(id, edit)
				time.Sleep(10 * time.Minute)
			}
			shown = append(shown, scenarios.StepLines(plan))
			return nil
		}
		_, err = r.Devices.ConvertNetworkType(r.Ctx, id, to, &o)
		return shown, err
	}
	addElastic := func(d *sim.MetalDevice) { d.Addresses = append(d.Addresses, sim.MetalAddress{Address: "203.0.113.9"}) }

	scenarios.Run(t, "an elastic address arrives", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		_, err := convert(r, r.Device(twoPorts, layer3).ID, layer2Bonded, steady.ConvertOptions{}, addElastic)
		assert.ErrorIs(t, err, steady.ErrInvalid)
		assert.ErrorContains(t, err, "ReleaseIPs")
		assert.Empty(t, r.Writes())
	})
	scenarios.Run(t, "one that may be released is shown first", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		shown, err := convert(r, r.Device(twoPorts, layer3).ID, layer2Bonded, steady.ConvertOptions{ReleaseIPs: true}, addElastic)
		require.NoError(t, err)
		require.Len(t, shown, 2)
		assert.Contains(t, shown[1][0], "203.0.113.9")
	})
	scenarios.Run(t, "so is a VLAN that may be dropped", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		id := r.Device(twoPorts, hybrid, scenarios.WithVLANs("eth1", r.A)).ID
		shown, err := convert(r, id, layer3, steady.ConvertOptions{DetachVLANs: true}, scenarios.WithVLANs("eth1", r.A, r.B))
		require.NoError(t, err)
		require.Len(t, shown, 2)
		assert.Contains(t, shown[1][0], r.B)
	})
	scenarios.Run(t, "a plan that still holds is shown once", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		shown, err := convert(r, r.Device(twoPorts, layer3).ID, layer2Bonded, steady.ConvertOptions{}, func(*sim.MetalDevice) {})
		require.NoError(t, err)
		assert.Len(t, shown, 1)
	})
}

func TestAnAcceptedWriteThatNoReadShowsIsInDoubt(t *testing.T) {
	for name, timeout := range map[string]time.Duration{"the polls time out": time.Hour, "the context ends": 3 * time.Second} {
		scenarios.Run(t, name, sim.Options{Cache: &sim.Cache{IgnoreQuery: true}}, func(t *testing.T, r *scenarios.Rig) {
			ctx, cancel := context.WithTimeout(r.Ctx, timeout)
			defer cancel()
			d := r.Device(twoPorts, layer3)
			c, err := r.Devices.ConvertNetworkType(ctx, d.ID, layer2Individual, nil)
			require.ErrorIs(t, err, steady.ErrNotConverged)
			assert.Equal(t, layer2Bonded, r.TrueType(d.ID))
			assert.Empty(t, c.Steps)
			require.NotNil(t, c.InDoubt)
			assert.Equal(t, steady.StepToLayer2, c.InDoubt.Kind)
			assert.Equal(t, []string{"disbond bond0 (eth0, eth1)"}, scenarios.StepLines(c.Remaining))
		})
	}
}

// https://github.com/equinix/terraform-provider-equinix/issues/146
func TestNativeVLANOnABondIsSetMovedAndCleared(t *testing.T) {
	scenarios.Run(t, "", sim.Options{Cache: &sim.Cache{}}, func(t *testing.T, r *scenarios.Rig) {
		d := r.Device(twoPorts, layer3)
		o := scenarios.Exactly(d, layer2Bonded, r.A, r.B)
		for _, native := range []string{r.A, r.B, ""} {
			o.NativeVLANs["bond0"] = native
			_, err := r.Devices.ConvertNetworkType(r.Ctx, d.ID, layer2Bonded, o)
			require.NoError(t, err)
			assert.True(t, scenarios.Meets(r.Metal.Device(d.ID), layer2Bonded, o))
		}
	})
}
