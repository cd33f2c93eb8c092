package cli

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic"
)

// nodeConverter is the [converter] for Ironic.
type nodeConverter struct {
	*app
	nodeChange
	targets []*target
	format  ironic.ConfigFormat // It is set by --print-config.

	// planned holds the results of the dry run, to which the change is held.
	planned []ironic.FleetResult
	configs map[string]string // They are by the node's id.
}

func (c *nodeConverter) plan(ctx context.Context, finished func(*target)) error {
	options := c.options
	options.DryRun, options.MaxFailures = true, ironic.NoFailureLimit
	c.configs = map[string]string{}
	err := c.fleet(ctx, c.targets, options, func(t *target, e ironic.FleetEvent) {
		if e.Kind == steady.FleetFinished {
			c.notePlan(ctx, t, e.Result)
			finished(t)
		}
	})
	if err == nil && c.options.Verify != nil && !c.dryRun && !c.check {
		err = c.verifyUnchanged(ctx)
	}
	if only := c.targets[0]; len(c.targets) == 1 && only.err != nil {
		only.err = fmt.Errorf("node %s: %w", only.label(), only.err)
	}
	return err
}

func (c *nodeConverter) notePlan(ctx context.Context, t *target, result ironic.FleetResult) {
	node, plan, err := result.Conversion.Node, result.Conversion.Remaining, result.Err
	c.planned = append(c.planned, result)
	if node.ID != "" { // From here on a node goes by its id, so that a rename cannot put another in its place.
		t.id, t.name, t.from = node.ID, node.Name, nodeTypeName(node)
	}
	if c.check && !result.Conversion.ChangesLinks() {
		plan = nil
	}
	if err == nil && c.format != "" {
		var config []byte
		config, err = c.ironic.Nodes.HostConfig(ctx, result.Conversion.Planned, c.format)
		c.configs[node.ID] = string(config)
	}
	t.setPlan(mapped(plan, nodeStep), err)
}

// verifyUnchanged runs the user's check on the nodes that have nothing to do, since their switch may have missed a change.
func (c *nodeConverter) verifyUnchanged(ctx context.Context) error {
	idle := slices.DeleteFunc(slices.Clone(c.targets), func(t *target) bool { return t.status != unchanged })
	options := c.options
	options.MaxFailures = ironic.NoFailureLimit
	return c.fleet(ctx, idle, options, func(t *target, e ironic.FleetEvent) {
		if e.Kind == steady.FleetFinished {
			t.setPlan(nil, e.Result.Err)
		}
	})
}

func (c *nodeConverter) apply(ctx context.Context, todo []*target, onStep func(step), finished func(*target, result)) error {
	stopNotice := context.AfterFunc(ctx, func() {
		c.Stderr.Lines("steady: stopping once every link that was taken down is up again. Another interrupt stops at once.")
	})
	defer stopNotice()
	return c.fleet(ctx, todo, c.options, func(t *target, e ironic.FleetEvent) {
		if e.Kind == steady.FleetStep {
			onStep(nodeStep(e.Step))
		}
		if e.Kind == steady.FleetFinished {
			got := e.Result.Conversion
			r := newResult(slices.Concat(got.Steps, got.Rollback), got.InDoubt, got.Remaining, e.Result.Err, nodeStep)
			r.rolledBack = got.RolledBack
			finished(t, r)
		}
	})
}

// fleet plans or converts targets, and reports each through on. Its error is one that kept all of them from starting.
func (c *nodeConverter) fleet(ctx context.Context, targets []*target, options ironic.FleetOptions, on func(*target, ironic.FleetEvent)) error {
	if len(targets) == 0 {
		return nil
	}
	unfinished := map[string]*target{}
	for _, t := range targets {
		unfinished[t.id] = t
	}
	options.Approved = c.planned
	options.OnEvent = func(e ironic.FleetEvent) {
		on(unfinished[e.Node], e)
		if e.Kind == steady.FleetFinished {
			delete(unfinished, e.Node)
		}
	}
	results, err := c.fleetCall(ctx, mapped(targets, func(t *target) string { return t.id }), &options)
	if results == nil {
		return err
	}
	for _, result := range results {
		if unfinished[result.Node] != nil { // A sync starts on no node if one can no longer be planned.
			options.OnEvent(ironic.FleetEvent{Kind: steady.FleetFinished, Node: result.Node, Result: result})
		}
	}
	return nil
}

// releasedAddresses matches the end of a step's sentence that differs from node to node.
var releasedAddresses = regexp.MustCompile(`, which releases .*$`)

func nodeStep(s ironic.Step) step {
	doc := func(state string) any {
		return struct {
			ironic.Step
			State string `json:"state"`
		}{s, state}
	}
	general := releasedAddresses.ReplaceAllString(s.Description, ", which releases its addresses")
	note := when(s.OnlyRecorded, " (only recorded)")
	return step{text: s.Description + note, groupText: general + note, harmful: s.DropsLink, onlyRecorded: s.OnlyRecorded, doc: doc}
}

func (c *nodeConverter) targetDoc(t *target, progress targetJSON) any {
	return struct {
		ID   string `json:"id"`
		Name string `json:"name"`
		targetJSON
		RolledBack bool   `json:"rolled_back,omitempty"`
		Config     string `json:"config,omitempty"`
	}{t.id, t.name, progress, t.result.rolledBack, c.configs[t.id]}
}
