package steady

import (
	"cmp"
	"context"

	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/internal/parallel"
)

const defaultConcurrency = 16

// FleetOptions are for [DeviceService.ConvertFleet].
type FleetOptions struct {
	// ConvertOptions apply to every device. Their Approve and OnStep are called concurrently.
	ConvertOptions
	// Concurrency is how many devices are converted at once. Default 16, at most 1,024.
	Concurrency int
	// MaxFailures, if set, stops new devices from being started once so many have
	// failed. Those under way are finished, so more can fail.
	MaxFailures int
	// OnEvent is told of progress, one event at a time. It holds up the fleet while it runs.
	OnEvent func(FleetEvent)
	// Approved, unless it is nil, takes the results of a dry run, and holds each device to its plan there. A device
	// that would need more fails with [ErrConflict] before that write. One that has no plan there is allowed no write.
	Approved []FleetResult
}

// FleetEventKind says what a [FleetEvent] reports.
type FleetEventKind string

// Each device gets FleetStarted, a FleetStep for each step, and FleetFinished. A skipped one gets only the last.
const (
	FleetStarted  FleetEventKind = parallel.Started
	FleetStep     FleetEventKind = parallel.Stepped
	FleetFinished FleetEventKind = parallel.Finished
)

// FleetEvent is one piece of progress.
type FleetEvent struct {
	Kind     FleetEventKind
	DeviceID string
	Step     Step        // for FleetStep
	Result   FleetResult // for FleetFinished
	// Finished counts the devices that have a result so far, Failed those of them that failed.
	Finished, Failed, Total int
}

// FleetResult is the outcome for one device.
type FleetResult struct {
	DeviceID   string
	Conversion *Conversion // never nil
	Err        error       // matches [ErrSkipped] if the device was not started
}

// ConvertFleet runs [DeviceService.ConvertNetworkType] on many devices. It
// returns a result for each distinct id, in the order given, and an error
// unless all succeeded. That error wraps the first failure, but never matches
// [ErrNotFound]. Bad input gives no results and makes no request.
//
// It is safe to run again: finished devices cost no write, and the others resume.
// If a callback panics, no more devices are started, and the panic goes on in the
// caller's goroutine once those under way have finished.
//
// Routes: GET /devices/{id}, GET /ports/{id}, and the writes of [PortService]
func (s *DeviceService) ConvertFleet(ctx context.Context, ids []string, to NetworkType, o *FleetOptions) ([]FleetResult, error) {
	options := *cmp.Or(o, &FleetOptions{})
	goal, err := options.goal(to, false)
	if err != nil {
		return nil, err
	}
	ids, err = s.distinctIDs(ids)
	if err != nil {
		return nil, err
	}
	conversions := make([]*Conversion, len(ids))
	fleet := parallel.Fleet[Step, FleetResult]{
		Noun: "devices", Concurrency: cmp.Or(options.Concurrency, defaultConcurrency), MaxFailures: options.MaxFailures,
		Result: func(i int, err error) FleetResult {
			notStarted := &Conversion{Device: &Device{ID: ids[i]}}
			return FleetResult{DeviceID: ids[i], Conversion: cmp.Or(conversions[i], notStarted), Err: err}
		},
		OnStep:  options.OnStep,
		OnEvent: func(e parallel.Event[Step, FleetResult]) { options.emit(ids[e.Member], e) },
	}
	if err := fleet.Validate(); err != nil {
		return nil, err
	}

	var vlans vlanReads
	approve := options.approver()
	return fleet.Run(ctx, len(ids), func(job parallel.Job[Step]) (err error) {
		convert := options.ConvertOptions
		convert.Approve, convert.OnStep = approve, job.OnStep
		conversions[job.Member], err = s.reconfigure(ctx, ids[job.Member], goal, convert, &vlans)
		return err
	})
}

// distinctIDs checks the ids, and keeps the first spelling of each.
func (s *DeviceService) distinctIDs(ids []string) ([]string, error) {
	var distinct []string
	seen := map[string]bool{}
	for _, id := range ids {
		if err := s.api.Ready("device id", id); err != nil {
			return nil, err
		}
		key := metal.CanonicalID(id)
		if !seen[key] {
			seen[key] = true
			distinct = append(distinct, id)
		}
	}
	return distinct, nil
}

// approver returns the caller's Approve, behind the check that Approved asks for.
func (o *FleetOptions) approver() func(*Device, []Step) error {
	if o.Approved == nil {
		return o.Approve
	}
	approved := map[string][]netplan.Step{}
	for _, result := range o.Approved {
		dryRun := result.Conversion
		if result.Err == nil && dryRun != nil && dryRun.Device != nil {
			approved[dryRun.Device.ID] = stepsForPlanner(dryRun.Remaining)
		}
	}
	return func(d *Device, plan []Step) error {
		err := netplan.CheckApproved(approved[d.ID], stepsForPlanner(plan))
		if err != nil || o.Approve == nil {
			return err
		}
		return o.Approve(d, plan)
	}
}

func (o *FleetOptions) emit(id string, e parallel.Event[Step, FleetResult]) {
	if o.OnEvent != nil {
		o.OnEvent(FleetEvent{
			Kind: FleetEventKind(e.Kind), DeviceID: id, Step: e.Step, Result: e.Result,
			Finished: e.Finished, Failed: e.Failed, Total: e.Total,
		})
	}
}
