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
	to      steady.NetworkType
	options ironic.FleetOptions
	targets []*target
	// shown holds the plans by the node's id.
	shown map[string][]ironic.Step
}

func (c *nodeConverter) plan(ctx context.Context, finished func(*target)) error {
	options := c.options
	options.DryRun, options.MaxFailures = true, ironic.NoFailureLimit
	err := c.fleet(ctx, c.targets, options, func(t *target, e ironic.FleetEvent) {
		if e.Kind != steady.FleetFinished {
			return
		}
		node, plan := e.Result.Conversion.Node, e.Result.Conversion.Remaining
		if node.ID != "" { // From here on a node goes by its id, so that a rename cannot put another in its place.
			t.id, t.name, t.from = node.ID, node.Name, nodeTypeName(node)
			c.shown[node.ID] = plan
		}
		t.setPlan(mapped(plan, nodeStep), e.Result.Err)
		finished(t)
	})
	if err == nil && c.options.Verify != nil && !c.dryRun {
		err = c.verifyUnchanged(ctx)
	}
	if only := c.targets[0]; len(c.targets) == 1 && only.err != nil {
		only.err = fmt.Errorf("node %s: %w", only.label(), only.err)
	}
	return err
}

// verifyUnchanged runs the user's check on the nodes that have nothing to do, since their switch may have missed a change.
func (c *nodeConverter) verifyUnchanged(ctx context.Context) error {
	idle := slices.DeleteFunc(slices.Clone(c.targets), func(t *target) bool { return t.status != unchanged })
	options := c.options
	options.MaxFailures, options.Approve = ironic.NoFailureLimit, c.approve
	return c.fleet(ctx, idle, options, func(t *target, e ironic.FleetEvent) {
		if e.Kind == steady.FleetFinished {
			t.setPlan(nil, e.Result.Err)
		}
	})
}

func (c *nodeConverter) approve(n *ironic.Node, plan []ironic.Step) error {
	return checkShown(nodeEffects(c.shown[n.ID]), nodeEffects(plan))
}

func (c *nodeConverter) apply(ctx context.Context, todo []*target, onStep func(step), finished func(*target, result)) error {
	options := c.options
	options.Approve = c.approve
	stopNotice := context.AfterFunc(ctx, func() {
		c.Stderr.Lines("steady: stopping once every link that was taken down is up again. Another interrupt stops at once.")
	})
	defer stopNotice()
	return c.fleet(ctx, todo, options, func(t *target, e ironic.FleetEvent) {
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
	byID := map[string]*target{}
	for _, t := range targets {
		byID[t.id] = t
	}
	options.OnEvent = func(e ironic.FleetEvent) { on(byID[e.Node], e) }
	results, err := c.ironic.Nodes.ConvertFleet(ctx, mapped(targets, func(t *target) string { return t.id }), c.to, &options)
	if results == nil {
		return err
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

func (*nodeConverter) targetDoc(t *target, progress targetJSON) any {
	return struct {
		ID   string `json:"id"`
		Name string `json:"name"`
		targetJSON
		RolledBack bool `json:"rolled_back,omitempty"`
	}{t.id, t.name, progress, t.result.rolledBack}
}
