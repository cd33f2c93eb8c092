package steadytf

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/steady-sdk/steady/drift"
)

// Check returns an error for each field that does not fit the schema, and so
// would lose data or break a plan. [Drift.ModifyPlan] runs it too; call it from
// a unit test to find a slip without running Terraform.
func (f Fields) Check(s schema.Schema) error {
	return f.check(shapesOf(context.Background(), s.Attributes, s.Blocks), "")
}

func (f Fields) check(shapes map[string]shape, prefix string) error {
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(f)) {
		s, ok := shapes[name]
		if !ok {
			faults = append(faults, fmt.Errorf("steadytf: field %s%s: the schema has no such attribute or block", prefix, name))
			continue
		}
		if problem := f[name].misfit(s); problem != "" {
			faults = append(faults, fmt.Errorf("steadytf: field %s%s: %s", prefix, name, problem))
			continue
		}
		faults = append(faults, f[name].Fields.check(s.children, prefix+name+"."))
	}
	return errors.Join(faults...)
}

// misfit says why the field does not fit an attribute, or returns "".
func (f Field) misfit(s shape) string {
	switch {
	case f.API != "" && slices.Contains(strings.Split(f.API, "."), ""):
		return "API has an empty name in its path"
	case f.Fields != nil && s.children == nil:
		return "it has Fields, but the attribute is not a nested one"
	case f.Fields != nil && s.isMap() && !f.Map:
		return "the attribute is a map of objects, so set Map"
	case f.Map && !s.isMap():
		return "Map is set, but the attribute is not a map"
	case f.Single && !s.isListBlock():
		return "Single is set, but it is not a list block"
	case f.ReadOnly && !s.computed:
		return "it is ReadOnly, so the attribute must be Computed"
	case f.Default != nil && !s.computed:
		return "it has a Default, so the attribute must be Computed"
	case s.hasDefault:
		return "the schema's Default would be ignored: move it to the field"
	case s.writeOnly:
		return "a WriteOnly attribute is in no plan, so it would never be sent: read it from the configuration"
	}
	doc, err := drift.Document(f.Default)
	if err == nil {
		_, err = value(doc, s.valueType, nil)
	}
	if err != nil {
		return fmt.Sprintf("its Default is not a %s", s.valueType)
	}
	return ""
}

// checkMaps finds a map of objects whose field does not set Map. Such a map
// would pass for one object that has none of the listed attributes.
func (f Fields) checkMaps(a map[string]any) error {
	for name, field := range f {
		if field.Fields == nil || field.ToAPI != nil {
			continue
		}
		if object, ok := a[name].(map[string]any); ok && !field.Map && field.Fields.looksLikeMap(object) {
			return &drift.PathError{Path: f.apiPath(name), Err: errors.New("the attribute is a map of objects, so set Map in its Field")}
		}
		for _, object := range field.objects(a[name]) {
			if err := field.Fields.checkMaps(object); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f Fields) looksLikeMap(object map[string]any) bool {
	for key, v := range object {
		_, listed := f[key]
		_, isObject := v.(map[string]any)
		if listed || !isObject {
			return false
		}
	}
	return len(object) > 0
}

// checkTags finds a field that the document has only under its Go name, which
// is how encoding/json writes a struct field that has no tag.
func (f Fields) checkTags(doc map[string]any) error {
	for name, field := range f {
		var v any = doc
		for _, step := range f.apiPath(name) {
			parent, _ := v.(map[string]any)
			if goName := untaggedName(parent, step); goName != "" {
				return &drift.PathError{Path: f.apiPath(name), Err: fmt.Errorf("the observed object has %q and not %q: give its struct JSON tags", goName, step)}
			}
			v = parent[step]
		}
		if field.Fields == nil || field.FromAPI != nil {
			continue
		}
		for _, object := range field.objects(v) {
			if err := field.Fields.checkTags(object); err != nil {
				return err
			}
		}
	}
	return nil
}

// untaggedName returns the exported Go name that the object has in place of name, or "".
func untaggedName(object map[string]any, name string) string {
	if _, ok := object[name]; ok {
		return ""
	}
	for key := range object {
		first, _ := utf8.DecodeRuneInString(key)
		if unicode.IsUpper(first) && sameName(key, name) {
			return key
		}
	}
	return ""
}

// sameName compares names across snake case and camel case.
func sameName(a, b string) bool {
	return strings.EqualFold(strings.ReplaceAll(a, "_", ""), strings.ReplaceAll(b, "_", ""))
}
