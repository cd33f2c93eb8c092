package scenarios

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/sim"
)

// pricedWrite is a call that makes one write. prepare seeds the simulator, and returns the call.
type pricedWrite struct {
	name    string
	prepare func(r *Rig) func() error
}

func pricedWrites() []pricedWrite {
	ssh := steady.FirewallRuleSpec{Name: "ssh", Protocol: steady.ProtocolTCP, PortRangeStart: steady.Some(22), PortRangeEnd: steady.Some(22)}
	firewall := func(r *Rig) *steady.FirewallService {
		return r.NewClient(steady.WithIONOS(r.IONOS.URL(), r.Token())).Firewall
	}
	createVLAN := func(key string) func(r *Rig) func() error {
		return func(r *Rig) func() error {
			return func() error {
				_, _, err := r.VLANs.Create(r.Ctx, sim.MetalProject, steady.VLANCreateRequest{Metro: "da", CreateKey: key})
				return err
			}
		}
	}
	return []pricedWrite{
		{"Metal: create a VLAN", createVLAN("")},
		{"Metal: the same, with a key", createVLAN("storage")},
		{"Metal: update a VLAN", func(r *Rig) func() error {
			return func() error {
				_, err := r.VLANs.UpdateAndWait(r.Ctx, r.A, steady.VLANUpdateRequest{Description: new("new")})
				return err
			}
		}},
		{"Metal: delete a VLAN", func(r *Rig) func() error {
			return func() error { return r.VLANs.DeleteAndWait(r.Ctx, r.A, nil) }
		}},
		{"Metal: layer3 to hybrid", func(r *Rig) func() error {
			id := r.Metal.AddDevice(sim.MetalDevice{}).ID
			return func() error {
				_, err := r.Devices.ConvertNetworkType(r.Ctx, id, steady.NetworkTypeHybrid, nil)
				return err
			}
		}},
		{"IONOS: create a rule", func(r *Rig) func() error {
			nic := steady.NICRef(r.IONOS.AddNIC(sim.IONOSNIC{}))
			return func() error {
				_, _, err := firewall(r).Create(r.Ctx, nic, ssh)
				return err
			}
		}},
		{"IONOS: sync one new rule", func(r *Rig) func() error {
			nic := steady.NICRef(r.IONOS.AddNIC(sim.IONOSNIC{}))
			return func() error {
				_, err := firewall(r).Sync(r.Ctx, nic, []steady.FirewallRuleSpec{ssh}, nil)
				return err
			}
		}},
		{"IONOS: attach a group", func(r *Rig) func() error {
			nic := r.IONOS.AddNIC(sim.IONOSNIC{})
			group := r.IONOS.AddGroup(sim.IONOSGroup{DatacenterID: nic.DatacenterID})
			return func() error {
				_, err := firewall(r).AttachSecurityGroups(r.Ctx, steady.NICRef(nic), group.GroupID)
				return err
			}
		}},
		{"Google: add a peer", func(r *Rig) func() error {
			r.GCE.SeedExamples()
			r.GCE.SetOperationTime(0)
			c, err := gce.NewClient(r.GCE.URL(), r.GCE.Client())
			require.NoError(r.T, err)
			router := gce.RouterRef{Project: sim.GCEProject, Region: sim.GCERegion, Name: sim.GCERouter}
			return func() error {
				_, err := c.Peers.Apply(r.Ctx, router, gce.Peer{Name: "b", InterfaceName: "tunnel-b", PeerASN: 65001})
				return err
			}
		}},
		{"F5: change a pool", func(r *Rig) func() error {
			apply := func(port int) error {
				c, err := f5xc.NewClient(r.F5XC.URL(), r.Server.Client(), f5xc.WithAPIToken(r.Token()))
				require.NoError(r.T, err)
				origins := []any{map[string]any{"public_ip": map[string]any{"ip": "192.0.2.10"}}}
				spec := map[string]any{"port": port, "origin_servers": origins}
				_, err = c.OriginPools.Apply(r.Ctx, f5xc.Object{Metadata: f5xc.Metadata{Name: "web", Namespace: "shop"}, Spec: spec})
				return err
			}
			require.NoError(r.T, apply(80))
			return func() error { return apply(81) }
		}},
	}
}

// longest returns the longest fake time that a write takes, over some seeds. The API answers at once.
func (w pricedWrite) longest(t *testing.T, lag sim.Lag, faults ...sim.Fault) (longest time.Duration) {
	for seed := range uint64(5) {
		Run(t, w.name, sim.Options{Seed: seed}, func(t *testing.T, r *Rig) {
			call := w.prepare(r)
			time.Sleep(time.Hour)
			r.SetLag(lag)
			r.Inject(faults...)
			start := time.Now()
			require.NoError(t, call())
			longest = max(longest, time.Since(start))
		})
	}
	return longest
}

// With -v it prints the table in docs/performance.md.
func TestWhatTheDefaultBoundsCost(t *testing.T) {
	var lostReply []sim.Fault
	for _, method := range []string{"POST", "PUT", "PATCH", "DELETE"} {
		lostReply = append(lostReply, sim.Fault{Kind: sim.DropAfter, Route: method, Times: 1})
	}
	for _, w := range pricedWrites() {
		healthy := w.longest(t, sim.Lag{})
		assert.Zero(t, healthy, "%s sleeps on a healthy API", w.name)
		row := fmt.Sprintf("| %s | %.0f |", w.name, healthy.Seconds())

		for _, lag := range []time.Duration{100 * time.Millisecond, 2 * time.Second, 10 * time.Second, 30 * time.Second} {
			took := max(w.longest(t, sim.Lag{Time: lag}), w.longest(t, sim.Lag{Time: lag, Jitter: true}))
			assert.LessOrEqual(t, took, 4*lag+time.Second, "%s at a lag of %s", w.name, lag)
			row += fmt.Sprintf(" %.1f |", took.Seconds())
		}

		lost := w.longest(t, sim.Lag{}, lostReply...)
		assert.Less(t, lost, 2*time.Second, "%s after a lost reply", w.name)
		lostAndLagged := w.longest(t, sim.Lag{Time: 10 * time.Second}, lostReply...)
		assert.LessOrEqual(t, lostAndLagged, 41*time.Second, "%s after a lost reply, at a lag of 10 s", w.name)
		t.Logf("%s %.1f | %.1f |", row, lost.Seconds(), lostAndLagged.Seconds())
	}
}
