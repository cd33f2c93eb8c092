package ironic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/api"
	"github.com/steady-sdk/steady/ironic/internal/plan"
	"github.com/steady-sdk/steady/resilient"
)

// maxApprovals is how many plans in a row may be out of date by the time they are approved.
const maxApprovals = 3

// conversion is the state of one change of one node.
type conversion struct {
	view    *api.View
	options ConvertOptions
	request plan.Request
	// allowed is the fleet's, or nil.
	allowed map[string][]plan.Step
	// admit is called before the first write, if there is any to make.
	admit  func() error
	result *Conversion

	snapshot  *api.Snapshot // It is the last reading that was planned from.
	lease     *api.Lease
	approved  []plan.Step
	approvals int
	// isInPlace is set if the plan that is carried out moves no link.
	isInPlace bool
	// foundUnfinished is set if the node was half converted when the call began.
	foundUnfinished bool
	// mayStillLand is set if a write has failed, and may yet take effect.
	mayStillLand bool
}

// change carries out a request on one node, unless invalid is an error.
func (s *NodeService) change(ctx context.Context, node string, request plan.Request, o *ConvertOptions, invalid error) (*Conversion, error) {
	node = strings.TrimSpace(node)
	c := &conversion{options: *cmp.Or(o, &ConvertOptions{}), request: request, result: notStarted(node), admit: func() error { return nil }}
	if err := cmp.Or(invalid, rest.CheckID("node", node)); err != nil {
		return c.result, err
	}
	cloud, err := s.session.connect(ctx)
	if err != nil {
		return c.result, err
	}
	c.view = cloud.NewView()
	return c.result, c.run(ctx, node, nil)
}

// scopeFor returns what has to be read of a node to plan the request.
func scopeFor(r plan.Request) api.Scope {
	scope := api.Scope{Trunks: true}
	for _, vlan := range r.LaidOutVLANs() {
		if vlan.Port != "" {
			scope.Ports = append(scope.Ports, vlan.Port)
		}
	}
	return scope
}

// run starts from an earlier reading of the node, if that is usable. It may be nil.
func (c *conversion) run(ctx context.Context, nameOrID string, snapshot *api.Snapshot) (err error) {
	if !c.view.IsUsable(snapshot, scopeFor(c.request)) {
		snapshot, err = c.view.ObserveIdle(ctx, nameOrID, scopeFor(c.request))
		if err != nil {
			return err
		}
	}
	c.noteNode(snapshot)
	c.request.Matches, err = c.view.MatchNetworks(ctx, networksOf(c.request))
	if err != nil {
		return err
	}
	if c.options.DryRun {
		return c.dryRun(ctx)
	}

	unlock, err := c.view.Lock(ctx, snapshot.Node.ID)
	if err != nil {
		return err
	}
	defer unlock()
	steps, err := c.planAllowed(ctx)
	if err != nil {
		return err
	}
	if len(steps) == 0 {
		return c.verify(ctx)
	}
	c.foundUnfinished = c.snapshot.HasLease() || len(c.result.Node.Problems) > 0
	if err := c.approve(steps); err != nil {
		return err
	}
	if err := c.admit(); err != nil {
		return err
	}
	return c.runUnderLease(ctx, steps)
}

func (c *conversion) dryRun(ctx context.Context) error {
	steps, err := c.planWhenFree(ctx)
	if err != nil {
		return err
	}
	after := *c.snapshot
	after.State = after.State.After(steps)
	c.result.Planned = c.nodeOf(&after)
	c.result.view, c.result.snapshot, c.result.steps = c.view, c.snapshot, steps
	return nil
}

func (c *conversion) runUnderLease(ctx context.Context, steps []plan.Step) error {
	defer func() {
		switch {
		case c.lease == nil:
		case c.mayStillLand:
			c.lease.Abandon()
		default:
			c.lease.Release(ctx)
		}
	}()
	for range api.MaxRaces {
		err := c.takeLease(ctx, steps)
		if err == nil && len(steps) == 0 {
			return c.verify(ctx)
		}
		if err == nil {
			return c.carryOut(ctx, steps)
		}
		if !errors.Is(err, api.ErrRaceLost) {
			return err
		}
		steps, err = c.planAgain(ctx)
		if err != nil {
			return err
		}
	}
	return api.ErrAlwaysSecond
}

// takeLease returns nil once the call holds the node, and the node is still as the steps were
// planned for. It returns [api.ErrRaceLost] if the node has to be read again first.
func (c *conversion) takeLease(ctx context.Context, steps []plan.Step) (err error) {
	switch {
	case c.lease != nil:
		return c.lease.HoldTrunks(ctx, c.snapshot, steps)
	case len(steps) == 0:
		return nil
	case !c.snapshot.CanHoldInPlace(steps):
		c.lease, err = c.view.Acquire(ctx, c.snapshot.Node.ID, cmp.Or(networkOf(steps), c.view.SomeNetwork()))
		return cmp.Or(err, api.ErrRaceLost) // A port does not show what has happened since the reading.
	case !c.view.IsUsable(c.snapshot, scopeFor(c.request)):
		return api.ErrRaceLost
	}
	c.lease, err = c.view.HoldInPlace(ctx, c.snapshot)
	return err
}

// networkOf returns a network that the plan uses anyway, or "".
func networkOf(steps []plan.Step) string {
	network := ""
	for _, step := range steps {
		network = cmp.Or(network, step.Network.ID)
	}
	return network
}

func (c *conversion) readAgain(ctx context.Context) error {
	snapshot, err := c.view.ObserveIdle(ctx, c.snapshot.Node.ID, scopeFor(c.request))
	if err == nil {
		c.noteNode(snapshot)
	}
	return err
}

// planWhenFree waits for another call that is converting the node, since a plan or a refusal would be about a passing state.
func (c *conversion) planWhenFree(ctx context.Context) ([]plan.Step, error) {
	for {
		isCurrent, err := c.view.AwaitOthers(ctx, c.snapshot, c.lease)
		if err != nil {
			return nil, err
		}
		if isCurrent {
			break
		}
		if err := c.readAgain(ctx); err != nil {
			return nil, err
		}
	}
	steps, err := c.plan(c.snapshot, c.request)
	if err == nil {
		err = c.view.CheckAddresses(ctx, steps)
	}
	if err != nil {
		c.result.Remaining = nil
		return nil, err
	}
	if len(steps) == 0 && c.lease == nil && c.snapshot.HasLease() {
		steps = []plan.Step{{Kind: plan.EndLease}}
		c.result.Remaining = newSteps(steps)
	}
	return steps, nil
}

// planAllowed refuses a plan that goes beyond the one in [FleetOptions.Approved].
func (c *conversion) planAllowed(ctx context.Context) ([]plan.Step, error) {
	steps, err := c.planWhenFree(ctx)
	if err != nil || c.allowed == nil {
		return steps, err
	}
	return steps, plan.CheckApproved(c.allowed[c.snapshot.Node.ID], steps)
}

// planAgain reads the node again. A plan that has grown since its approval is shown again.
func (c *conversion) planAgain(ctx context.Context) ([]plan.Step, error) {
	for {
		if err := c.readAgain(ctx); err != nil {
			return nil, err
		}
		steps, err := c.planAllowed(ctx)
		switch {
		case err != nil || c.options.Approve == nil || plan.CheckApproved(c.approved, steps) == nil:
			return steps, err
		case c.approvals > maxApprovals:
			return nil, fmt.Errorf("%w: the node changed while each of %d plans was being approved", resilient.ErrConflict, c.approvals)
		}
		if err := c.approve(steps); err != nil {
			return nil, err
		}
	}
}

func (c *conversion) approve(steps []plan.Step) error {
	if c.options.Approve == nil || len(steps) == 0 {
		return nil
	}
	c.approved = steps
	c.approvals++
	return c.options.Approve(c.result.Node, newSteps(steps))
}

// plan also brings the result up to date with the snapshot.
func (c *conversion) plan(snapshot *api.Snapshot, request plan.Request) ([]plan.Step, error) {
	c.noteNode(snapshot)
	c.result.Remaining = nil
	if err := checkSupported(snapshot); err != nil {
		return nil, err
	}
	needsOperator := cmp.Or(snapshot.Rights(), snapshot.CheckLock())
	isBlind := snapshot.Rights() != nil && !snapshot.IsTenants()
	if needsOperator != nil && (request.Action == plan.Convert || isBlind) {
		return nil, needsOperator
	}
	request.PortMatches = snapshot.PortMatches
	steps, err := plan.Plan(snapshot.State, request)
	if needsOperator != nil && slices.ContainsFunc(steps, func(step plan.Step) bool { return !step.Kind.IsInNeutron() }) {
		return nil, needsOperator
	}
	c.result.Remaining = newSteps(steps)
	return steps, err
}

func (c *conversion) noteNode(snapshot *api.Snapshot) {
	c.snapshot, c.result.Node = snapshot, c.nodeOf(snapshot)
}

func (c *conversion) nodeOf(snapshot *api.Snapshot) *Node {
	management, _ := c.request.ManagementNetworkOf(snapshot.State) // The planner reports its error.
	return newNode(snapshot, management)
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
	case max(len(snapshot.State.Ports), len(snapshot.State.Groups)) > plan.MaxLinks:
		return rest.Invalid("node", "it has more than %d ports or groups", plan.MaxLinks)
	}
	return nil
}
