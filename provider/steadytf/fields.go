package steadytf

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/drift"
)

// Fields says where each attribute or block lies in the API's document, by name.
// One that is not listed is left alone, at any depth: it is not sent, a refresh
// keeps it, and editing it plans an update.
type Fields map[string]Field

// Field places one attribute or block.
type Field struct {
	// API is the field's name in the parent object, or a dotted path to it.
	// Default: the attribute's name. If one field's path lies inside another's,
	// the inner one's value is merged into the outer one's.
	API string
	// Fields places the attributes of a nested object, or of each one in a list, set or map.
	Fields Fields
	// Map says that the attribute is a map of nested objects, and not one object.
	Map bool
	// Single says that a list block, which has at most one element, is one object in the API.
	// ToAPI and FromAPI then convert that element, and a nil from FromAPI means no block.
	// Give the block the validator listvalidator.SizeAtMost(1).
	Single bool
	// Default is what the attribute is planned, sent and stored as while it is
	// unset. The attribute must be Computed. Use this instead of the schema's Default.
	Default any
	// ReadOnly attributes are filled from the API and never sent.
	ReadOnly bool
	// ToAPI and FromAPI convert a value that is neither null nor unknown.
	ToAPI, FromAPI func(any) any
}

func (f Fields) apiPath(name string) []string { return strings.Split(cmp.Or(f[name].API, name), ".") }

// ToAPI returns the API's document for the attributes. Null ones are left out.
func (f Fields) ToAPI(a Attributes) map[string]any {
	// An outer path sorts before the paths inside it.
	names := slices.SortedFunc(maps.Keys(f), func(a, b string) int {
		return cmp.Or(cmp.Compare(cmp.Or(f[a].API, a), cmp.Or(f[b].API, b)), cmp.Compare(a, b))
	})
	doc := map[string]any{}
	for _, name := range names {
		field := f[name]
		v := field.toAPI(a[name])
		if v != nil && !field.ReadOnly {
			place(doc, f.apiPath(name), v)
		}
	}
	return doc
}

// place stores v at a path. It copies the objects on the way, which may belong to the caller.
func place(doc map[string]any, path []string, v any) {
	name := path[0]
	if len(path) == 1 {
		doc[name] = v
		return
	}
	if doc[name] == drift.Unknown {
		return
	}
	child := map[string]any{}
	existing, _ := doc[name].(map[string]any)
	maps.Copy(child, existing)
	place(child, path[1:], v)
	doc[name] = child
}

// FromAPI returns the attributes for an API document, given as decoded JSON.
func (f Fields) FromAPI(doc any) Attributes {
	a := Attributes{}
	for name, field := range f {
		a[name] = field.fromAPI(member(doc, f.apiPath(name)...))
	}
	return a
}

// Decode stores the API's document for the attributes in the request that dst
// points to, as json.Unmarshal would. Unknown values are left to the server.
func (f Fields) Decode(a Attributes, dst any) error {
	if err := f.checkMaps(a); err != nil {
		return err
	}
	text, err := json.Marshal(f.ToAPI(a.Settle(nil)))
	if err != nil {
		return err
	}
	return json.Unmarshal(text, dst)
}

func (f Field) toAPI(v any) any {
	if f.Single && v != drift.Unknown {
		v = element(v, 0)
	}
	return f.convert(f.orDefault(v), f.ToAPI, func(object map[string]any) map[string]any { return f.Fields.ToAPI(object) })
}

func (f Field) fromAPI(v any) any {
	v = f.convert(v, f.FromAPI, func(object map[string]any) map[string]any { return f.Fields.FromAPI(object) })
	switch {
	case !f.Single || v == drift.Unknown:
		return f.orDefault(v)
	case v == nil:
		return []any{}
	}
	return []any{v}
}

func (f Field) orDefault(v any) any {
	if v == nil {
		return f.Default
	}
	return v
}

// convert passes v to whole if that is set, and otherwise each object in v to each.
func (f Field) convert(v any, whole func(any) any, each func(map[string]any) map[string]any) any {
	switch {
	case v == nil || v == drift.Unknown:
		return v
	case whole != nil:
		return whole(v)
	case f.Fields == nil:
		return v
	}
	item := Field{Fields: f.Fields}
	switch v := v.(type) {
	case map[string]any:
		if !f.Map {
			return each(v)
		}
		converted := make(map[string]any, len(v))
		for key := range v {
			converted[key] = item.convert(v[key], nil, each)
		}
		return converted
	case []any:
		converted := make([]any, len(v))
		for i := range v {
			converted[i] = item.convert(v[i], nil, each)
		}
		return converted
	}
	return v
}

// objects returns the nested objects in the field's value.
func (f Field) objects(v any) []map[string]any {
	var all []map[string]any
	f.convert(v, nil, func(object map[string]any) map[string]any {
		all = append(all, object)
		return object
	})
	return all
}
