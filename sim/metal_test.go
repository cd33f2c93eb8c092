package sim_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

// Equinix's Terraform provider depends on each of these.
func TestMetalExpandsReferences(t *testing.T) {
	s := sim.New(sim.Options{})
	device, vlan := "/devices/"+s.Metal.AddDevice(sim.MetalDevice{}).ID, "/virtual-networks/"+s.Metal.AddVLAN(sim.MetalVLAN{}).ID
	for _, c := range []struct {
		path, object, field string
		want                any
	}{
		{device, "metro", "code", "da"},
		{device + "?exclude=metro", "metro", "code", nil},
		{device, "project", "id", nil},
		{device + "?include=project", "project", "id", sim.MetalProject},
		{vlan, "assigned_to", "id", nil},
		{vlan + "?include=assigned_to", "assigned_to", "id", sim.MetalProject},
	} {
		req, err := http.NewRequest(http.MethodGet, s.Metal.URL()+c.path, nil)
		require.NoError(t, err)
		req.Header.Set("X-Auth-Token", s.Token())
		resp, err := s.Client().Do(req)
		require.NoError(t, err)
		var reply map[string]any
		require.NoError(t, json.NewDecoder(resp.Body).Decode(&reply))
		require.NoError(t, resp.Body.Close())
		assert.Equal(t, c.want, reply[c.object].(map[string]any)[c.field], c.path)
	}
}
