package metal

import (
	"slices"

	"github.com/steady-sdk/steady/internal/converge"
	"github.com/steady-sdk/steady/internal/netplan"
)

// CrossCheck compares what the device route says with what the port routes say,
// over the reads of one call. Some caches ignore the query, and the port routes
// have never been reported stale, so where the two disagree, the ports are preferred.
// It makes no request. The zero value is ready.
type CrossCheck struct {
	// GuardAddresses asks for the address route too, because the call may release addresses.
	GuardAddresses bool

	main           *netplan.Device // It is the last read of the device route.
	last           converge.Observation
	disputedBefore bool            // The read before the last one was disputed.
	overruled      *netplan.Device // It is what the device route showed when the ports won.

	knownLayer netplan.Layer // It is the layer in the last believed read.
	leftLayer  netplan.Layer // It is the layer before this call's last write to change it.
}

// AddressSource says where a device's addresses are to be taken from.
type AddressSource int

// The sources of addresses.
const (
	FromDeviceRoute AddressSource = iota
	FromAddressRoute
	NoAddresses      // The device is on layer 2, whatever the routes list.
	UnknownAddresses // The device is on layer 3, and no route lists its addresses.
)

// NoteMain takes a read of the device route.
func (c *CrossCheck) NoteMain(d *netplan.Device) converge.Observation {
	c.disputedBefore = c.last.Disputed
	layout, _ := d.Layout() // The planner reports what the device lacks.
	c.main, c.last = d, converge.Observation{Device: d, Layout: layout}
	return c.last
}

// Last returns the latest observation.
func (c *CrossCheck) Last() converge.Observation { return c.last }

// NeedsAddresses reports whether [CrossCheck.Compare] should be given the address route's answer.
func (c *CrossCheck) NeedsAddresses() bool {
	atRisk := c.GuardAddresses && netplan.LayerOf(c.main.Addresses) == netplan.L3
	return atRisk || c.disputedBefore || c.overruled != nil
}

// Compare weighs the last read of the device route, which must have had a layout,
// against its ports. addresses is nil if that route was not read.
func (c *CrossCheck) Compare(ports []netplan.Port, addresses []netplan.Address) (converge.Observation, AddressSource) {
	own := c.last.Layout
	merged := *c.main
	merged.Ports, merged.Layer = ports, own.Layer
	theirs, err := merged.Layout()
	if err != nil || theirs.Primary().Name != own.Primary().Name {
		c.last = converge.Observation{Device: c.main, Disputed: true} // The ports changed meanwhile, so read again.
		return c.last, FromDeviceRoute
	}

	bond := *theirs.Primary()
	// A type that both routes give is no sign of staleness, even if the addresses belie it.
	otherLayer := bond.ReportedLayer() != 0 && bond.ReportedLayer() != own.Layer && bond.Reported != own.Primary().Reported
	stillFrozen := c.overruled != nil && sameNetwork(c.main, c.overruled)
	if !otherLayer && !stillFrozen && theirs.Equal(own) {
		// Of two lists of addresses, believe the one under which more would be lost.
		if own.Layer != netplan.L3 || len(addresses) <= len(c.main.Addresses) {
			return c.last, FromDeviceRoute
		}
		merged = *c.main
		merged.Addresses = addresses
		c.last.Device = &merged
		return c.last, FromAddressRoute
	}

	theirs.Layer = c.layerOf(bond, own.Layer, addresses)
	merged.Layer = theirs.Layer
	source := chooseAddresses(&merged, addresses)
	c.last = converge.Observation{Device: &merged, Layout: theirs, Disputed: true, Overruled: stillFrozen}
	return c.last, source
}

// layerOf works out the layer when the device route cannot be believed.
func (c *CrossCheck) layerOf(bond netplan.Port, onDeviceRoute netplan.Layer, addresses []netplan.Address) netplan.Layer {
	old := c.leftLayer
	if old == 0 {
		old = onDeviceRoute
	}
	switch {
	case bond.ReportedLayer() != 0:
		return bond.ReportedLayer()
	case c.knownLayer != 0:
		return c.knownLayer
	case addresses != nil && netplan.LayerOf(addresses) != old:
		return netplan.LayerOf(addresses) // The address route may be stale too, so only a change there counts.
	case bond.Reported == netplan.Layer2Individual:
		return netplan.L2
	}
	return old
}

// chooseAddresses gives d the addresses that fit its layer.
func chooseAddresses(d *netplan.Device, fromAddressRoute []netplan.Address) AddressSource {
	source := FromDeviceRoute
	if fromAddressRoute != nil {
		d.Addresses, source = fromAddressRoute, FromAddressRoute
	}
	switch {
	case netplan.LayerOf(d.Addresses) == d.Layer:
		return source
	case d.Layer == netplan.L2:
		d.Addresses = []netplan.Address{}
		return NoAddresses
	}
	d.Addresses = nil
	return UnknownAddresses
}

func sameNetwork(a, b *netplan.Device) bool {
	return slices.EqualFunc(a.Ports, b.Ports, netplan.Port.Equal) && slices.Equal(a.Addresses, b.Addresses)
}

// Believe keeps what a later read may not be able to show.
func (c *CrossCheck) Believe() {
	if c.last.Disputed {
		c.overruled = c.main
	}
	if c.last.Layout != nil {
		c.knownLayer = c.last.Layout.Layer
	}
}

// NoteLayerWrite records that a write to leave this layer has been sent.
func (c *CrossCheck) NoteLayerWrite(from netplan.Layer) {
	c.knownLayer, c.leftLayer, c.GuardAddresses = 0, from, false
}
