package input

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
)

const (
	maxRulesMiB = 4
	maxRules    = 10_000
)

// ruleKeys are the API's names.
var ruleKeys = []string{
	"name", "protocol", "type", "ipVersion", "sourceMac", "sourceIp", "targetIp", "icmpType", "icmpCode", "portRangeStart", "portRangeEnd",
}

// Rules reads firewall rules from JSON or YAML: a list of rules, alone or under
// the key "rules". They are valid, and there are none only if the list is written as [].
func Rules(name string, r io.Reader) ([]steady.FirewallRuleSpec, error) {
	text, err := readText(r, maxRulesMiB)
	if err != nil {
		return nil, err
	}
	list, err := parse(name, text)
	if err != nil {
		return nil, err
	} else if list == nil {
		return nil, errors.New(`it is empty; a set with no rules is written "rules: []"`)
	}
	if list.Kind == yaml.MappingNode {
		fields, err := fieldsOf(list, "rules")
		if err != nil {
			return nil, err
		} else if len(fields) > 0 {
			list = fields[0].value
		}
	}
	switch {
	case list.Kind != yaml.SequenceNode:
		return nil, errorAt(list.Line, `want a list of rules, alone or under the key "rules"`)
	case len(list.Content) > maxRules:
		return nil, errorAt(list.Content[maxRules].Line, "there are more than %d rules", maxRules)
	}
	rules := make([]steady.FirewallRuleSpec, len(list.Content))
	for i, item := range list.Content {
		if rules[i], err = readRule(cmp.Or(item.Alias, item)); err != nil {
			return nil, err
		}
	}
	return rules, nil
}

type field struct {
	key   string // as the API spells it
	line  int
	value *yaml.Node
}

var keySeparators = strings.NewReplacer("_", "", "-", "")

// fieldsOf refuses unknown and repeated keys. sourceIP and source_ip are both sourceIp.
func fieldsOf(mapping *yaml.Node, known ...string) (fields []field, _ error) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], pair[1]
		spelt := keySeparators.Replace(strings.TrimSpace(key.Value))
		i := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, spelt) })
		if i < 0 || key.Kind != yaml.ScalarNode {
			return nil, errorAt(key.Line, "unknown key %.64q: want %s", key.Value, strings.Join(known, ", "))
		}
		if first := slices.IndexFunc(fields, func(f field) bool { return f.key == known[i] }); first >= 0 {
			return nil, errorAt(key.Line, "the key %q is repeated: it is on line %d too", key.Value, fields[first].line)
		}
		fields = append(fields, field{known[i], key.Line, cmp.Or(value.Alias, value)})
	}
	return fields, nil
}

func readRule(n *yaml.Node) (rule steady.FirewallRuleSpec, _ error) {
	if n.Kind != yaml.MappingNode {
		return rule, errorAt(n.Line, "want a rule, with keys such as name and protocol")
	}
	fields, err := fieldsOf(n, ruleKeys...)
	if err != nil {
		return rule, err
	}
	for _, f := range fields {
		if err := f.setIn(&rule); err != nil {
			return rule, errorAt(f.line, "%s: %v", f.key, err)
		}
	}
	err = rule.Validate()
	if fault, ok := errors.AsType[*steady.ValidationError](err); ok {
		line := n.Line
		if i := slices.IndexFunc(fields, func(f field) bool { return f.key == fault.Field }); i >= 0 {
			line = fields[i].line
		}
		return rule, errorAt(line, "%s: %s", fault.Field, fault.Reason)
	}
	return rule, err
}

// swallowedKey finds a restriction that a slip of indentation or punctuation has made part of a name.
var swallowedKey = regexp.MustCompile(`(?i)(source[_-]?(ip|mac)|target[_-]?ip|icmp[_-]?(type|code)|port[_-]?range[_-]?(start|end))"?\s*[:=]`)

func (f field) setIn(rule *steady.FirewallRuleSpec) (err error) {
	text := strings.TrimSpace(f.value.Value)
	switch {
	case f.value.Kind != yaml.ScalarNode:
		return errors.New("want one value, not a list or a mapping")
	case f.value.Style&yaml.TaggedStyle != 0 && !slices.Contains([]string{"!!str", "!!int"}, f.value.Tag):
		return fmt.Errorf("the YAML tag %.64q means nothing here", f.value.Tag)
	case text == "" && f.key != "name": // as an unset variable in a template leaves it
		return errors.New("it is blank: give it a value, or leave out a restriction that is not wanted")
	case f.value.Tag == "!!null":
		return nil
	case strings.ContainsRune(text, utf8.RuneError):
		return errors.New("it is neither UTF-8 nor UTF-16: save the file as one of them")
	}
	switch f.key {
	case "name":
		if rule.Name = f.value.Value; swallowedKey.MatchString(text) {
			return fmt.Errorf("%.80q holds another key: check the indentation and punctuation", text)
		}
	case "protocol":
		rule.Protocol, _ = steady.ParseProtocol(text)
		rule.Protocol = cmp.Or(rule.Protocol, steady.Protocol(text)) // for Validate to refuse
	case "type":
		rule.Direction = oneOf(text, steady.DirectionIngress, steady.DirectionEgress)
	case "ipVersion":
		rule.IPVersion = oneOf(text, steady.IPVersion4, steady.IPVersion6)
	case "sourceMac":
		rule.SourceMAC = drift.Some(strings.ReplaceAll(text, "-", ":")) // Windows prints it with hyphens
	case "sourceIp":
		rule.SourceIP, err = block(text)
	case "targetIp":
		rule.TargetIP, err = block(text)
	case "icmpType":
		rule.ICMPType, err = whole(text)
	case "icmpCode":
		rule.ICMPCode, err = whole(text)
	case "portRangeStart":
		rule.PortRangeStart, err = whole(text)
	case "portRangeEnd":
		rule.PortRangeEnd, err = whole(text)
	}
	return err
}

// oneOf gives a choice its proper letter case, and leaves other text for Validate to refuse.
func oneOf[T ~string](text string, choices ...T) T {
	for _, choice := range choices {
		if strings.EqualFold(text, string(choice)) {
			return choice
		}
	}
	return T(text)
}

// block refuses an address with bits beyond its prefix, as when /32 is mistyped /3.
func block(text string) (steady.Optional[string], error) {
	if p, err := netip.ParsePrefix(text); err == nil && p != p.Masked() {
		return steady.Optional[string]{}, fmt.Errorf("%s is ambiguous: write %s for the one address, or %s for the whole block", text, p.Addr(), p.Masked())
	}
	return drift.Some(text), nil
}

// decimal has no octal, so 022 is 22, and no thousands, so 8.000 is refused rather than read as 8.
var decimal = regexp.MustCompile(`^(\d{1,9})(\.0)?$`)

func whole(text string) (steady.Optional[int], error) {
	match := decimal.FindStringSubmatch(text)
	if match == nil {
		return steady.Optional[int]{}, fmt.Errorf("%.64q is not a whole number", text)
	}
	n, err := strconv.Atoi(match[1])
	return drift.Some(n), err
}
