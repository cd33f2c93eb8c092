package gce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/steady-sdk/steady/resilient"
)

const (
	// extraReads is how many more reads than usual must agree before a write,
	// which a stale list would make destructive.
	extraReads = 2
	// maxUnconfirmedWrites is for how many routers an unconfirmed write is remembered.
	maxUnconfirmedWrites = 10_000
	// unconfirmedLifetime is how long a write that never shows holds up the next one.
	unconfirmedLifetime = 10 * time.Minute
)

// unconfirmedWrite is an operation whose effect the call that started it never saw.
type unconfirmedWrite struct {
	operation    *operation
	changesPeers bool // It is false if the write changes only a key, which no read shows.
	peersBefore  string
	expires      time.Time
}

// basis is what a write was planned from.
type basis struct {
	log    routerLog // It holds the writes that had ended by then.
	before *routerState
}

// routerWrite is one call's change to a router.
type routerWrite struct {
	routers *RouterService
	ref     RouterRef
	change  *peerChange
	sender  sender

	basis
	hasLog bool // It is false if operations cannot be listed.
	// bases holds what each requestId was planned from, since an attempt can land after the call has planned again.
	bases map[string]basis
	body  map[string]any // It is nil if before shows the goal.
	sends int
}

// change reads, changes and writes the router's peers under its lock.
func (s *RouterService) change(ctx context.Context, ref RouterRef, c *peerChange) (*Peer, error) {
	unlock, err := s.api.Lock(ctx, ref.String())
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := s.waitForEarlierWrite(ctx, ref); err != nil {
		return nil, err
	}

	if err := s.history(ref).AwaitDoubt(ctx, s.api.Poll, s.reader(ref)); err != nil {
		return nil, err
	}

	w := &routerWrite{routers: s, ref: ref, change: c, bases: map[string]basis{}, sender: sender{api: s.api, location: ref.location()}}
	after, err := w.run(ctx)
	if err != nil {
		w.rememberUnconfirmed(ctx)
		return nil, w.blameRival(ctx, hideKey(err, c.newKey()))
	}
	if err := w.checkRivals(ctx); err != nil {
		return nil, err
	}
	peer, _ := after.peer(c.name)
	return peer, nil
}

func (w *routerWrite) run(ctx context.Context) (*routerState, error) {
	api := w.routers.api
	ctx, lag := api.WatchLag(ctx)
	err := w.plan(ctx)
	isGone := w.change.want == nil && errors.Is(err, resilient.ErrNotFound)
	if err != nil && !isGone {
		return nil, err
	}
	if w.body == nil {
		return w.before, cmp.Or(lag.Outlast(ctx, w.shows), err)
	}
	return resilient.Ensure(ctx, resilient.Write[*routerState]{
		Send:          w.send,
		Read:          w.routers.reader(w.ref),
		Check:         func(r *routerState) (resilient.Progress, error) { return resilient.DoneIf(w.isShown(ctx, r)), nil },
		Guarded:       true, // A second requestId is used only once the first can no longer land.
		MayBeNoOp:     w.change.isReached(ctx, w.before),
		Resend:        w.sender.shouldResend,
		ResendTimeout: api.operationTimeout,
		Poll:          api.Poll,
		History:       w.routers.history(w.ref),
		Want:          "peer " + w.change.name + " as written",
	})
}

// shows reads the router once, and reports whether it is at the goal.
func (w *routerWrite) shows(ctx context.Context) (bool, error) {
	r, err := w.routers.reader(w.ref)(ctx)
	if errors.Is(err, resilient.ErrNotFound) {
		return w.change.want == nil, nil
	}
	return err == nil && w.change.isReached(ctx, r), err
}

// plan reads the router, and works out the PATCH.
func (w *routerWrite) plan(ctx context.Context) error {
	log, err := w.routers.logAtRest(ctx, w.ref)
	if err != nil && !errors.Is(err, errNoLog) {
		return resilient.HideNotFound(err)
	}
	w.hasLog = err == nil

	careful := w.routers.api.Poll
	careful.Confirmations += extraReads
	mustHave := w.change.name
	if w.change.mayCreate {
		mustHave = ""
	}
	before, err := w.routers.read(ctx, w.ref, careful, mustHave, log)
	if err != nil {
		return err // An earlier attempt is still judged by its own basis.
	}
	w.basis = basis{log: log, before: before}
	w.body, err = w.change.plan(ctx, w.before)
	if err != nil {
		return err
	}
	keyOnly := w.change.isReached(ctx, w.before)
	w.sender.newRequestID = func() string {
		id := newStamp(w.before, w.change.name, w.change.want == nil, keyOnly).requestID()
		w.bases[id] = w.basis
		return id
	}
	return nil
}

// send plans again before each attempt but the first, because a router that was busy has changed.
func (w *routerWrite) send(ctx context.Context) (resilient.Sent, error) {
	w.sends++
	if w.sends > 1 {
		// The peer that the read finds may be the work of an earlier attempt.
		w.change.mayUpdate = w.change.mayUpdate || w.sender.inDoubt || w.sender.succeeded
		if err := w.planAgain(ctx); err != nil {
			return resilient.Sent{}, err
		}
	}
	if w.body == nil {
		return resilient.Sent{}, nil
	}
	return w.sender.send(ctx, http.MethodPatch, w.ref.path(), w.body)
}

// planAgain keeps an attempt in doubt from landing after the write that takes its place.
func (w *routerWrite) planAgain(ctx context.Context) error {
	err := w.plan(ctx)
	if err != nil || w.sender.failedAt.IsZero() || w.sender.isRepeat(w.body) {
		return err
	}
	hasLanded := slices.ContainsFunc(w.log, func(op *operation) bool { return op.RequestID == w.sender.requestID })
	if hasLanded {
		return nil
	}
	until := w.sender.failedAt.Add(w.routers.api.Poll.WriteDelay())
	if err := resilient.WaitOut(ctx, resilient.Notice{For: resilient.ForWriteInDoubt, Until: until}); err != nil {
		return err
	}
	return w.plan(ctx)
}

func (w *routerWrite) isShown(ctx context.Context, r *routerState) bool {
	if !w.change.isReached(ctx, r) {
		return false
	}
	// No read shows a key's value, so only the operation can vouch for a new value under an old name.
	keyIsUnseen := w.change.newKey() != "" && w.change.isReached(ctx, w.before)
	if keyIsUnseen && !w.sender.succeeded {
		return false
	}
	// An old list can hold the peer as it is wanted, beside other peers that have changed since.
	isOwn := func(name string) bool { return name == w.change.name }
	return r.peersWithout(isOwn) == w.before.peersWithout(isOwn) || !w.routers.history(w.ref).IsStale(r)
}

func (w *routerWrite) rememberUnconfirmed(ctx context.Context) {
	if w.sender.operation == nil {
		return
	}
	write := unconfirmedWrite{operation: w.sender.operation, expires: time.Now().Add(unconfirmedLifetime)}
	if w.sender.succeeded {
		write.operation.Status = "DONE"
	}
	if !w.change.isReached(context.WithoutCancel(ctx), w.before) {
		write.changesPeers = true
		write.peersBefore = w.before.allPeers()
	}
	w.routers.unconfirmed.Add(w.ref, write)
}

// waitForEarlierWrite waits until the write of an earlier call that gave up has
// ended and shows. Otherwise this call would plan from a list without it, and undo it.
func (s *RouterService) waitForEarlierWrite(ctx context.Context, ref RouterRef) error {
	write, ok := s.unconfirmed.Get(ref)
	if !ok {
		return nil
	}
	name := write.operation.Name
	err := s.api.await(ctx, ref.location(), write.operation)
	if unfinished, ok := errors.AsType[*resilient.NotConvergedError](err); ok {
		return fmt.Errorf("nothing was written, because operation %s is still changing %s: %w", name, ref, unfinished)
	}
	// An operation that has failed or expired is the earlier call's business.
	mustShow := err == nil && write.changesPeers && time.Now().Before(write.expires)
	if mustShow {
		err := s.waitForChange(ctx, ref, write.peersBefore)
		if err != nil {
			return fmt.Errorf("nothing was written, because reads of %s do not show operation %s yet: %w", ref, name, err)
		}
	}
	s.unconfirmed.Remove(ref)
	return nil
}

// waitForChange waits until the router's peers differ from peersBefore.
func (s *RouterService) waitForChange(ctx context.Context, ref RouterRef, peersBefore string) error {
	history := s.history(ref)
	after, err := resilient.Ensure(ctx, resilient.Write[*routerState]{
		Read: s.reader(ref),
		Check: func(r *routerState) (resilient.Progress, error) {
			return resilient.DoneIf(r.allPeers() != peersBefore && !history.IsStale(r)), nil
		},
		Poll: s.api.Poll,
		Want: "the changed peers",
	})
	if err == nil {
		history.NoteWrite(after)
	}
	return err
}

// hideKey masks an MD5 key in the API's messages, which quote the values that they refuse.
func hideKey(err error, key string) error {
	if key == "" {
		return err
	}
	mask := func(messages []string) {
		for i := range messages {
			messages[i] = strings.ReplaceAll(messages[i], key, "[redacted]")
		}
	}
	if refused, ok := errors.AsType[*resilient.APIError](err); ok {
		mask(refused.Messages)
	}
	if failed, ok := errors.AsType[*OperationError](err); ok {
		mask(failed.Messages)
	}
	return err
}
