package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/steady-sdk/steady"
)

// deviceConverter is the [converter] for Metal.
type deviceConverter struct {
	*app
	flags   deviceConvertFlags
	goal    goal
	devices []*deviceTarget
}

// deviceTarget is a target with what only Metal needs.
type deviceTarget struct {
	*target
	device  *steady.Device
	unread  bool // It is set if device has only its ID.
	options steady.ConvertOptions
	shown   []steady.Step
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
	c.locate(ctx)
	var resolved []*deviceTarget
	for _, t := range c.devices {
		if t.err == nil {
			t.err = c.resolve(ctx, t)
		}
		if t.err == nil {
			resolved = append(resolved, t)
		} else {
			finished(t.target)
		}
	}
	err := c.fleet(ctx, resolved, true, func(t *deviceTarget, e steady.FleetEvent) {
		if e.Kind != steady.FleetFinished {
			return
		}
		t.keepIfRead(e.Result.Conversion.Device)
		t.from, t.shown = typeName(t.device), e.Result.Conversion.Remaining
		t.setPlan(mapped(t.shown, c.stepOf(ctx, t)), e.Result.Err)
		finished(t.target)
	})
	if only := c.devices[0]; len(c.devices) == 1 && only.err != nil && isHostname(only.id) {
		only.err = fmt.Errorf("device %s: %w", only.id, c.withProjectHint(only.id, only.err))
	}
	return err
}

// locate reads the devices whose project and metro are needed to look up a VLAN's number.
func (c *deviceConverter) locate(ctx context.Context) {
	typed := slices.Collect(maps.Values(c.goal.natives))
	for _, vlans := range c.goal.vlans {
		typed = append(typed, vlans...)
	}
	if !slices.ContainsFunc(typed, isNumber) {
		return
	}
	var reads errgroup.Group
	reads.SetLimit(c.flags.concurrency)
	for _, t := range c.devices {
		if !t.unread {
			continue
		}
		reads.Go(func() error {
			d, _, err := c.client.Devices.Get(ctx, t.id, nil)
			if errors.Is(err, steady.ErrNotFound) { // A new device can be slow to show.
				d, err = c.client.Devices.GetConsistent(ctx, t.id, nil)
			}
			t.keepIfRead(d)
			t.from, t.err = typeName(t.device), err
			return nil
		})
	}
	_ = reads.Wait() // Each target has its own error.
}

// resolve sets a target's options, with VLANs by id.
func (c *deviceConverter) resolve(ctx context.Context, t *deviceTarget) error {
	t.options = steady.ConvertOptions{
		VLANs: map[string][]string{}, NativeVLANs: map[string]string{}, DetachVLANs: c.flags.detachVLANs, ReleaseIPs: c.flags.releaseIPs,
	}
	for port, vlans := range c.goal.vlans {
		t.options.VLANs[port] = []string{}
		for _, vlan := range vlans {
			id, err := c.vlanID(ctx, t.device, vlan)
			if err != nil {
				return err
			}
			t.options.VLANs[port] = append(t.options.VLANs[port], id)
		}
	}
	for port, vlan := range c.goal.natives {
		id, err := c.vlanID(ctx, t.device, vlan)
		if err != nil {
			return err
		}
		t.options.NativeVLANs[port] = id
	}
	return nil
}

func (c *deviceConverter) apply(ctx context.Context, todo []*target, onStep func(step), finished func(*target, result)) error {
	byTarget := map[*target]*deviceTarget{}
	for _, t := range c.devices {
		byTarget[t.target] = t
	}
	devices := mapped(todo, func(t *target) *deviceTarget { return byTarget[t] })
	return c.fleet(ctx, devices, false, func(t *deviceTarget, e steady.FleetEvent) {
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

// fleet plans or converts targets, and reports each through on. A fleet shares its
// options, and a VLAN's number is another id in each metro, so it may take several.
func (c *deviceConverter) fleet(ctx context.Context, targets []*deviceTarget, dryRun bool, on func(*deviceTarget, steady.FleetEvent)) error {
	var order []string
	groups, byID := map[string][]*deviceTarget{}, map[string]*deviceTarget{}
	for _, t := range targets {
		key := fmt.Sprint(t.options.VLANs, t.options.NativeVLANs)
		if groups[key] == nil {
			order = append(order, key)
		}
		groups[key] = append(groups[key], t)
		byID[strings.ToLower(t.id)] = t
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
			shown := cmp.Or(byID[strings.ToLower(d.ID)], &deviceTarget{}).shown
			return checkShown(impliedEffects(shown), stepEffects(plan))
		}
		if !dryRun && c.flags.maxFailures > 0 {
			options.MaxFailures = c.flags.maxFailures - failures
			if options.MaxFailures <= 0 {
				break
			}
		}
		ids := mapped(groups[key], func(t *deviceTarget) string { return t.id })
		if results, err := c.client.Devices.ConvertFleet(ctx, ids, c.goal.to, options); results == nil {
			return err
		}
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
