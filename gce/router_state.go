package gce

import (
	"encoding/json"
	"slices"
	"strings"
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

// allPeers sums up the peers, whatever their order.
func (r *routerState) allPeers() string { return r.peersWithout(func(string) bool { return false }) }

// peersWithout is allPeers, but leaves out the peers for whose name isLeftOut holds.
func (r *routerState) peersWithout(isLeftOut func(name string) bool) string {
	var peers []string
	for _, p := range r.rawPeers() {
		name, _ := field(p, "name").(string)
		if !isLeftOut(name) {
			text, _ := json.Marshal(p) // It was decoded from JSON.
			peers = append(peers, string(text))
		}
	}
	slices.Sort(peers)
	return strings.Join(peers, "\n")
}

// peersWith returns the list with peer in the place of the named one. A nil peer
// removes it. Every other peer stays exactly as it came.
func (r *routerState) peersWith(name string, peer any) []any {
	peers := append([]any{}, r.rawPeers()...)
	switch i := r.index(name); {
	case i < 0:
		return append(peers, peer)
	case peer == nil:
		return slices.Delete(peers, i, i+1)
	default:
		peers[i] = peer
		return peers
	}
}

// keys returns the router's MD5 keys as JSON. They have names, but no values.
func (r *routerState) keys() []any {
	keys, _ := r.raw["md5AuthenticationKeys"].([]any)
	return keys
}

func (r *routerState) hasKey(name string) bool {
	return slices.ContainsFunc(r.keys(), func(key any) bool { return field(key, "name") == name })
}

// keyUser returns the name of the peer that uses the MD5 key, or "".
func (r *routerState) keyUser(key string) string {
	for _, peer := range r.value.Peers {
		if peer.MD5AuthenticationKeyName == key {
			return peer.Name
		}
	}
	return ""
}
