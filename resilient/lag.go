package resilient

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Replicas trail by different amounts, so one read that shows a write says little of the next.
// The longest lag that was seen is a lower bound of the worst one. These two figures turn it into a guess at that.
const (
	// lagMargin is how many times the longest lag seen must pass after a write.
	lagMargin = 3.5
	// freshReadsAfterLag is how many reads in a row must show the write meanwhile.
	freshReadsAfterLag = 10
)

// Lag is what a writer has seen of reads that trail its write. Only [Memory.Outlast] takes one.
type Lag struct {
	// WrittenAt is when the API answered the write, or finished its job.
	WrittenAt time.Time
	// StaleAt is when the last read began that did not show the write. It is zero if all did.
	StaleAt time.Time
}

// outlastedAt is when the slowest replica has probably caught up.
func (l Lag) outlastedAt() time.Time {
	seen := max(l.StaleAt.Sub(l.WrittenAt), 0)
	return l.WrittenAt.Add(time.Duration(lagMargin * float64(seen)))
}

// Outlast serves steady's own clients, and is for a write that has been read back.
// It returns once another process, which remembers nothing, would read that write too.
// [Ensure] and [CreateOnce] call it themselves.
//
// If reads have lagged, it calls shows until 3.5 times the longest lag has passed
// since the write, and ten reads in a row have shown it. That takes a minute at most. If
// only another write of this Memory has met lag, in the last minute, it makes the ten
// reads with no pause. Otherwise, or if MaxStaleness is stated, it does nothing.
//
// If the write no longer shows after that minute, another writer has undone it, and the error
// matches [ErrConflict]. If the context ends, it is a [*NotConvergedError]. m may be nil.
func (m *Memory) Outlast(ctx context.Context, p PollPolicy, lag Lag, shows func(context.Context) (bool, error)) error {
	if p.MaxStaleness > 0 || (lag.StaleAt.IsZero() && !m.sawLag()) {
		return nil
	}
	start := time.Now()
	limit := start.Add(DefaultBound) // The write has taken effect by now, so every read shows it by then.
	defer Announce(ctx, Notice{For: ForReads, Until: limit})()
	defer func() { m.noteLagAt(lag.StaleAt) }()

	pauses := p.WithDefaults().pauses()
	for reads, fresh := 0, 0; fresh < freshReadsAfterLag; reads++ {
		end := earliest(lag.outlastedAt(), limit)
		sleep(ctx, time.Until(end)/time.Duration(freshReadsAfterLag-fresh))
		began := time.Now()
		shown, _, err := traceRead(ctx, shows)
		switch {
		case ctx.Err() != nil:
			return &NotConvergedError{Wanted: "every read to show the write", Reads: reads, Elapsed: time.Since(start), Context: contextError(ctx)}
		case !began.Before(limit) && err == nil && !shown:
			return errUndone
		case !began.Before(limit):
			return nil
		case err == nil && shown:
			fresh++
			continue
		case err == nil:
			lag.StaleAt, fresh = began, 0
		}
		sleep(ctx, min(max(pauses.next(), pauseAskedBy(err)), time.Until(limit)))
	}
	return nil
}

var errUndone = fmt.Errorf("%w: the write was read back, and another writer has since undone it", ErrConflict)

// outlast is [Memory.Outlast] for a write that has been confirmed.
func (r *writeRun[T]) outlast(ctx context.Context) error {
	if r.lag.WrittenAt.IsZero() {
		return nil
	}
	return r.History.Memory.Outlast(ctx, r.Poll, r.lag, func(ctx context.Context) (bool, error) {
		v, err := readObject(ctx, r.Read)
		if errors.Is(err, ErrNotFound) {
			return r.Kind == Delete, nil
		}
		if err != nil || r.Check == nil {
			return false, err
		}
		progress, failure := r.Check(v)
		return failure == nil && progress == Done, nil
	})
}
