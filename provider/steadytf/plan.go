package steadytf

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/steady-sdk/steady/drift"
)

// ModifyPlan plans the attributes and blocks in Fields, and returns the rules' verdict.
//
// One that has not changed in meaning keeps its prior value, so another spelling
// or order plans nothing. Terraform forbids that between null and a value, which
// then is an update. In one that has changed, the server's values follow their
// list element when it moves, and only new ones are known after apply.
// A change that the rules say needs a new object forces a replacement.
//
// Computed attributes outside Fields need UseStateForUnknown. If a list holds an
// unknown value that turns out unchanged, and the state has the list in another
// order, Terraform reports an inconsistent final plan. [Resource] avoids that.
func (d Drift) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) drift.Action {
	if req.Plan.Raw.IsNull() {
		return drift.None
	}
	p, err := d.propose(ctx, req, resp)
	if err == nil {
		err = p.respond(p.withPriorSpelling(), resp)
	}
	if err != nil {
		resp.Diagnostics.Append(d.Fields.Diagnostic("Cannot plan the change", err))
	}
	return p.action
}

// proposal is a plan before it is handed to Terraform.
type proposal struct {
	action drift.Action
	// planned has each configured collection and object as the configuration spells it.
	planned, prior Attributes
	// respelled names those among them that could keep their prior value instead.
	respelled []string
	replacing []string
	// ruledOut names the unknown attributes that the resource's Plan has made null.
	ruledOut []string
}

func (d Drift) propose(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) (proposal, error) {
	shapes := shapesOf(ctx, req.Plan.Schema.GetAttributes(), req.Plan.Schema.GetBlocks())
	config, configErr := AttributesOf(req.Config.Raw)
	prior, priorErr := AttributesOf(req.State.Raw)
	planned, plannedErr := AttributesOf(resp.Plan.Raw)
	err := cmp.Or(d.Fields.check(shapes, ""), configErr, priorErr, plannedErr)
	if err != nil {
		return proposal{}, err
	}
	plan := drift.Plan{Action: drift.Update}
	if prior != nil {
		plan, err = d.diff(ctx, config, d.Fields.ToAPI(prior))
		if err != nil {
			return proposal{}, err
		}
		plan = withNewWriteOnlyValues(plan)
	}
	replacing := drift.Plan{Changes: slices.DeleteFunc(slices.Clone(plan.Changes), func(c drift.Change) bool { return c.Action != drift.Replace })}
	carried := d.Fields.FromAPI(plan.Merged)

	p := proposal{action: plan.Action, planned: planned, prior: prior}
	for name, field := range d.Fields {
		s, apiPath := shapes[name], d.Fields.apiPath(name)
		unchanged := prior != nil && Known(config[name]) && !plan.Changed(apiPath...)
		if unchanged && field.unlistedChanged(s, config[name], prior[name]) {
			unchanged = false
			p.action = max(p.action, drift.Update)
		}
		mayKeep := unchanged && s.mayKeep(config[name], prior[name])
		if mayKeep && (s.block || isCompound(prior[name])) {
			p.respelled = append(p.respelled, name)
		}
		if mayKeep && !s.block && !isCompound(config[name]) {
			planned[name] = prior[name]
			continue
		}
		planned[name] = s.complete(field, config[name], planned[name], carried[name])
		if unchanged && !s.edited(config[name], prior[name]) {
			// What the server left unset stays unset.
			planned[name] = fillUnknown(planned[name], prior[name])
		}
		if replacing.Changed(apiPath...) {
			p.replacing = append(p.replacing, name)
		}
	}
	return p, nil
}

// withNewWriteOnlyValues makes an update of each write-only value that the state lacks.
// The rules excuse it, since an API never shows one, but the state would if it had been sent.
// It is never a replacement, because an imported object may have that very value.
func withNewWriteOnlyValues(plan drift.Plan) drift.Plan {
	for _, change := range plan.Suppressed {
		if change.Reason == drift.ReasonWriteOnly {
			change.Action = drift.Update
			plan.Changes = append(plan.Changes, change)
			plan.Action = max(plan.Action, drift.Update)
		}
	}
	return plan
}

// withPriorSpelling returns the plan in which all that has not changed in meaning keeps its prior value.
func (p proposal) withPriorSpelling() Attributes {
	kept := maps.Clone(p.planned)
	for _, name := range p.respelled {
		kept[name] = p.prior[name]
	}
	return kept
}

func (p proposal) respond(planned Attributes, resp *resource.ModifyPlanResponse) error {
	raw, err := planned.Value(resp.Plan.Raw.Type())
	if err != nil {
		return err
	}
	resp.Plan.Raw = raw
	for _, name := range p.replacing {
		resp.RequiresReplace.Append(path.Root(name))
	}
	return nil
}

func isCompound(v any) bool {
	switch v.(type) {
	case []any, map[string]any:
		return true
	}
	return false
}

// mayKeep reports whether Terraform accepts the prior value as the plan for config.
func (s shape) mayKeep(config, prior any) bool {
	switch {
	case !s.block && config == nil:
		return s.computed || prior == nil
	case !s.block:
		return prior != nil
	case s.isSet():
		return true
	}
	// Terraform checks other blocks one by one, in order.
	if list, ok := config.([]any); ok {
		priorList, _ := prior.([]any)
		return slices.EqualFunc(list, priorList, s.mayKeepBlock)
	}
	return s.mayKeepBlock(config, prior)
}

func (s shape) mayKeepBlock(config, prior any) bool {
	if config == nil || prior == nil {
		return reflect.DeepEqual(config, prior)
	}
	for name, child := range s.children {
		if !child.mayKeep(member(config, name), member(prior, name)) {
			return false
		}
	}
	return true
}

// complete returns config with a value for each computed attribute that it leaves open.
// One that the field lists gets the value that was carried over, or else its default,
// or else an unknown one. Any other gets what the framework has planned for it.
func (s shape) complete(field Field, config, planned, carried any) any {
	if config == nil {
		if !s.computed {
			return nil
		}
		if v := field.orDefault(carried); v != nil {
			return v
		}
		return drift.Unknown
	}
	if s.children == nil {
		return config
	}
	switch config := config.(type) {
	case []any:
		list := make([]any, len(config))
		for i := range config {
			list[i] = s.completeObject(field, config[i], element(planned, i), element(carried, i))
		}
		return list
	case map[string]any:
		if !s.isMap() {
			return s.completeObject(field, config, planned, carried)
		}
		objects := make(map[string]any, len(config))
		for key := range config {
			objects[key] = s.completeObject(field, config[key], member(planned, key), member(carried, key))
		}
		return objects
	}
	return config
}

func (s shape) completeObject(field Field, config, planned, carried any) any {
	given, ok := config.(map[string]any)
	if !ok {
		return config
	}
	object := make(map[string]any, len(given))
	for name, child := range s.children {
		childField, listed := field.Fields[name]
		leftToFramework := !listed && given[name] == nil && member(carried, name) == nil
		if leftToFramework && child.computed && planned != nil && !s.isSet() {
			object[name] = member(planned, name)
			continue
		}
		object[name] = child.complete(childField, given[name], member(planned, name), member(carried, name))
	}
	return object
}
