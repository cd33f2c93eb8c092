package metal

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady/internal/netplan"
)

// ports returns a bond that reports a type, and its two members.
func ports(reported netplan.Type) []netplan.Port {
	return []netplan.Port{
		{ID: "b", Name: "bond0", IsBond: true, Bonded: true, Reported: reported},
		{ID: "0", Name: "eth0", Bonded: true},
		{ID: "1", Name: "eth1", Bonded: reported != netplan.Hybrid},
	}
}

func layer3Device() *netplan.Device {
	return &netplan.Device{State: "active", Ports: ports(netplan.Layer3), Addresses: []netplan.Address{{Address: "192.0.2.1", Management: true}}}
}

func TestThePortsOutrankTheDeviceRoute(t *testing.T) {
	withElastic := append(layer3Device().Addresses, netplan.Address{Address: "192.0.2.9"})
	for name, c := range map[string]struct {
		ports     netplan.Type
		addresses []netplan.Address
		want      netplan.Type
		source    AddressSource
	}{
		"they agree":                      {netplan.Layer3, nil, netplan.Layer3, FromDeviceRoute},
		"the longer list of addresses":    {netplan.Layer3, withElastic, netplan.Layer3, FromAddressRoute},
		"the bond shows another layer":    {netplan.Layer2Bonded, nil, netplan.Layer2Bonded, NoAddresses},
		"the bond hides its layer":        {netplan.Hybrid, nil, netplan.Hybrid, FromDeviceRoute},
		"only the address route shows it": {netplan.Hybrid, []netplan.Address{}, netplan.Mixed, FromAddressRoute},
	} {
		var check CrossCheck
		check.NoteMain(layer3Device())
		seen, source := check.Compare(ports(c.ports), c.addresses)
		assert.Equal(t, c.want, seen.Device.Type(), name)
		assert.Equal(t, c.source, source, name)
		assert.Equal(t, c.want != netplan.Layer3, seen.Disputed, name)
	}
}

func TestAFrozenDeviceRouteStaysOverruled(t *testing.T) {
	var check CrossCheck
	for _, isOverruled := range []bool{false, true} {
		check.NoteMain(layer3Device())
		assert.Equal(t, isOverruled, check.NeedsAddresses())
		seen, _ := check.Compare(ports(netplan.Hybrid), nil)
		assert.Equal(t, isOverruled, seen.Overruled)
		check.Believe()
	}
}
