package resilient

import (
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	// maxRemembered is how many objects and create keys one Memory holds.
	maxRemembered = 50_000
	// maxEarlierStates is how many earlier states of one object are kept.
	maxEarlierStates = 32
	// idleLifetime is how long an object that is not used stays, unless the window is longer.
	idleLifetime = 30 * time.Minute
	// createKeyLifetime is how long the object behind a create key is remembered.
	// It can outlast the window, because the object is read again before it is adopted.
	createKeyLifetime = 24 * time.Hour
)

// Memory keeps a client from going back in time. It holds what the client has
// created and confirmed, so that a read which is older is not believed. Give each
// client one, and name it in [History] and [Creation].
//
// A state counts as stale for one window after the client left it. That is also
// the longest time for which another writer's change can be held back. A Memory
// holds the 50,000 objects used last, and forgets one that has not been used for
// 30 minutes. It is safe for concurrent use, and a nil Memory remembers nothing.
type Memory struct {
	window time.Duration

	mu       sync.Mutex
	laggedAt time.Time // It is when a read last failed to show a write that a later one did show.
	objects  *simplelru.LRU[string, *objectRecord]
	creates  *simplelru.LRU[string, createRecord]
}

// NewMemory returns an empty Memory. Its window is [PollPolicy.Staleness].
func NewMemory(p PollPolicy) *Memory {
	m := &Memory{window: p.Staleness()}
	// NewLRU fails only for a size below one.
	m.objects, _ = simplelru.NewLRU[string, *objectRecord](maxRemembered, nil)
	m.creates, _ = simplelru.NewLRU[string, createRecord](maxRemembered, nil)
	return m
}

// fingerprint stands for one state of an object. It is a hash, so that a Memory
// is small and holds no secrets.
type fingerprint [16]byte

var (
	unknownState = fingerprint{}
	missingState = fingerprint{1}
)

func fingerprintOf(state string) fingerprint {
	sum := sha256.Sum256([]byte(state))
	return fingerprint(sum[:16])
}

// objectRecord is what a client knows of one object.
type objectRecord struct {
	current     fingerprint
	currentAt   time.Time
	earlier     []earlierState
	usedAt      time.Time
	everVisible bool      // A read has shown that the object exists.
	laggedAt    time.Time // It is when a read last failed to show a write.
	// outlasted says that the client's last write was seen through, so reads no longer show the states before it.
	outlasted bool
	doubt     doubtRecord

	// incompleteUntil is set by a write to an object whose state was not known.
	// Until then, a state that was never seen may be the one before that write.
	incompleteUntil time.Time
}

type earlierState struct {
	state fingerprint
	until time.Time
}

// update runs change on the key's record, which it creates if necessary.
func (m *Memory) update(key string, change func(r *objectRecord, now time.Time)) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	m.forgetIdle(now)
	r, ok := m.objects.Get(key)
	if !ok {
		r = &objectRecord{}
		m.objects.Add(key, r)
	}
	r.usedAt = now
	r.earlier = slices.DeleteFunc(r.earlier, func(e earlierState) bool { return !now.Before(e.until) })
	change(r, now)
}

func (m *Memory) forgetIdle(now time.Time) {
	for {
		_, oldest, ok := m.objects.GetOldest()
		if !ok || now.Sub(oldest.usedAt) <= max(idleLifetime, m.window) {
			return
		}
		m.objects.RemoveOldest()
	}
}

func (m *Memory) forget(key string) {
	m.update(key, func(r *objectRecord, _ time.Time) {
		// That the object has been made is still true.
		r.earlier = slices.DeleteFunc(r.earlier, func(e earlierState) bool { return e.state != missingState })
		r.current, r.incompleteUntil = unknownState, time.Time{}
	})
}

// holds reports whether the key has a record for which test is true.
func (m *Memory) holds(key string, test func(r *objectRecord, now time.Time) bool) bool {
	if m == nil {
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	r, ok := m.objects.Peek(key)
	return ok && test(r, time.Now())
}

// wasLeft reports whether the client's own write ended this state within the window.
func (m *Memory) wasLeft(key string, state fingerprint) bool {
	return m.holds(key, func(r *objectRecord, now time.Time) bool { return r.wasLeft(state, now) })
}

// isStale reports whether a read of this state may be older than the client's last write.
func (m *Memory) isStale(key string, state fingerprint) bool {
	return m.holds(key, func(r *objectRecord, now time.Time) bool {
		switch {
		case state == r.current:
			return false
		case r.wasLeft(state, now):
			return true
		}
		return r.current != unknownState && now.Before(r.incompleteUntil)
	})
}

// hasEarlierStates reports whether some read of the object could count as stale.
func (m *Memory) hasEarlierStates(key string) bool {
	return m.holds(key, func(r *objectRecord, _ time.Time) bool { return len(r.earlier) > 0 })
}

// neverVisible reports whether the client has just created the object, and no read has shown it yet.
func (m *Memory) neverVisible(key string) bool {
	return m.holds(key, func(r *objectRecord, now time.Time) bool {
		return !r.everVisible && r.wasLeft(missingState, now)
	})
}

// wasDeleted reports whether the last thing that the client knows of the object is that it is gone.
func (m *Memory) wasDeleted(key string) bool {
	return m.holds(key, func(r *objectRecord, _ time.Time) bool { return r.current == missingState })
}

// hasLagged reports whether a read has failed to show one of the client's writes within the window.
func (m *Memory) hasLagged(key string) bool {
	return m.holds(key, func(r *objectRecord, now time.Time) bool { return now.Sub(r.laggedAt) < m.window })
}

func (m *Memory) noteLag(key string) {
	m.update(key, func(r *objectRecord, now time.Time) { r.laggedAt, r.outlasted = now, false })
}

// sawLag reports whether the reads of any object have lagged within the window.
func (m *Memory) sawLag() bool {
	if m == nil {
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return time.Since(m.laggedAt) < m.window
}

func (m *Memory) noteLagAt(at time.Time) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.laggedAt = latest(m.laggedAt, at)
}

func (m *Memory) wasOutlasted(key string) bool {
	return m.holds(key, func(r *objectRecord, _ time.Time) bool { return r.outlasted })
}

func (m *Memory) noteOutlasted(key string) {
	m.update(key, func(r *objectRecord, _ time.Time) { r.outlasted = true })
}

func (m *Memory) noteVisible(key string) {
	m.update(key, func(r *objectRecord, _ time.Time) { r.everVisible = true })
}

// noteRead records a state that was read and believed.
func (m *Memory) noteRead(key string, state fingerprint) {
	m.update(key, func(r *objectRecord, now time.Time) {
		if state != r.current {
			r.incompleteUntil = time.Time{}
		}
		r.current, r.currentAt = state, now
		r.everVisible = r.everVisible || state != missingState
	})
}

// noteWrite records that the client's own write led to state, which may be unknown.
func (m *Memory) noteWrite(key string, state fingerprint) {
	m.update(key, func(r *objectRecord, now time.Time) {
		until := now.Add(m.window)
		knewState := r.current != unknownState && now.Sub(r.currentAt) < m.window
		if !knewState {
			r.incompleteUntil = until
		}
		if r.current != unknownState {
			r.leave(r.current, until)
		}
		r.enter(state, now)
	})
}

// noteCreate records that the client has made the object.
func (m *Memory) noteCreate(key string) {
	m.update(key, func(r *objectRecord, now time.Time) {
		r.leave(missingState, now.Add(m.window))
		r.enter(unknownState, now)
		r.everVisible = false
	})
}

func (r *objectRecord) wasLeft(state fingerprint, now time.Time) bool {
	return slices.ContainsFunc(r.earlier, func(e earlierState) bool { return e.state == state && now.Before(e.until) })
}

func (r *objectRecord) leave(state fingerprint, until time.Time) {
	r.drop(state)
	if len(r.earlier) == maxEarlierStates {
		r.earlier = slices.Delete(r.earlier, 0, 1)
		r.incompleteUntil = until
	}
	r.earlier = append(r.earlier, earlierState{state, until})
}

func (r *objectRecord) enter(state fingerprint, now time.Time) {
	r.drop(state)
	r.current, r.currentAt, r.outlasted = state, now, false
}

func (r *objectRecord) drop(state fingerprint) {
	r.earlier = slices.DeleteFunc(r.earlier, func(e earlierState) bool { return e.state == state })
}

// createRecord is the last use of a create key.
type createRecord struct {
	id string // It is empty if the outcome of the create is unknown.
	at time.Time
}

func (m *Memory) noteCreateKey(key string, record createRecord) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.creates.Add(key, record)
}

func (m *Memory) lastCreate(key string) (createRecord, bool) {
	if m == nil {
		return createRecord{}, false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	record, ok := m.creates.Get(key)
	return record, ok && time.Since(record.at) < createKeyLifetime
}
