package steadytf

import (
	"context"
	"maps"
	"reflect"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// shape describes an attribute or a block. The framework gives the two no common type.
type shape struct {
	valueType tftypes.Type
	block     bool
	computed  bool
	writeOnly bool
	// hasDefault is true if the schema itself gives a default.
	hasDefault bool
	// children are the attributes and blocks of each nested object, or nil if there are none.
	children map[string]shape
}

func (s shape) isSet() bool {
	_, ok := s.valueType.(tftypes.Set)
	return ok
}

func (s shape) isMap() bool {
	_, ok := s.valueType.(tftypes.Map)
	return ok
}

func (s shape) isListBlock() bool {
	_, isList := s.valueType.(tftypes.List)
	return s.block && isList
}

// withEmptyBlocks returns a copy of an object in which each list or set of blocks that is null, at
// any depth, is empty instead. A configuration has them so, and a plan must agree with it.
func withEmptyBlocks(shapes map[string]shape, object map[string]any) map[string]any {
	if object == nil {
		return nil
	}
	filled := maps.Clone(object)
	for name, s := range shapes {
		if !s.block {
			continue
		}
		if object[name] == nil && (s.isListBlock() || s.isSet()) {
			filled[name] = []any{}
			continue
		}
		filled[name] = Field{Fields: Fields{}}.convert(object[name], nil, func(block map[string]any) map[string]any {
			return withEmptyBlocks(s.children, block)
		})
	}
	return filled
}

// shapesOf describes the attributes and blocks of a schema or a nested object.
func shapesOf[A schema.Attribute, B schema.Block](ctx context.Context, attributes map[string]A, blocks map[string]B) map[string]shape {
	shapes := make(map[string]shape, len(attributes)+len(blocks))
	for name, attribute := range attributes {
		shapes[name] = attributeShape(ctx, attribute)
	}
	for name, block := range blocks {
		shapes[name] = blockShape(ctx, block)
	}
	return shapes
}

func attributeShape(ctx context.Context, attribute schema.Attribute) shape {
	s := shape{valueType: attribute.GetType().TerraformType(ctx), computed: attribute.IsComputed(), writeOnly: attribute.IsWriteOnly()}
	// Each kind of attribute has a Default field of another type, and no common method.
	if fields := reflect.Indirect(reflect.ValueOf(attribute)); fields.Kind() == reflect.Struct {
		defaultValue := fields.FieldByName("Default")
		s.hasDefault = defaultValue.IsValid() && !defaultValue.IsZero()
	}
	if nested, ok := attribute.(schema.NestedAttribute); ok {
		s.children = shapesOf(ctx, nested.GetNestedObject().GetAttributes(), map[string]schema.Block(nil))
	}
	return s
}

func blockShape(ctx context.Context, block schema.Block) shape {
	object := block.GetNestedObject()
	s := shape{block: true, children: shapesOf(ctx, object.GetAttributes(), object.GetBlocks())}
	if _, isList := block.(schema.ListNestedBlock); !isList {
		s.valueType = block.Type().TerraformType(ctx)
		return s
	}
	// The framework would work out the types of all blocks below again, which is slow for a deep schema.
	childTypes := make(map[string]tftypes.Type, len(s.children))
	for name, child := range s.children {
		childTypes[name] = child.valueType
	}
	s.valueType = tftypes.List{ElementType: tftypes.Object{AttributeTypes: childTypes}}
	return s
}
