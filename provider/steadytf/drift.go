package steadytf

import (
	"context"
	"fmt"
	"maps"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/internal/lifecycle"
)

// Drift lets drift rules decide what is a change to a resource. [Resource] uses
// it. In a resource of your own, call its ModifyPlan from the resource's,
// Refreshed from Read, and Applied from Create and Update.
type Drift struct {
	// Rules compare the API's documents. With none, every difference is a change.
	Rules  *drift.Rules
	Fields Fields
}

func (d Drift) diff(ctx context.Context, desired Attributes, observed any) (drift.Plan, error) {
	if err := d.Fields.checkMaps(desired); err != nil {
		return drift.Plan{}, err
	}
	rules := d.Rules
	if rules == nil {
		rules = &drift.Rules{}
	}
	return rules.Diff(ctx, d.Fields.ToAPI(desired), observed)
}

// Refreshed returns the state to store after a read: prior, with the attributes
// in Fields as observed, in their prior spelling and order wherever the two mean
// the same. observed is anything that [drift.Document] takes. A struct needs JSON tags.
func (d Drift) Refreshed(ctx context.Context, prior Attributes, observed any) (Attributes, error) {
	doc, err := drift.Document(observed)
	if err != nil {
		return nil, err
	}
	object, isObject := doc.(map[string]any)
	if !isObject && observed != nil {
		return nil, fmt.Errorf("steadytf: the observed %T is not a JSON object", observed)
	}
	if err := d.Fields.checkTags(object); err != nil {
		return nil, err
	}
	plan, err := d.diff(ctx, prior, doc)
	if err != nil && plan.State == nil { // A veto comes with a plan, and is about writes.
		return nil, err
	}
	state := Attributes{}
	maps.Copy(state, prior)
	for name, v := range d.Fields.FromAPI(plan.State) {
		d.Fields[name].withUnlisted(v, prior[name])
		if v != nil || !lifecycle.IsEmpty(prior[name]) {
			state[name] = v
		}
	}
	return state, nil
}

// Applied returns the state to store after a write: planned, with its unknown
// values as observed. It does not check the known ones, so observed must come
// from a call that has confirmed the write.
func (d Drift) Applied(ctx context.Context, planned Attributes, observed any) (Attributes, error) {
	state, err := d.Refreshed(ctx, planned.Settle(nil), observed)
	return planned.Settle(state), err
}
