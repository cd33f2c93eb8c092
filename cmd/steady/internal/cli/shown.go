package cli

import (
	"errors"
	"fmt"

	"github.com/steady-sdk/steady"
)

// The SDK plans afresh when it applies. This file holds that plan to the one that was shown.

// unshownError is an effect that nobody confirmed.
type unshownError struct{ effect string }

func (e unshownError) Error() string {
	return fmt.Sprintf("it has changed since the plan was shown, and would now also need this: %s", e.effect)
}

func (unshownError) Is(target error) bool { return target == steady.ErrConflict }

func isUnshown(err error) bool {
	_, ok := errors.AsType[unshownError](err)
	return ok
}

// checkShown allows fewer effects than were shown, and no others.
func checkShown(shown, now []string) error {
	allowed := map[string]bool{}
	for _, effect := range shown {
		allowed[effect] = true
	}
	for _, effect := range now {
		if !allowed[effect] {
			return unshownError{effect}
		}
	}
	return nil
}
