package steadytf

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/internal/lifecycle"
	"github.com/steady-sdk/steady/resilient"
)

// confirm returns the object of a create or an update, once the rules find that it is as planned.
// If it is not, the API may only be behind, so confirm reads on. Beside an error it returns written.
func (r Resource[C]) confirm(ctx context.Context, c *Call[C], kind resilient.WriteKind, written *Object) (*Object, error) {
	if written.Document == nil {
		return written, nil
	}
	differing, err := r.differences(ctx, c, written.Document)
	if err != nil || len(differing) == 0 {
		return written, err
	}
	state, err := r.applied(ctx, c, written)
	if err != nil {
		return written, err
	}
	write := resilient.Write[*Object]{
		Kind: kind, FinishedAt: time.Now(), Poll: r.poll(c),
		Read: func(ctx context.Context) (*Object, error) { return r.Read(ctx, c.readOf(state)) },
	}
	read, err := lifecycle.Confirm(ctx, write, func(ctx context.Context, read *Object) ([]string, error) {
		if read == nil || read.Document == nil {
			return differing, nil
		}
		return r.differences(ctx, c, read.Document)
	})
	if err != nil {
		return written, err
	}
	confirmed := &Object{Document: read.Document, Attributes: Attributes{}}
	maps.Copy(confirmed.Attributes, written.Attributes)
	maps.Copy(confirmed.Attributes, read.Attributes)
	return confirmed, nil
}

// readOf returns the call that a refresh of this state would get.
func (c *Call[C]) readOf(state Attributes) *Call[C] {
	return &Call[C]{
		Client: c.Client, Attributes: state.Settle(nil), Prior: state,
		Private: c.Private, Fields: c.Fields, Diagnostics: c.Diagnostics, record: c.record,
	}
}

// isLeftToServer reports whether neither the configuration nor a default gives a computed attribute its value.
func isLeftToServer[C any](c *Call[C], name string, attribute schema.Attribute) bool {
	return attribute.IsComputed() && c.Config[name] == nil && c.Fields[name].Default == nil
}

// differences names the attributes that the next plan would change, if a refresh found observed.
func (r Resource[C]) differences(ctx context.Context, c *Call[C], observed any) ([]string, error) {
	planned := maps.Clone(c.Attributes)
	for name, attribute := range r.Schema.Attributes {
		if isLeftToServer(c, name, attribute) {
			planned[name] = drift.Unknown
		}
	}
	d := r.drift(c)
	refreshed, err := d.Refreshed(ctx, planned.Settle(nil), observed)
	if err != nil {
		return nil, err
	}
	planned = planned.Settle(refreshed)
	plan, err := d.diff(ctx, planned, d.Fields.ToAPI(refreshed))
	if err != nil && plan.State == nil { // A veto comes with a plan, and is about writes.
		return nil, err
	}
	var names []string
	for name := range d.Fields {
		if plan.Changed(d.Fields.apiPath(name)...) && !reflect.DeepEqual(planned[name], refreshed[name]) {
			names = append(names, d.Fields.changedWithin(name, plan)...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// changedWithin names the changed parts of an attribute, such as "rule.port", or else the attribute
// itself. It leaves out positions and keys, since a set has none and a key may be sensitive.
func (f Fields) changedWithin(name string, plan drift.Plan) []string {
	var names []string
	for _, change := range plan.Changes {
		at, ok := Fields{name: f[name]}.locate(path.Empty(), change.Path)
		if !ok {
			continue
		}
		var steps []string
		for _, step := range at.Steps() {
			if attribute, isName := step.(path.PathStepAttributeName); isName {
				steps = append(steps, string(attribute))
			}
		}
		names = append(names, strings.Join(steps, "."))
	}
	if len(names) == 0 {
		return []string{name}
	}
	return names
}
