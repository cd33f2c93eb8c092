package resilient

import "errors"

// notFoundRule decides when a 404 means that an object is gone. It takes two
// reads more than Confirmations, with pauses between them, because a new object
// shows up late. It never holds for an object that this client has just made.
// That a 404 counts only in the API's own error shape is up to [APIError.Is].
type notFoundRule struct {
	memory        *Memory
	key           string
	confirmations int
	inARow        int
}

// count takes the error of each read, and reports whether the object is now known to be gone.
func (r *notFoundRule) count(err error) bool {
	if !errors.Is(err, ErrNotFound) || r.memory.isStale(r.key, missingState) {
		r.inARow = 0
		return false
	}
	r.inARow++
	return r.inARow >= r.confirmations+2
}

// lastedUntilTimeout reports whether the object was missing for as long as the caller's policy let it wait.
func (r *notFoundRule) lastedUntilTimeout(gaveUp *NotConvergedError) bool {
	return gaveUp.Context == nil && errors.Is(gaveUp.Err, ErrNotFound) && r.inARow >= r.confirmations
}

// HideNotFound keeps err from matching [ErrNotFound], and changes nothing else.
// Use it for a 404 about anything but the subject of a call, because Terraform
// providers drop an object from their state on ErrNotFound. It also works on
// an SDK's own error, which a helper would otherwise match with the 404 behind it.
func HideNotFound(err error) error {
	if err == nil {
		return nil
	}
	return hiddenNotFound{err}
}

// hideNotFound is [HideNotFound] for an error that a helper has already explained. It keeps any other error's type.
func hideNotFound(err error) error {
	if !errors.Is(err, ErrNotFound) {
		return err
	}
	return hiddenNotFound{err}
}

type hiddenNotFound struct{ err error }

func (e hiddenNotFound) Error() string      { return e.err.Error() }
func (e hiddenNotFound) As(target any) bool { return errors.As(e.err, target) }
func (e hiddenNotFound) Is(target error) bool {
	return target != ErrNotFound && errors.Is(e.err, target)
}
