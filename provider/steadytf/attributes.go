package steadytf

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/steady-sdk/steady/drift"
)

// Attributes is a resource's configuration, plan or state as decoded JSON: nil,
// bool, string, json.Number, []any and map[string]any, and [drift.Unknown] for
// a value that is known only after apply.
type Attributes map[string]any

// AttributesOf converts the Raw value of a configuration, plan or state. A null one gives nil.
func AttributesOf(raw tftypes.Value) (Attributes, error) {
	doc, err := document(raw)
	object, _ := doc.(map[string]any)
	return object, err
}

// Text returns a string attribute, or "" if it is null or unknown.
func (a Attributes) Text(name string) string {
	s, _ := a[name].(string)
	return s
}

// Value is the reverse of [AttributesOf], for the type of a schema. Attributes
// that a lacks are null, and those that the type lacks are dropped.
func (a Attributes) Value(t tftypes.Type) (tftypes.Value, error) {
	doc, err := drift.Document(map[string]any(a))
	if err != nil {
		return tftypes.Value{}, err
	}
	return value(doc, t, nil)
}

func document(v tftypes.Value) (any, error) {
	switch {
	case v.IsNull():
		return nil, nil
	case !v.IsKnown():
		return drift.Unknown, nil
	}
	switch t := v.Type(); t.(type) {
	case tftypes.List, tftypes.Set, tftypes.Tuple:
		var items []tftypes.Value
		err := v.As(&items)
		list := make([]any, len(items))
		for i := 0; err == nil && i < len(items); i++ {
			list[i], err = document(items[i])
		}
		return list, err
	case tftypes.Object, tftypes.Map:
		var fields map[string]tftypes.Value
		err := v.As(&fields)
		object := make(map[string]any, len(fields))
		for name, field := range fields {
			if err == nil {
				object[name], err = document(field)
			}
		}
		return object, err
	}
	return scalar(v)
}

func scalar(v tftypes.Value) (any, error) {
	switch {
	case v.Type().Is(tftypes.Bool):
		var b bool
		err := v.As(&b)
		return b, err
	case v.Type().Is(tftypes.Number):
		var n big.Float
		err := v.As(&n)
		return json.Number(n.Text('f', -1)), err
	}
	var s string
	err := v.As(&s)
	return s, err
}

// numberPrecision is that of Terraform's own numbers, in bits.
const numberPrecision = 512

func value(doc any, t tftypes.Type, at drift.Path) (tftypes.Value, error) {
	var held any
	var err error
	switch doc := doc.(type) {
	case []any:
		held, err = listValue(doc, t, at)
	case map[string]any:
		held, err = objectValue(doc, t, at)
	case json.Number:
		held, _, err = big.ParseFloat(doc.String(), 10, numberPrecision, big.ToNearestEven)
	default:
		held = doc
		if doc == drift.Unknown {
			held = tftypes.UnknownValue
		}
	}
	if err != nil {
		return tftypes.Value{}, err
	}
	if tftypes.ValidateValue(t, held) != nil {
		// The value is left out, since it may be sensitive.
		return tftypes.Value{}, &drift.PathError{Path: at, Err: fmt.Errorf("the value is not a %s", t)}
	}
	return tftypes.NewValue(t, held), nil
}

func listValue(list []any, t tftypes.Type, at drift.Path) (held any, err error) {
	var element tftypes.Type
	switch t := t.(type) {
	case tftypes.List:
		element = t.ElementType
	case tftypes.Set:
		element = t.ElementType
	default:
		return list, nil // for value to refuse
	}
	items := make([]tftypes.Value, len(list))
	for i := 0; err == nil && i < len(list); i++ {
		items[i], err = value(list[i], element, append(at, fmt.Sprint(i)))
	}
	return items, err
}

func objectValue(object map[string]any, t tftypes.Type, at drift.Path) (held any, err error) {
	fieldTypes := map[string]tftypes.Type{}
	switch t := t.(type) {
	case tftypes.Object:
		fieldTypes = t.AttributeTypes
	case tftypes.Map:
		for key := range object {
			fieldTypes[key] = t.ElementType
		}
	default:
		return object, nil // for value to refuse
	}
	fields := make(map[string]tftypes.Value, len(fieldTypes))
	for name, fieldType := range fieldTypes {
		fields[name], err = value(object[name], fieldType, append(at, name))
		if err != nil {
			return nil, err
		}
	}
	return fields, nil
}

// fillUnknown returns doc with each unknown value taken from the same place in known.
func fillUnknown(doc, known any) any {
	switch doc := doc.(type) {
	case []any:
		list := make([]any, len(doc))
		for i := range doc {
			list[i] = fillUnknown(doc[i], element(known, i))
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(doc))
		for name := range doc {
			object[name] = fillUnknown(doc[name], member(known, name))
		}
		return object
	}
	if doc == drift.Unknown {
		return known
	}
	return doc
}

// Settle returns a copy of a in which each unknown value is the one at the same
// place in known, or null if there is none. Known values stay, as Terraform demands.
func (a Attributes) Settle(known Attributes) Attributes {
	filled, _ := fillUnknown(map[string]any(a), map[string]any(known)).(map[string]any)
	return filled
}

// Known reports whether a value of [Attributes] holds no unknown value, at any depth.
func Known(v any) bool {
	switch v := v.(type) {
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !Known(item) })
	case map[string]any:
		return Known(slices.Collect(maps.Values(v)))
	case Attributes:
		return Known(map[string]any(v))
	}
	return v != drift.Unknown
}

// store makes a the state.
func (a Attributes) store(ctx context.Context, state *tfsdk.State) error {
	a = withEmptyBlocks(shapesOf(ctx, state.Schema.GetAttributes(), state.Schema.GetBlocks()), a)
	raw, err := a.Value(state.Schema.Type().TerraformType(ctx))
	if err != nil {
		return err
	}
	state.Raw = raw
	return nil
}

func element(list any, i int) any {
	if items, _ := list.([]any); i < len(items) {
		return items[i]
	}
	return nil
}

func member(object any, names ...string) any {
	for _, name := range names {
		fields, _ := object.(map[string]any)
		object = fields[name]
	}
	return object
}
