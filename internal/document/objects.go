package document

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Ref is how a file names an object. If there is an ID, it decides, and Name is only a label.
type Ref struct {
	Name, ID string
	Line     int
}

// Objects reads a list of things that have a name or an id, each at most once. The result is never nil.
func Objects[T any](r *Reader, list Field, keys KeySet, read func(Ref, Fields) T) []T {
	objects := []T{}
	firstLines := map[Ref]int{}
	for _, item := range r.List(list) {
		if r.Stopped() {
			break
		}
		if item.Kind != yaml.MappingNode {
			r.Faults.Add(item.Line, "%s: want entries with the keys %s", list.Key, strings.Join(keys.Known, ", "))
			continue
		}
		own := r.Fields(item, keys)
		ref := r.ref(item.Line, own)
		identity := Ref{Name: ref.Name}
		if ref.ID != "" {
			identity = Ref{ID: strings.ToLower(ref.ID)}
		}
		first, repeated := firstLines[identity]
		switch {
		case identity == Ref{}:
			r.Faults.Add(item.Line, "%s: each entry needs a name or an id", list.Key)
		case repeated:
			r.Faults.Add(item.Line, "%s: %.64q is repeated: it is on line %d too", list.Key, identity.Name+identity.ID, first)
		default:
			firstLines[identity] = item.Line
		}
		objects = append(objects, read(ref, own))
	}
	return objects
}

func (r *Reader) ref(line int, own Fields) Ref {
	ref := Ref{Line: line}
	if f, ok := own.Get("name"); ok {
		ref.Name = r.Verbatim(f)
	}
	if f, ok := own.Get("id"); ok {
		ref.ID, _ = r.Text(f)
	}
	return ref
}

// Verbatim is [Reader.Text] with the spaces kept, and "" for null.
func (r *Reader) Verbatim(f Field) string {
	if _, isSet := r.Text(f); !isSet {
		return ""
	}
	return f.Value.Value
}

// decimal has no octal, so 022 is 22, and no thousands, so 8.000 is refused rather than read as 8.
var decimal = regexp.MustCompile(`^(\d{1,9})(\.0)?$`)

// WholeNumber reads a number that is not negative.
func WholeNumber(text string) (int, error) {
	match := decimal.FindStringSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("%.64q is not a whole number", text)
	}
	return strconv.Atoi(match[1])
}

// ParseSwitch reads on or off, and YAML's other words for them.
func ParseSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "on", "true", "yes":
		return true, nil
	case "off", "false", "no":
		return false, nil
	}
	return false, errors.New("want on or off")
}
