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
	for _, path := range p.Managed {
		object = withField(object, p.Document, path)
	}
	err = Decode(object, &want)
	return want, err
}

// withField returns a copy of object that has at a path what source has there, which may be nothing.
func withField(object, source map[string]any, path []string) map[string]any {
	name := path[0]
	changed := map[string]any{}
	maps.Copy(changed, object)
	inner, hasInner := object[name].(map[string]any)
	innerSource, _ := source[name].(map[string]any)
	switch {
	case len(path) > 1 && (hasInner || innerSource != nil):
		changed[name] = withField(inner, innerSource, path[1:])
	case source[name] == nil:
		delete(changed, name)
	default:
		changed[name] = source[name]
	}
	return changed
}
