package rest

import (
	"fmt"
	"slices"
	"strings"
)

// CheckSubject refuses a reply about another object than the one that was asked for,
// such as a cache with a wrong key gives. names are those that the reply gives its
// object: an id, and a name if the route takes that too. Letter case means nothing.
//
// Call it from the check of [DoChecked] or [Reader], which makes the error an ErrBadReply.
func CheckSubject(asked string, names ...string) error {
	if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, asked) }) {
		return nil
	}
	return fmt.Errorf("it describes another object than %.80q", asked)
}

// About returns a check that runs accept, and then [CheckSubject] with the id that the reply holds.
func About[T any](asked string, id func(*T) string, accept func(*T) error) func(*T) error {
	return func(v *T) error {
		if err := accept(v); err != nil {
			return err
		}
		return CheckSubject(asked, id(v))
	}
}
