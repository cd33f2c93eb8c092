package steadytest

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// marker is put in place of a known value for a moment. Unicode keeps its two characters for such internal use.
var marker = regexp.MustCompile(`\x{FDD0}(\d+)\x{FDD1}`)

// valueFinder finds any number of values in one pass over a text.
type valueFinder struct {
	replacer *strings.Replacer
	values   []string // A marker holds an index into this.
}

// newValueFinder takes a map from each spelling to its value.
func newValueFinder(valueOf map[string]string) valueFinder {
	// The longest comes first, so that no value is cut short by another that it starts with.
	ordered := slices.SortedFunc(maps.Keys(valueOf), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var f valueFinder
	var pairs []string
	for i, spelling := range ordered {
		pairs = append(pairs, spelling, "\uFDD0"+strconv.Itoa(i)+"\uFDD1")
		f.values = append(f.values, valueOf[spelling])
	}
	f.replacer = strings.NewReplacer(pairs...)
	return f
}

// replace calls name for the values in text, in the order in which they appear, and puts the results in their place.
func (f valueFinder) replace(text string, name func(value string) string) string {
	marked := f.replacer.Replace(text)
	if marked == text {
		return text
	}
	return marker.ReplaceAllStringFunc(marked, func(mark string) string {
		i, err := strconv.Atoi(strings.Trim(mark, "\uFDD0\uFDD1"))
		if err != nil || i >= len(f.values) {
			return mark
		}
		return name(f.values[i])
	})
}

// maxRespelled is the longest secret that is also looked for escaped and encoded within other text.
const maxRespelled = 16 << 10

// findersFor returns one finder for the values as text, and one for the secrets in base64 and hexadecimal.
func findersFor(kinds map[string]string) (plain, encoded valueFinder) {
	plainForms, encodedSecrets := map[string]string{}, map[string]string{}
	for _, value := range slices.Sorted(maps.Keys(kinds)) {
		if len(value) > maxRespelled {
			continue
		}
		for _, spelling := range spellings(value) {
			plainForms[spelling] = value
		}
		if kinds[value] == kindSecret && len(value) >= minFreeValue {
			for _, form := range encodedForms(value) {
				encodedSecrets[form] = form
			}
		}
	}
	for value := range kinds {
		plainForms[value] = cmp.Or(plainForms[value], value)
	}
	return newValueFinder(plainForms), newValueFinder(encodedSecrets)
}
