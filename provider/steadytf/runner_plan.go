package steadytf

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/internal/journal"
)

func (r *runner[C]) ValidateConfig(_ context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	if r.def.Validate == nil {
		return
	}
	c, err := r.newCall(req.Config.Raw, tftypes.Value{}, req.Config.Raw, &resp.Diagnostics)
	if err != nil {
		r.report(c, "accept", err)
		return
	}
	fields := r.errorFields(c)
	for _, fault := range split(r.def.Validate(c)) {
		at, _ := fields.culprit(fault)
		if Known(valueAt(c.Config, at)) {
			r.report(c, "accept", fault)
		}
	}
}

// split undoes errors.Join.
func split(err error) []error {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok || errors.Join(joined.Unwrap()...).Error() != err.Error() {
		return []error{err}
	}
	var faults []error
	for _, fault := range joined.Unwrap() {
		faults = append(faults, split(fault)...)
	}
	return faults
}

// valueAt returns the value at a path, or the unknown value that it lies in.
func valueAt(a Attributes, at path.Path) any {
	var v any = map[string]any(a)
	for _, step := range at.Steps() {
		if !isCompound(v) {
			break
		}
		switch step := step.(type) {
		case path.PathStepAttributeName:
			v = member(v, string(step))
		case path.PathStepElementKeyString:
			v = member(v, string(step))
		case path.PathStepElementKeyInt:
			v = element(v, int(step))
		}
	}
	return v
}

func (r *runner[C]) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	c, err := r.newCall(req.Config.Raw, req.State.Raw, req.Config.Raw, &resp.Diagnostics)
	if err == nil {
		err = r.plan(ctx, c, req, resp)
	}
	r.report(c, "plan", err)
}

func (r *runner[C]) plan(ctx context.Context, c *Call[C], req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) error {
	limit, err := r.timeout(c, "read")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()

	// A create has nothing to compare, so it needs neither rules nor a client.
	d := Drift{Fields: c.Fields}
	if c.Prior != nil {
		if err := r.ready(); err != nil {
			return err
		}
		d = r.def.drift(c)
	}
	p, err := d.propose(ctx, req, resp)
	if err != nil {
		return err
	}
	c.Refreshed = r.refreshed.take(req.State.Raw)
	defer c.usePrivate(ctx, resp.Private)()
	journal.OfProcess().Forget(c.record.Key) // Under -refresh=false no read has done so.
	if c.Prior == nil {
		noteGoingAway(c.record.ID) // Only the second half of a replacement has one.
	}
	if r.def.Plan != nil {
		c.Attributes, c.Action, c.RequiresReplace = maps.Clone(p.planned), p.action, p.replacing
		if err := r.def.Plan(ctx, c); err != nil {
			return err
		}
		for name, v := range p.planned {
			if v == drift.Unknown && c.Attributes[name] == nil {
				p.ruledOut = append(p.ruledOut, name)
			}
		}
		p.planned = c.Attributes
		p.replacing = c.RequiresReplace
	}
	if c.Prior != nil {
		r.def.planParents(c, &p)
	}
	if c.Refreshed && isState(p.withPriorSpelling(), req.State.Raw) {
		return p.respond(p.prior, resp)
	}
	return p.respond(p.planned, resp)
}

func isState(a Attributes, state tftypes.Value) bool {
	raw, err := a.Value(state.Type())
	return err == nil && raw.Equal(state)
}

// refreshedObjects tells an object's first plan from its final one.
//
// Terraform plans each change a second time during the apply, and demands that
// the two plans agree. A list that holds an unknown value must first be planned
// in the configuration's order and spelling, so the final plan must use them
// too, even if the list then turns out to be unchanged. A list may therefore
// keep its prior spelling only in a first plan that changes nothing, which has
// no final plan. Terraform does not say which plan it asks for, but only a
// first plan follows a read. The price is that under -refresh=false a respelled
// list plans an update, which changes nothing.
type refreshedObjects struct{ keys sync.Map }

func (o *refreshedObjects) add(state tftypes.Value) { o.keys.Store(objectKey(state), true) }

// take reports whether the object was read since it was last planned.
func (o *refreshedObjects) take(state tftypes.Value) bool {
	_, found := o.keys.LoadAndDelete(objectKey(state))
	return found
}

// objectKey leaves out collections, since Terraform may reorder a set between two calls.
func objectKey(state tftypes.Value) [sha256.Size]byte {
	a, _ := AttributesOf(state) // The caller has converted it once already.
	maps.DeleteFunc(a, func(_ string, v any) bool { return v == nil || isCompound(v) })
	return sha256.Sum256(fmt.Append(nil, map[string]any(a)))
}
