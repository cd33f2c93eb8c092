package ironic

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/api"
	"github.com/steady-sdk/steady/ironic/internal/plan"
	"github.com/steady-sdk/steady/resilient"
)

// maxApprovals is how many plans in a row may be out of date by the time they are approved.
const maxApprovals = 3

// conversion is the state of one call of [NodeService.ConvertNetworkType].
type conversion struct {
	cloud   *api.Cloud
	options ConvertOptions
	request plan.Request
	nodeID  string
	result  *Conversion
}

func (c *conversion) run(ctx context.Context, nameOrID string) error {
	node, err := c.cloud.FindNode(ctx, nameOrID)
	if err != nil {
		return err
	}
	c.nodeID = node.ID
	c.result.Node.NodeSummary = newSummary(node)
	if err := c.cloud.CheckOperator(ctx); err != nil {
		return err
	}
	c.request.Matches, err = c.cloud.MatchNetworks(ctx, networksOf(c.request))
	if err != nil {
		return err
	}
	if c.options.DryRun {
		_, err := c.observeAndPlan(ctx)
		return err
	}

	unlock, err := c.cloud.Lock(ctx, c.nodeID)
	if err != nil {
		return err
	}
	defer unlock()
	steps, err := c.approvedPlan(ctx)
	if err != nil || len(steps) == 0 {
		return err
	}
	if err := c.carryOut(ctx, steps); err != nil {
		return err
	}
	return c.confirm(ctx)
}

func (c *conversion) observeAndPlan(ctx context.Context) ([]plan.Step, error) {
	snapshot, err := c.cloud.ObserveIdle(ctx, c.nodeID)
	if err != nil {
		return nil, err
	}
	return c.plan(snapshot)
}

// plan also brings the result up to date with the snapshot.
func (c *conversion) plan(snapshot *api.Snapshot) ([]plan.Step, error) {
	management, _ := c.request.ManagementNetworkOf(snapshot.State) // The planner reports its error.
	c.result.Node, c.result.Remaining = newNode(snapshot, management), nil
	if err := checkConvertible(snapshot); err != nil {
		return nil, err
	}
	steps, err := plan.Plan(snapshot.State, c.request)
	c.result.Remaining = newSteps(steps)
	return steps, err
}

// checkConvertible refuses a node on which an attach would succeed and bind nothing that can be seen.
func checkConvertible(snapshot *api.Snapshot) error {
	switch node := snapshot.Node; {
	case node.NetworkInterface != "neutron":
		return rest.Invalid("node", "its network interface is %q, and only \"neutron\" sets up a switch", node.NetworkInterface)
	case node.ProvisionState != "active":
		return rest.Invalid("node", "it is %q, and Ironic binds ports only on an active node", node.ProvisionState)
	case snapshot.Restricted:
		return api.ErrNotOperator
	}
	return nil
}

// approvedPlan returns a plan that has been approved, and that the node still needs after that pause.
func (c *conversion) approvedPlan(ctx context.Context) ([]plan.Step, error) {
	steps, err := c.observeAndPlan(ctx)
	for approvals := 0; err == nil && len(steps) > 0 && c.options.Approve != nil; approvals++ {
		if approvals == maxApprovals {
			return nil, fmt.Errorf("%w: the node changed while each of %d plans was being approved", resilient.ErrConflict, maxApprovals)
		}
		approved := steps
		if err := c.options.Approve(c.result.Node, newSteps(approved)); err != nil {
			return nil, err
		}
		steps, err = c.observeAndPlan(ctx)
		if reflect.DeepEqual(steps, approved) {
			break
		}
	}
	return steps, err
}

func (c *conversion) carryOut(ctx context.Context, steps []plan.Step) error {
	writer := c.cloud.NewWriter(c.nodeID)
	for i, step := range steps {
		if err := writer.Do(ctx, step); err != nil {
			return c.stop(ctx, writer, steps[i:], err)
		}
		c.result.Remaining = c.result.Remaining[1:]
		c.noteDone(step)
	}
	return nil
}

func (c *conversion) noteDone(step plan.Step) {
	done := newStep(step)
	c.result.Steps = append(c.result.Steps, done)
	if c.options.OnStep != nil {
		c.options.OnStep(done)
	}
}

// stop ends a conversion whose first remaining step has failed. If that step can no longer
// take effect, it turns maintenance off, so that a failure does not leave the node in it.
func (c *conversion) stop(ctx context.Context, writer *api.Writer, remaining []plan.Step, cause error) error {
	failed := newStep(remaining[0])
	err := fmt.Errorf("could not %s: %w", failed, cause)
	if errors.Is(cause, resilient.ErrOutcomeUnknown) || errors.Is(cause, resilient.ErrNotConverged) || ctx.Err() != nil {
		c.result.InDoubt, c.result.Remaining = &failed, newSteps(remaining[1:])
		return err
	}

	indexOf := func(kind plan.Kind) int {
		return slices.IndexFunc(remaining, func(s plan.Step) bool { return s.Kind == kind })
	}
	end := indexOf(plan.EndMaintenance)
	if end <= 0 || indexOf(plan.StartMaintenance) >= 0 {
		return err
	}
	if endErr := writer.Do(ctx, remaining[end]); endErr != nil {
		return fmt.Errorf("%w; the node is still in maintenance: %w", err, endErr)
	}
	c.result.Remaining = slices.Delete(c.result.Remaining, end, end+1)
	c.noteDone(remaining[end])
	return err
}

// confirm reads the whole node again, by other routes than the steps did, until nothing is left to do.
func (c *conversion) confirm(ctx context.Context) error {
	lastSeen := ""
	_, err := c.cloud.WaitFor(ctx, c.nodeID, func(snapshot *api.Snapshot) bool {
		steps, err := c.plan(snapshot)
		if err != nil {
			lastSeen = "a node that cannot be converted: " + err.Error()
		} else if len(steps) > 0 {
			lastSeen = "it is still necessary to " + newStep(steps[0]).String()
		}
		return err == nil && len(steps) == 0
	})
	return rest.DescribeTimeout(err, "the node to read back as "+string(c.request.Type), lastSeen)
}
