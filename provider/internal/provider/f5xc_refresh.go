package provider

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// filledBlock is the one object that the server adds to a spec on its own.
const filledBlock = "l7_ddos_protection"

// isFilledBlock reports whether v is that object with nothing but defaults.
func (o f5xcObject) isFilledBlock(v any) bool {
	f, object := o.root().child(filledBlock), asObject(v)
	return f.Schema != nil && object != nil && f.IsDefault(f.toSpec(f.toBlock(object, "")))
}

// attributesOf returns the arguments and blocks for an observed spec.
func (o f5xcObject) attributesOf(observed map[string]any, namespace string) steadytf.Attributes {
	attributes := o.root().toBlock(observed, namespace)
	if o.isFilledBlock(observed[filledBlock]) {
		attributes[filledBlock] = nil
	}
	return attributes
}

// refreshed returns the attributes that no longer mean what the observed spec does, with their new values.
func (o f5xcObject) refreshed(ctx context.Context, prior steadytf.Attributes, observed map[string]any) (steadytf.Attributes, error) {
	namespace := prior.Text("namespace")
	stored, err := o.specOf(prior)
	if err != nil {
		return nil, err
	}
	changes, err := o.rules(namespace).Diff(ctx, o.owning(stored.all(), observed), observed)
	if err != nil {
		return nil, err
	}
	// A default member means the same as none, so the server need not show it.
	changes.Changes = slices.DeleteFunc(changes.Changes, func(change drift.Change) bool { return o.root().at(change.Path).isDefaultMember() })
	isChanged := func(name string) bool { return changes.Changed(name) }

	fresh := without(o.attributesOf(observed, namespace), stored.document)
	maps.DeleteFunc(fresh, func(name string, _ any) bool {
		return !isChanged(name) && !slices.ContainsFunc(o.schema.Field(name).Excludes(), isChanged)
	})

	document := maps.Clone(stored.document)
	for name := range stored.document {
		if isChanged(name) {
			document[name] = o.root().child(name).withoutDefaults(observed[name])
		}
	}
	if !reflect.DeepEqual(document, stored.document) {
		fresh[specJSON], err = encodeSpec(document, prior.Text(specJSON))
	}
	maps.DeleteFunc(fresh, func(name string, v any) bool { return reflect.DeepEqual(v, prior[name]) })
	return fresh, err
}

// withoutDefaults returns an observed value without what the server fills in.
func (f f5xcField) withoutDefaults(v any) any {
	if f.is(f5xc.TypeMap) {
		return v
	}
	return mapObjects(v, func(_ int, object map[string]any) any {
		kept := map[string]any{}
		for name, value := range object {
			child := f.child(name)
			isTheServers := f.is(f5xc.TypeReference) && (name == "kind" || name == "uid")
			if !isTheServers && !child.IsDefault(value) {
				kept[name] = child.withoutDefaults(value)
			}
		}
		return kept
	})
}

// unlisted returns the paths of the observed settings that the schema lacks.
func (o f5xcObject) unlisted(observed map[string]any) []drift.Path {
	var paths []drift.Path
	for _, fault := range faultsIn[*drift.PathError](o.schema.Validate(o.root().withoutDefaults(observed))) {
		if errors.Is(fault, f5xc.ErrUnknownField) {
			paths = append(paths, fault.Path)
		}
	}
	return paths
}
