package steadysdkv2

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// Fields says where each attribute is in the API's document. Its keys are the
// attributes' names. A top-level attribute that it does not list is left alone.
type Fields map[string]Field

// Field is one attribute's place in the API's document.
type Field struct {
	// API is the field's name, or a dotted path such as "properties.icmpType". The default is the attribute's name.
	API string
	// Fields is for a block, and must list all its attributes.
	Fields Fields
	// Object says that a block with MaxItems 1 is one object in the API, and not a list.
	Object bool
}

// attribute is a Field together with its schema.
type attribute struct {
	name   string
	api    []string
	schema *schema.Schema
	object bool
	// children is nil for anything but a block.
	children []attribute
}

// hidesUnset reports whether SDKv2 stores the attribute's absence as a value that means something else.
func (a attribute) hidesUnset() bool {
	t := a.schema.Type
	return t == schema.TypeInt || t == schema.TypeFloat || t == schema.TypeBool
}

// bind checks fields against a schema, and returns them in the order of their names.
func bind(fields Fields, schemas map[string]*schema.Schema, prefix string, inSet bool) ([]attribute, error) {
	attributes := []attribute{}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		a, err := bindOne(name, fields[name], schemas[name], prefix, inSet)
		errs = append(errs, err)
		for _, other := range attributes {
			n := min(len(a.api), len(other.api))
			if slices.Equal(a.api[:n], other.api[:n]) {
				errs = append(errs, fmt.Errorf("%s%s: its place in the API overlaps that of %s", prefix, name, other.name))
			}
		}
		attributes = append(attributes, a)
	}
	return attributes, errors.Join(errs...)
}

func bindOne(name string, field Field, s *schema.Schema, prefix string, inSet bool) (attribute, error) {
	a := attribute{name: name, api: []string{name}, schema: s, object: field.Object}
	if field.API != "" {
		a.api = strings.Split(field.API, ".")
	}
	fail := func(reason string) (attribute, error) { return a, fmt.Errorf("%s%s: %s", prefix, name, reason) }
	if s == nil {
		return fail("the schema has no such attribute")
	}
	block, isBlock := s.Elem.(*schema.Resource)
	switch {
	case s.StateFunc != nil:
		return fail("a StateFunc makes the state differ from the API: use a rule's Canon instead")
	case s.WriteOnly:
		return fail("a write-only attribute has no state to compare: read it with Optional")
	case inSet && a.hidesUnset() && !s.Required && s.Default == nil:
		return fail("a set cannot keep 0 apart from unset: make the block a list, with an Unordered rule")
	case !isBlock && (field.Fields != nil || field.Object):
		return fail("Fields and Object are for a block")
	case !isBlock:
		return a, nil
	case field.Object && s.MaxItems != 1:
		return fail("Object needs MaxItems 1")
	}
	for _, nested := range slices.Sorted(maps.Keys(block.SchemaMap())) {
		if _, listed := field.Fields[nested]; !listed {
			return fail(fmt.Sprintf("Fields lacks %q, which storing the block would clear", nested))
		}
	}
	var err error
	a.children, err = bind(field.Fields, block.SchemaMap(), prefix+name+".", inSet || s.Type == schema.TypeSet)
	return a, err
}

// get returns the attribute's value in a document of the API, or nil.
func (a attribute) get(doc any) any {
	for _, key := range a.api {
		object, _ := doc.(map[string]any)
		doc = object[key]
	}
	return doc
}

// put sets the attribute's value in a document of the API.
func (a attribute) put(doc map[string]any, value any) {
	last := len(a.api) - 1
	for _, key := range a.api[:last] {
		inner, exists := doc[key].(map[string]any)
		if !exists {
			inner = map[string]any{}
			doc[key] = inner
		}
		doc = inner
	}
	doc[a.api[last]] = value
}
