package steadysdkv2

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/steady-sdk/steady/drift"
)

// SuppressDiff returns a DiffSuppressFunc for one string attribute, by one rule
// whose Path is ignored. It suppresses another spelling of the same value.
// SDKv2 gives it no way to fail, so an error from the rule leaves the diff in place.
func SuppressDiff(rule drift.Rule) schema.SchemaDiffSuppressFunc {
	rule.Path = "."
	rules := drift.MustCompile(rule)
	document := func(text string) any {
		if text == "" {
			return nil
		}
		return text
	}
	return func(key, before, after string, d *schema.ResourceData) bool {
		if d.Id() == "" {
			return false
		}
		// A value that is not known yet is passed as "".
		configured, err := Optional[string](d, key)
		if err == nil && configured.IsZero() {
			return false
		}
		plan, err := rules.Diff(context.Background(), document(after), document(before))
		return err == nil && plan.Action == drift.None
	}
}

func (m *Drift) install(r *schema.Resource) {
	r.Schema[UnsetAttribute] = &schema.Schema{
		Type: schema.TypeSet, Elem: &schema.Schema{Type: schema.TypeString}, Computed: true,
		Description: "The numbers and bools that have no value, although the state may show them as 0 or false.",
	}
	for _, a := range m.attributes {
		if !a.schema.Optional && !a.schema.Required {
			continue
		}
		changed := *a.schema // The original may be shared with other resources.
		changed.DiffSuppressFunc = func(key, before, after string, d *schema.ResourceData) bool {
			own := a.schema.DiffSuppressFunc
			return m.unchanged(d, a) || (own != nil && own(key, before, after, d))
		}
		r.Schema[a.name] = &changed
	}
	own := r.CustomizeDiff
	r.CustomizeDiff = func(ctx context.Context, d *schema.ResourceDiff, meta any) error {
		if err := m.customizeDiff(ctx, d); err != nil || own == nil {
			return err
		}
		return own(ctx, d, meta)
	}
}

// unchanged reports whether the rules find no change in an attribute. It cannot
// fail: customizeDiff makes the same comparison, and reports the error.
func (m *Drift) unchanged(d *schema.ResourceData, a attribute) bool {
	if d.Id() == "" {
		return false
	}
	plan, cached := m.plans.Get(d)
	if !cached {
		desired, prior, err := m.documents(d.GetRawConfig(), d.GetRawState())
		if err != nil {
			return false
		}
		plan, err = m.rules.Diff(context.Background(), desired, prior)
		if err != nil {
			return false
		}
		m.plans.Add(d, plan)
	}
	return !plan.Changed(a.api...)
}

func (m *Drift) customizeDiff(ctx context.Context, d *schema.ResourceDiff) error {
	if d.Id() == "" {
		return nil
	}
	desired, prior, err := m.documents(d.GetRawConfig(), d.GetRawState())
	if err != nil {
		return err
	}
	plan, err := m.rules.Diff(ctx, desired, prior)
	if err != nil {
		return err
	}
	if err := m.planUnset(d, plan, desired, prior); err != nil {
		return err
	}
	var replacing drift.Plan
	for _, change := range plan.Changes {
		if change.Action == drift.Replace {
			replacing.Changes = append(replacing.Changes, change)
		}
	}
	for _, a := range m.attributes {
		needsNew := replacing.Changed(a.api...) || (a.schema.ForceNew && a.hidesUnset() && plan.Changed(a.api...))
		if !needsNew {
			continue
		}
		if err := forceNew(d, a); err != nil {
			return err
		}
	}
	return nil
}

// planUnset plans UnsetAttribute, which is how a change between 0 and unset gets into the plan.
func (m *Drift) planUnset(d *schema.ResourceDiff, plan drift.Plan, desired, prior map[string]any) error {
	recorded := stored(d.GetRawState())
	after := []string{}
	differs := false
	for _, a := range m.attributes {
		was, err := a.unsetIn(prior)
		if err != nil {
			return err
		}
		will, err := a.unsetIn(desired)
		if err != nil {
			return err
		}
		// Until its first refresh, state from before Manage has nulls that the list lacks.
		unlisted := func(key string) bool { return !recorded.unset[key] }
		switch {
		case !plan.Changed(a.api...):
			will = slices.DeleteFunc(was, unlisted)
		case slices.ContainsFunc(was, unlisted):
			return d.SetNewComputed(UnsetAttribute)
		case !d.GetRawConfig().GetAttr(a.name).IsWhollyKnown():
			return d.SetNewComputed(UnsetAttribute)
		case !slices.Equal(was, will):
			differs = true
		}
		after = append(after, will...)
	}
	if !differs {
		return d.Clear(UnsetAttribute) // SDKv2 would plan to compute it in state that lacks it.
	}
	return d.SetNew(UnsetAttribute, after)
}

// forceNew marks each key of the attribute that SDKv2 sees a change in. If
// there is none, the change is between 0 and unset, and UnsetAttribute carries the mark.
func forceNew(d *schema.ResourceDiff, a attribute) error {
	keys := []string{a.name}
	if a.children != nil {
		keys = append(keys, d.GetChangedKeysPrefix(a.name)...)
	}
	marked := false
	for _, key := range keys {
		isCount := key[len(key)-1] == '#' || key[len(key)-1] == '%'
		if isCount || !a.owns(key) || !d.HasChange(key) {
			continue
		}
		if err := d.ForceNew(key); err != nil {
			return err
		}
		marked = true
	}
	if marked {
		return nil
	}
	if err := d.SetNewComputed(UnsetAttribute); err != nil {
		return err
	}
	return d.ForceNew(UnsetAttribute)
}
