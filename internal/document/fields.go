package document

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// These bound the work on a file, which aliases could otherwise make exponential.
const (
	maxValues  = 5_000_000
	maxTextMiB = 16
	// maxMergeDepth is how long a chain of merge keys may be.
	maxMergeDepth = 10
)

// Reader walks a parsed file. It goes on after a fault, so that one run reports them all.
type Reader struct {
	Faults Faults
	// values and textBytes count what has been read so far, with aliases expanded.
	values, textBytes int
	gaveUp            bool
}

// Stopped reports whether the file has been given up on.
func (r *Reader) Stopped() bool { return r.gaveUp || r.Faults.Full() }

// GiveUp records a fault after which nothing more is read, such as a limit that is passed.
func (r *Reader) GiveUp(line int, format string, args ...any) {
	if !r.gaveUp {
		r.Faults.Add(line, format, args...)
	}
	r.gaveUp = true
}

// visit follows an alias, and counts the value against the limits.
func (r *Reader) visit(n *yaml.Node) *yaml.Node {
	n = cmp.Or(n.Alias, n)
	r.values++
	r.textBytes += len(n.Value)
	if r.values > maxValues || r.textBytes > maxTextMiB<<20 {
		r.GiveUp(n.Line, "the file expands to more than %d values, or %d MiB of text", maxValues, maxTextMiB)
	}
	return n
}

// Field is one key of a mapping, and its value.
type Field struct {
	Key   string // It is in its main spelling.
	Line  int
	Value *yaml.Node
}

// Fields are the keys of one mapping.
type Fields []Field

// Get returns the field with this key, and whether there is one.
func (fs Fields) Get(key string) (Field, bool) {
	for _, f := range fs {
		if f.Key == key {
			return f, true
		}
	}
	return Field{}, false
}

// Has reports whether there is a field with any of these keys.
func (fs Fields) Has(keys ...string) bool {
	return slices.ContainsFunc(fs, func(f Field) bool { return slices.Contains(keys, f.Key) })
}

// KeySet is the keys that one kind of mapping may have.
type KeySet struct {
	Known []string
	// Ignored keys are accepted, and left out of messages.
	Ignored []string
	// Synonyms maps other names, in lower case, to known keys.
	Synonyms map[string]string
	// Extensions allows keys that start with "x-", which hold anchors.
	Extensions bool
	// Rivals maps a key to others that say the same thing, and so override it in a merge.
	Rivals map[string][]string
}

var keySeparators = strings.NewReplacer("_", "", "-", "")

// foldKey makes sourceIP and source_ip the same as sourceIp.
func foldKey(key string) string {
	return strings.ToLower(keySeparators.Replace(strings.TrimSpace(key)))
}

// Find returns the main spelling of a key, or "" for one that is not in the set.
func (s KeySet) Find(written string) string {
	if slices.Contains(s.Known, written) {
		return written
	}
	folded := foldKey(written)
	for _, keys := range [][]string{s.Known, s.Ignored} {
		for _, key := range keys {
			if strings.EqualFold(key, folded) {
				return key
			}
		}
	}
	return s.Synonyms[folded]
}

// HasKey reports whether n is a mapping with this key of its own.
func HasKey(n *yaml.Node, key string) bool {
	if n.Kind != yaml.MappingNode {
		return false
	}
	for pair := range slices.Chunk(n.Content, 2) {
		written := pair[0].Value
		if len(written) >= len(key) && strings.EqualFold(foldKey(written), key) {
			return true
		}
	}
	return false
}

// Fields reads a mapping, with the keys that it merges in. Unknown and repeated keys are faults.
func (r *Reader) Fields(mapping *yaml.Node, keys KeySet) Fields {
	return r.mergedFields(mapping, keys, 0)
}

func (r *Reader) mergedFields(mapping *yaml.Node, keys KeySet, depth int) Fields {
	own := make(Fields, 0, min(len(mapping.Content)/2, len(keys.Known)))
	for pair := range slices.Chunk(mapping.Content, 2) {
		if r.Stopped() {
			return nil
		}
		key, value := r.visit(pair[0]), r.visit(pair[1])
		name := keys.Find(key.Value)
		if key.Tag == "!!merge" {
			name = "<<"
		}
		first, repeated := own.Get(name)
		switch {
		case keys.Extensions && strings.HasPrefix(strings.ToLower(key.Value), "x-"):
		case name == "" || key.Kind != yaml.ScalarNode:
			r.Faults.Add(key.Line, "unknown key %.64q: want %s", key.Value, strings.Join(keys.Known, ", "))
		case repeated:
			r.Faults.Add(key.Line, "the key %.64q is repeated: it is on line %d too", key.Value, first.Line)
		default:
			own = append(own, Field{Key: name, Line: key.Line, Value: value})
		}
	}
	merge, merges := own.Get("<<")
	if !merges {
		return own
	}
	own = slices.DeleteFunc(own, func(f Field) bool { return f.Key == "<<" })
	sources := r.Items(merge.Value)
	if len(sources) == 0 {
		r.Faults.Add(merge.Line, "<<: want a mapping to merge in, such as *base")
	}
	for _, source := range sources {
		switch {
		case source.Kind != yaml.MappingNode:
			r.Faults.Add(merge.Line, "<<: want a mapping to merge in, such as *base")
		case depth == maxMergeDepth:
			r.Faults.Add(merge.Line, "<<: merges are nested more than %d deep", maxMergeDepth)
		default:
			own = own.inherit(r.mergedFields(source, keys, depth+1), keys)
		}
	}
	return own
}

// inherit adds the fields of a merged mapping that fs does not override.
func (fs Fields) inherit(merged Fields, keys KeySet) Fields {
	all := fs
	for _, f := range merged {
		if !fs.Has(f.Key) && !fs.Has(keys.Rivals[f.Key]...) {
			all = append(all, f)
		}
	}
	return all
}

// Items returns the elements of a list, or a single value as a list of one.
// An alias of another list that is not empty stands for that list's elements.
func (r *Reader) Items(n *yaml.Node) []*yaml.Node {
	if n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}
	}
	var items []*yaml.Node
	for _, written := range n.Content {
		if r.Stopped() {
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

// List is [Reader.Items] for a field that must be a list.
func (r *Reader) List(f Field) []*yaml.Node {
	if f.Value.Kind != yaml.SequenceNode {
		r.Faults.Add(f.Line, "%s: want a list, or [] for none", f.Key)
		return nil
	}
	return r.Items(f.Value)
}

// Text returns a field's single value, without the spaces around it. It reports
// false for null, and after recording a fault.
func (r *Reader) Text(f Field) (string, bool) {
	text := strings.TrimSpace(f.Value.Value)
	mayBeBlank := f.Key == "name" || f.Key == "description"
	switch {
	case f.Value.Kind != yaml.ScalarNode:
		r.Faults.Add(f.Line, "%s: want one value, not a list or a mapping", f.Key)
	case f.Value.Style&yaml.TaggedStyle != 0 && f.Value.Tag != "!!str" && f.Value.Tag != "!!int":
		r.Faults.Add(f.Line, "%s: the YAML tag %.64q means nothing here", f.Key, f.Value.Tag)
	case text == "" && !mayBeBlank: // An unset variable in a template leaves a value blank.
		r.Faults.Add(f.Line, "%s: it is blank: give it a value, or leave out a restriction that is not wanted", f.Key)
	case f.Value.Tag == "!!null":
	case strings.ContainsRune(text, utf8.RuneError):
		r.Faults.Add(f.Line, "%s: %s", f.Key, SaveAsUTF8)
	default:
		return text, true
	}
	return "", false
}
