package steadysdkv2

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-log/tflog"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/steady-sdk/steady/provider/internal/journal"
	"github.com/steady-sdk/steady/provider/internal/lifecycle"
	"github.com/steady-sdk/steady/resilient"
)

// Call is one operation on one resource. C is the type of what the provider's configure function returns.
type Call[C any] struct {
	*schema.ResourceData
	Client C
}

// Requests are the plain calls of a vendor's SDK, for one type of object. A resource that
// has them installed creates the object at most once, reads each write back until the rules
// find no difference, and believes that the object is gone only if that lasts.
//
// The SDK must send through a [resilient.Transport], with the context that each function
// is given. T is the SDK's object, whose JSON form is the document that [Fields] describes.
type Requests[C, T any] struct {
	// Create makes the object, and stores the key in it: in a tag, say. The key is
	// a UUID. want holds the planned attributes. An object beside an error is stored as tainted.
	Create func(ctx context.Context, c Call[C], want T, key string) (T, error)
	// Find returns the objects that carry the key. If there is none, it may also return
	// [resilient.ErrNotFound]. Where an object has no place for a key, it may search by a
	// unique name from c: the create then fails if the name is taken.
	Find func(ctx context.Context, c Call[C], key string) ([]T, error)
	// Read returns the object. If it is missing, return the SDK's error for the
	// API's 404, or [resilient.ErrNotFound] where the API says so in another way.
	Read func(ctx context.Context, c Call[C], id string) (T, error)
	// Update changes the object. want is the object as it was just read, with the attributes
	// in Fields as planned, so sending all of it loses nothing. It may be called again.
	Update func(ctx context.Context, c Call[C], id string, want T) error
	// Delete removes the object. It may be called again.
	Delete func(ctx context.Context, c Call[C], id string) error
	// ID returns the object's id.
	ID func(T) string
	// Poll, if set, paces the waits and states the API's timing bounds.
	Poll func(C) resilient.PollPolicy
}

// Install gives r its create, read, update and delete functions. attributes is what [Manage]
// returned for r. If r has no importer, it gets one that takes the object's id.
//
// r gains the computed attribute "create_key". If the outcome of a create stays unknown, the
// resource is stored as tainted, with the key and the time of the doubt there and as its id.
// The next run finds the object by that key. Until the bounds in Poll have passed, it
// believes neither an empty search nor a 404. The key is also written to Terraform's data
// directory before the create is sent, so that a run after a kill adopts the object.
func (q Requests[C, T]) Install(r *schema.Resource, attributes *Drift) error {
	run := runner[C, T]{
		requests:   lifecycle.Requests[Call[C], T]{Create: q.Create, Find: q.Find, Read: q.Read, Update: q.Update, Delete: q.Delete, ID: q.ID},
		poll:       q.Poll,
		attributes: attributes,
	}
	if err := run.requests.Check(); err != nil {
		return fmt.Errorf("steadysdkv2: %w", err)
	}
	switch {
	case attributes == nil || r.Schema[UnsetAttribute] == nil:
		return errors.New("steadysdkv2: call Manage before Install")
	case r.Schema[lifecycle.KeyAttribute] != nil:
		return fmt.Errorf("steadysdkv2: the schema has %s already", lifecycle.KeyAttribute)
	}
	r.Schema[lifecycle.KeyAttribute] = &schema.Schema{Type: schema.TypeString, Computed: true, Description: lifecycle.KeyDescription}
	own := r.CustomizeDiff
	r.CustomizeDiff = func(ctx context.Context, d *schema.ResourceDiff, meta any) error {
		if err := own(ctx, d, meta); err != nil || d.Id() == "" {
			return err
		}
		return d.Clear(lifecycle.KeyAttribute) // SDKv2 would plan to compute it in state that lacks it.
	}
	r.CreateContext = run.function(run.create)
	r.ReadContext = run.function(run.read)
	r.UpdateContext = run.function(run.update)
	r.DeleteContext = run.function(run.delete)
	if r.Importer == nil {
		r.Importer = &schema.ResourceImporter{StateContext: schema.ImportStatePassthroughContext}
	}
	return nil
}

// runner has a resource's functions, made of Requests.
type runner[C, T any] struct {
	requests   lifecycle.Requests[Call[C], T]
	poll       func(C) resilient.PollPolicy
	attributes *Drift
}

// function gives one operation the form that SDKv2 calls.
func (r runner[C, T]) function(do func(context.Context, lifecycle.Operation[Call[C], T]) error) func(context.Context, *schema.ResourceData, any) diag.Diagnostics {
	return func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
		client, ok := meta.(C)
		if !ok {
			return diag.Errorf("the provider's client is a %T, and not a %T", meta, client)
		}
		op := lifecycle.Operation[Call[C], T]{Requests: r.requests, Call: Call[C]{ResourceData: d, Client: client}}
		if r.poll != nil {
			op.Poll = r.poll(client)
		}
		err := do(lifecycle.LogWaits(ctx), op)
		diagnostics := diag.FromErr(err)
		if mismatch, ok := errors.AsType[*lifecycle.MismatchError](err); ok {
			diagnostics[0].AttributePath = cty.GetAttrPath(mismatch.Root())
		}
		return diagnostics
	}
}

func (r runner[C, T]) create(ctx context.Context, op lifecycle.Operation[Call[C], T]) error {
	d := op.Call.ResourceData
	plan, err := r.plan(ctx, d)
	if err != nil {
		return err
	}
	// SDKv2 does not tell a resource its type's name, so the type of the SDK's object stands for it.
	entry := journal.OfProcess().Begin(journal.Subject(reflect.TypeFor[T]().String(), d.GetRawConfig().GoString()))
	defer entry.Finish()
	if entry.Key != "" {
		if err := r.adopt(ctx, op, entry.Key); !lifecycle.IsGone(err) {
			return err
		}
		d.SetId("")
	}
	op.NewKey = func() string {
		key := journal.RandomKey()
		if err := entry.Record(key); err != nil {
			tflog.Warn(ctx, "If this run is killed, the next one will not know what it has made: "+err.Error())
		}
		return key
	}
	created, err := op.Create(ctx, plan)
	if created.Key == "" {
		return err
	}
	keyErr := d.Set(lifecycle.KeyAttribute, created.Key)
	if created.ID == "" {
		d.SetId(created.Key) // SDKv2 stores nothing that has no id.
		return errors.Join(lifecycle.KeyIsStored(err), keyErr)
	}
	d.SetId(created.ID)
	// An object that exists is stored even if time has run out, or it would leak.
	return errors.Join(err, keyErr, r.attributes.Store(context.WithoutCancel(ctx), d, created.Object))
}

// adopt finds what a run that was killed has made. Nobody knows when that sent its last write, so the doubt starts now.
func (r runner[C, T]) adopt(ctx context.Context, op lifecycle.Operation[Call[C], T], key string) error {
	d := op.Call.ResourceData
	d.SetId(resilient.KeyInDoubt(key, time.Now()))
	if err := d.Set(lifecycle.KeyAttribute, d.Id()); err != nil {
		return err
	}
	object, err := r.find(ctx, op)
	if err != nil {
		return lifecycle.KeyIsStored(err)
	}
	return errors.Join(d.Set(lifecycle.KeyAttribute, key), r.attributes.Store(ctx, d, object))
}

func (r runner[C, T]) plan(ctx context.Context, d *schema.ResourceData) (lifecycle.Plan[T], error) {
	plan := lifecycle.Plan[T]{
		Differences: func(ctx context.Context, object T) ([]string, error) { return r.attributes.differences(ctx, d, object) },
		Managed:     managed(r.attributes.attributes),
	}
	err := r.attributes.Desired(ctx, d, &plan.Document)
	return plan, err
}

// managed describes the attributes that are sent.
func managed(attributes []attribute) []lifecycle.Field {
	var fields []lifecycle.Field
	for _, a := range attributes {
		if a.schema.Optional || a.schema.Required {
			fields = append(fields, lifecycle.Field{Path: a.api, Fields: managed(a.children)})
		}
	}
	return fields
}

func (r runner[C, T]) stored(op lifecycle.Operation[Call[C], T]) lifecycle.Stored {
	key, _ := op.Call.Get(lifecycle.KeyAttribute).(string)
	s := lifecycle.Stored{ID: op.Call.Id(), Key: key, Poll: op.Poll, Find: op.FindIDs}
	// An object's own id may be the plain key, but never one with the time of a doubt.
	if _, failedAt := resilient.SplitKey(s.ID); s.ID == key && !failedAt.IsZero() {
		s.ID = ""
	}
	return s
}

// find reads the object, and stores its id in place of a key.
func (r runner[C, T]) find(ctx context.Context, op lifecycle.Operation[Call[C], T]) (T, error) {
	object, err := lifecycle.Read(ctx, r.stored(op), op.Read)
	if err == nil {
		op.Call.SetId(r.requests.ID(object))
	}
	return object, err
}

// resolveDoubt comes before an update or a delete, which under -refresh=false follows no read.
func (r runner[C, T]) resolveDoubt(ctx context.Context, op lifecycle.Operation[Call[C], T]) error {
	if !r.stored(op).InDoubt() {
		return nil
	}
	_, err := r.find(ctx, op)
	return err
}

func (r runner[C, T]) read(ctx context.Context, op lifecycle.Operation[Call[C], T]) error {
	object, err := r.find(ctx, op)
	if lifecycle.IsGone(err) {
		op.Call.SetId("")
		return nil
	}
	if err != nil {
		return err
	}
	return r.attributes.Store(ctx, op.Call.ResourceData, object)
}

func (r runner[C, T]) update(ctx context.Context, op lifecycle.Operation[Call[C], T]) error {
	d := op.Call.ResourceData
	d.Partial(true) // Otherwise SDKv2 stores the plan even if the update fails.
	plan, err := r.plan(ctx, d)
	if err != nil {
		return err
	}
	if err := r.resolveDoubt(ctx, op); err != nil {
		return err
	}
	object, err := op.Update(ctx, d.Id(), plan)
	if err != nil {
		return err
	}
	d.Partial(false)
	return r.attributes.Store(ctx, d, object)
}

func (r runner[C, T]) delete(ctx context.Context, op lifecycle.Operation[Call[C], T]) error {
	err := r.resolveDoubt(ctx, op)
	if err == nil {
		err = op.Delete(ctx, op.Call.Id())
	}
	if lifecycle.IsGone(err) {
		return nil
	}
	return err
}
