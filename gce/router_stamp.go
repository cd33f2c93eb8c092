package gce

import (
	"crypto/sha256"

	"github.com/google/uuid"
)

// stamp says what one write does to a router's peers. A router has no version, but its
// operations show their requestId. So a writer puts a stamp there, and other processes
// can tell whether a read of the router is from before or after that write.
//
// Released versions read each other's stamps, so the layout can never change.
type stamp struct {
	before  [3]byte // It is a hash of all peers before the write.
	others  [3]byte // It is a hash of the peers that the write leaves alone.
	peer    [2]byte // It is a hash of the name of the peer that it writes.
	removes bool
	keyOnly bool // The write changes only a key, which no read shows.
}

// The places of a stamp's parts in a UUID. Its version, its variant and 38 random bits stay.
const (
	stampBefore = 0
	stampOthers = 3
	stampFlags  = 6
	stampPeer   = 12
	stampCheck  = 14

	flagRemoves = 1
	flagKeyOnly = 2
	flagBits    = 0x0f
)

func hash(text string) []byte {
	sum := sha256.Sum256([]byte(text))
	return sum[:]
}

func newStamp(before *routerState, peer string, removes, keyOnly bool) stamp {
	s := stamp{before: [3]byte(hash(before.allPeers())), peer: [2]byte(hash(peer)), removes: removes, keyOnly: keyOnly}
	s.others = s.othersIn(before)
	return s
}

func (s stamp) isPeer(name string) bool { return [2]byte(hash(name)) == s.peer }

func (s stamp) othersIn(r *routerState) [3]byte { return [3]byte(hash(r.peersWithout(s.isPeer))) }

// isBefore reports whether r shows the peers as the write found them, and not as it left them.
func (s stamp) isBefore(r *routerState) bool {
	return !s.keyOnly && [3]byte(hash(r.allPeers())) == s.before
}

// isAfter reports whether r can be what the write left.
func (s stamp) isAfter(r *routerState) bool {
	hasPeer := r.peersWithout(s.isPeer) != r.allPeers()
	return !s.isBefore(r) && s.othersIn(r) == s.others && hasPeer != s.removes
}

// requestID returns a new UUID that holds the stamp.
func (s stamp) requestID() string {
	id := uuid.New()
	copy(id[stampBefore:], s.before[:])
	copy(id[stampOthers:], s.others[:])
	copy(id[stampPeer:], s.peer[:])
	id[stampFlags] &^= flagBits
	if s.removes {
		id[stampFlags] |= flagRemoves
	}
	if s.keyOnly {
		id[stampFlags] |= flagKeyOnly
	}
	copy(id[stampCheck:], hash(string(id[:stampCheck])))
	return id.String()
}

// parseStamp reports false for the requestId of another tool.
func parseStamp(requestID string) (stamp, bool) {
	id, err := uuid.Parse(requestID)
	if err != nil || [2]byte(id[stampCheck:]) != [2]byte(hash(string(id[:stampCheck]))) {
		return stamp{}, false
	}
	return stamp{
		before: [3]byte(id[stampBefore:]), others: [3]byte(id[stampOthers:]), peer: [2]byte(id[stampPeer:]),
		removes: id[stampFlags]&flagRemoves != 0, keyOnly: id[stampFlags]&flagKeyOnly != 0,
	}, true
}
