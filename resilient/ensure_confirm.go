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
	notFound   notFoundRule
	stopNotice func()

	firstMiss  time.Time // It is when the current run of polls without a sign of the write began.
	misses     int
	lateMisses int // So many of them began after the stated bounds had passed.

	firstDoubtful time.Time // It is when the current run of polls that show the goal, but may be old, began.
	doubtful      int
}

// confirm reads until the write shows. It returns errSendAgain if the write should be sent again.
func (r *writeRun[T]) confirm(ctx context.Context) error {
	sleep(ctx, time.Until(r.answerAt.Add(r.Poll.MaxStaleness)))
	policy, notice := r.pollPolicy()
	c := &confirmation[T]{writeRun: r, stopNotice: func() {}}
	if !r.lag.WrittenAt.IsZero() {
		c.stopNotice = Announce(ctx, notice)
	}
	defer c.stopNotice()
	c.notFound = notFoundRule{memory: r.History.Memory, key: r.History.Key, confirmations: r.Poll.Confirmations}
	reads := blindReads[T]{read: r.read, answered: r.answer != answerUnknown, cause: r.sendErr}
	_, err := poll(ctx, policy, reads.next, func(v T, err error) (bool, error) {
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

// pollPolicy returns the policy of one round of reads, and what to tell of them.
func (r *writeRun[T]) pollPolicy() (PollPolicy, Notice) {
	if r.answer != answerUnknown {
		return r.Poll, Notice{For: ForReads, Until: r.Poll.deadline()}
	}
	p := r.Poll.extendedTo(r.doubtAt.Add(r.Poll.MaxWriteDelay + r.Poll.MaxStaleness))
	return p, Notice{For: ForWriteInDoubt, Until: p.deadline()}
}

func (r *writeRun[T]) read(ctx context.Context) (T, error) {
	r.readAt = time.Now()
	v, err := readObject(ctx, r.Read)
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
		if c.History.IsStaleNotFound() || c.wasAcknowledged() {
			c.noteLag()
		}
		// The API has just accepted the update, so the object was there.
		mayBeStale := c.wasAcknowledged() && time.Since(c.answerAt) < c.Poll.Staleness()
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
		c.noteLag()
		return false, nil
	case fail != nil:
		return false, checkFailure{fail}
	case progress == NotYet:
		// Without a write, a miss may only mean that the server is still at work.
		if !c.lag.WrittenAt.IsZero() || c.History.IsStale(v) {
			c.noteLag()
		}
		return false, c.countMiss()
	case progress == InProgress && (c.answer == answerFinished || !c.FinishedAt.IsZero()):
		c.noteLag() // The job has ended, so it is the read that is behind.
	case progress == InProgress:
		c.stopNotice()
	}
	c.misses, c.lateMisses = 0, 0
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
	if c.startedCaughtUp || !c.History.Memory.hasLagged(c.History.Key) {
		return true
	}
	if c.doubtful == 0 {
		c.firstDoubtful = time.Now()
	}
	c.doubtful++
	return c.doubtful >= pollsForEarlierState || c.isLongRun(c.doubtful, c.firstDoubtful)
}

func (c *confirmation[T]) noteLag() {
	c.History.Memory.noteLag(c.History.Key)
	c.lag.StaleAt = c.readAt
}

// countMiss counts a poll that shows no sign of the write. It returns nil to go on reading.
func (c *confirmation[T]) countMiss() error {
	if c.misses == 0 {
		c.firstMiss = time.Now()
	}
	c.misses++
	c.missedBeforeShown = true
	if c.readAt.Sub(c.answerAt) >= c.Poll.MaxWriteDelay+c.Poll.MaxStaleness {
		c.lateMisses++
	}
	c.doubtful = 0
	maySend := c.Send != nil && c.sends < maxSends
	switch {
	case c.Send == nil:
		return nil
	case c.answer == answerNotFound && maySend:
		return errSendAgain // The 404 came from a replica that lacked the object, or was about something else.
	case c.answer == answerNotFound && c.Kind == Delete && c.mayStillShow():
		return nil // The object may be gone, and the reads behind.
	case c.answer == answerNotFound:
		return errNoEffect
	case c.lastSendRefused():
		if c.provedNoEffect() || (c.missedFor(pollsAfterRefusal) && !c.mayStillShow()) {
			return errNoEffect
		}
	case c.provedNoEffect() && !maySend:
		return &NotConvergedError{Reads: c.misses, Elapsed: time.Since(c.firstMiss), Err: errNoEffect}
	case c.provedNoEffect(), maySend && c.isWorthRepeating():
		return errSendAgain
	}
	return nil
}

// isWorthRepeating reports whether a write that is harmless to repeat has been missing for long enough.
func (c *confirmation[T]) isWorthRepeating() bool {
	if !c.Repeatable && (!c.heldBack || c.answer != answerUnknown) {
		return false
	}
	// A second attempt costs the whole wait for the first, whose effect may only be hidden by lag.
	mayBeHidden := c.isOnlyAttempt() && !c.Guarded && c.Poll.MaxStaleness == 0
	if mayBeHidden {
		patience := min(DefaultBound/2, c.Poll.WriteDelay())
		return c.readAt.Sub(c.doubtAt) >= patience || c.isLongRun(c.misses, c.firstMiss)
	}
	return c.missedFor(pollsBeforeResend)
}

// lastSendRefused reports whether the last attempt was refused, even if one before it is in doubt.
func (c *confirmation[T]) lastSendRefused() bool {
	return c.answer == answerRefused || (c.answer == answerUnknown && IsPermanent(c.sendErr))
}

// mayStillShow reports whether an earlier write, which may have caused a refusal, can be hidden by lag.
func (c *confirmation[T]) mayStillShow() bool {
	return c.readAt.Sub(c.answerAt) < c.Poll.Staleness()
}

// provedNoEffect reports whether the stated bounds show that no send so far took effect, or ever will.
func (c *confirmation[T]) provedNoEffect() bool {
	if c.Poll.MaxStaleness == 0 || c.misses < c.Poll.Confirmations {
		return false
	}
	if c.answer == answerFinished && c.doubt == nil {
		return true
	}
	return c.Poll.MaxWriteDelay > 0 && c.lateMisses >= c.Poll.Confirmations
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
