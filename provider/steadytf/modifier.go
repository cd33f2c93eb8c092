package steadytf

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/steady-sdk/steady/drift"
)

// StringModifier plans one string attribute by one rule, whose Path is ignored.
// Another spelling of the prior value plans nothing, and a change forces a
// replacement if the rule says so. It matches by position, so for attributes
// inside a list use [Drift]. The resource's computed attributes need UseStateForUnknown.
func StringModifier(rule drift.Rule) planmodifier.String {
	rule.Path = "."
	return stringModifier{drift.MustCompile(rule)}
}

type stringModifier struct{ rules *drift.Rules }

func (stringModifier) Description(context.Context) string {
	return "Another spelling of the same value is not a change."
}

func (m stringModifier) MarkdownDescription(ctx context.Context) string { return m.Description(ctx) }

func (m stringModifier) PlanModifyString(ctx context.Context, req planmodifier.StringRequest, resp *planmodifier.StringResponse) {
	if req.State.Raw.IsNull() || req.Plan.Raw.IsNull() {
		return
	}
	plan, err := m.rules.Diff(ctx, stringDocument(req.ConfigValue), stringDocument(req.StateValue))
	if err != nil {
		resp.Diagnostics.AddAttributeError(req.Path, "Cannot plan the change", err.Error())
		return
	}
	resp.RequiresReplace = plan.Action == drift.Replace
	leftToProvider := req.ConfigValue.IsNull() && req.PlanValue.IsUnknown()
	bothSet := !req.ConfigValue.IsNull() && !req.ConfigValue.IsUnknown() && !req.StateValue.IsNull()
	if plan.Action == drift.None && (leftToProvider || bothSet) {
		resp.PlanValue = req.StateValue
	}
}

func stringDocument(v types.String) any {
	if v.IsUnknown() {
		return drift.Unknown
	}
	return v.ValueStringPointer()
}
