package steady

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
)

// This file holds the reasons to refuse a plan before its first write.

func notActive(d *Device) error {
	return rest.Invalid("device", "it is %q, not active: wait for it with WaitUntilActive", d.State)
}

// plannable returns the layout of a device that shows all that a plan needs.
func plannable(d *Device) (*layout, error) {
	if d.State != DeviceActive && d.State != DeviceInactive {
		return nil, notActive(d)
	}
	l, err := layoutOf(d)
	if err != nil {
		return nil, rest.Invalid("device", "%v", err)
	}
	for _, bond := range l.bonds() {
		if in, out := l.members(bond.name); len(in)+len(out) == 0 {
			return nil, rest.Invalid("device", "%q shows no physical ports", bond.name)
		}
	}
	return l, nil
}

func checkPortNames(field string, l *layout, names iter.Seq[string]) error {
	for _, name := range slices.Sorted(names) {
		if l.port(name) != nil {
			continue
		}
		var known []string
		for _, p := range l.ports {
			known = append(known, p.name)
		}
		return rest.Invalid(field, "the device has no port %q, only %s", name, rest.Printable(strings.Join(known, ", ")))
	}
	return nil
}

func checkNative(field string, l *layout, p portState) error {
	switch {
	case len(l.bonds()) > 1:
		return rest.Invalid(field, "the API offers no native VLAN on servers with four ports")
	case l.layer3 && p.name == l.primary().name:
		return rest.Invalid(field, "the API offers no native VLAN on a layer-3 bond")
	}
	return nil
}

// checkSteps refuses steps that the device cannot take, or that would lose addresses unasked.
func checkSteps(d *Device, l *layout, steps []Step, releaseIPs bool) error {
	if len(steps) > 0 && d.State != DeviceActive {
		return notActive(d)
	}
	for _, s := range steps {
		l = s.applyTo(l)
		structural := s.Kind == StepBond || s.Kind == StepDisbond || s.Kind == StepToLayer2 || s.Kind == StepToLayer3
		canDisbond, stated := d.Port(cmp.Or(l.port(s.Port).bond, s.Port)).DisbondSupported.Get()
		switch features := d.Facility.Features; {
		case structural && d.NetworkFrozen:
			return rest.Invalid("device", "its network is frozen: clear NetworkFrozen with Devices.Update")
		case s.Kind == StepDisbond && stated && !canDisbond:
			return rest.Invalid("network type", "the hardware cannot disbond %q", s.Port)
		case s.ReleasesIPs && !releaseIPs && len(elasticAddresses(d)) > 0:
			return rest.Invalid("ReleaseIPs", "layer 2 would release the elastic addresses %s for good: set ReleaseIPs to allow it",
				rest.Printable(strings.Join(elasticAddresses(d), ", ")))
		case len(s.Assign) > 0 && l.layer3 && s.Port == l.primary().name && len(features) > 0 && !slices.Contains(features, "ibx"):
			return rest.Invalid("network type", "facility %q is not an IBX site, so a layer-3 bond cannot hold VLANs there", d.Facility.Code)
		}
	}
	return nil
}

func elasticAddresses(d *Device) (elastic []string) {
	for _, a := range d.IPAddresses {
		if !a.Management {
			elastic = append(elastic, a.Address)
		}
	}
	return elastic
}
