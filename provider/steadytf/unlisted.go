package steadytf

import (
	"encoding/json"
	"maps"
	"reflect"
)

// This file handles the nested attributes that Fields does not list. The API's
// document does not hold them, so they must follow their object by other means.

// withUnlisted adds to fresh, which came from the API, the unlisted attributes of prior.
// It changes fresh.
func (f Field) withUnlisted(fresh, prior any) {
	f.eachPair(fresh, prior, func(fresh, prior map[string]any) {
		for name, v := range prior {
			if child, listed := f.Fields[name]; listed {
				child.withUnlisted(fresh[name], v)
			} else if _, filled := fresh[name]; !filled {
				fresh[name] = v
			}
		}
	})
}

// unlistedChanged reports whether the configuration edits an unlisted attribute.
func (f Field) unlistedChanged(s shape, config, prior any) bool {
	// The configuration may leave computed attributes open, so they cannot identify an object.
	configured := Field{Map: f.Map, Fields: maps.Clone(f.Fields)}
	maps.DeleteFunc(configured.Fields, func(name string, _ Field) bool { return s.children[name].computed })
	changed := false
	configured.eachPair(config, prior, func(config, prior map[string]any) {
		for name, child := range s.children {
			if field, listed := f.Fields[name]; listed {
				changed = changed || field.unlistedChanged(child, config[name], prior[name])
			} else {
				changed = changed || child.edited(config[name], prior[name])
			}
		}
	})
	return changed
}

// edited reports whether config differs from prior, apart from the computed values that it leaves open.
func (s shape) edited(config, prior any) bool {
	if config == nil && s.computed {
		return false
	}
	return !reflect.DeepEqual(s.complete(Field{}, config, prior, prior), prior)
}

// eachPair visits each object in a along with the object in b that it corresponds to.
func (f Field) eachPair(a, b any, visit func(a, b map[string]any)) {
	if f.Fields == nil {
		return
	}
	item := Field{Fields: f.Fields}
	switch a := a.(type) {
	case []any:
		list, _ := b.([]any)
		for i, partner := range f.Fields.partners(a, list) {
			item.eachPair(a[i], partner, visit)
		}
	case map[string]any:
		object, ok := b.(map[string]any)
		if !ok {
			return
		}
		if !f.Map {
			visit(a, object)
			return
		}
		for key := range a {
			item.eachPair(a[key], object[key], visit)
		}
	}
}

// partners returns, for each element of a, an element of b or nil. Those whose
// listed attributes are the same pair up first, and then the rest in order.
func (f Fields) partners(a, b []any) []any {
	waiting := map[string][]int{}
	for j := range b {
		key := f.identity(b[j])
		waiting[key] = append(waiting[key], j)
	}
	partners := make([]any, len(a))
	taken := make([]bool, len(b))
	for i := range a {
		key := f.identity(a[i])
		if queue := waiting[key]; len(queue) > 0 {
			partners[i] = b[queue[0]]
			taken[queue[0]] = true
			waiting[key] = queue[1:]
		}
	}
	next := 0
	for i := range a {
		for next < len(b) && taken[next] {
			next++
		}
		if partners[i] == nil && next < len(b) {
			partners[i] = b[next]
			taken[next] = true
		}
	}
	return partners
}

// identity is the same text for objects whose listed attributes are the same.
func (f Fields) identity(v any) string {
	object, _ := v.(map[string]any)
	text, err := json.Marshal(f.ToAPI(object))
	if err != nil {
		return "" // It holds an unknown value, so it matches nothing that is stored.
	}
	return string(text)
}
