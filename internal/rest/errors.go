package rest

import (
	"errors"

	"github.com/steady-sdk/steady/resilient"
)

// Incidental keeps err from matching [resilient.ErrNotFound], and changes
// nothing else. Use it for a 404 about anything but a workflow's own subject:
// providers drop state on ErrNotFound.
func Incidental(err error) error {
	if !errors.Is(err, resilient.ErrNotFound) {
		return err
	}
	return incidentalError{err}
}

type incidentalError struct{ err error }

func (e incidentalError) Error() string      { return e.err.Error() }
func (e incidentalError) As(target any) bool { return errors.As(e.err, target) }
func (e incidentalError) Is(target error) bool {
	return target != resilient.ErrNotFound && errors.Is(e.err, target)
}

// Wanted says, in a wait that ran out of time, what it was waiting for and, if
// seen is not empty, what it saw last. Other errors pass through.
func Wanted(err error, wanted, seen string) error {
	if gaveUp, ok := errors.AsType[*resilient.NotConvergedError](err); ok {
		gaveUp.Wanted = wanted
		if seen != "" {
			gaveUp.LastSeen = seen
		}
		gaveUp.Err = Incidental(gaveUp.Err)
	}
	return err
}

// Status returns the HTTP status in err, or 0.
func Status(err error) int {
	if api, ok := errors.AsType[*resilient.APIError](err); ok {
		return api.StatusCode
	}
	return 0
}
