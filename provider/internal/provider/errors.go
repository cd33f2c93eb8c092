package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/steady-sdk/steady"
)

// orImport adds the way out to the error of a create that has met an object with this id.
func orImport(err error, id string) error {
	if errors.Is(err, steady.ErrConflict) {
		return fmt.Errorf("%w\n\nIf it is yours, import it with the id %s", err, id)
	}
	return err
}

// mayHaveAttached reports whether an attachment whose create has failed must be stored, so that a destroy can remove it.
func mayHaveAttached(err error) bool {
	return errors.Is(err, steady.ErrOutcomeUnknown) || errors.Is(err, context.Canceled)
}

// faultsIn returns the errors of type E among those that a Validate method has joined.
func faultsIn[E error](err error) []E {
	all := []error{err}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		all = joined.Unwrap()
	}
	var faults []E
	for _, one := range all {
		if fault, ok := errors.AsType[E](one); ok {
			faults = append(faults, fault)
		}
	}
	return faults
}
