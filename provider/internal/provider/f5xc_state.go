package provider

import (
	"maps"

	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// fromVolterra converts the state of F5's own provider, which is also version 0 of ours, to version 1.
func (o f5xcObject) fromVolterra(state map[string]any) error {
	maps.Copy(state, objectAt(o.root().fromVolterra(state), 0))
	if o.isFilledBlock(state[filledBlock]) {
		delete(state, filledBlock)
	}
	state["id"] = f5xcID(state)
	return nil
}

// fromVolterra converts one value. In that state, each object is a list
// of one, and what is unset has the zero value of its type.
func (f f5xcField) fromVolterra(v any) any {
	if list, ok := v.([]any); ok && !f.IsList() {
		v = nil
		if len(list) > 0 {
			v = list[0]
		}
		if len(list) > 0 && v == nil {
			v = map[string]any{} // An empty block is stored as [null].
		}
	}
	switch {
	case v == nil || v == false || v == zero:
		return nil
	case f.is(f5xc.TypeMarker):
		return true
	case !f.isBlock():
		return v
	case v == true:
		return map[string]any{} // Older releases had a boolean where there is now a block.
	}
	return mapObjects(v, func(_ int, object map[string]any) any {
		converted := map[string]any{}
		for _, child := range f.children() {
			converted[child.key] = child.fromVolterra(object[child.name])
		}
		return converted
	})
}

// toBlocks converts version 1, which had nested attributes, to version 2.
func (o f5xcObject) toBlocks(state map[string]any) error {
	namespace := steadytf.Attributes(state).Text("namespace")
	maps.Copy(state, o.root().toBlock(state, namespace))
	// Version 1 sent this tls_config where the state has none.
	o.root().eachBlock(state, nil, func(f f5xcField, block, _ map[string]any) {
		if f.name == useTLS && block[tlsConfig] == nil {
			block[tlsConfig] = f.child(tlsConfig).stateValue(map[string]any{"default_security": true}, namespace)
		}
	})
	spec, err := o.specOf(state)
	if err != nil {
		return err
	}
	for name := range spec.document {
		if o.schema.Field(name) != nil {
			state[name] = nil
		}
	}
	for name, field := range f5xcMetadata() {
		if state[name] == nil {
			state[name] = field.Default
		}
	}
	return nil
}
