package steadytest

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// The kinds of placeholder. In a file they read __SECRET_1__, __RANDOM_2__ and so on.
const (
	kindSecret = "SECRET"
	kindRandom = "RANDOM"
	kindOrigin = "ORIGIN"
)

// hiddenSecret is the placeholder of a secret that has no number.
const hiddenSecret = "__" + kindSecret + "__"

var (
	placeholder = regexp.MustCompile(`__(SECRET|RANDOM|ORIGIN)(?:_\d+)?__`)
	wholeOrigin = regexp.MustCompile(`^\w+://[^/?\s"]+$`)
)

// template is one line of a recorded request, in which placeholders stand for any text.
type template struct {
	text     string
	names    []string
	literals []string // These are the texts before, between and after the placeholders.
}

func newTemplate(line string) template {
	t := template{text: line}
	end := 0
	for _, at := range placeholder.FindAllStringIndex(line, -1) {
		t.literals = append(t.literals, line[end:at[0]])
		t.names = append(t.names, line[at[0]:at[1]])
		end = at[1]
	}
	t.literals = append(t.literals, line[end:])
	return t
}

// values returns the text that the line has in place of each placeholder. Each gets as little as it can.
func (t template) values(line string) (values []string, fits bool) {
	rest, fits := strings.CutPrefix(line, t.literals[0])
	if !fits {
		return nil, false
	}
	for i, name := range t.names {
		next := t.literals[i+1]
		shortest := 1
		if isOrigin(name) {
			shortest = strings.Index(rest, "://") + len("://") + 1
		}
		if len(rest) < shortest+len(next) {
			return nil, false
		}
		length := len(rest) - len(next)
		if i < len(t.names)-1 {
			length = shortest + strings.Index(rest[shortest:], next)
		}
		if length < shortest || !strings.HasPrefix(rest[length:], next) {
			return nil, false
		}
		if isOrigin(name) && !wholeOrigin.MatchString(rest[:length]) {
			return nil, false
		}
		values = append(values, rest[:length])
		rest = rest[length+len(next):]
	}
	return values, rest == ""
}

func isOrigin(name string) bool { return strings.HasPrefix(name, "__"+kindOrigin) }

func isNumbered(name string) bool { return strings.ContainsAny(name, "0123456789") }

// bindings holds the value that each numbered placeholder has in this replay.
type bindings map[string]string

// match reports whether the lines fit the templates, and returns the values that they give to placeholders.
func (b bindings) match(templates []template, lines []string) (learned bindings, matches bool) {
	if len(templates) != len(lines) {
		return nil, false
	}
	learned = bindings{}
	for i, t := range templates {
		if !b.matchLine(t, lines[i], learned) {
			return nil, false
		}
	}
	return learned, true
}

// matchLine adds to learned only if the line matches.
func (b bindings) matchLine(t template, line string, learned bindings) bool {
	values, fits := t.values(line)
	if !fits {
		return false
	}
	found := bindings{}
	for i, name := range t.names {
		// Each attempt has a cache buster of its own, although a stored file may show one that a retry repeated.
		isCacheBuster := strings.HasSuffix(t.literals[i], "nocache_")
		if !isNumbered(name) || isCacheBuster {
			continue
		}
		value := values[i]
		// A placeholder keeps the spelling that it was first given.
		first := cmp.Or(b[name], learned[name], found[name], value)
		if !isSameValue(first, value) {
			return false
		}
		found[name] = first
	}
	maps.Copy(learned, found)
	return true
}

// swappedFor returns a copy of b in which the placeholders have traded values so as to agree with wanted.
// It fails if one would lose its value to a new one, or if a fixed one would change.
func (b bindings) swappedFor(wanted, fixed bindings) (swapped bindings, canSwap bool) {
	swapped = maps.Clone(b)
	for name, value := range wanted {
		old := swapped[name]
		if old == "" || old == value {
			continue
		}
		holder := swapped.nameOf(value)
		if holder == "" || fixed[holder] != "" {
			return nil, false
		}
		swapped[name], swapped[holder] = value, old
	}
	return swapped, true
}

func (b bindings) nameOf(value string) string {
	for name, bound := range b {
		if bound == value {
			return name
		}
	}
	return ""
}

// isSameValue allows for one value being escaped, as it is in a URL or in JSON inside a string.
func isSameValue(a, b string) bool {
	return a == b || slices.Contains(spellings(a), b) || slices.Contains(spellings(b), a)
}

// fill puts this replay's values into recorded text. A secret that only the server knew
// becomes its stand-in if it has one, and otherwise stays a placeholder.
func (b bindings) fill(text, origin string, standIns map[string]standIn) string {
	return b.fillLayer(text, origin, standIns, 0)
}

func (b bindings) fillLayer(text, origin string, standIns map[string]standIn, layer int) string {
	inJSON := isJSONDocument(text)
	return placeholder.ReplaceAllStringFunc(text, func(name string) string {
		value, isBound := b[name]
		standIn, hasStandIn := standIns[name]
		switch {
		case isBound && inJSON && !json.Valid([]byte(`"`+value+`"`)):
			return escapeJSON(value)
		case isBound:
			return value
		case isOrigin(name):
			return origin
		case hasStandIn && layer <= maxLayers:
			return standIn.encode(b.fillLayer(standIn.Text, origin, standIns, layer+1))
		}
		return name
	})
}
