package steady_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
)

func TestWorkflowsTakeAVLANsNumber(t *testing.T) {
	for name, stubs := range map[string]bool{"whole VLANs": false, "VLANs as links": true} {
		scenarios.Run(t, name, sim.Options{Metal: sim.MetalOptions{StubsOnly: stubs}}, func(t *testing.T, r *scenarios.Rig) {
			r.Metal.AddVLAN(sim.MetalVLAN{Metro: "am", VXLAN: 1000})
			id := r.Device(twoPorts, layer3).ID
			eth1 := func() *sim.MetalPort { return r.Metal.Device(id).Port("eth1") }
			o := &steady.ConvertOptions{VLANs: map[string][]string{"eth1": {"1000", r.A, "1001"}}, NativeVLANs: map[string]string{"eth1": "1001"}}
			for range 2 {
				_, err := r.Devices.ConvertNetworkType(r.Ctx, id, hybrid, o)
				require.NoError(t, err)
			}
			assert.Len(t, r.Writes(), 2)
			assert.ElementsMatch(t, []string{r.A, r.B}, eth1().VLANs)
			assert.Equal(t, r.B, eth1().Native)

			for _, number := range []string{"1000", "77"} {
				_, err := r.Devices.DetachVLAN(r.Ctx, id, steady.Attachment{Port: "eth1", VLANID: number})
				require.NoError(t, err)
			}
			assert.Equal(t, []string{r.B}, eth1().VLANs)

			_, err := r.Devices.AttachVLAN(r.Ctx, id, steady.Attachment{Port: "eth1", VLANID: "77"})
			assert.ErrorIs(t, err, steady.ErrInvalid)
			assert.ErrorContains(t, err, `no VLAN 77 in metro "da"`)
		})
	}
}

func TestANumberDoesNotStandForAVLANOfAnotherFacility(t *testing.T) {
	scenarios.Run(t, "", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		list := fmt.Sprintf(`{"virtual_networks": [{"id": "far", "vxlan": 1000, "facility_code": "ams1"}, {"id": %q, "vxlan": 1000, "facility_code": "da11"}]}`, r.A)
		client := r.Through(func(req *http.Request, send scenarios.Transport) (*http.Response, error) {
			if strings.HasSuffix(req.URL.Path, "/virtual-networks") {
				return scenarios.Reply(http.StatusOK, list), nil
			}
			return send(req)
		})
		id := r.Device(twoPorts, hybrid).ID
		_, err := client.Devices.AttachVLAN(r.Ctx, id, steady.Attachment{Port: "eth1", VLANID: "1000"})
		require.NoError(t, err)
		assert.Equal(t, []string{r.A}, r.Metal.Device(id).Port("eth1").VLANs)
	})
}
