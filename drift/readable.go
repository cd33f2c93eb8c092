package drift

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"unicode/utf8"
)

var errNotUTF8 = errors.New("it holds text that is not UTF-8, which JSON cannot carry")

// holder is a type of this package that encodes as the value inside it.
type holder interface{ held() any }

var (
	holderType        = reflect.TypeFor[holder]()
	jsonMarshalerType = reflect.TypeFor[json.Marshaler]()
	textMarshalerType = reflect.TypeFor[encoding.TextMarshaler]()
)

// checkReadable refuses a value of which encoding/json loses a part in silence.
// Two different values would then compare as equal. v must have been encoded
// without an error, so that it has no cycle.
func checkReadable(v reflect.Value) error {
	switch v.Kind() {
	case reflect.Invalid:
		return nil
	case reflect.Pointer, reflect.Interface:
		return checkReadable(v.Elem())
	}
	if v.Type().Implements(holderType) && v.CanInterface() {
		return checkReadable(reflect.ValueOf(v.Interface().(holder).held()))
	}
	if encodesItself(v) {
		return nil
	}
	switch v.Kind() {
	case reflect.String:
		if !utf8.ValidString(v.String()) {
			return errNotUTF8
		}
	case reflect.Slice, reflect.Array:
		return checkElements(v)
	case reflect.Map:
		for key, child := range v.Seq2() {
			if err := errors.Join(checkReadable(key), checkReadable(child)); err != nil {
				return err
			}
		}
	case reflect.Struct:
		return checkFields(v)
	}
	return nil
}

func encodesItself(v reflect.Value) bool {
	t := v.Type()
	if v.CanAddr() {
		t = reflect.PointerTo(t)
	}
	return t.Implements(jsonMarshalerType) || t.Implements(textMarshalerType)
}

func checkElements(list reflect.Value) error {
	if list.Type().Elem().Kind() == reflect.Uint8 {
		return nil // Bytes encode as base64.
	}
	for i := range list.Len() {
		if err := checkReadable(list.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func checkFields(v reflect.Value) error {
	visible := 0
	for i := range v.NumField() {
		field := v.Type().Field(i)
		if !field.IsExported() && !field.Anonymous {
			continue
		}
		var err error
		if field.Tag.Get("json") != "-" {
			err = checkReadable(v.Field(i))
		}
		if opaque, ok := errors.AsType[opaqueError](err); ok && field.Anonymous && opaque.Type == field.Type {
			continue // An embedded mutex, say, is not part of the value.
		}
		if err != nil {
			return err
		}
		visible++
	}
	if visible == 0 && v.Type().Size() > 0 {
		return opaqueError{v.Type()}
	}
	return nil
}

type opaqueError struct{ reflect.Type }

func (e opaqueError) Error() string {
	return fmt.Sprintf("type %s has only unexported fields, so it cannot be compared: convert it, or give it a MarshalJSON method", e.Type)
}
