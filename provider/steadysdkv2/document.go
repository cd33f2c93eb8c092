package steadysdkv2

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/steady-sdk/steady/drift"
)

// source turns Terraform's values into the API's.
type source struct {
	// isConfig applies the schema's defaults, and leaves out what is left to the server.
	isConfig bool
	// unset has the keys whose stored 0 or false stands for no value.
	unset map[string]bool
}

// stored returns the source for a state or a plan, which lists its own unset attributes.
func stored(object cty.Value) source {
	s := source{unset: map[string]bool{}}
	if object.IsNull() {
		return s
	}
	keys, _ := plain(object.GetAttr(UnsetAttribute)).([]any)
	for _, key := range keys {
		if text, ok := key.(string); ok {
			s.unset[text] = true
		}
	}
	return s
}

// document converts an object, whose attributes have keys that start with prefix.
func (s source) document(attributes []attribute, object cty.Value, prefix string) (map[string]any, error) {
	doc := map[string]any{}
	if object.IsNull() {
		return doc, nil
	}
	for _, a := range attributes {
		value, err := s.value(a, object.GetAttr(a.name), prefix+a.name)
		if err != nil {
			return nil, err
		}
		if value != nil || !a.schema.Computed {
			a.put(doc, value)
		}
	}
	return doc, nil
}

// value converts one attribute. SDKv2 does not keep "", [] and {} apart from null, so they are nil too.
func (s source) value(a attribute, v cty.Value, key string) (any, error) {
	switch {
	case !v.IsKnown():
		return drift.Unknown, nil
	case v.IsNull() && s.isConfig:
		fallback, err := a.schema.DefaultValue()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		if fallback == "" {
			return nil, nil
		}
		return drift.Document(fallback)
	case v.IsNull(), s.unset[key], v.RawEquals(cty.StringVal("")):
		return nil, nil
	case v.CanIterateElements() && v.LengthInt() == 0:
		return nil, nil
	case a.children == nil:
		return plain(v), nil
	}
	var blocks []any
	for i, block := range v.AsValueSlice() {
		if !block.IsKnown() {
			return drift.Unknown, nil
		}
		doc, err := s.document(a.children, block, key+"."+strconv.Itoa(i)+".")
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, doc)
	}
	if a.object {
		return blocks[0], nil
	}
	return blocks, nil
}

// plain converts a value that holds no block.
func plain(v cty.Value) any {
	switch t := v.Type(); {
	case !v.IsKnown():
		return drift.Unknown
	case v.IsNull():
		return nil
	case t == cty.String:
		return v.AsString()
	case t == cty.Bool:
		return v.True()
	case t == cty.Number:
		return json.Number(v.AsBigFloat().Text('f', -1))
	case t.IsMapType():
		object := map[string]any{}
		for key, element := range v.AsValueMap() {
			object[key] = plain(element)
		}
		return object
	}
	list := []any{}
	for _, element := range v.AsValueSlice() {
		list = append(list, plain(element))
	}
	return list
}

// blocks returns the API's value for a block attribute as a list of objects.
func (a attribute) blocks(value any) ([]any, error) {
	list, isList := value.([]any)
	switch {
	case value == nil || value == drift.Unknown:
		return nil, nil
	case a.object:
		list = []any{value}
	case !isList:
		return nil, fmt.Errorf("%s: the API has no list there: set Object if it has one object", a.name)
	}
	for _, element := range list {
		if _, isObject := element.(map[string]any); !isObject {
			return nil, fmt.Errorf("%s: the API has no object where the schema has a block", a.name)
		}
	}
	return list, nil
}

// settable converts the API's value to what ResourceData.Set takes. It also
// returns the keys, at or below key, of the numbers and bools that are unset.
func (a attribute) settable(value any, key string) (converted any, unset []string, _ error) {
	if a.children == nil {
		if value == nil && a.hidesUnset() {
			unset = []string{key}
		}
		return value, unset, nil
	}
	blocks, err := a.blocks(value)
	if err != nil {
		return nil, nil, err
	}
	list := make([]any, len(blocks))
	for i, doc := range blocks {
		block := map[string]any{}
		for _, nested := range a.children {
			v, keys, err := nested.settable(nested.get(doc), key+"."+strconv.Itoa(i)+"."+nested.name)
			if err != nil {
				return nil, nil, err
			}
			if v != nil {
				block[nested.name] = v
			}
			unset = append(unset, keys...)
		}
		list[i] = block
	}
	return list, unset, nil
}

// unsetIn returns the keys of the attribute's numbers and bools that a document lacks.
func (a attribute) unsetIn(doc any) ([]string, error) {
	_, unset, err := a.settable(a.get(doc), a.name)
	return unset, err
}

// owns reports whether a key, such as "rule.0.port", is at or below the attribute.
func (a attribute) owns(key string) bool {
	return key == a.name || strings.HasPrefix(key, a.name+".")
}

// sameUnset reports whether two sources agree on what is unset in an attribute.
func sameUnset(a attribute, one, other source) bool {
	keys := func(s source) []string {
		var owned []string
		for key := range s.unset {
			if a.owns(key) {
				owned = append(owned, key)
			}
		}
		slices.Sort(owned)
		return owned
	}
	return slices.Equal(keys(one), keys(other))
}
