package gce

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// routerLog holds the operations on one router, oldest first. It takes the place of the conditional write that routers lack.
type routerLog []*operation

// errNoLog means that the server has no list of operations, or does not take its filter.
var errNoLog = errors.New("operations cannot be listed")

// readLog lists GET /projects/{project}/regions/{region}/operations once. It orders the
// operations itself, so as not to depend on a filter and an order working together.
func (s *RouterService) readLog(ctx context.Context, ref RouterRef) (routerLog, error) {
	filter := fmt.Sprintf(`targetLink eq ".*/routers/%s"`, ref.Name)
	all := func(items []*operation) []*operation {
		return slices.DeleteFunc(items, func(op *operation) bool { return op == nil || op.CheckReply() != nil })
	}
	log, err := rest.Collect(rest.Listing[*operation]{
		Name:  "the list of operations",
		Pages: pages(ctx, s.api, append(ref.location(), "operations"), filter, all),
		ID:    func(op *operation) string { return op.Name },
		Matches: func(op *operation) bool {
			return named{Name: lastSegment(op.TargetLink), SelfLink: op.TargetLink}.checkSubject(ref.path()) == nil
		},
	}.All())
	if rest.Status(err) == http.StatusForbidden && !errors.Is(err, resilient.ErrRateLimited) {
		return nil, fmt.Errorf("the caller needs compute.regionOperations.list, or another writer's change could be lost unnoticed: %w", err)
	}
	if rest.Status(err) == http.StatusBadRequest || errors.Is(err, resilient.ErrNotFound) {
		return nil, resilient.Permanent(errNoLog)
	}
	slices.SortStableFunc(log, func(a, b *operation) int { return a.insertedAt().Compare(b.insertedAt()) })
	return log, err
}

// logAtRest returns the router's log once all operations in it have ended, such as that of a process that was stopped.
func (s *RouterService) logAtRest(ctx context.Context, ref RouterRef) (routerLog, error) {
	read := func(ctx context.Context) (routerLog, error) { return s.readLog(ctx, ref) }
	log, err := resilient.ReadConsistent(ctx, s.api.SingleRead(), read, nil)
	if err != nil {
		return nil, fmt.Errorf("listing the operations on %s: %w", ref, err)
	}
	for i, op := range log {
		log[i], err = s.api.finished(ctx, ref.location(), op)
		if doubt, ok := errors.AsType[*resilient.OutcomeUnknownError](err); ok {
			err = doubt.Err // The doubt is about another call's write.
		}
		if err != nil {
			return nil, fmt.Errorf("nothing was written, because %s is still being changed: %w", ref, err)
		}
	}
	return log.withoutFailed(), nil
}

func (l routerLog) withoutFailed() routerLog {
	return slices.DeleteFunc(slices.Clone(l), func(op *operation) bool { return op.failure() != nil })
}

func (l routerLog) has(name string) bool {
	return slices.ContainsFunc(l, func(op *operation) bool { return op.Name == name })
}

// isAheadOf reports whether r shows the peers as they were before one of the log's writes.
func (l routerLog) isAheadOf(r *routerState) bool {
	var staleSince *time.Time
	for _, op := range slices.Backward(l) {
		if staleSince != nil && op.insertedAt().Before(*staleSince) {
			break // Operations of one instant are in no known order, and older ones say nothing.
		}
		stamp, isStamped := parseStamp(op.RequestID)
		if !isStamped || stamp.isAfter(r) {
			return false
		}
		if stamp.isBefore(r) && staleSince == nil {
			staleSince = new(op.insertedAt())
		}
	}
	return staleSince != nil
}

// checkRivals fails if the write has replaced the peers with a list that lacks another writer's change.
func (w *routerWrite) checkRivals(ctx context.Context) error {
	if !w.hasLog || len(w.sender.requestIDs) == 0 {
		return nil
	}
	// A log that shows this write also shows all before it.
	read := func(ctx context.Context) (routerLog, error) { return w.routers.readLog(ctx, w.ref) }
	log, shown, err := rest.AwaitFresh(ctx, w.routers.api.Client, resilient.ForReads, read, func(log routerLog) bool { return w.ownOperation(log) != nil })
	if err == nil && !shown {
		return nil
	}
	if err != nil {
		return fmt.Errorf("peer %s was written, but the check for other writers failed: %w", w.change.name, err)
	}
	for _, own := range log.withoutFailed() {
		if !w.sender.started(own) {
			continue
		}
		rival := w.overwrittenBy(own, log)
		if rival == nil {
			continue
		}
		return fmt.Errorf("%w: peer %s was written, but operation %s changed %s between this call's read and its write, and may have been undone",
			resilient.ErrConflict, w.change.name, rival.Name, w.ref)
	}
	return nil
}

// ownOperation returns this call's last operation, if the log shows it.
func (w *routerWrite) ownOperation(log routerLog) *operation {
	for _, op := range slices.Backward(log.withoutFailed()) {
		if w.sender.started(op) {
			return op
		}
	}
	return nil
}

// overwrittenBy returns an operation whose effect one of this call's did not start from, or nil.
func (w *routerWrite) overwrittenBy(own *operation, log routerLog) *operation {
	planned, ok := w.bases[own.RequestID]
	if !ok {
		planned = w.basis
	}
	for _, op := range slices.Backward(log.withoutFailed()) {
		if w.sender.started(op) || planned.log.has(op.Name) || op.insertedAt().After(own.insertedAt()) {
			continue
		}
		stamp, isStamped := parseStamp(op.RequestID)
		switch {
		case !isStamped:
			return op
		case stamp.isAfter(planned.before):
			return nil // The log was behind the router. What came before is that writer's to check.
		case !w.mayFollow(stamp, planned.before):
			return op
		}
	}
	return nil
}

// mayFollow reports whether a write that this call did not see leaves it nothing to do otherwise: it wrote
// the same peer beside the same others, and this call would have replaced that peer too.
func (w *routerWrite) mayFollow(rival stamp, before *routerState) bool {
	if !rival.isPeer(w.change.name) || rival.othersIn(before) != rival.others {
		return false
	}
	switch {
	case w.change.want == nil:
		return true
	case rival.removes:
		return w.change.mayCreate
	}
	return w.change.mayUpdate
}

// blameRival turns a write that never showed into a conflict, if another writer came after it.
func (w *routerWrite) blameRival(ctx context.Context, cause error) error {
	if !w.hasLog || !w.sender.succeeded || !errors.Is(cause, resilient.ErrNotConverged) {
		return cause
	}
	log, err := w.routers.readLog(ctx, w.ref)
	if err != nil || w.ownOperation(log) == nil {
		return cause
	}
	log = log.withoutFailed()
	last := log[len(log)-1]
	if w.sender.started(last) {
		return cause
	}
	return fmt.Errorf("%w: operation %s changed %s after this call's write: %w", resilient.ErrConflict, last.Name, w.ref, cause)
}
