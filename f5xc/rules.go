package f5xc

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/drift"
)

// LoadBalancerRules compares the specs of HTTP load balancers in a namespace.
// It is [OriginPoolRules], and also leaves out status fields such as host_name.
func LoadBalancerRules(namespace string) *drift.Rules {
	return drift.MustCompile(specRules{namespace: namespace}.all(table().status[loadBalancers])...)
}

// OriginPoolRules compares the specs of origin pools in a namespace.
//
// In a reference, at any depth, kind and uid are never a change, an unset
// tenant accepts the server's, and an unset namespace means this one. "", []
// and false count as unset. A desired 0 does not, and nor does the {} that selects
// a member of a choice.
//
// A field that only the server has is no change if it holds a default: see
// [Schema.IsDefault]. It is kept if the schema lacks it, or if it is one of a few
// top-level features such as graphql_rules, unless the desired spec names it with
// null or chooses one of its siblings. Any other is a change.
func OriginPoolRules(namespace string) *drift.Rules {
	return drift.MustCompile(specRules{namespace: namespace}.all(nil)...)
}

// objectRules compares whole objects, as Object.document gives them.
func objectRules(collection, namespace string) *drift.Rules {
	rules := specRules{namespace: namespace, prefix: drift.Path{"spec"}}.all(table().status[collection])
	return drift.MustCompile(append(rules,
		drift.Rule{Path: "metadata.*", Mode: drift.Assigned},
		drift.Rule{Path: "metadata.name", Replace: drift.Always},
		drift.Rule{Path: "metadata.namespace", Replace: drift.Always},
		drift.Rule{Path: "metadata.description", Unset: blank},
		drift.Rule{Path: "metadata.labels", Default: drift.Value(map[string]any{})},
		drift.Rule{Path: "metadata.labels.*", When: isPlatformLabel, Mode: drift.Assigned},
		drift.Rule{Path: "metadata.annotations", OmitEmpty: true},
		drift.Rule{Path: "metadata.disable", Unset: blank},
	)...)
}

func isPlatformLabel(at drift.At) bool { return strings.HasPrefix(lastKey(at), platformLabelPrefix) }

// blank is how the server spells an unset field.
var blank = []any{"", false, []any{}}

// specRules makes the rules for a spec that lies at prefix in its document.
type specRules struct {
	namespace string
	prefix    drift.Path
}

func (r specRules) all(statusFields []string) []drift.Rule {
	rules := []drift.Rule{
		{Path: "**", When: r.isKept, Mode: drift.Assigned, Unset: blank},
		{Path: "**", Unset: blank},
		{Path: "**.kind", When: inReference, Mode: drift.Computed, OmitEmpty: true},
		{Path: "**.uid", When: inReference, Mode: drift.ReadOnly},
		{Path: "**.namespace", When: inReference, OmitEmpty: true, Default: drift.Value(r.namespace)},
		// The tenant of the old target says nothing about a new one's.
		{Path: "**.tenant", When: r.isRetargeted, Mode: drift.ReadOnly},
		{Path: "**.tenant", When: inReference, Mode: drift.Assigned, OmitEmpty: true},
		{Path: "**." + useTLS + "." + tlsConfig, When: isUnnamed, Mode: drift.Assigned},
	}
	for _, name := range statusFields {
		rules = append(rules, drift.Rule{Path: name, Mode: drift.ReadOnly})
	}
	rules = append(rules, r.fromSchema()...)
	for _, name := range secretFields {
		rules = append(rules, drift.Rule{Path: "**." + name, Sensitive: true})
	}
	for _, name := range userMaps {
		rules = append(rules, drift.Rule{Path: "**." + name + ".*", When: r.isMapEntry})
	}
	if len(r.prefix) > 0 {
		for i := range rules {
			rules[i].Path = r.prefix.String() + "." + rules[i].Path
		}
	}
	return rules
}

// fromSchema gives each field that needs one a rule by its name. A name means
// different things in different objects, so each rule also checks the field's place.
func (r specRules) fromSchema() []drift.Rule {
	var rules []drift.Rule
	add := func(applies func(*Schema) bool, when func(*Schema, drift.At) bool, rule drift.Rule) {
		names := map[string]bool{}
		for _, field := range table().fields {
			if applies(field) {
				names[field.name] = true
			}
		}
		rule.When = func(at drift.At) bool {
			field := r.field(at.Path)
			return field != nil && applies(field) && (when == nil || when(field, at))
		}
		for _, name := range slices.Sorted(maps.Keys(names)) {
			rule.Path = "**." + name
			rules = append(rules, rule)
		}
	}

	// A default member is not sent back, so that it cannot contradict a member that is newer than the schema.
	isDefaultMember := func(s *Schema) bool { return s.isDefaultMember }
	add(isDefaultMember, isLeftOpen, drift.Rule{Mode: drift.ReadOnly})

	isEnum := func(s *Schema) bool { return s.enum.Values != nil && !s.list }
	enumDefault := func(at drift.At) (any, bool) { return r.field(at.Path).enum.Default, true }
	add(isEnum, nil, drift.Rule{OmitEmpty: true, Default: enumDefault})

	// The server reports 0 for an unset number. A 0 in the desired spec stays a value.
	isNumber := func(s *Schema) bool { return s.typ == TypeInteger && !s.list }
	isUnset := func(s *Schema, at drift.At) bool { return member(at.Parent, s.name) == nil && isLeftOpen(s, at) }
	add(isNumber, isUnset, drift.Rule{Unset: []any{0}})

	add((*Schema).isBooleanMember, nil, drift.Rule{})

	// An object that selects nothing by being there equals an absent one while it holds only defaults.
	isContainer := func(s *Schema) bool { return s.typ == TypeMap || (s.typ == TypeObject && !s.list && s.choice == nil) }
	isOwned := func(_ *Schema, at drift.At) bool { return !r.isKept(at) }
	add(isContainer, isOwned, drift.Rule{OmitEmpty: true})
	return rules
}

// field returns the schema's field at a path in the document, or nil.
func (r specRules) field(path drift.Path) *Schema { return table().eitherSpec.at(path[len(r.prefix):]) }

// isMapEntry reports whether a key is the user's own, so that no rule for a field of that name applies.
func (r specRules) isMapEntry(at drift.At) bool {
	parent := r.field(parentPath(at))
	return parent == nil || parent.typ == TypeMap
}

// isKept reports whether a field that the desired spec does not name stays as the server has it.
func (r specRules) isKept(at drift.At) bool {
	if !isUnnamed(at) || len(at.Path) <= len(r.prefix) {
		return false
	}
	field := r.field(at.Path)
	if field == nil {
		return !isSwitchedOver(at)
	}
	isTopLevel := len(at.Path) == len(r.prefix)+1
	return isTopLevel && slices.Contains(optInFields, field.name) && isLeftOpen(field, at)
}

// isUnnamed reports whether the desired spec has the field's parent, and does not name the field even with null.
func isUnnamed(at drift.At) bool {
	desired, ok := at.Parent.(map[string]any)
	return ok && !has(desired, lastKey(at))
}

// isLeftOpen reports whether the desired spec sets no member of the field's choice.
func isLeftOpen(field *Schema, at drift.At) bool {
	desired, ok := at.Parent.(map[string]any)
	return ok && len(field.chosen(desired)) == 0
}

// isSwitchedOver guesses at the choices that are newer than the schema. It reports
// whether the desired spec newly selects, say, enable_x where the field is disable_x.
func isSwitchedOver(at drift.At) bool {
	prefixes := []string{"enable_", "disable_", "no_", "use_", ""}
	for _, own := range prefixes {
		feature, ok := strings.CutPrefix(lastKey(at), own)
		if !ok {
			continue
		}
		for _, other := range prefixes {
			_, chosen := member(at.Parent, other+feature).(map[string]any)
			if chosen && !has(at.Other, other+feature) {
				return true
			}
		}
	}
	return false
}

// isRetargeted reports whether a reference without a tenant now names another object.
func (r specRules) isRetargeted(at drift.At) bool {
	target := func(ref any) [2]string {
		return [2]string{cmp.Or(text(ref, "namespace"), r.namespace), text(ref, "name")}
	}
	desired, ok := at.Parent.(map[string]any)
	unset := desired["tenant"] == nil || desired["tenant"] == ""
	return ok && unset && at.Other != nil && target(at.Parent) != target(at.Other) && inReference(at)
}
