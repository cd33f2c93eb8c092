package drift

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// Path locates a value: object keys and decimal list indexes, from the root down.
type Path []string

// String joins the segments with dots, and gives "." for the root. Dots and
// stars within a key are escaped with a backslash, and so are control characters.
func (p Path) String() string {
	if len(p) == 0 {
		return rootPattern
	}
	parts := make([]string, len(p))
	for i, segment := range p {
		quoted := strconv.Quote(segment)
		parts[i] = segmentEscaper.Replace(quoted[1 : len(quoted)-1])
	}
	return strings.Join(parts, ".")
}

var segmentEscaper = strings.NewReplacer(".", `\.`, "*", `\*`)

// comparePaths puts indexes in numeric order, ahead of names.
func comparePaths(a, b Path) int {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return compareSegments(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b))
}

func compareSegments(a, b string) int {
	if order := cmp.Compare(indexWidth(a), indexWidth(b)); order != 0 {
		return order
	}
	return strings.Compare(a, b)
}

// indexWidth is the number of digits in an index. A name is wider than any index.
func indexWidth(segment string) int {
	for i := range len(segment) {
		if segment[i] < '0' || segment[i] > '9' {
			return math.MaxInt
		}
	}
	return len(segment)
}

// At tells a callback where it is. Callbacks must not change these values.
type At struct {
	Path   Path
	Parent any // the object or list that holds the value; nil at the root
	Root   any // the whole document that the value belongs to
	// Other is the counterpart of Parent in the other document. It is nil where
	// there is none, and while list elements are still being paired.
	Other any
}

// place is a value together with the way back to its document's root.
type place struct {
	value any
	key   string
	up    *place
}

func (p *place) child(key string, value any) *place { return &place{value: value, key: key, up: p} }

func (p *place) element(list []any, i int) *place { return p.child(strconv.Itoa(i), list[i]) }

// holding returns the same position with another value in it.
func (p *place) holding(value any) *place { return &place{value: value, key: p.key, up: p.up} }

func (p *place) path() Path {
	depth := 0
	for q := p; q.up != nil; q = q.up {
		depth++
	}
	path := make(Path, depth)
	for q := p; q.up != nil; q = q.up {
		depth--
		path[depth] = q.key
	}
	return path
}

func (p *place) parent() any {
	if p == nil || p.up == nil {
		return nil
	}
	return p.up.value
}

// at describes p to a callback. other may be nil.
func (p *place) at(other *place) At {
	root := p
	for root.up != nil {
		root = root.up
	}
	return At{Path: p.path(), Parent: p.parent(), Root: root.value, Other: other.parent()}
}

// inherited returns the named field of the nearest enclosing object that sets it.
func (p *place) inherited(field string) any {
	for q := p; q.up != nil; q = q.up {
		if object, ok := q.up.value.(map[string]any); ok && q.key != field && object[field] != nil {
			return object[field]
		}
	}
	return nil
}

// PathError is a failure at one place in a document.
type PathError struct {
	Path Path
	Err  error

	sensitive bool
}

// Error names the path. For a sensitive value it leaves out the cause, whose
// text may quote the value.
func (e *PathError) Error() string {
	if e.sensitive {
		return "drift: " + e.Path.String() + ": cannot compare the sensitive value"
	}
	return "drift: " + e.Path.String() + ": " + e.Err.Error()
}

// Unwrap returns the cause.
func (e *PathError) Unwrap() error { return e.Err }
