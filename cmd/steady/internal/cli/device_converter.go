package cli

import (
	"context"
	"fmt"

	"github.com/steady-sdk/steady"
)

// deviceConverter is the [converter] for Metal.
type deviceConverter struct {
	*app
	flags   deviceConvertFlags
	goal    goal
	devices []*deviceTarget
	// planned holds the results of the dry run, to which the change is held.
	planned []steady.FleetResult
}

// deviceTarget is a target with what only Metal needs.
type deviceTarget struct {
	*target
	device *steady.Device
	unread bool // It is set if device has only its ID.
}

func newDeviceTarget(d *steady.Device) *deviceTarget {
	return &deviceTarget{target: &target{id: d.ID, name: d.Hostname, from: typeName(d), status: refused}, device: d}
}

// keepIfRead keeps a device that was read, as opposed to one that has only its ID.
func (t *deviceTarget) keepIfRead(d *steady.Device) {
	if d != nil && d.State != "" {
		t.device, t.id, t.name = d, d.ID, d.Hostname
	}
}

func (c *deviceConverter) plan(ctx context.Context, finished func(*target)) error {
	if first := c.devices[0]; first.unread {
		if err := reachable(c.client.Devices.Get(ctx, first.id, nil)); err != nil {
			return err
		}
	}
	var found []*target
	for _, t := range c.devices {
		if t.err == nil {
			found = append(found, t.target)
		} else {
			finished(t.target)
		}
	}
	err := c.fleet(ctx, found, steady.FleetOptions{ConvertOptions: steady.ConvertOptions{DryRun: true}}, func(t *deviceTarget, e steady.FleetEvent) {
		if e.Kind != steady.FleetFinished {
			return
		}
		t.keepIfRead(e.Result.Conversion.Device)
		t.from = typeName(t.device)
		c.planned = append(c.planned, e.Result)
		t.setPlan(mapped(e.Result.Conversion.Remaining, c.stepOf(ctx, t)), e.Result.Err)
		finished(t.target)
	})
	if only := c.devices[0]; len(c.devices) == 1 && only.err != nil && isHostname(only.id) {
		only.err = fmt.Errorf("device %s: %w", only.id, c.withProjectHint(only.id, only.err))
	}
	return err
}

func (c *deviceConverter) apply(ctx context.Context, todo []*target, onStep func(step), finished func(*target, result)) error {
	options := steady.FleetOptions{MaxFailures: c.flags.maxFailures, Approved: c.planned}
	return c.fleet(ctx, todo, options, func(t *deviceTarget, e steady.FleetEvent) {
		if e.Kind == steady.FleetStep {
			onStep(c.stepOf(ctx, t)(e.Step))
		}
		if e.Kind == steady.FleetFinished {
			got := e.Result.Conversion
			t.keepIfRead(got.Device)
			c.resumeAfterDoubt(e.Result.Err)
			finished(t.target, newResult(got.Steps, got.InDoubt, got.Remaining, e.Result.Err, c.stepOf(ctx, t)))
		}
	})
}

// fleet adds the goal to the options, plans or converts targets, and reports each through on.
// Its error is one that kept all of them from starting.
func (c *deviceConverter) fleet(ctx context.Context, targets []*target, options steady.FleetOptions, on func(*deviceTarget, steady.FleetEvent)) error {
	byID := map[string]*deviceTarget{}
	for _, t := range c.devices {
		byID[t.id] = t
	}
	options.VLANs, options.NativeVLANs = c.goal.vlans, c.goal.natives
	options.DetachVLANs, options.ReleaseIPs = c.flags.detachVLANs, c.flags.releaseIPs
	options.Concurrency = c.flags.concurrency
	options.OnEvent = func(e steady.FleetEvent) { on(byID[e.DeviceID], e) }
	ids := mapped(targets, func(t *target) string { return t.id })
	results, err := c.client.Devices.ConvertFleet(ctx, ids, c.goal.to, &options)
	if results == nil {
		return err
	}
	return nil
}

// stepOf returns a function that describes a device's steps.
func (c *deviceConverter) stepOf(ctx context.Context, t *deviceTarget) func(steady.Step) step {
	return func(s steady.Step) step {
		text := c.describe(ctx, t.device, s)
		general := s
		general.Addresses = nil
		doc := func(state string) any {
			return struct {
				actionJSON
				steady.Step
			}{actionJSON{text, state}, s}
		}
		return step{text: text, groupText: c.describe(ctx, t.device, general), harmful: s.ReleasesIPs, doc: doc}
	}
}

func (*deviceConverter) targetDoc(t *target, progress targetJSON) any {
	return struct {
		ID       string `json:"id"`
		Hostname string `json:"hostname"`
		targetJSON
	}{t.id, t.name, progress}
}
