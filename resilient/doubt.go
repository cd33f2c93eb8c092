package resilient

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// This file decides when a write that failed can no longer land and undo a later one.

// doubtIsOpen reports whether an attempt may still land, although the write has been read back.
func (r *writeRun[T]) doubtIsOpen() bool {
	changed := !r.MayBeNoOp || r.missedBeforeShown
	switch {
	case r.doubt == nil || time.Since(r.doubtAt) >= r.Poll.WriteDelay():
		return false
	case r.Guarded:
		return !r.accepted && !changed
	}
	return !r.isOnlyAttempt() || !changed
}

// isOnlyAttempt reports whether nothing but one attempt in doubt can explain the write's effect.
func (r *writeRun[T]) isOnlyAttempt() bool { return r.attemptsInDoubt == 1 && !r.accepted }

// waitOutDoubt waits until no attempt can land any more, and then reads the write back again.
func (r *writeRun[T]) waitOutDoubt(ctx context.Context) error {
	until := r.doubtAt.Add(r.Poll.WriteDelay() + r.Poll.MaxStaleness)
	if err := WaitOut(ctx, Notice{For: ForWriteInDoubt, Until: until}); err != nil {
		return err
	}
	return r.confirm(ctx)
}

// NoteDoubt records that a write to the object has just failed, and may still land.
// [Ensure] does so itself.
func (h History[T]) NoteDoubt() { h.Memory.noteDoubt(h.Key, time.Now(), false) }

// NoteDoubtFrom is [History.NoteDoubt] for the only attempt of a write that changes
// the object from before. A newer state then proves that it has landed.
func (h History[T]) NoteDoubtFrom(before T) {
	h.NoteRead(before)
	h.Memory.noteDoubt(h.Key, time.Now(), true)
}

// AwaitDoubt waits until no write that an earlier call left in doubt can land or show
// any more. Call it before the read that a write is planned from. [Ensure] calls it
// before it sends. If read is not nil, the wait ends as soon as that shows the write's effect.
func (h History[T]) AwaitDoubt(ctx context.Context, p PollPolicy, read func(context.Context) (T, error)) error {
	doubt := h.Memory.doubtOf(h.Key)
	until := p.DoubtEnds(doubt.at)
	if doubt.at.IsZero() || !time.Now().Before(until) {
		return nil
	}
	defer Announce(ctx, Notice{For: ForWriteInDoubt, Until: until})()
	canTell := read != nil && h.State != nil && doubt.before != unknownState
	pauses := p.WithDefaults().pauses()
	for ctx.Err() == nil && time.Now().Before(until) {
		if canTell && h.showsChangeFrom(ctx, doubt.before, read) {
			break
		}
		sleep(ctx, min(pauses.next(), time.Until(until)))
	}
	if ctx.Err() != nil {
		return fmt.Errorf("waiting for %s: %w", ForWriteInDoubt, contextError(ctx))
	}
	h.Memory.noteDoubt(h.Key, time.Time{}, false)
	return nil
}

// showsChangeFrom reports whether a read shows a state that is newer than before.
func (h History[T]) showsChangeFrom(ctx context.Context, before fingerprint, read func(context.Context) (T, error)) bool {
	v, err := readObject(ctx, read)
	state := missingState
	if err == nil {
		state = h.fingerprint(v)
	} else if !errors.Is(err, ErrNotFound) {
		return false
	}
	return state != before && !h.Memory.wasLeft(h.Key, state)
}

// doubtRecord is a write that a call left in doubt.
type doubtRecord struct {
	at time.Time // It is zero if there is none.
	// before is the state whose end proves that the write has landed. It is unknown if nothing does.
	before fingerprint
}

// noteDoubt replaces the object's doubt. changeProves says that a change of the present state settles it.
func (m *Memory) noteDoubt(key string, at time.Time, changeProves bool) {
	m.update(key, func(r *objectRecord, now time.Time) {
		r.doubt = doubtRecord{at: at}
		if changeProves && now.Sub(r.currentAt) < m.window {
			r.doubt.before = r.current
		}
	})
}

func (m *Memory) doubtOf(key string) (doubt doubtRecord) {
	m.holds(key, func(r *objectRecord, _ time.Time) bool {
		doubt = r.doubt
		return true
	})
	return doubt
}
