package steady_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
)

func TestPortKnowsItsVLANsByIDAndByNumber(t *testing.T) {
	var p steady.Port
	const reply = `{"name": "bond0", "virtual_networks": [{"href": "/virtual-networks/a"}, {"id": "b", "vxlan": 1001}], "native_virtual_network": {"id": "b", "vxlan": 1001}}`
	require.NoError(t, json.Unmarshal([]byte(reply), &p))
	assert.True(t, p.IsBond())
	for vlan, want := range map[string][2]bool{"A": {true, false}, "b": {true, true}, "1001": {true, true}, "0": {}, "1000": {}} {
		assert.Equal(t, want, [2]bool{p.HasVLAN(vlan), p.IsNative(vlan)}, vlan)
	}
}

func TestOnlyAConsistentReadOfAPortPassesTheCache(t *testing.T) {
	scenarios.Run(t, "", sim.Options{Cache: &sim.Cache{}}, func(t *testing.T, r *scenarios.Rig) {
		d := r.Device(twoPorts, hybrid)
		for range 2 {
			p, _, err := r.Ports.Get(r.Ctx, d.Port("eth1").ID, nil)
			require.NoError(t, err)
			assert.Empty(t, p.VLANs)
			r.Metal.EditDevice(d.ID, scenarios.WithVLANs("eth1", r.A))
		}
		p, err := r.Ports.GetConsistent(r.Ctx, d.Port("eth1").ID, nil)
		require.NoError(t, err)
		assert.True(t, p.HasVLAN(r.A))
	})
}
