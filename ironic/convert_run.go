package ironic

import (
	"cmp"
	"context"
	"fmt"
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
	admit   func() error
	nodeID  string
	result  *Conversion

	snapshot *api.Snapshot // It is the last reading that was planned from.
	lease    *api.Lease
	// foundUnfinished is set if the node was half converted when the call began.
	foundUnfinished bool
	// mayStillLand is set if a write has failed, and may yet take effect.
	mayStillLand bool
}

func (c *conversion) run(ctx context.Context, nameOrID string) error {
	node, err := c.cloud.FindNode(ctx, nameOrID)
	if err != nil {
		return err
	}
	c.nodeID = node.ID
	c.result.Node.NodeSummary = newSummary(node)
	someNetwork, err := c.cloud.CheckOperator(ctx)
	if err != nil {
		return err
	}
	c.request.Matches, err = c.cloud.MatchNetworks(ctx, networksOf(c.request))
	if err != nil {
		return err
	}
	if c.options.DryRun {
		_, err := c.firstPlan(ctx)
		return err
	}

	unlock, err := c.cloud.Lock(ctx, c.nodeID)
	if err != nil {
		return err
	}
	defer unlock()
	steps, err := c.firstPlan(ctx)
	if err != nil {
		return err
	}
	if len(steps) == 0 && !c.snapshot.HasLease { // Taking the lease also removes one that has ended.
		return c.verify(ctx)
	}
	c.foundUnfinished = c.snapshot.HasLease || len(c.result.Node.Problems) > 0
	if err := c.approve(steps); err != nil {
		return err
	}
	if err := c.admit(); err != nil {
		return err
	}
	return c.runUnderLease(ctx, steps, cmp.Or(networkOf(steps), someNetwork))
}

// networkOf returns a network that the plan uses anyway, or "".
func networkOf(steps []plan.Step) string {
	network := ""
	for _, step := range steps {
		network = cmp.Or(network, step.Network.ID)
	}
	return network
}

func (c *conversion) runUnderLease(ctx context.Context, approved []plan.Step, leaseNetwork string) (err error) {
	c.lease, err = c.cloud.Acquire(ctx, c.nodeID, leaseNetwork)
	if err != nil {
		return err
	}
	defer func() {
		if c.mayStillLand {
			c.lease.Abandon()
			return
		}
		c.lease.Release(ctx)
	}()
	steps, err := c.currentPlan(ctx, approved)
	if err != nil {
		return err
	}
	if len(steps) == 0 {
		return c.verify(ctx)
	}
	return c.carryOut(ctx, steps)
}

// firstPlan waits for another call that is converting the node, since a plan or a refusal would be about a passing state.
func (c *conversion) firstPlan(ctx context.Context) ([]plan.Step, error) {
	for {
		snapshot, err := c.cloud.ObserveIdle(ctx, c.nodeID)
		if err != nil {
			return nil, err
		}
		waited := false
		if snapshot.HasLease {
			waited, err = c.cloud.AwaitLease(ctx, c.nodeID)
		}
		if err != nil {
			return nil, err
		}
		if !waited {
			return c.plan(snapshot, c.request)
		}
	}
}

// currentPlan reads the node again under the lease. A plan that has grown since its approval is shown again.
func (c *conversion) currentPlan(ctx context.Context, approved []plan.Step) ([]plan.Step, error) {
	for range maxApprovals {
		snapshot, err := c.cloud.ObserveIdle(ctx, c.nodeID)
		if err != nil {
			return nil, err
		}
		steps, err := c.plan(snapshot, c.request)
		if err != nil || c.options.Approve == nil || isWithin(steps, approved) {
			return steps, err
		}
		if err := c.approve(steps); err != nil {
			return nil, err
		}
		approved = steps
	}
	return nil, fmt.Errorf("%w: the node changed while each of %d plans was being approved", resilient.ErrConflict, maxApprovals)
}

func isWithin(steps, approved []plan.Step) bool {
	return !slices.ContainsFunc(steps, func(step plan.Step) bool {
		return !slices.ContainsFunc(approved, func(other plan.Step) bool { return other.Port == step.Port && other.String() == step.String() })
	})
}

func (c *conversion) approve(steps []plan.Step) error {
	if c.options.Approve == nil || len(steps) == 0 {
		return nil
	}
	return c.options.Approve(c.result.Node, newSteps(steps))
}

// plan also brings the result up to date with the snapshot.
func (c *conversion) plan(snapshot *api.Snapshot, request plan.Request) ([]plan.Step, error) {
	c.noteNode(snapshot)
	c.result.Remaining = nil
	if err := cmp.Or(checkSupported(snapshot), snapshot.CheckBindings(), snapshot.CheckLock()); err != nil {
		return nil, err
	}
	steps, err := plan.Plan(snapshot.State, request)
	c.result.Remaining = newSteps(steps)
	return steps, err
}

func (c *conversion) noteNode(snapshot *api.Snapshot) {
	management, _ := c.request.ManagementNetworkOf(snapshot.State) // The planner reports its error.
	c.snapshot, c.result.Node = snapshot, newNode(snapshot, management)
}

// checkSupported refuses a node on which an attach would succeed and bind nothing that can be seen.
func checkSupported(snapshot *api.Snapshot) error {
	switch node := snapshot.Node; {
	case node.NetworkInterface != "neutron":
		return rest.Invalid("node", "its network interface is %q, and only \"neutron\" sets up a switch", node.NetworkInterface)
	case node.ProvisionState != "active" && !node.IsUndeployed():
		return rest.Invalid("node", "it is %q, and Ironic binds ports only on an active node", node.ProvisionState)
	case snapshot.SmartNIC != "":
		return rest.Invalid("node", "its port %q is a smart NIC, which is bound by an agent of its own and not through a switch", snapshot.SmartNIC)
	}
	return nil
}
