package input

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
)

// WithoutNulls leaves out the fields that allow anything, whether the API sent null or nothing.
func WithoutNulls(rule steady.FirewallRuleSpec) steady.FirewallRuleSpec {
	dropNulls(&rule.SourceMAC, &rule.SourceIP, &rule.TargetIP)
	dropNulls(&rule.ICMPType, &rule.ICMPCode, &rule.PortRangeStart, &rule.PortRangeEnd)
	return rule
}

func dropNulls[T any](fields ...*steady.Optional[T]) {
	for _, f := range fields {
		if f.IsNull() {
			*f = steady.Optional[T]{}
		}
	}
}

// ExportRules spells existing rules so that [ReadFirewall] reads them back as equal. The result is never nil.
func ExportRules(rules []*steady.FirewallRule) []steady.FirewallRuleSpec {
	exported := make([]steady.FirewallRuleSpec, len(rules))
	for i, existing := range rules {
		rule := WithoutNulls(existing.FirewallRuleSpec)
		for _, address := range []*steady.Optional[string]{&rule.SourceIP, &rule.TargetIP} {
			if block, err := netip.ParsePrefix(address.Or("")); err == nil {
				*address = drift.Some(block.Masked().String())
			}
		}
		// A name that holds a key looks like a slip, unless the rule states that key.
		if swallowedKey.MatchString(rule.Name) {
			rule.SourceMAC, rule.SourceIP, rule.TargetIP = rule.SourceMAC.OrNull(), rule.SourceIP.OrNull(), rule.TargetIP.OrNull()
			rule.ICMPType, rule.ICMPCode = rule.ICMPType.OrNull(), rule.ICMPCode.OrNull()
			rule.PortRangeStart, rule.PortRangeEnd = rule.PortRangeStart.OrNull(), rule.PortRangeEnd.OrNull()
		}
		exported[i] = rule
	}
	return exported
}

// YAML returns the lines of what v is as JSON, with its keys in the same order.
// They hold only printable characters. A list under one of the inline keys stays on one line, and so does a mapping that begins with one.
func YAML(v any, inline ...string) ([]string, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	root, err := newJSONParser(string(text)).value(1)
	if err != nil {
		return nil, err
	}
	restyle(root, inline)
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return nil, err
	}
	// The encoder lets through some characters that a reader would not see, such
	// as a no-break space. They are all inside double quotes, where escapes work.
	var escaped strings.Builder
	for _, r := range strings.TrimSuffix(out.String(), "\n") {
		if r == '\n' || unicode.IsPrint(r) {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, `\U%08x`, r)
		}
	}
	return strings.Split(escaped.String(), "\n"), nil
}

// restyle drops the quotes that YAML does not need. The encoder puts back those that keep a string a string.
func restyle(n *yaml.Node, inline []string) {
	needsQuotes := strings.ContainsFunc(n.Value, func(r rune) bool { return r == ':' || !unicode.IsPrint(r) })
	if n.Kind != yaml.ScalarNode {
		n.Tag, n.Value = "", ""
	}
	if !needsQuotes {
		n.Style = 0
	}
	for _, child := range n.Content {
		restyle(child, inline)
	}
	if n.Kind != yaml.MappingNode {
		return
	}
	for pair := range slices.Chunk(n.Content, 2) {
		switch {
		case !slices.Contains(inline, pair[0].Value):
		case pair[1].Kind == yaml.SequenceNode:
			pair[1].Style = yaml.FlowStyle
		case pair[0] == n.Content[0]:
			n.Style = yaml.FlowStyle
		}
	}
}
