package steadytest

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// template is one line of a recorded request, in which placeholders stand for any text.
type template struct {
	text    string
	names   []string
	pattern *regexp.Regexp // It has a group for each name, and is nil if there is none.
}

func newTemplate(line string) template {
	t := template{text: line, names: placeholder.FindAllString(line, -1)}
	if len(t.names) == 0 {
		return t
	}
	groups := placeholder.ReplaceAllStringFunc(regexp.QuoteMeta(line), func(name string) string {
		if isOrigin(name) {
			return `(\w+://[^/?\s"]+)`
		}
		return `(.+?)`
	})
	t.pattern = regexp.MustCompile(`(?s)^` + groups + `$`)
	return t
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
	if t.pattern == nil {
		return t.text == line
	}
	groups := t.pattern.FindStringSubmatch(line)
	if groups == nil {
		return false
	}
	found := bindings{}
	for i, name := range t.names {
		if !isNumbered(name) {
			continue
		}
		value := groups[i+1]
		for _, known := range []bindings{b, learned, found} {
			if earlier, isBound := known[name]; isBound && earlier != value {
				return false
			}
		}
		found[name] = value
	}
	maps.Copy(learned, found)
	return true
}

// fill puts this replay's values into recorded text. A secret that only the server knew stays a placeholder.
func (b bindings) fill(text, origin string) string {
	return placeholder.ReplaceAllStringFunc(text, func(name string) string {
		if value, isBound := b[name]; isBound {
			return value
		}
		if isOrigin(name) {
			return origin
		}
		return name
	})
}

// difference is a diff of two requests.
type difference struct {
	lines    []string
	distance int
}

// maxDiffLines keeps the diff of a large body readable.
const maxDiffLines = 60

// diff compares the sent lines with the templates. shown is the sent lines with their secrets hidden.
func (b bindings) diff(templates []template, sent, shown []string) difference {
	if len(shown) != len(sent) {
		// Hiding has joined some lines, so compare what can be shown.
		sent = shown
	}
	var removed, added []string
	matched := make([]bool, len(sent))
	learned := bindings{}
	for _, t := range templates {
		at := -1
		for i, line := range sent {
			if !matched[i] && b.matchLine(t, line, learned) {
				at = i
				break
			}
		}
		if at < 0 {
			removed = append(removed, "- "+printable(t.text))
			continue
		}
		matched[at] = true
	}
	for i, line := range shown {
		if !matched[i] {
			added = append(added, "+ "+printable(line))
		}
	}
	d := difference{lines: slices.Concat(removed, added), distance: len(removed) + len(added)}
	switch {
	case d.distance == 0:
		d.lines = []string{"  It has the same values in another order."}
	case d.distance > maxDiffLines:
		const half = maxDiffLines / 2
		d.lines = slices.Concat(removed[:min(len(removed), half)], added[:min(len(added), half)], []string{"  ..."})
	}
	if !matched[0] {
		// A request for another URL is further away than any for the same one.
		d.distance += 1 << 20
	}
	return d
}

// printable cuts a long line short and escapes its control characters.
func printable(line string) string {
	const limit = 200
	line = strings.TrimSuffix(line, "\n")
	if len(line) > limit {
		line = strings.ToValidUTF8(line[:limit], "") + "..."
	}
	if strings.ContainsFunc(line, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(line)
	}
	return line
}
