package converge

import (
	"sync"
	"time"
)

const (
	// trustLifetime is how long one write that showed at once vouches for the main endpoint.
	// A cache that has frozen since can hide only changes that are younger than this.
	trustLifetime = 5 * time.Second
	// distrustLifetime is how long a stale read outweighs any number of fresh ones.
	distrustLifetime = time.Minute
)

// Trust is one client's recent experience of the main endpoint. While that has
// been showing the client's writes at once, a plan that destroys nothing is made
// without a cross-check. The zero value trusts nothing. It is safe for concurrent use.
type Trust struct {
	mu      sync.Mutex
	freshAt time.Time
	staleAt time.Time
}

func (t *Trust) holds() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Since(t.freshAt) < trustLifetime && time.Since(t.staleAt) >= distrustLifetime
}

func (t *Trust) sawStaleReads() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Since(t.staleAt) < distrustLifetime
}

// noteFresh records that the first read after a write showed that write.
func (t *Trust) noteFresh() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.freshAt = time.Now()
}

// noteStale records that the main endpoint did not show what it should have.
func (t *Trust) noteStale() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.staleAt = time.Now()
}

// noteFailedWrite ends the trust until the next fresh read, because a write can fail for having been planned from a stale one.
func (t *Trust) noteFailedWrite() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.freshAt = time.Time{}
}
