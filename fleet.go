package steady

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/steady-sdk/steady/internal/rest"
)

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
func (s *DeviceService) ConvertFleet(ctx context.Context, ids []string, to NetworkType, o *FleetOptions) ([]FleetResult, error) {
	f := &fleet{FleetOptions: *cmp.Or(o, &FleetOptions{}), m: s.m}
	var err error
	if f.goal, err = newConvertGoal(to, &f.ConvertOptions); err != nil {
		return nil, err
	}
	switch {
	case f.Concurrency < 0 || f.Concurrency > 1024:
		return nil, rest.Invalid("Concurrency", "want 1 to 1024")
	case f.MaxFailures < 0:
		return nil, rest.Invalid("MaxFailures", "it is negative")
	}
	seen := map[string]bool{}
	for _, id := range ids {
		if err := s.m.ready("device id", id); err != nil {
			return nil, err
		}
		if key := canonicalID(id); !seen[key] {
			seen[key] = true
			f.results = append(f.results, FleetResult{DeviceID: id})
		}
	}

	var workers sync.WaitGroup
	for range min(cmp.Or(f.Concurrency, 16), len(f.results)) {
		workers.Go(func() {
			for result := f.next(ctx); result != nil; result = f.next(ctx) {
				f.convert(ctx, result)
			}
		})
	}
	workers.Wait()
	if f.failed+f.skipped == 0 {
		return f.results, nil
	}
	cause := f.firstFailure
	if !errors.Is(cause, ctx.Err()) && ctx.Err() != nil {
		cause = errors.Join(cause, ctx.Err())
	}
	return f.results, fmt.Errorf("%d of %d devices failed and %d were skipped: %w", f.failed, len(f.results), f.skipped, rest.Incidental(cause))
}

type fleet struct {
	FleetOptions
	m    *metalAPI
	goal *convertGoal

	mu                                 sync.Mutex
	results                            []FleetResult
	started, finished, failed, skipped int
	firstFailure                       error
}

// next hands out the next device, or skips all that are left and returns nil.
func (f *fleet) next(ctx context.Context) *FleetResult {
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.started < len(f.results) {
		result := &f.results[f.started]
		f.started++
		switch {
		case ctx.Err() != nil:
			result.Err = fmt.Errorf("%w: %w", ErrSkipped, ctx.Err())
		case f.MaxFailures > 0 && f.failed >= f.MaxFailures:
			result.Err = fmt.Errorf("%w: the limit of %d failures was reached", ErrSkipped, f.MaxFailures)
		default:
			f.emit(FleetEvent{Kind: FleetStarted, DeviceID: result.DeviceID})
			return result
		}
		result.Conversion = &Conversion{Device: &Device{ID: result.DeviceID}}
		f.skipped++
		f.finish(result)
	}
	return nil
}

func (f *fleet) convert(ctx context.Context, result *FleetResult) {
	options := f.ConvertOptions
	options.OnStep = func(s Step) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.emit(FleetEvent{Kind: FleetStep, DeviceID: result.DeviceID, Step: s})
	}
	result.Conversion, result.Err = f.m.reconfigure(ctx, result.DeviceID, f.goal, &options)

	f.mu.Lock()
	defer f.mu.Unlock()
	if result.Err != nil {
		if f.failed++; f.firstFailure == nil {
			f.firstFailure = result.Err
		}
	}
	f.finish(result)
}

func (f *fleet) finish(result *FleetResult) {
	f.finished++
	f.emit(FleetEvent{Kind: FleetFinished, DeviceID: result.DeviceID, Result: *result})
}

func (f *fleet) emit(e FleetEvent) {
	if f.OnEvent != nil {
		e.Finished, e.Failed, e.Total = f.finished, f.failed, len(f.results)
		f.OnEvent(e)
	}
}
