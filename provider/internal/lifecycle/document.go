package lifecycle

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/steady-sdk/steady/drift"
)

// Decode is json.Unmarshal for a decoded document, and refuses to drop a field.
func Decode(doc, dst any) error {
	text, err := json.Marshal(doc)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	decoder.DisallowUnknownFields()
	return decoder.Decode(dst)
}

// overlay returns current with the fields that the resource manages as the plan has them.
func (p Plan[T]) overlay(current T) (T, error) {
	var want T
	doc, err := drift.Document(current)
	if err != nil {
		return want, err
	}
	object, isObject := doc.(map[string]any)
	if !isObject {
		return want, fmt.Errorf("the observed %T is not a JSON object", current)
	}
	err = Decode(withFields(object, p.Document, p.Managed), &want)
	return want, err
}

// Field is a place in the API's document.
type Field struct {
	Path []string
	// Fields, if there are any, are the managed parts of an object in that place. An update keeps its other parts.
	Fields []Field
}

// withFields returns a copy of object that has in each place what source has there, which may be nothing.
func withFields(object, source map[string]any, fields []Field) map[string]any {
	for _, field := range fields {
		object = withField(object, source, field)
	}
	return object
}

func withField(object, source map[string]any, field Field) map[string]any {
	name, below := field.Path[0], field.Path[1:]
	changed := map[string]any{}
	maps.Copy(changed, object)
	inner, hasInner := object[name].(map[string]any)
	innerSource, _ := source[name].(map[string]any)
	switch {
	case len(below) > 0 && (hasInner || innerSource != nil):
		changed[name] = withField(inner, innerSource, Field{Path: below, Fields: field.Fields})
	case len(field.Fields) > 0 && innerSource != nil:
		changed[name] = withFields(inner, innerSource, field.Fields)
	case source[name] == nil:
		delete(changed, name)
	default:
		changed[name] = source[name]
	}
	return changed
}

// IsEmpty reports whether an API may leave the value out.
func IsEmpty(v any) bool {
	switch v := v.(type) {
	case []any:
		return len(v) == 0
	case map[string]any:
		return len(v) == 0
	}
	return v == nil || v == ""
}
