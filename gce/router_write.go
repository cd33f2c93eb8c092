package gce

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/steady-sdk/steady/internal/readback"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// routerLocks is shared by all clients, since a process may have several.
var routerLocks resilient.Locks

// extraReads is how many more reads than usual must agree before a write,
// which a stale list would make destructive.
const extraReads = 2

// change reads, changes and writes the router's peers under its lock, and starts
// over from a fresh read while the router is busy.
func (s *RouterService) change(ctx context.Context, ref RouterRef, c *peerChange) (*Peer, error) {
	unlock, err := routerLocks.Lock(ctx, s.api.BaseURL()+"/"+ref.String())
	if err != nil {
		return nil, err
	}
	defer unlock()
	h, _ := s.histories.LoadOrStore(ref, &routerHistory{})
	history, _ := h.(*routerHistory)
	if err := s.settle(ctx, ref, history); err != nil {
		return nil, err
	}

	send := &sender{api: s.api}
	after, err := readback.Retry(ctx, s.api.patient, func(ctx context.Context) (*routerState, error) {
		return s.attempt(ctx, ref, history, c, send)
	}, send.again)
	if err != nil {
		if c.mayCreate {
			err = rest.Incidental(err) // a missing router does not mean that a new peer is gone
		}
		return nil, err
	}
	peer, _ := after.peer(c.name)
	return peer, nil
}

// settle waits for the operation of an earlier call that gave up. Otherwise it
// could land after this one's, and undo it.
func (s *RouterService) settle(ctx context.Context, ref RouterRef, history *routerHistory) error {
	write := history.running
	if write == nil {
		return nil
	}
	err := s.api.await(ctx, ref.location(), write.op)
	if unfinished, ok := errors.AsType[*resilient.NotConvergedError](err); ok {
		return fmt.Errorf("nothing was written, because operation %s is still changing %s: %w", write.op.Name, ref, unfinished)
	}
	if history.running = nil; err != nil {
		return nil // it failed or has expired, which is the earlier call's business
	}
	history.wrote(write.before, nil)
	return nil
}

func (s *RouterService) attempt(ctx context.Context, ref RouterRef, history *routerHistory, c *peerChange, send *sender) (*routerState, error) {
	careful, mustHave := s.api.Poll, c.name
	careful.Confirmations += extraReads
	if c.mayCreate {
		mustHave = ""
	}
	before, undone, err := s.observe(ctx, ref, careful, mustHave)
	if err != nil {
		return nil, err
	}
	siblings := before.peersWithout(c.name)
	if undone != nil && undone.peersWithout(c.name) != siblings {
		return nil, fmt.Errorf("%w: a confirmed change to another peer of %s has been undone, or reads are stale; "+
			"nothing was written, and calling again accepts the router as it reads", resilient.ErrConflict, ref)
	}
	body, err := c.plan(ctx, before)
	if err != nil || body == nil {
		return before, err
	}

	op, writeErr := send.start(ctx, http.MethodPatch, ref.path(), body)
	if writeErr == nil {
		if writeErr = s.api.await(ctx, ref.location(), op); errors.Is(writeErr, resilient.ErrOutcomeUnknown) {
			history.running = &routerWrite{op: op, before: before}
		}
	}
	// What the next attempt finds may be this one's work.
	c.mayUpdate = c.mayUpdate || errors.Is(writeErr, resilient.ErrOutcomeUnknown)

	after, err := readback.Confirm(ctx, s.api.Client, writeErr, "peer "+c.name+" as written", s.reader(ref),
		func(r *routerState) (bool, error) {
			return c.reached(ctx, r) && (r.peersWithout(c.name) == siblings || !history.isPast(r)), nil
		})
	if err == nil || writeErr == nil {
		history.running = nil
		history.wrote(before, after)
	}
	return after, err
}
