package drift

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Action is what it takes to turn the observed object into the desired one.
// A greater Action outranks a lesser one.
type Action int

// The verdicts of a diff.
const (
	None Action = iota
	Update
	Replace
)

// String returns "none", "update" or "replace".
func (a Action) String() string {
	switch a {
	case None:
		return "none"
	case Update:
		return "update"
	case Replace:
		return "replace"
	default:
		return "Action(" + strconv.Itoa(int(a)) + ")"
	}
}

// MarshalText encodes the action as its name.
func (a Action) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// Reason says why a difference is a change, or why it was excused.
type Reason string

// Reasons for a change.
const (
	ReasonAdded   Reason = "added"
	ReasonRemoved Reason = "removed"
	ReasonChanged Reason = "changed"
	ReasonUnknown Reason = "not known yet"
)

// Reasons for excusing a difference.
const (
	ReasonComputed    Reason = "computed by the server"
	ReasonAssigned    Reason = "left to the server"
	ReasonEmpty       Reason = "empty counts as unset"
	ReasonDefault     Reason = "equals the default"
	ReasonInherited   Reason = "equals the inherited value"
	ReasonCanonical   Reason = "another spelling of the same value"
	ReasonEqual       Reason = "equivalent by rule"
	ReasonWriteOnly   Reason = "never read back"
	ReasonServerAdded Reason = "added by the server"
	ReasonOrder       Reason = "order does not matter"
)

// Masked stands in a [Change] for a sensitive value.
const Masked = "(sensitive)"

// Change is one difference. A subtree that only one side has is one Change, at
// its root. List indexes in Path are those of the desired document, except for
// an element that only the observed one has.
type Change struct {
	Path              Path
	Desired, Observed any    // nil if unset; sensitive parts are [Masked]
	Action            Action // None if the difference was excused
	Reason            Reason
}

// String returns one line, with control characters escaped.
func (c Change) String() string {
	observed, desired := render(c.Observed), render(c.Desired)
	if c.Action == None {
		return fmt.Sprintf("= %s: observed %s, desired %s (%s)", c.Path, observed, desired, c.Reason)
	}
	var line string
	switch c.Reason {
	case ReasonAdded:
		line = fmt.Sprintf("+ %s: %s", c.Path, desired)
	case ReasonRemoved:
		line = fmt.Sprintf("- %s: %s", c.Path, observed)
	default:
		line = fmt.Sprintf("~ %s: %s -> %s", c.Path, observed, desired)
	}
	if c.Action == Replace {
		line += " (forces replacement)"
	}
	return line
}

func render(v any) string {
	var parts []string
	switch v := v.(type) {
	case nil:
		return "(unset)"
	case string:
		if v == Masked {
			return v
		}
		return strconv.Quote(v)
	case []any:
		for _, child := range v {
			parts = append(parts, render(child))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		for _, k := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, strconv.Quote(k)+": "+render(v[k]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	default:
		return fmt.Sprint(v)
	}
}

// Plan is the result of a diff. Printing or encoding it reveals no sensitive
// value; Merged and State hold the real ones.
type Plan struct {
	Action     Action
	Changes    []Change // sorted by path
	Suppressed []Change // the differences that a rule excused, sorted by path

	// Merged is the document to send: the desired one, with Assigned and
	// Computed values carried over from the observed one and ReadOnly values
	// left out. In a list, values follow their element when it moves.
	Merged any `json:"-"`
	// State is the document to store after a read: the observed one, in the
	// desired spelling and order wherever the two mean the same.
	State any `json:"-"`

	matched []bool // It says, by index, which rules applied.
}

// String returns the verdict, and then one line for each change.
func (p Plan) String() string { return p.Action.String() + lines(p.Changes) }

// GoString is String, which keeps sensitive values out of %#v.
func (p Plan) GoString() string { return p.String() }

// Explain is like String, and adds a line for each excused difference.
func (p Plan) Explain() string { return p.String() + lines(p.Suppressed) }

func lines(changes []Change) string {
	var b strings.Builder
	for _, c := range changes {
		b.WriteString("\n  " + c.String())
	}
	return b.String()
}

// Changed reports whether there is a change at, above or below the path.
func (p Plan) Changed(path ...string) bool {
	return slices.ContainsFunc(p.Changes, func(c Change) bool {
		n := min(len(path), len(c.Path))
		return slices.Equal(c.Path[:n], path[:n])
	})
}

// DecodeMerged stores Merged in the value that dst points to, as
// json.Unmarshal would. It fails if Merged holds [Unknown].
func (p Plan) DecodeMerged(dst any) error { return decode(p.Merged, dst) }

// DecodeState is [Plan.DecodeMerged] for State.
func (p Plan) DecodeState(dst any) error { return decode(p.State, dst) }
