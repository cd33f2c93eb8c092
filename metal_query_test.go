package steady_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
)

func TestExcludesAreMerged(t *testing.T) {
	const own = "facility,metro,virtual_networks,native_virtual_network"
	for name, c := range map[string]struct {
		client           []steady.Option
		call             *steady.GetOptions
		include, exclude string
	}{
		"default":         {include: own, exclude: "project_lite"},
		"none":            {client: []steady.Option{steady.WithGetExcludes()}, include: own},
		"per client":      {client: []steady.Option{steady.WithGetExcludes("a", "b.c")}, include: own, exclude: "a,b.c"},
		"per call":        {call: &steady.GetOptions{GetExcludes: []string{"x"}}, include: own, exclude: "x"},
		"none per call":   {call: &steady.GetOptions{GetExcludes: []string{}}, include: own},
		"caller's own":    {call: &steady.GetOptions{Include: []string{"ssh_keys"}, Exclude: []string{"volumes", "project_lite"}}, include: "ssh_keys," + own, exclude: "volumes,project_lite"},
		"include wins":    {call: &steady.GetOptions{Include: []string{"project_lite"}}, include: "project_lite," + own},
		"planner's stays": {client: []steady.Option{steady.WithGetExcludes("network_ports", "ip_addresses", "network_ports.virtual_networks", "plan", "x")}, include: own, exclude: "x"},
	} {
		scenarios.Run(t, name, sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
			d, client := r.Device(twoPorts, layer3), r.NewClient(c.client...)
			_, _, err := client.Devices.Get(r.Ctx, d.ID, c.call)
			require.NoError(t, err)
			assert.Equal(t, c.include, r.Requests()[0].Query.Get("include"))
			assert.Equal(t, c.exclude, r.Requests()[0].Query.Get("exclude"))
			r.MustConvert(client, d, hybrid)
		})
	}
	scenarios.Run(t, "a device read without its addresses is not planned from", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		id, blind := r.Device(twoPorts, layer3).ID, &steady.GetOptions{Exclude: []string{"ip_addresses"}}
		d, _, err := r.Devices.Get(r.Ctx, id, blind)
		require.NoError(t, err)
		assert.Equal(t, steady.NetworkTypeUnknown, d.NetworkType())
		_, err = steady.PlanConversion(d, layer2Bonded, nil)
		assert.ErrorContains(t, err, "excluded")

		d, err = r.Devices.GetConsistent(r.Ctx, id, blind)
		require.NoError(t, err)
		assert.Equal(t, layer3, d.NetworkType())

		_, _, err = r.Devices.Get(r.Ctx, id, &steady.GetOptions{Include: []string{"a,b"}})
		assert.ErrorIs(t, err, steady.ErrInvalid)
	})
}

func TestEachConsistentReadHasItsOwnKey(t *testing.T) {
	distinct := func(r *scenarios.Rig, opts ...steady.Option) (urls map[string]bool) {
		r.ClearRequests()
		for range 2 {
			_, err := r.NewClient(opts...).VLANs.GetConsistent(r.Ctx, r.A, nil)
			require.NoError(r.T, err)
		}
		urls = map[string]bool{}
		for _, req := range r.Requests() {
			urls[req.Query.Encode()] = true
			assert.True(r.T, strings.HasPrefix(req.Query.Get("exclude"), "project_lite"))
		}
		return urls
	}
	scenarios.Run(t, "", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		assert.Len(t, distinct(r), 4)
		assert.Equal(t, map[string]bool{"exclude=project_lite": true}, distinct(r, steady.WithCacheBuster(nil)))
		n := 0
		assert.Contains(t, distinct(r, steady.WithCacheBuster(func(q url.Values) { n++; q.Set("n", fmt.Sprint(n)) })), "exclude=project_lite&n=4")
	})
}
