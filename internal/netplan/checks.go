package netplan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
)

// This file holds the reasons to refuse a plan before its first write.

func notActive(d *Device) error {
	return rest.Invalid("device", "it is %q, not active: wait for it with WaitUntilActive", d.State)
}

// plannableLayout returns the layout of a device that shows all that a plan needs.
func plannableLayout(d *Device) (*Layout, error) {
	if d.State != "active" && d.State != "inactive" {
		return nil, notActive(d)
	}
	l, err := d.Layout()
	if err != nil {
		return nil, rest.Invalid("device", "%v", err)
	}
	for _, bond := range l.bonds() {
		if bonded, unbonded := l.members(bond.Name); len(bonded)+len(unbonded) == 0 {
			return nil, rest.Invalid("device", "%q shows no physical ports", bond.Name)
		}
	}
	return l, nil
}

func checkPortNames(field string, l *Layout, names ...string) error {
	for _, name := range names {
		if l.Port(name) != nil {
			continue
		}
		var known []string
		for _, p := range l.Ports {
			known = append(known, p.Name)
		}
		return rest.Invalid(field, "the device has no port %q, only %s", name, rest.Printable(strings.Join(known, ", ")))
	}
	return nil
}

func checkNative(field string, l *Layout, p Port) error {
	switch {
	case len(l.bonds()) > 1:
		return rest.Invalid(field, "the API offers no native VLAN on servers with four ports")
	case l.Layer == L3 && p.Name == l.Primary().Name:
		return rest.Invalid(field, "the API offers no native VLAN on a layer-3 bond")
	}
	return nil
}

// checkSteps refuses steps that the device cannot take, or that would lose addresses unasked.
func checkSteps(d *Device, l *Layout, steps []Step, releaseIPs bool) error {
	if len(steps) > 0 && d.State != "active" {
		return notActive(d)
	}
	elastic := elasticAddresses(d)
	outsideIBX := len(d.FacilityFeatures) > 0 && !slices.Contains(d.FacilityFeatures, "ibx")
	for _, s := range steps {
		l = l.After(s)
		bond := l.Port(cmp.Or(l.Port(s.Port).Bond, s.Port))
		assignsToLayer3Bond := len(s.Assign) > 0 && l.Layer == L3 && s.Port == l.Primary().Name
		switch {
		case d.Frozen && (s.ChangesBonding() || s.ChangesLayer()):
			return rest.Invalid("device", "its network is frozen: clear NetworkFrozen with Devices.Update")
		case s.Kind == Disbond && bond.CannotDisbond:
			return rest.Invalid("network type", "the hardware cannot disbond %q", s.Port)
		case s.ReleasesIPs && !releaseIPs && len(elastic) > 0:
			return rest.Invalid("ReleaseIPs", "layer 2 would release the elastic addresses %s for good: set ReleaseIPs to allow it",
				rest.Printable(strings.Join(elastic, ", ")))
		case assignsToLayer3Bond && outsideIBX:
			return rest.Invalid("network type", "facility %q is not an IBX site, so a layer-3 bond cannot hold VLANs there", d.Facility)
		}
	}
	return nil
}

func elasticAddresses(d *Device) (elastic []string) {
	for _, a := range d.Addresses {
		if !a.Management {
			elastic = append(elastic, a.Address)
		}
	}
	return elastic
}
