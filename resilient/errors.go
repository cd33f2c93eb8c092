package resilient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// Classes of failure, for [errors.Is]. One error can be in several.
var (
	// ErrNotFound means that the subject of the call does not exist.
	ErrNotFound = errors.New("not found")
	// ErrRateLimited means that the server asked for a longer pause, or asked
	// more often, than the call could afford.
	ErrRateLimited = errors.New("rate limited")
	// ErrOutcomeUnknown means that a write may or may not have taken effect.
	ErrOutcomeUnknown = errors.New("outcome unknown")
	// ErrNotConverged means that the wanted state was not read back in time.
	ErrNotConverged = errors.New("not converged")
	// ErrConflict means that another writer is in the way.
	ErrConflict = errors.New("conflict")
	// ErrInvalid means that the input was refused before any write.
	ErrInvalid = errors.New("invalid input")
	// ErrBadReply means that the server's answer was unusable: malformed, too
	// large, or pointing at another host.
	ErrBadReply = errors.New("bad reply")
)

// ValidationError names the input that was refused. It matches [ErrInvalid].
type ValidationError struct {
	Field  string
	Reason string
}

func (e *ValidationError) Error() string { return "invalid " + e.Field + ": " + e.Reason }

// Is reports whether target is [ErrInvalid].
func (e *ValidationError) Is(target error) bool { return target == ErrInvalid }

// NotConvergedError is a wait that ran out of time. It matches
// [ErrNotConverged], unless the caller cancelled the wait.
type NotConvergedError struct {
	Wanted   string // may be empty
	LastSeen string // empty if no read succeeded, or the value has no printable form
	Reads    int
	Refusals int // of the write, if the API never admitted it
	Elapsed  time.Duration
	Err      error // of the last read or refusal, if that failed
	Context  error // of the caller's context, if that ended the wait
}

func (e *NotConvergedError) Error() string {
	var b strings.Builder
	b.WriteString("not converged")
	if e.Context != nil {
		fmt.Fprintf(&b, " (%v)", e.Context)
	}
	count, what, last := e.Reads, "reads", "last read failed"
	if e.Refusals > 0 {
		count, what, last = e.Refusals, "refusals of the write", "the last was"
	}
	fmt.Fprintf(&b, " after %d %s in %s", count, what, e.Elapsed.Round(time.Millisecond))
	if e.Wanted != "" {
		b.WriteString("; wanted " + e.Wanted)
	}
	if e.LastSeen != "" {
		b.WriteString("; last seen " + e.LastSeen)
	}
	if e.Err != nil {
		b.WriteString("; " + last + ": " + e.Err.Error())
	}
	return b.String()
}

// Is reports whether target is [ErrNotConverged].
func (e *NotConvergedError) Is(target error) bool {
	return target == ErrNotConverged && !errors.Is(e.Context, context.Canceled)
}

// Unwrap returns the last read's error and the context's.
func (e *NotConvergedError) Unwrap() []error { return nonNil(e.Err, e.Context) }

// OutcomeUnknownError is a write that may have taken effect. It matches
// [ErrOutcomeUnknown].
type OutcomeUnknownError struct {
	// Key finds the object, if the write was a create. Pass it to the same call
	// again, from any process, to adopt what the first one made. It ends with the
	// time of the doubt, which the object does not carry: see [SplitKey].
	Key    string
	SentAt time.Time
	// FailedAt is when the last attempt failed: see [PollPolicy.DoubtEnds]. If it is zero, take the present.
	FailedAt time.Time
	Err      error // why the write failed
	Search   error // why the search for its effect ended early, if it did

	repeated bool // Several attempts are in doubt, so the effect of one settles nothing.
}

func (e *OutcomeUnknownError) Error() string {
	s := fmt.Sprintf("outcome unknown: %v", e.Err)
	if e.Search != nil {
		s += fmt.Sprintf("; looking for its effect: %v", e.Search)
	}
	if e.Key != "" {
		s += fmt.Sprintf("; call again with key %q to adopt anything it made", e.Key)
	}
	return s
}

// Is reports whether target is [ErrOutcomeUnknown].
func (e *OutcomeUnknownError) Is(target error) bool { return target == ErrOutcomeUnknown }

// Unwrap returns the write's error and the search's.
func (e *OutcomeUnknownError) Unwrap() []error { return nonNil(e.Err, e.Search) }

// DuplicateError reports several objects that carry one create key. None of
// them was deleted. It matches [ErrConflict].
type DuplicateError struct {
	Key string
	IDs []string
}

func (e *DuplicateError) Error() string {
	return fmt.Sprintf("%d objects carry create key %q: %q; none was deleted", len(e.IDs), e.Key, e.IDs)
}

// Is reports whether target is [ErrConflict].
func (e *DuplicateError) Is(target error) bool { return target == ErrConflict }

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Permanent marks err as one that reading again cannot cure, so that it ends
// a [ReadUntil]. Permanent(nil) is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

// IsPermanent reports whether reading again is pointless after err: it was
// marked by [Permanent], is [ErrInvalid], or has a status below 500 other than
// 404, 408, 409, 425 and 429. A 404 can pass, since new objects show up late. So
// can a reply whose [Outcome] is not [Final].
func IsPermanent(err error) bool {
	if _, ok := errors.AsType[permanentError](err); ok || errors.Is(err, ErrInvalid) {
		return true
	}
	api, ok := errors.AsType[*APIError](err)
	if !ok {
		return false
	}
	if api.missing || (api.outcome != 0 && api.outcome != Final) {
		return false
	}
	switch api.StatusCode {
	case http.StatusNotFound, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, http.StatusTooManyRequests:
		return false
	}
	return api.StatusCode < 500
}

func nonNil(errs ...error) []error {
	var out []error
	for _, err := range errs {
		if err != nil {
			out = append(out, err)
		}
	}
	return out
}
