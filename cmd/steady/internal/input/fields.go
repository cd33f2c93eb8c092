package input

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const (
	// maxValues bounds the work on a file, which aliases could otherwise make exponential.
	maxValues = 5_000_000
	// maxMergeDepth is how long a chain of merge keys may be.
	maxMergeDepth = 10
)

// reader walks a parsed file. It goes on after a fault, so that one run reports them all.
type reader struct {
	faults Faults
	// values and rules count what has been read so far, with aliases and lists expanded.
	values, rules int
}

// stopped reports whether the file has been given up on.
func (r *reader) stopped() bool {
	return r.faults.full() || r.values > maxValues || r.rules > maxRulesInFile
}

// visit follows an alias, and counts the value against maxValues. Long text counts as several values.
func (r *reader) visit(n *yaml.Node) *yaml.Node {
	n = cmp.Or(n.Alias, n)
	before := r.values
	r.values += 1 + len(n.Value)/32
	if before <= maxValues && r.values > maxValues {
		r.faults.add(n.Line, "the file expands to more than %d values", maxValues)
	}
	return n
}

// field is one key of a mapping, and its value.
type field struct {
	key   string // in its main spelling
	line  int
	value *yaml.Node
}

// fields are the keys of one mapping.
type fields []field

func (fs fields) get(key string) (field, bool) {
	for _, f := range fs {
		if f.key == key {
			return f, true
		}
	}
	return field{}, false
}

func (fs fields) has(keys ...string) bool {
	return slices.ContainsFunc(fs, func(f field) bool { return slices.Contains(keys, f.key) })
}

// keySet is the keys that one kind of mapping may have.
type keySet struct {
	known []string
	// ignored keys are accepted, and left out of messages.
	ignored []string
	// synonyms maps other names, in lower case, to known keys.
	synonyms map[string]string
	// extensions allows keys that start with "x-", which hold anchors.
	extensions bool
}

var keySeparators = strings.NewReplacer("_", "", "-", "")

// foldKey makes sourceIP and source_ip the same as sourceIp.
func foldKey(key string) string {
	return strings.ToLower(keySeparators.Replace(strings.TrimSpace(key)))
}

// find returns the main spelling of a key, or "" for one that is not in the set.
func (s keySet) find(written string) string {
	folded := foldKey(written)
	for _, keys := range [][]string{s.known, s.ignored} {
		for _, key := range keys {
			if strings.EqualFold(key, folded) {
				return key
			}
		}
	}
	return s.synonyms[folded]
}

// hasKey reports whether n is a mapping with this key of its own.
func hasKey(n *yaml.Node, key string) bool {
	if n.Kind != yaml.MappingNode {
		return false
	}
	for pair := range slices.Chunk(n.Content, 2) {
		if strings.EqualFold(foldKey(pair[0].Value), key) {
			return true
		}
	}
	return false
}

// fields reads a mapping, with the keys that it merges in. Unknown and repeated keys are faults.
func (r *reader) fields(mapping *yaml.Node, keys keySet) fields {
	return r.mergedFields(mapping, keys, 0)
}

func (r *reader) mergedFields(mapping *yaml.Node, keys keySet, depth int) fields {
	var own fields
	for pair := range slices.Chunk(mapping.Content, 2) {
		if r.stopped() {
			return nil
		}
		key, value := r.visit(pair[0]), r.visit(pair[1])
		name := keys.find(key.Value)
		if key.Tag == "!!merge" {
			name = "<<"
		}
		first, repeated := own.get(name)
		switch {
		case keys.extensions && strings.HasPrefix(strings.ToLower(key.Value), "x-"):
		case name == "" || key.Kind != yaml.ScalarNode:
			r.faults.add(key.Line, "unknown key %.64q: want %s", key.Value, strings.Join(keys.known, ", "))
		case repeated:
			r.faults.add(key.Line, "the key %.64q is repeated: it is on line %d too", key.Value, first.line)
		default:
			own = append(own, field{name, key.Line, value})
		}
	}
	merge, merges := own.get("<<")
	if !merges {
		return own
	}
	own = slices.DeleteFunc(own, func(f field) bool { return f.key == "<<" })
	sources := r.items(merge.value)
	if len(sources) == 0 {
		r.faults.add(merge.line, "<<: want a mapping to merge in, such as *base")
	}
	for _, source := range sources {
		switch {
		case source.Kind != yaml.MappingNode:
			r.faults.add(merge.line, "<<: want a mapping to merge in, such as *base")
		case depth == maxMergeDepth:
			r.faults.add(merge.line, "<<: merges are nested more than %d deep", maxMergeDepth)
		default:
			own = own.inherit(r.mergedFields(source, keys, depth+1))
		}
	}
	return own
}

// inherit adds the fields of a merged mapping that fs does not override.
func (fs fields) inherit(merged fields) fields {
	all := slices.Clone(fs)
	for _, f := range merged {
		overridden := fs.has(f.key)
		// The two ways to write ports say the same thing, so each overrides the other.
		switch f.key {
		case "port":
			overridden = overridden || fs.has("portRangeStart", "portRangeEnd")
		case "portRangeStart", "portRangeEnd":
			overridden = overridden || fs.has("port")
		}
		if !overridden {
			all = append(all, f)
		}
	}
	return all
}

// items returns the elements of a list, or a single value as a list of one.
// An alias of another list that is not empty stands for that list's elements.
func (r *reader) items(n *yaml.Node) []*yaml.Node {
	if n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}
	}
	var items []*yaml.Node
	for _, written := range n.Content {
		if r.stopped() {
			return nil
		}
		item := r.visit(written)
		if written.Alias == nil || item.Kind != yaml.SequenceNode || len(item.Content) == 0 {
			items = append(items, item)
			continue
		}
		for _, inner := range item.Content {
			items = append(items, r.visit(inner))
		}
	}
	return items
}

// list is [reader.items] for a field that must be a list.
func (r *reader) list(f field) []*yaml.Node {
	if f.value.Kind != yaml.SequenceNode {
		r.faults.add(f.line, "%s: want a list, or [] for none", f.key)
		return nil
	}
	return r.items(f.value)
}

// text returns a field's single value, without the spaces around it. It reports
// false for null, and after recording a fault.
func (r *reader) text(f field) (string, bool) {
	text := strings.TrimSpace(f.value.Value)
	mayBeBlank := f.key == "name" || f.key == "description"
	switch {
	case f.value.Kind != yaml.ScalarNode:
		r.faults.add(f.line, "%s: want one value, not a list or a mapping", f.key)
	case f.value.Style&yaml.TaggedStyle != 0 && f.value.Tag != "!!str" && f.value.Tag != "!!int":
		r.faults.add(f.line, "%s: the YAML tag %.64q means nothing here", f.key, f.value.Tag)
	case text == "" && !mayBeBlank: // An unset variable in a template leaves a value blank.
		r.faults.add(f.line, "%s: it is blank: give it a value, or leave out a restriction that is not wanted", f.key)
	case f.value.Tag == "!!null":
	case strings.ContainsRune(text, utf8.RuneError):
		r.faults.add(f.line, "%s: it is neither UTF-8 nor UTF-16: save the file as one of them", f.key)
	default:
		return text, true
	}
	return "", false
}

// oneOrMore returns the values of a field that may be a list. An empty list and
// a null in a list are faults, because leaving the field unset would allow anything.
func (r *reader) oneOrMore(f field) []field {
	if f.value.Kind != yaml.SequenceNode {
		return []field{f}
	}
	if len(f.value.Content) == 0 {
		r.faults.add(f.line, "%s: the list is empty: give it a value, or leave out a restriction that is not wanted", f.key)
	}
	var each []field
	for _, item := range r.items(f.value) {
		if item.Tag == "!!null" || isAny(item.Value) {
			r.faults.add(item.Line, "%s: an entry that is blank, null or \"any\" cannot be part of a list", f.key)
			continue
		}
		each = append(each, field{f.key, item.Line, item})
	}
	return each
}

// isAny reports whether text says that a field restricts nothing.
func isAny(text string) bool { return strings.EqualFold(strings.TrimSpace(text), "any") }
