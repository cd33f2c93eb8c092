package ironic

import (
	"cmp"
	"context"
	"strings"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/parallel"
	"github.com/steady-sdk/steady/internal/rest"
)

const defaultConcurrency = 8

// NoFailureLimit is the [FleetOptions.MaxFailures] that lets a fleet go on however many nodes fail.
const NoFailureLimit = -1

// FleetOptions are for [NodeService.ConvertFleet].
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
// Bad input gives no results and makes no request.
//
// It is safe to run again: finished nodes cost no write, and the others resume.
func (s *NodeService) ConvertFleet(ctx context.Context, nodes []string, to steady.NetworkType, o *FleetOptions) ([]FleetResult, error) {
	options := *cmp.Or(o, &FleetOptions{})
	fleet := parallel.Fleet{Noun: "nodes", Concurrency: cmp.Or(options.Concurrency, defaultConcurrency), MaxFailures: options.failureLimit()}
	if err := cmp.Or(fleet.Validate(), options.Validate(to)); err != nil {
		return nil, err
	}
	results, err := newFleetResults(nodes)
	if err != nil {
		return nil, err
	}
	if _, err := s.session.connect(ctx); err != nil { // One refused login is enough: many can lock an account.
		return nil, err
	}

	ramp := newRamp(fleet.MaxFailures)
	fleet.OnStart = func(i int, p parallel.Progress) {
		options.emit(FleetEvent{Kind: steady.FleetStarted, Node: results[i].Node}, p)
	}
	fleet.OnFinish = func(i int, err error, p parallel.Progress) {
		results[i].Err = err
		options.emit(FleetEvent{Kind: steady.FleetFinished, Node: results[i].Node, Result: results[i]}, p)
	}
	err = fleet.Run(ctx, len(results), func(i int) error {
		node := results[i].Node
		convert := options.ConvertOptions
		convert.OnStep = func(step Step) {
			if options.OnStep != nil {
				options.OnStep(step)
			}
			fleet.Report(func(p parallel.Progress) { options.emit(FleetEvent{Kind: steady.FleetStep, Node: node, Step: step}, p) })
		}
		return ramp.run(ctx, func(admit func() error) (err error) {
			results[i].Conversion, err = s.convert(ctx, node, to, &convert, admit)
			return err
		})
	})
	return results, err
}

// failureLimit is MaxFailures as [parallel.Fleet] takes it, with 0 for no limit.
func (o *FleetOptions) failureLimit() int {
	if o.MaxFailures == NoFailureLimit || (o.MaxFailures == 0 && o.DryRun) {
		return 0
	}
	return cmp.Or(o.MaxFailures, 1)
}

// newFleetResults checks the names, and returns a result that is not started for each distinct one.
func newFleetResults(nodes []string) ([]FleetResult, error) {
	var results []FleetResult
	seen := map[string]bool{}
	for _, node := range nodes {
		node = strings.TrimSpace(node)
		if err := rest.CheckID("node", node); err != nil {
			return nil, err
		}
		if !seen[node] {
			seen[node] = true
			results = append(results, FleetResult{Node: node, Conversion: notStarted(node)})
		}
	}
	return results, nil
}

func (o *FleetOptions) emit(event FleetEvent, p parallel.Progress) {
	if o.OnEvent != nil {
		event.Finished, event.Failed, event.Total = p.Finished, p.Failed, p.Total
		o.OnEvent(event)
	}
}
