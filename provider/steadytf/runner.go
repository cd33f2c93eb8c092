package steadytf

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/steady-sdk/steady/provider/internal/journal"
	"github.com/steady-sdk/steady/provider/internal/lifecycle"
	"github.com/steady-sdk/steady/resilient"
)

// runner gives a Resource the framework's methods. Those that plan are in runner_plan.go.
type runner[C any] struct {
	def        Resource[C]
	invalid    error // It says what is wrong with def, if anything is.
	client     C
	configured bool
	refreshed  *refreshedObjects
}

var _ interface {
	resource.ResourceWithConfigure
	resource.ResourceWithValidateConfig
	resource.ResourceWithModifyPlan
	resource.ResourceWithImportState
	resource.ResourceWithUpgradeState
	resource.ResourceWithMoveState
} = (*runner[any])(nil)

func (r *runner[C]) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_" + r.def.Name
}

func (r *runner[C]) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	if r.invalid != nil {
		resp.Diagnostics.AddError("The provider's "+r.def.Name+" resource is defined wrongly", r.invalid.Error())
		return
	}
	doc := func(operation string) string {
		text := r.defaultTimeout(operation).String()
		if strings.HasSuffix(text, "m0s") {
			text = strings.TrimSuffix(text, "0s")
		}
		return "Default `" + text + "`."
	}
	resp.Schema = r.def.Schema
	resp.Schema.Version = int64(len(r.def.Upgrades))
	resp.Schema.Blocks = map[string]schema.Block{"timeouts": timeouts.Block(ctx, timeouts.Opts{
		Create: true, Read: true, Update: true, Delete: true,
		CreateDescription: doc("create"), ReadDescription: doc("read"), UpdateDescription: doc("update"), DeleteDescription: doc("delete"),
	})}
	maps.Copy(resp.Schema.Blocks, r.def.Schema.Blocks)
}

func (r *runner[C]) defaultTimeout(operation string) time.Duration {
	switch operation {
	case "create":
		return cmp.Or(r.def.Timeouts.Create, time.Hour)
	case "update":
		return cmp.Or(r.def.Timeouts.Update, 30*time.Minute)
	case "delete":
		return cmp.Or(r.def.Timeouts.Delete, 30*time.Minute)
	}
	return cmp.Or(r.def.Timeouts.Read, 10*time.Minute)
}

func (r *runner[C]) Configure(_ context.Context, req resource.ConfigureRequest, resp *resource.ConfigureResponse) {
	if req.ProviderData == nil {
		return
	}
	r.client, r.configured = req.ProviderData.(C)
	if !r.configured {
		resp.Diagnostics.AddError("Cannot configure the "+r.def.Name, fmt.Sprintf("The provider's ResourceData is a %T, and not a %T.", req.ProviderData, r.client))
	}
}

// newCall takes the zero Value for each part that the operation lacks.
func (r *runner[C]) newCall(current, prior, config tftypes.Value, diags *diag.Diagnostics) (*Call[C], error) {
	c := &Call[C]{Client: r.client, Diagnostics: diags}
	var currentErr, priorErr, configErr error
	c.Attributes, currentErr = AttributesOf(current)
	c.Prior, priorErr = AttributesOf(prior)
	c.Config, configErr = AttributesOf(config)
	c.Fields = r.def.Fields(c.basis())
	return c, cmp.Or(currentErr, priorErr, configErr)
}

// basis is what Fields and Rules are made from.
func (c *Call[C]) basis() Attributes {
	if c.Prior != nil {
		return c.Prior
	}
	return c.Attributes
}

// privateState is the framework's, whose type is internal to it.
type privateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

const privateKey = "steadytf"

// usePrivate loads c.Private and c.record, and returns the function that stores them again.
func (c *Call[C]) usePrivate(ctx context.Context, state privateState) (store func()) {
	loaded, diags := state.GetKey(ctx, privateKey)
	c.Diagnostics.Append(diags...)
	c.Private = bytes.Clone(loaded)
	c.record = loadRecord(ctx, state, c.Diagnostics)
	before := c.record
	return func() {
		if c.record != before {
			c.record.store(ctx, state, c.Diagnostics)
		}
		if !bytes.Equal(c.Private, loaded) {
			c.Diagnostics.Append(state.SetKey(ctx, privateKey, c.Private)...)
		}
	}
}

// errorFields are all the names by which an error can point at an attribute.
func (r *runner[C]) errorFields(c *Call[C]) Fields {
	fields := Fields{}
	maps.Copy(fields, c.Fields)
	// Of two attributes for one field of the API, the one in use is to blame.
	inUse := map[string]bool{}
	for name, field := range fields {
		if c.Attributes[name] != nil {
			inUse[cmp.Or(field.API, name)] = true
		}
	}
	maps.DeleteFunc(fields, func(name string, field Field) bool {
		return c.Attributes[name] == nil && inUse[cmp.Or(field.API, name)]
	})
	maps.Copy(fields, r.def.ErrorFields)
	return fields
}

func (r *runner[C]) report(c *Call[C], verb string, err error) {
	if err != nil {
		c.Diagnostics.Append(r.errorFields(c).Diagnostic("Cannot "+verb+" the "+r.def.Name, err))
	}
}

func (r *runner[C]) ready() error {
	if !r.configured {
		return errors.New("the provider is not configured: if its block depends on values that are not known until apply, apply those first")
	}
	if r.def.Ready == nil {
		return nil
	}
	return r.def.Ready(r.client)
}

// timeout returns the limit for an operation.
func (r *runner[C]) timeout(c *Call[C], operation string) (time.Duration, error) {
	text, set := member(c.Attributes["timeouts"], operation).(string)
	if !set {
		return r.defaultTimeout(operation), nil
	}
	return time.ParseDuration(text)
}

// run does one operation within its timeout, and reports its error.
func (r *runner[C]) run(ctx context.Context, operation string, current, prior, config tftypes.Value, diags *diag.Diagnostics, do func(context.Context, *Call[C]) error) {
	c, callErr := r.newCall(current, prior, config, diags)
	limit, limitErr := r.timeout(c, operation)
	if err := cmp.Or(callErr, limitErr, r.ready()); err != nil {
		r.report(c, operation, err)
		return
	}
	ctx, cancel := context.WithTimeout(lifecycle.LogWaits(ctx), limit)
	defer cancel()
	r.report(c, operation, do(ctx, c))
}

var errNoObject = errors.New("the provider returned neither an object nor an error")

func (r *runner[C]) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	r.run(ctx, "create", req.Plan.Raw, tftypes.Value{}, req.Config.Raw, &resp.Diagnostics, func(ctx context.Context, c *Call[C]) error {
		defer c.usePrivate(ctx, resp.Private)()
		creation := r.def.beginCreate(c)
		object, err := creation.run(ctx)
		isStopped := errors.Is(ctx.Err(), context.Canceled)
		creation.end(object, object != nil && !isStopped)
		if object == nil {
			return err
		}
		if isStopped && errors.Is(err, context.Canceled) {
			// An error would taint the object, and the next apply would destroy it.
			c.Diagnostics.AddWarning("The "+r.def.Name+" was being created when Terraform was stopped", "The next run looks for it, and adopts it if it exists.")
			err = nil
		}
		// An object that exists is stored even if time has run out, or it would leak.
		return errors.Join(err, r.storeApplied(context.WithoutCancel(ctx), c, object, &resp.State))
	})
}

func (r *runner[C]) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	r.run(ctx, "update", req.Plan.Raw, req.State.Raw, req.Config.Raw, &resp.Diagnostics, func(ctx context.Context, c *Call[C]) error {
		defer c.usePrivate(ctx, resp.Private)()
		plannedID := c.Attributes["id"]
		object, err := r.update(ctx, c)
		c.record.noteWrite(err)
		if err != nil {
			return err // The prior state stays, and the next refresh shows how far it got.
		}
		if Known(plannedID) {
			c.Attributes["id"] = plannedID // Terraform insists on it, even if it is null and the object was found.
		}
		return r.storeApplied(ctx, c, object, &resp.State)
	})
}

func (r *runner[C]) update(ctx context.Context, c *Call[C]) (*Object, error) {
	if len(r.def.changedParents(c, c.Attributes)) > 0 {
		return r.def.move(ctx, c)
	}
	if err := r.def.resolveDoubt(ctx, c); err != nil {
		return nil, err
	}
	object, err := r.def.Update(ctx, c)
	if err != nil || object == nil {
		return nil, cmp.Or(err, errNoObject)
	}
	return r.def.confirm(ctx, c, resilient.Update, object)
}

// storeApplied stores the plan, with its unknown values as the object has them.
func (r *runner[C]) storeApplied(ctx context.Context, c *Call[C], object *Object, state *tfsdk.State) error {
	applied, err := r.def.applied(ctx, c, object)
	return errors.Join(applied.store(ctx, state), err, r.checkNames(object.Attributes))
}

// checkNames refuses attributes that the state has no place for.
func (r *runner[C]) checkNames(a Attributes) error {
	for name := range a {
		if r.def.Schema.Attributes[name] == nil && r.def.Schema.Blocks[name] == nil {
			return fmt.Errorf("the provider returned the attribute %q, which the schema lacks", name)
		}
	}
	return nil
}

func (r *runner[C]) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	r.run(ctx, "read", req.State.Raw, req.State.Raw, tftypes.Value{}, &resp.Diagnostics, func(ctx context.Context, c *Call[C]) error {
		defer c.usePrivate(ctx, resp.Private)()
		journal.OfProcess().Forget(c.record.Key)
		object, err := r.def.read(ctx, c)
		if lifecycle.IsGone(err) {
			resp.State.RemoveResource(ctx)
			return nil
		}
		if err != nil || object == nil {
			return cmp.Or(err, errNoObject)
		}
		state := c.Attributes
		if object.Document != nil {
			state, err = r.def.drift(c).Refreshed(ctx, state, object.Document)
			if err != nil {
				return err
			}
		}
		maps.Copy(state, object.Attributes)
		if err := cmp.Or(r.checkNames(object.Attributes), state.store(ctx, &resp.State)); err != nil {
			return err
		}
		c.record.ID = state.Text("id")
		if c.record.Since.IsZero() {
			c.record.Since = time.Now()
		}
		r.refreshed.add(resp.State.Raw)
		return nil
	})
}

func (r *runner[C]) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	r.run(ctx, "delete", req.State.Raw, req.State.Raw, tftypes.Value{}, &resp.Diagnostics, func(ctx context.Context, c *Call[C]) error {
		c.usePrivate(ctx, req.Private)
		return r.def.remove(ctx, c)
	})
}

func (r *runner[C]) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	if err := r.importState(ctx, req.ID, &resp.State); err != nil {
		resp.Diagnostics.AddError("Cannot import the "+r.def.Name, err.Error())
	}
}

func (r *runner[C]) importState(ctx context.Context, id string, state *tfsdk.State) error {
	if r.def.Import == nil {
		return errors.New("this type of resource cannot be imported")
	}
	a, err := r.def.Import(id)
	if err != nil {
		return err
	}
	return cmp.Or(r.checkNames(a), a.store(ctx, state))
}

func (r *runner[C]) UpgradeState(context.Context) map[int64]resource.StateUpgrader {
	return StateUpgraders(r.def.Upgrades...)
}

func (r *runner[C]) MoveState(context.Context) []resource.StateMover { return r.def.Movers }
