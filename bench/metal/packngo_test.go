package metal

import (
	"testing"
	"time"

	"github.com/packethost/packngo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func TestPackngoWorksUnchanged(t *testing.T) {
	api, err := sim.Start(sim.Options{})
	require.NoError(t, err)
	defer api.Close()
	theirs, err := packngo.NewClientWithBaseURL("", api.Token(), nil, api.Metal.URL()+"/")
	require.NoError(t, err)

	types := []string{"layer3", "hybrid", "layer2-bonded", "layer2-individual"}
	for _, plan := range []string{"c3.small.x86", "n3.xlarge.x86"} {
		d, _, err := theirs.Devices.Create(&packngo.DeviceCreateRequest{ProjectID: sim.MetalProject, Plan: plan, OS: "debian_12", Metro: "da"})
		require.NoError(t, err)
		api.Advance(time.Minute)
		for _, from := range types {
			for _, to := range types {
				if from == to {
					continue
				}
				api.Metal.EditDevice(d.ID, func(d *sim.MetalDevice) { d.SetNetworkType(from) })
				_, err = theirs.DevicePorts.DeviceToNetworkType(d.ID, to) //nolint:staticcheck // deprecated, yet packngo's only confirming conversion
				require.NoError(t, err, "%s: %s to %s", plan, from, to)
				assert.Equal(t, to, api.Metal.Device(d.ID).NetworkType())

				// Each pair gets a new client. One that had just taken the device out of
				// this state would take packngo's change for a stale read, for a minute.
				ours, err := steady.NewClient(steady.WithMetal(api.Metal.URL(), api.Token()))
				require.NoError(t, err)
				back, err := ours.Devices.ConvertNetworkType(t.Context(), d.ID, steady.NetworkType(from), nil)
				require.NoError(t, err)
				assert.NotEmpty(t, back.Steps)
				read, _, err := theirs.Devices.Get(d.ID, nil)
				require.NoError(t, err)
				want := from
				if from == "hybrid" && plan == "n3.xlarge.x86" {
					want = "layer2-individual" // packngo goes by bond1's own flag: see docs/migrating.md
				}
				assert.Equal(t, want, read.GetNetworkType(), "%s: packngo reading our %s", plan, from)
			}
		}
		_, err = theirs.Devices.Lock(d.ID)
		require.NoError(t, err)
		assert.True(t, api.Metal.Device(d.ID).Locked)
	}
	listed, _, err := theirs.Devices.List(sim.MetalProject, &packngo.ListOptions{PerPage: 1})
	require.NoError(t, err)
	assert.Len(t, listed, 2)
}
