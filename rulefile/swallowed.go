package rulefile

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/steady-sdk/steady/internal/document"
)

// These find a restriction that a slip of indentation or punctuation has made part of a text.
var (
	swallowedKey = regexp.MustCompile(
		`(?i)(source[_-]?(?:ip|mac)|target[_-]?ip|icmp[_-]?(?:type|code)|port[_-]?range[_-]?(?:start|end))"?\s*[:=]`)
	// The short keys are ordinary words too, so they count only in text that has no quotes around it.
	swallowedWord = regexp.MustCompile(`(?i)\b(ports?|port[_-]?range|sources?|targets?|direction):`)
)

// checkSwallowedKey refuses free text that holds a key which the rule lacks, and so would lack as a restriction.
func (r *reader) checkSwallowedKey(f document.Field, siblings document.Fields) {
	if isQuoted(f.Value) && siblings.Has("id") { // It comes from a listing, and nobody typed it.
		return
	}
	for _, key := range r.keysIn(f.Value) {
		if siblings.Has(key) || (key == "port" && siblings.Has("portRangeStart")) {
			continue
		}
		r.Faults.Add(f.Line, "%s: %.80q holds another key: check the indentation and punctuation, or state the rule's %s, if only as null",
			f.Key, f.Value.Value, key)
		return
	}
}

func isQuoted(n *yaml.Node) bool { return n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 }

// keysIn returns the keys of a rule that a text holds. It searches a text once, however many aliases repeat it.
func (r *reader) keysIn(n *yaml.Node) []string {
	keys, isSearched := r.keysInText[n]
	if isSearched || !strings.ContainsAny(n.Value, ":=") {
		return keys
	}
	matches := swallowedKey.FindAllStringSubmatch(n.Value, -1)
	if !isQuoted(n) {
		matches = append(matches, swallowedWord.FindAllStringSubmatch(n.Value, -1)...)
	}
	for _, match := range matches {
		if key := ruleKeys.Find(match[1]); !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	r.keysInText[n] = keys
	return keys
}
