package steadysdkv2

import (
	"context"
	"reflect"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/steady-sdk/steady/provider/internal/lifecycle"
)

// differences names the attributes that the next plan would change, if a refresh found observed.
func (m *Drift) differences(ctx context.Context, d *schema.ResourceData, observed any) ([]string, error) {
	desired, _, err := m.applying(d)
	if err != nil {
		return nil, err
	}
	refresh, err := m.rules.Diff(ctx, desired, observed)
	if err != nil && refresh.State == nil { // A veto comes with a plan, and is about writes.
		return nil, err
	}
	state, err := asStored(m.attributes, refresh.State)
	if err != nil {
		return nil, err
	}
	next, err := m.rules.Diff(ctx, desired, state)
	if err != nil && next.State == nil {
		return nil, err
	}
	var names []string
	for _, a := range m.attributes {
		isLeftToServer := a.schema.Computed && d.GetRawConfig().GetAttr(a.name).IsNull()
		if !isLeftToServer && next.Changed(a.api...) && !reflect.DeepEqual(a.get(desired), a.get(state)) {
			names = append(names, a.name)
		}
	}
	return names, nil
}

// asStored returns what is left of an API's document once SDKv2 has stored it:
// the fields that have an attribute, with nil for "", [] and {}.
func asStored(attributes []attribute, doc any) (map[string]any, error) {
	kept := map[string]any{}
	for _, a := range attributes {
		value, err := a.asStored(a.get(doc))
		if err != nil {
			return nil, err
		}
		a.put(kept, value)
	}
	return kept, nil
}

func (a attribute) asStored(value any) (any, error) {
	if lifecycle.IsEmpty(value) {
		return nil, nil
	}
	if a.children == nil {
		return value, nil
	}
	blocks, err := a.blocks(value)
	if err != nil {
		return nil, err
	}
	kept := make([]any, len(blocks))
	for i, block := range blocks {
		kept[i], err = asStored(a.children, block)
		if err != nil {
			return nil, err
		}
	}
	if a.object {
		return kept[0], nil
	}
	return kept, nil
}
