package conformance

import (
	"context"
	"fmt"

	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/sim"
)

func gceRows() []row { return append(templateRows(), peerRows()...) }

func templateRows() []row {
	template := gce.InstanceTemplate{Name: "web", Properties: gce.InstanceProperties{MachineType: "e2-small", Disks: []gce.AttachedDisk{
		{Boot: true, InitializeParams: gce.InitializeParams{SourceImage: "debian-12"}},
	}}}
	return []row{{"template-create-delete-apply", "gce.Templates.Create gce.Templates.Delete gce.Templates.Apply", func(w *world) scenario {
		w.sim.GCE.SeedExamples()
		state := func() string {
			properties, _ := w.sim.GCE.Resource("projects/demo/global/instanceTemplates/web")["properties"].(map[string]any)
			return fmt.Sprint(properties["machineType"])
		}
		apply := func(ctx context.Context) error { return errOf(w.gce.Templates.Apply(ctx, sim.GCEProject, template)) }
		return scenario{state: state, steps: []step{
			{want: "e2-small", finish: apply, call: func(ctx context.Context) error { return errOf(w.gce.Templates.Create(ctx, sim.GCEProject, template)) }},
			{want: "<nil>", call: func(ctx context.Context) error { return w.gce.Templates.Delete(ctx, sim.GCEProject, "web") }},
			{want: "e2-small", call: apply},
		}}
	}}}
}

func peerRows() []row {
	router := gce.RouterRef{Project: sim.GCEProject, Region: sim.GCERegion, Name: sim.GCERouter}
	peer := func(name string, asn uint32) gce.Peer {
		return gce.Peer{Name: name, InterfaceName: "tunnel-" + name, PeerASN: asn}
	}
	on := func(name, covers string, steps func(w *world) []step) row {
		return row{name, covers, func(w *world) scenario {
			w.sim.GCE.AddRouter(router.Project, router.Region, router.Name, map[string]any{"bgpPeers": []any{
				map[string]any{"name": "a", "interfaceName": "tunnel-a", "peerAsn": 65000},
				map[string]any{"name": "b", "interfaceName": "tunnel-b", "peerAsn": 65000},
			}})
			peers := func() (all []string) {
				for name, p := range w.sim.GCE.Peers(router.Project, router.Region, router.Name) {
					all = append(all, fmt.Sprint(name, ":", p["peerAsn"]))
				}
				return all
			}
			return setOf(peers, []string{"a:65000"}, steps(w)...)
		}}
	}
	apply := func(w *world, p gce.Peer) call {
		return func(ctx context.Context) error { return errOf(w.gce.Peers.Apply(ctx, router, p)) }
	}
	return []row{
		// Each write carries the whole list, so one that starts from a stale read drops the peer before it.
		on("peer-create-two", "gce.Peers.Create", func(w *world) []step {
			create := func(p gce.Peer, want string) step {
				return step{want: want, finish: apply(w, p), call: func(ctx context.Context) error { return errOf(w.gce.Peers.Create(ctx, router, p)) }}
			}
			return []step{create(peer("c", 65001), "a:65000 b:65000 c:65001"), create(peer("d", 65002), "a:65000 b:65000 c:65001 d:65002")}
		}),
		on("peer-update", "gce.Peers.Update", func(w *world) (steps []step) {
			for _, asn := range []uint32{65001, 65002, 65001} {
				steps = append(steps, step{want: fmt.Sprint("a:65000 b:", asn), call: func(ctx context.Context) error {
					return errOf(w.gce.Peers.Update(ctx, router, peer("b", asn)))
				}})
			}
			return steps
		}),
		on("peer-delete-apply", "gce.Peers.Delete gce.Peers.Apply", func(w *world) []step {
			return []step{
				{want: "a:65000", call: func(ctx context.Context) error { return w.gce.Peers.Delete(ctx, router, "b") }},
				{want: "a:65000 b:65000", call: apply(w, peer("b", 65000))},
			}
		}),
	}
}
