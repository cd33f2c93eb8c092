package netplan

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLayoutIgnoresTheOrderOfPortsAndABondsOwnFlag(t *testing.T) {
	d := device(4, Hybrid)
	d.Ports[0].Bonded = false
	slices.Reverse(d.Ports)
	l := layoutOf(t, d)
	assert.True(t, l.Equal(layoutOf(t, device(4, Hybrid))))
	assert.Equal(t, "bond1", l.Port("eth3").Bond)
}

func TestAnIncompleteDeviceHasNoLayout(t *testing.T) {
	for says, edit := range map[string]func(*Device){
		"no bond port":       func(d *Device) { d.Ports = d.Ports[1:] },
		"ports excluded":     func(d *Device) { d.Ports[1] = Port{} },
		"addresses excluded": func(d *Device) { d.Addresses[0].Stub = true },
		"no name of its own": func(d *Device) { d.Ports[2].Name = "eth0" },
		"has no id":          func(d *Device) { d.Ports[0].VLANs = []string{""} },
		"more than 64":       func(d *Device) { d.Ports = device(64, Layer3).Ports },
	} {
		d := device(2, Layer3)
		edit(d)
		_, err := d.Layout()
		assert.ErrorContains(t, err, says)
		assert.Equal(t, Unknown, d.Type(), says)
	}
}
