package lifecycle

import (
	"context"
	"fmt"
	"strings"

	"github.com/steady-sdk/steady/resilient"
)

// Differences names the attributes in which an object differs from the plan, by the resource's drift rules.
type Differences[T any] func(ctx context.Context, object T) ([]string, error)

// MismatchError is a write that did not read back as planned. It holds no value, since one may be sensitive.
type MismatchError struct {
	// Attributes are dotted names, such as "rule.port".
	Attributes []string
	Err        error
}

func (e *MismatchError) Error() string {
	return fmt.Sprintf("the object does not read back as planned, and differs in %s: %v", strings.Join(e.Attributes, ", "), e.Err)
}

func (e *MismatchError) Unwrap() error { return e.Err }

// Root returns the top-level attribute that holds the first difference.
func (e *MismatchError) Root() string {
	name, _, _ := strings.Cut(e.Attributes[0], ".")
	return name
}

// Confirm is [resilient.Ensure] for a write that is done when nothing differs.
// If the last read still differed, the error is a [*MismatchError].
func Confirm[T any](ctx context.Context, write resilient.Write[T], differences Differences[T]) (T, error) {
	var differing []string
	write.Check = func(object T) (resilient.Progress, error) {
		var err error
		differing, err = differences(ctx, object)
		return resilient.DoneIf(len(differing) == 0), err
	}
	// Without this, an object that has a String method would be printed.
	write.Describe = func(T) string { return "" }
	object, err := resilient.Ensure(ctx, write)
	if err != nil && len(differing) > 0 && !IsGone(err) {
		return object, &MismatchError{Attributes: differing, Err: err}
	}
	return object, err
}
