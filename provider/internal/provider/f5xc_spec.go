package provider

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"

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
	typed    map[string]any // These fields come from their own arguments and blocks.
	document map[string]any // These come from spec_json.
}

func (s f5xcSpec) all() map[string]any {
	all := map[string]any{}
	maps.Copy(all, s.typed)
	maps.Copy(all, s.document)
	return all
}

func (o f5xcObject) root() f5xcField { return f5xcField{Schema: o.schema} }

// specOf takes an unknown spec_json as empty.
func (o f5xcObject) specOf(a steadytf.Attributes) (f5xcSpec, error) {
	spec := f5xcSpec{typed: o.root().toSpec(a)}
	text, isSet := a[specJSON].(string)
	if !isSet {
		return spec, nil
	}
	text, err := decodeText(text)
	if err != nil {
		return spec, fmt.Errorf("%s: %w", specJSON, err)
	}
	doc, err := drift.Document([]byte(text))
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
	o.root().eachBlock(c.Config, nil, func(f f5xcField, block, _ map[string]any) {
		if f.name == clearSecret && block["url"] == nil {
			block["url"] = drift.Unknown // The plan looks for it in the state.
		}
		if f.name == useTLS && block[tlsConfig] == nil {
			c.Diagnostics.AddAttributeError(path.Root(f.topName()), summary,
				"At "+f.path+": the API needs a tls_config block. The usual one is tls_config { default_security = true }.")
		}
	})
	spec, err := o.specOf(c.Config)
	if err != nil {
		c.Diagnostics.AddAttributeError(path.Root(specJSON), summary, err.Error())
		return nil
	}
	all := spec.all()
	for _, name := range o.schema.Fields() {
		if hasKey(spec.document, name) && c.Config[name] != nil && c.Config[name] != drift.Unknown {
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

// The API refuses use_tls without tls_config.
const (
	useTLS    = "use_tls"
	tlsConfig = "tls_config"
)

// owning returns want with a null for each top-level field of the schema that only have sets.
// Without that, the SDK's rules leave some features to the console.
func (o f5xcObject) owning(want, have map[string]any) map[string]any {
	owned := maps.Clone(want)
	for name, v := range without(have, want) {
		if field := o.schema.Field(name); field != nil && !field.IsDefault(v) {
			owned[name] = nil
		}
	}
	return owned
}

// request returns the spec to give the SDK, so that the configured spec takes the place of the stored one.
func (o f5xcObject) request(config, stored f5xcSpec) map[string]any {
	want := o.owning(config.all(), stored.all())
	return objectAt(o.root().dropping(want, stored.document), 0)
}

// dropping returns want with a null for each field that the schema lacks, and that only before has.
// The SDK's rules keep such a field otherwise. List elements may have moved, so each is compared with all.
func (f f5xcField) dropping(want, before any) any {
	if f.is(f5xc.TypeMap) {
		return want
	}
	earlier := objects(before)
	if object := asObject(before); object != nil {
		earlier = append(earlier, object)
	}
	return mapObjects(want, func(_ int, object map[string]any) any {
		result := maps.Clone(object)
		for _, old := range earlier {
			for name, v := range old {
				isUnknownField := f.Field(name) == nil && !f.is(f5xc.TypeReference)
				if isUnknownField || hasKey(result, name) {
					result[name] = f.child(name).dropping(result[name], v)
				}
			}
		}
		return result
	})
}

// encodeSpec returns the text of spec_json. Plans print it, so it masks each clear secret that priorText lacks.
func encodeSpec(document map[string]any, priorText string) (string, error) {
	text, err := json.Marshal(maskSecrets(document, priorText))
	return string(text), err
}
