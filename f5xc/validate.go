package f5xc

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// ErrUnknownField marks a fault from [Schema.Validate] that may be none: the
// field is either misspelt, or newer than this package's copy of the schema.
var ErrUnknownField = errors.New("the schema has no such field")

// Validate checks a value against the schema, and makes no request. It checks names,
// types, required fields, choices, enums, and the limits of numbers and lists, but
// not the formats of strings. The value is anything that [drift.Document] takes.
// Parts that are [drift.Unknown] pass, as do the fields that the server fills in.
//
// The error joins one [*drift.PathError] for each fault. Each of them matches
// either [resilient.ErrInvalid] or [ErrUnknownField].
func (s *Schema) Validate(value any) error {
	doc, err := drift.Document(value)
	if err != nil {
		return &drift.PathError{Err: invalidError(err.Error())}
	}
	var v validator
	if s == LoadBalancerSchema() {
		v.statusFields = table().status[loadBalancers]
	}
	v.checkField(s, doc, nil)
	return errors.Join(v.faults...)
}

// invalidError matches [resilient.ErrInvalid], without repeating its text.
type invalidError string

func (e invalidError) Error() string { return string(e) }

func (e invalidError) Is(target error) bool { return target == resilient.ErrInvalid }

type validator struct {
	statusFields []string
	faults       []error
}

func (v *validator) fail(path drift.Path, format string, args ...any) {
	v.faults = append(v.faults, &drift.PathError{Path: path, Err: invalidError(fmt.Sprintf(format, args...))})
}

func (v *validator) checkField(s *Schema, value any, path drift.Path) {
	if value == nil || value == drift.Unknown {
		return
	}
	if !s.list {
		v.checkValue(s, value, path)
		return
	}
	list, ok := value.([]any)
	if !ok {
		v.fail(path, "it must be a list")
	}
	if s.maxItems > 0 && int64(len(list)) > s.maxItems {
		v.fail(path, "it has %d items, and the limit is %d", len(list), s.maxItems)
	}
	for i, element := range list {
		if element != drift.Unknown {
			v.checkValue(s, element, childPath(path, strconv.Itoa(i)))
		}
	}
}

// checkValue never quotes the value, which may be a secret.
func (v *validator) checkValue(s *Schema, value any, path drift.Path) {
	switch s.typ {
	case TypeString:
		text, ok := value.(string)
		if !ok {
			v.fail(path, "it must be a string")
		}
		if text != "" && s.enum.Values != nil && !slices.Contains(s.enum.Values, text) {
			v.fail(path, "it must be one of %s", rest.Printable(strings.Join(s.enum.Values, ", ")))
		}
	case TypeInteger:
		v.checkInteger(s, value, path)
	case TypeBoolean:
		if _, ok := value.(bool); !ok {
			v.fail(path, "it must be true or false")
		}
	case TypeMap, TypeObject, TypeMarker, TypeReference:
		object, ok := value.(map[string]any)
		switch {
		case !ok && s.typ == TypeMarker:
			v.fail(path, "it must be {}, which selects it")
		case !ok:
			v.fail(path, "it must be an object")
		case s.typ == TypeMap:
			v.checkMap(object, path)
		default:
			v.checkObject(s, object, path)
		}
	}
}

func (v *validator) checkInteger(s *Schema, value any, path drift.Path) {
	number, _ := value.(json.Number)
	n, err := number.Int64()
	switch {
	case err != nil:
		v.fail(path, "it must be a whole number")
	case n != 0 && n < s.min: // The API takes 0 as unset.
		v.fail(path, "it must be at least %d", s.min)
	case s.max > 0 && n > s.max:
		v.fail(path, "it must be at most %d", s.max)
	}
}

func (v *validator) checkMap(object map[string]any, path drift.Path) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		v.checkField(&Schema{typ: TypeString}, object[key], childPath(path, key))
	}
}

func (v *validator) checkObject(s *Schema, object map[string]any, path drift.Path) {
	for _, name := range slices.Sorted(maps.Keys(object)) {
		switch {
		case s.fields[name] != nil || object[name] == nil:
		case s.typ == TypeReference && (name == "kind" || name == "uid"):
		case len(path) == 0 && slices.Contains(v.statusFields, name):
		default:
			v.faults = append(v.faults, &drift.PathError{Path: childPath(path, name), Err: ErrUnknownField})
		}
	}
	for _, name := range s.Fields() {
		field := s.fields[name]
		if field.required && isMissing(object[name]) {
			v.fail(childPath(path, name), "it is required")
		}
		chosen := slices.DeleteFunc(field.chosen(object), func(member string) bool { return object[member] == drift.Unknown })
		if len(chosen) > 1 && chosen[0] == name {
			v.fail(childPath(path, name), "%s", excludes(chosen))
		}
		v.checkField(field, object[name], childPath(path, name))
	}
}

func isMissing(v any) bool {
	list, isList := v.([]any)
	return v == nil || v == "" || (isList && len(list) == 0)
}

func excludes(members []string) string {
	return "only one of " + strings.Join(members, " and ") + " can be set"
}
