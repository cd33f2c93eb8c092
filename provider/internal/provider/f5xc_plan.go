package provider

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// plan plans the spec's arguments. Package steadytf has planned the metadata.
func (o f5xcObject) plan(ctx context.Context, c *steadytf.Call[*clients]) error {
	notes := notesOf(c)
	if c.Prior == nil && len(notes.Kept) > 0 {
		return fmt.Errorf("the replacement would lack what the object has and the configuration does not set: %s\n\n"+
			"Set each of these in the configuration, or remove it from the object first", strings.Join(notes.Kept, ", "))
	}
	config, err := o.specOf(c.Config)
	if err != nil {
		return err
	}
	var stored f5xcSpec
	if c.Prior != nil {
		stored, err = o.specOf(c.Prior)
		if err != nil {
			return err
		}
	}
	merge := f5xcMerge{namespace: c.Config.Text("namespace"), imported: notes.Imported}
	want, err := merge.spec(ctx, o.root(), config, stored.all(), notes.Configured)
	if err != nil {
		return err
	}
	for _, field := range o.typedFields() {
		if v := field.withFallbacks(want[field.path]); v != nil && !hasKey(config.document, field.path) {
			want[field.path] = v
		}
	}
	changes, err := o.rules(merge.namespace).Diff(ctx, want, stored.all())
	if err != nil {
		return err
	}
	// Terraform does not say that a replacement is coming. It plans the new object in a second call, which gets these notes.
	notes.Kept = o.keptPaths(merge.kept, notes, config, want)
	notes.store(c)

	if changes.Action == drift.None && o.mayKeepState(c) {
		maps.Copy(c.Attributes, c.Prior)
		return nil
	}
	o.planArguments(c, config, stored, want)
	if isRespelled(config.document, stored.document, changes) {
		c.Attributes[specJSON] = c.Prior[specJSON]
		return nil
	}
	return o.planDocument(c, config, stored, want)
}

// keptPaths names what the object will still hold after an update, though the configuration does not set it.
func (o f5xcObject) keptPaths(kept []drift.Path, notes f5xcNotes, config f5xcSpec, want map[string]any) []string {
	var names []string
	for _, at := range kept {
		names = append(names, at.String())
	}
	for _, at := range notes.Unlisted {
		top := at[0]
		removed := notes.Configured[top] != nil || o.root().child(top).siblingIn(want)
		if len(at) > 1 {
			removed = want[top] == nil
		}
		if !removed && !hasKey(config.document, top) {
			names = append(names, at.String())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// mayKeepState reports whether the state can stand as the plan for a spec that has not changed in meaning.
// That is so only if nothing else changes, because the final plan of an update must agree with the first.
func (o f5xcObject) mayKeepState(c *steadytf.Call[*clients]) bool {
	if !c.Refreshed {
		return false
	}
	for name, planned := range c.Attributes {
		inSpec := name == specJSON || o.schema.Field(name) != nil
		if inSpec && c.Config[name] != nil && c.Prior[name] == nil {
			return false // Terraform forbids a null plan for a configured value.
		}
		if !inSpec && !reflect.DeepEqual(planned, c.Prior[name]) {
			return false
		}
	}
	return true
}

// hasUnknownChoice reports whether it is not yet known which top-level fields the configuration sets.
func (o f5xcObject) hasUnknownChoice(c *steadytf.Call[*clients]) bool {
	isUnknownMember := func(f f5xcField) bool { return c.Config[f.path] == drift.Unknown && len(f.Excludes()) > 0 }
	return c.Config[specJSON] == drift.Unknown || slices.ContainsFunc(o.typedFields(), isUnknownMember)
}

func (o f5xcObject) planArguments(c *steadytf.Call[*clients], config, stored f5xcSpec, want map[string]any) {
	unknownChoice := o.hasUnknownChoice(c)
	before := stored.all()
	for _, field := range o.typedFields() {
		name := field.path
		configured := c.Config[name]
		switch {
		case configured == nil && hasKey(config.document, name):
			c.Attributes[name] = nil
		case configured == nil && unknownChoice && (before[name] != nil || want[name] != nil):
			c.Attributes[name] = drift.Unknown
		default:
			var uncertain map[string]bool
			if !steadytf.Known(configured) {
				uncertain = map[string]bool{}
				field.markKeepable(before[name], uncertain)
			}
			c.Attributes[name] = field.planned(configured, field.fromSpec(want[name], c.Config["namespace"]), uncertain)
		}
	}
}

// markKeepable marks the path of each field in v that a merge could keep.
func (f f5xcField) markKeepable(v any, paths map[string]bool) {
	if v != nil && (!f.argument().managed || f.IsDefault(v)) && v != f.argument().fallback {
		paths[f.path] = true
	}
	if !f.is(f5xc.TypeObject) {
		return
	}
	mapObjects(v, func(_ int, object map[string]any) any {
		for name, value := range object {
			f.child(name).markKeepable(value, paths)
		}
		return nil
	})
}

// planned returns the configured value, with what it leaves open taken from the merged one.
//
// uncertain is not nil if the top-level argument holds an unknown value. What is
// kept depends on how list elements pair up, so those paths are unknown as well.
func (f f5xcField) planned(configured, merged any, uncertain map[string]bool) any {
	switch {
	case configured == nil && uncertain[f.path]:
		return drift.Unknown
	case configured == nil:
		return merged
	case !f.isNested():
		return configured
	}
	return mapObjects(configured, func(i int, given map[string]any) any {
		object := map[string]any{}
		for name, value := range given {
			object[name] = f.child(name).planned(value, objectAt(merged, i)[name], uncertain)
		}
		if f.is(f5xc.TypeReference) && given["tenant"] == nil && (object["tenant"] == nil || uncertain != nil) {
			object["tenant"] = drift.Unknown
		}
		return object
	})
}

// isRespelled reports whether a configured spec_json has the fields of the stored one, with the same meaning.
func isRespelled(configured, stored map[string]any, changes drift.Plan) bool {
	names := slices.Sorted(maps.Keys(configured))
	sameNames := len(names) > 0 && slices.Equal(names, slices.Sorted(maps.Keys(stored)))
	return sameNames && !slices.ContainsFunc(names, func(name string) bool { return changes.Changed(name) })
}

// planDocument plans spec_json. After an import it also holds fields that the configuration does not set.
func (o f5xcObject) planDocument(c *steadytf.Call[*clients], config, stored f5xcSpec, want map[string]any) (err error) {
	kept := without(stored.document, config.all())
	maps.DeleteFunc(kept, func(name string, _ any) bool { return want[name] == nil || o.root().child(name).hasArgument() })
	switch {
	case c.Config[specJSON] != nil:
		c.Attributes[specJSON] = c.Config[specJSON]
		if len(kept) > 0 && c.Config[specJSON] != drift.Unknown {
			c.Diagnostics.AddAttributeWarning(path.Root(specJSON), "Fields stay on the object",
				"These imported fields leave the state, but not the object: "+strings.Join(slices.Sorted(maps.Keys(kept)), ", ")+
					". To remove one, set it to null in "+specJSON+".")
		}
	case c.Prior == nil:
		c.Attributes[specJSON] = nil
	case len(stored.document) > 0 && o.hasUnknownChoice(c):
		c.Attributes[specJSON] = drift.Unknown
	case len(kept) == len(stored.document):
		c.Attributes[specJSON] = c.Prior[specJSON]
	case len(kept) == 0:
		c.Attributes[specJSON] = nil
	default:
		c.Attributes[specJSON], err = encodeSpec(kept, c.Prior.Text(specJSON))
	}
	return err
}
