package provider

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
)

type attributes = steadytf.Attributes

// definition is all that differs between resources. [steadytf.Resource] documents the functions.
type definition struct {
	name, doc string
	api       api
	schema    schemas // without timeouts
	blocks    map[string]schema.Block

	// fields places attributes in the API's document, and rules compare two such
	// documents. Both get the prior state, or the configuration if there is none.
	fields func(attributes) steadytf.Fields
	rules  func(*clients, attributes) *drift.Rules
	// culprits maps the SDK's name for an input to its attribute, where fields does not.
	culprits steadytf.Fields
	// volatile attributes are known only after apply whenever one in fields changes.
	volatile []string

	// validate, if set, checks a configuration, in which values may be unknown.
	validate func(*call) error
	// plan, if set, may edit the plan of a create or update, warn, or refuse it.
	plan func(context.Context, *call) error
	// create may return an object beside an error, which is then stored as tainted.
	// read returns an error that matches ErrNotFound if the object is gone.
	create, read, update func(context.Context, *call) (*found, error)
	delete               func(context.Context, *call) error
	// parseID returns the attributes that read needs after an import.
	parseID func(id string) (attributes, error)
	idDoc   string

	// upgrades has a step from each released schema version to the next. Only append to it.
	upgrades []drift.Step
	movers   []resource.StateMover
}

// call is one operation on one resource.
type call struct {
	*clients
	// attributes are the plan in a plan, create or update, and otherwise the state.
	attributes
	// prior is the state before an update.
	prior attributes
	// config is the configuration. A read and a delete have none.
	config attributes
	// creating is true if there is no prior state. prior is then the same as attributes.
	creating bool
	// action is the verdict of the rules, in a plan.
	action drift.Action
	// These are Refreshed, Private and RequiresReplace of [steadytf.Call].
	firstPlan       bool
	private         *json.RawMessage
	requiresReplace *[]string
	fields          steadytf.Fields
	diags           *diag.Diagnostics
}

// request fills in an SDK request from the attributes.
func request[T any](c *call) (T, error) {
	var req T
	err := (&steadytf.Call[*clients]{Attributes: c.attributes, Fields: c.fields}).Decode(&req)
	return req, err
}

// send passes the attributes to an SDK call, as a request.
func send[Request, Result any](c *call, do func(Request) (Result, error)) (none Result, err error) {
	req, err := request[Request](c)
	if err != nil {
		return none, err
	}
	return do(req)
}

// found is an object as the API has it.
type found struct {
	// document holds the attributes in fields. Nil leaves them as they are.
	document any
	// others are further attributes, such as id.
	others attributes
}

// always returns the same fields for every object.
func always(f steadytf.Fields) func(attributes) steadytf.Fields {
	return func(attributes) steadytf.Fields { return f }
}

// fixedRules returns the same rules for every object.
func fixedRules(r *drift.Rules) func(*clients, attributes) *drift.Rules {
	return func(*clients, attributes) *drift.Rules { return r }
}

// idForms parses an id whose parts, between slashes, are the attributes in one of the forms.
func idForms(forms ...string) func(string) (attributes, error) {
	return func(id string) (attributes, error) {
		parts := strings.Split(id, "/")
		for _, form := range forms {
			if names := strings.Split(form, "/"); len(names) == len(parts) && !slices.Contains(parts, "") {
				a := attributes{}
				for i, name := range names {
					a[name] = parts[i]
				}
				return a, nil
			}
		}
		return nil, fmt.Errorf("want %s, not %q", strings.ToUpper(strings.Join(forms, " | ")), id)
	}
}

// orImport adds the way out to the error of a create that may have met, or left, an object with this id.
func orImport(err error, id string) error {
	if errors.Is(err, steady.ErrConflict) || errors.Is(err, steady.ErrOutcomeUnknown) || errors.Is(err, steady.ErrNotConverged) {
		return fmt.Errorf("%w\n\nIf it exists and is yours, import it with the id %s", err, id)
	}
	return err
}

// orNull turns the SDK's "unset" into Terraform's.
func orNull(s string) any {
	if s == "" {
		return nil
	}
	return s
}

// unlessGone is for deletes, which an object that is gone already has finished.
func unlessGone(err error) error {
	if isGone(err) {
		return nil
	}
	return err
}

// isGone does not trust a wait that ran out, whose last 404 may not have lasted.
func isGone(err error) bool {
	return errors.Is(err, steady.ErrNotFound) && !errors.Is(err, steady.ErrNotConverged)
}

// faultsIn returns the errors of type E among those that a Validate method has joined.
func faultsIn[E error](err error) []E {
	all := []error{err}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		all = joined.Unwrap()
	}
	var faults []E
	for _, one := range all {
		if fault, ok := errors.AsType[E](one); ok {
			faults = append(faults, fault)
		}
	}
	return faults
}

// integer returns a number attribute, or 0 if it is null or unknown.
func integer(v any) int {
	n, _ := v.(json.Number)
	i, _ := strconv.Atoi(n.String()) // The schema admits only integers.
	return i
}

// asObject returns a nested object or a map, or nil if v is neither.
func asObject(v any) attributes {
	object, _ := v.(map[string]any)
	return object
}

// objects returns the known objects in a list or set.
func objects(v any) []attributes {
	list, _ := v.([]any)
	var all []attributes
	for _, item := range list {
		if object := asObject(item); object != nil {
			all = append(all, object)
		}
	}
	return all
}
