package steady

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/steady-sdk/steady/internal/converge"
	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/internal/parallel"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/internal/sendmode"
	"github.com/steady-sdk/steady/resilient"
)

// This file joins the conversion loop of internal/converge to the Metal API.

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

// deviceNetwork is the [converge.Target] of one call. Its main endpoint is the
// device route, and its second the routes of the ports.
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

// vlanReads are shared by the devices of a fleet.
type vlanReads = metal.SharedReads[*VLAN]

func (s *DeviceService) network(id string, opts *GetOptions) *deviceNetwork {
	return &deviceNetwork{api: s.api, id: id, object: s.object(id, opts), device: &Device{ID: id}}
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

func (n *deviceNetwork) readFirst(ctx context.Context) error {
	d, err := n.object.ReadCurrent(ctx)
	if err != nil {
		return err
	}
	n.device, n.firstReadAt = d, time.Now()
	return nil
}

// maxFirstReadAge keeps the first read from being used after a long wait for a port's lock.
const maxFirstReadAge = time.Second

func (n *deviceNetwork) Read(ctx context.Context) (converge.Observation, error) {
	reuseFirst := time.Since(n.firstReadAt) < maxFirstReadAge
	n.firstReadAt = time.Time{}
	if !reuseFirst {
		d, err := n.object.Fetch(ctx)
		if errors.Is(err, ErrNotFound) {
			d, err = n.object.Read(ctx) // This believes a 404 only when it lasts.
		}
		if err != nil {
			return converge.Observation{}, err
		}
		n.device = d
	}
	return n.withOutdated(n.crossCheck.NoteMain(n.device.forPlanner())), nil
}

func (n *deviceNetwork) withOutdated(seen converge.Observation) converge.Observation {
	seen.Outdated = n.api.IsOutdated(seen.Layout) || n.object.History.IsStale(n.device)
	return seen
}

func (n *deviceNetwork) CrossCheck(ctx context.Context) (converge.Observation, error) {
	if seen := n.crossCheck.Last(); seen.Layout == nil {
		return n.withOutdated(seen), nil // There are no ports to ask.
	}
	ports, addresses, err := n.readPortsAndAddresses(ctx)
	if err != nil && !n.device.isBeingDeleted() { // Its ports may be gone before it is.
		return converge.Observation{}, resilient.HideNotFound(err)
	}

	merged := *n.device
	merged.NetworkPorts = ports
	seen, source := n.crossCheck.Compare(merged.forPlanner().Ports, addressesForPlanner(addresses))
	if !seen.Disputed {
		merged.NetworkPorts = n.device.NetworkPorts
	}
	switch source {
	case metal.FromAddressRoute:
		merged.IPAddresses = addresses
	case metal.NoAddresses:
		merged.IPAddresses = []IPAddress{}
	case metal.UnknownAddresses:
		merged.IPAddresses = nil
	}
	n.device = &merged
	return n.withOutdated(seen), nil
}

// readPortsAndAddresses sends its reads side by side. A port that it cannot read stays as the device has it.
func (n *deviceNetwork) readPortsAndAddresses(ctx context.Context) (ports []Port, addresses []IPAddress, err error) {
	ports = slices.Clone(n.device.NetworkPorts)
	reads := len(ports)
	if n.crossCheck.NeedsAddresses() {
		reads++
	}
	err = parallel.ForEach(reads, reads, func(i int) (err error) {
		if i == len(ports) {
			addresses, err = n.readAddresses(ctx)
			return err
		}
		p, err := (&PortService{n.api}).fetch(ctx, ports[i].ID)
		if err == nil {
			ports[i] = *p
		}
		return err
	})
	return ports, addresses, err
}

// readAddresses returns nil if the API lacks the route, which is only a third opinion.
func (n *deviceNetwork) readAddresses(ctx context.Context) ([]IPAddress, error) {
	type reply struct {
		Addresses []IPAddress `json:"ip_addresses"`
	}
	read := metal.Read{Path: []string{"devices", n.id, "ips"}, Fresh: true}
	r, _, err := metal.Get(ctx, n.api, read, func(*reply) error { return nil })
	noSuchRoute := []int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}
	switch {
	case slices.Contains(noSuchRoute, rest.Status(err)):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return r.Addresses, nil
}

func (n *deviceNetwork) Believe() { n.crossCheck.Believe() }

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

// resolveVLANNumbers replaces each VLAN number in the goal with an id. A number
// that no VLAN has stays, because it is no fault to detach such a VLAN.
func (n *deviceNetwork) resolveVLANNumbers(ctx context.Context, goal netplan.Goal) (netplan.Goal, error) {
	project, metro, facility := n.device.Project.ID, n.device.Metro.Code, n.device.Facility.Code
	var failure error
	goal = goal.MapVLANs(func(name string) string {
		number, isNumber := parseVLANNumber(name)
		if !isNumber || failure != nil {
			return name
		}
		if id := n.device.attachedVLANID(name); id != name || project == "" {
			return id
		}
		vlan, err := n.vlans.Get(ctx, vlanNumberKey(project, metro, number)+" "+facility, func(ctx context.Context) (*VLAN, error) {
			return (&VLANService{n.api}).findByNumber(ctx, project, metro, facility, number)
		})
		if err == nil {
			return vlan.ID
		}
		if !errors.Is(err, ErrNotFound) {
			failure = err
		}
		return name
	})
	return goal, failure
}

// maxVLANChecks is how many VLANs are read at once.
const maxVLANChecks = 8

// CheckPlan makes sure that the plan will not fail at its end for a VLAN that cannot be assigned.
func (n *deviceNetwork) CheckPlan(ctx context.Context, plan []netplan.Step) error {
	var ids []string
	for _, s := range plan {
		ids = append(ids, s.Assign...)
	}
	ids = slices.DeleteFunc(netplan.SortedSet(ids), n.crossCheck.Last().Layout.HasVLAN)
	return parallel.ForEach(len(ids), maxVLANChecks, func(i int) error { return n.checkVLAN(ctx, ids[i]) })
}

func (n *deviceNetwork) checkVLAN(ctx context.Context, id string) error {
	vlan, err := n.vlans.Get(ctx, id, (&VLANService{n.api}).object(id, nil).Read)
	metro, project := n.device.Metro.Code, n.device.Project.ID
	_, isNumber := parseVLANNumber(id)
	switch {
	case errors.Is(err, ErrNotFound) && isNumber:
		return rest.Invalid("VLANs", "the project has no VLAN %s in metro %q", id, metro)
	case errors.Is(err, ErrNotFound):
		return fmt.Errorf("%w: %w", rest.Invalid("VLANs", "no VLAN has the id %q", id), resilient.HideNotFound(err))
	case err != nil:
		return err
	case metro != "" && vlan.Metro != "" && !strings.EqualFold(metro, vlan.Metro):
		return rest.Invalid("VLANs", "VLAN %s is in metro %q, and the device in %q", id, vlan.Metro, metro)
	case project != "" && vlan.Project.ID != "" && !strings.EqualFold(project, vlan.Project.ID):
		return rest.Invalid("VLANs", "VLAN %s belongs to another project than the device", id)
	}
	return nil
}

// attachedVLANID returns the id of the VLAN on one of the device's ports that has this number. Anything else comes back as it is.
func (d *Device) attachedVLANID(name string) string {
	for _, p := range d.NetworkPorts {
		if i := slices.IndexFunc(p.VLANs, func(v VLAN) bool { return v.is(name) }); i >= 0 {
			return p.VLANs[i].ID
		}
	}
	return name
}

// forPlanner returns what the planner needs to know of the device.
func (d *Device) forPlanner() *netplan.Device {
	ports := make([]netplan.Port, len(d.NetworkPorts))
	for i := range d.NetworkPorts {
		ports[i] = d.NetworkPorts[i].forPlanner()
	}
	return &netplan.Device{
		State: string(d.State), Plan: d.Plan.Slug, Frozen: d.NetworkFrozen,
		Ports: ports, Addresses: addressesForPlanner(d.IPAddresses),
		Facility: d.Facility.Code, FacilityFeatures: d.Facility.Features,
	}
}

func (p *Port) forPlanner() netplan.Port {
	canDisbond, stated := p.DisbondSupported.Get()
	port := netplan.Port{
		ID: p.ID, Name: p.Name, IsBond: p.IsBond(), Bond: p.Bond.Name, BondID: p.Bond.ID, Bonded: p.Data.Bonded,
		Reported: netplan.Type(p.NetworkType), CannotDisbond: stated && !canDisbond,
	}
	for _, v := range p.VLANs {
		port.VLANs = append(port.VLANs, v.ID)
	}
	if p.NativeVLAN != nil && p.NativeVLAN.ID != "" {
		port.Native = p.NativeVLAN.ID
		port.VLANs = append(port.VLANs, port.Native)
	}
	port.VLANs = netplan.SortedSet(port.VLANs)
	return port
}

// addressesForPlanner keeps nil, which means that the addresses were left out.
func addressesForPlanner(addresses []IPAddress) []netplan.Address {
	if addresses == nil {
		return nil
	}
	converted := make([]netplan.Address, len(addresses))
	for i, a := range addresses {
		converted[i] = netplan.Address{Address: a.Address, Management: a.Management, Stub: a == IPAddress{}}
	}
	return converted
}
