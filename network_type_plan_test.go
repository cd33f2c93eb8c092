package steady_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
)

func TestStepsReadAsSentences(t *testing.T) {
	scenarios.Run(t, "layer2-individual", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		d := r.Device(twoPorts, hybridBonded, func(d *sim.MetalDevice) {
			d.Addresses = []sim.MetalAddress{{Address: "192.0.2.1", Management: true}}
		})
		o := scenarios.Exactly(d, layer2Individual, r.A, r.B)
		o.NativeVLANs["eth1"] = r.B
		c, err := r.Devices.ConvertNetworkType(r.Ctx, d.ID, layer2Individual, o)
		require.NoError(t, err)
		first, second := min(r.A, r.B), max(r.A, r.B)
		assert.Equal(t, []string{
			"unassign VLAN " + r.A + " from bond0",
			"convert bond0 to layer 2 (releases IP addresses 192.0.2.1)",
			"disbond bond0 (eth0, eth1)",
			"assign VLANs " + first + ", " + second + " to eth1; make VLAN " + r.B + " native on eth1",
		}, scenarios.StepLines(c.Steps))
	})
	assert.NotContains(t, steady.Step{Kind: steady.StepToLayer3, Port: "bond\x1b[2J"}.String(), "\x1b")
}

// twoPortDevice is in layer3, with all that a plan needs.
func twoPortDevice() *steady.Device {
	bond, bonded := steady.PortBond{Name: "bond0"}, steady.PortData{Bonded: true}
	return &steady.Device{
		State:       steady.DeviceActive,
		IPAddresses: []steady.IPAddress{{Address: "192.0.2.7", Management: true}},
		NetworkPorts: []steady.Port{
			{ID: "1", Name: "bond0", Data: bonded},
			{ID: "2", Name: "eth0", Bond: bond, Data: bonded},
			{ID: "3", Name: "eth1", Bond: bond, Data: bonded},
		},
	}
}

func TestHardwareThatCannotDisbondIsRefused(t *testing.T) {
	d := twoPortDevice()
	_, err := steady.PlanConversion(d, hybrid, nil)
	require.NoError(t, err, "a reply without the field does not mean false")

	d.Port("bond0").DisbondSupported = steady.Some(false)
	_, err = steady.PlanConversion(d, hybrid, nil)
	assert.ErrorContains(t, err, "cannot disbond")
	_, err = steady.PlanConversion(d, layer2Bonded, nil)
	assert.NoError(t, err)
}

func TestAFixedPlanDecidesTheTypeWhateverThePortsShow(t *testing.T) {
	d := twoPortDevice()
	d.Plan.Slug = "x1.small.x86"
	assert.Equal(t, hybrid, d.NetworkType())
	assert.Equal(t, layer3, (&steady.Device{Plan: steady.Plan{Slug: "baremetal_0"}}).NetworkType())
}
