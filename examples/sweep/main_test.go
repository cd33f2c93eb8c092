package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func TestSweepsOnlyThePrefixAndOnlyWhenAsked(t *testing.T) {
	api := sim.New(sim.Options{Metal: sim.MetalOptions{MaxPageSize: 2}})
	vlan := api.Metal.AddVLAN(sim.MetalVLAN{Description: "acc-net"})
	for range 7 {
		api.Metal.AddDevice(sim.MetalDevice{Hostname: "acc-web"}, func(d *sim.MetalDevice) { d.Port("bond0").VLANs = []string{vlan.ID} })
	}
	kept := api.Metal.AddDevice(sim.MetalDevice{Hostname: "prod-acc-web"})
	client, err := steady.NewClient(steady.WithMetal(api.Metal.URL(), api.Token()), steady.WithHTTPClient(api.Client()))
	require.NoError(t, err)

	var out strings.Builder
	require.ErrorContains(t, sweep(t.Context(), client, sim.MetalProject, "", true, &out), "-prefix")
	require.NoError(t, sweep(t.Context(), client, sim.MetalProject, "acc-", false, &out))
	assert.Equal(t, 8, strings.Count(out.String(), "would delete"))
	assert.Empty(t, api.Writes())

	require.NoError(t, sweep(t.Context(), client, sim.MetalProject, "acc-", true, &out))
	assert.Equal(t, []*sim.MetalDevice{kept}, api.Metal.Devices(sim.MetalProject))
	assert.Empty(t, api.Metal.VLANs(sim.MetalProject))
}
