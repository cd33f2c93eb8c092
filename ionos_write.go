package steady

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// ionosMaxSends bounds how often a write that provably changed nothing is sent.
const ionosMaxSends = 5

// ionosWrite is a write that was sent.
type ionosWrite struct {
	kind, id  string // the object's type and id
	requestID string // empty if the API named no request
	resp      *Response
	doubted   bool // an attempt failed, and may still land
}

// ionosGoal is the state in which a write should leave an object.
type ionosGoal[T any] struct {
	kind       string
	collection []string
	read       func(ctx context.Context, path []string) (*T, error)
	state      func(*T) string
	// unmet says how the object differs from what was written. It is nil if the object should be gone.
	unmet func(*T) string
	// met, if set, is told of the read that showed the goal to be met.
	met func(id string, v *T)
}

func ionosChild(path []string, segment string) []string { return append(slices.Clip(path), segment) }

func (g ionosGoal[T]) reader(id string) func(context.Context) (*T, error) {
	return func(ctx context.Context) (*T, error) { return g.read(ctx, ionosChild(g.collection, id)) }
}

// shortfall says how a read, of nil for a 404, misses the goal. It is "" if it does not.
func (g ionosGoal[T]) shortfall(v *T) string {
	switch {
	case v == nil && g.unmet == nil:
		return ""
	case v == nil:
		return "no such " + g.kind
	case g.state(v) == ionosBusy, g.state(v) == ionosFailed:
		return "state " + g.state(v)
	case g.unmet == nil:
		return "that it exists"
	}
	return g.unmet(v)
}

var errIONOSNoEffect = fmt.Errorf("%w: the API reported the write as DONE, but it changed nothing", ErrNotConverged)

// confirm reads the object until it meets the goal. If decisive is set, reads
// that cannot be stale end the wait early with errIONOSNoEffect.
func (g ionosGoal[T]) confirm(ctx context.Context, a *ionosAPI, id string, decisive bool) (*T, error) {
	waitOut(ctx, a.poll.MaxStaleness)
	var (
		last   *T
		seen   string
		misses int
	)
	v, err := resilient.Poll(ctx, a.poll, g.reader(id), func(v *T, err error) (bool, error) {
		if resilient.IsPermanent(err) {
			return false, err
		} else if err != nil && !errors.Is(err, ErrNotFound) {
			return false, nil
		}
		if seen = g.shortfall(v); seen == "" || v != nil && g.state(v) == ionosBusy {
			misses = 0
		} else if misses++; decisive && misses > a.poll.Confirmations {
			return false, fmt.Errorf("%s %s: %w; last seen %s", g.kind, id, errIONOSNoEffect, seen)
		}
		last = v
		return seen == "", nil
	})
	if err == nil {
		return g.reached(id, last), nil
	}
	wanted := " as written"
	if g.unmet == nil {
		wanted = " gone"
	}
	return v, rest.Wanted(err, g.kind+" "+id+wanted, seen)
}

func (g ionosGoal[T]) reached(id string, v *T) *T {
	if g.met != nil {
		g.met(id, v)
	}
	return v
}

// look returns the object as it is now, or nil if it does not exist.
func (g ionosGoal[T]) look(ctx context.Context, a *ionosAPI, id string) (*T, error) {
	v, err := resilient.ReadConsistent(ctx, a.poll, g.reader(id), func(x, y *T) bool { return g.shortfall(x) == g.shortfall(y) })
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return v, err
}

// send sends a PUT, PATCH or DELETE, all of which are safe to repeat. The
// reply's body is only an echo, so it is not read.
func (g ionosGoal[T]) send(ctx context.Context, a *ionosAPI, method, id string, body any) (*ionosWrite, error) {
	w := &ionosWrite{kind: g.kind, id: id}
	req := rest.Request{Method: method, Path: ionosChild(g.collection, id), Body: body}
	var err error
	_, w.resp, err = a.client.Send(resilient.Idempotent(a.auth.forRequest(ctx)), req)
	w.requestID, w.doubted = ionosRequestID(w.resp), w.resp != nil && w.resp.InDoubt || errors.Is(err, ErrOutcomeUnknown)
	if method == http.MethodDelete && errors.Is(err, ErrNotFound) {
		err = nil
	}
	return w, err
}

// change sends a PUT, PATCH or DELETE and sees it through. It sends again only
// when reads that cannot be stale show that nothing came of it.
func (g ionosGoal[T]) change(ctx context.Context, a *ionosAPI, method, id string, body any) (v *T, resp *Response, err error) {
	for range ionosMaxSends {
		var w *ionosWrite
		var again bool
		if w, err = g.send(ctx, a, method, id, body); err == nil {
			v, again, err = g.finishChange(ctx, a, w, nil)
		} else if w.doubted && g.answers(ctx, id) {
			v, again, err = g.judge(ctx, a, w, err)
			again = again && a.poll.MaxWriteDelay > 0
		}
		if resp = w.resp; !again {
			break
		}
	}
	return v, resp, err
}

// answers reports whether it is worth looking at what a failed write left. In an outage it sends nothing.
func (g ionosGoal[T]) answers(ctx context.Context, id string) bool {
	_, err := g.reader(id)(resilient.FollowUp(ctx))
	return err == nil || errors.Is(err, ErrNotFound)
}

// finishChange waits for an accepted change and reads it back.
func (g ionosGoal[T]) finishChange(ctx context.Context, a *ionosAPI, w *ionosWrite, pace *resilient.PollPolicy) (v *T, again bool, err error) {
	if err := a.await(ctx, w, pace); errors.Is(err, ErrRequestFailed) {
		return g.judge(ctx, a, w, err)
	} else if err != nil {
		return nil, false, err
	}
	g.outlast(ctx, a, w)
	v, err = g.confirm(ctx, a, w.id, a.certain())
	return v, errors.Is(err, errIONOSNoEffect), err
}

// judge looks at what a change left that ended with cause. Another attempt of
// it may have succeeded, and a delete fails once its object is gone.
func (g ionosGoal[T]) judge(ctx context.Context, a *ionosAPI, w *ionosWrite, cause error) (v *T, again bool, err error) {
	g.outlast(ctx, a, w)
	v, err = g.look(ctx, a, w.id)
	switch {
	case err != nil:
		return nil, false, cause
	case g.shortfall(v) == "" && (w.doubted || g.unmet == nil):
		return g.reached(w.id, v), false, nil
	}
	return v, a.certain(), cause
}

// outlast waits until no failed attempt of an update can still land and undo the next one.
func (g ionosGoal[T]) outlast(ctx context.Context, a *ionosAPI, w *ionosWrite) {
	if !w.doubted {
		return
	}
	if g.unmet != nil {
		waitOut(ctx, a.poll.MaxWriteDelay)
	}
	_ = a.settle(ctx, ionosChild(g.collection, w.id)) // the read that follows decides
}
