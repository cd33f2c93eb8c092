package provider

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// fullSpec sets every field that it can. Of each choice it prefers a member with a field that is not yet taken.
func fullSpec(f f5xcField, taken map[*f5xc.Schema]bool) map[string]any {
	spec := map[string]any{}
	preferred := slices.DeleteFunc(f.children(), func(child f5xcField) bool { return isCovered(child, taken) })
	for _, child := range append(preferred, f.children()...) {
		if hasKey(spec, child.key) || len(child.siblings(spec)) > 0 {
			continue
		}
		taken[child.Schema] = true
		var v any = "text"
		switch {
		case child.isBlock():
			v = fullSpec(child, taken)
		case child.is(f5xc.TypeMarker):
			v = map[string]any{}
		case child.is(f5xc.TypeMap):
			v = map[string]any{"kind": "text"}
		case child.is(f5xc.TypeInteger):
			v = json.Number("7")
		case child.is(f5xc.TypeBoolean):
			v = true
		}
		if child.IsList() {
			v = []any{v}
		}
		spec[child.key] = v
	}
	return spec
}

func TestEveryF5FieldSurvivesTheState(t *testing.T) {
	for _, c := range []struct {
		resource steadytf.Resource[*clients]
		schema   *f5xc.Schema
	}{{httpLoadBalancer(), f5xc.LoadBalancerSchema()}, {originPool(), f5xc.OriginPoolSchema()}} {
		root, taken := f5xcField{Schema: c.schema}, map[*f5xc.Schema]bool{c.schema: true}
		stateType := c.resource.Schema.Type().TerraformType(t.Context())
		for !isCovered(root, taken) {
			spec := fullSpec(root, taken)
			raw, err := steadytf.Attributes(root.toBlock(spec, "shop")).Value(stateType)
			require.NoError(t, err)
			state, err := steadytf.AttributesOf(raw)
			require.NoError(t, err)
			require.Equal(t, spec, root.toSpec(state))
		}
	}
}

// isCovered reports whether a field and all below it have been taken.
func isCovered(f f5xcField, taken map[*f5xc.Schema]bool) bool {
	return taken[f.Schema] && !slices.ContainsFunc(f.children(), func(child f5xcField) bool { return !isCovered(child, taken) })
}
