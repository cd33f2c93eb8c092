package f5xc_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/f5xc"
)

// specMaker makes random valid specs.
type specMaker struct {
	*rand.Rand
	used map[*f5xc.Schema]bool // It holds each field that any spec has set.
}

func (m specMaker) object(s *f5xc.Schema) map[string]any {
	object := map[string]any{}
	names := s.Fields()
	m.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	chance := min(0.5, 6/float64(len(names)))
	unused := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !m.hasUnused(s.Field(name)) })
	others := slices.DeleteFunc(names, func(name string) bool { return slices.Contains(unused, name) })
	for _, name := range slices.Concat(unused, others) {
		field := s.Field(name)
		if s.Type() == f5xc.TypeReference && (name == "kind" || name == "uid") {
			m.used[field] = true // They are the server's to set.
			continue
		}
		taken := slices.ContainsFunc(field.Excludes(), func(other string) bool { return object[other] != nil })
		// The API wants a member of a site locator's choice, though the schema does not say so.
		needed := field.IsRequired() || slices.Equal(s.Fields(), []string{"site", "virtual_site"})
		if !taken && (needed || m.Float64() < chance || slices.Contains(unused, name)) {
			object[name] = m.field(field)
		}
	}
	return object
}

// hasUnused steers the specs towards the fields that none has set yet.
func (m specMaker) hasUnused(s *f5xc.Schema) bool {
	return !m.used[s] || slices.ContainsFunc(s.Fields(), func(name string) bool { return m.hasUnused(s.Field(name)) })
}

func (m specMaker) field(s *f5xc.Schema) any {
	m.used[s] = true
	if !s.IsList() {
		return m.value(s)
	}
	list := []any{m.value(s)}
	if longer := append(list, m.value(s)); m.IntN(3) == 0 && s.Validate(longer) == nil {
		return longer
	}
	return list
}

func (m specMaker) value(s *f5xc.Schema) any {
	switch s.Type() {
	case f5xc.TypeString:
		if values := s.Values(); values != nil {
			return values[m.IntN(len(values))]
		}
		return fmt.Sprint("text-", m.IntN(1000))
	case f5xc.TypeInteger:
		return m.number(s)
	case f5xc.TypeBoolean:
		return m.IntN(2) == 0
	case f5xc.TypeMap:
		// These keys are also the names of fields that have rules.
		keys := []string{"kind", "weight", "tenant", "disable_waf"}
		return map[string]any{keys[m.IntN(len(keys))]: fmt.Sprint("text-", m.IntN(1000))}
	default:
		return m.object(s)
	}
}

// number tries numbers of every size until one is in the field's range.
func (m specMaker) number(s *f5xc.Schema) any {
	for {
		var n any = json.Number(strconv.Itoa(m.IntN(2 << m.IntN(20))))
		asField := n
		if s.IsList() {
			asField = []any{n}
		}
		if s.Validate(asField) == nil {
			return n
		}
	}
}

// edit is one change to a field that a spec sets.
type edit struct {
	path    drift.Path
	changed any // It is the spec with that change.
}

// edits returns a spec for each scalar in v with another value there, and for each
// marker with a sibling marker in its place. rebuild puts a new v back into the whole spec.
func edits(s *f5xc.Schema, v any, path drift.Path, rebuild func(any) any) []edit {
	var all []edit
	switch v := v.(type) {
	case []any:
		for i := range v {
			all = append(all, edits(s, v[i], append(slices.Clip(path), strconv.Itoa(i)), func(element any) any {
				list := slices.Clone(v)
				list[i] = element
				return rebuild(list)
			})...)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			field, fieldPath := s.Field(name), append(slices.Clip(path), name)
			with := func(key string, child any) any {
				object := maps.Clone(v)
				delete(object, name)
				object[key] = child
				return rebuild(object)
			}
			all = append(all, edits(field, v[name], fieldPath, func(child any) any { return with(name, child) })...)
			if field == nil {
				continue
			}
			isMarker := func(other string) bool { return s.Field(other).Type() == f5xc.TypeMarker }
			if i := slices.IndexFunc(field.Excludes(), isMarker); i >= 0 {
				all = append(all, edit{fieldPath, with(field.Excludes()[i], map[string]any{})})
			}
		}
	default:
		all = append(all, edit{path, rebuild(otherScalar(s, v))})
	}
	return all
}

func otherScalar(s *f5xc.Schema, v any) any {
	switch v := v.(type) {
	case bool:
		return !v
	case json.Number:
		if v == "0" {
			return 1
		}
		return 0
	}
	if s != nil && len(s.Values()) > 1 {
		return slices.DeleteFunc(s.Values(), func(value string) bool { return value == v })[0]
	}
	return "another"
}
