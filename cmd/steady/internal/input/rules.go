package input

import (
	"errors"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/steady-sdk/steady"
)

const (
	maxRulesInList = 10_000
	maxRulesInFile = 100_000
)

var ruleKeys = keySet{
	known: []string{
		"name", "description", "protocol", "type", "ipVersion", "sourceMac", "sourceIp", "targetIp",
		"icmpType", "icmpCode", "port", "portRangeStart", "portRangeEnd",
	},
	// Listings have these. They say nothing of what a rule allows.
	ignored: []string{"id", "state", "createdAt", "modifiedAt"},
	synonyms: map[string]string{
		"ports": "port", "portrange": "port", "direction": "type", "comment": "description",
		"source": "sourceIp", "sources": "sourceIp", "target": "targetIp", "targets": "targetIp",
	},
}

// apiRuleKeys are those of a rule as the IONOS API returns it.
var apiRuleKeys = keySet{known: []string{"properties"}, ignored: []string{"id", "type", "href", "metadata"}}

// ruleList reads a list of rules. The result is never nil.
func (r *reader) ruleList(f field) []steady.FirewallRuleSpec {
	rules := []steady.FirewallRuleSpec{}
	for _, item := range r.list(f) {
		if r.stopped() {
			break
		}
		if hasKey(item, "properties") {
			properties, _ := r.fields(item, apiRuleKeys).get("properties")
			item = properties.value
		}
		if item == nil {
			continue
		}
		entry := r.entry(item)
		if entry.size() > maxRulesInList-len(rules) {
			r.faults.add(item.Line, "there are more than %d rules in one list", maxRulesInList)
			break
		}
		rules = append(rules, r.expand(entry)...)
	}
	r.rules += len(rules)
	if r.rules > maxRulesInFile {
		r.faults.add(0, "there are more than %d rules in the file", maxRulesInFile)
	}
	return rules
}

// setter puts one value of a field into a rule.
type setter func(*steady.FirewallRuleSpec)

// entry is one element of a list of rules. It stands for a rule for each combination of its fields' values.
type entry struct {
	line   int
	fields fields
	// choices has, for each field that is set, its values.
	choices [][]setter
	// faulty names the fields whose faults are recorded already.
	faulty []string
}

// size is the number of rules, or just over maxRulesInList if there are more.
func (e entry) size() int {
	size := 1
	for _, values := range e.choices {
		size = min(size*min(len(values), maxRulesInList+1), maxRulesInList+1)
	}
	return size
}

func (r *reader) entry(n *yaml.Node) entry {
	e := entry{line: n.Line}
	switch {
	case n.Kind != yaml.MappingNode:
		r.faults.add(n.Line, "want a rule, with keys such as name and protocol")
		e.faulty = []string{"protocol"}
		return e
	case hasKey(n, "href"):
		r.faults.add(n.Line, "the API's reply has only a link to this rule: ask for it with depth=1")
		e.faulty = []string{"protocol"}
		return e
	}
	e.fields = r.fields(n, ruleKeys)
	for _, f := range e.fields {
		if slices.Contains(ruleKeys.ignored, f.key) {
			r.checkSwallowedKey(f, e.fields)
			continue
		}
		setters, valid := r.setters(f, e.fields)
		if !valid {
			e.faulty = append(e.faulty, f.key)
		}
		if len(setters) > 0 {
			e.choices = append(e.choices, setters)
		}
	}
	// A bad port may have been meant to give the protocol, as 53/udp does.
	if slices.Contains(e.faulty, "port") && !e.fields.has("protocol") {
		e.faulty = append(e.faulty, "protocol")
	}
	// A range with one bad end would otherwise be reported again, as lacking that end.
	if slices.Contains(e.faulty, "portRangeStart") || slices.Contains(e.faulty, "portRangeEnd") {
		e.faulty = append(e.faulty, "portRangeStart", "portRangeEnd")
	}
	return e
}

// expand returns the rules that an entry stands for, and records what the API would refuse in them.
func (r *reader) expand(e entry) []steady.FirewallRuleSpec {
	rules := make([]steady.FirewallRuleSpec, 1)
	for _, values := range e.choices {
		combined := make([]steady.FirewallRuleSpec, 0, len(rules)*len(values))
		for _, rule := range rules {
			for _, set := range values {
				next := rule
				set(&next)
				combined = append(combined, next)
			}
		}
		rules = combined
	}
	for _, rule := range rules {
		r.recordInvalid(e, rule.Validate())
	}
	return rules
}

// recordInvalid puts each of the SDK's validation errors on the line of its field.
func (r *reader) recordInvalid(e entry, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			r.recordInvalid(e, each)
		}
		return
	}
	if err == nil {
		return
	}
	invalid, ok := errors.AsType[*steady.ValidationError](err)
	if !ok {
		r.faults.add(e.line, "%v", err)
		return
	}
	key := invalid.Field
	if e.fields.has("port") && (key == "portRangeStart" || key == "portRangeEnd") {
		key = "port"
	}
	if slices.Contains(e.faulty, key) {
		return
	}
	line := e.line
	if f, written := e.fields.get(key); written {
		line = f.line
	}
	r.faults.add(line, "%s: %s", key, invalid.Reason)
}

// These find a restriction that a slip of indentation or punctuation has made part of a text.
var (
	swallowedKey = regexp.MustCompile(
		`(?i)(source[_-]?(?:ip|mac)|target[_-]?ip|icmp[_-]?(?:type|code)|port[_-]?range[_-]?(?:start|end))"?\s*[:=]`)
	// The short keys are ordinary words too, so they count only in text that has no quotes around it.
	swallowedWord = regexp.MustCompile(`(?i)\b(ports?|port[_-]?range|sources?|targets?|direction):`)
)

// checkSwallowedKey refuses free text that holds a key which the rule lacks, and so would lack as a restriction.
func (r *reader) checkSwallowedKey(f field, siblings fields) {
	quoted := f.value.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
	if quoted && siblings.has("id") { // It comes from a listing, and nobody typed it.
		return
	}
	matches := swallowedKey.FindAllStringSubmatch(f.value.Value, -1)
	if !quoted {
		matches = append(matches, swallowedWord.FindAllStringSubmatch(f.value.Value, -1)...)
	}
	for _, match := range matches {
		key := ruleKeys.find(match[1])
		if siblings.has(key) || (key == "port" && siblings.has("portRangeStart")) {
			continue
		}
		r.faults.add(f.line, "%s: %.80q holds another key: check the indentation and punctuation, or state the rule's %s, if only as null",
			f.key, f.value.Value, key)
		return
	}
}
