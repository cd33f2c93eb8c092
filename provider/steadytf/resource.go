package steadytf

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/internal/lifecycle"
	"github.com/steady-sdk/steady/resilient"
)

// Resource describes a resource by its schema, its drift rules and one function
// for each operation. [Resource.Factory] supplies the framework's methods:
// planning, refreshing, timeouts, import, state upgrades, and errors that point
// at their attribute.
//
// For a vendor's SDK, set Requests. Set Create, Find, Read, Update and Delete in its
// place if the calls are safe already, because they are built on package resilient.
//
// C is the type of what the provider's Configure stores in ResourceData.
type Resource[C any] struct {
	// Name is the resource's type without the provider's prefix, such as "vlan".
	Name string
	// Schema gains a timeouts block, and its Version is len(Upgrades).
	// Computed attributes that Fields does not list need UseStateForUnknown.
	Schema schema.Schema
	// Timeouts are the defaults of the timeouts block.
	Timeouts Timeouts

	// Fields places the attributes in the API's document, and Rules compare two
	// such documents. Both get the prior state, or the configuration if there is
	// none. Without Rules, every difference is a change.
	Fields func(Attributes) Fields
	Rules  func(C, Attributes) *drift.Rules
	// ErrorFields maps further names that errors use to their attributes.
	ErrorFields Fields

	// Parents names the attributes that hold the ids of what the object lives in or on. Another id
	// forces a replacement, so they need no RequiresReplace. One that is unknown until apply plans
	// an update, since it often turns out the same, unless this provider is replacing that parent.
	Parents []string
	// Movable says that the object holds nothing that its configuration lacks. If an unknown parent
	// turns out to be another, it is then made there, and deleted from the old one. Otherwise
	// that apply stops, and the next one plans the replacement.
	Movable bool
	// Adopts says that Create takes over an object that exists already, as an attachment does. Its "id"
	// must name the object in full. Under create_before_destroy the old instance then leaves it alone.
	Adopts bool

	// Ready, if set, says why the client cannot be used, such as missing
	// credentials. It is asked before each operation that needs the API.
	Ready func(C) error
	// Validate, if set, checks a configuration, without a client. It also runs
	// while values are unknown. An error that names an attribute with an unknown
	// value, or names none, is then dropped, and Terraform asks again once the
	// value is known. Join several errors with errors.Join.
	Validate func(*Call[C]) error
	// Plan, if set, runs after the rules have planned a create or an update. It may
	// edit the call's Attributes, add warnings, or refuse. For a create, Ready has not been asked.
	Plan func(context.Context, *Call[C]) error

	// Requests is a [Requests]. It stands for Create, Find, Read, Update and Delete, and
	// makes Import take the object's id by default.
	Requests AnyRequests[C]
	// Poll, if set, paces the waits and states the API's timing bounds.
	Poll func(C) resilient.PollPolicy

	// Create may return an object beside an error, which is then stored as tainted. If
	// the error comes from Terraform being stopped, it is not tainted, and the next run adopts it.
	//
	// The rules compare the Document of a create or an update with the plan. While they
	// find a difference, Read is polled. If it lasts, the error names the attribute.
	Create func(context.Context, *Call[C]) (*Object, error)
	// Find, if set, returns the ids of the objects that carry a create key. If Create then
	// fails with a [*resilient.OutcomeUnknownError], its key and the time of the doubt are
	// stored in the attribute "create_key", which is added if the schema lacks it. The next
	// run finds the object by that key, so Read, Update and Delete always get its "id".
	// The keys that [resilient.CreateOnce] makes up within Create are also written to
	// Terraform's data directory, so that a run after a kill finds the object too.
	Find func(ctx context.Context, c *Call[C], key string) ([]string, error)
	// Named does the same for an object that has no place for a key, and a name that is unique. It returns
	// the attributes that Read needs beyond the plan, which are often none. key is a UUID of version 7, to make up a name from.
	Named func(c *Call[C], key string) Attributes
	// Resume, if set, does what is left of a Create that was killed after its write, such as
	// waiting until the object is ready. It is called as Read is, and returns what Create does.
	Resume func(context.Context, *Call[C]) (*Object, error)
	// Read returns an error that matches [resilient.ErrNotFound] if the object is gone. That is
	// believed only once the bounds in Poll have passed since the last create or update.
	Read func(context.Context, *Call[C]) (*Object, error)
	// Update leaves the prior state in place if it fails.
	Update func(context.Context, *Call[C]) (*Object, error)
	// Delete has succeeded if it returns nil, or an error that matches [resilient.ErrNotFound].
	Delete func(context.Context, *Call[C]) error
	// Import, if set, returns the attributes that Read needs for an import id.
	Import func(id string) (Attributes, error)

	// Upgrades has a step from each released schema version to the next. Only append to it.
	Upgrades []drift.Step
	// Movers take over other types of resource: see [StateMover].
	Movers []resource.StateMover
}

// FixedFields is the Fields of a [Resource] whose objects all have the same ones.
func FixedFields(fields Fields) func(Attributes) Fields {
	return func(Attributes) Fields { return fields }
}

// FixedRules is the Rules of a [Resource] whose objects all have the same ones.
func FixedRules[C any](rules *drift.Rules) func(C, Attributes) *drift.Rules {
	return func(C, Attributes) *drift.Rules { return rules }
}

// Timeouts limit each operation. Zero means 60 minutes to create, 10 to read,
// and 30 to update or delete.
type Timeouts struct{ Create, Read, Update, Delete time.Duration }

// Call is one operation on one resource.
type Call[C any] struct {
	Client C
	// Attributes are the configuration in Validate, the plan in Plan, Create and
	// Update, and the state in Read and Delete.
	Attributes
	// Prior is the state before the operation, or nil if there is none.
	Prior Attributes
	// Config is the configuration. It is nil in Read and Delete.
	Config Attributes
	// Action is the rules' verdict, in Plan.
	Action drift.Action
	// RequiresReplace names the attributes whose change needs a new object. Plan gets those that the rules found, and may edit the list.
	RequiresReplace []string
	// Refreshed is true in a Plan that follows a read of the object. It is false
	// under -refresh=false, and when Terraform plans again during the apply.
	Refreshed bool
	// NameTaken is true in the Create of a resource that has Named, if Read has just found such an object.
	NameTaken bool
	// Private is JSON that Terraform keeps with the state and never shows. Plan,
	// Create, Read and Update may replace it. Terraform plans a replacement in two
	// calls, and the second, which has no Prior, gets what the first one left here.
	Private json.RawMessage
	Fields  Fields
	// Diagnostics takes warnings.
	Diagnostics *diag.Diagnostics

	record record
	newKey func() string // It is set in the Create of a resource that has Find.
}

// Decode fills in the request that dst points to, as [Fields.Decode] does.
// It fails if the request has no place for a value, which would be lost.
func (c *Call[C]) Decode(dst any) error {
	if err := c.Fields.checkMaps(c.Attributes); err != nil {
		return err
	}
	return lifecycle.Decode(c.Fields.ToAPI(c.Settle(nil)), dst)
}

// Object is an object as the API has it.
type Object struct {
	// Document holds the attributes in Fields, as anything that [drift.Document]
	// takes. Nil leaves them as they are.
	Document any
	// Attributes are further ones, such as id. They win over Document.
	Attributes Attributes
}

// Factory returns the entry for the provider's Resources method.
// If r lacks a function, or [Fields.Check] fails, the provider's schema fails to load with that error.
func (r Resource[C]) Factory() func() resource.Resource {
	completed, err := r.complete()
	refreshed := &refreshedObjects{}
	return func() resource.Resource { return &runner[C]{def: completed, invalid: err, refreshed: refreshed} }
}

// complete returns r with what its Requests and Find imply. The error says what r lacks, or what does not fit its schema.
func (r Resource[C]) complete() (Resource[C], error) {
	if r.Name == "" || r.Fields == nil {
		return r, errors.New("steadytf: a Resource needs a Name and Fields")
	}
	var err error
	if r.Requests != nil {
		r, err = r.Requests.complete(r)
	}
	if err == nil && r.Find != nil {
		r.Schema, err = withKeyAttributes(r.Schema)
	}
	if err != nil {
		return r, fmt.Errorf("steadytf: resource %s: %w", r.Name, err)
	}
	if r.Create == nil || r.Read == nil || r.Update == nil || r.Delete == nil {
		return r, fmt.Errorf("steadytf: resource %s needs Requests, or Create, Read, Update and Delete", r.Name)
	}
	for _, name := range r.Parents {
		if r.Schema.Attributes[name] == nil {
			return r, fmt.Errorf("steadytf: resource %s: its Parents name %q, which is no attribute", r.Name, name)
		}
	}
	return r, r.Fields(Attributes{}).Check(r.Schema)
}

func (r Resource[C]) drift(c *Call[C]) Drift {
	d := Drift{Fields: c.Fields}
	if r.Rules != nil {
		d.Rules = r.Rules(c.Client, c.basis())
	}
	return d
}

func (r Resource[C]) poll(c *Call[C]) resilient.PollPolicy {
	if r.Poll == nil {
		return resilient.PollPolicy{}
	}
	return r.Poll(c.Client)
}

// applied returns the plan, with its unknown values as the object has them. Beside an error it returns what it could fill in.
func (r Resource[C]) applied(ctx context.Context, c *Call[C], object *Object) (Attributes, error) {
	known := Attributes{}
	var err error
	if object.Document != nil {
		var fromDocument Attributes
		fromDocument, err = r.drift(c).Applied(ctx, c.Attributes, object.Document)
		maps.Copy(known, fromDocument)
	}
	maps.Copy(known, object.Attributes)
	return c.Settle(known), err
}
