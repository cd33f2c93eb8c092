package steadysdkv2_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/go-cty/cty"
	ctyjson "github.com/hashicorp/go-cty/cty/json"
	"github.com/hashicorp/go-cty/cty/msgpack"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadysdkv2"
)

func TestMain(m *testing.M) {
	log.SetOutput(io.Discard) // SDKv2 logs every step.
	os.Exit(m.Run())
}

// rig drives one resource through SDKv2's protocol server, as Terraform would.
type rig struct {
	t      *testing.T
	server *schema.GRPCProviderServer
	typ    cty.Type
	state  cty.Value
	// held is what the API holds: the last document that was sent.
	held any
}

func newResource() *schema.Resource {
	return &schema.Resource{Schema: map[string]*schema.Schema{
		"zone":    {Type: schema.TypeString, Optional: true, DiffSuppressFunc: steadysdkv2.SuppressDiff(drift.Rule{Canon: drift.Strings(strings.ToLower), Default: drift.Value("a")})},
		"image":   {Type: schema.TypeString, Optional: true},
		"enabled": {Type: schema.TypeBool, Optional: true},
		"slot":    {Type: schema.TypeInt, Optional: true},
		"ttl":     {Type: schema.TypeInt, Optional: true, Default: 60},
		"tags":    {Type: schema.TypeSet, Optional: true, Elem: &schema.Schema{Type: schema.TypeString}},
		"disk": {Type: schema.TypeList, Optional: true, MaxItems: 1, Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			"size": {Type: schema.TypeInt, Optional: true},
		}}},
		"rule": {Type: schema.TypeList, Optional: true, Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			"name":      {Type: schema.TypeString, Required: true},
			"icmp_type": {Type: schema.TypeInt, Optional: true},
		}}},
	}}
}

func newRig(t *testing.T) *rig {
	resource := newResource()
	lookUp := func(_ context.Context, _ drift.At, v any) (any, error) {
		if v == "missing" {
			return nil, errors.New("no such image")
		}
		return v, nil
	}
	managed, err := steadysdkv2.Manage(resource, drift.MustCompile(
		drift.Rule{Path: "image", Canon: lookUp},
		drift.Rule{Path: "slot", Replace: drift.Always},
		drift.Rule{Path: "tags", Unordered: true},
		drift.Rule{Path: "spec.disk", Replace: drift.Always},
		drift.Rule{Path: "spec.rules", Key: []string{"name"}},
	), steadysdkv2.Fields{
		"image": {}, "enabled": {}, "slot": {}, "ttl": {}, "tags": {},
		"disk": {API: "spec.disk", Object: true, Fields: steadysdkv2.Fields{"size": {}}},
		"rule": {API: "spec.rules", Fields: steadysdkv2.Fields{"name": {}, "icmp_type": {API: "icmpType"}}},
	})
	require.NoError(t, err)
	r := &rig{t: t, typ: resource.CoreConfigSchema().ImpliedType()}
	read := func(ctx context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
		return diag.FromErr(managed.Store(ctx, d, r.held))
	}
	write := func(ctx context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
		r.held = nil
		require.NoError(t, managed.Desired(ctx, d, &r.held))
		assert.ErrorContains(t, managed.Desired(ctx, d, new(struct{ Image string })), "unknown field")
		d.SetId("1")
		return read(ctx, d, nil)
	}
	resource.CreateContext, resource.UpdateContext, resource.ReadContext, resource.DeleteContext = write, write, read, schema.NoopContext
	provider := &schema.Provider{ResourcesMap: map[string]*schema.Resource{"toy": resource}}
	require.NoError(t, provider.InternalValidate())
	r.server, r.state = schema.NewGRPCProviderServer(provider), cty.NullVal(r.typ)
	return r
}

func (r *rig) encode(v cty.Value) *tfprotov5.DynamicValue {
	data, err := msgpack.Marshal(v, r.typ)
	require.NoError(r.t, err)
	return &tfprotov5.DynamicValue{MsgPack: data}
}

func (r *rig) decode(v *tfprotov5.DynamicValue, diagnostics []*tfprotov5.Diagnostic) cty.Value {
	for _, d := range diagnostics {
		require.Fail(r.t, d.Summary, d.Detail)
	}
	value, err := msgpack.Unmarshal(v.MsgPack, r.typ)
	require.NoError(r.t, err)
	return value
}

// config reads JSON, in which the string "?" is a value that is not known yet.
func (r *rig) config(text string) cty.Value {
	value, err := ctyjson.Unmarshal([]byte(text), r.typ)
	require.NoError(r.t, err)
	attributes := value.AsValueMap()
	for name, v := range attributes {
		if v.IsNull() && v.Type().IsListType() {
			attributes[name] = cty.ListValEmpty(v.Type().ElementType())
		}
		if v.RawEquals(cty.StringVal("?")) {
			attributes[name] = cty.UnknownVal(cty.String)
		}
	}
	return cty.ObjectVal(attributes)
}

func (r *rig) tryPlan(config string) *tfprotov5.PlanResourceChangeResponse {
	proposed := r.config(config).AsValueMap()
	if !r.state.IsNull() {
		proposed["id"], proposed[steadysdkv2.UnsetAttribute] = r.state.GetAttr("id"), r.state.GetAttr(steadysdkv2.UnsetAttribute)
	}
	plan, err := r.server.PlanResourceChange(r.t.Context(), &tfprotov5.PlanResourceChangeRequest{
		TypeName: "toy", PriorState: r.encode(r.state), Config: r.encode(r.config(config)), ProposedNewState: r.encode(cty.ObjectVal(proposed)),
	})
	require.NoError(r.t, err)
	return plan
}

// plan refreshes, and returns what Terraform would do.
func (r *rig) plan(config string) drift.Action {
	read, err := r.server.ReadResource(r.t.Context(), &tfprotov5.ReadResourceRequest{TypeName: "toy", CurrentState: r.encode(r.state)})
	require.NoError(r.t, err)
	r.state = r.decode(read.NewState, read.Diagnostics)
	plan := r.tryPlan(config)
	switch {
	case r.decode(plan.PlannedState, plan.Diagnostics).RawEquals(r.state):
		return drift.None
	case len(plan.RequiresReplace) > 0:
		return drift.Replace
	}
	return drift.Update
}

// applyAs returns what was sent. It applies planned, which ignore_changes can make differ from config.
func (r *rig) applyAs(planned, config string) string {
	plan := r.tryPlan(planned)
	applied, err := r.server.ApplyResourceChange(r.t.Context(), &tfprotov5.ApplyResourceChangeRequest{
		TypeName: "toy", PriorState: r.encode(r.state), Config: r.encode(r.config(config)), PlannedState: plan.PlannedState, PlannedPrivate: plan.PlannedPrivate,
	})
	require.NoError(r.t, err)
	r.state = r.decode(applied.NewState, applied.Diagnostics)
	assert.Equal(r.t, drift.None, r.plan(planned), "the second plan of %s", planned)
	sent, err := json.Marshal(r.held)
	require.NoError(r.t, err)
	return string(sent)
}

func (r *rig) apply(config string) string { return r.applyAs(config, config) }

func TestEveryChangeBetweenZeroAndUnsetIsPlannedAndSent(t *testing.T) {
	states := map[string]string{
		`{"rule": [{"name": "a"}]}`:                                  `"enabled":null,.*"icmpType":null`,
		`{"enabled": false, "rule": [{"name": "a"}]}`:                `"enabled":false,.*"icmpType":null`,
		`{"rule": [{"name": "a", "icmp_type": 0}]}`:                  `"enabled":null,.*"icmpType":0`,
		`{"enabled": true, "rule": [{"name": "a", "icmp_type": 8}]}`: `"enabled":true,.*"icmpType":8`,
		`{"rule": [{"name": "b", "icmp_type": 0}, {"name": "a"}]}`:   `"icmpType":0,"name":"b".*"icmpType":null`,
		`{"rule": [{"name": "b"}, {"name": "a", "icmp_type": 0}]}`:   `"icmpType":null,"name":"b".*"icmpType":0`,
		`{"ttl": 0}`: `"rules":null.*"ttl":0`,
		`{}`:         `"rules":null.*"ttl":60`,
	}
	for from := range states {
		for to, sent := range states {
			if from == to {
				continue
			}
			r := newRig(t)
			r.apply(from)
			assert.Equal(t, drift.Update, r.plan(to), "%s to %s", from, to)
			assert.Regexp(t, sent, r.apply(to), "%s to %s", from, to)
		}
	}
}

func TestTheRulesDecideThePlan(t *testing.T) {
	const rules = `"rule": [{"name": "a", "icmp_type": 0}, {"name": "b"}]`
	const base = `"tags": ["x", "y"], "disk": [{"size": 0}], ` + rules
	for config, want := range map[string]drift.Action{
		base:                    drift.None,
		base + `, "zone": "A"`:  drift.None,
		base + `, "zone": "b"`:  drift.Update,
		base + `, "zone": "?"`:  drift.Update,
		base + `, "image": "?"`: drift.Update,
		base + `, "slot": 0`:    drift.Replace,
		base + `, "slot": 1`:    drift.Replace,
		`"tags": ["y", "x"], "disk": [{"size": 0}], "rule": [{"name": "b"}, {"name": "a", "icmp_type": 0}]`: drift.None,
		`"tags": ["x"], "disk": [{"size": 0}], ` + rules:                                                    drift.Update,
		`"tags": ["x", "y"], "disk": [{"size": 1}], ` + rules:                                               drift.Replace,
		`"tags": ["x", "y"], "disk": [{}], ` + rules:                                                        drift.Replace,
		`"tags": ["x", "y"], ` + rules:                                                                      drift.Replace,
	} {
		r := newRig(t)
		r.apply(`{"zone": "a", ` + base + `}`)
		assert.Equal(t, want, r.plan("{"+config+"}"), config)
	}
}

func TestAChangeOnTheServerBetweenZeroAndUnsetIsDrift(t *testing.T) {
	r := newRig(t)
	r.apply(`{"enabled": false}`)
	r.held = map[string]any{"ttl": 60}
	assert.Equal(t, drift.Update, r.plan(`{"enabled": false}`))
	assert.Equal(t, drift.None, r.plan(`{}`))
}

func TestAnIgnoredAttributeKeepsItsValue(t *testing.T) {
	r := newRig(t)
	r.apply(`{"image": "old"}`)
	assert.Regexp(t, `"image":"old".*"ttl":5`, r.applyAs(`{"image": "old", "ttl": 5}`, `{"image": "new", "ttl": 5}`))
}

func TestAnErrorOfTheRulesFailsThePlan(t *testing.T) {
	r := newRig(t)
	r.apply(`{"image": "old"}`)
	diagnostics := r.tryPlan(`{"image": "missing"}`).Diagnostics
	require.Len(t, diagnostics, 1)
	assert.Contains(t, diagnostics[0].Summary, "no such image")
}

func TestFieldsMustFitTheSchema(t *testing.T) {
	both := steadysdkv2.Fields{"name": {}, "icmp_type": {}}
	for want, fields := range map[string]steadysdkv2.Fields{
		"imgae: the schema has no such":  {"imgae": {}},
		`rule: Fields lacks "icmp_type"`: {"rule": {Fields: steadysdkv2.Fields{"name": {}}}},
		"Object needs MaxItems 1":        {"rule": {Object: true, Fields: both}},
		"are for a block":                {"image": {Object: true}},
		"overlaps that of image":         {"image": {API: "a"}, "slot": {API: "a.b"}},
		"rule.icmp_type: a set cannot":   {"rule": {Fields: both}},
	} {
		resource := newResource()
		resource.Schema["rule"].Type = schema.TypeSet
		_, err := steadysdkv2.Manage(resource, nil, fields)
		assert.ErrorContains(t, err, want)
	}
}

type configured cty.Value

func (c configured) GetRawConfig() cty.Value { return cty.Value(c) }

func TestOptional(t *testing.T) {
	r := newRig(t)
	d := configured(r.config(`{"image": "?", "rule": [{"name": "a", "icmp_type": 0}, {"name": "b"}]}`))
	for key, want := range map[string]drift.Optional[int]{
		"rule.0.icmp_type": drift.Some(0), "rule.1.icmp_type": drift.Null[int](), "disk.0.size": drift.Null[int](), "slot": drift.Null[int](),
	} {
		got, err := steadysdkv2.Optional[int](d, key)
		require.NoError(t, err)
		assert.Equal(t, want, got, key)
	}
	unknown, err := steadysdkv2.Optional[string](d, "image")
	require.NoError(t, err)
	assert.True(t, unknown.IsZero())

	for _, key := range []string{"slto", "disk.0.szie", "rule.icmp_type", "enabled", "tags.0", "rule.-1.icmp_type"} {
		_, err := steadysdkv2.Optional[int](d, key)
		assert.ErrorContains(t, err, key)
	}
	_, err = steadysdkv2.Optional[int](configured(r.state), "slot")
	assert.ErrorContains(t, err, "there is no configuration")
}

func TestStateUpgradersRunFromEachVersion(t *testing.T) {
	resource := newResource()
	steadysdkv2.SetStateUpgraders(resource, drift.Convert("rule.*.icmp_type", drift.StringToInt), drift.Convert("image", drift.FillEmpty("base")))
	r := &rig{t: t, typ: resource.CoreConfigSchema().ImpliedType()}
	server := schema.NewGRPCProviderServer(&schema.Provider{ResourcesMap: map[string]*schema.Resource{"toy": resource}})
	upgrade := func(version int64, icmpType string) *tfprotov5.UpgradeResourceStateResponse {
		state := `{"id": "1", "gone": 1, "slot": 9007199254740993, "rule": [{"name": "a", "icmp_type": ` + icmpType + `}]}`
		resp, err := server.UpgradeResourceState(t.Context(), &tfprotov5.UpgradeResourceStateRequest{
			TypeName: "toy", Version: version, RawState: &tfprotov5.RawState{JSON: []byte(state)},
		})
		require.NoError(t, err)
		return resp
	}
	for _, c := range []struct {
		version   int64
		old, want string
	}{{0, `"0"`, "0"}, {0, `""`, "null"}, {0, "8", "8"}, {1, "0", "0"}} {
		resp := upgrade(c.version, c.old)
		text, err := ctyjson.Marshal(r.decode(resp.UpgradedState, resp.Diagnostics), r.typ)
		require.NoError(t, err)
		assert.Regexp(t, `"image":"base".*"icmp_type":`+c.want+`,.*"slot":9007199254740993`, string(text))
	}
	diagnostics := upgrade(0, `"echo"`).Diagnostics
	require.Len(t, diagnostics, 1)
	assert.Contains(t, diagnostics[0].Summary, "rule.0.icmp_type")
}
