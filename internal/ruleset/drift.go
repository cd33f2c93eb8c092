package ruleset

import (
	"context"
	"encoding/json"
	"maps"
	"strings"

	"github.com/steady-sdk/steady/drift"
)

// RuleDrift compares the JSON forms of two rules, field by field.
var RuleDrift = drift.MustCompile(
	drift.Rule{Path: "name", OmitEmpty: true},
	drift.Rule{Path: "protocol", Replace: drift.Always},
	drift.Rule{Path: "type", OmitEmpty: true, Default: drift.Value(ingress)},
	drift.Rule{Path: "ipVersion", OmitEmpty: true, Default: func(at drift.At) (any, bool) { return documentVersion(at.Parent), true }},
	drift.Rule{Path: "sourceMac", Canon: drift.Strings(strings.ToLower)},
	drift.Rule{Path: "sourceIp", Canon: canonicalBlock},
	drift.Rule{Path: "targetIp", Canon: canonicalBlock},
)

// SetDrift compares documents that list rules under "rules", in any order.
var SetDrift = drift.MustCompile(
	drift.Rule{Path: "rules", OmitEmpty: true, Unordered: true},
	drift.Rule{Path: "rules.*", Canon: canonicalRule},
)

// documentVersion is [Spec.Version] for a rule as decoded JSON.
func documentVersion(document any) string {
	fields, _ := document.(map[string]any)
	text := func(name string) string {
		s, _ := fields[name].(string)
		return s
	}
	return Spec{
		Protocol: text("protocol"), IPVersion: text("ipVersion"),
		SourceIP: drift.Some(text("sourceIp")), TargetIP: drift.Some(text("targetIp")),
	}.Version()
}

// canonicalBlock makes a /0 block the same as no block, between rules of one family.
func canonicalBlock(_ context.Context, at drift.At, v any) (any, error) {
	if documentVersion(at.Parent) == documentVersion(at.Other) && isEveryAddress(v) {
		return nil, nil
	}
	return respellBlock(v), nil
}

func isEveryAddress(v any) bool {
	text, _ := v.(string)
	block, ok := ParseBlock(text)
	return ok && block.Bits() == 0
}

func respellBlock(v any) any {
	text, _ := v.(string)
	if block, ok := ParseBlock(text); ok {
		return block.String()
	}
	return v
}

// canonicalRule returns one string for all the spellings of a rule, so that a list
// of rules can be matched by lookup. It keeps fields that it does not know.
func canonicalRule(_ context.Context, _ drift.At, v any) (any, error) {
	original, isObject := v.(map[string]any)
	if !isObject {
		return v, nil
	}
	fields := maps.Clone(original)
	defaults := map[string]string{"name": "", "type": ingress, "ipVersion": documentVersion(original)}
	for name, value := range defaults {
		if fields[name] == nil || fields[name] == "" {
			fields[name] = value
		}
	}
	if mac, ok := fields["sourceMac"].(string); ok {
		fields["sourceMac"] = strings.ToLower(mac)
	}
	for _, name := range []string{"sourceIp", "targetIp"} {
		fields[name] = respellBlock(fields[name])
		if isEveryAddress(fields[name]) {
			fields[name] = nil
		}
	}
	for name, value := range fields {
		if number, ok := value.(json.Number); ok {
			// As a float, 22 and 22.0 are written alike.
			if float, err := number.Float64(); err == nil {
				fields[name] = float
			}
		}
	}
	maps.DeleteFunc(fields, func(_ string, value any) bool { return value == nil })
	text, err := json.Marshal(fields)
	return string(text), err
}
