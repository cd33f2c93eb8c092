package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// MetalDevice is the true state of a device. Plans whose slug starts with n2. or
// n3. have four ports; the others have two.
type MetalDevice struct {
	ID, ProjectID         string
	Hostname, Description string
	Plan, Metro, OS       string
	State                 string
	BillingCycle          string
	UserData              string
	Tags                  []string
	Locked, Frozen        bool
	NoIBX                 bool // its facility does not offer hybrid-bonded
	Events                int  // how many provisioning events its JSON carries
	Ports                 []MetalPort
	Addresses             []MetalAddress
	CreatedAt, UpdatedAt  time.Time

	ipxeURL    string
	alwaysPXE  bool
	customData []byte
	vanished   int // the status with which a failed device answers, once it has left its project
}

// MetalPort is the true state of a bond or a physical port.
type MetalPort struct {
	ID, Name string
	Bond     string // the name of a physical port's bond; "" for a bond
	// Bonded, on a bond, stays true when its members leave one by one.
	Bonded bool
	VLANs  []string // ids
	Native string

	mac string
}

// MetalAddress is an address of a device. One that is not Management is elastic.
type MetalAddress struct {
	ID, Address        string
	Family             int
	Public, Management bool
}

// MetalVLAN is the true state of a VLAN.
type MetalVLAN struct {
	ID, ProjectID, Metro, Description string
	VXLAN                             int
	Tags                              []string
	CreatedAt                         time.Time
}

// Port returns the port of that name, or nil.
func (d *MetalDevice) Port(name string) *MetalPort {
	return d.findPort(func(p MetalPort) bool { return p.Name == name })
}

func (d *MetalDevice) portByID(id string) *MetalPort {
	return d.findPort(func(p MetalPort) bool { return p.ID == id })
}

func (d *MetalDevice) findPort(is func(MetalPort) bool) *MetalPort {
	if i := slices.IndexFunc(d.Ports, is); i >= 0 {
		return &d.Ports[i]
	}
	return nil
}

func (d *MetalDevice) members(bond string) (all []*MetalPort, bonded int) {
	for i := range d.Ports {
		if p := &d.Ports[i]; p.Bond == bond {
			all = append(all, p)
			if p.Bonded {
				bonded++
			}
		}
	}
	return all, bonded
}

// Layer3 reports whether the device has its management addresses.
func (d *MetalDevice) Layer3() bool {
	return slices.ContainsFunc(d.Addresses, func(a MetalAddress) bool { return a.Management })
}

// NetworkType is the API's name for the device's layout, or "mixed" for a half-converted one.
func (d *MetalDevice) NetworkType() string {
	var layout strings.Builder
	for _, p := range d.Ports {
		if p.Bond != "" && p.Bonded {
			layout.WriteString(strings.TrimPrefix(p.Name, "eth"))
		}
	}
	switch got, all := layout.String(), layout.Len() == len(d.Ports)*2/3; {
	case !d.Layer3() && all:
		return "layer2-bonded"
	case !d.Layer3() && got == "":
		return "layer2-individual"
	case !d.Layer3():
		return "mixed"
	case all && len(d.Ports[0].VLANs) > 0:
		return "hybrid-bonded"
	case all:
		return "layer3"
	case got == "0" && len(d.Ports) == 3, got == "02":
		return "hybrid"
	}
	return "mixed"
}

// SetNetworkType lays out the bonds and addresses for a type. It leaves VLANs
// alone, so hybrid-bonded is layer3 until one is on bond0. It panics on an unknown type.
func (d *MetalDevice) SetNetworkType(t string) {
	if !slices.Contains([]string{"layer3", "hybrid", "hybrid-bonded", "layer2-bonded", "layer2-individual"}, t) {
		panic(fmt.Sprintf("sim: unknown network type %q", t))
	}
	for i := range d.Ports {
		p := &d.Ports[i]
		p.Bonded = t != "layer2-individual" && (t != "hybrid" || p.Name != "eth1" && p.Name != "eth3")
	}
	if strings.HasPrefix(t, "layer2") {
		d.Addresses = nil
	} else if !d.Layer3() {
		d.Addresses = append(d.Addresses, managementAddresses()...)
	}
}

// managementAddresses are the three defaults. They get their values when the device is stored.
func managementAddresses() []MetalAddress {
	return []MetalAddress{
		{Family: 4, Public: true, Management: true},
		{Family: 6, Public: true, Management: true},
		{Family: 4, Management: true},
	}
}

// bondType is the network_type that a bond reports.
func (d *MetalDevice) bondType(bond *MetalPort) string {
	all, bonded := d.members(bond.Name)
	switch {
	case bonded == 0:
		return "layer2-individual"
	case bonded < len(all):
		return "hybrid"
	case bond.Name != "bond0" || !d.Layer3():
		return "layer2-bonded"
	case len(bond.VLANs) > 0:
		return "hybrid-bonded"
	}
	return "layer3"
}

// fixedType is the only type that the device's plan allows, or "".
func (d *MetalDevice) fixedType() string {
	switch d.Plan {
	case "t1.small.x86", "baremetal_0", "c1.small.x86", "baremetal_1":
		return "layer3"
	case "x1.small.x86", "baremetal_1e":
		return "hybrid"
	}
	return ""
}

func (d *MetalDevice) clone() *MetalDevice {
	c := *d
	c.Tags, c.Addresses, c.Ports = slices.Clone(d.Tags), slices.Clone(d.Addresses), slices.Clone(d.Ports)
	for i := range c.Ports {
		c.Ports[i].VLANs = slices.Clone(c.Ports[i].VLANs)
	}
	return &c
}

func (v *MetalVLAN) clone() *MetalVLAN {
	c := *v
	c.Tags = slices.Clone(v.Tags)
	return &c
}
