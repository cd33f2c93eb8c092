// Package converge takes one device to a [netplan.Goal]. It reads, plans and
// writes, and reads again until the plan is empty. There is no journal, because
// every half-done state is a valid start.
//
// It knows no route and no habit of the API: those are behind [Target]. The
// loop is in run.go, and rules.go decides whether a read is safe to act on.
package converge

import (
	"context"

	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/resilient"
)

// Source reads one device through two endpoints, since a cache may freeze either.
type Source interface {
	// Read reads the main endpoint. Its error matches [resilient.ErrNotFound] only if the device is gone.
	Read(ctx context.Context) (Observation, error)
	// CrossCheck compares the last Read with the second endpoint, which costs several requests.
	CrossCheck(ctx context.Context) (Observation, error)
	// Believe says that the last observation is taken for the truth.
	Believe()
}

// Target is a device that can be read and changed.
type Target interface {
	Source
	// CheckPlan refuses, before the first write, a plan that would fail for a reason outside the device.
	CheckPlan(ctx context.Context, plan []netplan.Step) error
	// Send sends the first step of a plan to a device whose layout is before.
	Send(ctx context.Context, before *netplan.Layout, plan []netplan.Step) Reply
	// Remember is called at the end of a run that has written. The device has been
	// through the layouts of path, and if next is not nil, it may go on to that one.
	Remember(path []*netplan.Layout, next *netplan.Layout)
}

// Observation is one read of a device.
type Observation struct {
	Device *netplan.Device
	Layout *netplan.Layout // It is nil if the device shows no usable ports.
	// Disputed says that the endpoints disagree. Device is then as the second one has it.
	Disputed bool
	// Overruled says that the main endpoint still shows what an earlier dispute proved stale.
	Overruled bool
	// Outdated says that the device was like this before an earlier call of this client changed it.
	Outdated bool
}

// Reply is the API's answer to one step.
type Reply struct {
	Err error
	// Refused says that the API turned the step down because of the state that it found.
	Refused bool
	// Done says that the reply agrees with the step having taken effect.
	Done bool
	// Blind says that the reply could not have shown a failure, so Done proves little.
	Blind bool
	// ReadBackFirst asks for a read before the next step, which would hide this one's effect.
	ReadBackFirst bool
}

// Options are for [Run].
type Options struct {
	// Poll is the client's policy as its user gave it, without defaults.
	Poll resilient.PollPolicy
	// Trust is the client's.
	Trust *Trust
	// Memory is the client's. It may be nil.
	Memory *resilient.Memory
	// DryRun ends the run after the first plan.
	DryRun bool
	// Approve, if it is set, is shown each plan. Its error ends the run.
	Approve func(plan []netplan.Step) error
	// OnStep, if it is set, is told of each step that is done.
	OnStep func(netplan.Step)
}

// Result tells how far a run got.
type Result struct {
	Done      []netplan.Step
	InDoubt   *netplan.Step
	Remaining []netplan.Step
	// MayLandOn is set if the step in doubt can still take effect. It is that step's port, as it was before.
	MayLandOn *netplan.Port
}
