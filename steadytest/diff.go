package steadytest

import (
	"slices"
	"strconv"
	"strings"
)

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
			removed = append(removed, t.text)
			continue
		}
		matched[at] = true
	}
	for i, line := range shown {
		if !matched[i] {
			added = append(added, line)
		}
	}
	removed, added = changedLines("- ", removed, added), changedLines("+ ", added, removed)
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

// changedLines splits values that have several lines, and returns the lines that the other side lacks, each after the sign.
func changedLines(sign string, values, otherSide []string) []string {
	others := map[string]bool{}
	for _, value := range otherSide {
		for line := range strings.Lines(value) {
			others[line] = true
		}
	}
	var changed []string
	for _, value := range values {
		isOneLine := !strings.Contains(value, "\n")
		for line := range strings.Lines(value) {
			if isOneLine || !others[line] {
				changed = append(changed, sign+printable(line))
			}
		}
	}
	return changed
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
