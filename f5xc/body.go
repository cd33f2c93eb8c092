package f5xc

import (
	"cmp"
	"maps"
	"slices"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/internal/rest"
)

// requestBody returns what to send for a plan. It refuses a spec that sets two members of one choice.
func requestBody(schema *Schema, plan drift.Plan) (map[string]any, error) {
	var body map[string]any
	if err := plan.DecodeMerged(&body); err != nil {
		return nil, rest.Invalid("spec", "%v", err)
	}
	spec, _ := body["spec"].(map[string]any)
	return body, fitToSchema(schema, spec, drift.Path{"spec"})
}

// fitToSchema changes an object into the form that the schema asks for, and keeps its meaning.
func fitToSchema(s *Schema, object map[string]any, path drift.Path) (err error) {
	if s.typ == TypeReference && !s.storesKind {
		delete(object, "kind") // Replies have it, and requests do not.
	}
	if s.name == useTLS && object[tlsConfig] == nil {
		object[tlsConfig] = map[string]any{"default_security": map[string]any{}}
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		field := cmp.Or(s.fields[name], &Schema{})
		// A write replaces the whole object, so leaving a field out clears it. A blank member would still count as chosen.
		if object[name] == nil || (field.choice != nil && object[name] == "") {
			delete(object, name)
			continue
		}
		if chosen := field.chosen(object); len(chosen) > 1 {
			return rest.Invalid(childPath(path, name).String(), "%s", excludes(chosen))
		}
		eachObject(object[name], childPath(path, name), func(child map[string]any, path drift.Path) {
			if err == nil {
				err = fitToSchema(field, child, path)
			}
		})
	}
	return err
}
