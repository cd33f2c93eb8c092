package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// This file holds what the API accepts on a port. Where no source says whether
// it accepts a call, the call is refused.

// metalReason is the text of a 422.
type metalReason string

func (r metalReason) Error() string { return string(r) }

func refuse(format string, args ...any) error { return metalReason(fmt.Sprintf(format, args...)) }

var errNoSuchVLAN = errors.New("no such VLAN")

func canRestructure(d *MetalDevice) error {
	switch {
	case d.Frozen:
		return refuse("The device's network is frozen")
	case d.fixedType() != "":
		return refuse("Plan %s supports only %s", d.Plan, d.fixedType())
	}
	return nil
}

func bondPort(d *MetalDevice, p *MetalPort, in metalPortInput) error {
	if err := canRestructure(d); err != nil {
		return err
	}
	if p.Bonded {
		return refuse("%s is already bonded", p.Name)
	}
	bond := d.Port(cmp.Or(p.Bond, p.Name))
	members, _ := d.members(bond.Name)
	for _, member := range members {
		if len(member.VLANs) > 0 {
			return refuse("Cannot bond while %s has virtual networks", member.Name)
		}
		member.Bonded = member.Bonded || member == p || p == bond || in.BulkEnable
	}
	bond.Bonded = true
	return nil
}

func disbondPort(d *MetalDevice, p *MetalPort, in metalPortInput) error {
	bond := d.Port(cmp.Or(p.Bond, p.Name))
	switch err := canRestructure(d); {
	case err != nil:
		return err
	case !p.Bonded:
		return refuse("%s is already disbonded", p.Name)
	case len(bond.VLANs) > 0:
		return refuse("Cannot disbond while %s has virtual networks", bond.Name)
	}
	p.Bonded = false
	if p == bond || in.BulkDisable {
		bond.Bonded = false
		members, _ := d.members(bond.Name)
		for _, member := range members {
			member.Bonded = false
		}
	}
	return nil
}

func canConvert(d *MetalDevice, p *MetalPort) error {
	switch err := canRestructure(d); {
	case err != nil:
		return err
	case p.Bond != "":
		return refuse("%s is not a bond", p.Name)
	case len(p.VLANs) > 0:
		return refuse("Cannot convert while %s has virtual networks", p.Name)
	}
	return nil
}

func (m *Metal) toLayer2(d *MetalDevice, p *MetalPort, in metalPortInput) error {
	if p.Bond == "" && (p.Name != "bond0" || !d.Layer3()) {
		return refuse("%s is already configured for Layer 2", p.Name)
	}
	if err := canConvert(d, p); err != nil {
		return err
	}
	d.Addresses = nil
	if in.VNID == "" {
		return nil
	}
	return m.withVLAN(m.assignVLAN)(d, p, in)
}

func toLayer3(d *MetalDevice, p *MetalPort, in metalPortInput) error {
	members, bonded := d.members(p.Name)
	switch err := canConvert(d, p); {
	case p.Name == "bond0" && d.Layer3():
		return refuse("bond0 is already layer3")
	case err != nil:
		return err
	case p.Name != "bond0":
		return refuse("%s cannot be converted to Layer 3", p.Name)
	case bonded < len(members):
		return refuse("bond0 must be fully bonded first")
	case len(in.RequestIPs) == 0:
		d.Addresses = managementAddresses()
		return nil
	}
	for _, ip := range in.RequestIPs {
		d.Addresses = append(d.Addresses, MetalAddress{Family: ip.Family, Public: ip.Public, Management: true})
	}
	if !slices.Contains(d.Addresses, MetalAddress{Family: 4, Management: true}) {
		return refuse("A private IPv4 address is required")
	}
	return nil
}

type vlanChange func(d *MetalDevice, p *MetalPort, v *MetalVLAN) error

func (m *Metal) withVLAN(change vlanChange) portChange {
	return func(d *MetalDevice, p *MetalPort, in metalPortInput) error {
		if in.VNID == "" {
			return refuse("vnid can't be blank")
		}
		v := m.findVLAN(d, in.VNID)
		if v == nil {
			return errNoSuchVLAN
		}
		return change(d, p, v)
	}
}

// findVLAN takes an id, or a number in the device's metro.
func (m *Metal) findVLAN(d *MetalDevice, vnid string) *MetalVLAN {
	if v, ok := m.vlans[vnid].latest(); ok && v.ProjectID == d.ProjectID {
		return v
	}
	if n, err := strconv.Atoi(vnid); err == nil {
		return m.vlanByNumber(d.ProjectID, d.Metro, n)
	}
	return nil
}

func (m *Metal) assignVLAN(d *MetalDevice, p *MetalPort, v *MetalVLAN) error {
	_, bonded := d.members(p.Name)
	switch {
	case slices.Contains(p.VLANs, v.ID):
		return refuse("Virtual network %d already assigned", v.VXLAN)
	case v.Metro != d.Metro:
		return refuse("Virtual network %d is in another metro", v.VXLAN)
	case p.Bond != "" && p.Bonded:
		return refuse("%s is still bonded", p.Name)
	case p.Bond == "" && bonded == 0:
		return refuse("%s is not bonded", p.Name)
	case p.Name == "bond0" && d.Layer3() && (d.NoIBX || d.fixedType() != ""):
		return refuse("Can't assign vlan, the port is configured for Layer 3")
	}
	p.VLANs = append(p.VLANs, v.ID)
	if len(p.VLANs) == 1 && m.opts().AutoNative && offersNative(d, p) {
		p.Native = v.ID
	}
	return nil
}

func unassignVLAN(_ *MetalDevice, p *MetalPort, v *MetalVLAN) error {
	switch {
	case !slices.Contains(p.VLANs, v.ID):
		return refuse("Virtual network %d not assigned", v.VXLAN)
	case p.Native == v.ID:
		return refuse("Virtual network %d is the native VLAN", v.VXLAN)
	}
	p.drop(v.ID)
	return nil
}

func (p *MetalPort) drop(vlanID string) {
	p.VLANs = slices.DeleteFunc(p.VLANs, func(id string) bool { return id == vlanID })
	if p.Native == vlanID {
		p.Native = ""
	}
}

func offersNative(d *MetalDevice, p *MetalPort) bool {
	return d.Port("bond1") == nil && (p.Name != "bond0" || !d.Layer3())
}

func setNativeVLAN(d *MetalDevice, p *MetalPort, v *MetalVLAN) error {
	switch {
	case !offersNative(d, p):
		return refuse("%s does not support a native VLAN", p.Name)
	case !slices.Contains(p.VLANs, v.ID):
		return refuse("Virtual network %d not assigned", v.VXLAN)
	}
	p.Native = v.ID
	return nil
}

func clearNativeVLAN(_ *MetalDevice, p *MetalPort, _ metalPortInput) error {
	if p.Native == "" {
		return refuse("%s has no native VLAN", p.Name)
	}
	p.Native = ""
	return nil
}
