package steady

import (
	"cmp"
	"context"

	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/parallel"
)

const defaultConcurrency = 16

// FleetOptions are for [DeviceService.ConvertFleet].
type FleetOptions struct {
	// ConvertOptions apply to every device. Approve is called concurrently, and
	// OnStep not at all: see OnEvent.
	ConvertOptions
	// Concurrency is how many devices are converted at once. Default 16, at most 1,024.
	Concurrency int
	// MaxFailures, if set, stops new devices from being started once so many have
	// failed. Those under way are finished, so more can fail.
	MaxFailures int
	// OnEvent is told of progress, one event at a time. It holds up the fleet while it runs.
	OnEvent func(FleetEvent)
}

// FleetEventKind says what a [FleetEvent] reports.
type FleetEventKind string

// Each device gets FleetStarted, a FleetStep for each step, and FleetFinished. A skipped one gets only the last.
const (
	FleetStarted  FleetEventKind = "started"
	FleetStep     FleetEventKind = "step"
	FleetFinished FleetEventKind = "finished"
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
	fleet := parallel.Fleet{Noun: "devices", Concurrency: cmp.Or(options.Concurrency, defaultConcurrency), MaxFailures: options.MaxFailures}
	if err := fleet.Validate(); err != nil {
		return nil, err
	}
	results, err := s.newFleetResults(ids)
	if err != nil {
		return nil, err
	}

	fleet.OnStart = func(i int, p parallel.Progress) {
		options.emit(FleetEvent{Kind: FleetStarted, DeviceID: results[i].DeviceID}, p)
	}
	fleet.OnFinish = func(i int, err error, p parallel.Progress) {
		results[i].Err = err
		options.emit(FleetEvent{Kind: FleetFinished, DeviceID: results[i].DeviceID, Result: results[i]}, p)
	}
	var vlans vlanReads
	err = fleet.Run(ctx, len(results), func(i int) (err error) {
		id := results[i].DeviceID
		convert := options.ConvertOptions
		convert.OnStep = func(step Step) {
			fleet.Report(func(p parallel.Progress) { options.emit(FleetEvent{Kind: FleetStep, DeviceID: id, Step: step}, p) })
		}
		results[i].Conversion, err = s.reconfigure(ctx, id, goal, convert, &vlans)
		return err
	})
	return results, err
}

// newFleetResults checks the ids, and returns a result that is not started for each distinct one.
func (s *DeviceService) newFleetResults(ids []string) ([]FleetResult, error) {
	var results []FleetResult
	seen := map[string]bool{}
	for _, id := range ids {
		if err := s.api.Ready("device id", id); err != nil {
			return nil, err
		}
		key := metal.CanonicalID(id)
		if !seen[key] {
			seen[key] = true
			results = append(results, FleetResult{DeviceID: id, Conversion: &Conversion{Device: &Device{ID: id}}})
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
