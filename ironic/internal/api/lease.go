package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/steady-sdk/steady/resilient"
)

// A holder starts no step later than leaseTrust after a renewal. A write lands within the
// policy's WriteDelay, so the lease of a holder that has died ends after the sum of the two.
const (
	leaseRenewal = 10 * time.Second
	leaseTrust   = 30 * time.Second
)

// MaxRaces is how often a call tries for a lease that others take first.
const MaxRaces = 30

// leaseFormat is a lease's description: how many seconds it lasts, its create key, and a count of its renewals.
const leaseFormat = "lease for %d s, %s renewed %d times"

// ErrLeaseLost means that another process has taken the node for abandoned.
var ErrLeaseLost = fmt.Errorf("%w: this call's lease on the node has ended, so another process may be converting it", resilient.ErrConflict)

// ErrAlwaysSecond ends a call that has lost [MaxRaces] races.
var ErrAlwaysSecond = fmt.Errorf("%w: other processes took the node first, %d times in a row", resilient.ErrConflict, MaxRaces)

func leaseNameFor(nodeID string) string { return "steady-lease-" + nodeID }

// Lease makes a call the only one, in any process, that converts a node.
//
// Ironic has no conditional write, so a lease is a Neutron port that is never bound. A call makes its
// own and then lists them all, and holds the node if it is alone. Of several, all but the first give way.
//
// A call that changes only tagged VLANs needs no port. It holds a trunk: see [Cloud.HoldInPlace].
type Lease struct {
	cloud  *Cloud
	portID string // It is empty if the lease is only on trunks.
	key    string

	stopRenewing context.CancelFunc
	renewer      sync.WaitGroup

	mu        sync.Mutex
	renewals  int
	renewedAt time.Time        // It is when the last renewal that succeeded was sent.
	trunks    map[string]trunk // They are those that the lease holds, as last seen.
}

// Acquire waits until no other call holds the node, and takes its lease. The lease's port is on the given network.
func (c *Cloud) Acquire(ctx context.Context, nodeID, networkID string) (*Lease, error) {
	for range MaxRaces {
		lease, err := c.newLease(ctx, nodeID, networkID)
		if err != nil {
			return nil, err
		}
		found, err := c.pollLeases(ctx, nodeID, lease.portID, func(found leases) bool { return found.isAlone() || found.mustGiveWay() })
		if err == nil && found.isAlone() {
			return lease, nil
		}
		lease.Release(ctx)
		if err == nil {
			_, err = c.awaitLeasePorts(ctx, nodeID)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, ErrAlwaysSecond
}

// AwaitOthers waits for the calls that a snapshot shows at work, other than that of the lease own, which may be nil.
// It reports whether the snapshot still counts, because there were none, or all were dead from the start.
func (c *Cloud) AwaitOthers(ctx context.Context, s *Snapshot, own *Lease) (isCurrent bool, err error) {
	isCurrent = true
	if s.hasLeasePort && own == nil {
		isCurrent, err = c.awaitLeasePorts(ctx, s.Node.ID)
	}
	held := s.heldTrunks()
	if err != nil || len(held) == 0 {
		return isCurrent, err
	}
	wereDead, err := c.awaitHolds(ctx, held)
	return isCurrent && wereDead, err
}

// awaitLeasePorts reports whether it found only leases that have ended.
func (c *Cloud) awaitLeasePorts(ctx context.Context, nodeID string) (wereDead bool, err error) {
	wereDead = true
	_, err = c.pollLeases(ctx, nodeID, "", func(found leases) bool {
		wereDead = wereDead && len(found.others) == 0 && found.ended > 0
		return len(found.others) == 0
	})
	return wereDead, err
}

func (c *Cloud) pollLeases(ctx context.Context, nodeID, ownID string, done func(leases) bool) (leases, error) {
	read := func(ctx context.Context) (leases, error) { return c.readLeases(ctx, nodeID, ownID) }
	return waitForOthers(ctx, c, read, done, func(last leases) time.Duration {
		if len(last.others) == 0 {
			return 0
		}
		return termOf(last.others[0])
	})
}

// waitForOthers polls until done holds. term returns that of the lease that is in the way, or 0 if none is.
func waitForOthers[T any](ctx context.Context, c *Cloud, read func(context.Context) (T, error), done func(T) bool, term func(T) time.Duration) (T, error) {
	policy := c.poll
	policy.Confirmations = 1
	notice := resilient.Notice{For: "another process to finish with the node, or for its lease to end"}
	if policy.Timeout != resilient.NoTimeout {
		notice.Until = time.Now().Add(policy.Timeout)
	}
	defer resilient.Announce(ctx, notice)()

	last, err := resilient.ReadUntil(ctx, policy, read, done)
	if errors.Is(err, resilient.ErrNotConverged) && ctx.Err() == nil && term(last) > 0 {
		return last, fmt.Errorf("%w: another process is converting the node. If that has died, its lease ends within %s", resilient.ErrConflict, term(last))
	}
	return last, resilient.HideNotFound(err)
}

// leases are those of one node that have not ended.
type leases struct {
	own    *neutronPort // It is nil if the caller has none, or the list does not show it yet.
	others []neutronPort
	ended  int // It counts those that have ended, and that the caller may not delete.
}

func (l leases) isAlone() bool { return l.own != nil && len(l.others) == 0 }

// mustGiveWay reports whether another lease comes before the caller's.
func (l leases) mustGiveWay() bool {
	return l.own != nil && slices.ContainsFunc(l.others, func(other neutronPort) bool {
		return other.CreatedAt.Before(l.own.CreatedAt) || (other.CreatedAt.Equal(l.own.CreatedAt) && other.ID < l.own.ID)
	})
}

// readLeases judges their age by Neutron's clock alone. A caller that has a lease of its own also deletes those that have ended.
func (c *Cloud) readLeases(ctx context.Context, nodeID, ownID string) (leases, error) {
	name := leaseNameFor(nodeID)
	page, now, err := readDatedPage[neutronPort](ctx, c.neutron, "ports", url.Values{"name": {name}, "fields": portFields()})
	if err != nil {
		return leases{}, err
	}
	var found leases
	for _, port := range page.Items {
		hasEnded := now.Sub(port.UpdatedAt) > termOf(port)
		switch {
		case port.Name != name:
			return leases{}, errIgnoredFilter("name")
		case port.ID == ownID:
			found.own = &port
		case !hasEnded:
			found.others = append(found.others, port)
		case ownID != "":
			// The delete fails if the holder has renewed the lease after all.
			if err := c.deleteRevision(ctx, port); err != nil && !errors.Is(err, resilient.ErrNotFound) {
				found.others = append(found.others, port)
			}
		default:
			found.ended++
		}
	}
	return found, nil
}

// termOf returns how long a lease lasts after its last renewal.
func termOf(lease neutronPort) time.Duration {
	var seconds uint16
	if _, err := fmt.Sscanf(lease.Description, "lease for %d s", &seconds); err != nil {
		return leaseTrust + resilient.DefaultBound
	}
	return time.Duration(seconds) * time.Second
}

func renewalsOf(lease neutronPort) (renewals int) {
	_, _ = fmt.Sscanf(lease.Description, leaseFormat, new(int), new(string), &renewals) // One that cannot be read has had none.
	return renewals
}

func (c *Cloud) newLease(ctx context.Context, nodeID, networkID string) (*Lease, error) {
	lease := &Lease{cloud: c, renewedAt: time.Now(), trunks: map[string]trunk{}}
	// An interrupted create would leave a lease that the next call has to wait out.
	createContext, cancel := WithGrace(ctx, ShortGrace)
	defer cancel()
	port, err := c.makePort(createContext, newPort{
		network: networkID,
		fields:  map[string]any{"name": leaseNameFor(nodeID), "fixed_ips": []any{}, "admin_state_up": false},
		describe: func(key string) string {
			lease.key = key
			return lease.description()
		},
	})
	if err != nil {
		return nil, fmt.Errorf("taking a lease on the node: %w", resilient.HideNotFound(err))
	}
	lease.portID = port.ID
	lease.startRenewing(ctx)
	return lease, nil
}

func (l *Lease) startRenewing(ctx context.Context) {
	ctx, l.stopRenewing = context.WithCancel(context.WithoutCancel(ctx))
	l.renewer.Go(func() { l.renewUntil(ctx) })
}

// seconds returns how long the lease lasts after a renewal.
func (l *Lease) seconds() int {
	return int((leaseTrust + l.cloud.poll.WriteDelay()).Round(time.Second).Seconds())
}

func (l *Lease) description() string { return fmt.Sprintf(leaseFormat, l.seconds(), l.key, l.renewals) }

func (l *Lease) renewUntil(ctx context.Context) {
	ticker := time.NewTicker(leaseRenewal)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			_ = l.renewIfOlderThan(ctx, 0) // Check tries again before the next step.
		}
	}
}

// Check returns nil if a write may be sent now. It fails with [ErrLeaseLost] if another process has ended the lease.
func (l *Lease) Check(ctx context.Context) error { return l.renewIfOlderThan(ctx, leaseTrust) }

func (l *Lease) renewIfOlderThan(ctx context.Context, age time.Duration) error {
	l.mu.Lock()
	if time.Since(l.renewedAt) < age {
		l.mu.Unlock()
		return nil
	}
	l.renewals++
	count, description := l.renewals, l.description()
	l.mu.Unlock()

	sentAt := time.Now()
	err := l.renewPort(ctx, count, description)
	if err == nil {
		err = l.renewHolds(ctx)
	}
	if errors.Is(err, ErrLeaseLost) {
		return err
	}
	if err != nil {
		return fmt.Errorf("renewing the lease on the node: %w", withoutDoubt(err))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewedAt = sentAt
	return nil
}

// withoutDoubt returns the cause of a lease's write that has failed. No change of the node is in doubt.
func withoutDoubt(err error) error {
	if doubt, ok := errors.AsType[*resilient.OutcomeUnknownError](err); ok {
		err = doubt.Err
	}
	return resilient.HideNotFound(err)
}

// renewPort is PUT /v2.0/ports/{id}. Only a change of the port moves its updated_at.
func (l *Lease) renewPort(ctx context.Context, count int, description string) error {
	if l.portID == "" {
		return nil
	}
	policy := l.cloud.poll
	policy.Confirmations = 1
	_, err := resilient.Ensure(ctx, resilient.Write[neutronPort]{
		Send:  l.cloud.neutron.sender(http.MethodPut, map[string]any{"port": map[string]string{"description": description}}, "ports", l.portID),
		Read:  func(ctx context.Context) (neutronPort, error) { return l.cloud.readPort(ctx, l.portID) },
		Check: until(func(p neutronPort) bool { return renewalsOf(p) >= count }),
		Poll:  policy, Want: "the renewed lease",
		Repeatable: true, Guarded: true, // A renewal that lands late does no harm.
	})
	if errors.Is(err, resilient.ErrNotFound) {
		return ErrLeaseLost
	}
	return err
}

// Abandon lets the lease run out, so that the next call waits for a write of this one that may still land.
func (l *Lease) Abandon() {
	l.stopRenewing()
	l.renewer.Wait()
}

// Release ends the lease: DELETE /v2.0/ports/{id}. If that fails, the lease runs out.
func (l *Lease) Release(ctx context.Context) {
	l.Abandon()
	ctx, cancel := WithGrace(ctx, ShortGrace)
	defer cancel()
	l.releaseHolds(ctx)
	if l.portID != "" {
		_, _, _ = l.cloud.neutron.client.Send(ctx, l.cloud.neutron.request(http.MethodDelete, nil, "ports", l.portID))
	}
}
