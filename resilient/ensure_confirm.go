package resilient

import (
	"context"
	"errors"
	"time"
)

const (
	// pollsBeforeResend is how many polls must show no sign of a repeatable write before it is sent again.
	pollsBeforeResend = 5
	// pollsAfterRefusal is how many polls look for the effect of an earlier attempt once a later one was refused.
	pollsAfterRefusal = 12
	// pollsForEarlierState is how many polls must show a state that the object has had before, once its reads have lagged.
	pollsForEarlierState = 12
)

// errNoEffect ends the reads when a write has not shown, and neither waiting nor sending again can help.
var errNoEffect = errors.New("reads show no effect")

// checkFailure is an error from [Write.Check], which ends any doubt.
type checkFailure struct{ error }

// confirmation is one round of reads after a send.
type confirmation[T any] struct {
	*writeRun[T]
	notFound notFoundRule

	firstMiss time.Time // It is when the current run of polls without a sign of the write began.
	misses    int

	firstDoubtful time.Time // It is when the current run of polls that show the goal, but may be old, began.
	doubtful      int
}

// confirm reads until the write shows. It returns errSendAgain if the write should be sent again.
func (r *writeRun[T]) confirm(ctx context.Context) error {
	sleep(ctx, time.Until(r.readsTrustedAt()))

	c := &confirmation[T]{writeRun: r}
	c.notFound = notFoundRule{memory: r.History.Memory, key: r.History.Key, confirmations: r.Poll.Confirmations}
	reads := blindReads[T]{read: r.read, answered: r.answer != answerUnknown, cause: r.sendErr}
	_, err := poll(ctx, r.Poll, reads.next, func(v T, err error) (bool, error) {
		if err != nil && !errors.Is(err, ErrNotFound) {
			c.notFound.count(err)
			return false, reads.hopeless(err)
		}
		if err != nil {
			return c.checkMissing(err)
		}
		return c.checkObject(v)
	})

	if gaveUp, ok := err.(*NotConvergedError); ok { //nolint:errorlint // Only this poll's own timeout is meant.
		err = c.describeTimeout(gaveUp)
	}
	r.gone = r.gone && (err == nil || errors.Is(err, ErrNotFound))
	if err == nil && r.gone {
		var zero T
		r.last = zero
	}
	return err
}

// readsTrustedAt is when the stated bounds have passed: no attempt can land any more, and all reads show those that did.
func (r *writeRun[T]) readsTrustedAt() time.Time {
	lastEffect := r.answerAt
	if r.doubt != nil {
		lastEffect = latest(lastEffect, r.doubtAt.Add(r.Poll.MaxWriteDelay))
	}
	return lastEffect.Add(r.Poll.MaxStaleness)
}

func (r *writeRun[T]) read(ctx context.Context) (T, error) {
	v, err := traceObjectRead(ctx, r.Read)
	if err == nil {
		r.last, r.anyRead = v, true
		r.History.Memory.noteVisible(r.History.Key)
	}
	return v, err
}

// wasAcknowledged reports whether the API said that it took the last send.
func (r *writeRun[T]) wasAcknowledged() bool {
	return r.answer == answerAccepted || r.answer == answerFinished
}

func (c *confirmation[T]) checkMissing(notFound error) (done bool, fail error) {
	believed := c.notFound.count(notFound)
	switch c.Kind {
	case Create:
		c.noteLag()
		return false, c.countMiss()
	case Delete:
		// After an accepted delete the 404 is expected, so it need not persist.
		expected := c.wasAcknowledged() && !c.History.Memory.neverVisible(c.History.Key)
		if expected && c.History.Memory.wasLeft(c.History.Key, missingState) {
			expected = c.countEarlierState()
		}
		c.gone = believed || expected
		return c.gone, nil
	default:
		if c.History.IsStaleNotFound() {
			c.noteLag()
		}
		// The API has just accepted the update, so the object was there.
		mayBeStale := c.wasAcknowledged() && time.Since(c.answerAt) < c.Poll.staleWindow()
		c.gone = believed && !mayBeStale
		if c.gone {
			return false, notFound
		}
		return false, nil
	}
}

func (c *confirmation[T]) checkObject(v T) (done bool, fail error) {
	c.notFound.count(nil)
	c.gone = false
	progress := NotYet
	if c.Check != nil {
		progress, fail = c.Check(v)
	}
	switch {
	case fail != nil && c.wasLeft(v):
		return false, nil
	case fail != nil:
		return false, checkFailure{fail}
	case progress == NotYet:
		// Without a write, a miss may only mean that the server is still at work.
		if c.Send != nil || c.History.IsStale(v) {
			c.noteLag()
		}
		return false, c.countMiss()
	}
	c.misses = 0
	return progress == Done && c.believeGoal(v), nil
}

// wasLeft reports whether v shows a state that this client's own writes have ended.
func (c *confirmation[T]) wasLeft(v T) bool {
	h := c.History
	return h.State != nil && h.Memory.wasLeft(h.Key, h.fingerprint(v))
}

// believeGoal reports whether a read that shows the goal confirms the write. It may
// show the goal only because the object was like that before.
func (c *confirmation[T]) believeGoal(v T) bool {
	switch {
	case !c.wasAcknowledged():
		return !c.History.IsStale(v)
	case !c.wasLeft(v):
		return true
	case c.History.Versioned:
		return false
	}
	return c.countEarlierState()
}

// countEarlierState counts a poll that shows the goal of an accepted write, where the object
// has been like that before. It reports whether to believe the poll. The API may have ignored
// the write, so if the object's reads have lagged, a fresh one is given time to show that.
func (c *confirmation[T]) countEarlierState() bool {
	if !c.History.Memory.hasLagged(c.History.Key) {
		return true
	}
	if c.doubtful == 0 {
		c.firstDoubtful = time.Now()
	}
	c.doubtful++
	return c.doubtful >= pollsForEarlierState || c.isLongRun(c.doubtful, c.firstDoubtful)
}

func (c *confirmation[T]) noteLag() { c.History.Memory.noteLag(c.History.Key) }

// countMiss counts a poll that shows no sign of the write. It returns nil to go on reading.
func (c *confirmation[T]) countMiss() error {
	if c.misses == 0 {
		c.firstMiss = time.Now()
	}
	c.misses++
	c.doubtful = 0
	maySend := c.Send != nil && c.sends < maxSends
	switch {
	case c.Send == nil:
		return nil
	case c.answer == answerNotFound && maySend:
		return errSendAgain // The 404 came from a replica that lacked the object, or was about something else.
	case c.answer == answerNotFound:
		return errNoEffect
	case c.lastSendRefused():
		if c.provedNoEffect() || c.missedFor(pollsAfterRefusal) {
			return errNoEffect
		}
	case c.provedNoEffect() && !maySend:
		return &NotConvergedError{Reads: c.misses, Elapsed: time.Since(c.firstMiss), Err: errNoEffect}
	case c.provedNoEffect(), c.Repeatable && maySend && c.missedFor(pollsBeforeResend):
		return errSendAgain
	}
	return nil
}

// lastSendRefused reports whether the last attempt was refused, even if one before it is in doubt.
func (c *confirmation[T]) lastSendRefused() bool {
	return c.answer == answerRefused || (c.answer == answerUnknown && IsPermanent(c.sendErr))
}

// provedNoEffect reports whether the stated bounds show that no send so far took effect, or ever will.
func (c *confirmation[T]) provedNoEffect() bool {
	if c.Poll.MaxStaleness == 0 || c.misses < c.Poll.Confirmations {
		return false
	}
	if c.answer == answerFinished && c.doubt == nil {
		return true
	}
	bothBoundsPassed := time.Since(c.answerAt) >= c.Poll.MaxWriteDelay+c.Poll.MaxStaleness
	return c.Poll.MaxWriteDelay > 0 && bothBoundsPassed
}

// missedFor reports whether so many polls have missed, or the misses have gone on for long.
func (c *confirmation[T]) missedFor(polls int) bool {
	return c.misses >= polls || c.isLongRun(c.misses, c.firstMiss)
}

// isLongRun reports whether at least two polls have spanned a quarter of the timeout.
func (c *confirmation[T]) isLongRun(polls int, since time.Time) bool {
	return polls > 1 && c.Poll.Timeout > 0 && time.Since(since) >= c.Poll.Timeout/4
}

// describeTimeout says what was wanted and last seen. An object that was missing
// for the whole wait is gone.
func (c *confirmation[T]) describeTimeout(gaveUp *NotConvergedError) error {
	if c.Kind != Create && c.notFound.lastedUntilTimeout(gaveUp) {
		c.gone = true
		if c.Kind == Delete {
			return nil
		}
		return gaveUp.Err
	}
	c.gone = false
	gaveUp.Wanted = c.Want
	if c.anyRead && c.Describe != nil {
		gaveUp.LastSeen = printable(c.Describe(c.last), nil)
	}
	return gaveUp
}
