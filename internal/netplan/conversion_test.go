package netplan

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// device returns an active device of a type. It has one bond for every two ports.
func device(ports int, t Type) *Device {
	d := &Device{State: "active", Addresses: []Address{}}
	if t.Layer() == L3 {
		d.Addresses = []Address{{Address: "192.0.2.1", Management: true}}
	}
	for i := range ports / 2 {
		name := fmt.Sprint("bond", i)
		d.Ports = append(d.Ports, Port{ID: name, Name: name, IsBond: true, Bonded: t != Layer2Individual})
	}
	for i := range ports {
		name := fmt.Sprint("eth", i)
		isBonded := t != Layer2Individual && (t != Hybrid || i%2 == 0)
		d.Ports = append(d.Ports, Port{ID: name, Name: name, Bonded: isBonded})
	}
	return d
}

// withEth1 returns a hybrid device with two ports, whose eth1 has these VLANs.
func withEth1(native string, vlans ...string) *Device {
	d := device(2, Hybrid)
	d.Ports[2].VLANs, d.Ports[2].Native = vlans, native
	return d
}

func layoutOf(t *testing.T, d *Device) *Layout {
	t.Helper()
	l, err := d.Layout()
	require.NoError(t, err)
	return l
}

func planLines(t *testing.T, goal Goal, d *Device) (lines []string) {
	t.Helper()
	plan, err := goal.Plan(d)
	require.NoError(t, err)
	for _, s := range plan {
		lines = append(lines, s.String())
	}
	return lines
}

func TestAPlanReachesItsTypeAndResumesAfterAnyStep(t *testing.T) {
	types := []Type{Layer3, Hybrid, Layer2Bonded, Layer2Individual}
	for _, ports := range []int{2, 4} {
		for _, from := range types {
			for _, to := range types {
				t.Run(fmt.Sprint(ports, " ports ", from, " to ", to), func(t *testing.T) {
					goal, d := Conversion{To: to}, device(ports, from)
					require.Equal(t, from, d.Type())
					plan, err := goal.Plan(d)
					require.NoError(t, err)
					assert.Equal(t, from.Layer() == L3 && to.Layer() == L2, IsDestructive(plan))

					for i, step := range plan {
						after := layoutOf(t, d).After(step)
						d.Ports, d.Layer = after.Ports, after.Layer
						rest, err := goal.Plan(d)
						require.NoError(t, err)
						assert.Len(t, rest, len(plan)-i-1)
						assert.NoError(t, CheckApproved(plan, rest))
					}
					assert.Equal(t, to, d.Type())
				})
			}
		}
	}
}

func TestVLANsComeOffFirstAndGoOnLast(t *testing.T) {
	goal := Conversion{To: Layer2Bonded, VLANs: map[string][]string{"eth1": nil, "bond0": {"b", "a"}}, NativeVLANs: map[string]string{"bond0": "a"}}
	assert.Equal(t, []string{
		"unassign VLAN a from eth1",
		"bond eth1",
		"convert bond0 to layer 2 (releases IP addresses 192.0.2.1)",
		"assign VLANs a, b to bond0; make VLAN a native on bond0",
	}, planLines(t, goal, withEth1("", "a")))
}
