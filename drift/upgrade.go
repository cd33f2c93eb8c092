package drift

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// ErrFutureVersion means that state was written by a newer release, which may
// have given its fields a meaning that this one does not know.
var ErrFutureVersion = errors.New("drift: state is from a newer version")

// Step turns one version of stored state into the next, in place. Numbers in
// the state are json.Number.
type Step func(state map[string]any) error

// Upgrade brings a JSON object from version from to version len(steps), where
// steps[i] turns version i into i+1. Fields that no step touches are kept, and
// numbers stay exact. On an error no state is returned; a value that cannot be
// converted gives a [*PathError].
func Upgrade(state []byte, from int, steps ...Step) ([]byte, error) {
	switch {
	case from < 0:
		return nil, fmt.Errorf("drift: state version %d is negative", from)
	case from > len(steps):
		return nil, fmt.Errorf("%w: it has version %d, and the newest known is %d", ErrFutureVersion, from, len(steps))
	}
	doc, err := Document(state)
	if err != nil {
		return nil, fmt.Errorf("drift: read state: %w", err)
	}
	object, ok := doc.(map[string]any)
	if !ok {
		return nil, errors.New("drift: state is not a JSON object")
	}
	for version := from; version < len(steps); version++ {
		if err := Steps(steps[version])(object); err != nil {
			return nil, fmt.Errorf("upgrade state from version %d: %w", version, err)
		}
	}
	return json.Marshal(object)
}

// Steps joins several steps into one, for a version that changed several things.
func Steps(steps ...Step) Step {
	return func(state map[string]any) error {
		for _, step := range steps {
			if step == nil {
				return errors.New("drift: a step is nil")
			}
			if err := step(state); err != nil {
				return err
			}
		}
		return nil
	}
}

// Convert returns a step that replaces each value at path, a pattern as in
// [Rule.Path], with what f returns. If the path ends in a name that an object
// lacks, f receives nil, and the field is added unless f returns nil too.
func Convert(path string, f func(at At, v any) (any, error)) Step {
	p, err := parsePattern(path)
	if err == nil && (len(p) == 0 || f == nil) {
		err = errors.New("it needs a path below the root, and a function")
	}
	if err != nil {
		return func(map[string]any) error { return fmt.Errorf("drift: convert %q: %w", path, err) }
	}
	root := &node{}
	root.add(&rule{pattern: p})
	c := converter{convert: f, leaf: p[len(p)-1]}
	return func(state map[string]any) error { return c.below(rootCursor(root), &place{value: state}) }
}

type converter struct {
	convert func(At, any) (any, error)
	leaf    segment
}

func (c converter) below(at *cursor, p *place) (err error) {
	if len(at.nodes) == 0 {
		return nil
	}
	switch v := p.value.(type) {
	case []any:
		for i := range v {
			v[i], err = c.visit(at, p.element(v, i))
			if err != nil {
				return err
			}
		}
	case map[string]any:
		keys := slices.Sorted(maps.Keys(v))
		if _, present := v[c.leaf.name]; !present && c.leaf.kind == literal {
			keys = append(keys, c.leaf.name)
		}
		for _, key := range keys {
			old, present := v[key]
			converted, err := c.visit(at, p.child(key, old))
			if err != nil {
				return err
			}
			if present || converted != nil {
				v[key] = converted
			}
		}
	}
	return nil
}

func (c converter) visit(parent *cursor, p *place) (any, error) {
	at := parent.step(p.key)
	if err := c.below(at, p); err != nil || len(at.rules) == 0 {
		return p.value, err
	}
	v, err := c.convert(p.at(nil), p.value)
	if err == nil {
		v, err = Document(v)
	}
	return v, scope{}.fail(p, err)
}

// StringToInt is a conversion for [Convert]. It reads decimal text as a 64-bit
// integer and "" as null. Null, and a number that is such an integer, pass.
func StringToInt(_ At, v any) (any, error) {
	if v == nil || v == "" {
		return nil, nil
	}
	text, err := decimal(v)
	return json.Number(text), err
}

// IntToString is the reverse of [StringToInt]. Null and "" stay as they are.
func IntToString(_ At, v any) (any, error) {
	if v == nil || v == "" {
		return v, nil
	}
	return decimal(v)
}

func decimal(v any) (string, error) {
	if !isContainer(v) {
		if n, err := strconv.ParseInt(fmt.Sprint(v), 10, 64); err == nil {
			return strconv.FormatInt(n, 10), nil
		}
	}
	return "", fmt.Errorf("%.40s is not a 64-bit decimal integer", render(v))
}

// FillEmpty returns a conversion for [Convert] that puts value in the place of
// a missing field, null or "". It never overwrites anything else.
func FillEmpty(value any) func(At, any) (any, error) {
	return func(_ At, v any) (any, error) {
		if v == nil || v == "" {
			return value, nil
		}
		return v, nil
	}
}
