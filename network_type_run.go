package steady

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/steady-sdk/steady/internal/converge"
	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/internal/sendmode"
)

// deviceNetwork is the [converge.Target] of one call: it joins the conversion loop to the Metal API.
// Its main endpoint is the device route, and its second the routes of the ports.
type deviceNetwork struct {
	api        *metal.Client
	id         string
	object     metal.Object[Device]
	vlans      *vlanReads
	crossCheck metal.CrossCheck

	device *Device // It is the device as last read.
	// firstReadAt is set while the first read, which names the ports, has not been passed on by Read.
	firstReadAt time.Time
}

func (s *DeviceService) network(id string, opts *GetOptions) *deviceNetwork {
	return &deviceNetwork{api: s.api, id: id, object: s.object(id, opts), device: &Device{ID: id}}
}

// reconfigure takes a device to a goal. The Conversion is never nil.
func (s *DeviceService) reconfigure(ctx context.Context, id string, goal netplan.Goal, o ConvertOptions, vlans *vlanReads) (*Conversion, error) {
	network := s.network(id, nil)
	network.vlans = vlans
	if c, ok := goal.(netplan.Conversion); ok {
		network.crossCheck.GuardAddresses = c.To.Layer() == netplan.L2 && !c.ReleaseIPs
	}
	result, err := network.converge(ctx, goal, o)

	conversion := &Conversion{Device: network.device, Steps: newSteps(result.Done), Remaining: newSteps(result.Remaining)}
	if result.InDoubt != nil {
		conversion.InDoubt = new(newStep(*result.InDoubt))
	}
	if err != nil {
		return conversion, fmt.Errorf("device %s: %w", rest.Printable(id), err)
	}
	return conversion, nil
}

func (n *deviceNetwork) converge(ctx context.Context, goal netplan.Goal, o ConvertOptions) (converge.Result, error) {
	if !o.DryRun {
		unlock, err := n.api.LockDevice(ctx, n.id)
		if err != nil {
			return converge.Result{}, err
		}
		defer unlock()
	}
	if err := n.readFirst(ctx); err != nil {
		return converge.Result{}, err
	}
	if !o.DryRun {
		unlock, err := n.api.LockPorts(ctx, n.device.portIDs())
		if err != nil {
			return converge.Result{}, err
		}
		defer unlock()
		if err := n.awaitEarlierCalls(ctx); err != nil {
			return converge.Result{}, err
		}
	}
	goal, err := n.resolveVLANNumbers(ctx, goal)
	if err != nil {
		return converge.Result{}, err
	}

	options := converge.Options{Poll: n.api.GivenPoll, Trust: &n.api.Trust, Memory: n.api.Memory, DryRun: o.DryRun}
	if o.Approve != nil {
		options.Approve = func(plan []netplan.Step) error { return o.Approve(n.device, newSteps(plan)) }
	}
	if o.OnStep != nil {
		options.OnStep = func(s netplan.Step) { o.OnStep(newStep(s)) }
	}
	result, err := converge.Run(ctx, n, goal, options)
	if result.MayLandOn != nil {
		n.api.NotePortInDoubt(*result.MayLandOn)
	}
	return result, err
}

// awaitEarlierCalls waits for the port writes that this client has left in doubt.
func (n *deviceNetwork) awaitEarlierCalls(ctx context.Context) error {
	ports := &PortService{n.api}
	for _, id := range n.device.portIDs() {
		fetch := func(ctx context.Context) (*Port, error) { return ports.fetch(ctx, id) }
		if err := ports.history(id).AwaitDoubt(ctx, n.api.Poll, fetch); err != nil {
			return err
		}
	}
	return nil
}

func (n *deviceNetwork) Remember(path []*netplan.Layout, next *netplan.Layout) {
	n.api.RememberPath(path, next)
}

func (n *deviceNetwork) Send(ctx context.Context, before *netplan.Layout, plan []netplan.Step) converge.Reply {
	step := plan[0]
	n.api.Log.DebugContext(ctx, "sending step", "device", n.id, "step", step.String())
	var reply converge.Reply
	reply.Done, reply.Err = n.sendStep(ctx, step, before)
	reply.Refused = metal.Refused(reply.Err) || errors.Is(reply.Err, ErrBatchFailed)
	if step.ChangesLayer() {
		n.crossCheck.NoteLayerWrite(before.Layer)
		// A bond stops showing its layer once it is broken up.
		reply.Blind = before.HidesLayer()
		reply.ReadBackFirst = !reply.Blind && len(plan) > 1 && plan[1].Kind == netplan.Disbond
	}
	return reply
}

// sendStep makes the step's write, and reports whether the API says that it is done.
func (n *deviceNetwork) sendStep(ctx context.Context, step netplan.Step, before *netplan.Layout) (done bool, err error) {
	if step.Kind != netplan.Batch {
		p, _, err := rest.DoChecked(sendmode.Once(ctx), n.api.Client, metal.StepRequest(step), acceptPort(step.PortID))
		return err == nil && metal.ReplyAgrees(step, p.forPlanner(), before.After(step)), err
	}
	batch, _, err := rest.DoChecked(ctx, n.api.Client, metal.StepRequest(step), acceptBatch)
	if err == nil {
		_, err = (&PortService{n.api}).waitForBatch(ctx, step.PortID, batch)
	}
	return err == nil, err
}
