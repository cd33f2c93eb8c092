package gce

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"sync"
	"time"
)

// routerState is one read of a router.
type routerState struct{ reply[Router] }

// rawPeers returns the peers as JSON, in the order of value.Peers.
func (r *routerState) rawPeers() []any {
	peers, _ := r.raw["bgpPeers"].([]any)
	return peers
}

func (r *routerState) index(peer string) int {
	return slices.IndexFunc(r.rawPeers(), func(p any) bool { return field(p, "name") == peer })
}

// peer returns the named peer and its JSON, or nil.
func (r *routerState) peer(name string) (*Peer, any) {
	i := slices.IndexFunc(r.value.Peers, func(p Peer) bool { return p.Name == name })
	j := r.index(name)
	if i < 0 || j < 0 {
		return nil, nil
	}
	return &r.value.Peers[i], r.rawPeers()[j]
}

type digest [sha256.Size]byte

// peersWithout sums up the peers other than the named one, whatever their order.
func (r *routerState) peersWithout(name string) digest {
	var peers []string
	for _, p := range r.rawPeers() {
		if field(p, "name") != name {
			text, _ := json.Marshal(p) // it was decoded from JSON
			peers = append(peers, string(text))
		}
	}
	slices.Sort(peers)
	text, _ := json.Marshal(peers)
	return sha256.Sum256(text)
}

// patch returns the body that puts peer in the place of the named one. A nil
// peer removes it. The API replaces the list whole, so every other peer goes
// back exactly as it came.
func (r *routerState) patch(name string, peer any) map[string]any {
	peers := append([]any{}, r.rawPeers()...)
	_, old := r.peer(name)
	switch i := r.index(name); {
	case i < 0:
		peers = append(peers, peer)
	case peer == nil:
		peers = slices.Delete(peers, i, i+1)
	default:
		peers[i] = peer
	}
	body := map[string]any{"bgpPeers": peers}

	// The API refuses a key that no peer names.
	const keyName = "md5AuthenticationKeyName"
	keys, _ := r.raw["md5AuthenticationKeys"].([]any)
	if orphan, _ := field(old, keyName).(string); orphan != "" && field(peer, keyName) != orphan && len(keys) > 0 {
		body["md5AuthenticationKeys"] = slices.DeleteFunc(slices.Clone(keys), func(k any) bool { return field(k, "name") == orphan })
	}
	return body
}

// historyLifetime is how long after the last write a read may still be taken for stale.
const historyLifetime = 10 * time.Minute

// routerHistory is what a client knows from its own writes to a router. Routers
// have no version, so recognising an overwritten peer list is the only way to
// tell that a read is stale.
type routerHistory struct {
	// running is the last write, while its operation has not been seen to end.
	// The router's lock guards it.
	running *routerWrite

	mu      sync.Mutex
	past    map[digest]bool
	latest  *routerState // nil if the last write was not read back
	expires time.Time
}

type routerWrite struct {
	op     *operation
	before *routerState
}

func (h *routerHistory) isPast(r *routerState) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Now().Before(h.expires) && h.past[r.peersWithout("")]
}

// wrote records a write that took effect. after is nil if it was not read back.
func (h *routerHistory) wrote(before, after *routerState) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.past == nil || !time.Now().Before(h.expires) {
		h.past = map[digest]bool{}
	}
	h.past[before.peersWithout("")] = true
	if after != nil {
		delete(h.past, after.peersWithout(""))
	}
	h.latest, h.expires = after, time.Now().Add(historyLifetime)
}

// caughtUp takes r as the late read-back of the last write, if that had none.
func (h *routerHistory) caughtUp(r *routerState) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.latest == nil && h.past != nil {
		h.latest = r
	}
}

// forget drops the history, and returns the last state that was confirmed. It
// refuses while the last write has never shown: reads are then plainly behind.
func (h *routerHistory) forget() (*routerState, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	latest := h.latest
	if latest == nil && h.past != nil {
		return nil, errStale
	}
	h.past, h.latest = nil, nil
	return latest, nil
}
