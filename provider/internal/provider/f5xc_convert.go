package provider

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/f5xc"
)

// This file converts between blocks and the API's spec.
//
// As in F5's provider, false, 0, "" and an empty list mean "unset". The state holds
// those values and not null, since Terraform would see a change between the two.

const zero = json.Number("0")

// toSpec returns the API's form of a block. It leaves out what is unset.
func (f f5xcField) toSpec(block map[string]any) map[string]any {
	spec := map[string]any{}
	children := f.children()
	for _, child := range children {
		if v := child.specValue(block[child.name]); v != nil {
			spec[child.key] = v
		}
	}
	for _, child := range children {
		if child.givesWay(spec[child.key]) && len(child.siblings(spec)) > 0 {
			delete(spec, child.key)
		}
	}
	return spec
}

// specValue returns the API's form of an argument or a list of blocks, or nil if that is unset.
func (f f5xcField) specValue(v any) any {
	switch {
	case v == nil || v == drift.Unknown:
		return v
	case f.isBlock():
		return f.specOfBlocks(v)
	case f.is(f5xc.TypeMarker) && v == true:
		return map[string]any{}
	case v == zero && f.IsRequired(), f.zeroSelects():
		return v
	case f.IsDefault(v):
		return nil
	}
	return v
}

func (f f5xcField) specOfBlocks(blocks any) any {
	list, _ := mapObjects(blocks, func(_ int, block map[string]any) any { return f.toSpec(block) }).([]any)
	switch {
	case len(list) == 0:
		return nil
	case f.IsList():
		return list
	}
	return list[0] // The schema's validator refuses a second one.
}

// zeroSelects reports whether the field is a member of a choice in which false or 0 has a meaning:
// a header is absent, or a cookie expires at once. The other numbers in choices cannot be 0.
func (f f5xcField) zeroSelects() bool {
	hasMeaning := f.is(f5xc.TypeBoolean) || f.name == "max_age_value" || f.name == "panic_threshold"
	return hasMeaning && len(f.Excludes()) > 0
}

// givesWay reports whether a member of a choice counts as unset beside another member. Modules
// write such values for the members that they do not use: false, 0, or a block with an empty list.
func (f f5xcField) givesWay(v any) bool {
	object, isObject := v.(map[string]any)
	if !isObject || !f.is(f5xc.TypeObject) {
		return v == false || v == zero
	}
	isRequiredList := func(child f5xcField) bool { return child.IsList() && child.IsRequired() }
	for name, value := range object {
		mayBeEmpty := value == drift.Unknown && isRequiredList(f.child(name))
		if !mayBeEmpty {
			return false
		}
	}
	return slices.ContainsFunc(f.children(), isRequiredList)
}

// toBlock returns the state's form of an object. It takes the API's form, and also that of older
// states, where a marker is a boolean. It gives references their kind, and their namespace if they have none.
func (f f5xcField) toBlock(object map[string]any, namespace string) map[string]any {
	block := map[string]any{}
	children := f.children()
	for _, child := range children {
		block[child.name] = child.stateValue(object[child.key], namespace)
	}
	spec := f.toSpec(block)
	for _, child := range children {
		if !child.isBlock() && (block[child.name] == nil || block[child.name] == "") {
			block[child.name] = child.unsetValue(spec)
		}
	}
	if f.is(f5xc.TypeReference) {
		block["kind"] = f.kind()
		block["namespace"] = cmp.Or(asObject(block).Text("namespace"), namespace)
	}
	return block
}

func (f f5xcField) stateValue(v any, namespace string) any {
	object, isObject := v.(map[string]any)
	switch {
	case isObject && f.is(f5xc.TypeMarker):
		return true
	case !f.isBlock():
		return v
	case isObject:
		return []any{f.toBlock(object, namespace)}
	}
	var blocks []any
	for _, element := range objects(v) {
		blocks = append(blocks, f.toBlock(element, namespace))
	}
	if len(blocks) == 0 {
		return nil
	}
	return blocks
}

// unsetValue returns what the state holds for an argument that is unset in an object's spec.
func (f f5xcField) unsetValue(spec map[string]any) any {
	switch {
	case f.zeroSelects() && len(f.siblings(spec)) == 0:
		return nil
	case f.IsList():
		return []any{}
	case f.is(f5xc.TypeMap):
		return map[string]any{}
	case f.is(f5xc.TypeInteger):
		return zero
	case f.is(f5xc.TypeString):
		return f.DefaultValue()
	}
	return false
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

func hasKey(object map[string]any, key string) bool {
	_, ok := object[key]
	return ok
}

// without returns object without the keys that other has.
func without(object, other map[string]any) map[string]any {
	rest := maps.Clone(object)
	maps.DeleteFunc(rest, func(name string, _ any) bool { return hasKey(other, name) })
	return rest
}
