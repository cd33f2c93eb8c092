package resilient

import (
	"context"
	"time"
)

// Write describes a write and how to see its effect. See [Ensure].
type Write[T any] struct {
	// Kind says what a missing object means. The default is [Update].
	Kind WriteKind
	// Send sends the write. It may be called again: see Repeatable and Resend.
	// If it is nil, Ensure only waits for the effect of a write sent earlier.
	// Unless it sends through a [Transport] with the context that it is given, its
	// failure leaves the outcome unknown: see [Transport.Bind] and [Rejected].
	Send func(ctx context.Context) (Sent, error)
	// FinishedAt may be set if Send is nil. It is when the API finished that earlier
	// write, so a later read that does not show it is stale, and not just early.
	FinishedAt time.Time
	// Read returns the object, bypassing caches where it can. If the object is
	// missing, it returns a nil pointer or an error that matches [ErrNotFound]. An SDK
	// that sends its requests through a [Transport] may return its own error.
	Read func(ctx context.Context) (T, error)
	// Check says how far the write has come in an object that was read. An error
	// means that the write has failed for good. Only a [Delete] may leave Check nil.
	Check func(T) (Progress, error)

	// Repeatable says that sending the write twice is harmless. Ensure then sends
	// it again when five polls have shown no sign of it, or 30 seconds if it is in doubt.
	Repeatable bool
	// Guarded says that once one attempt has taken effect, no other can: the write
	// carries a version or a request id, or it deletes an id that is never used again.
	// Ensure then need not wait for an attempt in doubt.
	Guarded bool
	// MayBeNoOp says that the object may show the goal before the write. A read that
	// shows it is then no proof that an attempt in doubt has landed.
	MayBeNoOp bool
	// Resend reports whether an error from Send or Sent.Wait is a refusal that had
	// no effect and will pass, such as "the node is locked". Ensure then pauses and
	// sends again, for up to ResendTimeout. The default for that is Poll.Timeout.
	Resend        func(error) bool
	ResendTimeout time.Duration

	// Poll paces the reads, and states the API's two timing bounds.
	Poll PollPolicy
	// History, if it is set, keeps a stale read from passing for the write's effect.
	History History[T]

	// Want names the effect in an error, as in "the new hostname".
	Want string
	// Describe words the last read in an error. It must leave out secrets.
	Describe func(T) string
}

// WriteKind says whether a write changes, makes or removes its object.
type WriteKind int

// The kinds of write.
const (
	// Update changes an object. If the object is gone, the error matches [ErrNotFound].
	Update WriteKind = iota
	// Create makes an object whose name or id is known, so Read can wait for it.
	// For an object that the server names, use [CreateOnce].
	Create
	// Delete removes an object. It is done when the object is missing.
	Delete
)

// Progress is what one read says about a write.
type Progress int

// The answers of [Write.Check].
const (
	// NotYet means that the read shows no sign of the write. It counts as lag: see [Memory.Outlast].
	NotYet Progress = iota
	// InProgress means that the server is at work, so the write is not sent again.
	InProgress
	// Done means that the read shows the wanted state.
	Done
)

// DoneIf returns [Done] if shown is true, and [NotYet] otherwise.
func DoneIf(shown bool) Progress {
	if shown {
		return Done
	}
	return NotYet
}

// Sent is what [Write.Send] knows of a write that the API accepted. The zero value suits most writes.
type Sent struct {
	// InDoubt says that an earlier attempt failed and may still land. Ensure
	// learns this by itself from a [Transport].
	InDoubt bool
	// Wait waits for the server's job, if there is one: see [WaitForJob]. If it
	// cannot see the job's end, its error must match [ErrOutcomeUnknown].
	Wait func(ctx context.Context) error
}

// Ensure sends a write, waits for the server's job, and returns the object once
// Poll.Confirmations reads in a row show the write's effect. After a [Delete] it
// returns the zero value. Beside an error it returns the last object that it read.
//
// A write whose outcome is unknown counts as a success if its effect shows. It is
// sent again only if it is Repeatable, or if it provably had no effect. That proof
// needs both Poll.MaxWriteDelay and Poll.MaxStaleness. After a job that has
// finished, MaxStaleness is enough. One call sends a write at most six times, not
// counting the refusals that Resend names.
//
// No failed attempt can land after Ensure has returned nil. Unless the write is
// Guarded, or its only attempt was seen to land, Ensure waits out
// [PollPolicy.WriteDelay]. If reads have lagged, it also waits until another process
// would read the write: see [Memory.Outlast]. Neither wait counts against Poll.Timeout.
//
// The error is one of these:
//   - the error of Send, Wait or Check, if the write has certainly failed;
//   - an [*OutcomeUnknownError], if the write may still take effect;
//   - a [*NotConvergedError], if the write was accepted and did not show in time,
//     or if Resend named every refusal until ResendTimeout;
//   - one that matches [ErrConflict], if the write showed and was then undone;
//   - one that matches [ErrNotFound], if the object of an [Update] is gone.
func Ensure[T any](ctx context.Context, w Write[T]) (T, error) {
	if err := w.validate(); err != nil {
		var zero T
		return zero, err
	}
	w.Poll = w.Poll.WithDefaults()
	run := &writeRun[T]{Write: w}
	if err := run.awaitEarlierCall(ctx); err != nil {
		return run.last, err
	}
	err := run.sendAndConfirm(ctx)
	run.remember(err)
	return run.last, err
}

func (w Write[T]) validate() error {
	switch {
	case w.Kind < Update || w.Kind > Delete:
		return &ValidationError{"Write", "Kind must be Update, Create or Delete"}
	case w.Read == nil:
		return &ValidationError{"Write", "Read is required"}
	case w.Check == nil && w.Kind != Delete:
		return &ValidationError{"Write", "Check is required, except for a Delete"}
	case w.ResendTimeout < NoTimeout:
		return &ValidationError{"Write", "ResendTimeout is negative"}
	}
	return w.Poll.Validate()
}
