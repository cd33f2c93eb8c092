package metal

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/internal/netplan"
)

func TestALayoutThatTheClientHasEndedIsOutdated(t *testing.T) {
	before, err := layer3Device().Layout()
	require.NoError(t, err)
	for _, step := range []netplan.Step{{Kind: netplan.ToLayer2, Port: "bond0"}, {Kind: netplan.Disbond, Port: "eth1", Members: []string{"eth1"}}} {
		c, after := newClient(t), before.After(step)
		assert.False(t, c.IsOutdated(before), step)
		c.RememberPath([]*netplan.Layout{before, after}, nil)
		assert.True(t, c.IsOutdated(before), step)
		assert.False(t, c.IsOutdated(after), step)
	}
}
