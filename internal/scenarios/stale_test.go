package scenarios

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

func TestThereAndStraightBack(t *testing.T) {
	t.Parallel()
	for name, o := range map[string]sim.Options{
		"cache by URL":                     {Cache: &sim.Cache{}},
		"device routes cached for ever":    {Cache: &sim.Cache{IgnoreQuery: true, Routes: DeviceRoutes}},
		"every route cached for 20s":       {Cache: &sim.Cache{IgnoreQuery: true, TTL: 20 * time.Second}},
		"every route cached for 3 reads":   {Cache: &sim.Cache{IgnoreQuery: true, Reads: 3}},
		"replica one read behind":          {Lag: sim.Lag{Reads: 1}},
		"replica five reads behind":        {Lag: sim.Lag{Reads: 5}},
		"replica 30s behind":               {Lag: sim.Lag{Time: 30 * time.Second}},
		"cache, stubs and a quoted bonded": {Cache: &sim.Cache{}, Metal: sim.MetalOptions{StubsOnly: true, BondedAsString: true}},
	} {
		t.Run(name, func(t *testing.T) {
			eachPair(t, o, func(t *testing.T, r *Rig, plan string, from, to steady.NetworkType) {
				d := r.Device(plan, from)
				_, _, err := r.Devices.Get(r.Ctx, d.ID, nil)
				require.NoError(t, err)
				steps := len(r.MustConvert(r.Client, d, to).Steps)
				steps += len(r.MustConvert(r.NewClient(), d, from).Steps)
				assert.Len(t, r.Writes(), steps, "a stale read caused a write")
			})
		})
	}
}

func TestReadsThatGoBackInTimeAreSafeWithinTheStatedBound(t *testing.T) {
	eachPair(t, sim.Options{Lag: sim.Lag{Time: time.Minute, Jitter: true}}, func(_ *testing.T, r *Rig, plan string, from, to steady.NetworkType) {
		d := r.Device(plan, from)
		for _, target := range []steady.NetworkType{to, from, to} {
			r.MustConvert(r.NewClient(steady.WithPolling(resilient.PollPolicy{MaxStaleness: time.Minute})), d, target)
		}
	})
}

func TestPollingThatNeverConverges(t *testing.T) {
	Run(t, "", sim.Options{Cache: &sim.Cache{IgnoreQuery: true}}, func(t *testing.T, r *Rig) {
		d, start := r.Device(twoPorts, layer3), time.Now()
		c, err := r.Devices.ConvertNetworkType(r.Ctx, d.ID, hybrid, nil)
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

func TestA404NeedsConfirming(t *testing.T) {
	Run(t, "passing", sim.Options{}, func(t *testing.T, r *Rig) {
		d := r.Device(twoPorts, layer3)
		for _, read := range []func() error{
			func() error { _, err := r.Devices.GetConsistent(r.Ctx, d.ID, nil); return err },
			func() error { _, err := r.Ports.GetConsistent(r.Ctx, d.Ports[0].ID, nil); return err },
			func() error { _, err := r.VLANs.GetConsistent(r.Ctx, r.A, nil); return err },
		} {
			r.Inject(sim.Fault{Kind: sim.ErrorBefore, Status: 404, Times: 2})
			assert.NoError(t, read())
			r.Inject(sim.Fault{Kind: sim.ErrorBefore, Status: 404})
			assert.ErrorIs(t, read(), steady.ErrNotFound)
			r.ClearFaults()
		}
	})
	Run(t, "a new object gets longer", sim.Options{Lag: sim.Lag{Time: 30 * time.Second}}, func(t *testing.T, r *Rig) {
		v, _, err := r.VLANs.Create(r.Ctx, sim.MetalProject, steady.VLANCreateRequest{Metro: "da"})
		require.NoError(t, err)
		_, err = r.Devices.AttachVLAN(r.Ctx, r.Device(twoPorts, hybrid).ID, steady.Attachment{Port: "eth1", VLANID: v.ID})
		require.NoError(t, err)

		d, _, err := r.Devices.Create(r.Ctx, sim.MetalProject, Order)
		require.NoError(t, err)
		_, err = r.Devices.WaitUntilActive(r.Ctx, d.ID, nil)
		assert.NoError(t, err)
	})
}
