package steady_test

import (
	"cmp"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
)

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
