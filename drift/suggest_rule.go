package drift

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

const (
	// maxExamples is how many different elements of a list may pass for the server's own.
	maxExamples = 16
	// maxStampsCompared is how many of the stamps that were read a sent one is compared with.
	maxStampsCompared = 16
)

// decide returns the one rule for a path. It has no settings if the path needs no rule.
func (s *sightings) decide(path []string) Suggestion {
	suggestion := Suggestion{Path: strings.Join(path, ".")}
	if len(path) == 0 {
		suggestion.Path = rootPattern
	}
	suggestion.Rule = &Rule{Path: suggestion.Path}
	d := decision{sightings: s, Suggestion: &suggestion}
	switch {
	case s.isComputed():
		d.computed()
		return suggestion
	case s.isWriteOnly():
		d.writeOnly()
		return suggestion
	case s.isFilledIn():
		d.filledIn()
	case len(s.unsent) > 0:
		d.notSent()
	}
	d.respelled()
	d.reordered()
	d.serverAdded()
	d.sensitive()
	return suggestion
}

// decision is a rule that is being put together from the sightings at its path.
type decision struct {
	*sightings
	*Suggestion
}

// note records a part of the rule: its Go source, and the evidence.
func (d decision) note(setting, format string, values ...any) {
	shown := make([]any, len(values))
	for i, v := range values {
		shown[i] = show(d.name, v)
	}
	d.settings = append(d.settings, setting)
	d.Evidence = append(d.Evidence, fmt.Sprintf(format, shown...))
}

// isComputed reports whether the field is the server's bookkeeping, and the caller never tried to set it.
func (s *sightings) isComputed() bool {
	wasSet := len(s.echoed) > 0 || len(s.dropped) > 0 || s.fields != nil || s.elements != nil
	if wasSet || !isStamp(s.name) {
		return false
	}
	stamps := s.unsent[:min(len(s.unsent), maxStampsCompared)]
	for _, pair := range s.changed {
		// An update may send back the stamp that it read, and that is no attempt to set it.
		wasRead := slices.ContainsFunc(stamps, func(v any) bool { return identical(v, pair.sent) })
		if !isZero(pair.sent) && !wasRead {
			return false
		}
	}
	return len(s.unsent)+len(s.changed) > 0
}

func (d decision) computed() {
	d.Rule.Mode = Computed
	if len(d.unsent) > 0 {
		d.note("Mode: drift.Computed", "Computed: not sent, and read %s.", d.unsent[0])
		return
	}
	d.note("Mode: drift.Computed", "Computed: sent %s, and read %s.", d.changed[0].sent, d.changed[0].read)
}

// isWriteOnly reports whether a value was sent, and every read either masked it or left it out as a secret.
func (s *sightings) isWriteOnly() bool {
	isShown := len(s.echoed) > 0 || slices.ContainsFunc(s.unsent, func(v any) bool { return !isMask(v) }) ||
		slices.ContainsFunc(s.changed, func(pair valuePair) bool { return !isMask(pair.read) })
	isLost := slices.ContainsFunc(s.dropped, func(v any) bool { return !isSecret(s.name, v) })
	return !isShown && !isLost && s.fields == nil && s.elements == nil && len(s.dropped)+len(s.changed) > 0
}

func (d decision) writeOnly() {
	d.Rule.Mode = WriteOnly
	if len(d.changed) == 0 {
		d.note("Mode: drift.WriteOnly", "Write-only: a secret was sent, and no read showed it.")
		return
	}
	mask := d.changed[0].read
	d.Rule.Unset = []any{mask}
	d.note("Mode: drift.WriteOnly, Unset: []any{"+goValue(mask)+"}", "Write-only: a value was sent, and read as %s.", mask)
}

// isFilledIn reports whether the caller sent a blank, as a Go struct does, and the server made up an id or a time.
func (s *sightings) isFilledIn() bool {
	if len(s.changed) == 0 || len(s.dropped) > 0 {
		return false
	}
	blank := s.changed[0].sent
	// A 0 is a blank only in the object's own id. In vlan_id it may be meant.
	isBlank := blank == zeroTime || (blank == "" && isIdentity(s.name)) || (identical(blank, json.Number("0")) && snakeCase(s.name) == "id")
	return isBlank && !slices.ContainsFunc(s.changed, func(pair valuePair) bool {
		return !identical(pair.sent, blank) || !isOwnToObject(s.name, pair.read)
	})
}

func (d decision) filledIn() {
	pair := d.changed[0]
	d.Rule.Mode, d.Rule.Unset = Assigned, []any{pair.sent}
	d.note("Mode: drift.Assigned, Unset: []any{"+goValue(pair.sent)+"}",
		"Assigned: sent the blank %s, and read %s.", pair.sent, pair.read)
}

// notSent explains values that only the reads have. A default is the first choice, since a
// change that someone else makes to the field then shows.
func (d decision) notSent() {
	first := d.unsent[0]
	other := slices.IndexFunc(d.unsent, func(v any) bool { return !identical(v, first) })
	assign := func(format string, values ...any) {
		d.Rule.Mode = Assigned
		d.note("Mode: drift.Assigned", "Assigned: not sent, and read "+format, values...)
	}
	switch {
	case other >= 0:
		assign("%s, and another time %s.", first, d.unsent[other])
	case len(d.dropped) > 0:
		assign("%s. A default could hide the value that came back absent.", first)
	case d.isGiven:
		assign("%s, which repeats a part of the request.", first)
	case anyScalar(d.name, first, isServersChoice):
		assign("%s.", first)
	default:
		d.Rule.Default = Value(first)
		d.note("Default: drift.Value("+goValue(first)+")", "Defaulted: not sent, and read %s.", first)
	}
}

// spelling is one way in which servers respell a value.
type spelling struct {
	source string
	canon  func(context.Context, At, any) (any, error)
}

// spellings has the narrowest first, so that a rule excuses as little as it can.
var spellings = []spelling{
	{"drift.Unquote", Unquote},
	{"drift.Strings(drift.Address)", Strings(Address)},
	{"drift.Strings(drift.Instant)", Strings(Instant)},
	{"drift.Strings(drift.Duration)", Strings(Duration)},
	{"drift.Strings(strings.TrimSpace)", Strings(strings.TrimSpace)},
	{`drift.Strings(drift.TrimSuffix("."))`, Strings(TrimSuffix("."))},
	{`drift.Strings(drift.TrimSuffix("/"))`, Strings(TrimSuffix("/"))},
	{"drift.Strings(strings.ToLower)", Strings(strings.ToLower)},
	{"drift.ParseJSON", ParseJSON},
}

func (sp spelling) explains(pair valuePair) bool {
	sent, sentErr := sp.canon(context.Background(), At{}, pair.sent)
	read, readErr := sp.canon(context.Background(), At{}, pair.read)
	// The versions "1.10" and "1.1" differ, although they read as one number.
	_, isNumber := sent.(json.Number)
	wereBothText := isText(pair.sent) && isText(pair.read)
	return sentErr == nil && readErr == nil && identical(sent, read) && (!isNumber || !wereBothText)
}

func isText(v any) bool {
	_, isString := v.(string)
	return isString
}

func (sp spelling) failsOn(v any) bool {
	_, err := sp.canon(context.Background(), At{}, v)
	return err != nil
}

func (d decision) respelled() {
	// A password in another letter case is another password.
	if slices.ContainsFunc(d.changed, func(pair valuePair) bool { return isSecret(d.name, pair.sent) }) {
		return
	}
	for _, sp := range spellings {
		i := slices.IndexFunc(d.changed, sp.explains)
		if i >= 0 && !slices.ContainsFunc(d.values(), sp.failsOn) {
			d.Rule.Canon = sp.canon
			d.note("Canon: "+sp.source, "Respelled: sent %s, and read %s.", d.changed[i].sent, d.changed[i].read)
			return
		}
	}
	for _, pair := range d.changed {
		isExpanded, _ := EndOfURL(context.Background(), At{}, pair.sent, pair.read) // It never fails.
		if isExpanded && d.elements == nil {
			d.Rule.Equal = EndOfURL
			d.note("Equal: drift.EndOfURL", "Respelled: sent %s, and read %s.", pair.sent, pair.read)
			return
		}
	}
}

// values returns all that was sent or read at the path, except for the containers that both sides had.
func (s *sightings) values() []any {
	values := slices.Concat(s.unsent, s.dropped, s.echoed)
	for _, pair := range s.changed {
		values = append(values, pair.sent, pair.read)
	}
	return values
}

func (d decision) reordered() {
	i := slices.IndexFunc(d.lists, listSighting.isReordered)
	if i < 0 {
		return
	}
	const evidence = "Reordered: sent %s, and read %s."
	key := listKey(d.lists)
	if key == "" || len(d.values()) > 0 {
		d.Rule.Unordered = true
		d.note("Unordered: true", evidence, d.lists[i].sent, d.lists[i].read)
		return
	}
	d.Rule.Key = []string{key}
	d.note("Key: []string{"+goString(key)+"}", evidence, d.lists[i].sent, d.lists[i].read)
}

func (d decision) serverAdded() {
	var examples []any
	var sources []string
	var first any
	for _, list := range d.lists {
		for _, element := range list.added() {
			example := exampleOf(d.name, element)
			if example == nil || len(examples) == maxExamples || slices.Contains(sources, goValue(example)) {
				continue
			}
			if first == nil {
				first = element
			}
			examples, sources = append(examples, example), append(sources, goValue(example))
		}
	}
	if len(examples) > 0 {
		d.Rule.ServerAdds = Like(examples...)
		d.note("ServerAdds: drift.Like("+strings.Join(sources, ", ")+")", "Added by the server: %s was read, and not sent.", first)
	}
}

func (d decision) sensitive() {
	if anyScalar(d.name, d.values(), isSecret) {
		d.Rule.Sensitive = true
		d.note("Sensitive: true", "Sensitive: it holds a secret, which a plan should not print.")
	}
}
