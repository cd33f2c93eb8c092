package steady_test

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

var deviceRoutes = []string{"/devices/*", "/devices/*/ips"}

func TestPlainReadIsStaleAndConsistentReadIsNot(t *testing.T) {
	for name, cache := range map[string]*sim.Cache{"by URL": {}, "by path": {IgnoreQuery: true, Routes: deviceRoutes}} {
		onMetal(t, name, sim.Options{Cache: cache}, func(t *testing.T, r *metalRig) {
			d := r.device(twoPorts, layer3)
			_, _, err := r.Devices.Get(r.ctx, d.ID, nil)
			require.NoError(t, err)
			r.mustConvert(r.Client, d, layer2Bonded)

			stale, _, err := r.Devices.Get(r.ctx, d.ID, nil)
			require.NoError(t, err)
			assert.Equal(t, layer3, stale.NetworkType())
			fresh, err := r.newClient().Devices.GetConsistent(r.ctx, d.ID, nil)
			require.NoError(t, err)
			assert.Equal(t, layer2Bonded, fresh.NetworkType())
			assert.Empty(t, fresh.IPAddresses)
		})
	}
}

func TestThereAndStraightBack(t *testing.T) {
	t.Parallel()
	for name, o := range map[string]sim.Options{
		"cache by URL":                     {Cache: &sim.Cache{}},
		"device routes cached for ever":    {Cache: &sim.Cache{IgnoreQuery: true, Routes: deviceRoutes}},
		"every route cached for 20s":       {Cache: &sim.Cache{IgnoreQuery: true, TTL: 20 * time.Second}},
		"every route cached for 3 reads":   {Cache: &sim.Cache{IgnoreQuery: true, Reads: 3}},
		"replica one read behind":          {Lag: sim.Lag{Reads: 1}},
		"replica five reads behind":        {Lag: sim.Lag{Reads: 5}},
		"replica 30s behind":               {Lag: sim.Lag{Time: 30 * time.Second}},
		"cache, stubs and a quoted bonded": {Cache: &sim.Cache{}, Metal: sim.MetalOptions{StubsOnly: true, BondedAsString: true}},
	} {
		t.Run(name, func(t *testing.T) {
			eachPair(t, o, func(t *testing.T, r *metalRig, plan string, from, to steady.NetworkType) {
				d := r.device(plan, from)
				_, _, err := r.Devices.Get(r.ctx, d.ID, nil)
				require.NoError(t, err)
				steps := len(r.mustConvert(r.Client, d, to).Steps)
				steps += len(r.mustConvert(r.newClient(), d, from).Steps)
				assert.Len(t, r.Writes(), steps, "a stale read caused a write")
			})
		})
	}
}

func TestReadsThatGoBackInTimeAreSafeWithinTheStatedBound(t *testing.T) {
	eachPair(t, sim.Options{Lag: sim.Lag{Time: time.Minute, Jitter: true}}, func(_ *testing.T, r *metalRig, plan string, from, to steady.NetworkType) {
		d := r.device(plan, from)
		for _, target := range []steady.NetworkType{to, from, to} {
			r.mustConvert(r.newClient(steady.WithPolling(resilient.PollPolicy{MaxStaleness: time.Minute})), d, target)
		}
	})
}

func TestStaleDeviceDoesNotHideAnElasticAddress(t *testing.T) {
	onMetal(t, "", sim.Options{Cache: &sim.Cache{IgnoreQuery: true, Routes: deviceRoutes}}, func(t *testing.T, r *metalRig) {
		d := r.device(twoPorts, layer3)
		_, _, err := r.Devices.Get(r.ctx, d.ID, nil)
		require.NoError(t, err)
		r.Metal.EditDevice(d.ID, func(d *sim.MetalDevice) { d.Addresses = append(d.Addresses, sim.MetalAddress{}) })
		_, err = r.Devices.ConvertNetworkType(r.ctx, d.ID, layer2Bonded, nil)
		assert.ErrorContains(t, err, "ReleaseIPs")
	})
}

func TestPollingThatNeverConverges(t *testing.T) {
	onMetal(t, "", sim.Options{Cache: &sim.Cache{IgnoreQuery: true}}, func(t *testing.T, r *metalRig) {
		d, start := r.device(twoPorts, layer3), time.Now()
		c, err := r.Devices.ConvertNetworkType(r.ctx, d.ID, hybrid, nil)
		require.ErrorIs(t, err, steady.ErrNotConverged)
		gaveUp, ok := errors.AsType[*steady.NotConvergedError](err)
		require.True(t, ok)
		assert.Equal(t, "hybrid", gaveUp.Wanted)
		assert.Equal(t, "layer3 (management addresses, eth0 bonded, eth1 bonded)", gaveUp.LastSeen)
		assert.ErrorContains(t, err, d.ID)
		assert.Equal(t, d.ID, c.Device.ID)
		assert.Len(t, r.Writes(), 1)
		assert.Equal(t, 2*time.Minute, time.Since(start))
	})
}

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
		onMetal(t, name, sim.Options{}, func(t *testing.T, r *metalRig) {
			d, client := r.device(twoPorts, layer3), r.newClient(c.client...)
			_, _, err := client.Devices.Get(r.ctx, d.ID, c.call)
			require.NoError(t, err)
			assert.Equal(t, c.include, r.Requests()[0].Query.Get("include"))
			assert.Equal(t, c.exclude, r.Requests()[0].Query.Get("exclude"))
			r.mustConvert(client, d, hybrid)
		})
	}
	onMetal(t, "a device read without its addresses is not planned from", sim.Options{}, func(t *testing.T, r *metalRig) {
		id, blind := r.device(twoPorts, layer3).ID, &steady.GetOptions{Exclude: []string{"ip_addresses"}}
		d, _, err := r.Devices.Get(r.ctx, id, blind)
		require.NoError(t, err)
		assert.Equal(t, steady.NetworkTypeUnknown, d.NetworkType())
		_, err = steady.PlanConversion(d, layer2Bonded, nil)
		assert.ErrorContains(t, err, "excluded")

		d, err = r.Devices.GetConsistent(r.ctx, id, blind)
		require.NoError(t, err)
		assert.Equal(t, layer3, d.NetworkType())

		_, _, err = r.Devices.Get(r.ctx, id, &steady.GetOptions{Include: []string{"a,b"}})
		assert.ErrorIs(t, err, steady.ErrInvalid)
	})
}

func TestEachConsistentReadHasItsOwnKey(t *testing.T) {
	distinct := func(r *metalRig, opts ...steady.Option) (urls map[string]bool) {
		r.ClearRequests()
		for range 2 {
			_, err := r.newClient(opts...).VLANs.GetConsistent(r.ctx, r.a, nil)
			require.NoError(r.t, err)
		}
		urls = map[string]bool{}
		for _, req := range r.Requests() {
			urls[req.Query.Encode()] = true
			assert.True(r.t, strings.HasPrefix(req.Query.Get("exclude"), "project_lite"))
		}
		return urls
	}
	onMetal(t, "", sim.Options{}, func(t *testing.T, r *metalRig) {
		assert.Len(t, distinct(r), 4)
		assert.Equal(t, map[string]bool{"exclude=project_lite": true}, distinct(r, steady.WithCacheBuster(nil)))
		n := 0
		assert.Contains(t, distinct(r, steady.WithCacheBuster(func(q url.Values) { n++; q.Set("n", fmt.Sprint(n)) })), "exclude=project_lite&n=4")
	})
}

func TestA404NeedsConfirming(t *testing.T) {
	onMetal(t, "passing", sim.Options{}, func(t *testing.T, r *metalRig) {
		d := r.device(twoPorts, layer3)
		for _, read := range []func() error{
			func() error { _, err := r.Devices.GetConsistent(r.ctx, d.ID, nil); return err },
			func() error { _, err := r.Ports.GetConsistent(r.ctx, d.Ports[0].ID, nil); return err },
			func() error { _, err := r.VLANs.GetConsistent(r.ctx, r.a, nil); return err },
		} {
			r.Inject(sim.Fault{Kind: sim.ErrorBefore, Status: 404, Times: 2})
			assert.NoError(t, read())
			r.Inject(sim.Fault{Kind: sim.ErrorBefore, Status: 404})
			assert.ErrorIs(t, read(), steady.ErrNotFound)
			r.ClearFaults()
		}
	})
	onMetal(t, "a new object gets longer", sim.Options{Lag: sim.Lag{Time: 30 * time.Second}}, func(t *testing.T, r *metalRig) {
		v, _, err := r.VLANs.Create(r.ctx, sim.MetalProject, steady.VLANCreateRequest{Metro: "da"})
		require.NoError(t, err)
		_, err = r.Devices.AttachVLAN(r.ctx, r.device(twoPorts, hybrid).ID, steady.Attachment{Port: "eth1", VLANID: v.ID})
		require.NoError(t, err)

		d, _, err := r.Devices.Create(r.ctx, sim.MetalProject, metalOrder)
		require.NoError(t, err)
		_, err = r.Devices.WaitUntilActive(r.ctx, d.ID, nil)
		assert.NoError(t, err)
	})
}
