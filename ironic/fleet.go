package ironic

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/parallel"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/api"
	"github.com/steady-sdk/steady/ironic/internal/plan"
)

const defaultConcurrency = 8

// NoFailureLimit is the [FleetOptions.MaxFailures] that lets a fleet go on however many nodes fail.
const NoFailureLimit = -1

// FleetOptions are for [NodeService.ConvertFleet], and the other calls that change many nodes.
type FleetOptions struct {
	// ConvertOptions apply to every node. Their Approve, Verify and OnStep are called concurrently.
	ConvertOptions
	// Concurrency is the most nodes that are converted at once. The default is 8, and the limit is 1,024.
	// The fleet changes one node first, and one more at a time for each change that has succeeded.
	Concurrency int
	// MaxFailures stops the fleet from changing more nodes once so many have failed. Those under way
	// are finished, so more can fail. The default is 1, and [NoFailureLimit] in a dry run.
	MaxFailures int
	// OnEvent is told of progress, one event at a time. It holds up the fleet while it runs.
	OnEvent func(FleetEvent)
	// Approved, unless it is nil, takes the results of a dry run, and holds each node to its plan there. A node
	// that would need more fails with [steady.ErrConflict] before any step. One that has no plan there is allowed none.
	// For five minutes after this client's dry run, the nodes that have steps are planned from its readings.
	Approved []FleetResult
}

// FleetEvent is one piece of progress.
type FleetEvent struct {
	Kind   steady.FleetEventKind
	Node   string      // It is the name or id as it was given.
	Step   Step        // It is set for [steady.FleetStep].
	Result FleetResult // It is set for [steady.FleetFinished].
	// Finished counts the nodes that have a result so far, and Failed those of them that failed.
	Finished, Failed, Total int
}

// FleetResult is the outcome for one node.
type FleetResult struct {
	Node       string      // It is the name or id as it was given.
	Conversion *Conversion // It is never nil.
	Err        error       // It matches [steady.ErrSkipped] if the fleet stopped before it changed the node.
}

// ConvertFleet runs [NodeService.ConvertNetworkType] on many nodes. It returns a
// result for each distinct name or id, in the order given, and an error unless all
// succeeded. That error wraps the first failure, but never matches [steady.ErrNotFound].
// Bad input gives no results and makes no request. Four nodes or more are read together, as [NodeService.Inventory] reads them.
//
// It is safe to run again: finished nodes cost no write, and the others resume.
func (s *NodeService) ConvertFleet(ctx context.Context, nodes []string, to steady.NetworkType, o *FleetOptions) ([]FleetResult, error) {
	options := *cmp.Or(o, &FleetOptions{})
	return s.changeFleet(ctx, nodes, options.request(to), options, options.Validate(to))
}

// changeFleet carries out a request on each node, unless invalid is an error.
func (s *NodeService) changeFleet(ctx context.Context, nodes []string, request plan.Request, options FleetOptions, invalid error) ([]FleetResult, error) {
	if err := cmp.Or(options.validateLimits(), invalid); err != nil {
		return nil, err
	}
	f := &fleet{options: options}
	seen := map[string]bool{}
	for _, node := range nodes {
		node = strings.TrimSpace(node)
		if err := rest.CheckID("node", node); err != nil {
			return nil, err
		}
		if !seen[node] {
			seen[node] = true
			f.add(node, request)
		}
	}
	if err := f.connect(ctx, s.session); err != nil {
		return nil, err
	}
	listed, err := f.view.ListFor(ctx, len(f.unread()))
	if err != nil {
		return nil, err
	}
	if err := f.read(ctx, listed); err != nil {
		return nil, err
	}
	return f.run(ctx)
}

// fleet is the state of one call for many nodes.
type fleet struct {
	options FleetOptions
	view    *api.View
	members []member
	// allowed has the approved plans by the node's id. It is nil if any plan will do.
	allowed map[string][]plan.Step
}

// member is one node of a fleet.
type member struct {
	node     string
	request  plan.Request
	snapshot *api.Snapshot // It is nil if the node is to be read by itself.
}

func (f *fleet) add(node string, request plan.Request) {
	f.members = append(f.members, member{node: node, request: request})
}

// connect logs in once for all, since many refused logins can lock an account.
func (f *fleet) connect(ctx context.Context, s *session) error {
	cloud, err := s.connect(ctx)
	if err != nil {
		return err
	}
	f.view = cloud.NewView()
	if f.options.Approved != nil {
		f.takeOver(f.options.Approved)
	}
	return nil
}

// takeOver keeps the plans of a dry run, and those of its readings that are still of use.
// A node that had nothing to do is read again, since no write would show that it has changed.
func (f *fleet) takeOver(results []FleetResult) {
	f.allowed = map[string][]plan.Step{}
	earlier := map[string]*api.Snapshot{}
	for _, result := range results {
		dryRun := cmp.Or(result.Conversion, &Conversion{})
		if len(dryRun.steps) == 0 {
			continue
		}
		id := dryRun.snapshot.Node.ID
		f.allowed[id] = dryRun.steps
		if dryRun.view.Cloud == f.view.Cloud && f.view.IsUsable(dryRun.snapshot, api.Scope{}) {
			f.view = dryRun.view
			earlier[result.Node], earlier[id] = dryRun.snapshot, dryRun.snapshot
		}
	}
	for i, m := range f.members {
		f.members[i].snapshot = earlier[m.node]
	}
}

func (f *fleet) unread() []*member {
	var members []*member
	for i := range f.members {
		if f.members[i].snapshot == nil {
			members = append(members, &f.members[i])
		}
	}
	return members
}

// read reads together those of the nodes that are listed, and the networks that their requests name.
func (f *fleet) read(ctx context.Context, listed []api.Node) error {
	var (
		members  []*member
		nodes    []api.Node
		scopes   []api.Scope
		networks []string
	)
	index := newNodeIndex(listed)
	for _, m := range f.unread() {
		if node, isListed := index.find(m.node); isListed {
			members, nodes, scopes = append(members, m), append(nodes, node), append(scopes, scopeFor(m.request))
			networks = append(networks, networksOf(m.request)...)
		}
	}
	snapshots, err := f.view.ObserveMany(ctx, nodes, scopes)
	if err != nil {
		return err
	}
	for i, m := range members {
		m.snapshot = snapshots[i]
	}
	slices.Sort(networks)
	_, err = f.view.MatchNetworks(ctx, slices.Compact(networks))
	return err
}

func (f *fleet) run(ctx context.Context) ([]FleetResult, error) {
	var conversions []*Conversion
	for _, m := range f.members {
		conversions = append(conversions, notStarted(m.node))
	}
	runner := f.options.runner()
	runner.Result = func(i int, err error) FleetResult {
		return FleetResult{Node: f.members[i].node, Conversion: conversions[i], Err: err}
	}
	runner.OnEvent = func(e parallel.Event[Step, FleetResult]) { f.options.emit(f.members[e.Member].node, e) }
	return runner.Run(ctx, len(f.members), func(job parallel.Job[Step]) error {
		m := f.members[job.Member]
		c := &conversion{
			view: f.view, options: f.options.ConvertOptions, request: m.request,
			allowed: f.allowed, admit: job.Admit, result: conversions[job.Member],
		}
		c.options.OnStep = job.OnStep
		return c.run(ctx, m.node, m.snapshot)
	})
}

func (o *FleetOptions) runner() *parallel.Fleet[Step, FleetResult] {
	return &parallel.Fleet[Step, FleetResult]{
		Noun: "nodes", Concurrency: cmp.Or(o.Concurrency, defaultConcurrency), MaxFailures: o.failureLimit(), OnStep: o.OnStep,
	}
}

func (o *FleetOptions) validateLimits() error { return o.runner().Validate() }

// failureLimit is MaxFailures as [parallel.Fleet] takes it, with 0 for no limit.
func (o *FleetOptions) failureLimit() int {
	if o.MaxFailures == NoFailureLimit || (o.MaxFailures == 0 && o.DryRun) {
		return 0
	}
	return cmp.Or(o.MaxFailures, 1)
}

func (o *FleetOptions) emit(node string, e parallel.Event[Step, FleetResult]) {
	if o.OnEvent != nil {
		o.OnEvent(FleetEvent{
			Kind: steady.FleetEventKind(e.Kind), Node: node, Step: e.Step, Result: e.Result,
			Finished: e.Finished, Failed: e.Failed, Total: e.Total,
		})
	}
}
