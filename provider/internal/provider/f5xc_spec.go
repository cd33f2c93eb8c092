package provider

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// specJSON is the argument that takes the API's own document.
const specJSON = "spec_json"

// f5xcSpec is the spec that a configuration, plan or state describes.
// Each top-level field is in one of its two parts.
type f5xcSpec struct {
	typed    map[string]any // These fields come from their own arguments.
	document map[string]any // These come from spec_json.
}

func (s f5xcSpec) all() map[string]any {
	all := map[string]any{}
	maps.Copy(all, s.typed)
	maps.Copy(all, s.document)
	return all
}

func (o f5xcObject) root() f5xcField { return f5xcField{Schema: o.schema, arguments: o.arguments} }

// typedFields returns the top-level fields that have an argument. The path of each is its name.
func (o f5xcObject) typedFields() []f5xcField {
	var fields []f5xcField
	for _, name := range o.schema.Fields() {
		if field := o.root().child(name); field.hasArgument() {
			fields = append(fields, field)
		}
	}
	return fields
}

// specOf takes an unknown spec_json as empty.
func (o f5xcObject) specOf(a steadytf.Attributes) (f5xcSpec, error) {
	spec := f5xcSpec{typed: map[string]any{}}
	for _, field := range o.typedFields() {
		if v := a[field.path]; v != nil {
			spec.typed[field.path] = field.toSpec(v)
		}
	}
	text, isSet := a[specJSON].(string)
	if !isSet {
		return spec, nil
	}
	doc, err := drift.Document([]byte(strings.TrimPrefix(text, "\ufeff")))
	if err != nil {
		return spec, fmt.Errorf("%s is not valid JSON: %w", specJSON, err)
	}
	spec.document, _ = doc.(map[string]any)
	switch {
	case spec.document == nil:
		return spec, fmt.Errorf("%s must hold a JSON object", specJSON)
	case spec.document["spec"] != nil || spec.document["metadata"] != nil:
		return spec, fmt.Errorf("%s takes the spec alone, without metadata: pass jsonencode(jsondecode(TEXT).spec)", specJSON)
	}
	return spec, nil
}

// validate reports each fault itself, because one beside an unknown value counts too.
func (o f5xcObject) validate(c *steadytf.Call[*clients]) error {
	const summary = "Invalid spec"
	spec, err := o.specOf(c.Config)
	if err != nil {
		c.Diagnostics.AddAttributeError(path.Root(specJSON), summary, err.Error())
		return nil
	}
	all := spec.all()
	for _, name := range o.schema.Fields() {
		if hasKey(spec.typed, name) && hasKey(spec.document, name) && spec.typed[name] != drift.Unknown {
			c.Diagnostics.AddAttributeError(path.Root(name), summary, name+" is set in "+specJSON+" too. Set it in one place.")
		}
		if c.Config[specJSON] == drift.Unknown && all[name] == nil {
			all[name] = drift.Unknown
		}
	}
	for _, fault := range faultsIn[*drift.PathError](o.schema.Validate(all)) {
		at := path.Root(specJSON)
		if len(fault.Path) > 0 && !hasKey(spec.document, fault.Path[0]) {
			at = path.Root(fault.Path[0])
		}
		detail := fmt.Sprintf("At %s: %v.", fault.Path, fault.Err)
		if errors.Is(fault, f5xc.ErrUnknownField) {
			c.Diagnostics.AddAttributeWarning(at, "Unknown field", detail+" It is sent as it is. If the API drops it, the apply fails.")
			continue
		}
		c.Diagnostics.AddAttributeError(at, summary, detail)
	}
	return nil
}

func hasKey(object map[string]any, key string) bool {
	_, ok := object[key]
	return ok
}

// withoutDefaults returns an observed value without what the server fills in, except where prior has it.
func (f f5xcField) withoutDefaults(v, prior any) any {
	return f.filter(v, prior, func(child f5xcField, value, prior any) bool {
		return prior != nil || !child.IsDefault(value) || child.argument().fallback != nil
	})
}

// withoutBlanks leaves out only what is empty. After an import the state must hold
// every default that a configuration may spell out, or the first plan would add it.
func (f f5xcField) withoutBlanks(v any) any {
	return f.filter(v, nil, func(child f5xcField, value, _ any) bool {
		if child.Schema == nil || child.IsList() || child.is(f5xc.TypeMap) {
			return !child.IsDefault(value)
		}
		return value != ""
	})
}

func (f f5xcField) filter(v, prior any, keep func(child f5xcField, value, prior any) bool) any {
	if !f.isNested() {
		return v
	}
	return mapObjects(v, func(i int, object map[string]any) any {
		kept := map[string]any{}
		for name, value := range object {
			child, priorValue := f.child(name), objectAt(prior, i)[name]
			serverOwned := f.is(f5xc.TypeReference) && (name == "kind" || name == "uid")
			if value != nil && !serverOwned && keep(child, value, priorValue) {
				kept[name] = child.filter(value, priorValue, keep)
			}
		}
		return kept
	})
}

// writable returns an observed spec without its status fields.
func (o f5xcObject) writable(ctx context.Context, observed map[string]any) (map[string]any, error) {
	plan, err := o.rules("").Diff(ctx, observed, nil)
	return objectAt(plan.Merged, 0), err
}

// adopted returns the attributes for a spec that no configuration of ours has described yet.
func (o f5xcObject) adopted(spec map[string]any, namespace string) (steadytf.Attributes, error) {
	rest := objectAt(o.root().withoutBlanks(spec), 0)
	state := steadytf.Attributes{}
	for _, field := range o.typedFields() {
		state[field.path] = field.fromSpec(field.withFallbacks(rest[field.path]), namespace)
		delete(rest, field.path)
	}
	maps.DeleteFunc(rest, func(name string, v any) bool { return o.schema.Field(name).IsDefault(v) })
	var err error
	state[specJSON], err = encodeSpec(rest, "")
	return state, err
}

// refreshed returns the attributes that no longer mean what the observed spec does.
func (o f5xcObject) refreshed(ctx context.Context, prior steadytf.Attributes, observed map[string]any) (steadytf.Attributes, error) {
	namespace := prior.Text("namespace")
	stored, err := o.specOf(prior)
	if err != nil {
		return nil, err
	}
	current := objectAt(o.root().withoutDefaults(observed, stored.all()), 0)
	fresh := steadytf.Attributes{}
	for _, field := range o.typedFields() {
		if !hasKey(stored.document, field.path) {
			fresh[field.path] = field.fromSpec(field.withFallbacks(current[field.path]), namespace)
		}
	}
	freshSpec, _ := o.specOf(fresh) // It has no spec_json to fail on.

	// The rules let the server keep some fields that a spec leaves out. Comparing both ways brings those into the state too.
	rules := o.rules(namespace)
	lost, lostErr := rules.Diff(ctx, stored.all(), observed)
	gained, gainedErr := rules.Diff(ctx, freshSpec.typed, stored.typed)
	if err := errors.Join(lostErr, gainedErr); err != nil {
		return nil, err
	}
	maps.DeleteFunc(fresh, func(name string, _ any) bool { return !lost.Changed(name) && !gained.Changed(name) })

	document := maps.Clone(stored.document)
	changed := slices.DeleteFunc(slices.Collect(maps.Keys(document)), func(name string) bool { return !lost.Changed(name) })
	for _, name := range changed {
		document[name] = current[name]
	}
	if len(changed) > 0 {
		fresh[specJSON], err = encodeSpec(document, prior.Text(specJSON))
	}
	return fresh, err
}

// encodeSpec returns the text of spec_json. Plans print it, so it masks each clear secret that priorText lacks.
func encodeSpec(document map[string]any, priorText string) (string, error) {
	text, err := json.Marshal(maskSecrets(document, priorText))
	return string(text), err
}

func maskSecrets(v any, priorText string) any {
	return mapObjects(v, func(_ int, object map[string]any) any {
		masked := make(map[string]any, len(object))
		for name, value := range object {
			masked[name] = maskSecrets(value, priorText)
		}
		info := objectAt(masked["clear_secret_info"], 0)
		if url, ok := info["url"].(string); ok && !strings.Contains(priorText, url) {
			info["url"] = drift.Masked
		}
		return masked
	})
}

// unlisted returns the paths of the observed settings for which there is no argument.
func (o f5xcObject) unlisted(observed map[string]any) []drift.Path {
	var paths []drift.Path
	settings := objectAt(o.root().withoutDefaults(observed, nil), 0)
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if !o.root().child(name).hasArgument() {
			paths = append(paths, drift.Path{name})
			delete(settings, name)
		}
	}
	for _, fault := range faultsIn[*drift.PathError](o.schema.Validate(settings)) {
		if errors.Is(fault, f5xc.ErrUnknownField) {
			paths = append(paths, fault.Path)
		}
	}
	return paths
}
