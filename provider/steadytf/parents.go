package steadytf

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/steady-sdk/steady/drift"
)

// This file plans and applies a change of a Resource's Parents.

// goingAway holds the ids of the objects whose dependents this process has planned to replace.
// Terraform plans an object before those that refer to it.
var goingAway sync.Map

// ReplaceDependents is for Plan. It says that the resources which name this object among
// their Parents, by a value that is now unknown, must go before it changes, and be made again.
func (c *Call[C]) ReplaceDependents() { noteGoingAway(c.Prior.Text("id")) }

func noteGoingAway(id string) {
	if id != "" {
		goingAway.Store(strings.ToLower(id), true)
	}
}

func (r Resource[C]) hasParentGoingAway(prior Attributes) bool {
	return slices.ContainsFunc(r.Parents, func(name string) bool {
		_, found := goingAway.Load(strings.ToLower(prior.Text(name)))
		return found
	})
}

// changedParents names the parents in a plan that are, or may be, other than before.
// Where the configuration only spells one in another way, the rules or Plan have kept its prior value.
func (r Resource[C]) changedParents(c *Call[C], planned Attributes) []string {
	return slices.DeleteFunc(slices.Clone(r.Parents), func(name string) bool {
		isLeftOpen := c.Config[name] == nil && !Known(planned[name])
		return isLeftOpen || reflect.DeepEqual(planned[name], c.Prior[name])
	})
}

// planParents plans a replacement for another parent, and an update for one that is not known yet.
func (r Resource[C]) planParents(c *Call[C], p *proposal) {
	p.replacing = slices.DeleteFunc(p.replacing, func(name string) bool { return slices.Contains(r.Parents, name) })
	changed := r.changedParents(c, p.planned)
	if len(changed) == 0 {
		return
	}
	isCertain := slices.ContainsFunc(changed, func(name string) bool { return Known(p.planned[name]) })
	// Terraform plans again during the apply, with no read before it, and then allows no replacement
	// in place of an update. So only a plan that follows a read is sure to be the first.
	isFirstPlan := c.Refreshed
	replaces := len(p.replacing) > 0
	if isCertain {
		replaces = replaces || isFirstPlan
	} else {
		replaces = replaces || r.hasParentGoingAway(c.Prior)
	}

	switch {
	case replaces:
		p.replacing = append(p.replacing, changed...)
	case r.Movable:
		r.planAsNew(c, p)
	case isCertain:
		c.Diagnostics.AddWarning("The "+r.Name+" must be replaced", strings.Join(changed, " and ")+
			" has changed. If the plan showed an update because it was not known yet, the apply stops here with the "+r.Name+" unchanged. Run it again.")
		p.replacing = append(p.replacing, changed...)
	}
}

// planAsNew makes unknown what the server may choose anew if the object moves.
func (r Resource[C]) planAsNew(c *Call[C], p *proposal) {
	for name, attribute := range r.Schema.Attributes {
		if isLeftToServer(c, name, attribute) && !slices.Contains(p.ruledOut, name) {
			p.planned[name] = drift.Unknown
		}
	}
}

// move makes the object under its new parents, and then deletes the old one. If it
// fails, the state keeps the old one, and the journal lets the next create adopt the new.
func (r Resource[C]) move(ctx context.Context, c *Call[C]) (*Object, error) {
	old := c.readOf(c.Prior)
	fresh := *c
	fresh.Prior, fresh.Private = nil, nil
	fresh.Fields = r.Fields(fresh.Attributes)
	creation := r.beginCreate(&fresh)
	object, err := creation.run(ctx)
	if err == nil {
		err = r.remove(ctx, old)
	}
	creation.end(object, err == nil)
	if err != nil {
		return nil, err
	}
	*c = fresh
	return object, nil
}
