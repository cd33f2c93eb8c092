package steadytf_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/internal/notes"
	"github.com/steady-sdk/steady/provider/steadytf"
	"github.com/steady-sdk/steady/sim"
)

type noteCall = steadytf.Call[*notes.SDK]

var noteRequests = steadytf.Requests[*notes.SDK, *notes.Note]{
	Create: func(ctx context.Context, c *noteCall, want *notes.Note, key string) (*notes.Note, error) {
		want.Key = key
		return c.Client.Create(ctx, want)
	},
	Find: func(ctx context.Context, c *noteCall, key string) ([]*notes.Note, error) {
		return c.Client.List(ctx, notes.Matches(c.Text("title"), key))
	},
	Read: func(ctx context.Context, c *noteCall, id string) (*notes.Note, error) { return c.Client.Get(ctx, id) },
	Update: func(ctx context.Context, c *noteCall, id string, want *notes.Note) error {
		return c.Client.Replace(ctx, id, want)
	},
	Delete: func(ctx context.Context, c *noteCall, id string) error { return c.Client.Delete(ctx, id) },
	ID:     func(note *notes.Note) string { return note.ID },
}

func noteResource() steadytf.Resource[*notes.SDK] {
	rules := drift.MustCompile(drift.Rule{Path: "title", Canon: drift.Strings(strings.ToLower)})
	return steadytf.Resource[*notes.SDK]{
		Name: "note",
		Schema: schema.Schema{Attributes: map[string]schema.Attribute{
			"id":       schema.StringAttribute{Computed: true},
			"title":    schema.StringAttribute{Optional: true},
			"password": schema.StringAttribute{Optional: true, Sensitive: true},
		}},
		Fields:   steadytf.FixedFields(steadytf.Fields{"title": {}, "password": {}}),
		Rules:    steadytf.FixedRules[*notes.SDK](rules),
		Requests: noteRequests,
	}
}

// noteGlue calls a resource through the framework's protocol server.
type noteGlue struct {
	t        *testing.T
	api      *notes.Server
	resource steadytf.Resource[*notes.SDK]
}

// start returns a configured provider, and the type of the resource's state.
func (g noteGlue) start(ctx context.Context) (tfprotov6.ProviderServer, tftypes.Type) {
	server := providerserver.NewProtocol6(steadytf.Provider[*notes.SDK]{
		Name:    "test",
		Connect: func(context.Context, steadytf.Attributes) (*notes.SDK, error) { return g.api.SDK(), nil },
	}.New(g.resource))()
	schemas, err := server.GetProviderSchema(ctx, &tfprotov6.GetProviderSchemaRequest{})
	require.NoError(g.t, err)
	require.Empty(g.t, schemas.Diagnostics)
	configured, err := server.ConfigureProvider(ctx, &tfprotov6.ConfigureProviderRequest{Config: g.value(notes.State{})})
	require.NoError(g.t, err)
	require.Empty(g.t, configured.Diagnostics)
	return server, schemas.ResourceSchemas["test_note"].ValueType()
}

func (g noteGlue) value(state notes.State) *tfprotov6.DynamicValue {
	text, err := json.Marshal(state)
	require.NoError(g.t, err)
	return &tfprotov6.DynamicValue{JSON: text}
}

func (g noteGlue) result(stateType tftypes.Type, v *tfprotov6.DynamicValue, diagnostics []*tfprotov6.Diagnostic) (notes.State, error) {
	raw, err := v.Unmarshal(stateType)
	require.NoError(g.t, err)
	stored, err := steadytf.AttributesOf(raw)
	require.NoError(g.t, err)
	for _, d := range diagnostics {
		err = errors.Join(err, errors.New(d.Attribute.String()+": "+d.Detail))
	}
	if stored == nil {
		return nil, err
	}
	state := notes.State{}
	for name, v := range stored {
		if v != nil {
			state[name] = stored.Text(name)
		}
	}
	return state, err
}

func (g noteGlue) Apply(ctx context.Context, prior, config notes.State) (notes.State, error) {
	server, stateType := g.start(ctx)
	plan, err := server.PlanResourceChange(ctx, &tfprotov6.PlanResourceChangeRequest{
		TypeName: "test_note", PriorState: g.value(prior), Config: g.value(config), ProposedNewState: g.value(notes.Proposed(prior, config)),
	})
	require.NoError(g.t, err)
	require.Empty(g.t, plan.Diagnostics)
	applied, err := server.ApplyResourceChange(ctx, &tfprotov6.ApplyResourceChangeRequest{
		TypeName: "test_note", PriorState: g.value(prior), Config: g.value(config), PlannedState: plan.PlannedState,
	})
	require.NoError(g.t, err)
	return g.result(stateType, applied.NewState, applied.Diagnostics)
}

func (g noteGlue) Refresh(ctx context.Context, prior notes.State) (notes.State, error) {
	server, stateType := g.start(ctx)
	read, err := server.ReadResource(ctx, &tfprotov6.ReadResourceRequest{TypeName: "test_note", CurrentState: g.value(prior)})
	require.NoError(g.t, err)
	return g.result(stateType, read.NewState, read.Diagnostics)
}

func TestRequests(t *testing.T) {
	notes.TestRequests(t, func(t *testing.T, api *notes.Server) notes.Glue { return noteGlue{t, api, noteResource()} })
}

// withOwnFunctions returns a resource whose writes return the first read that follows them.
func withOwnFunctions() steadytf.Resource[*notes.SDK] {
	r := noteResource()
	r.Requests = nil
	r.Read = func(ctx context.Context, c *noteCall) (*steadytf.Object, error) {
		note, err := c.Client.Get(ctx, c.Text("id"))
		return &steadytf.Object{Document: note, Attributes: steadytf.Attributes{"id": c.Text("id")}}, err
	}
	r.Create = func(ctx context.Context, c *noteCall) (*steadytf.Object, error) {
		note, err := c.Client.Create(ctx, &notes.Note{Title: c.Text("title"), Password: c.Text("password")})
		if err != nil {
			return nil, err
		}
		return &steadytf.Object{Document: note, Attributes: steadytf.Attributes{"id": note.ID}}, nil
	}
	r.Update = func(ctx context.Context, c *noteCall) (*steadytf.Object, error) {
		c.Attributes["id"] = c.Prior["id"]
		if err := c.Client.Replace(ctx, c.Text("id"), &notes.Note{Title: c.Text("title")}); err != nil {
			return nil, err
		}
		return r.Read(ctx, c)
	}
	r.Delete = func(ctx context.Context, c *noteCall) error { return c.Client.Delete(ctx, c.Text("id")) }
	return r
}

func TestOwnFunctionsAreConfirmedByTheRules(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := noteGlue{t, notes.NewServer(), withOwnFunctions()}
		state, err := g.Apply(t.Context(), nil, notes.State{"title": "One", "password": "swordfish-and-chips"})
		require.ErrorContains(t, err, `AttributeName("password"): the object does not read back as planned, and differs in password:`)
		require.NotContains(t, err.Error(), "fish")
		require.Equal(t, "1", state["id"])

		g.api.SetLag(sim.Lag{Time: 10 * time.Second})
		state, err = g.Apply(t.Context(), state, notes.State{"title": "Two"})
		require.NoError(t, err)
		state, err = g.Refresh(t.Context(), state)
		require.NoError(t, err)
		require.Equal(t, notes.State{"id": "1", "title": "Two"}, state)
	})
}

func TestUpdateFindsAnObjectThatHasOnlyAKey(t *testing.T) {
	g := noteGlue{t, notes.NewServer(), noteResource()}
	g.api.Put(notes.Note{ID: "7", Key: "k", Title: "one"})
	state, err := g.Apply(t.Context(), notes.State{"create_key": "k", "title": "one"}, notes.State{"title": "two"})
	require.NoError(t, err)
	require.Equal(t, notes.State{"create_key": "k", "title": "two"}, state, "Terraform insists on the id that was planned")
	require.Equal(t, "two", g.api.All()[0].Title)

	g.api.Put(notes.Note{ID: "8", Key: "k"})
	_, err = g.Apply(t.Context(), state, nil)
	require.ErrorContains(t, err, "2 objects carry")
	require.Len(t, g.api.All(), 2)
}

func TestResourceThatCannotWorkFailsToLoad(t *testing.T) {
	incomplete := noteRequests
	incomplete.Find = nil
	for want, spoil := range map[string]func(*steadytf.Resource[*notes.SDK]){
		"Requests need Create, Find":    func(r *steadytf.Resource[*notes.SDK]) { r.Requests = incomplete },
		"cannot also have":              func(r *steadytf.Resource[*notes.SDK]) { r.Read = withOwnFunctions().Read },
		"needs Requests, or":            func(r *steadytf.Resource[*notes.SDK]) { r.Requests = nil },
		"attribute id must be a string": func(r *steadytf.Resource[*notes.SDK]) { delete(r.Schema.Attributes, "id") },
	} {
		r := noteResource()
		spoil(&r)
		var resp resource.SchemaResponse
		r.Factory()().Schema(t.Context(), resource.SchemaRequest{}, &resp)
		require.Len(t, resp.Diagnostics, 1, want)
		require.Contains(t, resp.Diagnostics[0].Detail(), want)
	}
}

func TestADifferenceInANestedAttributeIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The zone is only respelled, and the uid is the server's.
		stored := &steadytf.Object{Document: []byte(`{"spec":{"zone":"eu"}, "sizeGb":20, "ports":[{"portName":"b", "uid":"1"}]}`)}
		show := func(context.Context, *steadytf.Call[string]) (*steadytf.Object, error) { return stored, nil }
		r := steadytf.Resource[string]{
			Name: "toy", Schema: toySchema, Fields: steadytf.FixedFields(toy.Fields), Rules: steadytf.FixedRules[string](toy.Rules),
			Create: show, Read: show, Update: show,
			Delete: func(context.Context, *steadytf.Call[string]) error { return nil },
		}.Factory()()
		r.(resource.ResourceWithConfigure).Configure(t.Context(), resource.ConfigureRequest{ProviderData: "client"}, &resource.ConfigureResponse{})
		plan := tfsdk.Plan{Schema: toySchema, Raw: raw(t, `{"zone":"EU", "size":10, "ports":[{"name":"a", "uid":"?"}]}`)}
		resp := resource.CreateResponse{State: tfsdk.State{Schema: toySchema}}
		r.Create(t.Context(), resource.CreateRequest{Plan: plan}, &resp)
		require.Len(t, resp.Diagnostics, 1)
		require.Contains(t, resp.Diagnostics[0].Detail(), "differs in ports.name, size:")
	})
}
