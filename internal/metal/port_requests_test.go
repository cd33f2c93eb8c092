package metal

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/internal/netplan"
)

func TestABatchRemovesFirstAndSetsTheNativeVLANLast(t *testing.T) {
	req := StepRequest(netplan.Step{Kind: netplan.Batch, PortID: "p", Assign: []string{"a", "b"}, Unassign: []string{"c"}, SetNative: "a"})
	body, err := json.Marshal(req.Body)
	require.NoError(t, err)
	assert.JSONEq(t, `{"vlan_assignments": [
		{"vlan": "c", "state": "unassigned"}, {"vlan": "b", "state": "assigned"}, {"vlan": "a", "state": "assigned", "native": true}]}`, string(body))
}

func TestAReplyMustShowItsStep(t *testing.T) {
	before, err := layer3Device().Layout()
	require.NoError(t, err)
	toLayer2 := netplan.Step{Kind: netplan.ToLayer2, Port: "bond0"}
	assign := netplan.Step{Kind: netplan.Assign, Port: "bond0", Assign: []string{"a"}}
	for name, c := range map[string]struct {
		step   netplan.Step
		reply  netplan.Port
		agrees bool
	}{
		"the new layer":            {toLayer2, netplan.Port{Reported: netplan.Layer2Bonded}, true},
		"the old layer":            {toLayer2, netplan.Port{Reported: netplan.Layer3}, false},
		"no VLAN":                  {assign, netplan.Port{}, false},
		"the VLAN, native unasked": {assign, netplan.Port{VLANs: []string{"a"}, Native: "a"}, true},
	} {
		assert.Equal(t, c.agrees, ReplyAgrees(c.step, c.reply, before.After(c.step)), name)
	}
}
