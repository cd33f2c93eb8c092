package ionos

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/steady-sdk/steady/resilient"
)

// Result is what [Write.Run] returns.
type Result[T any] struct {
	Object *T
	Err    error
}

// RunAll runs writes to one collection that do not depend on each other. It sends
// them all before it waits for any, and one pair of listings confirms them together.
// A write that meets any surprise is seen through on its own, as by [Write.Run].
//
// It sends no more after a write that the API did not accept. So there is a result
// for each write up to that one, and none for those that were never sent.
// The caller has waited for earlier calls: see [Client.AwaitDoubtIn].
func (k Kind[T]) RunAll(ctx context.Context, writes []*Write[T]) []Result[T] {
	for i, w := range writes {
		w.sendFirst(ctx)
		if w.sendErr != nil {
			writes = writes[:i+1]
			break
		}
	}
	done := k.waitRequests(ctx, writes)
	shown := k.confirmByListing(ctx, done)

	lagErr := k.outlastAll(ctx, slices.DeleteFunc(done, func(w *Write[T]) bool {
		_, isShown := shown[w]
		return !isShown
	}))

	results := make([]Result[T], len(writes))
	for i, w := range writes {
		if v, ok := shown[w]; ok {
			results[i] = Result[T]{Object: v, Err: lagErr}
			continue
		}
		results[i].Object, results[i].Err = w.finish(ctx)
	}
	return results
}

// waitRequests returns the writes that were accepted at the first attempt, and whose requests are DONE.
func (k Kind[T]) waitRequests(ctx context.Context, writes []*Write[T]) []*Write[T] {
	var done []*Write[T]
	start := time.Now()
	p := k.Client.api.Poll
	for _, w := range writes {
		if w.sendErr != nil || w.inDoubt {
			continue
		}
		// The API works through an owner's requests one by one. Starting each wait
		// at the shortest pause would poll every request several times.
		pace := resilient.PollPolicy{Interval: min(max(time.Since(start)/4, p.Interval), p.MaxInterval), MaxInterval: p.MaxInterval}
		err := w.waitRequest(ctx, &pace)
		if errors.Is(err, resilient.ErrOutcomeUnknown) {
			break
		}
		if err == nil && w.finished && w.ObjectID != "" {
			done = append(done, w)
		}
	}
	return done
}

// confirmByListing returns the writes that agreeing listings show, with their objects.
func (k Kind[T]) confirmByListing(ctx context.Context, writes []*Write[T]) map[*Write[T]]*T {
	if len(writes) < 2 {
		return nil // One object is cheaper to read than a listing.
	}
	listing, err := k.listAgreeing(ctx, writes[0].collection)
	if err != nil {
		return nil
	}
	listed := k.byID(listing)
	shown := map[*Write[T]]*T{}
	for _, w := range writes {
		v := listed[strings.ToLower(w.ObjectID)]
		history := k.history(w.path())
		switch {
		case v == nil && w.isDelete():
			history.NoteDelete()
		case v == nil || w.shortfall(v) != "":
			continue
		case w.IsCreate():
			history.NoteCreate()
			history.NoteRead(v)
		default:
			history.NoteWrite(v)
		}
		w.noteWritten(k.summary(v))
		shown[w] = v
	}
	return shown
}

// outlastAll returns once the next process would list these writes too. Only the first
// wait meets the whole lag, and the last write is the last to show.
func (k Kind[T]) outlastAll(ctx context.Context, writes []*Write[T]) error {
	isLagged := func(w *Write[T]) bool { return !w.lag().StaleAt.IsZero() }
	first := slices.IndexFunc(writes, isLagged)
	if first < 0 {
		return nil
	}
	collection, lag := writes[first].collection, writes[first].lag()
	later := writes[len(writes)-1].finishedAt.Sub(writes[first].finishedAt)
	lag = resilient.Lag{WrittenAt: lag.WrittenAt.Add(later), StaleAt: lag.StaleAt.Add(later)}
	return k.Client.outlast(ctx, lag, func(ctx context.Context) (bool, error) {
		listing, err := k.List(ctx, collection)
		listed := k.byID(listing)
		for _, w := range writes {
			if !w.isShownBy(listed[strings.ToLower(w.ObjectID)]) {
				return false, err
			}
		}
		return true, err
	})
}
