package steadytf

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/steady-sdk/steady/drift"
)

// Drift lets drift rules decide what is a change to a resource. Call its
// ModifyPlan from the resource's, Refreshed from Read, and Applied from Create
// and Update. It takes nested attributes in lists and single objects, not blocks.
type Drift struct {
	// Rules compare the API's documents.
	Rules  *drift.Rules
	Fields Fields
}

// ModifyPlan plans the attributes in Fields, and returns the rules' verdict.
//
// One that has not changed in meaning keeps its prior value, so another spelling
// or order plans nothing. Terraform forbids that between null and a value, which
// then is an update. In one that has changed, the server's values follow their
// list element when it moves, and only new ones are known after apply.
// A change that the rules say needs a new object forces a replacement.
//
// Computed attributes outside Fields need UseStateForUnknown.
func (d Drift) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) drift.Action {
	if req.Plan.Raw.IsNull() {
		return drift.None
	}
	action, err := d.modifyPlan(ctx, req, resp)
	if err != nil {
		resp.Diagnostics.Append(d.Fields.Diagnostic("Cannot plan the change", err))
	}
	return action
}

func (d Drift) modifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) (drift.Action, error) {
	config, configErr := AttributesOf(req.Config.Raw)
	prior, priorErr := AttributesOf(req.State.Raw)
	planned, err := AttributesOf(resp.Plan.Raw)
	if err = cmp.Or(configErr, priorErr, err); err != nil {
		return drift.None, err
	}
	plan := drift.Plan{Action: drift.Update}
	if prior != nil {
		if plan, err = d.Rules.Diff(ctx, d.Fields.ToAPI(config), d.Fields.ToAPI(prior)); err != nil {
			return drift.None, err
		}
	}
	replacing := drift.Plan{Changes: slices.DeleteFunc(slices.Clone(plan.Changes), func(c drift.Change) bool { return c.Action != drift.Replace })}
	carried := d.Fields.FromAPI(plan.Merged)
	for name, field := range d.Fields {
		attribute, _ := req.Plan.Schema.GetAttributes()[name].(schema.Attribute)
		if attribute == nil {
			continue
		}
		mayKeep := config[name] != nil && prior[name] != nil || config[name] == nil && attribute.IsComputed()
		if prior != nil && mayKeep && known(config[name]) && !plan.Changed(d.Fields.apiPath(name)...) {
			planned[name] = prior[name]
		} else {
			planned[name] = complete(attribute, field, config[name], carried[name])
		}
		if replacing.Changed(d.Fields.apiPath(name)...) {
			resp.RequiresReplace.Append(path.Root(name))
		}
	}
	raw, err := planned.Value(req.Plan.Raw.Type())
	if err == nil {
		resp.Plan.Raw = raw
	}
	return plan.Action, err
}

// complete gives each computed attribute that the configuration leaves open the
// value that was carried over, or else its default, or else an unknown one.
func complete(attribute schema.Attribute, field Field, config, carried any) any {
	switch config := config.(type) {
	case nil:
		if !attribute.IsComputed() {
			return nil
		}
		if v := field.orDefault(carried); v != nil {
			return v
		}
		return drift.Unknown
	case []any:
		list := make([]any, len(config))
		for i := range config {
			if config[i] != nil {
				list[i] = complete(attribute, field, config[i], element(carried, i))
			}
		}
		return list
	case map[string]any:
		object := maps.Clone(config)
		if nested, ok := attribute.(schema.NestedAttribute); ok {
			for name, child := range nested.GetNestedObject().GetAttributes() {
				object[name] = complete(child, field.Fields[name], config[name], member(carried, name))
			}
		}
		return object
	}
	return config
}

func known(doc any) bool {
	switch doc := doc.(type) {
	case []any:
		return !slices.ContainsFunc(doc, func(v any) bool { return !known(v) })
	case map[string]any:
		return known(slices.Collect(maps.Values(doc)))
	}
	return doc != drift.Unknown
}

// Refreshed returns the state to store after a read: prior, with the attributes
// in Fields as observed, in their prior spelling and order wherever the two mean
// the same. observed is anything that [drift.Document] takes.
func (d Drift) Refreshed(ctx context.Context, prior Attributes, observed any) (Attributes, error) {
	plan, err := d.Rules.Diff(ctx, d.Fields.ToAPI(prior), observed)
	if err != nil && plan.State == nil { // a veto comes with a plan, and is about writes
		return nil, err
	}
	state := Attributes{}
	maps.Copy(state, prior)
	for name, v := range d.Fields.FromAPI(plan.State) {
		if v != nil || !empty(prior[name]) {
			state[name] = v
		}
	}
	return state, nil
}

// empty reports whether an API may leave the value out.
func empty(v any) bool {
	switch v := v.(type) {
	case []any:
		return len(v) == 0
	case map[string]any:
		return len(v) == 0
	}
	return v == ""
}

// Applied returns the state to store after a write: planned, with its unknown
// values as observed. It does not check the known ones, so observed must come
// from a call that has confirmed the write.
func (d Drift) Applied(ctx context.Context, planned Attributes, observed any) (Attributes, error) {
	state, err := d.Refreshed(ctx, planned.Settle(nil), observed)
	return planned.Settle(state), err
}
