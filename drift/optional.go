package drift

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
)

// Optional is a value that may be absent, null or set. The zero Optional is
// absent, so a set 0, false or "" is never mistaken for "not given".
//
// Use it as a struct field by value, tagged omitzero:
//
//	ICMPType drift.Optional[int] `json:"icmpType,omitzero"`
//
// Without omitzero, encoding/json has no way to leave the field out and writes
// null. Optionals of a comparable type can be compared with ==.
type Optional[T any] struct {
	value    T
	presence presence
}

type presence uint8

const (
	presenceAbsent presence = iota
	presenceNull
	presenceSet
)

// Some returns an Optional that holds v.
func Some[T any](v T) Optional[T] { return Optional[T]{value: v, presence: presenceSet} }

// Null returns an Optional that is explicitly null. In a patch it clears the field.
func Null[T any]() Optional[T] { return Optional[T]{presence: presenceNull} }

// FromPtr returns Some(*p), or an absent Optional if p is nil. Follow it with
// [Optional.OrNull] where nil should clear the field.
func FromPtr[T any](p *T) Optional[T] {
	if p == nil {
		return Optional[T]{}
	}
	return Some(*p)
}

// Get returns the value and whether there is one. Absent and null have none.
func (o Optional[T]) Get() (T, bool) { return o.value, o.IsSet() }

// Or returns the value, or fallback if o is absent or null.
func (o Optional[T]) Or(fallback T) T {
	if o.IsSet() {
		return o.value
	}
	return fallback
}

// OrNull returns o if it holds a value, and null otherwise.
func (o Optional[T]) OrNull() Optional[T] {
	if o.IsSet() {
		return o
	}
	return Null[T]()
}

// Ptr returns a pointer to a copy of the value, or nil if o is absent or null.
func (o Optional[T]) Ptr() *T {
	if !o.IsSet() {
		return nil
	}
	return &o.value
}

// IsZero reports whether o is absent. It is false for Some(0) and for null.
func (o Optional[T]) IsZero() bool { return o.presence == presenceAbsent }

// IsNull reports whether o is explicitly null.
func (o Optional[T]) IsNull() bool { return o.presence == presenceNull }

// IsSet reports whether o holds a value.
func (o Optional[T]) IsSet() bool { return o.presence == presenceSet }

// Equal reports whether both are absent, both are null, or both hold deeply
// equal values.
func (o Optional[T]) Equal(other Optional[T]) bool {
	return o.presence == other.presence && reflect.DeepEqual(o.value, other.value)
}

// String returns "<absent>", "<null>" or the value as fmt prints it.
func (o Optional[T]) String() string {
	switch o.presence {
	case presenceAbsent:
		return "<absent>"
	case presenceNull:
		return "<null>"
	default:
		return fmt.Sprint(o.value)
	}
}

// Format applies the verb to the value, so that %d and %q work as they do on
// a T. Absent and null print as in [Optional.String], and %#v prints Go syntax.
func (o Optional[T]) Format(f fmt.State, verb rune) {
	var text string
	switch goSyntax := verb == 'v' && f.Flag('#'); {
	case goSyntax && o.IsSet():
		text = fmt.Sprintf("drift.Some[%v](%#v)", reflect.TypeFor[T](), o.value)
	case goSyntax && o.IsNull():
		text = fmt.Sprintf("drift.Null[%v]()", reflect.TypeFor[T]())
	case goSyntax:
		text = fmt.Sprintf("drift.Optional[%v]{}", reflect.TypeFor[T]())
	case o.IsSet() && verb != 's':
		text = fmt.Sprintf(fmt.FormatString(f, verb), o.value)
	default:
		text = fmt.Sprintf(fmt.FormatString(f, 's'), o.String())
	}
	_, _ = f.Write([]byte(text))
}

// MarshalJSON encodes the value, or null if there is none.
func (o Optional[T]) MarshalJSON() ([]byte, error) {
	if !o.IsSet() {
		return []byte("null"), nil
	}
	return json.Marshal(&o.value)
}

// UnmarshalJSON decodes null or a value. A key missing from the document never
// reaches it, so that field stays absent. Numbers decoded into an interface
// are json.Number, which keeps them exact.
func (o *Optional[T]) UnmarshalJSON(data []byte) error {
	if string(bytes.TrimSpace(data)) == "null" {
		*o = Null[T]()
		return nil
	}
	var v T
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	if err := dec.Decode(&v); err != nil {
		return err
	}
	*o = Some(v)
	return nil
}

func (o Optional[T]) held() any {
	if !o.IsSet() {
		return nil
	}
	return o.value
}
