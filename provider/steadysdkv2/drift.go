package steadysdkv2

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/internal/lifecycle"
)

// UnsetAttribute is the computed attribute that [Manage] adds to a resource. It
// lists the numbers and bools that have no value, such as "rule.0.icmp_type",
// because SDKv2 may store those as 0 and false. A change between 0 and unset
// shows in the plan as a change of this list.
const UnsetAttribute = "unset_attributes"

// concurrentPlans is more than the resources that Terraform plans at once, which is 10 by default.
const concurrentPlans = 64

// Drift connects one resource's attributes to the API's document. It is safe for concurrent use.
type Drift struct {
	rules      *drift.Rules
	attributes []attribute
	// plans keeps a diff between the calls that SDKv2 makes for each key of one resource.
	plans *lru.Cache[*schema.ResourceData, drift.Plan]
}

// Manage lets drift rules decide what is a change to a resource. The rules
// compare the API's documents, and may be nil. Call [Drift.Desired] from the
// resource's create and update functions, and [Drift.Store] from those and from read.
//
// It changes r: it adds [UnsetAttribute], gives each attribute in fields a
// DiffSuppressFunc, and adds a CustomizeDiff. Functions that r has already still run.
//
//   - A top-level attribute that has not changed in meaning plans nothing,
//     whatever its spelling or order.
//   - A change between 0 and unset, or false and unset, plans an update.
//   - A change that the rules say needs a new object forces a replacement.
//   - An error from the rules fails the plan.
//
// The error lists each way in which fields does not fit the schema.
func Manage(r *schema.Resource, rules *drift.Rules, fields Fields) (*Drift, error) {
	switch {
	case r.Schema == nil:
		return nil, errors.New("steadysdkv2: the resource needs a Schema, and not a SchemaFunc")
	case r.Schema[UnsetAttribute] != nil:
		return nil, fmt.Errorf("steadysdkv2: the schema has %s already", UnsetAttribute)
	case rules == nil:
		rules = &drift.Rules{}
	}
	attributes, err := bind(fields, r.Schema, "", false)
	if err != nil {
		return nil, fmt.Errorf("steadysdkv2: %w", err)
	}
	plans, err := lru.New[*schema.ResourceData, drift.Plan](concurrentPlans)
	if err != nil {
		return nil, err
	}
	m := &Drift{rules: rules, attributes: attributes, plans: plans}
	m.install(r)
	return m, nil
}

// Desired stores the document to send in the value that dst points to, as
// json.Unmarshal would. An attribute that is not set is null there, so use
// [drift.Optional] or pointers for numbers. The server's own values are carried
// over as in [drift.Plan.Merged]. A field that dst lacks is an error.
//
// A top-level attribute that the plan leaves alone keeps its value from the
// state, so ignore_changes holds for it.
func (m *Drift) Desired(ctx context.Context, d *schema.ResourceData, dst any) error {
	desired, prior, err := m.applying(d)
	if err != nil {
		return err
	}
	plan, err := m.rules.Diff(ctx, desired, prior)
	if err != nil && d.Id() == "" && plan.Merged != nil {
		err = nil // A veto is about changing an object, and there is none yet.
	}
	if err != nil {
		return err
	}
	return lifecycle.Decode(plan.Merged, dst)
}

// applying returns the documents after and before a create or an update.
func (m *Drift) applying(d *schema.ResourceData) (desired, prior map[string]any, err error) {
	state, planned := d.GetRawState(), d.GetRawPlan()
	desired, prior, err = m.documents(d.GetRawConfig(), state)
	if err != nil || state.IsNull() || planned.IsNull() {
		return desired, prior, err
	}
	before, after := stored(state), stored(planned)
	for _, a := range m.attributes {
		if !planned.GetAttr(a.name).RawEquals(state.GetAttr(a.name)) {
			continue
		}
		// SDKv2 sees no change, so the only one that can have been planned is between 0 and unset.
		leftAlone := sameUnset(a, before, after)
		if !planned.GetAttr(UnsetAttribute).IsWhollyKnown() {
			was, wasErr := a.unsetIn(prior)
			will, willErr := a.unsetIn(desired)
			leftAlone = wasErr == nil && willErr == nil && slices.Equal(was, will)
		}
		if leftAlone {
			a.put(desired, a.get(prior))
		}
	}
	return desired, prior, nil
}

// documents converts a configuration and a state. As in SDKv2 itself, a
// computed attribute that is not configured keeps its value.
func (m *Drift) documents(config, state cty.Value) (desired, prior map[string]any, err error) {
	if config.IsNull() {
		return nil, nil, errNoConfig
	}
	desired, err = source{isConfig: true}.document(m.attributes, config, "")
	if err != nil {
		return nil, nil, err
	}
	prior, err = stored(state).document(m.attributes, state, "")
	if err != nil {
		return nil, nil, err
	}
	for _, a := range m.attributes {
		if a.schema.Computed && a.get(desired) == nil && a.get(prior) != nil {
			a.put(desired, a.get(prior))
		}
	}
	return desired, prior, nil
}

// Store puts what the API holds into the state, in the user's spelling and order
// wherever the two mean the same. observed is anything that [drift.Document] takes.
func (m *Drift) Store(ctx context.Context, d *schema.ResourceData, observed any) error {
	var spelling map[string]any
	var err error
	current := d.GetRawState()
	if d.GetRawConfig().IsNull() {
		spelling, err = stored(current).document(m.attributes, current, "")
	} else {
		current = d.GetRawPlan()
		spelling, _, err = m.applying(d)
	}
	if err != nil {
		return err
	}
	plan, err := m.rules.Diff(ctx, spelling, observed)
	if err != nil && plan.State == nil { // A veto comes with a plan, and is about writes.
		return err
	}
	unset := []string{}
	for _, a := range m.attributes {
		value, keys, err := a.settable(a.get(plan.State), a.name)
		if err != nil {
			return err
		}
		unset = append(unset, keys...)
		// Setting nil would turn a null into 0 or "".
		if value == nil && !current.IsNull() && current.GetAttr(a.name).IsNull() {
			continue
		}
		if err := d.Set(a.name, value); err != nil {
			return fmt.Errorf("storing %s: %w", a.name, err)
		}
	}
	return d.Set(UnsetAttribute, unset)
}
