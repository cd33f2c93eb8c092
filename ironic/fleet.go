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
	// Reuse takes the results of this client's dry run, so that the nodes are not read again within five minutes
	// of it. A node that another call has changed since is read again before it is changed.
	Reuse []FleetResult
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

// connect logs in once for all, since many refused logins can lock an account. It takes over what a dry run has read.
func (f *fleet) connect(ctx context.Context, s *session) error {
	cloud, err := s.connect(ctx)
	if err != nil {
		return err
	}
	f.view = cloud.NewView()
	earlier := map[string]*api.Snapshot{}
	for _, result := range f.options.Reuse {
		dryRun := cmp.Or(result.Conversion, &Conversion{})
		if dryRun.view != nil && dryRun.view.Cloud == cloud && f.view.IsUsable(dryRun.snapshot, api.Scope{}) {
			f.view = dryRun.view
			earlier[result.Node], earlier[dryRun.snapshot.Node.ID] = dryRun.snapshot, dryRun.snapshot
		}
	}
	for i, m := range f.members {
		f.members[i].snapshot = earlier[m.node]
	}
	return nil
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
	var results []FleetResult
	for _, m := range f.members {
		results = append(results, FleetResult{Node: m.node, Conversion: notStarted(m.node)})
	}
	options, workers := f.options, f.options.workers()
	ramp := newRamp(workers.MaxFailures)
	workers.OnStart = func(i int, p parallel.Progress) {
		options.emit(FleetEvent{Kind: steady.FleetStarted, Node: results[i].Node}, p)
	}
	workers.OnFinish = func(i int, err error, p parallel.Progress) {
		results[i].Err = err
		options.emit(FleetEvent{Kind: steady.FleetFinished, Node: results[i].Node, Result: results[i]}, p)
	}
	err := workers.Run(ctx, len(results), func(i int) error {
		m := f.members[i]
		c := &conversion{view: f.view, options: options.ConvertOptions, request: m.request, result: results[i].Conversion}
		c.options.OnStep = func(step Step) {
			if options.OnStep != nil {
				options.OnStep(step)
			}
			workers.Report(func(p parallel.Progress) {
				options.emit(FleetEvent{Kind: steady.FleetStep, Node: m.node, Step: step}, p)
			})
		}
		return ramp.run(ctx, func(admit func() error) error {
			c.admit = admit
			return c.run(ctx, m.node, m.snapshot)
		})
	})
	return results, err
}

func (o *FleetOptions) workers() *parallel.Fleet {
	return &parallel.Fleet{Noun: "nodes", Concurrency: cmp.Or(o.Concurrency, defaultConcurrency), MaxFailures: o.failureLimit()}
}

func (o *FleetOptions) validateLimits() error { return o.workers().Validate() }

// failureLimit is MaxFailures as [parallel.Fleet] takes it, with 0 for no limit.
func (o *FleetOptions) failureLimit() int {
	if o.MaxFailures == NoFailureLimit || (o.MaxFailures == 0 && o.DryRun) {
		return 0
	}
	return cmp.Or(o.MaxFailures, 1)
}

func (o *FleetOptions) emit(event FleetEvent, p parallel.Progress) {
	if o.OnEvent != nil {
		event.Finished, event.Failed, event.Total = p.Finished, p.Failed, p.Total
		o.OnEvent(event)
	}
}
