package document

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// YAML returns what v is as JSON, with its keys in the same order.
// Its lines hold only printable characters. A list under one of the inline keys stays on one line, and so does a mapping that begins with one.
func YAML(v any, inline ...string) (string, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return "", err
	}
	root, err := newJSONParser(string(text)).value(1)
	if err != nil {
		return "", err
	}
	restyle(root, inline)
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return "", err
	}
	// The encoder lets through some characters that a reader would not see, such
	// as a no-break space. They are all inside double quotes, where escapes work.
	var escaped strings.Builder
	for _, r := range out.String() {
		if r == '\n' || unicode.IsPrint(r) {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, `\U%08x`, r)
		}
	}
	return escaped.String(), nil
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
