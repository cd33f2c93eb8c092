package f5xc

import (
	"cmp"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/drift"
)

// LoadBalancerRules compares the specs of HTTP load balancers in a namespace.
// It is [OriginPoolRules], and also leaves out status fields such as host_name.
func LoadBalancerRules(namespace string) *drift.Rules {
	return drift.MustCompile(specRules("", namespace, loadBalancerStatus)...)
}

// OriginPoolRules compares the specs of origin pools in a namespace.
//
// In a reference, at any depth, kind and uid are never a change, an unset
// tenant accepts the server's, and an unset namespace means this one. "", []
// and false count as unset, but 0 and {} do not, for {} selects a choice.
//
// A field that only the server has is a change if this package models it. Any
// other is kept, unless the desired spec names it with null.
func OriginPoolRules(namespace string) *drift.Rules {
	return drift.MustCompile(specRules("", namespace, nil)...)
}

// blank is how the server spells an unset field.
var blank = []any{"", false, []any{}}

func specRules(prefix, namespace string, status []string) []drift.Rule {
	rules := []drift.Rule{
		{Path: "**", When: unmodelled, Mode: drift.Assigned, Unset: blank},
		{Path: "**", Unset: blank},
		{Path: "**.kind", When: inReference, Mode: drift.Computed, OmitEmpty: true},
		{Path: "**.uid", When: inReference, Mode: drift.ReadOnly},
		{Path: "**.namespace", When: inReference, OmitEmpty: true, Default: drift.Value(namespace)},
		// The tenant of the old target says nothing about a new one's.
		{Path: "**.tenant", When: retargeted(namespace), Mode: drift.ReadOnly},
		{Path: "**.tenant", When: inReference, Mode: drift.Assigned, OmitEmpty: true},
	}
	for _, name := range status {
		rules = append(rules, drift.Rule{Path: name, Mode: drift.ReadOnly})
	}
	for _, name := range secretFields {
		rules = append(rules, drift.Rule{Path: "**." + name, Sensitive: true})
	}
	for _, name := range userMaps {
		rules = append(rules, drift.Rule{Path: "**." + name + ".*"})
		if name != "default_subset" { // which is also a choice
			rules = append(rules, drift.Rule{Path: "**." + name, OmitEmpty: true})
		}
	}
	for name, value := range enumDefaults {
		rules = append(rules, drift.Rule{Path: "**." + name, OmitEmpty: true, Default: drift.Value(value)})
	}
	for _, group := range choices {
		// Not sent back, so that it cannot contradict a member that is not listed here.
		rules = append(rules, drift.Rule{Path: "**." + group[0], When: leftOpen(group), Mode: drift.ReadOnly})
	}
	for i := range rules {
		rules[i].Path = prefix + rules[i].Path
	}
	return rules
}

// objectRules compares whole objects, as Object.document gives them.
func objectRules(namespace string, status []string) *drift.Rules {
	return drift.MustCompile(append(specRules("spec.", namespace, status),
		drift.Rule{Path: "metadata.*", Mode: drift.Assigned},
		drift.Rule{Path: "metadata.name", Replace: drift.Always},
		drift.Rule{Path: "metadata.namespace", Replace: drift.Always},
		drift.Rule{Path: "metadata.description"},
		drift.Rule{Path: "metadata.labels"},
		drift.Rule{Path: "metadata.annotations"},
		drift.Rule{Path: "metadata.disable"},
	)...)
}

// unmodelled reports whether a field is one that neither this package nor the
// desired spec says anything about. enable_x speaks for disable_x and no_x too.
func unmodelled(at drift.At) bool {
	desired, ok := at.Parent.(map[string]any)
	if !ok {
		return false
	}
	name := at.Path[len(at.Path)-1]
	if modelled()[name] || has(desired, name) {
		return false
	}
	switches := []string{"enable_", "disable_", "no_", "use_", ""}
	for _, own := range switches {
		feature, ok := strings.CutPrefix(name, own)
		if ok && slices.ContainsFunc(switches, func(rival string) bool {
			_, chosen := desired[rival+feature].(map[string]any)
			return chosen && !has(at.Other, rival+feature)
		}) {
			return false
		}
	}
	return true
}

func leftOpen(group []string) func(drift.At) bool {
	return func(at drift.At) bool {
		desired, ok := at.Parent.(map[string]any)
		return ok && !slices.ContainsFunc(group, func(member string) bool {
			v := desired[member]
			return v != nil && v != "" && v != false
		})
	}
}

func retargeted(namespace string) func(drift.At) bool {
	target := func(ref any) [2]string {
		return [2]string{cmp.Or(text(ref, "namespace"), namespace), text(ref, "name")}
	}
	return func(at drift.At) bool {
		desired, ok := at.Parent.(map[string]any)
		unset := desired["tenant"] == nil || desired["tenant"] == ""
		return ok && unset && at.Other != nil && target(at.Parent) != target(at.Other) && inReference(at)
	}
}
