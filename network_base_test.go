package steady_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func TestConvertBaseTypeLeavesVLANsOnALayer3Bond(t *testing.T) {
	for name, c := range map[string]struct {
		from       string
		vlanOnBond bool
		to         steady.NetworkType
		want       string // "" if it is refused
		writes     int
	}{
		"needs no VLAN":        {"layer3", false, steady.NetworkTypeHybridBonded, "layer3", 0},
		"takes none off":       {"layer3", true, steady.NetworkTypeLayer3, "hybrid-bonded", 0},
		"bonds around one":     {"hybrid", true, steady.NetworkTypeLayer3, "hybrid-bonded", 1},
		"drops none unasked":   {"layer2-bonded", true, steady.NetworkTypeHybridBonded, "", 0},
		"converts to the rest": {"layer3", false, steady.NetworkTypeLayer2Bonded, "layer2-bonded", 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := sim.New(sim.Options{})
				vlan := s.Metal.AddVLAN(sim.MetalVLAN{})
				d := s.Metal.AddDevice(sim.MetalDevice{}, func(d *sim.MetalDevice) {
					if d.SetNetworkType(c.from); c.vlanOnBond {
						d.Port("bond0").VLANs = []string{vlan.ID}
					}
				})
				client, err := steady.NewClient(steady.WithMetal(s.Metal.URL(), s.Token()), steady.WithHTTPClient(s.Client()))
				require.NoError(t, err)

				_, err = client.Devices.ConvertBaseType(t.Context(), d.ID, c.to, nil)
				require.Len(t, s.Writes(), c.writes)
				if c.want == "" {
					require.ErrorIs(t, err, steady.ErrInvalid)
					return
				}
				require.NoError(t, err)
				require.Equal(t, c.want, s.Metal.Device(d.ID).NetworkType())
			})
		})
	}
}
