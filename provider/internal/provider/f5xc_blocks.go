package provider

import (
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

// This file makes Terraform's schema from F5's, in the shape that F5's own provider has:
// an object is a list of at most one block, and a marker is a boolean.
//
// The fields have no descriptions, because every Terraform command loads the schema.
// Command f5xcdocs writes their reference.

// f5xcField is one place in a spec.
type f5xcField struct {
	*f5xc.Schema // It is nil if the schema lacks the field.
	// key is the field's name in the API, and name is that of its argument or block.
	key, name string
	// path is the dotted path from the spec, without list indexes.
	path string
}

func (f f5xcField) child(key string) f5xcField {
	name := key
	if key == "queryParameters" {
		name = "query_parameters" // It is the API's one name in camel case, which Terraform does not allow.
	}
	return f5xcField{Schema: f.Field(key), key: key, name: name, path: strings.TrimPrefix(f.path+"."+name, ".")}
}

// children returns the fields of an object that a configuration can set.
func (f f5xcField) children() []f5xcField {
	var children []f5xcField
	for _, name := range f.Fields() {
		isTheServers := f.is(f5xc.TypeReference) && (name == "kind" || name == "uid")
		if !isTheServers {
			children = append(children, f.child(name))
		}
	}
	return children
}

func (f f5xcField) is(t f5xc.Type) bool { return f.Schema != nil && f.Type() == t }

func (f f5xcField) isBlock() bool { return f.is(f5xc.TypeObject) || f.is(f5xc.TypeReference) }

// isDefaultMember reports whether the field is the marker that means the same as choosing none.
func (f f5xcField) isDefaultMember() bool {
	return f.is(f5xc.TypeMarker) && f.IsDefault(map[string]any{})
}

// at returns the field at a path below f. The path of a list's element gives the list's field.
func (f f5xcField) at(path drift.Path) f5xcField {
	for i := 0; i < len(path); i++ {
		f = f.child(path[i])
		if f.Schema != nil && f.IsList() {
			i++ // The next segment is an index.
		}
	}
	return f
}

// kind returns the kind of a reference.
func (f f5xcField) kind() string {
	kind, _ := f5xc.ReferenceKind(strings.Split(f.path, ".")...)
	return kind
}

// siblings returns the values that a spec has for the other members of the field's choice.
func (f f5xcField) siblings(spec map[string]any) []any {
	var values []any
	for _, name := range f.Excludes() {
		values = append(values, spec[name])
	}
	return slices.DeleteFunc(values, func(v any) bool { return v == nil || v == "" })
}

// nested returns the schema of what an object holds.
func (f f5xcField) nested() schema.NestedBlockObject {
	object := schema.NestedBlockObject{Attributes: schemas{}, Blocks: map[string]schema.Block{}}
	for _, child := range f.children() {
		if child.isBlock() {
			object.Blocks[child.name] = child.block()
		} else {
			object.Attributes[child.name] = child.attribute()
		}
	}
	if f.is(f5xc.TypeReference) {
		object.Attributes["name"] = text(required, "")
		object.Attributes["kind"] = schema.StringAttribute{Computed: true}
	}
	return object
}

func (f f5xcField) block() schema.Block {
	block := schema.ListNestedBlock{NestedObject: f.nested()}
	// Without this, the framework builds the block's whole type again for each value that it meets in it.
	block.NestedObject.CustomType = block.NestedObject.Type()
	if !f.IsList() {
		block.Validators = []validator.List{listvalidator.SizeAtMost(1)}
	}
	return block
}

// attribute is computed, so that the state can hold a default whether or not the configuration spells it out.
func (f f5xcField) attribute() schema.Attribute {
	switch {
	case f.IsList():
		var element attr.Type = types.StringType
		if f.is(f5xc.TypeInteger) {
			element = types.Int64Type
		}
		return schema.ListAttribute{Optional: true, Computed: true, ElementType: element, Validators: []validator.List{listvalidator.NoNullValues()}}
	case f.is(f5xc.TypeMap):
		return f5xcMap("")
	case f.is(f5xc.TypeInteger):
		return number(defaulted, "")
	case strings.HasSuffix(f.path, "."+clearSecret+".url"):
		return secret(defaulted, "")
	case f.is(f5xc.TypeString):
		return text(defaulted, "")
	}
	return flag(defaulted, "")
}

func f5xcMap(doc string) schema.Attribute {
	return schema.MapAttribute{
		Optional: true, Computed: true, MarkdownDescription: doc,
		ElementType: types.StringType, Validators: []validator.Map{mapvalidator.NoNullValues()},
	}
}

// eachBlock visits every block below parent, with the block that other has in its place, if any.
func (f f5xcField) eachBlock(parent, other map[string]any, visit func(f f5xcField, block, other map[string]any)) {
	for _, child := range f.children() {
		if !child.isBlock() {
			continue
		}
		for i, block := range objects(parent[child.name]) {
			counterpart := objectAt(other[child.name], i)
			visit(child, block, counterpart)
			child.eachBlock(block, counterpart, visit)
		}
	}
}

// topName returns the name of the top-level field that the field lies in.
func (f f5xcField) topName() string {
	name, _, _ := strings.Cut(f.path, ".")
	return name
}
