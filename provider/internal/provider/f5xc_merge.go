package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// f5xcMerge decides what becomes of the fields that an object has and a configuration
// leaves out. One is removed if it is managed, if a sibling is chosen, or if the
// configuration set it before. Any other was set elsewhere, and is kept.
type f5xcMerge struct {
	namespace string
	// imported says that a weight or priority of 0, which is how the API reports an unset one, is kept too.
	imported bool

	kept []drift.Path // These are the kept fields that hold more than a default.
}

// mergeSides are the three versions of one object.
type mergeSides struct {
	want, have map[string]any
	owned      map[string]any // It is what an earlier configuration set.
	// exact says that the object lies in spec_json, where the SDK's rules decide what is kept.
	exact bool
}

// spec returns the wanted spec with the kept fields added, and with a null for each removed one.
func (m *f5xcMerge) spec(ctx context.Context, root f5xcField, want f5xcSpec, have, owned map[string]any) (map[string]any, error) {
	merged, err := m.object(ctx, root, nil, mergeSides{want: want.all(), have: without(have, want.document), owned: owned})
	if err != nil {
		return nil, err
	}
	for name, v := range want.document {
		merged[name], err = m.value(ctx, root.child(name), drift.Path{name}, v, have[name], owned[name], true)
		if err != nil {
			return nil, err
		}
	}
	return merged, nil
}

// without returns object without the keys that other has.
func without(object, other map[string]any) map[string]any {
	rest := maps.Clone(object)
	maps.DeleteFunc(rest, func(name string, _ any) bool { return hasKey(other, name) })
	return rest
}

func (m *f5xcMerge) object(ctx context.Context, f f5xcField, at drift.Path, sides mergeSides) (map[string]any, error) {
	merged := map[string]any{}
	maps.Copy(merged, sides.want)
	for _, name := range slices.Sorted(maps.Keys(sides.have)) {
		child, childAt, have := f.child(name), append(slices.Clip(at), name), sides.have[name]
		switch {
		case have == nil:
		case hasKey(sides.want, name):
			var err error
			merged[name], err = m.value(ctx, child, childAt, sides.want[name], have, sides.owned[name], sides.exact)
			if err != nil {
				return nil, err
			}
		case sides.owned[name] != nil:
			merged[name] = nil
		case sides.exact:
		case child.siblingIn(sides.want) || m.mustRemove(child, have):
			merged[name] = nil
		default:
			merged[name] = m.keep(child, childAt, have)
		}
	}
	return merged, nil
}

// mustRemove reports whether a managed field holds something other than what leaving it out means.
func (m *f5xcMerge) mustRemove(f f5xcField, have any) bool {
	argument := f.argument()
	if argument.fallback == one && !m.imported {
		return true
	}
	return argument.managed && !f.IsDefault(have)
}

// keep returns a value that was set elsewhere, without the managed fields in it.
func (m *f5xcMerge) keep(f f5xcField, at drift.Path, have any) any {
	kept := f.filter(have, nil, func(child f5xcField, value, _ any) bool { return !m.mustRemove(child, value) })
	if !f.IsDefault(kept) {
		m.kept = append(m.kept, at)
	}
	return kept
}

func (m *f5xcMerge) value(ctx context.Context, f f5xcField, at drift.Path, want, have, owned any, exact bool) (any, error) {
	if f.is(f5xc.TypeMap) {
		return want, nil
	}
	wantFrom, wantErr := pairElements(ctx, want, have)
	ownedFrom, ownedErr := pairElements(ctx, owned, have)
	if wantErr != nil || ownedErr != nil {
		return nil, cmp.Or(wantErr, ownedErr)
	}
	_, isList := want.([]any)
	var err error
	merged := mapObjects(want, func(i int, object map[string]any) any {
		sides := mergeSides{want: object, have: objectAt(have, 0), owned: objectAt(owned, 0), exact: exact}
		objectPath := at
		if isList {
			sides.have = objectAt(have, wantFrom[i])
			sides.owned = objectAt(owned, slices.Index(ownedFrom, wantFrom[i]))
			objectPath = append(slices.Clip(at), strconv.Itoa(i))
		}
		if f.is(f5xc.TypeReference) {
			return m.reference(sides)
		}
		result, objectErr := m.object(ctx, f, objectPath, sides)
		err = cmp.Or(err, objectErr)
		return result
	})
	return merged, err
}

// reference keeps the tenant for as long as the reference names the same object.
func (m *f5xcMerge) reference(sides mergeSides) map[string]any {
	target := func(ref steadytf.Attributes) [2]string {
		return [2]string{cmp.Or(ref.Text("namespace"), m.namespace), ref.Text("name")}
	}
	merged := maps.Clone(sides.want)
	if merged["tenant"] == nil && sides.have["tenant"] != nil && target(sides.want) == target(sides.have) {
		merged["tenant"] = sides.have["tenant"]
	}
	return merged
}

// pairingRules make a diff carry each element's index along with it.
var pairingRules = drift.MustCompile(drift.Rule{Path: "*.index", Mode: drift.Computed}, drift.Rule{Path: "**", Mode: drift.Assigned})

// pairElements returns, for each element of a, the index of the one in b that it
// evidently stands for, or -1. If a is no list, it returns nil.
func pairElements(ctx context.Context, a, b any) ([]int, error) {
	from, _ := a.([]any)
	to, _ := b.([]any)
	partners := slices.Repeat([]int{-1}, len(from))
	if len(from) == 0 || len(to) == 0 {
		return partners, nil
	}
	var desired, observed []any
	for _, element := range from {
		desired = append(desired, map[string]any{"element": element})
	}
	for i, element := range to {
		observed = append(observed, map[string]any{"element": element, "index": i})
	}
	plan, err := pairingRules.Diff(ctx, desired, observed)
	for i := range partners {
		if index, ok := objectAt(plan.Merged, i)["index"].(json.Number); ok {
			partners[i], _ = strconv.Atoi(index.String())
		}
	}
	return partners, err
}

// withFallbacks returns v with a value for each unset field that has a fallback.
func (f f5xcField) withFallbacks(v any) any {
	if v == nil {
		return f.argument().fallback
	}
	if !f.is(f5xc.TypeObject) {
		return v
	}
	return mapObjects(v, func(_ int, object map[string]any) any {
		filled := maps.Clone(object)
		for _, name := range f.Fields() {
			if value := f.child(name).withFallbacks(object[name]); value != nil {
				filled[name] = value
			}
		}
		return filled
	})
}
