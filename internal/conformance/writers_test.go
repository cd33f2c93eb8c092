package conformance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

// rivalry is two processes that change one object at about the same time.
type rivalry struct {
	// items lists what the object truly holds. It must keep what it was seeded with, and hold nothing twice.
	items func() []string
	// adds is the item that each job adds.
	adds [2]string
	job  func(ctx context.Context, process *world, item string) error
}

func rivalries() map[string]func(w *world) rivalry {
	sync := func(options *steady.SyncOptions) func(w *world) rivalry {
		return func(w *world) rivalry {
			o := w.seedOwner("nic")
			rules := []steady.FirewallRuleSpec{tcpRule("admin", 22), tcpRule("old", 80), tcpRule("web", 443)}
			return rivalry{func() []string { return w.rulesOf(o.id) }, [2]string{"web:443", "web:443"}, func(ctx context.Context, p *world, _ string) error {
				return errOf(p.steady.Firewall.Sync(ctx, o.ref, rules, options))
			}}
		}
	}
	return map[string]func(w *world) rivalry{
		"sync-one-file":           sync(nil),
		"sync-one-file-and-prune": sync(&steady.SyncOptions{Prune: true}),
		"attach-groups": func(w *world) rivalry {
			n := w.seedGuardedNIC()
			n.ionos.SetAttachedGroups(n.ref.NICID, n.group["a"])
			return rivalry{func() []string { return n.groupsOf(n.ref.NICID) }, [2]string{"b", "c"}, func(ctx context.Context, p *world, name string) error {
				return errOf(p.steady.Firewall.AttachSecurityGroups(ctx, n.ref, n.group[name]))
			}}
		},
		"attach-vlans": func(w *world) rivalry {
			n := w.seedNetwork("hybrid", "eth1", "a")
			return rivalry{n.attachments, [2]string{"eth1:b", "eth1:c"}, func(ctx context.Context, p *world, item string) error {
				port, name, _ := strings.Cut(item, ":")
				return errOf(p.steady.Devices.AttachVLAN(ctx, n.device, steady.Attachment{Port: port, VLANID: n.vlan[name]}))
			}}
		},
		"create-by-one-key": func(w *world) rivalry {
			return rivalry{w.vlanNames, [2]string{"new", "new"}, func(ctx context.Context, p *world, name string) error {
				return errOf3(p.steady.VLANs.Create(ctx, sim.MetalProject, steady.VLANCreateRequest{Metro: "da", Description: name, CreateKey: "storage"}))
			}}
		},
		"add-peers":       peerRivalry,
		"set-pool-fields": poolRivalry,
	}
}

func peerRivalry(w *world) rivalry {
	router := gce.RouterRef{Project: sim.GCEProject, Region: sim.GCERegion, Name: sim.GCERouter}
	w.sim.GCE.AddRouter(router.Project, router.Region, router.Name, map[string]any{"bgpPeers": []any{
		map[string]any{"name": "a", "interfaceName": "tunnel-a", "peerAsn": 65000},
	}})
	peers := func() (names []string) {
		for name := range w.sim.GCE.Peers(router.Project, router.Region, router.Name) {
			names = append(names, name)
		}
		return names
	}
	return rivalry{peers, [2]string{"b", "c"}, func(ctx context.Context, p *world, name string) error {
		return errOf(p.gce.Peers.Apply(ctx, router, gce.Peer{Name: name, InterfaceName: "tunnel-" + name, PeerASN: 65001}))
	}}
}

func poolRivalry(w *world) rivalry {
	apply := func(ctx context.Context, p *world, field string) error {
		origins := []any{map[string]any{"public_name": map[string]any{"dns_name": "origin.example"}}}
		spec := map[string]any{"port": 80, "origin_servers": origins, field: "set"}
		return errOf(p.f5xc.OriginPools.Apply(ctx, f5xc.Object{Metadata: f5xc.Metadata{Name: "web", Namespace: "shop"}, Spec: spec}))
	}
	require.NoError(w.t, apply(w.t.Context(), w, "future_a"))
	fields := func() (names []string) {
		spec, _ := w.sim.F5XC.Object(sim.F5XCOriginPools, "shop", "web")["spec"].(map[string]any)
		for name := range spec {
			names = append(names, name)
		}
		return names
	}
	return rivalry{fields, [2]string{"future_b", "future_c"}, apply}
}

// TestTwoWriters has default settings, and takes each rivalry through every fault and every staleness that ends.
func TestTwoWriters(t *testing.T) {
	totals := newTally(t)
	for name, prepare := range rivalries() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cells := slices.DeleteFunc(shuffledMatrix(name), func(c conditions) bool { return c.processes != nextProcess || c.bounds != defaults })
			for seed := range seedCount() {
				c := cells[seed%len(cells)]
				t.Run(fmt.Sprintf("%04d,%s", seed, c), func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) { runRivalry(t, name, prepare, c, seed, totals) })
				})
			}
		})
	}
}

func runRivalry(t *testing.T, name string, prepare func(*world) rivalry, c conditions, seed int, totals *tally) {
	dice := diceFor(name, seed)
	cloud := newCloud(t, c, seed, dice)
	cloud.connect()
	r := prepare(cloud.world)
	seeded := r.items()
	cloud.startLag()
	for _, f := range placeFault(c.kind, dice) {
		inject(cloud.sim, cloud.gateway, f, step{})
	}

	var errs [2]error
	var jobs sync.WaitGroup
	for i, item := range r.adds {
		// Clients share locks by URL, so each process reaches the simulator by a name of its own.
		process := *cloud.world
		process.origin = fmt.Sprintf("%s.process-%d", cloud.origin, i)
		process.connect()
		jobs.Go(func() { errs[i] = r.job(t.Context(), &process, item) })
		time.Sleep(time.Duration(dice.Int64N(int64(3 * time.Second))))
	}
	jobs.Wait()
	time.Sleep(quietTime)

	v := r.judge(seeded, errs, cloud.faultHasHit())
	totals.add("runs", true)
	totals.add("runs in which both calls returned nil", errors.Join(errs[:]...) == nil)
	totals.judge(t, limitOfTwoWriters(c), cloud.sim, v, func() string {
		tr := &trial{world: cloud.world}
		return fmt.Sprintf("%s\nthe calls returned %v", tr.story(v), errs)
	})
}

// judge holds the true state against what the two calls returned.
func (r rivalry) judge(seeded []string, errs [2]error, faulted bool) *violation {
	mustHold := slices.Clone(seeded)
	warned := false
	for i, err := range errs {
		isConflict := errors.Is(err, resilient.ErrConflict)
		switch {
		case err == nil:
			mustHold = append(mustHold, r.adds[i])
		case !isConflict && !faulted:
			return &violation{needlessError, err.Error()}
		default:
			warned = true
		}
	}
	v := eachOnce(r.items, mustHold...)()
	if v != nil && warned && slices.ContainsFunc(r.adds[:], func(item string) bool { return strings.HasPrefix(v.detail, item+" ") }) {
		return nil // The promise is that two calls never both return nil with a change lost or doubled.
	}
	return v
}
