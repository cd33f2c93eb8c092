package provider

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/steady-sdk/steady/provider/steadytf"
)

// This file refuses a replacement that would drop something which no plan shows. Terraform plans
// a replacement as an update and then as a create, and hands the notes of the first plan to the
// second. So a resource names in notes.Lost what a new object would lack, whenever it plans an update.

// refuseLoss fails the plan of the create, which also covers a new name, and -replace.
func refuseLoss(c *steadytf.Call[*clients], advice string) error {
	lost := storedNotes(c).Lost
	if c.Prior != nil || len(lost) == 0 {
		return nil
	}
	return fmt.Errorf("the replacement would lack what the existing object has: %s.\n\n%s", strings.Join(lost, ", "), advice)
}

// refreshedObject is what a read has left in the state.
type refreshedObject struct {
	state   steadytf.Attributes
	private json.RawMessage
}

// withTaintCheck makes refuseLoss cover a tainted object too. Terraform reads that, and then plans
// only a create, with no notes. So the create looks for the read by the object's id, and plans the
// update itself. id must work on a configuration, and on a state.
func withTaintCheck(own steadytf.Resource[*clients], id func(steadytf.Attributes) string) steadytf.Resource[*clients] {
	key := func(c *clients, a steadytf.Attributes) string { return own.Name + " " + id(c.gceDefaults.fill(a)) }
	r := own
	r.Read = func(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
		object, err := own.Read(ctx, c)
		if err != nil {
			return nil, err
		}
		state := maps.Clone(c.Attributes)
		maps.Copy(state, object.Attributes)
		c.Client.refreshed.Store(key(c.Client, state), refreshedObject{state: state, private: c.Private})
		return object, nil
	}
	r.Plan = func(ctx context.Context, c *steadytf.Call[*clients]) error {
		read, _ := c.Client.refreshed.LoadAndDelete(key(c.Client, c.Config))
		old, wasRead := read.(refreshedObject)
		if c.Prior != nil || !wasRead {
			return own.Plan(ctx, c)
		}
		config := c.Config.Settle(c.Config) // It is a deep copy, since a plan may fill in its configuration from the state.
		update := &steadytf.Call[*clients]{
			Client: c.Client, Attributes: c.Settle(old.state), Prior: old.state, Config: config,
			Private: old.private, Fields: own.Fields(old.state), Diagnostics: &diag.Diagnostics{},
		}
		if err := own.Plan(ctx, update); err != nil {
			return err
		}
		c.Private = update.Private
		return own.Plan(ctx, c)
	}
	return r
}
