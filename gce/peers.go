package gce

import (
	"cmp"
	"context"
	"errors"

	"github.com/steady-sdk/steady/resilient"
)

// PeerService manages the BGP peers of routers.
//
// A peer is an element of its router's list, which the API only replaces whole.
// So a writer holds the router's lock, starts from agreeing reads, and sends every
// other peer back untouched. The API has no conditional write, so a writer also
// lists the router's operations. If another process wrote between this call's read
// and its write, the error matches [resilient.ErrConflict].
type PeerService struct{ routers *RouterService }

// Get reads a peer consistently. The error matches [resilient.ErrNotFound] if
// the peer or its router is gone.
//
// GET /projects/{project}/regions/{region}/routers/{router}
func (s *PeerService) Get(ctx context.Context, router RouterRef, name string) (*Peer, error) {
	if err := cmp.Or(router.validate(), checkName("name", name)); err != nil {
		return nil, err
	}
	got, err := s.routers.read(ctx, router, s.routers.api.Poll, name, nil)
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
//
// PATCH /projects/{project}/regions/{region}/routers/{router}
func (s *PeerService) Create(ctx context.Context, router RouterRef, p Peer) (*Peer, error) {
	return s.put(ctx, router, p, peerChange{mayCreate: true})
}

// Update makes the existing peer equal p with one PATCH, or with none if it
// already does, and returns it as read back. p is the whole peer: see
// [PeerRules] for what an unset field means. It is safe to repeat. Another
// interface gives [ErrNeedsReplace].
//
// PATCH /projects/{project}/regions/{region}/routers/{router}
func (s *PeerService) Update(ctx context.Context, router RouterRef, p Peer) (*Peer, error) {
	return s.put(ctx, router, p, peerChange{mayUpdate: true})
}

// Apply is [PeerService.Update] for a peer that may have to be created first.
//
// PATCH /projects/{project}/regions/{region}/routers/{router}
func (s *PeerService) Apply(ctx context.Context, router RouterRef, p Peer) (*Peer, error) {
	return s.put(ctx, router, p, peerChange{mayCreate: true, mayUpdate: true})
}

// Delete removes the peer, and its MD5 key if it has one. It is safe to repeat,
// and succeeds if the router is gone. A peer managed by an attachment gives
// [ErrManaged]: a provider should only forget it.
//
// PATCH /projects/{project}/regions/{region}/routers/{router}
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
	c.name = p.Name
	c.want = &p
	peer, err := s.routers.change(ctx, router, &c)
	if c.mayCreate {
		err = resilient.HideNotFound(err) // A missing router does not mean that a new peer is gone.
	}
	return peer, err
}
