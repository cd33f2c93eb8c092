package steadytest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// lines spells out a request with one value to a line, which is how requests are compared and shown.
func (r request) lines() []string {
	lines := []string{r.Method + " " + r.URL}
	lines = appendValueLines(lines, "query", r.Query)
	return r.appendLines(lines, "")
}

func (p payload) appendLines(lines []string, prefix string) []string {
	lines = appendValueLines(lines, prefix+"form", p.Form)
	switch {
	case p.JSON != nil:
		lines = appendJSONLines(lines, prefix+"body", p.JSON)
	case p.Binary != nil:
		// The bytes themselves could show a secret in a diff.
		lines = append(lines, fmt.Sprintf("%sbody: %d bytes with SHA-256 %x", prefix, len(p.Binary), sha256.Sum256(p.Binary)))
	case p.Text != "":
		// Text stays in one piece, because a placeholder can stand for several lines of it.
		lines = append(lines, prefix+"text: "+p.Text)
	}
	// Clients often write a form's fields from a map, so only parts with the same name keep their order.
	byName := func(a, b part) int { return cmp.Compare(a.Name, b.Name) }
	for _, part := range slices.SortedStableFunc(slices.Values(p.Parts), byName) {
		name := prefix + "part[" + part.Name + "]"
		lines = append(lines, name)
		lines = appendValueLines(lines, name, url.Values(part.Header))
		lines = part.appendLines(lines, name+".")
	}
	return lines
}

func appendValueLines(lines []string, prefix string, values url.Values) []string {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		for _, value := range values[name] {
			lines = append(lines, prefix+"."+name+": "+value)
		}
	}
	return lines
}

func appendJSONLines(lines []string, path string, value any) []string {
	switch value := value.(type) {
	case nil:
		return append(lines, path+": null")
	case string:
		return append(lines, path+`: "`+value+`"`)
	case []any:
		if len(value) == 0 {
			return append(lines, path+": []")
		}
		for i, item := range value {
			lines = appendJSONLines(lines, fmt.Sprintf("%s[%d]", path, i), item)
		}
		return lines
	case map[string]any:
		if len(value) == 0 {
			return append(lines, path+": {}")
		}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			// A dot in a name must not pass for nesting.
			lines = appendJSONLines(lines, path+"."+strings.ReplaceAll(name, ".", `\.`), value[name])
		}
		return lines
	}
	return append(lines, fmt.Sprint(path, ": ", value))
}
