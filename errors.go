package steady

import (
	"errors"
	"fmt"
	"strings"

	"github.com/steady-sdk/steady/internal/parallel"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// Classes of failure, for [errors.Is]. They are those of package resilient, so
// one check serves every client of this module.
var (
	// ErrNotFound means that the subject of the call is gone. From a workflow
	// it is never about something else that the call mentions, such as a VLAN.
	ErrNotFound = resilient.ErrNotFound
	// ErrRateLimited means that the server asked for a longer pause than the call could afford.
	ErrRateLimited = resilient.ErrRateLimited
	// ErrOutcomeUnknown means that a write may or may not have taken effect.
	ErrOutcomeUnknown = resilient.ErrOutcomeUnknown
	// ErrNotConverged means that the wanted state was not read back in time.
	ErrNotConverged = resilient.ErrNotConverged
	// ErrConflict means that another writer is in the way.
	ErrConflict = resilient.ErrConflict
	// ErrInvalid means that the call was refused before any write.
	ErrInvalid = resilient.ErrInvalid
	// ErrBadReply means that the server's answer was unusable.
	ErrBadReply = resilient.ErrBadReply
)

// Failures of the Metal API, for [errors.Is].
var (
	// ErrProvisionFailed means that a device failed or vanished while it was being waited for.
	ErrProvisionFailed = errors.New("provisioning failed")
	// ErrNoCapacity means that a create was refused because the metro has no such server.
	ErrNoCapacity = errors.New("no capacity")
	// ErrBatchFailed means that the API accepted a VLAN batch and then failed it.
	ErrBatchFailed = errors.New("VLAN batch failed")
	// ErrSkipped is the result of a device that [DeviceService.ConvertFleet] did not start on.
	ErrSkipped = parallel.ErrSkipped
)

// Details of a failure. Use a pointer to each with [errors.As].
type (
	// APIError is a reply whose status is not 2xx.
	APIError = resilient.APIError
	// ValidationError names the input that was refused.
	ValidationError = resilient.ValidationError
	// NotConvergedError says what a wait wanted and what it saw last.
	NotConvergedError = resilient.NotConvergedError
	// OutcomeUnknownError holds the key with which a later call adopts a created object.
	OutcomeUnknownError = resilient.OutcomeUnknownError
	// DuplicateError lists the objects that share one create key.
	DuplicateError = resilient.DuplicateError
)

// AmbiguousNameError reports that several objects have the name that was given
// in place of an id. It matches [ErrInvalid].
type AmbiguousNameError struct {
	Kind string // It says what was looked for, such as "device".
	Name string
	// Candidates has a line for each object, with its id and what tells it from the others.
	Candidates []string
}

func (e *AmbiguousNameError) Error() string {
	const maxShown = 20
	var shown []string
	for _, candidate := range e.Candidates[:min(len(e.Candidates), maxShown)] {
		shown = append(shown, rest.Printable(candidate))
	}
	if hidden := len(e.Candidates) - len(shown); hidden > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", hidden))
	}
	return fmt.Sprintf("%s %q is ambiguous, so give the id of one of these: %s", e.Kind, e.Name, strings.Join(shown, "; "))
}

// Is reports whether target is [ErrInvalid].
func (e *AmbiguousNameError) Is(target error) bool { return target == ErrInvalid }

// onlyMatch returns the one Metal object that a name stands for.
func onlyMatch[T any](found []*T, kind, name string, describe func(*T) string) (*T, error) {
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("%s %q: %w in the project", kind, name, ErrNotFound)
	case 1:
		return found[0], nil
	}
	ambiguous := &AmbiguousNameError{Kind: kind, Name: name}
	for _, candidate := range found {
		ambiguous.Candidates = append(ambiguous.Candidates, describe(candidate))
	}
	return nil, ambiguous
}
