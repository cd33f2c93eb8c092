package steadysdkv2_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/internal/notes"
	"github.com/steady-sdk/steady/provider/steadysdkv2"
)

type noteCall = steadysdkv2.Call[*notes.SDK]

var noteRequests = steadysdkv2.Requests[*notes.SDK, *notes.Note]{
	Create: func(ctx context.Context, c noteCall, want *notes.Note, key string) (*notes.Note, error) {
		want.Key = key
		return c.Client.Create(ctx, want)
	},
	Find: func(ctx context.Context, c noteCall, key string) ([]*notes.Note, error) {
		return c.Client.List(ctx, notes.Matches(c.Get("title").(string), key))
	},
	Read: func(ctx context.Context, c noteCall, id string) (*notes.Note, error) { return c.Client.Get(ctx, id) },
	Update: func(ctx context.Context, c noteCall, id string, want *notes.Note) error {
		return c.Client.Replace(ctx, id, want)
	},
	Delete: func(ctx context.Context, c noteCall, id string) error { return c.Client.Delete(ctx, id) },
	ID:     func(note *notes.Note) string { return note.ID },
}

// noteGlue calls the resource through SDKv2's protocol server.
type noteGlue struct {
	*rig
	provider *schema.Provider
	api      *notes.Server
}

func newNoteGlue(t *testing.T, api *notes.Server) *noteGlue {
	resource := &schema.Resource{Schema: map[string]*schema.Schema{
		"title":    {Type: schema.TypeString, Optional: true},
		"password": {Type: schema.TypeString, Optional: true, Sensitive: true},
	}}
	rules := drift.MustCompile(drift.Rule{Path: "title", Canon: drift.Strings(strings.ToLower)})
	attributes, err := steadysdkv2.Manage(resource, rules, steadysdkv2.Fields{"title": {}, "password": {}})
	require.NoError(t, err)
	require.NoError(t, noteRequests.Install(resource, attributes))
	provider := &schema.Provider{ResourcesMap: map[string]*schema.Resource{"note": resource}}
	require.NoError(t, provider.InternalValidate())
	r := &rig{t: t, server: schema.NewGRPCProviderServer(provider), typ: resource.CoreConfigSchema().ImpliedType()}
	return &noteGlue{rig: r, provider: provider, api: api}
}

func (g *noteGlue) value(state notes.State) *tfprotov5.DynamicValue {
	if state == nil {
		return g.encode(cty.NullVal(g.typ))
	}
	text, err := json.Marshal(state)
	require.NoError(g.t, err)
	return g.encode(g.config(string(text)))
}

func (g *noteGlue) result(v *tfprotov5.DynamicValue, diagnostics []*tfprotov5.Diagnostic) (notes.State, error) {
	var err error
	for _, d := range diagnostics {
		err = errors.Join(err, errors.New(d.Summary+d.Detail))
	}
	object := g.decode(v, nil)
	if object.IsNull() {
		return nil, err
	}
	state := notes.State{}
	for name, attribute := range object.AsValueMap() {
		if attribute.Type() == cty.String && !attribute.IsNull() {
			state[name] = attribute.AsString()
		}
	}
	return state, err
}

func (g *noteGlue) plan(ctx context.Context, prior, config notes.State) *tfprotov5.PlanResourceChangeResponse {
	g.provider.SetMeta(g.api.SDK())
	plan, err := g.server.PlanResourceChange(ctx, &tfprotov5.PlanResourceChangeRequest{
		TypeName: "note", PriorState: g.value(prior), Config: g.value(config), ProposedNewState: g.value(notes.Proposed(prior, config)),
	})
	require.NoError(g.t, err)
	require.Empty(g.t, plan.Diagnostics)
	return plan
}

func (g *noteGlue) Apply(ctx context.Context, prior, config notes.State) (notes.State, error) {
	plan := g.plan(ctx, prior, config)
	applied, err := g.server.ApplyResourceChange(ctx, &tfprotov5.ApplyResourceChangeRequest{
		TypeName: "note", PriorState: g.value(prior), Config: g.value(config), PlannedState: plan.PlannedState, PlannedPrivate: plan.PlannedPrivate,
	})
	require.NoError(g.t, err)
	return g.result(applied.NewState, applied.Diagnostics)
}

func (g *noteGlue) Refresh(ctx context.Context, prior notes.State) (notes.State, error) {
	g.provider.SetMeta(g.api.SDK())
	read, err := g.server.ReadResource(ctx, &tfprotov5.ReadResourceRequest{TypeName: "note", CurrentState: g.value(prior)})
	require.NoError(g.t, err)
	return g.result(read.NewState, read.Diagnostics)
}

func TestRequests(t *testing.T) {
	notes.TestRequests(t, func(t *testing.T, api *notes.Server) notes.Glue { return newNoteGlue(t, api) })
}

func TestStateWithoutAKeyPlansNothing(t *testing.T) {
	g := newNoteGlue(t, notes.NewServer())
	prior := notes.State{"id": "1", "title": "one"}
	plan := g.plan(t.Context(), prior, notes.State{"title": "one"})
	require.Equal(t, g.decode(g.value(prior), nil), g.decode(plan.PlannedState, nil))
}

func TestInstallRefusesWhatCannotWork(t *testing.T) {
	resource := newResource()
	require.ErrorContains(t, noteRequests.Install(resource, nil), "call Manage")
	attributes, err := steadysdkv2.Manage(resource, nil, steadysdkv2.Fields{})
	require.NoError(t, err)
	incomplete := noteRequests
	incomplete.Find = nil
	require.ErrorContains(t, incomplete.Install(resource, attributes), "Find")
	require.NoError(t, noteRequests.Install(resource, attributes))
	require.ErrorContains(t, noteRequests.Install(resource, attributes), "create_key already")
}
