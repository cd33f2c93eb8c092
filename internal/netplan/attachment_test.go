package netplan

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady/drift"
)

func TestAnAttachmentChangesOnlyItsOwnVLAN(t *testing.T) {
	for _, c := range []struct {
		goal Goal
		want []string
	}{
		{Attach{Port: "eth1", VLAN: "a"}, nil},
		{Attach{Port: "eth1", VLAN: "c"}, []string{"assign VLAN c to eth1"}},
		{Attach{Port: "eth1", VLAN: "b", Native: drift.Some(true)}, []string{"make VLAN b native on eth1"}},
		{Attach{Port: "eth1", VLAN: "b", Native: drift.Some(false)}, nil},
		{Attach{Port: "eth1", VLAN: "a", Native: drift.Some(false)}, []string{"clear the native VLAN of eth1"}},
		{Detach{VLAN: "a"}, []string{"unassign VLAN a from eth1"}},
		{Detach{Port: "bond0", VLAN: "a"}, nil},
	} {
		assert.Equal(t, c.want, planLines(t, c.goal, withEth1("a", "a", "b")), c.goal)
	}
}
