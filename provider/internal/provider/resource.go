package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// resource returns the definition in the form that steadytf runs.
func (d definition) resource() steadytf.Resource[*clients] {
	r := steadytf.Resource[*clients]{
		Name:        d.name,
		Schema:      schema.Schema{MarkdownDescription: d.doc + "\n\nImport it by " + d.idDoc + ".", Attributes: d.schema, Blocks: d.blocks},
		Fields:      d.fields,
		Rules:       d.rules,
		ErrorFields: d.culprits,
		Ready:       func(c *clients) error { return c.unusable[d.api] },
		Plan:        func(ctx context.Context, c *steadytf.Call[*clients]) error { return d.modifyPlan(ctx, newCall(c)) },
		Create:      operation(d.create),
		Read:        operation(d.read),
		Update:      operation(d.update),
		Delete:      func(ctx context.Context, c *steadytf.Call[*clients]) error { return d.delete(ctx, newCall(c)) },
		Import:      d.parseID,
		Upgrades:    d.upgrades,
		Movers:      d.movers,
	}
	if d.validate != nil {
		r.Validate = func(c *steadytf.Call[*clients]) error { return d.validate(newCall(c)) }
	}
	return r
}

func (d definition) modifyPlan(ctx context.Context, c *call) error {
	if c.action != drift.None {
		for _, name := range d.volatile {
			c.attributes[name] = drift.Unknown
		}
	}
	if d.plan == nil {
		return nil
	}
	return d.plan(ctx, c)
}

func newCall(from *steadytf.Call[*clients]) *call {
	c := &call{
		clients: from.Client, attributes: from.Attributes, prior: from.Prior, config: from.Config,
		creating: from.Prior == nil, action: from.Action, fields: from.Fields, diags: from.Diagnostics,
		firstPlan: from.Refreshed, private: &from.Private, requiresReplace: &from.RequiresReplace,
	}
	if c.creating {
		c.prior = c.attributes
	}
	if c.clients == nil {
		c.clients = unconfigured()
	}
	return c
}

func operation(do func(context.Context, *call) (*found, error)) func(context.Context, *steadytf.Call[*clients]) (*steadytf.Object, error) {
	return func(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
		f, err := do(ctx, newCall(c))
		if f == nil {
			return nil, err
		}
		return &steadytf.Object{Document: f.document, Attributes: f.others}, err
	}
}
