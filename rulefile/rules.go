package rulefile

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/document"
)

var ruleKeys = document.KeySet{
	Known: []string{
		"name", "description", "protocol", "type", "ipVersion", "sourceMac", "sourceIp", "targetIp",
		"icmpType", "icmpCode", "port", "portRangeStart", "portRangeEnd",
	},
	// Listings have these. They say nothing of what a rule allows.
	Ignored: []string{"id", "state", "createdAt", "modifiedAt"},
	Synonyms: map[string]string{
		"ports": "port", "portrange": "port", "direction": "type", "comment": "description",
		"source": "sourceIp", "sources": "sourceIp", "target": "targetIp", "targets": "targetIp",
	},
	Rivals: map[string][]string{"port": {"portRangeStart", "portRangeEnd"}, "portRangeStart": {"port"}, "portRangeEnd": {"port"}},
}

// These are the keys of a listing and of a rule, as the IONOS API returns them.
var (
	apiListKeys = document.KeySet{Known: []string{"items"}, Ignored: []string{"id", "type", "href", "offset", "limit", "links"}}
	apiRuleKeys = document.KeySet{Known: []string{"properties"}, Ignored: []string{"id", "type", "href", "metadata"}}
)

// ruleList reads a list of rules. The result is never nil.
func (r *reader) ruleList(f document.Field) []steady.FirewallRuleSpec {
	items := r.List(f)
	rules := make([]steady.FirewallRuleSpec, 0, min(len(items), maxRulesInList))
	for _, item := range items {
		if r.Stopped() {
			break
		}
		if document.HasKey(item, "properties") {
			properties, _ := r.Fields(item, apiRuleKeys).Get("properties")
			item = properties.Value
		}
		if item == nil {
			continue
		}
		entry := r.entry(item)
		if entry.size() > maxRulesInList-len(rules) {
			r.checkRuleCounts(item.Line, len(rules)+entry.size(), 0)
			break
		}
		rules = append(rules, r.expand(entry)...)
	}
	r.rules += len(rules)
	r.checkRuleCounts(f.Line, 0, r.rules)
	return rules
}

// setter puts one value of a field into a rule.
type setter func(*steady.FirewallRuleSpec)

// entry is one element of a list of rules. It stands for a rule for each combination of its fields' values.
type entry struct {
	line   int
	fields document.Fields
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
		r.Faults.Add(n.Line, "want a rule, with keys such as name and protocol")
		e.faulty = []string{"protocol"}
		return e
	case document.HasKey(n, "href"):
		r.Faults.Add(n.Line, "the API's reply has only a link to this rule: ask for it with depth=1")
		e.faulty = []string{"protocol"}
		return e
	}
	e.fields = r.Fields(n, ruleKeys)
	for _, f := range e.fields {
		if slices.Contains(ruleKeys.Ignored, f.Key) {
			r.checkSwallowedKey(f, e.fields)
			continue
		}
		setters, valid := r.setters(f, e.fields)
		if !valid {
			e.faulty = append(e.faulty, f.Key)
		}
		if len(setters) > 0 {
			e.choices = append(e.choices, setters)
		}
	}
	// A bad port may have been meant to give the protocol, as 53/udp does.
	if slices.Contains(e.faulty, "port") && !e.fields.Has("protocol") {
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
		if len(values) == 1 {
			for i := range rules {
				values[0](&rules[i])
			}
			continue
		}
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
		for _, err := range flatten(rule.Validate()) {
			r.recordInvalid(e, err)
		}
	}
	return rules
}

// recordInvalid puts one of the SDK's validation errors on the line of its field.
func (r *reader) recordInvalid(e entry, err error) {
	invalid, ok := errors.AsType[*steady.ValidationError](err)
	if !ok {
		r.Faults.Add(e.line, "%v", err)
		return
	}
	key := invalid.Field
	if e.fields.Has("port") && (key == "portRangeStart" || key == "portRangeEnd") {
		key = "port"
	}
	if slices.Contains(e.faulty, key) {
		return
	}
	line := e.line
	if f, written := e.fields.Get(key); written {
		line = f.Line
	}
	r.Faults.Add(line, "%s: %s", key, invalid.Reason)
}

// apiList reads a reply of the API. One page of several is refused, since --prune would delete the rest.
func (r *reader) apiList(root *yaml.Node) []steady.FirewallRuleSpec {
	reply := r.Fields(root, apiListKeys)
	const partial = "this reply is only one page of the rules"
	if links, ok := reply.Get("links"); ok && document.HasKey(links.Value, "next") {
		r.Faults.Add(links.Line, partial)
	}
	if offset, ok := reply.Get("offset"); ok && strings.Trim(offset.Value.Value, " 0.") != "" {
		r.Faults.Add(offset.Line, partial)
	}
	items, ok := reply.Get("items")
	if !ok {
		return nil
	}
	return r.ruleList(items)
}
