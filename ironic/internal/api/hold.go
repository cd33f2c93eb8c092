package api

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/plan"
	"github.com/steady-sdk/steady/resilient"
)

// A hold is a lease on a trunk: a mark in front of its description, which is put there on the condition
// that the trunk's revision is as it was read. The trunks are read before the ports, so that one write also
// shows that no other call has changed the node since. A tenant can see and take a hold, unlike a lease's port.
//
// If-Match on add_subports would not do: Neutron 26 checks the revision there, and does not raise it.

// holdFormat has how many seconds the hold lasts, the lease's key, and a count of its renewals.
const holdFormat = "[steady lease for %d s, %s, %d] "

var holdPattern = regexp.MustCompile(`^\[steady lease for (\d{1,5}) s, (\w+), \d+\] ?`)

const (
	maxDescription = 255
	// maxRewrites is how often a holder tries to write to its trunk while the revision keeps changing.
	maxRewrites = 5
)

// ErrRaceLost means that a trunk has changed since it was read. The caller should read the node again.
var ErrRaceLost = errors.New("the trunk has changed since it was read")

// hold returns the term and the key of the trunk's hold. The key is empty if it has none.
func (t trunk) hold() (term time.Duration, key string) {
	match := holdPattern.FindStringSubmatch(t.Description)
	if match == nil {
		return 0, ""
	}
	seconds, _ := strconv.Atoi(match[1]) // The pattern allows only digits.
	return time.Duration(seconds) * time.Second, match[2]
}

func (t trunk) ownDescription() string { return holdPattern.ReplaceAllString(t.Description, "") }

// ownTrunks returns the trunks of the snapshot in order of id, but for those that another host uses.
func (s *Snapshot) ownTrunks() []trunk {
	trunks := slices.SortedFunc(maps.Values(s.trunks), func(a, b trunk) int { return strings.Compare(a.ID, b.ID) })
	return slices.DeleteFunc(trunks, func(t trunk) bool {
		host := s.neutronPorts[t.Parent].Host
		return host != "" && host != s.Node.ID
	})
}

func (s *Snapshot) heldTrunks() []trunk {
	return slices.DeleteFunc(s.ownTrunks(), func(t trunk) bool { return !holdPattern.MatchString(t.Description) })
}

// HasLease reports whether another call holds the node, or held it and has died.
func (s *Snapshot) HasLease() bool { return s.hasLeasePort || len(s.heldTrunks()) > 0 }

// CanHoldInPlace reports whether a hold is enough for the steps, so that they need no lease's port and no second reading.
func (s *Snapshot) CanHoldInPlace(steps []plan.Step) bool {
	hasTrunk := slices.ContainsFunc(s.ownTrunks(), func(t trunk) bool { return s.isVIF(t.Parent) })
	return hasTrunk && plan.AreInPlace(steps) && !s.HasLease() && s.State.IsSound() && !s.State.Undeployed
}

// HoldInPlace takes the lease for steps that pass [Snapshot.CanHoldInPlace]. A tenant sees only its own
// trunks, so it holds the first one of each project. It fails with [ErrRaceLost] if the snapshot is out of date.
func (c *Cloud) HoldInPlace(ctx context.Context, s *Snapshot) (*Lease, error) {
	var trunks []trunk
	for _, t := range s.ownTrunks() {
		if s.isVIF(t.Parent) && !slices.ContainsFunc(trunks, func(other trunk) bool { return other.Project == t.Project }) {
			trunks = append(trunks, t)
		}
	}
	lease := &Lease{cloud: c, key: strings.ToLower(rand.Text()), renewedAt: time.Now(), trunks: map[string]trunk{}}
	if err := lease.hold(ctx, trunks); err != nil {
		return nil, err
	}
	lease.startRenewing(ctx)
	return lease, nil
}

// HoldTrunks extends a lease to the trunks that the node uses, that the steps name, or that a dead call has held.
// That keeps out the calls that take only a hold. It fails with [ErrRaceLost] if the snapshot is out of date.
func (l *Lease) HoldTrunks(ctx context.Context, s *Snapshot, steps []plan.Step) error {
	return l.hold(ctx, slices.DeleteFunc(s.ownTrunks(), func(t trunk) bool {
		isNamed := slices.ContainsFunc(steps, func(step plan.Step) bool { return step.Port == t.Parent })
		return !holdPattern.MatchString(t.Description) && !isNamed && (len(steps) == 0 || !s.isVIF(t.Parent))
	}))
}

// hold takes all the trunks or none, so that no two calls wait for each other.
func (l *Lease) hold(ctx context.Context, trunks []trunk) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// An interrupted write would leave a hold that the next call has to wait out.
	ctx, cancel := WithGrace(ctx, ShortGrace)
	defer cancel()
	for _, t := range trunks {
		if err := l.holdOne(ctx, t); err != nil {
			l.releaseHolds(ctx)
			return err
		}
	}
	return nil
}

func (l *Lease) holdOne(ctx context.Context, t trunk) error {
	const roomForRenewals = 4
	description := l.holdMark() + t.ownDescription()
	if excess := utf8.RuneCountInString(description) + roomForRenewals - maxDescription; excess > 0 {
		return rest.Invalid("node", "the description of its trunk %s leaves no room for a lease: shorten it by %d characters", t.ID, excess)
	}
	now, err := l.cloud.describeTrunk(ctx, t, description)
	_, key := now.hold()
	switch {
	case key == l.key:
		l.noteTrunk(now)
		return nil
	case rest.Status(err) == http.StatusPreconditionFailed, errors.Is(err, resilient.ErrNotFound):
		return ErrRaceLost
	case err == nil:
		err = badReply("Neutron did not store the description of the trunk %s", t.ID)
	}
	return fmt.Errorf("taking a lease on the node: %w", withoutDoubt(err))
}

// describeTrunk is PUT /v2.0/trunks/{id}, on the condition that the trunk has not changed since it was seen.
// It returns the trunk as it is now. After an error it reads that, since the write may have landed all the same.
func (c *Cloud) describeTrunk(ctx context.Context, seen trunk, description string) (trunk, error) {
	request := c.neutron.request(http.MethodPut, map[string]any{"trunk": map[string]string{"description": description}}, "trunks", seen.ID)
	request.Header = ifRevision(seen.Revision)
	reply, _, err := rest.DoChecked(resilient.Idempotent(ctx), c.neutron.client, request, func(r *trunkReply) error {
		return rest.CheckSubject(seen.ID, r.Trunk.ID)
	})
	if err == nil {
		return reply.Trunk, nil
	}
	now, readErr := c.readTrunk(ctx, seen.ID)
	if errors.Is(readErr, resilient.ErrNotFound) {
		return trunk{}, readErr
	}
	return now, err
}

func ifRevision(revision int) http.Header {
	return http.Header{"If-Match": {fmt.Sprintf("revision_number=%d", revision)}}
}

func (l *Lease) holdMark() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return fmt.Sprintf(holdFormat, l.seconds(), l.key, l.renewals)
}

// noteTrunk keeps the newest revision of a trunk that the lease holds.
func (l *Lease) noteTrunk(t trunk) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, key := t.hold(); key == l.key && t.Revision >= l.trunks[t.ID].Revision {
		l.trunks[t.ID] = t
	}
}

func (l *Lease) forgetTrunk(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.trunks, id)
}

func (l *Lease) heldTrunks() []trunk {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.SortedFunc(maps.Values(l.trunks), func(a, b trunk) int { return strings.Compare(a.ID, b.ID) })
}

func (l *Lease) renewHolds(ctx context.Context) error {
	for _, t := range l.heldTrunks() {
		if err := l.rewrite(ctx, t, l.holdMark()); err != nil {
			return err
		}
	}
	return nil
}

// releaseHolds gives the trunks their own descriptions back. A hold for which that fails runs out.
func (l *Lease) releaseHolds(ctx context.Context) {
	for _, t := range l.heldTrunks() {
		_ = l.rewrite(ctx, t, "")
		l.forgetTrunk(t.ID)
	}
}

// rewrite puts another mark in place of the lease's own, and never in place of another call's.
func (l *Lease) rewrite(ctx context.Context, t trunk, mark string) error {
	var failure error
	for range maxRewrites {
		now, err := l.cloud.describeTrunk(ctx, t, mark+t.ownDescription())
		_, key := now.hold()
		switch {
		case err == nil, now.Revision > t.Revision && now.Description == mark+t.ownDescription():
			l.noteTrunk(now)
			return nil
		case errors.Is(err, resilient.ErrNotFound) && now.ID == "":
			l.forgetTrunk(t.ID)
			return nil
		case now.ID == "":
			return err
		case now.Revision >= t.Revision && key != l.key:
			return ErrLeaseLost
		case now.Revision > t.Revision:
			t = now
		}
		failure = err
	}
	return failure
}

// awaitHolds waits until the trunks' holds are released, or have ended by Neutron's clock. It reports whether all had ended from the start.
func (c *Cloud) awaitHolds(ctx context.Context, held []trunk) (wereDead bool, err error) {
	query := url.Values{"fields": trunkFields()}
	revisions := map[string]int{}
	for _, t := range held {
		query.Add("id", t.ID)
		revisions[t.ID] = t.Revision
	}
	wereDead = true
	// It returns the term of a hold that lasts, or 0.
	read := func(ctx context.Context) (term time.Duration, _ error) {
		page, now, err := readDatedPage[trunk](ctx, c.neutron, "trunks", query)
		if err != nil {
			return 0, err
		}
		for _, t := range page.Items {
			if lasts, key := t.hold(); key != "" && now.Sub(t.UpdatedAt) <= lasts {
				term = max(lasts, time.Second)
			}
			wereDead = wereDead && t.Revision == revisions[t.ID]
		}
		wereDead = wereDead && term == 0 && len(page.Items) == len(held)
		return term, nil
	}
	_, err = waitForOthers(ctx, c, read, func(term time.Duration) bool { return term == 0 }, func(term time.Duration) time.Duration { return term })
	return wereDead, err
}
