package drift

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// listSighting is a list that was sent, and the list that was read.
type listSighting struct {
	sent, read []any
	// partner has, for each sent element, the index of the read one that it became.
	partner []int
	// recognised says that every sent element was found by its values, and none by its position alone.
	recognised bool
}

// sightList pairs the elements by the values that the server kept. The rest pair up in order.
func sightList(sent, read []any) listSighting {
	sentScalars, readScalars := scalarsOf(sent), scalarsOf(read)
	kept := keptPaths(sentScalars, readScalars)
	waiting := map[string][]int{}
	for j, element := range readScalars {
		identity := element.identity(kept)
		waiting[identity] = append(waiting[identity], j)
	}
	list := listSighting{sent: sent, read: read, partner: allUnpaired(len(sent))}
	for i, element := range sentScalars {
		identity := element.identity(kept)
		if len(waiting[identity]) > 0 {
			list.partner[i] = waiting[identity][0]
			waiting[identity] = waiting[identity][1:]
		}
	}
	list.recognised = len(kept) > 0 && !slices.Contains(list.partner, unpaired)

	left := list.unpairedReads()
	for i, j := range list.partner {
		if j == unpaired && len(left) > 0 {
			list.partner[i], left = left[0], left[1:]
		}
	}
	return list
}

func (l listSighting) unpairedReads() []int {
	var left []int
	for j, taken := range (listPair{have: l.read}).taken(l.partner) {
		if !taken {
			left = append(left, j)
		}
	}
	return left
}

func (l listSighting) isReordered() bool { return l.recognised && !slices.IsSorted(l.partner) }

// added returns the elements that the server added, if it kept all that were sent.
func (l listSighting) added() []any {
	if !l.recognised {
		return nil
	}
	var added []any
	for _, j := range l.unpairedReads() {
		added = append(added, l.read[j])
	}
	return added
}

// scalars are an element's values by their paths, in a form that survives the usual respellings.
type scalars map[string]string

func scalarsOf(list []any) []scalars {
	all := make([]scalars, len(list))
	for i, element := range list {
		all[i] = scalars{}
		all[i].collect("", element)
	}
	return all
}

func (s scalars) collect(path string, v any) {
	switch v := v.(type) {
	case nil, []any:
	case map[string]any:
		for key, child := range v {
			s.collect(path+fingerprint(key), child)
		}
	case string:
		s[path] = looseText(v)
	case json.Number, bool:
		s[path] = fmt.Sprint(v)
	}
}

// looseText is the same for the usual spellings of one value.
func looseText(text string) string {
	text = Instant(Duration(Address(strings.TrimSpace(text))))
	return strings.ToLower(strings.TrimRight(text, "./"))
}

// identity is the element's values at the kept paths.
func (s scalars) identity(kept map[string]bool) string {
	var identity []byte
	for _, path := range slices.Sorted(maps.Keys(s)) {
		if kept[path] {
			identity = appendText(appendText(identity, path), s[path])
		}
	}
	return string(identity)
}

// keptPaths returns the paths that every sent element has, and whose values were all read again.
func keptPaths(sent, read []scalars) map[string]bool {
	available := map[trait]int{}
	for _, element := range read {
		for path, value := range element {
			available[trait{path, value}]++
		}
	}
	found := map[string]int{}
	for _, element := range sent {
		for path, value := range element {
			if available[trait{path, value}] > 0 {
				available[trait{path, value}]--
				found[path]++
			}
		}
	}
	kept := map[string]bool{}
	for path, count := range found {
		if count == len(sent) {
			kept[path] = true
		}
	}
	return kept
}

// listKey returns a usual name of a key that tells apart the elements of each list, or "".
func listKey(lists []listSighting) string {
	for _, name := range []string{"name", "key", "id"} {
		isRepeated := slices.ContainsFunc(lists, func(l listSighting) bool { return !isKey(l.sent, name) || !isKey(l.read, name) })
		if !isRepeated {
			return name
		}
	}
	return ""
}

func isKey(list []any, name string) bool {
	seen := map[string]bool{}
	for _, element := range list {
		object, _ := element.(map[string]any)
		text, _ := object[name].(string)
		key := looseText(text)
		if text == "" || seen[key] {
			return false
		}
		seen[key] = true
	}
	return true
}

// exampleOf returns what is the same in every element that the server adds like this one.
// That is nil if nothing is left to recognise it by.
func exampleOf(name string, element any) any {
	object, isObject := element.(map[string]any)
	if !isObject {
		if anyScalar(name, element, isOwnToObject) {
			return nil
		}
		return element
	}
	example := map[string]any{}
	for key, child := range object {
		part := exampleOf(key, child)
		if part != nil {
			example[key] = part
		}
	}
	if !anyScalar(name, example, func(_ string, v any) bool { return !isZero(v) }) {
		return nil
	}
	return example
}
