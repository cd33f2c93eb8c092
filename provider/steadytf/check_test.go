package steadytf_test

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
)

var (
	itemAttributes = map[string]schema.Attribute{
		"name": schema.StringAttribute{Required: true},
		"note": schema.StringAttribute{Optional: true},
		"uid":  schema.StringAttribute{Computed: true},
	}
	nestedSchema = schema.Schema{
		Attributes: map[string]schema.Attribute{
			"zone":     schema.StringAttribute{Optional: true},
			"size":     schema.Int64Attribute{Optional: true, Computed: true},
			"tier":     schema.StringAttribute{Optional: true, Computed: true, Default: stringdefault.StaticString("gold")},
			"password": schema.StringAttribute{Optional: true, WriteOnly: true},
			"list":     schema.ListNestedAttribute{Optional: true, NestedObject: schema.NestedAttributeObject{Attributes: itemAttributes}},
			"map":      schema.MapNestedAttribute{Optional: true, NestedObject: schema.NestedAttributeObject{Attributes: itemAttributes}},
		},
		Blocks: map[string]schema.Block{
			"ordered": schema.ListNestedBlock{NestedObject: schema.NestedBlockObject{Attributes: itemAttributes}},
		},
	}
	item = steadytf.Fields{"name": {API: "itemName"}, "uid": {}}
)

// planNested returns the verdict and the plan for two documents of nestedSchema.
func planNested(t *testing.T, d steadytf.Drift, prior, config string) (drift.Action, steadytf.Attributes) {
	valueType := nestedSchema.Type().TerraformType(t.Context())
	priorRaw, err := attributes(t, prior).Value(valueType)
	require.NoError(t, err)
	configRaw, err := attributes(t, config).Value(valueType)
	require.NoError(t, err)
	plan := tfsdk.Plan{Schema: nestedSchema, Raw: configRaw}
	resp := resource.ModifyPlanResponse{Plan: plan}
	request := resource.ModifyPlanRequest{Config: tfsdk.Config(plan), Plan: plan, State: tfsdk.State{Schema: nestedSchema, Raw: priorRaw}}
	action := d.ModifyPlan(t.Context(), request, &resp)
	require.Empty(t, resp.Diagnostics)
	planned, err := steadytf.AttributesOf(resp.Plan.Raw)
	require.NoError(t, err)
	return action, planned
}

func TestCheckNamesEachMisfit(t *testing.T) {
	fitting := steadytf.Fields{"size": {Default: 1}, "list": {Fields: item}, "map": {Fields: item, Map: true}, "ordered": {Fields: item}}
	require.NoError(t, fitting.Check(nestedSchema))
	for want, fields := range map[string]steadytf.Fields{
		"zones: the schema has no such":     {"zones": {}},
		"list.nom: the schema has no such":  {"list": {Fields: steadytf.Fields{"nom": {}}}},
		"zone: it has Fields":               {"zone": {Fields: item}},
		"map: the attribute is a map":       {"map": {Fields: item}},
		"list: Map is set":                  {"list": {Fields: item, Map: true}},
		"zone: it is ReadOnly":              {"zone": {ReadOnly: true}},
		"zone: it has a Default":            {"zone": {Default: "eu"}},
		"size: its Default is not":          {"size": {Default: "big"}},
		"tier: the schema's Default":        {"tier": {}},
		"password: a WriteOnly attribute":   {"password": {}},
		"zone: API has an empty name in it": {"zone": {API: "spec..zone"}},
	} {
		require.ErrorContains(t, fields.Check(nestedSchema), want)
	}
}

func TestUnlistedNestedAttributeIsLeftAlone(t *testing.T) {
	d := steadytf.Drift{
		Rules:  drift.MustCompile(drift.Rule{Path: "list", Key: []string{"itemName"}}, drift.Rule{Path: "list.*.uid", Mode: drift.Computed}),
		Fields: steadytf.Fields{"list": {Fields: item}},
	}
	const prior = `{"list":[{"name":"a", "note":"first", "uid":"1"}, {"name":"b", "note":"second", "uid":"2"}]}`

	state, err := d.Refreshed(t.Context(), attributes(t, prior), []byte(`{"list":[{"itemName":"b", "uid":"2"}]}`))
	require.NoError(t, err)
	require.Equal(t, attributes(t, `{"list":[{"name":"b", "note":"second", "uid":"2"}]}`), state)

	action, planned := planNested(t, d, prior, `{"list":[{"name":"a", "note":"edited"}, {"name":"b", "note":"second"}]}`)
	require.Equal(t, drift.Update, action)
	require.Equal(t, "edited", planned["list"].([]any)[0].(map[string]any)["note"])

	action, planned = planNested(t, d, prior, `{"list":[{"name":"b", "note":"second"}, {"name":"a", "note":"first"}]}`)
	require.Equal(t, drift.None, action)
	require.Equal(t, attributes(t, prior)["list"], planned["list"])
}

func TestMapOfObjects(t *testing.T) {
	const prior = `{"map":{"k":{"name":"a", "note":"n", "uid":"1"}}}`
	observed := []byte(`{"map":{"k":{"itemName":"b", "uid":"1"}}}`)
	d := steadytf.Drift{
		Rules:  drift.MustCompile(drift.Rule{Path: "map.*.uid", Mode: drift.Computed}),
		Fields: steadytf.Fields{"map": {Fields: item, Map: true}},
	}
	state, err := d.Refreshed(t.Context(), attributes(t, prior), observed)
	require.NoError(t, err)
	require.Equal(t, attributes(t, `{"map":{"k":{"name":"b", "note":"n", "uid":"1"}}}`), state)
	_, planned := planNested(t, d, prior, `{"map":{"k":{"name":"b"}}}`)
	require.Equal(t, attributes(t, `{"map":{"k":{"name":"b", "note":null, "uid":"1"}}}`)["map"], planned["map"])

	d.Fields = steadytf.Fields{"map": {Fields: item}}
	_, err = d.Refreshed(t.Context(), attributes(t, prior), observed)
	require.ErrorContains(t, err, "set Map")
	require.ErrorContains(t, d.Fields.Decode(attributes(t, prior), new(any)), "set Map")
}

func TestListBlocksKeepTheirPriorOrderOnlyWhereTerraformAllowsIt(t *testing.T) {
	d := steadytf.Drift{
		Rules:  drift.MustCompile(drift.Rule{Path: "ordered", Unordered: true}),
		Fields: steadytf.Fields{"ordered": {Fields: steadytf.Fields{"name": {}, "note": {}}}},
	}
	firstName := func(prior, config string) any {
		_, planned := planNested(t, d, prior, config)
		return planned["ordered"].([]any)[0].(map[string]any)["name"]
	}
	require.Equal(t, "a", firstName(`{"ordered":[{"name":"a"}, {"name":"b"}]}`, `{"ordered":[{"name":"b"}, {"name":"a"}]}`))
	require.Equal(t, "b", firstName(`{"ordered":[{"name":"a", "note":"n"}, {"name":"b"}]}`, `{"ordered":[{"name":"b"}, {"name":"a", "note":"n"}]}`))
}

func TestStructWithoutTagsIsAnError(t *testing.T) {
	type port struct{ PortName string }
	type tagged struct {
		Ports []port `json:"ports"`
	}
	_, err := toy.Refreshed(t.Context(), attributes(t, `{"size":10}`), struct{ SizeGB int }{10})
	require.ErrorContains(t, err, "JSON tags")
	_, err = toy.Applied(t.Context(), attributes(t, `{"ports":[{"name":"a"}]}`), tagged{[]port{{"a"}}})
	require.ErrorContains(t, err, `"PortName"`)
}

func TestObservedValueThatIsNoObjectIsAnError(t *testing.T) {
	for _, observed := range []any{(*struct{})(nil), []byte(`[{"sizeGb":30}]`), "eu"} {
		_, err := toy.Refreshed(t.Context(), attributes(t, `{"zone":"eu"}`), observed)
		require.ErrorContains(t, err, "not a JSON object", "%#v", observed)
	}
}

func TestWriteOnlyFieldSurvivesARefreshAndCanChange(t *testing.T) {
	d := steadytf.Drift{Rules: drift.MustCompile(drift.Rule{Path: "zone", Mode: drift.WriteOnly}), Fields: steadytf.Fields{"zone": {}}}
	state, err := d.Refreshed(t.Context(), attributes(t, `{"zone":"secret"}`), []byte(`{}`))
	require.NoError(t, err)
	require.Equal(t, "secret", state["zone"])
	for config, want := range map[string]drift.Action{`{"zone":"secret"}`: drift.None, `{"zone":"other"}`: drift.Update} {
		action, _ := planNested(t, d, `{"zone":"secret"}`, config)
		require.Equal(t, want, action, config)
	}
}

func TestWriteOnlyValueThatIsAddedIsPlanned(t *testing.T) {
	d := steadytf.Drift{
		Rules:  drift.MustCompile(drift.Rule{Path: "list.*.note", Mode: drift.WriteOnly}),
		Fields: steadytf.Fields{"list": {Fields: steadytf.Fields{"name": {}, "note": {}}}},
	}
	action, planned := planNested(t, d, `{"list":[{"name":"a"}]}`, `{"list":[{"name":"a", "note":"secret"}]}`)
	require.Equal(t, drift.Update, action)
	require.Equal(t, "secret", planned["list"].([]any)[0].(map[string]any)["note"])
}

func TestInnerFieldIsMergedIntoOuterOne(t *testing.T) {
	a := attributes(t, `{"raw":{"port":1, "extra":true}, "port":2}`)
	doc := steadytf.Fields{"raw": {API: "spec"}, "port": {API: "spec.port"}}.ToAPI(a)
	require.EqualValues(t, attributes(t, `{"spec":{"port":2, "extra":true}}`), doc)
	require.Equal(t, attributes(t, `{"raw":{"port":1, "extra":true}, "port":2}`), a)
}

func TestCallDecodeRefusesWhatTheRequestLacks(t *testing.T) {
	c := steadytf.Call[any]{Attributes: attributes(t, `{"zone":"eu"}`), Fields: steadytf.Fields{"zone": {}}}
	require.ErrorContains(t, c.Decode(&struct{ Region string }{}), `"zone"`)
}
