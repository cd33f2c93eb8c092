package provider

import (
	"encoding/json"
	"maps"

	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// fromVolterra converts the state of F5's own provider, which is also version 0 of ours.
func (o f5xcObject) fromVolterra(state map[string]any) error {
	spec, _ := o.root().fromVolterra(state).(map[string]any)
	converted, err := o.adopted(spec, steadytf.Attributes(state).Text("namespace"))
	if err != nil {
		return err
	}
	for _, name := range []string{"description", "labels", "annotations"} {
		state[name] = unlessEmpty(state[name])
	}
	maps.Copy(state, converted)
	state["id"] = f5xcID(state)
	state["disable"] = state["disable"] == true
	return nil
}

// fromVolterra returns the API's form of a value in that state. There, each object is
// a list of one, a marker is true, and what is unset has the zero value of its type.
func (f f5xcField) fromVolterra(v any) any {
	if list, ok := v.([]any); ok && !f.IsList() {
		v = nil
		if len(list) > 0 {
			v = list[0]
		}
		if len(list) > 0 && v == nil {
			v = true // An empty block is stored as [null].
		}
	}
	inChoice := len(f.Excludes()) > 0
	switch {
	case v == nil, inChoice && (v == false || v == json.Number("0")):
		return nil
	case f.is(f5xc.TypeMarker), f.isNested() && v == true:
		if v == false {
			return nil
		}
		return map[string]any{}
	case !f.isNested():
		return v
	}
	return mapObjects(v, func(_ int, object map[string]any) any {
		spec := map[string]any{}
		for _, name := range f.Fields() {
			spec[name] = f.child(name).fromVolterra(object[name])
		}
		return spec
	})
}
