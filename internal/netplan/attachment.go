package netplan

import (
	"cmp"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/internal/rest"
)

// Attach is the [Goal] of one VLAN on one port. The rest of the device stays as it is.
type Attach struct {
	Port, VLAN string
	Native     drift.Optional[bool] // If it is absent, the native VLAN stays as it is.
}

// Plan returns at most one step.
func (g Attach) Plan(d *Device) ([]Step, error) {
	l, err := plannableLayout(d)
	if err != nil {
		return nil, err
	}
	if err := checkPortNames("Port", l, g.Port); err != nil {
		return nil, err
	}
	port := *l.Port(g.Port)
	if !l.canHoldVLANs(port) {
		return nil, rest.Invalid("Port", "%s cannot hold VLANs while the device is %s: convert it first", g.Port, l.Type())
	}

	native := port.Native
	wantNative, stated := g.Native.Get()
	switch {
	case wantNative && native != g.VLAN:
		if err := checkNative("Native", l, port); err != nil {
			return nil, err
		}
		native = g.VLAN
	case stated && !wantNative && native == g.VLAN:
		native = ""
	}
	b := builder{now: l}
	b.setVLANs(g.Port, SortedSet(append([]string{g.VLAN}, port.VLANs...)), native)
	return b.steps, checkSteps(d, l, b.steps, false)
}

// MapVLANs implements [Goal].
func (g Attach) MapVLANs(replace func(string) string) Goal {
	g.VLAN = replace(g.VLAN)
	return g
}

func (g Attach) String() string { return "VLAN " + g.VLAN + " on " + g.Port }

// Detach is the [Goal] of a VLAN being off one port, or off all ports if Port is empty.
type Detach struct{ Port, VLAN string }

// Plan returns a step for each port that has the VLAN.
func (g Detach) Plan(d *Device) ([]Step, error) {
	l, err := d.Layout()
	if err != nil {
		return nil, rest.Invalid("device", "%v", err)
	}
	ports := l.Ports
	if g.Port != "" {
		if err := checkPortNames("Port", l, g.Port); err != nil {
			return nil, err
		}
		ports = []Port{*l.Port(g.Port)}
	}
	b := builder{now: l}
	for _, port := range ports {
		native := port.Native
		if native == g.VLAN {
			native = ""
		}
		b.setVLANs(port.Name, without(port.VLANs, g.VLAN), native)
	}
	return b.steps, checkSteps(d, l, b.steps, false)
}

// MapVLANs implements [Goal].
func (g Detach) MapVLANs(replace func(string) string) Goal {
	g.VLAN = replace(g.VLAN)
	return g
}

func (g Detach) String() string { return "no VLAN " + g.VLAN + " on " + cmp.Or(g.Port, "any port") }
