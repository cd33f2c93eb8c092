package scenarios

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

func TestWritersAreLockedByDevice(t *testing.T) {
	slow := sim.Options{Metal: sim.MetalOptions{PortWriteTime: time.Minute}}
	Run(t, "one device, several clients", slow, func(t *testing.T, r *Rig) {
		d, start := r.Device(twoPorts, layer3), time.Now()
		var all sync.WaitGroup
		for _, to := range []steady.NetworkType{hybrid, layer2Bonded, layer2Individual} {
			all.Go(func() {
				_, err := r.NewClient().Devices.ConvertNetworkType(r.Ctx, d.ID, to, nil)
				assert.NoError(t, err)
			})
		}
		all.Wait()
		assert.Equal(t, time.Duration(len(r.Writes()))*time.Minute, time.Since(start))
	})
	Run(t, "two ports of a device that the client has read", slow, func(t *testing.T, r *Rig) {
		d, _, err := r.Devices.Get(r.Ctx, r.Device(twoPorts, layer2Individual).ID, nil)
		require.NoError(t, err)
		start := time.Now()
		var all sync.WaitGroup
		for _, name := range []string{"eth0", "eth1"} {
			all.Go(func() {
				_, _, err := r.Ports.Assign(r.Ctx, d.Port(name).ID, r.A)
				assert.NoError(t, err)
			})
		}
		all.Wait()
		assert.Equal(t, 2*time.Minute, time.Since(start))
	})
	Run(t, "different devices", slow, func(t *testing.T, r *Rig) {
		start := time.Now()
		var all sync.WaitGroup
		for range 10 {
			all.Go(func() { r.MustConvert(r.Client, r.Device(twoPorts, layer2Bonded), layer3) })
		}
		all.Wait()
		assert.Equal(t, time.Minute, time.Since(start))
	})
}

func TestRivalWriterEndsInAClearError(t *testing.T) {
	// afterEach returns a client whose every write is followed by the rival's.
	afterEach := func(r *Rig, id string, edit func(*sim.MetalDevice), opts ...steady.Option) *steady.Client {
		return r.Through(func(req *http.Request, send Transport) (*http.Response, error) {
			if req.Method != http.MethodGet {
				defer r.Metal.EditDevice(id, edit)
			}
			return send(req)
		}, opts...)
	}
	rebond := func(d *sim.MetalDevice) { d.Port("eth1").Bonded = true }
	Run(t, "undoes every write unseen", sim.Options{}, func(t *testing.T, r *Rig) {
		d := r.Device(twoPorts, layer3)
		_, err := afterEach(r, d.ID, rebond).Devices.ConvertNetworkType(r.Ctx, d.ID, hybrid, nil)
		assert.ErrorIs(t, err, steady.ErrNotConverged)
		assert.Len(t, r.Writes(), 1)

		bounded := steady.WithPolling(resilient.PollPolicy{MaxStaleness: time.Second})
		_, err = afterEach(r, d.ID, rebond, bounded).Devices.ConvertNetworkType(r.Ctx, d.ID, hybrid, nil)
		assert.ErrorIs(t, err, steady.ErrConflict)
		assert.Len(t, r.Writes(), 7)
	})
	Run(t, "undoes a confirmed step", sim.Options{}, func(t *testing.T, r *Rig) {
		d := r.Device(twoPorts, layer3)
		r.Inject(sim.Fault{Kind: sim.Rival, Route: "/disbond", Do: func() {
			r.Metal.EditDevice(d.ID, func(d *sim.MetalDevice) { d.SetNetworkType("layer3") })
		}})
		_, err := r.Devices.ConvertNetworkType(r.Ctx, d.ID, layer2Individual, nil)
		assert.ErrorIs(t, err, steady.ErrConflict)
		assert.ErrorContains(t, err, "bond0 is on layer 3")
		assert.Len(t, r.Writes(), 2)
	})
	Run(t, "adds a VLAN, which is not ours to drop", sim.Options{}, func(t *testing.T, r *Rig) {
		d := r.Device(twoPorts, hybrid, WithVLANs("eth1", r.A))
		_, err := afterEach(r, d.ID, WithVLANs("eth1", r.B)).Devices.ConvertNetworkType(r.Ctx, d.ID, layer3, &steady.ConvertOptions{DetachVLANs: true})
		assert.ErrorIs(t, err, steady.ErrConflict)
		assert.Equal(t, []string{r.B}, r.Metal.Device(d.ID).Port("eth1").VLANs)
	})
}

// This one uses real sockets, so it must not run beside other tests.
func TestManyGoroutinesLeakNothing(t *testing.T) {
	api := sim.New(sim.Options{Cache: &sim.Cache{}, Metal: sim.MetalOptions{ProvisionTime: time.Millisecond}})
	var open, opened atomic.Int32
	server := httptest.NewUnstartedServer(api)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			open.Add(1)
			opened.Add(1)
		case http.StateClosed:
			open.Add(-1)
		}
	}
	server.Start()
	defer server.Close()
	c, err := steady.NewClient(steady.WithMetal(server.URL+"/metal/v1", api.Token()),
		steady.WithRetry(resilient.RetryPolicy{MaxAttempts: 10, MinWait: time.Millisecond, MaxWait: 2 * time.Millisecond}),
		steady.WithPolling(resilient.PollPolicy{Interval: time.Millisecond, MaxInterval: 5 * time.Millisecond, MaxStaleness: 1, MaxWriteDelay: 1}))
	require.NoError(t, err)
	together := func(work func(i int)) {
		var all sync.WaitGroup
		for i := range 64 {
			all.Go(func() { work(i) })
		}
		all.Wait()
	}

	id := api.Metal.AddDevice(sim.MetalDevice{}).ID
	together(func(int) {
		for range 5 {
			_, _, err := c.Devices.Get(t.Context(), id, nil)
			assert.NoError(t, err)
		}
	})
	assert.Less(t, int(opened.Load()), 2*64, "connections are reused, although net/http finishes a dial that a request no longer needs")

	api.Inject(sim.Fault{Kind: sim.Random, Rate: 0.05, Kinds: []sim.FaultKind{sim.DropBefore, sim.DropAfter, sim.Truncate, sim.HTMLAfter, sim.ErrorBefore}})
	together(func(i int) {
		project := fmt.Sprint("project-", i)
		d, _, err := c.Devices.Create(t.Context(), project, Order)
		if !assert.NoError(t, err) {
			return
		}
		_, err = c.Devices.WaitUntilActive(t.Context(), d.ID, nil)
		assert.NoError(t, err)
		_, err = c.Devices.ConvertNetworkType(t.Context(), d.ID, hybrid, nil)
		assert.NoError(t, err)
		assert.Len(t, api.Metal.Devices(project), 1)
	})

	c.Close()
	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.Zero(t, open.Load(), "open connections")
		stacks := make([]byte, 1<<20)
		for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
			for _, ours := range []string{"steady/resilient.", "steady-sdk/steady.", "net/http.(*persistConn)"} {
				assert.NotContains(t, stack, ours)
			}
		}
	}, 10*time.Second, 10*time.Millisecond)
}
