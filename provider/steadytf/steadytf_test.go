package steadytf_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/hashicorp/terraform-plugin-log/tflogtest"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
	"github.com/steady-sdk/steady/resilient"
)

var (
	toySchema = schema.Schema{Attributes: map[string]schema.Attribute{
		"zone": schema.StringAttribute{Optional: true},
		"size": schema.Int64Attribute{Optional: true, Computed: true},
		"ports": schema.ListNestedAttribute{Optional: true, NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
			"name": schema.StringAttribute{Required: true},
			"uid":  schema.StringAttribute{Computed: true},
		}}},
	}}
	lowerCase = drift.Rule{Path: "spec.zone", OmitEmpty: true, Canon: drift.Strings(strings.ToLower), Replace: drift.Always}
	toy       = steadytf.Drift{
		Rules: drift.MustCompile(lowerCase, drift.Rule{Path: "ports.*.uid", Mode: drift.Computed}),
		Fields: steadytf.Fields{
			"zone": {API: "spec.zone"}, "size": {API: "sizeGb", Default: 10},
			"ports": {Fields: steadytf.Fields{"name": {API: "portName"}, "uid": {}}},
		},
	}
)

// attributes reads JSON, in which "?" is an unknown value.
func attributes(t *testing.T, text string) steadytf.Attributes {
	doc, err := drift.Document([]byte(text))
	require.NoError(t, err)
	object, _ := doc.(map[string]any)
	require.NoError(t, drift.Convert("**", func(_ drift.At, v any) (any, error) {
		if v == "?" {
			return drift.Unknown, nil
		}
		return v, nil
	})(object))
	return object
}

func raw(t *testing.T, text string) tftypes.Value {
	v, err := attributes(t, text).Value(toySchema.Type().TerraformType(t.Context()))
	require.NoError(t, err)
	return v
}

func TestOptionalsKeepZeroApartFromNull(t *testing.T) {
	for v, o := range map[types.Int64]drift.Optional[int]{types.Int64Value(0): drift.Some(0), types.Int64Null(): drift.Null[int]()} {
		require.Equal(t, o, steadytf.OptionalInt(v))
		require.Equal(t, v, steadytf.Int64Value(o))
	}
	require.True(t, steadytf.OptionalInt(types.Int64Unknown()).IsZero())
	require.Equal(t, types.StringValue(""), steadytf.StringValue(steadytf.OptionalString(types.StringValue(""))))
	require.Equal(t, types.BoolValue(false), steadytf.BoolValue(steadytf.OptionalBool(types.BoolValue(false))))
	require.True(t, steadytf.BoolValue(drift.Optional[bool]{}).IsNull())
}

func TestAttributesRoundTrip(t *testing.T) {
	const text = `{"zone":"?", "size":9007199254740993, "ports":[{"name":"", "uid":null}]}`
	a, err := steadytf.AttributesOf(raw(t, text))
	require.NoError(t, err)
	require.Equal(t, attributes(t, text), a)

	for _, misfit := range []string{`{"ports":[{"name":7}]}`, `{"ports":[{"name":["x"]}]}`, `{"ports":[{"name":{}}]}`} {
		_, err = attributes(t, misfit).Value(toySchema.Type().TerraformType(t.Context()))
		require.ErrorContains(t, err, "ports.0.name")
	}
}

func TestModifyPlan(t *testing.T) {
	const prior = `{"zone":"EU", "size":10, "ports":[{"name":"a", "uid":"1"}]}`
	for name, c := range map[string]struct {
		config, want string
		action       drift.Action
	}{
		"respelled": {`{"zone":"eu", "ports":[{"name":"a"}]}`, prior, drift.None},
		"inserted": {`{"zone":"eu", "size":20, "ports":[{"name":"b"}, {"name":"a"}]}`,
			`{"zone":"EU", "size":20, "ports":[{"name":"b", "uid":"?"}, {"name":"a", "uid":"1"}]}`, drift.Update},
		"unknown": {`{"zone":"?", "ports":"?"}`, `{"zone":"?", "size":10, "ports":"?"}`, drift.Replace},
	} {
		t.Run(name, func(t *testing.T) {
			plan := tfsdk.Plan{Schema: toySchema, Raw: raw(t, c.config)}
			resp := resource.ModifyPlanResponse{Plan: plan}
			action := toy.ModifyPlan(t.Context(), resource.ModifyPlanRequest{
				Config: tfsdk.Config(plan), Plan: plan, State: tfsdk.State{Schema: toySchema, Raw: raw(t, prior)},
			}, &resp)
			require.Empty(t, resp.Diagnostics)
			require.Equal(t, c.action, action)
			require.Equal(t, raw(t, c.want).String(), resp.Plan.Raw.String())
			require.Equal(t, c.action == drift.Replace, resp.RequiresReplace.Contains(path.Root("zone")))
		})
	}
}

func TestRefreshedAndApplied(t *testing.T) {
	observed := []byte(`{"spec":{"zone":"eu"}, "sizeGb":30, "ports":[{"portName":"a", "uid":"1"}]}`)
	state, err := toy.Refreshed(t.Context(), attributes(t, `{"id":"x", "zone":"EU", "size":10}`), observed)
	require.NoError(t, err)
	require.Equal(t, attributes(t, `{"id":"x", "zone":"EU", "size":30, "ports":[{"name":"a", "uid":"1"}]}`), state)

	state, err = toy.Applied(t.Context(), attributes(t, `{"id":"?", "size":10, "ports":[{"name":"a", "uid":"?"}]}`), observed)
	require.NoError(t, err)
	require.Equal(t, attributes(t, `{"id":null, "size":10, "ports":[{"name":"a", "uid":"1"}]}`), state)
}

func TestStringModifier(t *testing.T) {
	prior := types.StringValue("EU")
	for _, c := range []struct {
		config, want types.String
		replace      bool
	}{
		{types.StringValue("eu"), prior, false},
		{types.StringValue("us"), types.StringValue("us"), true},
		{types.StringUnknown(), types.StringUnknown(), true},
		{types.StringNull(), types.StringNull(), true},
	} {
		resp := planmodifier.StringResponse{PlanValue: c.config}
		steadytf.StringModifier(lowerCase).PlanModifyString(t.Context(), planmodifier.StringRequest{
			State: tfsdk.State{Raw: raw(t, `{}`)}, Plan: tfsdk.Plan{Raw: raw(t, `{}`)},
			ConfigValue: c.config, PlanValue: c.config, StateValue: prior,
		}, &resp)
		require.Equal(t, planmodifier.StringResponse{PlanValue: c.want, RequiresReplace: c.replace}, resp)
	}
}

func TestStateUpgradersStartFromEachVersion(t *testing.T) {
	rename := func(state map[string]any) error { state["size"] = state["size_gb"]; return nil }
	upgraders := steadytf.StateUpgraders(rename, drift.Convert("size", drift.StringToInt))
	upgrade := func(version int64, text string) resource.UpgradeStateResponse {
		resp := resource.UpgradeStateResponse{State: tfsdk.State{Schema: toySchema}}
		upgraders[version].StateUpgrader(t.Context(), resource.UpgradeStateRequest{RawState: &tfprotov6.RawState{JSON: []byte(text)}}, &resp)
		return resp
	}
	require.Len(t, upgraders, 2)
	require.Equal(t, raw(t, `{"size":0}`).String(), upgrade(0, `{"size_gb":"0"}`).State.Raw.String())
	require.Equal(t, raw(t, `{"size":8}`).String(), upgrade(1, `{"size":"8", "removed":true}`).State.Raw.String())
	require.Contains(t, upgrade(1, `{"size":"big"}`).Diagnostics[0].Detail(), "size")
}

func TestDiagnosticFindsTheAttribute(t *testing.T) {
	refusal := func(status int, message string) error {
		return &resilient.APIError{StatusCode: status, Messages: []string{message}}
	}
	for err, want := range map[error]string{
		&resilient.ValidationError{Field: "SizeGB"}:                              "size",
		&drift.PathError{Path: drift.Path{"spec", "zone"}, Err: errors.New("x")}: "zone",
		refusal(400, "Invalid value for 'resource.ports[1].portName'"):           "ports",
		refusal(500, "ports are down"):                                           "",
		refusal(422, "no"):                                                       "",
	} {
		got := ""
		if d, ok := toy.Fields.Diagnostic("summary", fmt.Errorf("while at it: %w", err)).(diag.DiagnosticWithPath); ok {
			got = d.Path().String()
		}
		require.Equal(t, want, got, err)
	}
}

func TestLoggerWritesToTheContext(t *testing.T) {
	var out bytes.Buffer
	ctx := tflogtest.RootLogger(t.Context(), &out)
	steadytf.Logger().With("a", 1).WithGroup("g").WarnContext(ctx, "hello", slog.Group("h", "b", true))
	var entry map[string]any
	require.NoError(t, json.Unmarshal(out.Bytes(), &entry))
	require.Equal(t, map[string]any{"@level": "warn", "@message": "hello", "@module": "provider", "a": "1", "g.h.b": "true"}, entry)
}
