package resilient

import "context"

// History is one object's entry in a [Memory]. [Ensure] and
// [History.ReadConsistent] keep it up to date, which is all that most users need. Its
// Note, IsStale and AwaitDoubt methods serve steady's own clients, whose workflows
// have several steps. They are exported only because those clients are other packages.
// The zero History remembers nothing.
type History[T any] struct {
	Memory *Memory
	// Key names the object within the Memory. [CreateOnce] records a new object under its id.
	Key string
	// State sums up what writes can change, or returns the object's version. Leave
	// out what changes on its own, such as a status. If State is nil, only the
	// object's existence is remembered.
	State func(T) string
	// Versioned says that State never returns to an earlier value, as is true of a revision number.
	Versioned bool
}

// ReadConsistent is [ReadConsistent] for an object with a history. It also reads
// on while the answer is older than what this client has written. If same is
// nil, two reads agree when they have the same State. Once two have disagreed, ten more must agree.
func (h History[T]) ReadConsistent(ctx context.Context, p PollPolicy, read func(context.Context) (T, error), same func(a, b T) bool) (T, error) {
	if same == nil && h.State != nil {
		same = func(a, b T) bool { return h.State(a) == h.State(b) }
	}
	return readConsistent(ctx, p, h, read, same)
}

// IsStale reports whether v may be older than what this client has written.
func (h History[T]) IsStale(v T) bool {
	return h.Memory != nil && h.Memory.isStale(h.Key, h.fingerprint(v))
}

// IsStaleNotFound reports whether a 404 may be older than what this client has written.
func (h History[T]) IsStaleNotFound() bool { return h.Memory.isStale(h.Key, missingState) }

// NoteRead records a read that the caller believes, such as the one that it plans from.
func (h History[T]) NoteRead(v T) { h.Memory.noteRead(h.Key, h.fingerprint(v)) }

// NoteWrite records that the caller's write has left the object as v. The state before it becomes stale.
func (h History[T]) NoteWrite(v T) { h.Memory.noteWrite(h.Key, h.fingerprint(v)) }

// NoteUnconfirmedWrite records a write that has probably changed the object, to
// a state that is not known. The state before it becomes stale.
func (h History[T]) NoteUnconfirmedWrite() { h.Memory.noteWrite(h.Key, unknownState) }

// NoteCreate records that the caller has made the object. A 404 for it becomes stale.
func (h History[T]) NoteCreate() { h.Memory.noteCreate(h.Key) }

// NoteDelete records that the caller has deleted the object. A read that shows it becomes stale.
func (h History[T]) NoteDelete() { h.Memory.noteWrite(h.Key, missingState) }

func (h History[T]) fingerprint(v T) fingerprint {
	if h.Memory == nil || h.State == nil {
		return fingerprintOf("")
	}
	return fingerprintOf(h.State(v))
}

// Forget drops what is known of the object. Call it after a write whose effect is
// not known, and which may have taken the object back to an earlier state.
func (h History[T]) Forget() { h.Memory.forget(h.Key) }
