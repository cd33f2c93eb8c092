package steadytf

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/steady-sdk/steady/provider/internal/journal"
	"github.com/steady-sdk/steady/provider/internal/lifecycle"
	"github.com/steady-sdk/steady/resilient"
)

// This file makes a create outlive its process. The journal learns the key before the write is sent,
// and the state learns it when the create returns.

// creation is one create of one instance.
type creation[C any] struct {
	Resource[C]
	call  *Call[C]
	entry *journal.Create
	// unsettled says that an earlier run may have made the object, and that looking for it has failed.
	unsettled bool
}

func (r Resource[C]) beginCreate(c *Call[C]) *creation[C] {
	config := c.Config.Settle(nil)
	delete(config, "timeouts")
	dropUnset(map[string]any(config)) // A new release may have more arguments.
	text, _ := json.Marshal(config)   // It holds only decoded JSON.
	return &creation[C]{Resource: r, call: c, entry: journal.OfProcess().Begin(journal.Subject(r.Name, string(text)))}
}

// dropUnset removes the null values from the objects in v.
func dropUnset(v any) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			dropUnset(item)
		}
	case map[string]any:
		maps.DeleteFunc(v, func(_ string, field any) bool { return field == nil })
		for _, field := range v {
			dropUnset(field)
		}
	}
}

// run returns what the state must hold, if anything, even beside an error.
func (x *creation[C]) run(ctx context.Context) (*Object, error) {
	c := x.call
	c.record = record{Since: time.Now()}
	object, err := x.adoptOrCreate(ctx)
	if object == nil {
		return nil, cmp.Or(err, errNoObject)
	}
	if err == nil {
		object, err = x.confirm(ctx, c, resilient.Create, object)
	}
	c.record.ID, c.record.Key = object.Attributes.Text("id"), x.entry.Key
	c.record.noteWrite(err)
	if x.Adopts && c.record.ID != "" {
		warnOfJournal(c, journal.OfProcess().NoteTakeover(x.takeoverSubject(c.record.ID), c.record.Since))
	}
	return object, err
}

// end closes the journal's record. isStored says that Terraform will put the object in its state.
// Otherwise, as after a stop, the record stays for the next run if an object may exist.
func (x *creation[C]) end(object *Object, isStored bool) {
	switch {
	case object == nil && !x.unsettled:
		x.entry.Drop()
	case isStored:
		x.entry.Finish()
	default:
		x.entry.Abandon()
	}
}

func (x *creation[C]) adoptOrCreate(ctx context.Context) (*Object, error) {
	c := x.call
	if x.entry.Key != "" {
		object, err := x.adopt(ctx)
		if object != nil || !lifecycle.IsGone(err) {
			x.unsettled = object == nil
			return object, err
		}
		x.entry.Drop()
	}
	switch {
	case x.Find != nil:
		c.newKey = x.newKey
		return keepKey(x.Create(resilient.WithKeySource(ctx, x.newKey), c))
	case x.Named != nil:
		return x.createNamed(ctx)
	}
	return x.Create(ctx, c)
}

func (x *creation[C]) newKey() string {
	key := journal.RandomKey()
	warnOfJournal(x.call, x.entry.Record(key))
	return key
}

func warnOfJournal[C any](c *Call[C], err error) {
	if err != nil {
		c.Diagnostics.AddWarning("Cannot write to Terraform's data directory",
			"If this run is killed, the next one will not know what it has made. Set TF_DATA_DIR to a folder that can be written to.\n\n"+err.Error())
	}
}

// adopt finds what a run that was killed has made. Nobody knows when that sent its last write, so the doubt starts now.
func (x *creation[C]) adopt(ctx context.Context) (*Object, error) {
	c, key := x.call, x.entry.Key
	known := Attributes{lifecycle.KeyAttribute: key}
	if x.Find == nil {
		known = x.Named(c, key)
	}
	probe := c.readOf(c.Settle(known))
	probe.record = record{WrittenAt: time.Now(), InDoubt: true}
	if x.Find != nil {
		probe.Attributes[lifecycle.KeyAttribute] = resilient.KeyInDoubt(key, time.Now())
	}
	found, err := x.read(ctx, probe)
	if err != nil || found == nil {
		return nil, cmp.Or(err, errNoObject)
	}
	if x.Find != nil {
		known["id"] = probe.Attributes["id"]
	}
	if x.Resume != nil {
		var resumed *Object
		resumed, err = x.Resume(ctx, probe)
		found = cmp.Or(resumed, found)
	}
	c.Private = probe.Private
	return found.with(known), err
}

// createNamed records the create only if the name is free, since whatever has it afterwards will be taken for ours.
func (x *creation[C]) createNamed(ctx context.Context) (*Object, error) {
	c := x.call
	key := journal.RandomKey()
	known := x.Named(c, key)
	maps.Copy(c.Attributes, known)
	_, err := x.Read(ctx, c.readOf(c.Settle(nil)))
	if err == nil {
		c.NameTaken = true
		return x.Create(ctx, c) // It knows whether to refuse, or to take the object over.
	}
	if !lifecycle.IsGone(err) {
		return nil, err
	}
	warnOfJournal(c, x.entry.Record(key))
	object, err := x.Create(ctx, c)
	mayExist := mayLandLater(err) || errors.Is(err, resilient.ErrNotConverged)
	if object == nil && mayExist && !errors.Is(err, resilient.ErrConflict) {
		return &Object{Attributes: known}, err
	}
	return object, err
}

// mayLandLater reports whether a write that has ended with err may still take effect.
func mayLandLater(err error) bool {
	return errors.Is(err, resilient.ErrOutcomeUnknown) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// with returns a copy of o that has these attributes where it has none of its own.
func (o *Object) with(a Attributes) *Object {
	merged := Attributes{}
	maps.Copy(merged, a)
	for name, v := range o.Attributes {
		if v != nil || merged[name] == nil {
			merged[name] = v
		}
	}
	return &Object{Document: o.Document, Attributes: merged}
}

func (r Resource[C]) takeoverSubject(id string) string {
	return journal.Subject(r.Name, strings.ToLower(id))
}

// remove calls Delete, unless the instance that replaces this one has taken its object over.
func (r Resource[C]) remove(ctx context.Context, c *Call[C]) error {
	journal.OfProcess().Forget(c.record.Key)
	if r.Adopts && journal.OfProcess().Release(r.takeoverSubject(c.Text("id")), c.record.Since) {
		return nil
	}
	err := r.resolveDoubt(ctx, c)
	if err == nil {
		err = r.Delete(ctx, c)
	}
	if lifecycle.IsGone(err) {
		return nil
	}
	return err
}
