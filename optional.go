package steady

import (
	"github.com/steady-sdk/steady/drift"
)

// Optional is a value that is absent (the zero Optional), null or set. The three
// stay apart through JSON, printing and ==, so 0 is never mistaken for "not given".
type Optional[T any] = drift.Optional[T]

// Some returns an Optional that holds v, even if v is 0 or "".
func Some[T any](v T) Optional[T] { return drift.Some(v) }

// Null returns an Optional that is explicitly null. In a patch it clears the field.
func Null[T any]() Optional[T] { return drift.Null[T]() }
