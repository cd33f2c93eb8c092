package drift

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Mode says who owns a value.
type Mode int

const (
	// Managed values are the caller's: any difference is a change, and so is a
	// value that only the server has.
	Managed Mode = iota
	// Assigned values are the caller's when set, and otherwise the server's.
	Assigned
	// Computed values are the server's. They are never a change, and are
	// carried over into the document to send.
	Computed
	// ReadOnly values are like Computed ones, but are never sent.
	ReadOnly
	// WriteOnly values are sent and never read back, as a password is. That the
	// observed document lacks one is no change, and [Plan.State] keeps the desired
	// value. If the observed document has one, as stored state does, it is compared.
	// List the server's placeholders, such as "****", in Unset. It implies Sensitive.
	WriteOnly
)

// Rule says how to compare the values at a path. Of the rules that match a
// value, the most specific one applies, and only that one. Replace and
// Sensitive are the exceptions: they are taken from any rule that matches, and
// hold for everything below.
//
// Callbacks receive decoded JSON (see [Document]), must not change it, and may
// be called more than once for a value.
type Rule struct {
	// Path is a dotted pattern such as "routes.*.pool.kind". * is one key or
	// index, ** is any number of them, and "." alone is the whole document.
	// A backslash escapes the next character.
	Path string
	// When, if set, limits the rule to the places for which it returns true. It
	// sees the desired side, with the observed parent in At.Other.
	When func(At) bool

	Mode Mode

	// OmitEmpty makes "", [] and {} count as unset. It never affects 0 or false.
	OmitEmpty bool
	// Unset lists further values that count as unset.
	Unset []any
	// Inherit names a field. An unset value means that field's value in the
	// nearest enclosing object that has it, on either side.
	Inherit string
	// Default gives what an unset value means, on either side, if there is
	// nothing to inherit. [Value] makes a constant one.
	Default func(At) (any, bool)

	// Canon returns the one spelling of a value. It may do I/O and may change
	// the type, for instance by parsing JSON held in a string. It is not called
	// for unset values, nor when both sides are identical. An error ends the diff.
	Canon func(ctx context.Context, at At, v any) (any, error)
	// Equal has the last word on two set values that still differ after Canon.
	// It may do I/O. An error ends the diff.
	Equal func(ctx context.Context, at At, desired, observed any) (bool, error)

	// Unordered compares a list as a multiset.
	Unordered bool
	// Key pairs the objects of a list by these fields, after their defaults and
	// canonical forms are applied. Order is ignored, and a repeated key is an error.
	Key []string
	// ServerAdds reports whether the server adds this element to the list by itself.
	// Unless the desired list has it too, it is then no change. It is carried over
	// to the end of the list in [Plan.Merged], and left out of [Plan.State]. See [Like].
	ServerAdds func(at At, element any) bool

	// Replace reports whether a change here or below needs a new object. It
	// receives the values at Path, nil for an unset one. See [Always] and [Never].
	Replace func(desired, observed any) bool
	// Sensitive masks the value, and everything below it, in changes and errors.
	Sensitive bool
}

// Always is the [Rule.Replace] of a field that cannot be updated in place.
func Always(_, _ any) bool { return true }

// Never is the [Rule.Replace] of an updatable field below one that is not.
func Never(_, _ any) bool { return false }

// Value returns a [Rule.Default] that is always v.
func Value(v any) func(At) (any, bool) {
	return func(At) (any, bool) { return v, true }
}

// Like returns a [Rule.ServerAdds] that recognises the examples. An object is like an example
// if it has each of the example's fields, with the same value. It panics if [Document] refuses
// an example, since examples are fixed in the program's source.
func Like(examples ...any) func(At, any) bool {
	documents := make([]any, len(examples))
	for i, example := range examples {
		document, err := Document(example)
		if err != nil {
			panic(fmt.Errorf("drift: example %d: %w", i, err))
		}
		documents[i] = document
	}
	return func(_ At, element any) bool {
		return slices.ContainsFunc(documents, func(example any) bool { return isLike(element, example) })
	}
}

func isLike(v, example any) bool {
	fields, isObject := example.(map[string]any)
	object, _ := v.(map[string]any)
	if !isObject || object == nil {
		return identical(v, example)
	}
	for key, field := range fields {
		if !isLike(object[key], field) {
			return false
		}
	}
	return true
}

type rule struct {
	Rule
	pattern pattern
	index   int // It is the position among the arguments of Compile.
	rank    int // It is the position by specificity.
}

var noRule = &rule{}

func (r *rule) serverOwned() bool { return r.Mode == Computed || r.Mode == ReadOnly }

func (r *rule) hasDefault() bool { return r.Default != nil || r.Inherit != "" }

// pairsElements reports whether a list's elements can be equal without being at the same position.
func (r *rule) pairsElements() bool { return r.Unordered || len(r.Key) > 0 || r.ServerAdds != nil }

// significant returns v, or nil if v counts as unset.
func (r *rule) significant(v any) any {
	if r.OmitEmpty && isEmpty(v) {
		return nil
	}
	for _, unset := range r.Unset {
		if identical(unset, v) {
			return nil
		}
	}
	return v
}

func isEmpty(v any) bool {
	switch v := v.(type) {
	case string:
		return v == ""
	case []any:
		return len(v) == 0
	case map[string]any:
		return identicalObjects(nil, v)
	}
	return false
}

// Rules is a compiled set of rules. It is safe for concurrent use. The zero
// value has no rules.
type Rules struct {
	root   node
	rules  []*rule
	checks []func(desired, observed any, p Plan) error
}

// Compile checks the rules and prepares them for use. It rejects a malformed
// path, settings that contradict each other, and a rule that follows an
// unconditional one for the same path.
func Compile(rules ...Rule) (*Rules, error) {
	compiled := &Rules{}
	for i, spec := range rules {
		if err := compiled.add(spec); err != nil {
			return nil, fmt.Errorf("drift: rule %d (%q): %w", i, spec.Path, err)
		}
	}
	ranked := slices.Clone(compiled.rules)
	slices.SortStableFunc(ranked, func(a, b *rule) int { return bySpecificity(a.pattern, b.pattern) })
	for rank, r := range ranked {
		r.rank = rank
	}
	return compiled, nil
}

// MustCompile is like [Compile] but panics on an error. It is for rules that
// are fixed in the program's source.
func MustCompile(rules ...Rule) *Rules {
	compiled, err := Compile(rules...)
	if err != nil {
		panic(err)
	}
	return compiled
}

func (r *Rules) add(spec Rule) error {
	p, err := parsePattern(spec.Path)
	if err != nil {
		return err
	}
	unset, err := Document(spec.Unset)
	if err != nil {
		return fmt.Errorf("the Unset values: %w", err)
	}
	spec.Unset, _ = unset.([]any)
	spec.Sensitive = spec.Sensitive || spec.Mode == WriteOnly
	spec.Key = slices.Clone(spec.Key)
	added := &rule{Rule: spec, pattern: p, index: len(r.rules)}
	if err := added.validate(); err != nil {
		return err
	}
	for _, earlier := range r.root.add(added).rules {
		if earlier != added && earlier.When == nil {
			return fmt.Errorf("rule %d has the same path; merge the two", earlier.index)
		}
	}
	r.rules = append(r.rules, added)
	return nil
}

func (r *rule) validate() error {
	pairs := r.pairsElements()
	switch {
	case r.Mode < Managed || r.Mode > WriteOnly:
		return fmt.Errorf("unknown mode %d", r.Mode)
	case r.serverOwned() && (r.hasDefault() || r.Canon != nil || r.Equal != nil || r.Replace != nil || pairs):
		return errors.New("a Computed or ReadOnly value is never compared, so it takes no Default, Inherit, Canon, Equal, Replace, Unordered, Key or ServerAdds")
	case r.Equal != nil && pairs:
		return errors.New("a list that Equal judges whole takes no Unordered, Key or ServerAdds")
	case slices.Contains(r.Key, ""):
		return errors.New("a Key field has no name")
	case len(slices.Compact(slices.Sorted(slices.Values(r.Key)))) < len(r.Key):
		return errors.New("a Key field is named twice")
	}
	return nil
}

// WithCheck returns a copy of r whose Diff passes each finished plan to check,
// along with both documents. If check fails, Diff returns the plan and that
// error. It is the place for vetoes, such as a change that the API would refuse.
func (r *Rules) WithCheck(check func(desired, observed any, p Plan) error) *Rules {
	return &Rules{root: r.root, rules: r.rules, checks: append(slices.Clone(r.checks), check)}
}

// Unmatched returns the paths of the rules that applied to no value in any of
// the plans, which must come from r. A test can use it to catch a misspelt path.
func (r *Rules) Unmatched(plans ...Plan) []string {
	var paths []string
	for _, candidate := range r.rules {
		if !slices.ContainsFunc(plans, func(p Plan) bool { return candidate.index < len(p.matched) && p.matched[candidate.index] }) {
			paths = append(paths, candidate.Path)
		}
	}
	return paths
}
