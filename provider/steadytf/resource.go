package steadytf

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/resilient"
)

// Resource describes a resource by its schema, its drift rules and one function
// for each operation. [Resource.Factory] supplies the framework's methods:
// planning, refreshing, timeouts, import, state upgrades, and errors that point
// at their attribute.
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

	// Create may return an object beside an error, which is then stored as tainted.
	Create func(context.Context, *Call[C]) (*Object, error)
	// Read returns an error that matches [resilient.ErrNotFound] if the object is gone.
	Read func(context.Context, *Call[C]) (*Object, error)
	// Update leaves the prior state in place if it fails.
	Update func(context.Context, *Call[C]) (*Object, error)
	// Delete has succeeded if it returns nil.
	Delete func(context.Context, *Call[C]) error
	// Import, if set, returns the attributes that Read needs for an import id.
	Import func(id string) (Attributes, error)

	// Upgrades has a step from each released schema version to the next. Only append to it.
	Upgrades []drift.Step
	// Movers take over other types of resource: see [StateMover].
	Movers []resource.StateMover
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
	// RequiresReplace takes the names of attributes whose change Plan finds to need a new object.
	RequiresReplace []string
	// Refreshed is true in a Plan that follows a read of the object. It is false
	// under -refresh=false, and when Terraform plans again during the apply.
	Refreshed bool
	// Private is JSON that Terraform keeps with the state and never shows. Plan,
	// Create, Read and Update may replace it. Terraform plans a replacement in two
	// calls, and the second, which has no Prior, gets what the first one left here.
	Private json.RawMessage
	Fields  Fields
	// Diagnostics takes warnings.
	Diagnostics *diag.Diagnostics
}

// Decode fills in the request that dst points to, as [Fields.Decode] does.
// It fails if the request has no place for a value, which would be lost.
func (c *Call[C]) Decode(dst any) error {
	text, err := c.Fields.encode(c.Attributes)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	return decoder.Decode(dst)
}

// Object is an object as the API has it.
type Object struct {
	// Document holds the attributes in Fields, as anything that [drift.Document]
	// takes. Nil leaves them as they are.
	Document any
	// Attributes are further ones, such as id. They win over Document.
	Attributes Attributes
}

// check reports what is missing from r, and each field that does not fit the schema.
func (r Resource[C]) check() error {
	if r.Name == "" || r.Fields == nil {
		return errors.New("steadytf: a Resource needs a Name and Fields")
	}
	if r.Create == nil || r.Read == nil || r.Update == nil || r.Delete == nil {
		return fmt.Errorf("steadytf: resource %s needs Create, Read, Update and Delete", r.Name)
	}
	return r.Fields(Attributes{}).Check(r.Schema)
}

// Factory returns the entry for the provider's Resources method.
// If r lacks a function, or [Fields.Check] fails, the provider's schema fails to load with that error.
func (r Resource[C]) Factory() func() resource.Resource {
	refreshed := &refreshedObjects{}
	return func() resource.Resource { return &runner[C]{def: r, refreshed: refreshed} }
}

// isGone does not trust a wait that ran out, whose last 404 may not have lasted.
func isGone(err error) bool {
	return errors.Is(err, resilient.ErrNotFound) && !errors.Is(err, resilient.ErrNotConverged)
}
