package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/provider/steadytf"
	"github.com/steady-sdk/steady/resilient"
)

// f5xcObject is what load balancers and origin pools share. Package steadytf handles
// the metadata. The spec is planned in f5xc_plan.go and refreshed in f5xc_refresh.go.
type f5xcObject struct {
	schema  *f5xc.Schema
	rules   func(namespace string) *drift.Rules
	service func(*clients) *f5xc.Service
}

const f5xcDoc = "The configuration owns the whole spec: a setting that it leaves out is removed. " +
	"[F5 Distributed Cloud](https://github.com/steady-sdk/steady/blob/main/docs/f5xc-terraform.md) has the details."

func (o f5xcObject) resource(name, doc, volterraType string) steadytf.Resource[*clients] {
	spec := o.root().nested()
	maps.Copy(spec.Attributes, schemas{
		"id":          text(computed, "`NAMESPACE/NAME`."),
		"name":        address(required, "The object's name."),
		"namespace":   parent(required, "Its namespace."),
		"description": text(defaulted, "Free text."),
		"labels":      f5xcMap("Its labels. Those that begin with `ves.io/` are the platform's, unless you set them."),
		"annotations": f5xcMap("Its annotations."),
		"disable":     flag(defaulted, "Default `false`."),
		specJSON: text(defaulted, "Fields of the API's spec as a JSON object, such as those that are newer than this provider. "+
			"A top-level field is set either here or by its argument or block. `null` removes a field."),
	})
	culprits := steadytf.Fields{specJSON: {API: "spec"}}
	for _, name := range o.schema.Fields() {
		culprits[name] = steadytf.Field{API: "spec." + name}
	}
	return withTaintCheck(steadytf.Resource[*clients]{
		Name: name,
		Schema: schema.Schema{
			MarkdownDescription: doc + " It has the arguments and blocks of `" + volterraType + "`, and a `moved` block takes one over.\n\n" + f5xcDoc +
				importedBy("`NAMESPACE/NAME`"),
			Attributes: spec.Attributes,
			Blocks:     spec.Blocks,
		},
		Ready:       needs(f5xcAPI),
		Poll:        pollPolicy,
		Fields:      steadytf.FixedFields(f5xcMetadata()),
		ErrorFields: culprits,
		Validate:    o.validate,
		Plan:        o.plan,
		Parents:     []string{"namespace"},
		Named: func(c *steadytf.Call[*clients], _ string) steadytf.Attributes {
			return steadytf.Attributes{"id": f5xcID(c.Attributes)}
		},
		Create: o.create,
		Resume: o.resume,
		Read:   o.read,
		Update: o.update,
		Delete: func(ctx context.Context, c *steadytf.Call[*clients]) error {
			return o.service(c.Client).Delete(ctx, c.Text("namespace"), c.Text("name"))
		},
		Import:   idForms("namespace/name"),
		Upgrades: []drift.Step{o.fromVolterra, o.toBlocks},
		Movers:   []resource.StateMover{steadytf.StateMover(volterraType, o.fromVolterra, o.toBlocks)},
	}, f5xcID)
}

func f5xcMetadata() steadytf.Fields {
	defaults := map[string]any{
		"name": nil, "namespace": nil, "description": "", "labels": map[string]any{}, "annotations": map[string]any{}, "disable": false,
	}
	fields := steadytf.Fields{}
	for name, value := range defaults {
		fields[name] = steadytf.Field{API: "metadata." + name, ToAPI: unlessEmpty, Default: value}
	}
	return fields
}

func f5xcID(a steadytf.Attributes) string { return a.Text("namespace") + "/" + a.Text("name") }

// unlessEmpty leaves out what [f5xc.Metadata] does.
func unlessEmpty(v any) any {
	object, isObject := v.(map[string]any)
	if (isObject && len(object) == 0) || v == "" || v == false {
		return nil
	}
	return v
}

// get takes an object that is being deleted for gone, since nothing can bring it back.
func (o f5xcObject) get(ctx context.Context, c *steadytf.Call[*clients]) (*f5xc.Object, error) {
	got, err := o.service(c.Client).Get(ctx, c.Text("namespace"), c.Text("name"))
	if err != nil {
		return nil, err
	}
	if got.IsBeingDeleted() {
		return nil, fmt.Errorf("%s is being deleted: %w", f5xcID(c.Attributes), resilient.ErrNotFound)
	}
	return got, nil
}

func (o f5xcObject) read(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	got, err := o.get(ctx, c)
	if err != nil {
		return nil, err
	}
	var state steadytf.Attributes
	if c.Attributes["id"] == nil {
		state = o.attributesOf(got.Spec, c.Text("namespace"))
	} else {
		state, err = o.refreshed(ctx, c.Attributes, got.Spec)
	}
	if err != nil {
		return nil, err
	}
	state["id"] = f5xcID(c.Attributes)
	storeNotes(c, notes{Unlisted: o.unlisted(got.Spec)})

	ours := objectAt(c.Attributes["labels"], 0)
	maps.DeleteFunc(got.Metadata.Labels, func(key, _ string) bool { return isPlatformLabel(key) && ours[key] == nil })
	return &steadytf.Object{Document: map[string]any{"metadata": got.Metadata}, Attributes: state}, nil
}

func isPlatformLabel(key string) bool { return strings.HasPrefix(key, "ves.io/") }

// wanted returns the planned object. It must not be made from the configuration,
// to which Terraform applies ignore_changes only when it plans.
func (o f5xcObject) wanted(c *steadytf.Call[*clients]) (f5xc.Object, error) {
	attributes := c.Settle(nil)
	unsetDefaultMembers(o.root(), attributes, c.Config)
	o.root().eachBlock(attributes, c.Config, unsetDefaultMembers)
	planned, plannedErr := o.specOf(attributes)
	stored, storedErr := o.specOf(c.Prior)
	var want f5xc.Object
	err := c.Decode(&want)
	want.Spec = o.request(planned, stored)
	return want, errors.Join(plannedErr, storedErr, err, checkUnmasked(attributes.Text(specJSON)))
}

// unsetDefaultMembers drops those that a planned block has only from the state.
// Sending one could contradict a member that is newer than the schema.
func unsetDefaultMembers(f f5xcField, planned, config map[string]any) {
	for _, child := range f.children() {
		if child.isDefaultMember() && config[child.name] == nil {
			planned[child.name] = nil
		}
	}
}

// applied returns the values that the plan left unknown.
func (o f5xcObject) applied(c *steadytf.Call[*clients], got *f5xc.Object) *steadytf.Object {
	storeNotes(c, notes{Unlisted: o.unlisted(got.Spec)})
	known := o.attributesOf(got.Spec, c.Text("namespace"))
	known["id"] = f5xcID(c.Attributes)
	return &steadytf.Object{Attributes: known}
}

// create sends nothing if the name is taken, lest a lost refusal put someone else's object in the state.
func (o f5xcObject) create(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	want, err := o.wanted(c)
	if err != nil {
		return nil, err
	}
	service, id := o.service(c.Client), f5xcID(c.Attributes)
	if c.NameTaken {
		return nil, orImport(fmt.Errorf("%s: %w", id, f5xc.ErrExists), id)
	}
	got, err := service.Create(ctx, want)
	if got == nil {
		return nil, orImport(err, id)
	}
	return o.applied(c, got), err
}

// resume returns the server's values for those that the plan left unknown, which a refresh does not fill in.
func (o f5xcObject) resume(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	got, err := o.get(ctx, c)
	if err != nil {
		return nil, err
	}
	return o.applied(c, got), nil
}

func (o f5xcObject) update(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	want, err := o.wanted(c)
	if err != nil {
		return nil, err
	}
	if err := o.checkUnchanged(ctx, c, want); err != nil {
		return nil, err
	}
	got, err := o.service(c.Client).Apply(ctx, want)
	if err == nil {
		got, err = o.removePlatformLabels(ctx, c, got)
	}
	if err != nil {
		return nil, err
	}
	return o.applied(c, got), nil
}

// checkUnchanged refuses an update that would undo a change to the spec which the plan has not shown.
func (o f5xcObject) checkUnchanged(ctx context.Context, c *steadytf.Call[*clients], want f5xc.Object) error {
	have, err := o.get(ctx, c)
	if err != nil {
		return err
	}
	unseen, err := o.refreshed(ctx, c.Prior, have.Spec)
	if err != nil || len(unseen) == 0 {
		return err
	}
	changes, err := o.rules(c.Text("namespace")).Diff(ctx, o.owning(want.Spec, have.Spec), have.Spec)
	if err != nil || changes.Action == drift.None {
		return err
	}
	return fmt.Errorf("%s has changed since it was last read, in %s, and nothing was written: plan again, with a refresh",
		f5xcID(c.Attributes), strings.Join(slices.Sorted(maps.Keys(unseen)), ", "))
}

// removePlatformLabels removes the ves.io/ labels that the configuration has given up, which Apply keeps.
func (o f5xcObject) removePlatformLabels(ctx context.Context, c *steadytf.Call[*clients], got *f5xc.Object) (*f5xc.Object, error) {
	givenUp := without(objectAt(c.Prior["labels"], 0), objectAt(c.Attributes["labels"], 0))
	before := len(got.Metadata.Labels)
	maps.DeleteFunc(got.Metadata.Labels, func(key, _ string) bool { return hasKey(givenUp, key) })
	if len(got.Metadata.Labels) == before {
		return got, nil
	}
	return o.service(c.Client).Replace(ctx, *got)
}
