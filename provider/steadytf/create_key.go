package steadytf

import (
	"context"
	"errors"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"

	"github.com/steady-sdk/steady/provider/internal/lifecycle"
)

// This file keeps the create key of a Resource that has Find in the state, and finds the object by it.

// withKeyAttributes returns a copy of s that has the create key, and that keeps it and the id through an update.
func withKeyAttributes(s schema.Schema) (schema.Schema, error) {
	attributes := map[string]schema.Attribute{
		lifecycle.KeyAttribute: schema.StringAttribute{Computed: true, MarkdownDescription: lifecycle.KeyDescription},
	}
	maps.Copy(attributes, s.Attributes)
	for _, name := range []string{"id", lifecycle.KeyAttribute} {
		attribute, isString := attributes[name].(schema.StringAttribute)
		if !isString || !attribute.Computed || attribute.Optional {
			return s, errors.New("it can find objects by a key, so its attribute " + name + " must be a string that is only Computed")
		}
		if len(attribute.PlanModifiers) == 0 {
			attribute.PlanModifiers = []planmodifier.String{stringplanmodifier.UseStateForUnknown()}
		}
		attributes[name] = attribute
	}
	s.Attributes = attributes
	return s, nil
}

// keepKey adds the key of a create in doubt to what Create has returned, so that the state holds it.
func keepKey(object *Object, err error) (*Object, error) {
	key := lifecycle.KeyInDoubt(err)
	if key == "" {
		return object, err
	}
	kept := &Object{Attributes: Attributes{}}
	if object != nil {
		kept.Document = object.Document
		maps.Copy(kept.Attributes, object.Attributes)
	}
	kept.Attributes[lifecycle.KeyAttribute] = key
	return kept, lifecycle.KeyIsStored(err)
}

func (r Resource[C]) stored(c *Call[C]) lifecycle.Stored {
	stored := lifecycle.Stored{SettledAt: c.record.settledAt(r.poll(c)), Poll: r.poll(c)}
	if r.Find != nil {
		stored.ID, stored.Key = c.Text("id"), c.Text(lifecycle.KeyAttribute)
		stored.Find = func(ctx context.Context, key string) ([]string, error) { return r.Find(ctx, c, key) }
	}
	return stored
}

// read calls Read. If the state has a key in place of an id, it first finds the object, and gives c its id.
func (r Resource[C]) read(ctx context.Context, c *Call[C]) (*Object, error) {
	return lifecycle.Read(ctx, r.stored(c), func(ctx context.Context, id string) (*Object, error) {
		if id != "" {
			c.Attributes["id"] = id
		}
		return r.Read(ctx, c)
	})
}

// resolveDoubt comes before an update or a delete, which under -refresh=false follows no read.
func (r Resource[C]) resolveDoubt(ctx context.Context, c *Call[C]) error {
	if !r.stored(c).InDoubt() && !c.record.InDoubt {
		return nil
	}
	found := c.readOf(c.Prior)
	if _, err := r.read(ctx, found); err != nil {
		return err
	}
	if r.Find != nil {
		c.Attributes["id"] = found.Attributes["id"]
	}
	return nil
}
