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

// maxRaces is how often a call tries for a lease that others take first.
const maxRaces = 10

// leaseFormat is a lease's description: how many seconds it lasts, its create key, and a count of its renewals.
const leaseFormat = "lease for %d s, %s renewed %d times"

// ErrLeaseLost means that another process has taken the node for abandoned.
var ErrLeaseLost = fmt.Errorf("%w: this call's lease on the node has ended, so another process may be converting it", resilient.ErrConflict)

func leaseNameFor(nodeID string) string { return "steady-lease-" + nodeID }

// Lease makes a call the only one, in any process, that converts a node.
//
// Ironic has no conditional write, so a lease is a Neutron port that is never bound. A call makes its
// own and then lists them all, and holds the node if it is alone. Of several, all but the first give way.
type Lease struct {
	cloud  *Cloud
	portID string
	key    string

	stopRenewing context.CancelFunc
	renewer      sync.WaitGroup

	mu        sync.Mutex
	renewals  int
	renewedAt time.Time // It is when the last renewal that succeeded was sent.
}

// Acquire waits until no other call holds the node, and takes its lease. The lease's port is on the given network.
func (c *Cloud) Acquire(ctx context.Context, nodeID, networkID string) (*Lease, error) {
	for range maxRaces {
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
			_, err = c.AwaitLease(ctx, nodeID)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%w: other processes took the node first, %d times in a row", resilient.ErrConflict, maxRaces)
}

// AwaitLease waits until no call holds the node. It reports whether one did.
func (c *Cloud) AwaitLease(ctx context.Context, nodeID string) (waited bool, err error) {
	_, err = c.pollLeases(ctx, nodeID, "", func(found leases) bool {
		waited = waited || len(found.others) > 0
		return len(found.others) == 0
	})
	return waited, err
}

func (c *Cloud) pollLeases(ctx context.Context, nodeID, ownID string, done func(leases) bool) (leases, error) {
	policy := c.poll
	policy.Confirmations = 1
	notice := resilient.Notice{For: "another process to finish with the node, or for its lease to end"}
	if policy.Timeout != resilient.NoTimeout {
		notice.Until = time.Now().Add(policy.Timeout)
	}
	defer resilient.Announce(ctx, notice)()

	read := func(ctx context.Context) (leases, error) { return c.readLeases(ctx, nodeID, ownID) }
	last, err := resilient.ReadUntil(ctx, policy, read, done)
	if errors.Is(err, resilient.ErrNotConverged) && ctx.Err() == nil && len(last.others) > 0 {
		return last, fmt.Errorf("%w: another process is converting the node. If that has died, its lease ends within %s",
			resilient.ErrConflict, termOf(last.others[0]))
	}
	return last, resilient.HideNotFound(err)
}

// leases are those of one node that have not ended.
type leases struct {
	own    *neutronPort // It is nil if the caller has none, or the list does not show it yet.
	others []neutronPort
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
			return leases{}, badReply("Neutron ignored the filter name on its ports, as a cache that ignores the query would")
		case port.ID == ownID:
			found.own = &port
		case !hasEnded:
			found.others = append(found.others, port)
		case ownID != "":
			// The delete fails if the holder has renewed the lease after all.
			if err := c.deleteRevision(ctx, port); err != nil && !errors.Is(err, resilient.ErrNotFound) {
				found.others = append(found.others, port)
			}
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
	lease := &Lease{cloud: c, renewedAt: time.Now()}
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

	ctx, lease.stopRenewing = context.WithCancel(context.WithoutCancel(ctx))
	lease.renewer.Go(func() { lease.renewUntil(ctx) })
	return lease, nil
}

func (l *Lease) description() string {
	term := leaseTrust + l.cloud.poll.WriteDelay()
	return fmt.Sprintf(leaseFormat, term.Round(time.Second)/time.Second, l.key, l.renewals)
}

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

// renewIfOlderThan is PUT /v2.0/ports/{id}. Only a change of the port moves its updated_at.
func (l *Lease) renewIfOlderThan(ctx context.Context, age time.Duration) error {
	l.mu.Lock()
	if time.Since(l.renewedAt) < age {
		l.mu.Unlock()
		return nil
	}
	l.renewals++
	count, body := l.renewals, map[string]any{"port": map[string]string{"description": l.description()}}
	l.mu.Unlock()

	sentAt := time.Now()
	policy := l.cloud.poll
	policy.Confirmations = 1
	_, err := resilient.Ensure(ctx, resilient.Write[neutronPort]{
		Send:  l.cloud.neutron.sender(http.MethodPut, body, "ports", l.portID),
		Read:  l.cloud.portReader(l.portID),
		Check: until(func(p neutronPort) bool { return renewalsOf(p) >= count }),
		Poll:  policy, Want: "the renewed lease",
		Repeatable: true, Guarded: true, // A renewal that lands late does no harm.
	})
	if errors.Is(err, resilient.ErrNotFound) {
		return ErrLeaseLost
	}
	if doubt, ok := errors.AsType[*resilient.OutcomeUnknownError](err); ok {
		err = doubt.Err // No change of the node is in doubt.
	}
	if err != nil {
		return fmt.Errorf("renewing the lease on the node: %w", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewedAt = sentAt
	return nil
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
	_, _, _ = l.cloud.neutron.client.Send(ctx, l.cloud.neutron.request(http.MethodDelete, nil, "ports", l.portID))
}
