package gce_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

func peer(name string, asn uint32) gce.Peer {
	return gce.Peer{Name: name, InterfaceName: "if-" + name, PeerASN: asn}
}

func (w world) create(t *testing.T, p gce.Peer) *gce.Peer {
	t.Helper()
	made, err := w.Peers.Create(t.Context(), edge, p)
	require.NoError(t, err)
	return made
}

func TestReportPeerASNUpdatesInPlace(t *testing.T) {
	inWorld(t, sim.Options{Cache: &sim.Cache{}}, func(t *testing.T, w world) {
		want := peer("a", 65001)
		want.AdvertiseMode = gce.AdvertiseDefault
		have := w.create(t, want)
		assert.False(t, reflect.DeepEqual(want, *have), "a naive comparison always differs")
		assert.Equal(t, drift.None, verdict(t, gce.PeerRules(), want, have))

		w.sim.ClearRequests()
		want.PeerASN = 4200000001
		for range 2 {
			updated, err := w.Peers.Update(t.Context(), edge, want)
			require.NoError(t, err)
			assert.Equal(t, have.IPAddress, updated.IPAddress, "a recreated peer would get a new address")
		}
		writes := w.sim.Writes()
		require.Len(t, writes, 1)
		assert.Equal(t, http.MethodPatch, writes[0].Method)
		assert.Equal(t, json.Number("4200000001"), w.peers()["a"]["peerAsn"])
	})
}

func TestPeerSettingsComeAndGo(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		w.create(t, peer("a", 65001))
		custom := peer("a", 65001)
		custom.AdvertiseMode, custom.AdvertisedGroups = gce.AdvertiseCustom, []string{gce.AllSubnets}
		custom.AdvertisedIPRanges = []gce.IPRange{{Range: "10.1.0.0/16"}, {Range: "10.2.0.0/16", Description: "lab"}}
		custom.AdvertisedRoutePriority, custom.PeerIPAddress, custom.IPv6NexthopAddress = drift.Some(0), "169.254.9.2", "2001:0DB8::0001"
		got, err := w.Peers.Update(t.Context(), edge, custom)
		require.NoError(t, err)
		assert.Equal(t, drift.Some(0), got.AdvertisedRoutePriority)
		assert.ElementsMatch(t, custom.AdvertisedIPRanges, got.AdvertisedIPRanges)

		got, err = w.Peers.Update(t.Context(), edge, peer("a", 65001))
		require.NoError(t, err)
		assert.True(t, got.AdvertisedRoutePriority.IsZero())
		assert.Empty(t, got.AdvertisedIPRanges)
		assert.Equal(t, "169.254.9.2", got.PeerIPAddress)

		custom.InterfaceName = "other"
		_, err = w.Peers.Update(t.Context(), edge, custom)
		require.ErrorIs(t, err, gce.ErrNeedsReplace)
		assert.Len(t, w.sim.Writes(), 3)
	})
}

func TestTenWritersLoseNoSibling(t *testing.T) {
	for name, opts := range map[string]sim.Options{
		"cache by URL":             {Cache: &sim.Cache{}},
		"cache that ignores query": {Cache: &sim.Cache{IgnoreQuery: true, TTL: 5 * time.Second}},
		"replica five reads late":  {Lag: sim.Lag{Reads: 5}},
		"reads go back in time":    {Lag: sim.Lag{Time: 2 * time.Second, Jitter: true}},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, opts, tenWriters)
		})
	}
}

func tenWriters(t *testing.T, w world) {
	w.sim.Inject(tenPercent())
	var wg sync.WaitGroup
	for i := range 10 {
		wg.Go(func() {
			name := fmt.Sprint("p", i)
			_, err := w.Peers.Create(t.Context(), edge, peer(name, 65000))
			assert.NoError(t, err)
			_, err = w.Peers.Update(t.Context(), edge, peer(name, 65001))
			assert.NoError(t, err)
			if i%2 == 1 {
				assert.NoError(t, w.Peers.Delete(t.Context(), edge, name))
			}
		})
	}
	wg.Wait()
	w.sim.Advance(time.Hour) // late writes land
	peers := w.peers()
	assert.Len(t, peers, 5)
	for i := 0; i < 10; i += 2 {
		assert.Equal(t, json.Number("65001"), peers[fmt.Sprint("p", i)]["peerAsn"])
	}
}

func TestOverwrittenPeerListIsNotWrittenBack(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		w.create(t, peer("a", 65001))
		w.create(t, peer("b", 65001))
		w.sim.GCE.RemovePeer(edge.Project, edge.Region, edge.Name, "b") // just how a stale read looks
		w.sim.ClearRequests()
		ctx, cancel := context.WithTimeout(t.Context(), 55*time.Second)
		defer cancel()
		_, err := w.Peers.Update(ctx, edge, peer("a", 65002))
		require.ErrorIs(t, err, resilient.ErrNotConverged)
		assert.Empty(t, w.sim.Writes())

		_, err = w.Peers.Update(t.Context(), edge, peer("a", 65002))
		require.NoError(t, err, "after a minute, the list counts as another writer's work")
	})
}

func TestPeerGoneIsConfirmed(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		w.create(t, peer("a", 65001))
		w.sim.Inject(sim.Fault{Kind: sim.ErrorBefore, Status: http.StatusNotFound, Times: 2})
		_, err := w.Peers.Get(t.Context(), edge, "a")
		require.NoError(t, err)

		w.sim.GCE.RemovePeer(edge.Project, edge.Region, edge.Name, "a")
		_, err = w.Peers.Get(t.Context(), edge, "a")
		require.ErrorIs(t, err, resilient.ErrNotFound)
		require.NoError(t, w.Peers.Delete(t.Context(), edge, "a"))
		w.create(t, peer("a", 65001))

		w.sim.GCE.Remove(edge.String())
		require.NoError(t, w.Peers.Delete(t.Context(), edge, "a"))
		_, err = w.Peers.Create(t.Context(), edge, peer("b", 65001))
		require.ErrorContains(t, err, "routers/edge")
		require.NotErrorIs(t, err, resilient.ErrNotFound)
	})
}

func TestAttachmentPeerIsImportedAndAdopted(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		w.sim.GCE.AddRouter(edge.Project, edge.Region, edge.Name, map[string]any{"bgpPeers": []any{
			map[string]any{"name": "auto-ia-bgp", "interfaceName": "if-auto-ia-bgp", "peerAsn": 65000, "managementType": gce.ManagedByAttachment},
		}})
		router, name, err := gce.ParsePeerID(edge.PeerID("auto-ia-bgp"))
		require.NoError(t, err)
		imported, err := w.Peers.Get(t.Context(), router, name)
		require.NoError(t, err)
		assert.Equal(t, gce.ManagedByAttachment, imported.ManagementType)

		imported.PeerASN = 65001
		assert.Equal(t, imported, w.create(t, peer(name, 65001)))
	})
}

func TestDeletingAPeerDropsItsKey(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		keyed := func(name string) any {
			return map[string]any{"name": name, "peerAsn": 1, "md5AuthenticationKeyName": name}
		}
		key := func(name string) any { return map[string]any{"name": name} }
		w.sim.GCE.AddRouter(edge.Project, edge.Region, edge.Name, map[string]any{
			"bgpPeers": []any{keyed("a"), keyed("b")}, "md5AuthenticationKeys": []any{key("a"), key("b")},
		})
		require.NoError(t, w.Peers.Delete(t.Context(), edge, "a"))
		assert.Equal(t, []any{key("b")}, w.sim.GCE.Resource(edge.String())["md5AuthenticationKeys"])
	})
}

func TestRequestIDs(t *testing.T) {
	fault := func(kind sim.FaultKind, skip int) sim.Fault {
		return sim.Fault{Kind: kind, Route: "PATCH", Skip: skip, Times: 1, Delay: time.Minute}
	}
	for name, c := range map[string]struct {
		faults []sim.Fault
		ids    int
	}{
		"kept after a lost reply":     {[]sim.Fault{fault(sim.DropAfter, 0)}, 1},
		"kept while a write may land": {[]sim.Fault{fault(sim.LateWrite, 0), fault(sim.Busy, 1)}, 1},
		"renewed after a failure":     {[]sim.Fault{fault(sim.FailAsync, 0)}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, sim.Options{}, func(t *testing.T, w world) {
				w.sim.Inject(c.faults...)
				w.create(t, peer("a", 65001))
				ids := map[string]bool{}
				for _, write := range w.sim.Writes() {
					ids[write.Query.Get("requestId")] = true
				}
				assert.Len(t, ids, c.ids)
				w.create(t, peer("b", 65001))
				w.sim.Advance(time.Hour)
				assert.Len(t, w.peers(), 2)
			})
		})
	}
}

func TestBusyRouterIsReadAgain(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		w.sim.Inject(sim.Fault{Kind: sim.Busy, Route: "PATCH", Times: 1})
		time.AfterFunc(50*time.Millisecond, func() {
			w.sim.GCE.Edit(edge.String(), func(r map[string]any) { r["bgpPeers"] = []any{map[string]any{"name": "rival", "peerAsn": 1}} })
		})
		w.create(t, peer("a", 65001))
		assert.Len(t, w.peers(), 2)
	})
}

func TestFailedOperationIsAnError(t *testing.T) {
	for status, attempts := range map[int]int{http.StatusBadRequest: 1, http.StatusServiceUnavailable: 3} {
		inWorld(t, sim.Options{}, func(t *testing.T, w world) {
			w.sim.Inject(sim.Fault{Kind: sim.FailAsync, Status: status})
			_, err := w.Peers.Create(t.Context(), edge, peer("a", 65001))
			var failed *gce.OperationError
			require.ErrorAs(t, err, &failed)
			assert.Equal(t, status, failed.StatusCode)
			assert.Len(t, w.sim.Writes(), attempts)
		})
	}
}

func TestAbandonedOperationIsNamedAndAwaited(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		w.sim.GCE.SetOperationTime(time.Minute)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := w.Peers.Create(ctx, edge, peer("a", 65001))
		require.ErrorIs(t, err, resilient.ErrOutcomeUnknown)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.ErrorContains(t, err, "operation-")

		_, err = w.Peers.Apply(t.Context(), edge, peer("a", 65001))
		require.NoError(t, err)
		assert.Len(t, w.sim.Writes(), 1)
	})
}

func TestWriteThatNeverShowsIsNoSuccess(t *testing.T) {
	inWorld(t, sim.Options{Cache: &sim.Cache{IgnoreQuery: true, Routes: []string{"/routers/*"}}}, func(t *testing.T, w world) {
		_, err := w.Peers.Create(t.Context(), edge, peer("a", 65001))
		require.ErrorIs(t, err, resilient.ErrNotConverged)
		_, err = w.Peers.Create(t.Context(), edge, peer("b", 65001))
		require.ErrorIs(t, err, resilient.ErrNotConverged)
		assert.Len(t, w.sim.Writes(), 1, "a write from that read would drop the first peer")
	})
}

func TestBadPeersAreRefusedBeforeAnyRequest(t *testing.T) {
	w := connect(t, sim.New(sim.Options{}))
	for field, spoil := range map[string]func(*gce.Peer){
		"name":                    func(p *gce.Peer) { p.Name = "../x" },
		"peerAsn":                 func(p *gce.Peer) { p.PeerASN = 0 },
		"peerIpAddress":           func(p *gce.Peer) { p.PeerIPAddress = "1.2.3" },
		"advertiseMode":           func(p *gce.Peer) { p.AdvertiseMode = "custom" },
		"advertisedGroups":        func(p *gce.Peer) { p.AdvertisedGroups = []string{gce.AllSubnets} },
		"advertisedRoutePriority": func(p *gce.Peer) { p.AdvertisedRoutePriority = drift.Some(-1) },
		"customLearnedIpRanges.1.range": func(p *gce.Peer) {
			p.CustomLearnedIPRanges = []gce.IPRange{{Range: "10.0.0.1"}, {Range: "10.0.0.1/32"}}
		},
		"bfd.multiplier": func(p *gce.Peer) { p.BFD = &gce.BFD{Multiplier: 17} },
	} {
		p := peer("a", 65001)
		spoil(&p)
		_, err := w.Peers.Apply(t.Context(), edge, p)
		var invalid *resilient.ValidationError
		require.ErrorAs(t, err, &invalid)
		assert.Equal(t, field, invalid.Field)
	}
	_, _, err := gce.ParsePeerID("projects/demo/routers/edge/a")
	require.ErrorIs(t, err, resilient.ErrInvalid)
	assert.Empty(t, w.sim.Requests())
}
