package ironic

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/api"
	"github.com/steady-sdk/steady/ironic/internal/plan"
)

// SyncOptions are for [NodeService.Sync].
type SyncOptions struct {
	// FleetOptions may not state a goal. Their ManagementNetwork is for the nodes whose layouts name none.
	FleetOptions
	// Partial changes the nodes that can be planned, although others cannot.
	Partial bool
}

// SyncResult is what [NodeService.Sync] has done, or would do.
type SyncResult struct {
	// Nodes has a result for each of the rack's nodes, in order.
	Nodes []FleetResult
	// Omitted are the nodes that the login sees and the rack does not list. They are left alone.
	Omitted []*NodeSummary
}

// Sync makes the links of the rack's nodes as the rack has them. It plans all the nodes from one bulk reading,
// and changes nothing if any of them cannot be planned. It then goes on as [NodeService.ConvertFleet] does.
// With DryRun, a node differs from the rack if its Conversion has Remaining steps.
//
// The result is nil if the rack is invalid, or the cloud cannot be read.
func (s *NodeService) Sync(ctx context.Context, rack *Rack, o *SyncOptions) (*SyncResult, error) {
	options := *cmp.Or(o, &SyncOptions{})
	request, invalid := options.requestWithoutGoal(plan.Sync)
	if err := cmp.Or(invalid, options.validateLimits(), rack.Validate()); err != nil {
		return nil, err
	}
	f := &fleet{options: options.FleetOptions}
	for _, node := range rack.Nodes {
		f.add(node.ref(), node.request(request))
	}
	if err := f.connect(ctx, s.session); err != nil {
		return nil, err
	}
	listed, err := rest.Collect(f.view.Nodes(ctx, nil))
	if err != nil {
		return nil, err
	}
	if err := rack.checkNames(newNodeIndex(listed)); err != nil {
		return nil, err
	}
	if err := f.read(ctx, listed); err != nil {
		return nil, err
	}

	planning := f.dryRun()
	result := &SyncResult{}
	result.Nodes, err = planning.run(ctx)
	result.Omitted = omitted(listed, result.Nodes)
	switch {
	case options.DryRun:
		return result, err
	case err != nil && !options.Partial:
		skipPlanned(result.Nodes)
		return result, fmt.Errorf("nothing was changed, because not every node can be planned: %w", err)
	}
	return result, cmp.Or(f.runPlanned(ctx, result.Nodes), err)
}

// checkNames refuses an entry whose name and id are of different nodes, and two entries for one node.
func (r *Rack) checkNames(index nodeIndex) error {
	seen := map[string]bool{}
	for _, layout := range r.Nodes {
		node, isListed := index.find(layout.ref())
		name := strings.TrimSpace(layout.Name)
		switch {
		case !isListed:
		case layout.ID != "" && name != "" && name != node.Name:
			return rest.Invalid("rack", "the node %s is called %q, and not %q", node.ID, node.Name, name)
		case seen[node.ID]:
			return rest.Invalid("rack", "the node %q is listed twice, by name and by id", node.Name)
		}
		seen[node.ID] = true
	}
	return nil
}

func omitted(listed []api.Node, results []FleetResult) []*NodeSummary {
	inRack := map[string]bool{}
	for _, result := range results {
		inRack[result.Node], inRack[result.Conversion.Node.ID] = true, true
	}
	var summaries []*NodeSummary
	for _, node := range listed {
		if !inRack[node.ID] && (node.Name == "" || !inRack[node.Name]) {
			summaries = append(summaries, new(newSummary(node)))
		}
	}
	return summaries
}

func skipPlanned(results []FleetResult) {
	for i := range results {
		if results[i].Err == nil && len(results[i].Conversion.Remaining) > 0 {
			results[i].Err = fmt.Errorf("%w: another node cannot be planned", steady.ErrSkipped)
		}
	}
}

// dryRun returns the fleet that only plans this one's nodes. It tells of its progress only if the caller wants no more than that.
func (f *fleet) dryRun() *fleet {
	planning := *f
	if !f.options.DryRun {
		planning.options.DryRun, planning.options.MaxFailures, planning.options.OnEvent = true, NoFailureLimit, nil
	}
	return &planning
}

// runPlanned changes the nodes whose dry runs have succeeded, and puts their results in place of those.
func (f *fleet) runPlanned(ctx context.Context, results []FleetResult) error {
	var positions []int
	changing := *f
	changing.members = nil
	for i, m := range f.members {
		if results[i].Err == nil {
			m.snapshot = results[i].Conversion.snapshot
			changing.members, positions = append(changing.members, m), append(positions, i)
		}
	}
	changed, err := changing.run(ctx)
	for i, position := range positions {
		results[position] = changed[i]
	}
	return err
}
