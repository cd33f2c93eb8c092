package f5xc

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/steady-sdk/steady/drift"
)

// Schema describes a spec, or one field in it, with facts from F5's OpenAPI
// documents. It never changes, and is safe for concurrent use.
type Schema struct {
	name     string
	typ      Type
	list     bool
	required bool

	min, max, maxItems int64 // Each is 0 if there is no such limit.

	enum   enumFacts
	fields map[string]*Schema

	choice          []string // These are the members of the field's choice, itself included.
	isDefaultMember bool
	storesKind      bool // It is a full reference, in which kind and uid are fields of the schema.
}

// Type is the type of a field, or of each element if the field is a list.
type Type int

// The types of field.
const (
	TypeString    Type = iota + 1
	TypeInteger        // It is a whole number.
	TypeBoolean        // It is true or false.
	TypeMap            // It is an object whose keys are the user's, and whose values are strings.
	TypeObject         // It is an object whose keys are [Schema.Fields].
	TypeMarker         // It is an empty object, which selects a member of a choice.
	TypeReference      // It is an object that names another by name, namespace and tenant.
)

// LoadBalancerSchema describes the spec of an HTTP load balancer.
func LoadBalancerSchema() *Schema { return table().specs[loadBalancers] }

// OriginPoolSchema describes the spec of an origin pool.
func OriginPoolSchema() *Schema { return table().specs[originPools] }

// Type returns the field's type. For a list, it is the type of each element.
func (s *Schema) Type() Type { return s.typ }

// IsList reports whether the field is a list.
func (s *Schema) IsList() bool { return s.list }

// IsRequired reports whether the caller must set the field wherever its parent is set.
func (s *Schema) IsRequired() bool { return s.required }

// Values returns the strings that an enum allows, or nil if the field is no enum.
func (s *Schema) Values() []string { return slices.Clone(s.enum.Values) }

// DefaultValue returns the string that an unset enum stands for, or "" if the field is no enum.
func (s *Schema) DefaultValue() string { return s.enum.Default }

// Fields returns the names of an object's fields, sorted.
func (s *Schema) Fields() []string { return slices.Sorted(maps.Keys(s.fields)) }

// Field describes one field of an object. It returns nil if the schema has no such field, or if s is nil.
func (s *Schema) Field(name string) *Schema {
	if s == nil {
		return nil
	}
	return s.fields[name]
}

// Excludes returns the other members of the field's choice, which cannot be set beside it.
func (s *Schema) Excludes() []string {
	return slices.DeleteFunc(slices.Clone(s.choice), func(member string) bool { return member == s.name })
}

// IsDefault reports whether v, which is decoded JSON, says no more than leaving the
// field out does. That is true of what the server reports for an unset field: null,
// "", [], false, 0, an enum's default, a choice's default member, and an object
// that holds only such values. If s is nil, it is true of any empty or zero value.
func (s *Schema) IsDefault(v any) bool {
	switch v := v.(type) {
	case nil:
		return true
	case string:
		return v == "" || (s != nil && v == s.enum.Default)
	case bool:
		return !v && !s.isBooleanMember()
	case json.Number:
		n, err := v.Float64()
		return err == nil && n == 0
	case []any:
		return len(v) == 0
	case map[string]any:
		return s.isDefaultObject(v)
	}
	return false
}

func (s *Schema) isDefaultObject(object map[string]any) bool {
	switch {
	case s == nil || s.typ == TypeMap:
		return len(object) == 0
	case s.choice != nil:
		return s.isDefaultMember
	}
	for name, v := range object {
		if !s.Field(name).IsDefault(v) {
			return false
		}
	}
	return true
}

// isBooleanMember reports whether false selects the field, as in a header matcher's presence.
func (s *Schema) isBooleanMember() bool { return s != nil && s.typ == TypeBoolean && s.choice != nil }

// at returns the field at a path below s, or nil. The path of a list's element gives the list's field.
func (s *Schema) at(path drift.Path) *Schema {
	for i := 0; i < len(path) && s != nil; i++ {
		s = s.fields[path[i]]
		if s != nil && s.list {
			i++ // The next segment is an index.
		}
	}
	return s
}

// chosen returns the members of the field's choice that are set in its parent.
func (s *Schema) chosen(parent map[string]any) []string {
	var members []string
	for _, member := range s.choice {
		if v := parent[member]; v != nil && v != "" {
			members = append(members, member)
		}
	}
	return members
}

// eachObject calls visit for v, or for each of its elements, that is an object.
func eachObject(v any, path drift.Path, visit func(map[string]any, drift.Path)) {
	switch v := v.(type) {
	case map[string]any:
		visit(v, path)
	case []any:
		for i, element := range v {
			if object, ok := element.(map[string]any); ok {
				visit(object, childPath(path, strconv.Itoa(i)))
			}
		}
	}
}

func childPath(path drift.Path, key string) drift.Path { return append(slices.Clip(path), key) }
