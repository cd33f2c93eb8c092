package steady_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

func TestPortCalls(t *testing.T) {
	for name, fault := range map[string]sim.FaultKind{"healthy": sim.Slow, "every reply lost": sim.DropAfter} {
		onMetal(t, name, sim.Options{Cache: &sim.Cache{}}, func(t *testing.T, r *metalRig) {
			r.Inject(sim.Fault{Kind: fault, Route: "POST"}, sim.Fault{Kind: fault, Route: "DELETE"})
			d := r.device(twoPorts, layer3)
			bond, eth1 := d.Port("bond0").ID, d.Port("eth1").ID
			must := func(p *steady.Port, _ *steady.Response, err error) *steady.Port {
				t.Helper()
				require.NoError(t, err)
				return p
			}
			assert.Equal(t, layer2Bonded, must(r.Ports.ConvertToLayer2(r.ctx, bond)).NetworkType)
			assert.False(t, must(r.Ports.Disbond(r.ctx, eth1, &steady.BondOptions{Bulk: true})).Data.Bonded)
			assert.Equal(t, layer2Individual, r.trueType(d.ID))
			assert.Equal(t, 1000, must(r.Ports.Assign(r.ctx, eth1, r.a)).VLANs[0].VXLAN)
			assert.Equal(t, r.a, must(r.Ports.SetNativeVLAN(r.ctx, eth1, r.a)).NativeVLAN.ID)
			assert.Nil(t, must(r.Ports.ClearNativeVLAN(r.ctx, eth1)).NativeVLAN)

			_, err := r.Ports.ApplyBatch(r.ctx, eth1, []steady.VLANAssignment{{VLAN: r.a, Unassign: true}, {VLAN: "1001", Native: steady.Some(true)}})
			require.NoError(t, err)
			assert.Equal(t, r.b, r.Metal.Device(d.ID).Port("eth1").Native)
			_, err = r.Devices.AttachVLAN(r.ctx, d.ID, steady.Attachment{Port: "eth1", VLANID: r.b, Native: steady.Some(false)})
			require.NoError(t, err)

			assert.Empty(t, must(r.Ports.Unassign(r.ctx, eth1, r.b)).VLANs)
			must(r.Ports.Bond(r.ctx, bond, nil))
			must(r.Ports.ConvertToLayer3(r.ctx, bond, []steady.IPRequest{{AddressFamily: 4}}))
			assert.Len(t, r.Metal.Device(d.ID).Addresses, 1)
			assert.Equal(t, layer3, must(r.Ports.Get(r.ctx, bond, nil)).NetworkType)
		})
	}
}

func TestFailedBatch(t *testing.T) {
	onMetal(t, "", sim.Options{Cache: &sim.Cache{}, Metal: sim.MetalOptions{BatchTime: 5 * time.Second}}, func(t *testing.T, r *metalRig) {
		port := r.device(twoPorts, layer3).Port("eth1").ID
		b, err := r.Ports.ApplyBatch(r.ctx, port, []steady.VLANAssignment{{VLAN: r.a}})
		assert.ErrorIs(t, err, steady.ErrBatchFailed)
		assert.ErrorContains(t, err, "eth1 is still bonded")
		b, _, err = r.Ports.GetBatch(r.ctx, port, b.ID)
		require.NoError(t, err)
		assert.Equal(t, []steady.BatchEntry{{VLANID: r.a, VXLAN: 1000, State: "assigned"}}, b.Entries)
	})
}

func TestAttachmentsLeaveTheRestAlone(t *testing.T) {
	onMetal(t, "", sim.Options{Cache: &sim.Cache{}}, func(t *testing.T, r *metalRig) {
		d := r.device(twoPorts, layer2Individual, withVLANs("eth0", r.b), withVLANs("eth1", r.a))
		b := steady.Attachment{Port: "eth1", VLANID: r.b, Native: steady.Some(true)}
		for range 2 {
			got, err := r.Devices.AttachVLAN(r.ctx, d.ID, b)
			require.NoError(t, err)
			assert.True(t, got.Port("eth1").HasVLAN(r.a) && got.Port("eth1").IsNative(r.b))
		}
		for range 2 {
			_, err := r.Devices.DetachVLAN(r.ctx, d.ID, b)
			require.NoError(t, err)
		}
		assert.Equal(t, d.Ports, r.Metal.Device(d.ID).Ports)
		_, err := r.Devices.AttachVLAN(r.ctx, d.ID, steady.Attachment{Port: "bond0", VLANID: r.a})
		assert.ErrorContains(t, err, "convert it first")
		assert.Len(t, r.Writes(), 2)
	})
}

func TestWritersTakeTurnsByDevice(t *testing.T) {
	slow := sim.Options{Metal: sim.MetalOptions{PortWriteTime: time.Minute}}
	onMetal(t, "one device, several clients", slow, func(t *testing.T, r *metalRig) {
		d, start := r.device(twoPorts, layer3), time.Now()
		var all sync.WaitGroup
		for _, to := range []steady.NetworkType{hybrid, layer2Bonded, layer2Individual} {
			all.Go(func() {
				_, err := r.newClient().Devices.ConvertNetworkType(r.ctx, d.ID, to, nil)
				assert.NoError(t, err)
			})
		}
		all.Wait()
		assert.Equal(t, time.Duration(len(r.Writes()))*time.Minute, time.Since(start))
	})
	onMetal(t, "two ports of a device that the process has read", slow, func(t *testing.T, r *metalRig) {
		d, _, err := r.Devices.Get(r.ctx, r.device(twoPorts, layer2Individual).ID, nil)
		require.NoError(t, err)
		start := time.Now()
		var all sync.WaitGroup
		for _, name := range []string{"eth0", "eth1"} {
			all.Go(func() {
				_, _, err := r.Ports.Assign(r.ctx, d.Port(name).ID, r.a)
				assert.NoError(t, err)
			})
		}
		all.Wait()
		assert.Equal(t, 2*time.Minute, time.Since(start))
	})
	onMetal(t, "different devices", slow, func(t *testing.T, r *metalRig) {
		start := time.Now()
		var all sync.WaitGroup
		for range 10 {
			all.Go(func() { r.mustConvert(r.Client, r.device(twoPorts, layer2Bonded), layer3) })
		}
		all.Wait()
		assert.Equal(t, time.Minute, time.Since(start))
	})
}

func TestRivalWriterEndsInAClearError(t *testing.T) {
	// afterEach returns a client whose every write is followed by the rival's.
	afterEach := func(r *metalRig, id string, edit func(*sim.MetalDevice), opts ...steady.Option) *steady.Client {
		return r.through(func(req *http.Request, send metalTransport) (*http.Response, error) {
			if req.Method != http.MethodGet {
				defer r.Metal.EditDevice(id, edit)
			}
			return send(req)
		}, opts...)
	}
	rebond := func(d *sim.MetalDevice) { d.Port("eth1").Bonded = true }
	onMetal(t, "undoes every write unseen", sim.Options{}, func(t *testing.T, r *metalRig) {
		d := r.device(twoPorts, layer3)
		_, err := afterEach(r, d.ID, rebond).Devices.ConvertNetworkType(r.ctx, d.ID, hybrid, nil)
		assert.ErrorIs(t, err, steady.ErrNotConverged)
		assert.Len(t, r.Writes(), 1)

		bounded := steady.WithPolling(resilient.PollPolicy{MaxStaleness: time.Second})
		_, err = afterEach(r, d.ID, rebond, bounded).Devices.ConvertNetworkType(r.ctx, d.ID, hybrid, nil)
		assert.ErrorIs(t, err, steady.ErrConflict)
		assert.Len(t, r.Writes(), 7)
	})
	onMetal(t, "undoes a confirmed step", sim.Options{}, func(t *testing.T, r *metalRig) {
		d := r.device(twoPorts, layer3)
		r.Inject(sim.Fault{Kind: sim.Rival, Route: "/disbond", Do: func() {
			r.Metal.EditDevice(d.ID, func(d *sim.MetalDevice) { d.SetNetworkType("layer3") })
		}})
		_, err := r.Devices.ConvertNetworkType(r.ctx, d.ID, layer2Individual, nil)
		assert.ErrorIs(t, err, steady.ErrConflict)
		assert.ErrorContains(t, err, "bond0 is on layer 3")
		assert.Len(t, r.Writes(), 2)
	})
	onMetal(t, "adds a VLAN, which is not ours to drop", sim.Options{}, func(t *testing.T, r *metalRig) {
		d := r.device(twoPorts, hybrid, withVLANs("eth1", r.a))
		_, err := afterEach(r, d.ID, withVLANs("eth1", r.b)).Devices.ConvertNetworkType(r.ctx, d.ID, layer3, &steady.ConvertOptions{DetachVLANs: true})
		assert.ErrorIs(t, err, steady.ErrConflict)
		assert.Equal(t, []string{r.b}, r.Metal.Device(d.ID).Port("eth1").VLANs)
	})
}
