package provider

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// f5xcObject is what load balancers and origin pools share.
type f5xcObject struct {
	// spec has the API's names.
	spec    schemas
	service func(*clients) *f5xc.Service
}

// f5xcDefaults are the values of unset attributes, by name.
var f5xcDefaults = map[string]any{
	"loadbalancer_algorithm": "ROUND_ROBIN", "endpoint_selection": "DISTRIBUTED", "http_method": "ANY", "weight": 1, "priority": 1,
}

// f5xcChoices are true in Terraform where the API has an empty object.
var f5xcChoices = []string{"inside_network", "outside_network", "vk8s_networks", "skip_server_verification"}

func reference() schemas {
	return schemas{
		"name":      text(required, "The object's name."),
		"namespace": text(defaulted, "Default: this resource's."),
		"tenant":    text(defaulted, "Default: the server's."),
		"kind":      text(computed, "The kind of object, which its place decides. It is known at plan time."),
	}
}

func (o f5xcObject) definition(name, doc, volterraType string) definition {
	s := schemas{
		"id":          text(computed, "`NAMESPACE/NAME`."),
		"name":        address(required, "The object's name."),
		"namespace":   address(required, "Its namespace."),
		"description": text(optional, "Free text."),
		"labels":      textMap("Its labels."),
		"annotations": textMap("Its annotations."),
		"disable":     flag(defaulted, "Default `false`."),
	}
	maps.Copy(s, o.spec)
	return definition{
		name: name, api: f5xcAPI, schema: s,
		doc: doc + " A `moved` block takes over a `" + volterraType + "`.\n\n" +
			"It has arguments for a part of the API's spec. An update keeps the top-level fields that have none, and is refused if it would drop a nested one.",
		fields: o.fields,
		rules:  func(c *clients, a attributes) *drift.Rules { return o.service(c).Rules(a.Text("namespace")) },
		create: func(ctx context.Context, c *call) (*found, error) {
			got, err := send(c, func(want f5xc.Object) (*f5xc.Object, error) { return o.service(c.clients).Create(ctx, want) })
			if err != nil {
				return nil, orImport(err, f5xcID(c.attributes))
			}
			return foundObject(c, got), nil
		},
		read: func(ctx context.Context, c *call) (*found, error) {
			got, err := o.service(c.clients).Get(ctx, c.Text("namespace"), c.Text("name"))
			return foundObject(c, got), err
		},
		update: o.update,
		delete: func(ctx context.Context, c *call) error {
			return o.service(c.clients).Delete(ctx, c.Text("namespace"), c.Text("name"))
		},
		parseID: idForms("namespace/name"),
		idDoc:   "`NAMESPACE/NAME`",
		// Version 0 is the shape that the volterra provider stores.
		upgrades: []drift.Step{o.fromVolterra},
		movers:   []resource.StateMover{steadytf.StateMover(volterraType, o.fromVolterra)},
	}
}

func f5xcID(a attributes) string { return a.Text("namespace") + "/" + a.Text("name") }

func foundObject(c *call, got *f5xc.Object) *found {
	if got == nil {
		return nil
	}
	return &found{document: map[string]any{"metadata": got.Metadata, "spec": got.Spec}, others: attributes{"id": f5xcID(c.attributes)}}
}

// nested returns the attributes inside an object or a list of objects.
func nested(a schema.Attribute) schemas {
	switch a := a.(type) {
	case schema.SingleNestedAttribute:
		return a.Attributes
	case schema.ListNestedAttribute:
		return a.NestedObject.Attributes
	}
	return nil
}

func (o f5xcObject) fields(a attributes) steadytf.Fields {
	fields := specFields(o.spec, nil, orNull(a.Text("namespace")))
	for name, field := range fields {
		field.API = "spec." + name
		fields[name] = field
	}
	for _, name := range []string{"name", "namespace", "description", "labels", "annotations"} {
		fields[name] = steadytf.Field{API: "metadata." + name, ToAPI: unlessEmpty}
	}
	fields["disable"] = steadytf.Field{API: "metadata.disable", ToAPI: unlessEmpty, Default: false}
	return fields
}

// unlessEmpty leaves out what [f5xc.Metadata] does.
func unlessEmpty(v any) any {
	if m, isMap := v.(map[string]any); isMap && len(m) == 0 || v == "" || v == false {
		return nil
	}
	return v
}

func specFields(s schemas, at []string, namespace any) steadytf.Fields {
	if s == nil {
		return nil
	}
	fields := steadytf.Fields{}
	for name, a := range s {
		field := steadytf.Field{Default: f5xcDefaults[name], Fields: specFields(nested(a), append(slices.Clip(at), name), namespace)}
		if slices.Contains(f5xcChoices, name) {
			field.ToAPI = func(v any) any { return map[any]any{true: map[string]any{}}[v] }
			field.FromAPI = func(any) any { return true }
		}
		fields[name] = field
	}
	if kind, ok := f5xc.ReferenceKind(at...); ok {
		fields["kind"], fields["namespace"] = steadytf.Field{Default: kind}, steadytf.Field{Default: namespace}
	}
	return fields
}

func (o f5xcObject) update(ctx context.Context, c *call) (*found, error) {
	service := o.service(c.clients)
	return send(c, func(want f5xc.Object) (*found, error) {
		have, err := service.Get(ctx, c.Text("namespace"), c.Text("name"))
		if err != nil {
			return nil, err
		}
		// What does not survive the trip through the attributes has no argument.
		expressible := c.fields.ToAPI(c.fields.FromAPI(map[string]any{"spec": have.Spec}))
		lost, err := service.Rules(c.Text("namespace")).Diff(ctx, expressible, map[string]any{"spec": have.Spec})
		if err != nil {
			return nil, err
		}
		for _, change := range lost.Changes {
			switch {
			case change.Reason != drift.ReasonRemoved:
			case len(change.Path) == 2:
				want.Spec[change.Path[1]] = have.Spec[change.Path[1]]
			case c.attributes[change.Path[1]] != nil:
				return nil, &drift.PathError{Path: change.Path, Err: errors.New("the object has this field and the resource has no argument for it, " +
					"so the update would drop it: remove it from the object first")}
			}
		}
		got, err := service.Apply(ctx, want)
		return foundObject(c, got), err
	})
}

// fromVolterra converts state in which each object is a list of one, and kinds may be "".
func (o f5xcObject) fromVolterra(state map[string]any) error {
	if err := f5xc.FillKinds(state); err != nil {
		return err
	}
	for name, v := range state {
		state[name] = unwrap(o.spec[name], v)
	}
	state["id"], state["disable"] = f5xcID(state), state["disable"] == true
	return nil
}

// unwrap also turns the plugin SDK's zero values into null. a may be nil.
func unwrap(a schema.Attribute, v any) any {
	switch v := v.(type) {
	case []any:
		if len(v) == 0 {
			return nil
		}
		if _, single := a.(schema.SingleNestedAttribute); single {
			return unwrap(a, v[0])
		}
		for i := range v {
			v[i] = unwrap(a, v[i])
		}
		return v
	case map[string]any:
		for name, child := range nested(a) {
			v[name] = unwrap(child, v[name])
		}
	}
	return unlessEmpty(v)
}
