package gce

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/resilient"
)

// PeerService manages the BGP peers of routers.
//
// A peer is an element of its router's list, which the API only replaces whole.
// So writers in one process take turns per router, each starts from agreeing
// reads, and sends every other peer back untouched. The API has no conditional
// write, so a writer in another process can still be overwritten.
type PeerService struct{ routers *RouterService }

// Get reads a peer consistently. The error matches [resilient.ErrNotFound] if
// the peer or its router is gone.
func (s *PeerService) Get(ctx context.Context, router RouterRef, name string) (*Peer, error) {
	if err := cmp.Or(router.validate(), checkName("name", name)); err != nil {
		return nil, err
	}
	got, _, err := s.routers.observe(ctx, router, s.routers.api.Poll, name)
	if err != nil {
		return nil, err
	}
	peer, _ := got.peer(name)
	return peer, nil
}

// Create adds the peer and returns it as read back. If the name is taken, the
// error matches [ErrExists], except that a peer managed by an attachment, which
// nobody can create, is adopted and updated. After [resilient.ErrOutcomeUnknown]
// or [resilient.ErrNotConverged] the peer may exist, and [PeerService.Apply]
// finishes the job.
func (s *PeerService) Create(ctx context.Context, router RouterRef, p Peer) (*Peer, error) {
	return s.put(ctx, router, p, peerChange{mayCreate: true})
}

// Update makes the existing peer equal p with one PATCH, or with none if it
// already does, and returns it as read back. p is the whole peer: see
// [PeerRules] for what an unset field means. It is safe to repeat. Another
// interface gives [ErrNeedsReplace].
func (s *PeerService) Update(ctx context.Context, router RouterRef, p Peer) (*Peer, error) {
	return s.put(ctx, router, p, peerChange{mayUpdate: true})
}

// Apply is [PeerService.Update] for a peer that may have to be created first.
func (s *PeerService) Apply(ctx context.Context, router RouterRef, p Peer) (*Peer, error) {
	return s.put(ctx, router, p, peerChange{mayCreate: true, mayUpdate: true})
}

// Delete removes the peer, and its MD5 key if it has one. It is safe to repeat,
// and succeeds if the router is gone. A peer managed by an attachment gives
// [ErrManaged]: a provider should only forget it.
func (s *PeerService) Delete(ctx context.Context, router RouterRef, name string) error {
	if err := cmp.Or(router.validate(), checkName("name", name)); err != nil {
		return err
	}
	_, err := s.routers.change(ctx, router, &peerChange{name: name})
	if errors.Is(err, resilient.ErrNotFound) {
		return nil
	}
	return err
}

func (s *PeerService) put(ctx context.Context, router RouterRef, p Peer, c peerChange) (*Peer, error) {
	if err := cmp.Or(router.validate(), p.Validate()); err != nil {
		return nil, err
	}
	c.name, c.want = p.Name, &p
	return s.routers.change(ctx, router, &c)
}

// peerChange is the goal of one call.
type peerChange struct {
	name                 string
	want                 *Peer // nil deletes
	mayCreate, mayUpdate bool
}

// plan returns the PATCH body that reaches the goal from r, or nil if r is there.
func (c *peerChange) plan(ctx context.Context, r *routerState) (map[string]any, error) {
	have, raw := r.peer(c.name)
	managed := have != nil && have.ManagementType == ManagedByAttachment
	switch {
	case have == nil && !c.mayCreate:
		return nil, fmt.Errorf("peer %s: %w", c.name, resilient.ErrNotFound)
	case c.want == nil && managed:
		return nil, fmt.Errorf("peer %s is %w, so it cannot be deleted", c.name, ErrManaged)
	case c.want == nil:
		return r.patch(c.name, nil), nil
	case have != nil && !c.mayUpdate && !managed:
		return nil, fmt.Errorf("peer %s: %w", c.name, ErrExists)
	}
	plan, err := PeerRules().Diff(ctx, c.want, raw)
	switch {
	case err != nil || plan.Action == drift.None:
		return nil, err
	case have != nil && plan.Action == drift.Replace:
		return nil, fmt.Errorf("peer %s %w: %v", c.name, ErrNeedsReplace, plan)
	}
	return r.patch(c.name, plan.Merged), nil
}

func (c *peerChange) reached(ctx context.Context, r *routerState) bool {
	have, raw := r.peer(c.name)
	if c.want == nil || have == nil {
		return c.want == nil && have == nil
	}
	plan, err := PeerRules().Diff(ctx, c.want, raw)
	return err == nil && plan.Action == drift.None
}
