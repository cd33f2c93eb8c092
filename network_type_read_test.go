package steady_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
)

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

func TestStaleDeviceDoesNotHideAnElasticAddress(t *testing.T) {
	scenarios.Run(t, "", sim.Options{Cache: &sim.Cache{IgnoreQuery: true, Routes: scenarios.DeviceRoutes}}, func(t *testing.T, r *scenarios.Rig) {
		d := r.Device(twoPorts, layer3)
		_, _, err := r.Devices.Get(r.Ctx, d.ID, nil)
		require.NoError(t, err)
		r.Metal.EditDevice(d.ID, func(d *sim.MetalDevice) { d.Addresses = append(d.Addresses, sim.MetalAddress{}) })
		_, err = r.Devices.ConvertNetworkType(r.Ctx, d.ID, layer2Bonded, nil)
		assert.ErrorContains(t, err, "ReleaseIPs")
	})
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
	frozen := sim.Options{Cache: &sim.Cache{IgnoreQuery: true, Routes: scenarios.DeviceRoutes}}
	scenarios.Run(t, "known only from the ports", frozen, func(t *testing.T, r *scenarios.Rig) {
		check(t, r.MustConvert(r.Client, r.Device(twoPorts, layer2Bonded), hybrid).Device, hybrid)
		check(t, r.MustConvert(r.Client, r.Device(twoPorts, layer3), layer2Individual).Device, layer2Individual)
	})
}
