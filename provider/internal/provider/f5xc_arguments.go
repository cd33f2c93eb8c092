package provider

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/f5xc"
)

// This file makes arguments from F5's schema, and converts between them and the API's spec.
//
// Terraform drops an unknown key inside a nested attribute without a word. So a
// top-level field that has an argument has one for every field below it too.

// f5xcArguments add to the schema's facts, by the field's path without list indexes.
// A top-level field has an argument if it is listed, or if it is a marker.
type f5xcArguments map[string]f5xcArgument

type f5xcArgument struct {
	doc string
	// managed says that the field is removed if the configuration leaves it out.
	// Any other keeps the server's value, unless an earlier configuration set it.
	managed bool
	// fallback is what is planned and sent if the configuration leaves the field out.
	fallback any
}

const one = json.Number("1")

func (a f5xcArguments) add(parent string, children f5xcArguments) {
	for path, child := range children {
		a[parent+"."+path] = child
	}
}

// f5xcField is one place in a spec.
type f5xcField struct {
	*f5xc.Schema // It is nil if the schema lacks the field.
	path         string
	arguments    f5xcArguments
}

func (f f5xcField) child(name string) f5xcField {
	return f5xcField{Schema: f.Field(name), path: strings.TrimPrefix(f.path+"."+name, "."), arguments: f.arguments}
}

func (f f5xcField) argument() f5xcArgument { return f.arguments[f.path] }

func (f f5xcField) is(t f5xc.Type) bool { return f.Schema != nil && f.Type() == t }

func (f f5xcField) isNested() bool { return f.is(f5xc.TypeObject) || f.is(f5xc.TypeReference) }

// hasArgument is for a top-level field.
func (f f5xcField) hasArgument() bool {
	_, listed := f.arguments[f.path]
	return listed || f.is(f5xc.TypeMarker)
}

// siblingIn returns whether the object sets another member of the field's choice.
func (f f5xcField) siblingIn(object map[string]any) bool {
	return f.Schema != nil && slices.ContainsFunc(f.Excludes(), func(name string) bool { return object[name] != nil && object[name] != "" })
}

// attribute is computed unless it is required, so that a plan can keep the server's value.
func (f f5xcField) attribute() schema.Attribute {
	u, doc := defaulted, f.argument().doc
	isTopLevel := !strings.Contains(f.path, ".")
	if f.IsRequired() && !isTopLevel {
		u = required
	}
	if doc == "" && isTopLevel {
		doc = "`true` selects it. It excludes `" + strings.Join(f.Excludes(), "`, `") + "`."
	}
	noNulls := []validator.List{listvalidator.NoNullValues()}
	switch {
	case f.isNested() && f.IsList():
		return schema.ListNestedAttribute{
			Required: u.required, Optional: u.optional, Computed: u.computed, MarkdownDescription: doc,
			NestedObject: schema.NestedAttributeObject{Attributes: f.nestedAttributes()}, Validators: noNulls,
		}
	case f.isNested():
		return object(u, doc, f.nestedAttributes())
	case f.IsList():
		var element attr.Type = types.StringType
		if f.is(f5xc.TypeInteger) {
			element = types.Int64Type
		}
		return schema.ListAttribute{
			Required: u.required, Optional: u.optional, Computed: u.computed, MarkdownDescription: doc,
			ElementType: element, Validators: noNulls,
		}
	case f.is(f5xc.TypeMap):
		return schema.MapAttribute{
			Required: u.required, Optional: u.optional, Computed: u.computed, MarkdownDescription: doc,
			ElementType: types.StringType, Validators: []validator.Map{mapvalidator.NoNullValues()},
		}
	case f.is(f5xc.TypeInteger):
		return number(u, doc)
	case f.is(f5xc.TypeString) && f.isSecret():
		return secret(u, doc)
	case f.is(f5xc.TypeString):
		return text(u, doc)
	}
	return flag(u, doc)
}

func (f f5xcField) isSecret() bool { return strings.HasSuffix(f.path, ".clear_secret_info.url") }

func (f f5xcField) nestedAttributes() schemas {
	if f.is(f5xc.TypeReference) {
		return schemas{
			"name":      text(required, ""),
			"namespace": text(defaulted, ""),
			"tenant":    text(defaulted, ""),
			"kind":      schema.StringAttribute{Computed: true},
		}
	}
	nested := schemas{}
	for _, name := range f.Fields() {
		nested[name] = f.child(name).attribute()
	}
	return nested
}

// mapObjects returns v, or each of its elements, after convert. Values that are no objects stay.
func mapObjects(v any, convert func(i int, object map[string]any) any) any {
	switch v := v.(type) {
	case map[string]any:
		return convert(0, v)
	case []any:
		list := slices.Clone(v)
		for i := range list {
			if object, ok := list[i].(map[string]any); ok {
				list[i] = convert(i, object)
			}
		}
		return list
	}
	return v
}

// objectAt returns v if it is an object, or else its element i. It may return nil.
func objectAt(v any, i int) map[string]any {
	if list, ok := v.([]any); ok && i >= 0 && i < len(list) {
		v = list[i]
	}
	object, _ := v.(map[string]any)
	return object
}

// toSpec converts an attribute's value. A marker that is false becomes an explicit null.
func (f f5xcField) toSpec(v any) any {
	switch {
	case f.is(f5xc.TypeMarker) && v == true:
		return map[string]any{}
	case f.is(f5xc.TypeMarker) && v == false:
		return nil
	case !f.isNested():
		return v
	}
	return mapObjects(v, func(_ int, object map[string]any) any {
		spec := map[string]any{}
		for name, value := range object {
			if child := f.child(name); value != nil && child.Schema != nil {
				spec[name] = child.toSpec(value)
			}
		}
		return spec
	})
}

// fromSpec is the reverse of toSpec. It gives references their kind, and their namespace if they have none.
func (f f5xcField) fromSpec(v, namespace any) any {
	switch {
	case v == nil || v == drift.Unknown:
		return v
	case f.is(f5xc.TypeMarker):
		return true
	case !f.isNested():
		return v
	}
	return mapObjects(v, func(_ int, spec map[string]any) any {
		object := map[string]any{}
		for _, name := range f.Fields() {
			object[name] = f.child(name).fromSpec(spec[name], namespace)
		}
		if f.is(f5xc.TypeReference) {
			object["kind"], _ = f5xc.ReferenceKind(strings.Split(f.path, ".")...)
			if object["namespace"] == nil || object["namespace"] == "" {
				object["namespace"] = namespace
			}
		}
		return object
	})
}
