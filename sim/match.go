package sim

import (
	"slices"
	"strings"
)

// match reports whether a request fits a filter: see [Fault.Route].
func match(filter, method, path string) bool {
	for part := range strings.FieldsSeq(filter) {
		if !strings.HasPrefix(part, "/") {
			if !strings.EqualFold(part, method) {
				return false
			}
			continue
		}
		want, got := strings.Split(part[1:], "/"), strings.Split(path, "/")
		if len(want) > len(got) || !slices.EqualFunc(want, got[len(got)-len(want):], matchSegment) {
			return false
		}
	}
	return true
}

func matchSegment(want, got string) bool {
	return want == got || want == "*" || strings.HasPrefix(want, "{")
}

// matchAny is true of every request if there are no filters.
func matchAny(filters []string, method, path string) bool {
	return len(filters) == 0 || slices.ContainsFunc(filters, func(f string) bool { return match(f, method, path) })
}
