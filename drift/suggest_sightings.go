package drift

import (
	"maps"
	"slices"
	"strings"
)

// sightings is all that the samples show at one path. The elements of a list share a path.
type sightings struct {
	name string // It is the nearest key of an object, at or above the path.

	unsent   []any       // These were read, and not sent.
	dropped  []any       // These were sent, and came back absent.
	changed  []valuePair // These were sent, and something else was read.
	echoed   []any       // These scalars were read as they were sent.
	isGiven  bool        // An unsent value repeated something that the caller gave elsewhere.
	lists    []listSighting
	fields   map[string]*sightings
	elements *sightings
}

type valuePair struct{ sent, read any }

// add notes one position of one sample.
func (s *sightings) add(g given, sent, read any) {
	sentObject, isObject := sent.(map[string]any)
	switch {
	case sent == nil && read == nil:
	case sent == nil:
		s.unsent = append(s.unsent, read)
		s.isGiven = s.isGiven || anyScalar(s.name, read, g.repeats)
	case read == nil:
		s.dropped = append(s.dropped, sent)
	case !sameContainer(sent, read) && identical(sent, read):
		s.echoed = append(s.echoed, sent)
	case !sameContainer(sent, read):
		s.changed = append(s.changed, valuePair{sent, read})
	case isObject:
		s.addObjects(g, sentObject, read.(map[string]any))
	default:
		s.addLists(g, sent.([]any), read.([]any))
	}
}

func (s *sightings) addObjects(g given, sent, read map[string]any) {
	if s.fields == nil {
		s.fields = map[string]*sightings{}
	}
	keys := maps.Clone(sent)
	maps.Copy(keys, read)
	for key := range keys {
		if s.fields[key] == nil {
			s.fields[key] = &sightings{name: key}
		}
		s.fields[key].add(g, sent[key], read[key])
	}
}

func (s *sightings) addLists(g given, sent, read []any) {
	if s.elements == nil {
		s.elements = &sightings{name: s.name}
	}
	list := sightList(sent, read)
	s.lists = append(s.lists, list)
	for i, j := range list.partner {
		if j != unpaired {
			s.elements.add(g, sent[i], read[j])
		}
	}
}

// suggest returns the rules for this path and those below it. The path is a pattern's segments.
func (s *sightings) suggest(path []string) []Suggestion {
	var suggestions []Suggestion
	own := s.decide(path)
	if len(own.settings) > 0 {
		suggestions = append(suggestions, own)
	}
	for _, key := range slices.Sorted(maps.Keys(s.fields)) {
		if key != "" { // No pattern can name an empty key.
			suggestions = append(suggestions, s.fields[key].suggest(append(path, patternEscaper.Replace(key)))...)
		}
	}
	// Where objects were seen too, a star would match all their fields.
	if s.elements != nil && s.fields == nil {
		suggestions = append(suggestions, s.elements.suggest(append(path, "*"))...)
	}
	return suggestions
}

var patternEscaper = strings.NewReplacer(`\`, `\\`, ".", `\.`, "*", `\*`, "[", `\[`, "]", `\]`)
