package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/steady-sdk/steady"
)

// conversion is one run of "devices convert".
type conversion struct {
	*app
	flags convertFlags
	to    steady.NetworkType
	// vlans and natives are by port, and as they were typed: ids or numbers.
	vlans, natives map[string][]string
	targets        []*target
}

// target is one device of a conversion.
type target struct {
	device  *steady.Device
	unread  bool // device has only its ID
	options steady.ConvertOptions
	status  status
	from    string
	plan    []steady.Step     // as shown
	result  steady.Conversion // of applying it
	err     error
}

func (c *conversion) having(s status) []*target {
	return slices.DeleteFunc(slices.Clone(c.targets), func(t *target) bool { return t.status != s })
}

func (c *conversion) run(ctx context.Context) error {
	if err := c.plan(ctx); err != nil {
		return err
	}
	// Describing the plan reads the VLANs' numbers, so the reports that follow make no request.
	lines := c.planLines(ctx)
	defer c.record(ctx)
	unplanned, todo := c.having(refused), c.having(planned)
	switch {
	case len(c.targets) == 1 && len(unplanned) == 1:
		return unplanned[0].err
	case len(unplanned) > 0 && (!c.flags.partial || len(todo) == 0):
		c.report().Lines(lines...)
		return failure(unplanned, fmt.Sprintf("%d of %d devices cannot be planned", len(unplanned), len(c.targets))+
			when(len(todo) > 0, ": pass --partial to convert the others"))
	case len(todo) == 0 && len(c.targets) == 1:
		return c.nothingToDo("%s is %s", deviceName(c.targets[0].device), c.to)
	case len(todo) == 0:
		return c.nothingToDo("all %d devices are %s", len(c.targets), c.to)
	}
	err := c.confirm(ctx, lines, "Convert "+count(len(todo), "device")+"?", func() error { return c.apply(ctx, todo) })
	if err == nil && len(unplanned) > 0 {
		return failure(unplanned, fmt.Sprintf("%d of %d devices cannot be planned", len(unplanned), len(c.targets)))
	}
	return err
}

// failure exits as the devices failed, if they all failed in one way.
func failure(targets []*target, message string) error {
	var way exit
	for _, t := range targets {
		if t.err == nil || t.status == skipped {
			continue
		}
		if this := exitOf(t.err); way == (exit{}) || way == this {
			way = this
		} else {
			way = exitFailed
		}
	}
	return cmp.Or(way, exitFailed).errorf("%s", message)
}

// plan gives each target a plan or an error.
func (c *conversion) plan(ctx context.Context) error {
	progress := c.report().Progress("Planning", len(c.targets))
	defer progress.Stop()
	if first := c.targets[0]; first.unread {
		if err := reachable(c.client.Devices.Get(ctx, first.device.ID, nil)); err != nil {
			return err
		}
	}
	c.locate(ctx)
	var resolved []*target
	for _, t := range c.targets {
		if t.err == nil {
			t.err = c.resolve(ctx, t)
		}
		if t.err == nil {
			resolved = append(resolved, t)
		} else {
			progress.Add(true)
		}
	}
	err := c.fleet(ctx, resolved, true, func(t *target, e steady.FleetEvent) {
		if e.Kind != steady.FleetFinished {
			return
		}
		progress.Add(e.Result.Err != nil)
		t.saw(e.Result.Conversion.Device)
		if t.from, t.err = typeName(t.device), e.Result.Err; t.err == nil {
			t.plan, t.status = e.Result.Conversion.Remaining, planned
			if len(t.plan) == 0 {
				t.status = unchanged
			}
		}
	})
	return cmp.Or(err, ctx.Err())
}

// saw keeps a device that was read, as opposed to one that has only its ID.
func (t *target) saw(d *steady.Device) {
	if d != nil && d.State != "" {
		t.device = d
	}
}

// locate reads the devices whose project and metro are needed to look up a VLAN's number.
func (c *conversion) locate(ctx context.Context) {
	numbers := false
	for _, ports := range []map[string][]string{c.vlans, c.natives} {
		for _, vlans := range ports {
			numbers = numbers || slices.ContainsFunc(vlans, isNumber)
		}
	}
	var reads errgroup.Group
	reads.SetLimit(c.flags.concurrency)
	for _, t := range c.targets {
		if !numbers || !t.unread {
			continue
		}
		reads.Go(func() error {
			d, _, err := c.client.Devices.Get(ctx, t.device.ID, nil)
			if errors.Is(err, steady.ErrNotFound) { // a new device can be slow to show
				d, err = c.client.Devices.GetConsistent(ctx, t.device.ID, nil)
			}
			t.saw(d)
			t.err = err
			return nil
		})
	}
	_ = reads.Wait() // each target has its own error
}

// resolve sets a target's options, with VLANs by id.
func (c *conversion) resolve(ctx context.Context, t *target) (err error) {
	ids := func(vlans []string) []string {
		return mapped(vlans, func(vlan string) string {
			id, failed := c.vlanID(ctx, t.device, vlan)
			err = cmp.Or(err, failed)
			return id
		})
	}
	t.options = steady.ConvertOptions{
		VLANs: map[string][]string{}, NativeVLANs: map[string]string{}, DetachVLANs: c.flags.detachVLANs, ReleaseIPs: c.flags.releaseIPs,
	}
	for port, vlans := range c.vlans {
		t.options.VLANs[port] = ids(vlans)
	}
	for port, vlans := range c.natives {
		t.options.NativeVLANs[port] = cmp.Or(ids(vlans)...)
	}
	return err
}

// fleet plans or converts targets, and reports each through on. A fleet shares its
// options, and a VLAN's number is another id in each metro, so it may take several.
func (c *conversion) fleet(ctx context.Context, targets []*target, dryRun bool, on func(*target, steady.FleetEvent)) error {
	var order []string
	groups, byID := map[string][]*target{}, map[string]*target{}
	for _, t := range targets {
		key := fmt.Sprint(t.options.VLANs, t.options.NativeVLANs)
		if groups[key] == nil {
			order = append(order, key)
		}
		groups[key], byID[strings.ToLower(t.device.ID)] = append(groups[key], t), t
	}
	failures := 0
	for _, key := range order {
		options := &steady.FleetOptions{ConvertOptions: groups[key][0].options, Concurrency: c.flags.concurrency}
		options.DryRun = dryRun
		options.OnEvent = func(e steady.FleetEvent) {
			if e.Result.Err != nil {
				failures++
			}
			on(byID[strings.ToLower(e.DeviceID)], e)
		}
		options.Approve = func(d *steady.Device, plan []steady.Step) error {
			shown := cmp.Or(byID[strings.ToLower(d.ID)], &target{}).plan
			return checkShown(impliedEffects(shown), stepEffects(plan))
		}
		if !dryRun && c.flags.maxFailures > 0 {
			if options.MaxFailures = c.flags.maxFailures - failures; options.MaxFailures <= 0 {
				break
			}
		}
		ids := mapped(groups[key], func(t *target) string { return t.device.ID })
		if results, err := c.client.Devices.ConvertFleet(ctx, ids, c.to, options); results == nil {
			return err
		}
	}
	return nil
}

func (c *conversion) apply(ctx context.Context, todo []*target) error {
	for _, t := range todo {
		t.status = skipped
	}
	progress := c.report().Progress("Converting", len(todo))
	err := c.fleet(ctx, todo, false, func(t *target, e steady.FleetEvent) {
		switch {
		case e.Kind == steady.FleetStep && len(todo) == 1:
			c.report().Linef("done: %s", c.describe(ctx, t.device, e.Step))
		case e.Kind == steady.FleetFinished && !errors.Is(e.Result.Err, steady.ErrSkipped):
			t.saw(e.Result.Conversion.Device)
			if t.result, t.err, t.status = *e.Result.Conversion, e.Result.Err, applied; t.err != nil {
				t.status = incomplete
			}
			progress.Add(t.err != nil)
			c.report().Lines(c.resultLines(ctx, t)...)
		}
	})
	progress.Stop()
	c.report().Lines(c.summary())
	if left := len(todo) - len(c.having(applied)); err == nil && left > 0 {
		return failure(todo, fmt.Sprintf("%d of %s not converted", left, count(len(todo), "device")))
	}
	return err
}
