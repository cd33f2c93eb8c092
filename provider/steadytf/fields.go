package steadytf

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/steady-sdk/steady/drift"
)

// Fields says where each attribute lies in the API's document, by attribute
// name. An attribute that is not listed is left alone.
type Fields map[string]Field

// Field places one attribute.
type Field struct {
	// API is the field's name in the parent object, or a dotted path to it.
	// Default: the attribute's name.
	API string
	// Fields places the attributes of a nested object, or of each in a list.
	Fields Fields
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
	doc := map[string]any{}
	for name, field := range f {
		v := field.convert(field.orDefault(a[name]), field.ToAPI, func(nested map[string]any) map[string]any { return field.Fields.ToAPI(nested) })
		if v == nil || field.ReadOnly {
			continue
		}
		parent, path := doc, f.apiPath(name)
		for _, step := range path[:len(path)-1] {
			child, ok := parent[step].(map[string]any)
			if !ok {
				child = map[string]any{}
				parent[step] = child
			}
			parent = child
		}
		parent[path[len(path)-1]] = v
	}
	return doc
}

// FromAPI returns the attributes for an API document, given as decoded JSON.
func (f Fields) FromAPI(doc any) Attributes {
	a := Attributes{}
	for name, field := range f {
		v := member(doc, f.apiPath(name)...)
		a[name] = field.orDefault(field.convert(v, field.FromAPI, func(nested map[string]any) map[string]any { return field.Fields.FromAPI(nested) }))
	}
	return a
}

// Decode stores the API's document for the attributes in the request that dst
// points to, as json.Unmarshal would. Unknown values are left to the server.
func (f Fields) Decode(a Attributes, dst any) error {
	text, err := json.Marshal(f.ToAPI(a.Settle(nil)))
	if err != nil {
		return err
	}
	return json.Unmarshal(text, dst)
}

func (f Field) orDefault(v any) any {
	if v == nil {
		return f.Default
	}
	return v
}

func (f Field) convert(v any, leaf func(any) any, nested func(map[string]any) map[string]any) any {
	switch {
	case v == nil || v == drift.Unknown:
		return v
	case leaf != nil:
		return leaf(v)
	case f.Fields == nil:
		return v
	}
	switch v := v.(type) {
	case map[string]any:
		return nested(v)
	case []any:
		list := make([]any, len(v))
		for i := range v {
			list[i] = f.convert(v[i], nil, nested)
		}
		return list
	}
	return v
}
