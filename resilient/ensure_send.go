package resilient

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/steady-sdk/steady/internal/sendmode"
)

// maxSends bounds how often one call sends a write that does not take effect.
const maxSends = 6

// writeRun is the state of one call of [Ensure].
type writeRun[T any] struct {
	Write[T]

	sends    int
	answer   answer    // It is the answer to the last send.
	sendErr  error     // It is the error of the last send or its job.
	answerAt time.Time // It is when the last send and its job ended.
	accepted bool      // The API has accepted at least one send.
	// unreported says that only the wire shows the failure of the last send. The caller may have had reason to ignore it.
	unreported bool

	// doubt is the last attempt that failed and may still land, and doubtAt is when it failed.
	doubt           *OutcomeUnknownError
	doubtAt         time.Time
	attemptsInDoubt int
	heldBack        bool // The Transport would have repeated the attempt in doubt, so that is harmless.

	lag               Lag
	readAt            time.Time // It is when the last read began.
	startedCaughtUp   bool      // The lag of the write before this one was outlasted.
	missedBeforeShown bool      // A read has shown the object without the write's effect.

	last    T // It is the last object that a read returned.
	anyRead bool
	gone    bool // Reads have confirmed that the object is missing.
}

// answer is what became of one send.
type answer int

const (
	answerNone     answer = iota // Nothing was sent, because the call only waits.
	answerAccepted               // The API accepted the write, and named no job.
	answerFinished               // The write's job has finished.
	answerUnknown                // The write may or may not have taken effect.
	answerNotFound               // The API answered 404, which a lagging replica can do too.
	answerRefused                // The API refused the write, or its job failed.
)

// errSendAgain ends a round of reads when the write should be sent again.
var errSendAgain = errors.New("send again")

func (r *writeRun[T]) sendAndConfirm(ctx context.Context) error {
	r.startedCaughtUp = r.History.Memory.wasOutlasted(r.History.Key)
	r.readNewObjectBeforeDelete(ctx)
	r.answerAt, r.lag.WrittenAt = time.Now(), r.FinishedAt
	if r.Send == nil && r.Kind == Create {
		r.lag.WrittenAt = cmp.Or(r.FinishedAt, r.answerAt)
	}
	for {
		if r.Send != nil {
			r.sendUntilAdmitted(ctx)
		}
		if r.answer == answerRefused && !r.mayHaveSucceededAnyway() {
			return hideNotFound(r.sendErr)
		}
		if r.sendErr != nil && ctx.Err() != nil {
			return r.failure(nil)
		}
		err := r.confirm(ctx)
		if err == nil {
			err = r.outlast(ctx)
		}
		if err == nil && r.doubtIsOpen() {
			err = r.waitOutDoubt(ctx)
		}
		if err == nil {
			return nil
		}
		if !errors.Is(err, errSendAgain) {
			return r.failure(err)
		}
	}
}

// awaitEarlierCall keeps a write that an earlier call left in doubt from undoing this one.
func (r *writeRun[T]) awaitEarlierCall(ctx context.Context) error {
	isFinal := r.Kind == Delete && r.Guarded
	if r.Send == nil || isFinal {
		return nil
	}
	return r.History.AwaitDoubt(ctx, r.Poll, r.Read)
}

// readNewObjectBeforeDelete reads an object that this client has made and never
// seen. If the read shows it, a 404 after the delete is news, and need not be waited on.
func (r *writeRun[T]) readNewObjectBeforeDelete(ctx context.Context) {
	if r.Kind == Delete && r.History.Memory.neverVisible(r.History.Key) {
		_, _ = r.read(ctx) // A failure only makes the confirmation slower.
	}
}

// sendUntilAdmitted sends the write, and again for as long as Resend names its refusal.
func (r *writeRun[T]) sendUntilAdmitted(ctx context.Context) {
	r.sends++
	pauses := r.Poll.pauses()
	timeout := cmp.Or(r.ResendTimeout, r.Poll.Timeout)
	start := time.Now()
	for attempts := 1; ; attempts++ {
		r.sendOnce(ctx)
		if r.answer != answerRefused || r.Resend == nil || !r.Resend(r.sendErr) {
			return
		}
		pause := max(pauses.next(), pauseAskedBy(r.sendErr))
		timedOut := timeout != NoTimeout && time.Since(start)+pause > timeout
		if !timedOut {
			sleep(ctx, pause)
		}
		if timedOut || ctx.Err() != nil {
			gaveUp := &NotConvergedError{Wanted: r.Want, Refusals: attempts, Elapsed: time.Since(start), Err: r.sendErr}
			if ctx.Err() != nil {
				gaveUp.Context = contextError(ctx)
			}
			r.sendErr = gaveUp
			return
		}
	}
}

func (r *writeRun[T]) sendOnce(ctx context.Context) {
	sentAt := time.Now()
	sendContext := ctx
	if r.doubt == nil && !r.Guarded {
		sendContext = sendmode.Once(ctx)
	}
	sent, wire, err := traceWrite(sendContext, sendOptions{repeatable: r.Repeatable || r.Guarded, isRefusal: r.Resend}, r.Send)
	r.unreported = false
	if err == nil && sent.Wait == nil {
		err = wire.unreportedFailure()
		r.unreported = err != nil
	}
	r.heldBack = r.heldBack || wire.heldBack()
	inDoubt := countAttemptsInDoubt(sent, wire, err)
	if inDoubt > 0 {
		r.attemptsInDoubt += inDoubt
		r.noteDoubt(sentAt, errEarlierAttempt)
	}
	r.answer = answerAccepted
	if err == nil && sent.Wait != nil {
		r.answer = answerFinished
		err = hideNotFound(sent.Wait(ctx))
	}
	r.sendErr, r.answerAt = err, time.Now()

	mayHaveLanded := err == nil || inDoubt > 0 || errors.Is(err, ErrOutcomeUnknown)
	wasGone := r.Kind == Delete && errors.Is(err, ErrNotFound) && r.lag.WrittenAt.IsZero()
	if !r.accepted && (mayHaveLanded || wasGone) {
		r.lag = Lag{WrittenAt: r.answerAt}
	}

	switch {
	case err == nil:
		r.accepted = true
	case errors.Is(err, ErrOutcomeUnknown):
		r.answer = answerUnknown
		r.noteDoubt(sentAt, err)
	case errors.Is(err, ErrNotFound) && r.Kind == Delete && r.accepted:
		r.answer, r.sendErr = answerAccepted, nil // The earlier send has worked, and it is the reads that are behind.
	case errors.Is(err, ErrNotFound) && r.Kind != Create:
		r.answer = answerNotFound
	default:
		r.answer = answerRefused
	}
}

// countAttemptsInDoubt returns how many attempts of one send may still land. Only "one" is exact.
func countAttemptsInDoubt(sent Sent, wire *wireTrace, err error) int {
	count := wire.attemptsInDoubt()
	if doubt, ok := errors.AsType[*OutcomeUnknownError](err); ok && doubt.repeated {
		return max(count, 2)
	}
	if sent.InDoubt || errors.Is(err, ErrOutcomeUnknown) {
		return max(count, 1)
	}
	return count
}

var errEarlierAttempt = errors.New("an attempt failed and may still take effect")

func (r *writeRun[T]) noteDoubt(sentAt time.Time, err error) {
	r.doubt = &OutcomeUnknownError{SentAt: sentAt, Err: err}
	r.doubtAt = time.Now()
	if direct, ok := err.(*OutcomeUnknownError); ok { //nolint:errorlint // A wrapped one keeps its wrapper's text.
		*r.doubt = *direct
	}
}

// mayHaveSucceededAnyway reports whether a refusal can be the work of an earlier attempt of the same write, or harmless.
func (r *writeRun[T]) mayHaveSucceededAnyway() bool {
	return r.doubt != nil || r.accepted || r.unreported
}

// failure gives the call's error its shape. readErr is why the reads ended, and is nil if none was made.
func (r *writeRun[T]) failure(readErr error) error {
	if verdict, ok := errors.AsType[checkFailure](readErr); ok {
		return verdict.error
	}
	switch {
	case r.gone && errors.Is(readErr, ErrNotFound), errors.Is(readErr, errUndone):
		return readErr
	case r.doubt != nil && (r.sendErr != nil || r.doubtIsOpen()):
		doubt := *r.doubt
		doubt.FailedAt, doubt.Search = r.doubtAt, readErr
		if r.sendErr != nil && r.answer != answerUnknown {
			doubt.Err = r.sendErr
		}
		return hideNotFound(&doubt)
	case r.sendErr != nil && readErr != nil && !errors.Is(readErr, errNoEffect):
		return hideNotFound(errors.Join(r.sendErr, readErr))
	case r.sendErr != nil:
		return hideNotFound(r.sendErr)
	}
	return hideNotFound(readErr)
}

// remember brings the object's history up to date with the call's result.
func (r *writeRun[T]) remember(err error) {
	history := r.History
	mayHaveWritten := r.accepted || r.doubt != nil
	if r.Kind == Create && (r.accepted || err == nil) {
		history.Memory.noteRead(history.Key, missingState)
	}
	if errors.Is(err, ErrOutcomeUnknown) && r.doubt != nil {
		history.Memory.noteDoubt(history.Key, r.doubtAt, r.isOnlyAttempt())
	}
	switch {
	case err == nil && r.gone:
		history.NoteDelete()
	case err == nil && r.Kind == Update && r.Send == nil:
		history.NoteRead(r.last)
	case err == nil:
		history.NoteWrite(r.last)
	case errors.Is(err, errUndone):
		history.Forget()
	case r.gone:
		history.Memory.noteRead(history.Key, missingState)
	case mayHaveWritten && r.Kind == Create:
		history.NoteCreate()
	case mayHaveWritten:
		history.NoteUnconfirmedWrite()
	}
	if err == nil && !r.lag.WrittenAt.IsZero() && !r.lag.StaleAt.IsZero() {
		history.Memory.noteOutlasted(history.Key)
	}
}
