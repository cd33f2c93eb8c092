package provider

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// managed runs a definition as a framework resource.
type managed struct {
	definition
	clients *clients
}

var _ interface {
	resource.ResourceWithConfigure
	resource.ResourceWithValidateConfig
	resource.ResourceWithModifyPlan
	resource.ResourceWithImportState
	resource.ResourceWithUpgradeState
	resource.ResourceWithMoveState
} = (*managed)(nil)

var defaultTimeouts = map[string]string{"create": "60m", "read": "10m", "update": "30m", "delete": "30m"}

func (m *managed) typeName() string { return "steady_" + m.name }

func (m *managed) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = m.typeName()
}

func (m *managed) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	doc := func(operation string) string { return "Default `" + defaultTimeouts[operation] + "`." }
	resp.Schema = schema.Schema{
		Version: int64(len(m.upgrades)), MarkdownDescription: m.doc + "\n\nImport it by " + m.idDoc + ".", Attributes: m.schema,
		Blocks: map[string]schema.Block{"timeouts": timeouts.Block(ctx, timeouts.Opts{
			Create: true, Read: true, Update: true, Delete: true,
			CreateDescription: doc("create"), ReadDescription: doc("read"), UpdateDescription: doc("update"), DeleteDescription: doc("delete"),
		})},
	}
}

func (m *managed) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	if c, ok := req.ProviderData.(*clients); ok {
		m.clients = c
	}
}

func (m *managed) UpgradeState(context.Context) map[int64]resource.StateUpgrader {
	return steadytf.StateUpgraders(m.upgrades...)
}

func (m *managed) MoveState(context.Context) []resource.StateMover { return m.movers }

// newCall takes the current attributes, and the prior ones if there are any.
func (m *managed) newCall(current, prior tftypes.Value, diags *diag.Diagnostics) (*call, error) {
	c := &call{clients: m.clients, diags: diags}
	var currentErr, priorErr error
	c.attributes, currentErr = steadytf.AttributesOf(current)
	c.prior, priorErr = steadytf.AttributesOf(prior)
	if c.prior == nil {
		c.prior = c.attributes
	}
	c.fields = m.fields(c.prior)
	return c, cmp.Or(currentErr, priorErr)
}

func (m *managed) drift(c *call) steadytf.Drift {
	return steadytf.Drift{Rules: m.rules(m.clients, c.prior), Fields: c.fields}
}

func (m *managed) report(c *call, verb string, err error) {
	if err != nil {
		named := maps.Clone(c.fields)
		maps.Copy(named, m.culprits)
		c.diags.Append(named.Diagnostic("Cannot "+verb+" "+m.typeName(), err))
	}
}

// run does one operation within its timeout, and reports its error.
func (m *managed) run(ctx context.Context, operation string, current, prior tftypes.Value, diags *diag.Diagnostics, do func(context.Context, *call) error) {
	c, err := m.newCall(current, prior, diags)
	limits, _ := c.attributes["timeouts"].(map[string]any)
	limit, limitErr := time.ParseDuration(cmp.Or(attributes(limits).Text(operation), defaultTimeouts[operation]))
	if err = cmp.Or(err, limitErr, m.clients.unusable[m.api]); err == nil {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		err = do(ctx, c)
	}
	m.report(c, operation, err)
}

func (m *managed) ValidateConfig(_ context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	if m.validate == nil || !req.Config.Raw.IsFullyKnown() {
		return
	}
	c, err := m.newCall(req.Config.Raw, tftypes.Value{}, &resp.Diagnostics)
	if err == nil {
		err = m.validate(c)
	}
	faults := []error{err}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		faults = joined.Unwrap()
	}
	for _, fault := range faults {
		m.report(c, "accept this", fault)
	}
}

func (m *managed) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	if req.State.Raw.IsNull() { // with nothing to compare, it needs neither rules nor a client
		c, err := m.newCall(req.Config.Raw, req.State.Raw, &resp.Diagnostics)
		m.report(c, "plan", err)
		steadytf.Drift{Fields: c.fields}.ModifyPlan(ctx, req, resp)
		return
	}
	m.run(ctx, "read", req.State.Raw, req.State.Raw, &resp.Diagnostics, func(ctx context.Context, c *call) error {
		if m.drift(c).ModifyPlan(ctx, req, resp) != drift.None {
			for _, name := range m.volatile {
				resp.Diagnostics.Append(resp.Plan.SetAttribute(ctx, path.Root(name), types.StringUnknown())...)
			}
		}
		return nil
	})
}

func (m *managed) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	m.run(ctx, "create", req.Plan.Raw, tftypes.Value{}, &resp.Diagnostics, func(ctx context.Context, c *call) error {
		f, err := m.create(ctx, c)
		if f == nil {
			return err
		}
		// An object that exists is stored even if time has run out, or it would leak.
		return errors.Join(err, m.applied(context.WithoutCancel(ctx), c, f, &resp.State))
	})
}

func (m *managed) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	m.run(ctx, "update", req.Plan.Raw, req.State.Raw, &resp.Diagnostics, func(ctx context.Context, c *call) error {
		f, err := m.update(ctx, c)
		if err != nil {
			return err // the prior state stays, and the next refresh shows how far it got
		}
		return m.applied(ctx, c, f, &resp.State)
	})
}

// applied stores the plan, with its unknown values as found.
func (m *managed) applied(ctx context.Context, c *call, f *found, state *tfsdk.State) (err error) {
	known := attributes{}
	if f.document != nil {
		var mapped attributes
		mapped, err = m.drift(c).Applied(ctx, c.attributes, f.document)
		maps.Copy(known, mapped)
	}
	maps.Copy(known, f.others)
	return cmp.Or(store(ctx, c.Settle(known), state), err)
}

func (m *managed) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	m.run(ctx, "read", req.State.Raw, req.State.Raw, &resp.Diagnostics, func(ctx context.Context, c *call) error {
		f, err := m.read(ctx, c)
		if isGone(err) {
			resp.State.RemoveResource(ctx)
			return nil
		}
		state := c.attributes
		if err == nil && f.document != nil {
			state, err = m.drift(c).Refreshed(ctx, state, f.document)
		}
		if err != nil {
			return err
		}
		maps.Copy(state, f.others)
		return store(ctx, state, &resp.State)
	})
}

func (m *managed) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	m.run(ctx, "delete", req.State.Raw, req.State.Raw, &resp.Diagnostics, m.delete)
}

func (m *managed) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	a, err := m.parseID(req.ID)
	if err == nil {
		err = store(ctx, a, &resp.State)
	}
	if err != nil {
		resp.Diagnostics.AddError("Cannot import "+m.typeName(), err.Error())
	}
}

func store(ctx context.Context, a attributes, state *tfsdk.State) error {
	raw, err := a.Value(state.Schema.Type().TerraformType(ctx))
	if err == nil {
		state.Raw = raw
	}
	return err
}
