package gce

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// RouterRef names a Cloud Router. These three strings name its lock,
// so spell each router one way: by project id and name, not by number.
type RouterRef struct{ Project, Region, Name string }

// String returns projects/PROJECT/regions/REGION/routers/NAME.
func (r RouterRef) String() string { return strings.Join(r.path(), "/") }

// PeerID returns the import id of a peer on this router. See [ParsePeerID].
func (r RouterRef) PeerID(peer string) string { return r.String() + "/" + peer }

func (r RouterRef) location() []string { return []string{"projects", r.Project, "regions", r.Region} }

func (r RouterRef) path() []string { return append(r.location(), "routers", r.Name) }

func (r RouterRef) validate() error {
	return cmp.Or(checkProject(r.Project), checkName("region", r.Region), checkName("router", r.Name))
}

// ParsePeerID splits an import id of the form
// projects/PROJECT/regions/REGION/routers/ROUTER/PEER or PROJECT/REGION/ROUTER/PEER.
func ParsePeerID(id string) (router RouterRef, peer string, err error) {
	switch p := strings.Split(relativeLink(id), "/"); {
	case len(p) == 7 && p[0] == "projects" && p[2] == "regions" && p[4] == "routers":
		router, peer = RouterRef{p[1], p[3], p[5]}, p[6]
	case len(p) == 4:
		router, peer = RouterRef{p[0], p[1], p[2]}, p[3]
	default:
		return RouterRef{}, "", rest.Invalid("peer id", "%.200q is not projects/PROJECT/regions/REGION/routers/ROUTER/PEER", id)
	}
	return router, peer, cmp.Or(router.validate(), checkName("name", peer))
}

// Router is the part of a Cloud Router that concerns its peers.
type Router struct {
	Name  string    `json:"name"`
	BGP   RouterBGP `json:"bgp"`
	Peers []Peer    `json:"bgpPeers,omitempty"`
}

// RouterBGP holds the settings that peers inherit.
type RouterBGP struct {
	ASN                uint32        `json:"asn,omitempty"`
	AdvertiseMode      AdvertiseMode `json:"advertiseMode,omitempty"`
	AdvertisedGroups   []string      `json:"advertisedGroups,omitempty"`
	AdvertisedIPRanges []IPRange     `json:"advertisedIpRanges,omitempty"`
}

// Advertisement is what a peer is actually told.
type Advertisement struct {
	Groups []string
	Ranges []IPRange
}

// Advertisement returns what the router advertises to p: the peer's own lists
// in CUSTOM mode, with no merging, and otherwise the router's.
func (r *Router) Advertisement(p Peer) Advertisement {
	switch {
	case p.AdvertiseMode == AdvertiseCustom:
		return Advertisement{slices.Clone(p.AdvertisedGroups), slices.Clone(p.AdvertisedIPRanges)}
	case r.BGP.AdvertiseMode == AdvertiseCustom:
		return Advertisement{slices.Clone(r.BGP.AdvertisedGroups), slices.Clone(r.BGP.AdvertisedIPRanges)}
	default:
		return Advertisement{Groups: []string{AllSubnets}}
	}
}

// RouterService reads routers.
type RouterService struct {
	api *api
	// unconfirmed holds, for each router, the last write if it has not been read back.
	unconfirmed *lru.Cache[RouterRef, unconfirmedWrite]
}

func newRouterService(api *api) *RouterService {
	unconfirmed, _ := lru.New[RouterRef, unconfirmedWrite](maxUnconfirmedWrites) // It fails only for a size below one.
	return &RouterService{api: api, unconfirmed: unconfirmed}
}

// Get reads a router consistently.
//
// GET /projects/{project}/regions/{region}/routers/{router}
func (s *RouterService) Get(ctx context.Context, ref RouterRef) (*Router, error) {
	if err := ref.validate(); err != nil {
		return nil, err
	}
	got, err := s.read(ctx, ref, s.api.Poll, "", nil)
	if err != nil {
		return nil, err
	}
	return &got.value, nil
}

func (s *RouterService) reader(ref RouterRef) func(context.Context) (*routerState, error) {
	return reader[routerState](s.api, ref.path()...)
}

// history knows a router by its peers, because the API gives routers no version.
func (s *RouterService) history(ref RouterRef) resilient.History[*routerState] {
	return resilient.History[*routerState]{Memory: s.api.Memory, Key: ref.String(), State: (*routerState).allPeers}
}

// read reads the router until reads agree, and are no older than the log, which may be nil. If peer
// is not empty, a router without it is not found. Like a 404, that has to persist before it is believed.
func (s *RouterService) read(ctx context.Context, ref RouterRef, p resilient.PollPolicy, peer string, log routerLog) (*routerState, error) {
	history := s.history(ref)
	caughtUpAt := time.Now().Add(s.api.Poll.Staleness())
	if len(log) > 0 {
		defer resilient.Announce(ctx, resilient.Notice{For: resilient.ForReads, Until: caughtUpAt})()
	}
	isBehindLog := func(r *routerState) bool { return log.isAheadOf(r) && time.Now().Before(caughtUpAt) }
	read := func(ctx context.Context) (*routerState, error) {
		got, err := s.reader(ref)(ctx)
		if err != nil {
			return nil, err
		}
		if isBehindLog(got) {
			rest.NoteStale(ctx)
		}
		lacksPeer := peer != "" && got.index(peer) < 0
		if lacksPeer && !history.IsStale(got) && !isBehindLog(got) {
			return nil, fmt.Errorf("peer %s: %w", ref.PeerID(peer), resilient.ErrNotFound)
		}
		return got, nil
	}
	same := func(a, b *routerState) bool { return a.allPeers() == b.allPeers() && !isBehindLog(b) }
	return history.ReadConsistent(ctx, p, read, same)
}
