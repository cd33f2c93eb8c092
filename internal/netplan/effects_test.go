package netplan

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady/resilient"
)

func TestAnApprovedPlanMayOnlyShrink(t *testing.T) {
	approved := []Step{
		{Kind: ToLayer2, Port: "bond0", ReleasesIPs: true, Addresses: []string{"192.0.2.1"}},
		{Kind: Disbond, Port: "bond0", Members: []string{"eth0", "eth1"}, Bulk: true},
		{Kind: Batch, Port: "eth1", Assign: []string{"a", "b"}, Unassign: []string{"c"}},
	}
	for _, within := range []Step{
		{Kind: Disbond, Port: "eth1", Members: []string{"eth1"}},
		{Kind: Assign, Port: "eth1", Assign: []string{"b"}},
		{Kind: ClearNative, Port: "eth1", ClearNative: "a"},
	} {
		assert.NoError(t, CheckApproved(approved, []Step{within}), within)
	}
	for _, beyond := range []Step{
		{Kind: ToLayer2, Port: "bond0", ReleasesIPs: true, Addresses: []string{"192.0.2.9"}},
		{Kind: ToLayer3, Port: "bond0"},
		{Kind: Bond, Port: "eth1", Members: []string{"eth1"}},
		{Kind: Assign, Port: "eth0", Assign: []string{"a"}},
		{Kind: Unassign, Port: "eth1", Unassign: []string{"a"}},
		{Kind: SetNative, Port: "eth1", SetNative: "a"},
		{Kind: ClearNative, Port: "eth1", ClearNative: "d"},
	} {
		assert.ErrorIs(t, CheckApproved(approved, []Step{beyond}), resilient.ErrConflict, beyond)
	}
}
