package steady

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/steady-sdk/steady/internal/rest"
)

// Attachment is one VLAN on one port.
type Attachment struct {
	Port   string // a name, such as "bond0" or "eth1"
	VLANID string
	Native Optional[bool] // absent leaves it as it is
}

// AttachVLAN puts a VLAN on a port, and leaves the port's other VLANs and the
// bonding alone. It settles, confirms and resumes as
// [DeviceService.ConvertNetworkType] does. On a layer-3 bond, it makes the
// device hybrid-bonded.
func (s *DeviceService) AttachVLAN(ctx context.Context, deviceID string, a Attachment) (*Device, error) {
	a.VLANID = canonicalID(a.VLANID)
	return s.changeAttachment(ctx, deviceID, a, attachGoal(a))
}

// DetachVLAN undoes [DeviceService.AttachVLAN]. A VLAN that is not on the port is a success.
func (s *DeviceService) DetachVLAN(ctx context.Context, deviceID string, a Attachment) (*Device, error) {
	return s.changeAttachment(ctx, deviceID, a, detachGoal{a.Port, canonicalID(a.VLANID)})
}

func (s *DeviceService) changeAttachment(ctx context.Context, deviceID string, a Attachment, g goal) (*Device, error) {
	if err := errors.Join(s.m.ready("device id", deviceID), rest.CheckID("Port", a.Port), rest.CheckID("VLANID", a.VLANID)); err != nil {
		return nil, err
	}
	c, err := s.m.reconfigure(ctx, deviceID, g, nil)
	return c.Device, err
}

type attachGoal Attachment

func (g attachGoal) String() string { return "VLAN " + g.VLANID + " on " + g.Port }

func (g attachGoal) plan(d *Device) ([]Step, error) {
	l, err := plannable(d)
	if err == nil {
		err = checkPortNames("Port", l, slices.Values([]string{g.Port}))
	}
	if err != nil {
		return nil, err
	}
	port := *l.port(g.Port)
	if !l.holdsVLANs(port) {
		return nil, rest.Invalid("Port", "%s cannot hold VLANs while the device is %s: convert it first", g.Port, l.networkType())
	}
	native := port.native
	if wanted, stated := g.Native.Get(); wanted && native != g.VLANID {
		if native, err = g.VLANID, checkNative("Native", l, port); err != nil {
			return nil, err
		}
	} else if stated && !wanted && native == g.VLANID {
		native = ""
	}
	p := planner{now: l}
	p.setVLANs(g.Port, sortedSet(append([]string{g.VLANID}, port.vlans...)), native)
	return p.steps, checkSteps(d, l, p.steps, false)
}

// detachGoal takes a VLAN off one port, or off all if port is empty.
type detachGoal struct{ port, vlan string }

func (g detachGoal) String() string { return "no VLAN " + g.vlan + " on " + cmp.Or(g.port, "any port") }

func (g detachGoal) plan(d *Device) ([]Step, error) {
	l, err := layoutOf(d)
	if err != nil {
		return nil, rest.Invalid("device", "%v", err)
	}
	if g.port != "" {
		if err := checkPortNames("Port", l, slices.Values([]string{g.port})); err != nil {
			return nil, err
		}
	}
	p := planner{now: l}
	for _, port := range l.ports {
		if g.port == "" || g.port == port.name {
			p.setVLANs(port.name, without(port.vlans, []string{g.vlan}), cmp.Or(without([]string{port.native}, []string{g.vlan})...))
		}
	}
	return p.steps, checkSteps(d, l, p.steps, false)
}
