package drift

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Sample is one write, and the read that followed it.
type Sample struct {
	// Sent and Read are documents of the same shape: see [Document].
	Sent, Read any
	// URL is the object's address, and may be empty. A value that repeats a part of it,
	// such as a name that only the path carried, is then not taken for a default.
	URL string
}

// Suggestion is a rule that explains differences between what was sent and what was
// read, or a suspected bug: a difference that no rule should hide.
type Suggestion struct {
	// Path is the pattern of the values that differ.
	Path string
	// Rule is nil for a suspected bug.
	Rule *Rule
	// Evidence has a line for each kind of difference that was seen. Secrets are masked.
	Evidence []string

	settings []string // These are the rule's fields, as Go source.
}

// String returns Go source for an argument of [MustCompile]: the evidence as comments, and then
// the rule. A suspected bug is all comments. The source may use the package strings.
func (s Suggestion) String() string {
	var source strings.Builder
	if s.Rule == nil {
		fmt.Fprintf(&source, "// SUSPECTED BUG at %s\n", goString(s.Path))
	}
	for _, line := range s.Evidence {
		fmt.Fprintf(&source, "// %s\n", line)
	}
	if s.Rule != nil {
		fmt.Fprintf(&source, "drift.Rule{Path: %s, %s},\n", goString(s.Path), strings.Join(s.settings, ", "))
	}
	return source.String()
}

// Suggest returns the suspected bugs, and then the rules that explain how the reads differ from
// what was sent. Both are sorted by path. The samples must be of one kind of object.
//
// No rule hides a value that the server dropped or changed, such as a 0 that came back absent.
// Whatever is still a change under the suggested rules is a suspected bug. The rules are
// guesses from the names and shapes of the values, and more samples make them better.
func Suggest(samples ...Sample) ([]Suggestion, error) {
	decoded, err := decodeSamples(samples)
	if err != nil {
		return nil, err
	}
	root := &sightings{}
	for _, sample := range decoded {
		root.add(givenIn(sample), sample.Sent, sample.Read)
	}
	suggestions := root.suggest(nil)
	bugs, err := suspectedBugs(suggestions, decoded)
	if err != nil {
		return nil, err
	}
	return append(bugs, suggestions...), nil
}

func decodeSamples(samples []Sample) ([]Sample, error) {
	decoded := make([]Sample, len(samples))
	for i, sample := range samples {
		sent, err := documentReader{}.borrow(sample.Sent)
		if err != nil {
			return nil, fmt.Errorf("drift: what sample %d sent: %w", i, err)
		}
		read, err := documentReader{}.borrow(sample.Read)
		if err != nil {
			return nil, fmt.Errorf("drift: what sample %d read: %w", i, err)
		}
		if !sameContainer(sent, read) {
			return nil, fmt.Errorf("drift: sample %d must be two objects or two lists", i)
		}
		decoded[i] = Sample{Sent: sent, Read: read, URL: sample.URL}
	}
	return decoded, nil
}

// suspectedBugs returns what is still a change under the suggested rules, once for each path.
func suspectedBugs(suggestions []Suggestion, samples []Sample) ([]Suggestion, error) {
	specs := make([]Rule, len(suggestions))
	for i, suggestion := range suggestions {
		specs[i] = *suggestion.Rule
	}
	rules, err := Compile(specs...)
	if err != nil {
		return nil, err
	}
	var bugs []Suggestion
	reported := map[string]bool{}
	for _, sample := range samples {
		plan, err := rules.Diff(context.Background(), sample.Sent, sample.Read)
		if err != nil {
			return nil, err
		}
		for _, change := range plan.Changes {
			path := change.Path.String()
			if !reported[path] {
				bugs = append(bugs, Suggestion{Path: path, Evidence: explainBug(change)})
			}
			reported[path] = true
		}
	}
	slices.SortStableFunc(bugs, func(a, b Suggestion) int { return strings.Compare(a.Path, b.Path) })
	return bugs, nil
}

func explainBug(change Change) []string {
	name := fieldName(change.Path)
	sent, read := show(name, change.Desired), show(name, change.Observed)
	var lines []string
	switch change.Reason {
	case ReasonRemoved:
		return []string{fmt.Sprintf("Not sent, and read %s. No rule could tell that from a real change.", read)}
	case ReasonAdded:
		lines = append(lines, fmt.Sprintf("Sent %s, and it came back absent.", sent))
	default:
		lines = append(lines, fmt.Sprintf("Sent %s, and read %s.", sent, read))
	}
	switch {
	case isZero(change.Desired):
		return append(lines, "The server may take this value for unset. If you meant it so, leave the field out.")
	case change.Reason == ReasonAdded:
		return append(lines, "The server may have ignored it. If it is never shown by design, use Mode: drift.WriteOnly.")
	}
	return lines
}

// fieldName returns a path's last segment that is no index, so that an element goes by its list's name.
func fieldName(path Path) string {
	for _, segment := range slices.Backward(path) {
		_, err := strconv.Atoi(segment)
		if err != nil {
			return segment
		}
	}
	return ""
}
