package rulefile

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/document"
	"github.com/steady-sdk/steady/internal/ruleset"
)

// listKeys may have several values, and then make a rule for each.
var listKeys = []string{"protocol", "port", "sourceIp", "targetIp", "sourceMac", "icmpType"}

// setters reads the values of one field of a rule. It reports false if any of them is faulty.
func (r *reader) setters(f document.Field, siblings document.Fields) (setters []setter, valid bool) {
	if f.Key == "name" || f.Key == "description" {
		r.checkSwallowedKey(f, siblings)
	}
	if f.Key == "port" && siblings.Has("portRangeStart", "portRangeEnd") {
		r.Faults.Add(f.Line, "port: give either port, or portRangeStart and portRangeEnd, but not both")
		return nil, false
	}
	values := []document.Field{f}
	if slices.Contains(listKeys, f.Key) {
		values = r.oneOrMore(f)
	}
	valid = len(values) > 0
	for _, value := range values {
		text, isSet := r.Text(value)
		if !isSet {
			isNull := value.Value.Tag == "!!null" && !document.IsBlank(value.Value)
			valid = valid && isNull
			continue
		}
		if f.Key == "name" {
			text = value.Value.Value // The spaces around a name are part of it.
		}
		parsed, err := parseValues(f.Key, text, siblings)
		if err != nil {
			r.Faults.Add(value.Line, "%s: %v", f.Key, err)
			valid = false
		}
		setters = append(setters, parsed...)
	}
	return setters, valid
}

// thousands matches 8,080 and also 80,443, which nothing can tell apart.
var thousands = regexp.MustCompile(`(?:^|[^\d,])\d{1,2},\d{3}(?:$|[^\d,])`)

// parseValues reads one scalar, which for some keys may be several values with commas between them.
func parseValues(key, text string, siblings document.Fields) ([]setter, error) {
	parts := []string{text}
	if key == "port" || key == "sourceIp" || key == "targetIp" {
		parts = strings.Split(text, ",")
	}
	if key == "port" && len(parts) > 1 && thousands.MatchString(text) {
		return nil, fmt.Errorf("%.64q is ambiguous: write one number without a comma, or a list such as [80, 443]", text)
	}
	var setters []setter
	for _, part := range parts {
		if len(parts) > 1 {
			part = strings.TrimSpace(part)
			if part == "" || isAny(part) {
				return nil, fmt.Errorf(`%.64q: an entry that is blank or "any" cannot be part of a list`, text)
			}
		}
		set, err := parseValue(key, part, siblings)
		if err != nil {
			return nil, err
		}
		setters = append(setters, set)
	}
	return setters, nil
}

// parseValue leaves what it does not recognise for [steady.FirewallRuleSpec.Validate] to refuse.
func parseValue(key, text string, siblings document.Fields) (setter, error) {
	type rule = steady.FirewallRuleSpec
	switch key {
	case "name":
		return func(r *rule) { r.Name = text }, nil
	case "description": // It is for the file's readers. IONOS has no such field.
		return func(*rule) {}, nil
	case "protocol":
		return func(r *rule) { r.Protocol = protocol(text) }, nil
	case "type":
		return func(r *rule) { r.Direction = oneOf(text, steady.DirectionIngress, steady.DirectionEgress) }, nil
	case "ipVersion":
		return func(r *rule) { r.IPVersion = oneOf(text, steady.IPVersion4, steady.IPVersion6) }, nil
	}
	// An end of a range has no "any": beside the other end, it would be a guess.
	if isAny(text) && !strings.HasPrefix(key, "portRange") {
		return func(*rule) {}, nil
	}
	switch key {
	case "port":
		return parsePort(text, siblings)
	case "sourceMac": // Windows prints a MAC with hyphens.
		return func(r *rule) { r.SourceMAC = steady.Some(strings.ReplaceAll(text, "-", ":")) }, nil
	case "sourceIp":
		address := readAddress(text, siblings)
		return func(r *rule) { r.SourceIP = address }, checkBlock(text)
	case "targetIp":
		address := readAddress(text, siblings)
		return func(r *rule) { r.TargetIP = address }, checkBlock(text)
	}
	n, err := document.WholeNumber(text)
	switch key {
	case "icmpType":
		return func(r *rule) { r.ICMPType = steady.Some(n) }, err
	case "icmpCode":
		return func(r *rule) { r.ICMPCode = steady.Some(n) }, err
	case "portRangeStart":
		return func(r *rule) { r.PortRangeStart = steady.Some(n) }, err
	default:
		return func(r *rule) { r.PortRangeEnd = steady.Some(n) }, err
	}
}

func protocol(text string) steady.Protocol {
	known, err := steady.ParseProtocol(text)
	if err != nil {
		return steady.Protocol(text)
	}
	return known
}

// portForm matches 22, 8080-8090 and 53/udp. Word processors turn the hyphen into a dash.
var portForm = regexp.MustCompile(`(?i)^(\d{1,9})(?:\.0)?(?: *[-–] *(\d{1,9}))?(?: */ *(tcp|udp))?$`)

func parsePort(text string, siblings document.Fields) (setter, error) {
	match := portForm.FindStringSubmatch(text)
	if match == nil {
		return nil, fmt.Errorf("%.64q is not a port: want a form such as 22, 8080-8090 or 53/udp", text)
	}
	start, _ := strconv.Atoi(match[1]) // The pattern has checked both numbers.
	end := start
	if match[2] != "" {
		end, _ = strconv.Atoi(match[2])
	}
	if end < start {
		return nil, fmt.Errorf("the range %s ends below its start", text)
	}
	suffix := protocol(match[3])
	stated, hasProtocol := siblings.Get("protocol")
	if suffix != "" && hasProtocol {
		agrees := stated.Value.Kind == yaml.ScalarNode && protocol(strings.TrimSpace(stated.Value.Value)) == suffix
		if !agrees {
			return nil, fmt.Errorf("%s disagrees with the protocol on line %d", text, stated.Line)
		}
	}
	return func(r *steady.FirewallRuleSpec) {
		r.PortRangeStart, r.PortRangeEnd = steady.Some(start), steady.Some(end)
		if suffix != "" {
			r.Protocol = suffix
		}
	}, nil
}

// oneOf gives a choice its proper letter case, and leaves other text as it is.
func oneOf[T ~string](text string, choices ...T) T {
	for _, choice := range choices {
		if strings.EqualFold(text, string(choice)) {
			return choice
		}
	}
	return T(text)
}

// readAddress takes a bare 0.0.0.0 or :: for that one address in a rule that states its type and IP version, as every
// export does. In any other rule it was typed, and probably meant "any", so it is left to be refused.
func readAddress(text string, siblings document.Fields) steady.Optional[string] {
	if siblings.Has("type") && siblings.Has("ipVersion") {
		return ruleset.SpellOutUnspecified(steady.Some(text))
	}
	return steady.Some(text)
}

// checkBlock refuses an address with bits beyond its prefix, as when /32 is mistyped /3.
func checkBlock(text string) error {
	block, err := netip.ParsePrefix(text)
	if err == nil && block != block.Masked() {
		return fmt.Errorf("%s is ambiguous: write %s for the one address, or %s for the whole block", text, block.Addr(), block.Masked())
	}
	return nil
}

// oneOrMore returns the values of a field that may be a list. An empty list and
// a null in a list are faults, because leaving the field unset would allow anything.
func (r *reader) oneOrMore(f document.Field) []document.Field {
	if f.Value.Kind != yaml.SequenceNode {
		return []document.Field{f}
	}
	if len(f.Value.Content) == 0 {
		r.Faults.Add(f.Line, "%s: the list is empty: give it a value, or leave out a restriction that is not wanted", f.Key)
	}
	var each []document.Field
	for _, item := range r.Items(f.Value) {
		if item.Tag == "!!null" || isAny(item.Value) {
			r.Faults.Add(item.Line, "%s: an entry that is blank, null or \"any\" cannot be part of a list", f.Key)
			continue
		}
		each = append(each, document.Field{Key: f.Key, Line: item.Line, Value: item})
	}
	return each
}

// isAny reports whether text says that a field restricts nothing.
func isAny(text string) bool { return strings.EqualFold(strings.TrimSpace(text), "any") }
