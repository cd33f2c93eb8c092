package provider

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/provider/internal/lifecycle"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// f5xcObject is what load balancers and origin pools share. Package steadytf handles
// the metadata. The spec is planned in f5xc_plan.go and refreshed in f5xc_spec.go.
type f5xcObject struct {
	schema    *f5xc.Schema
	arguments f5xcArguments
	rules     func(namespace string) *drift.Rules
	service   func(*clients) *f5xc.Service
}

const f5xcDoc = "The arguments have the API's names, and each nested one has all the fields that the API's schema gives it. " +
	"Where the API selects a member of a choice with `{}`, the argument is `true`. " +
	"A reference has `name`, `namespace` (default: this resource's), `tenant` (default: the server's) and a read-only `kind`. " +
	"`spec_json` sets any other field. [F5 Distributed Cloud](https://github.com/steady-sdk/steady/blob/main/docs/f5xc.md#terraform) says what becomes of the fields that you leave out."

func (o f5xcObject) resource(name, doc, volterraType string) steadytf.Resource[*clients] {
	s := schemas{
		"id":          text(computed, "`NAMESPACE/NAME`."),
		"name":        address(required, "The object's name."),
		"namespace":   address(required, "Its namespace."),
		"description": text(optional, "Free text."),
		"labels":      textMap("Its labels. Those that begin with `ves.io/` are the platform's, unless you set them."),
		"annotations": textMap("Its annotations."),
		"disable":     flag(defaulted, "Default `false`."),
		specJSON: text(defaulted, "Any fields of the API's spec, as a JSON object. A top-level field is set either here or by its argument. "+
			"`null` removes a field."),
	}
	culprits := steadytf.Fields{specJSON: {API: "spec"}}
	for _, field := range o.typedFields() {
		s[field.path] = field.attribute()
		culprits[field.path] = steadytf.Field{API: "spec." + field.path}
	}
	fields := steadytf.Fields{"disable": {API: "metadata.disable", ToAPI: unlessEmpty, Default: false}}
	for _, name := range []string{"name", "namespace", "description", "labels", "annotations"} {
		fields[name] = steadytf.Field{API: "metadata." + name, ToAPI: unlessEmpty}
	}
	return steadytf.Resource[*clients]{
		Name: name,
		Schema: schema.Schema{
			MarkdownDescription: doc + " A `moved` block takes over a `" + volterraType + "`.\n\n" + f5xcDoc +
				importedBy("`NAMESPACE/NAME`"),
			Attributes: s,
		},
		Ready:       needs(f5xcAPI),
		Poll:        pollPolicy,
		Fields:      steadytf.FixedFields(fields),
		ErrorFields: culprits,
		Validate:    o.validate,
		Plan:        o.plan,
		Create:      o.create,
		Read:        o.read,
		Update:      o.update,
		Delete: func(ctx context.Context, c *steadytf.Call[*clients]) error {
			return o.service(c.Client).Delete(ctx, c.Text("namespace"), c.Text("name"))
		},
		Import:   idForms("namespace/name"),
		Upgrades: []drift.Step{o.fromVolterra},
		Movers:   []resource.StateMover{steadytf.StateMover(volterraType, o.fromVolterra)},
	}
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

// f5xcNotes is the resource's private state.
type f5xcNotes struct {
	// Configured is the spec that the configuration gave in the last apply.
	Configured map[string]any `json:"configured,omitempty"`
	Imported   bool           `json:"imported,omitempty"`
	// Unlisted are the settings in the last read that no argument stands for.
	Unlisted []drift.Path `json:"unlisted,omitempty"`
	// Kept names what a replacement would lose. Only a plan sets it.
	Kept []string `json:"kept,omitempty"`
}

// notesOf returns empty notes for state that has none, or none that can be read. Nothing then counts as configured before, so less is removed.
func notesOf(c *steadytf.Call[*clients]) f5xcNotes {
	var notes f5xcNotes
	if json.Unmarshal(c.Private, &notes) != nil {
		return f5xcNotes{}
	}
	return notes
}

func (n f5xcNotes) store(c *steadytf.Call[*clients]) {
	c.Private, _ = json.Marshal(n) // The notes hold only decoded JSON.
}

func (o f5xcObject) get(ctx context.Context, c *steadytf.Call[*clients]) (*f5xc.Object, error) {
	got, err := o.service(c.Client).Get(ctx, c.Text("namespace"), c.Text("name"))
	if err != nil {
		return nil, err
	}
	got.Spec, err = o.writable(ctx, got.Spec)
	return got, err
}

func (o f5xcObject) read(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	got, err := o.get(ctx, c)
	if err != nil {
		return nil, err
	}
	notes := notesOf(c)
	var state steadytf.Attributes
	if c.Attributes["id"] == nil {
		notes.Imported = true
		state, err = o.adopted(got.Spec, c.Text("namespace"))
	} else {
		state, err = o.refreshed(ctx, c.Attributes, got.Spec)
	}
	if err != nil {
		return nil, err
	}
	state["id"] = f5xcID(c.Attributes)
	notes.Unlisted, notes.Kept = o.unlisted(got.Spec), nil
	notes.store(c)

	ours := objectAt(c.Attributes["labels"], 0)
	maps.DeleteFunc(got.Metadata.Labels, func(key, _ string) bool { return isPlatformLabel(key) && ours[key] == nil })
	return &steadytf.Object{Document: map[string]any{"metadata": got.Metadata}, Attributes: state}, nil
}

func isPlatformLabel(key string) bool { return strings.HasPrefix(key, "ves.io/") }

// wanted returns the planned object, and its spec in parts. It takes spec_json
// from the configuration, since the plan may hold imported fields there too.
func (o f5xcObject) wanted(c *steadytf.Call[*clients]) (f5xc.Object, f5xcSpec, error) {
	planned := c.Settle(nil)
	planned[specJSON] = c.Config[specJSON]
	spec, specErr := o.specOf(planned)
	var want f5xc.Object
	err := c.Decode(&want)
	want.Spec = spec.all()
	return want, spec, errors.Join(specErr, err)
}

// applied returns the values that the plan left unknown, and notes what is configured now.
func (o f5xcObject) applied(c *steadytf.Call[*clients], got *f5xc.Object) *steadytf.Object {
	config, _ := o.specOf(c.Config) // The write has read it already.
	notes := notesOf(c)
	notes.Configured, notes.Kept = config.all(), nil
	notes.store(c)

	known := steadytf.Attributes{"id": f5xcID(c.Attributes)}
	for _, field := range o.typedFields() {
		known[field.path] = field.fromSpec(got.Spec[field.path], c.Text("namespace"))
	}
	return &steadytf.Object{Attributes: known}
}

// create stores every object that it may have made. So it first makes sure that
// the name is free, lest a lost request put someone else's object in the state.
func (o f5xcObject) create(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	want, _, err := o.wanted(c)
	if err != nil {
		return nil, err
	}
	service, id := o.service(c.Client), f5xcID(c.Attributes)
	_, err = service.Get(ctx, c.Text("namespace"), c.Text("name"))
	if err == nil {
		return nil, orImport(fmt.Errorf("%s: %w", id, f5xc.ErrExists), id)
	}
	if !lifecycle.IsGone(err) {
		return nil, err
	}
	got, err := service.Create(ctx, want)
	if got == nil && errors.Is(err, steady.ErrOutcomeUnknown) && !errors.Is(err, f5xc.ErrExists) {
		got = &want // If it was not made, the next refresh drops it.
	}
	if got == nil {
		return nil, orImport(err, id)
	}
	return o.applied(c, got), err
}

func (o f5xcObject) update(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	want, planned, err := o.wanted(c)
	if err != nil {
		return nil, err
	}
	stored, err := o.specOf(c.Prior)
	if err != nil {
		return nil, err
	}
	have, err := o.get(ctx, c)
	if err != nil {
		return nil, err
	}
	// The plan has decided on all that the state holds. What the object has besides is kept.
	owned := without(stored.typed, planned.document)
	maps.Copy(owned, without(notesOf(c).Configured, owned))
	settings := objectAt(o.root().withoutDefaults(have.Spec, owned), 0)
	merge := f5xcMerge{namespace: c.Text("namespace")}
	want.Spec, err = merge.spec(ctx, o.root(), planned, settings, owned)
	if err != nil {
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
